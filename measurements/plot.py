"""Predicted against measured times as SVG: a panel for each kind, with its errors below it."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

SIDE, ERROR_HEIGHT, LEFT, TOP, GAP = 180, 120, 72, 56, 36
MOST_ERROR = 0.6
COLUMNS = 3
# Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ["#E69F00", "#0072B2", "#CC79A7", "#009E73", "#D55E00", "#56B4E9", "#000000"]


class Point(NamedTuple):
    chip: str
    measured_s: float
    predicted_s: float


def text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{words}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str = "#e4e4e4") -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}"/>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}" fill-opacity="0.7"/>'


def duration(decade: int) -> str:
    group = min(decade // 3, 0)
    return f"{10 ** (decade - 3 * group)} {['s', 'ms', 'µs', 'ns'][-group]}"


def time_axis(points: list[Point]) -> tuple[range, Callable[[float], float]]:
    """The decades to mark, and how far along the axis a time lies."""
    logs = [math.log10(s) for point in points for s in (point.measured_s, point.predicted_s) if s]
    low, high = min(logs) - 0.2, max(logs) + 0.2
    decades = range(math.ceil(low), math.floor(high) + 1)
    return decades, lambda seconds: SIDE * (math.log10(seconds) - low) / (high - low)


def error_y(error: float) -> float:
    return SIDE + 20 + ERROR_HEIGHT / 2 * (1 - max(min(error / MOST_ERROR, 1), -1))


def panel(title: str, points: list[Point], colours: dict[str, str]) -> Iterator[str]:
    decades, along = time_axis(points)
    top, bottom = error_y(MOST_ERROR), error_y(-MOST_ERROR)
    yield text(SIDE / 2, -10, title, more=' font-weight="bold"')
    for decade in decades:
        at = along(10.0**decade)
        yield (
            line(at, 0, at, SIDE) + line(0, SIDE - at, SIDE, SIDE - at) + line(at, top, at, bottom)
        )
        yield text(-4, SIDE - at + 4, duration(decade), "end")
        yield text(at, bottom + 16, duration(decade))
    for error in (-MOST_ERROR, -MOST_ERROR / 2, 0, MOST_ERROR / 2, MOST_ERROR):
        yield line(0, error_y(error), SIDE, error_y(error), "#e4e4e4" if error else "#777")
        yield text(-4, error_y(error) + 4, f"{error:+.0%}" if error else "0", "end")
    yield f'<rect width="{SIDE}" height="{SIDE}" fill="none" stroke="#bbb"/>'
    yield line(0, SIDE, SIDE, 0, "#777") + text(SIDE / 2, bottom + 34, "measured")
    for chip, measured_s, predicted_s in points:
        error = predicted_s / measured_s - 1
        yield dot(
            along(measured_s), SIDE - (along(predicted_s) if predicted_s else 0), colours[chip]
        )
        yield dot(along(measured_s), error_y(error), colours[chip])
        if abs(error) > MOST_ERROR:
            yield text(along(measured_s) + 6, error_y(error) + 4, f"{error:+.0%}", "start")


def draw(panels: dict[str, list[Point]]) -> str:
    chips = {point.chip for points in panels.values() for point in points}
    colours = dict(zip(sorted(chips, key=lambda c: c.lstrip("tpuv")), COLOURS, strict=False))
    pitch = SIDE + GAP + 20
    row_pitch = error_y(-MOST_ERROR) + 80
    rows = math.ceil(len(panels) / COLUMNS)
    width, height = LEFT + COLUMNS * pitch - GAP, TOP + rows * row_pitch - 34
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height:.0f}" '
        'font-family="sans-serif" font-size="11" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for i, (chip, colour) in enumerate(colours.items()):
        parts.append(
            dot(LEFT + 60 * i + 3, 14, colour) + text(LEFT + 60 * i + 10, 18, chip, "start")
        )
    for row in range(rows):
        for y, label in ((SIDE / 2, "predicted"), (error_y(0), "error")):
            parts.append(
                text(-TOP - row * row_pitch - y, 16, label, more=' transform="rotate(-90)"')
            )
    for i, (title, points) in enumerate(panels.items()):
        row, column = divmod(i, COLUMNS)
        parts.append(
            f'<g transform="translate({LEFT + column * pitch} {TOP + row * row_pitch:.0f})">'
        )
        parts += [*panel(title, points, colours), "</g>"]
    return "\n".join([*parts, "</svg>\n"])
