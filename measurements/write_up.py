"""Writes the errors of a fit into topologies/common.cfg, the manual and the README."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import ranges
from constants import COMMON, path_of
from plot import Point, draw
from ranges import Outcome
from timings import HERE, Timing

MANUAL = HERE.parent / "docs/accuracy.md"
WIDTH = 100
TITLES = {
    "run": "Ops and small programs",
    "matmul": "Matmuls",
    "collective": "Collectives",
    "train": "Training",
    "prefill": "Prefill",
    "decode": "Decoding",
    "memory": "Peak HBM",
    "splash-forward": "Splash attention, forward",
    "splash-backward": "Splash attention, backward",
    "grouped-matmul": "Grouped matmuls",
    "xla-ragged-dot": "XLA's `ragged_dot`",
}


class Score(NamedTuple):
    """A run's predictions, each over what was measured."""

    fitted: float
    left_out: Outcome
    source_left_out: float

    @property
    def timing(self) -> Timing:
        return self.left_out.timing


def mean_error(ratios: Iterable[float]) -> float:
    return mean(abs(ratio - 1) for ratio in ratios)


def mean_errors(scores: Sequence[Score]) -> list[float]:
    columns = zip(*((s.fitted, s.left_out.ratio, s.source_left_out) for s in scores), strict=True)
    return [mean_error(column) for column in columns]


def of_kind(scores: Iterable[Score], kind: str) -> list[Score]:
    return [score for score in scores if score.timing.kind == kind]


def replace_in(path: Path, pattern: str, new: str) -> None:
    text, count = re.subn(pattern, lambda _: new, path.read_text())
    if count != 1:
        raise SystemExit(f"{path} has {count} places that match {pattern}, and not one")
    path.write_text(text)


def replace_table(rows: Sequence[Sequence[object]]) -> str:
    """Replaces the manual's table that has the same first heading."""
    heading, *body = ("| " + " | ".join(map(str, row)) + " |\n" for row in rows)
    table = heading + "|---" * len(rows[0]) + "|\n" + "".join(body)
    replace_in(MANUAL, rf"(?m)^\| {rows[0][0]} \|.*\n(?:\|.*\n)+", table)
    return table


def write_errors(scores: Sequence[Score]) -> str:
    rows: list[Sequence[object]] = [
        ["Table", "Kind", "Runs", "Groups", "Fitted", "Left out", "Source left out", "Too low"]
    ]
    for table in dict.fromkeys(score.timing.table for score in scores):
        for kind, title in TITLES.items():
            if own := [score for score in of_kind(scores, kind) if score.timing.table == table]:
                counts = len(own), len({score.timing.group for score in own})
                errors = (f"{error:.1%}" for error in mean_errors(own))
                too_low = sum(score.left_out.ratio < 1 for score in own)
                rows.append([f"`{table}.csv`", title, *counts, *errors, too_low])
    return replace_table(rows)


def write_ranges(outcomes: Sequence[Outcome]) -> str:
    def cells(are_inside: list[bool]) -> list[object]:
        return [len(are_inside), f"{mean(are_inside):.0%}"]

    found = ranges.are_in_range(outcomes)
    rows: list[Sequence[object]] = [["Kind of report", "Range", "Runs", "Inside it when left out"]]
    for kind in ranges.KINDS:
        spread = ranges.log_spread(outcomes, kind)
        shown = f"{math.expm1(-spread):+.0%} to {math.expm1(spread):+.0%}"
        rows.append([TITLES[kind], shown, *cells([v for t, v in found.items() if t.kind == kind])])
    return replace_table([*rows, ["All", "", *cells([*found.values()])]])


def quoted(key: str, names: Iterable[str]) -> str:
    return f'        {key} = "{",".join(sorted(names))}";\n'


def group_for(kind: str, scores: Sequence[Score]) -> str:
    own = of_kind(scores, kind)
    traits = frozenset().union(*(score.left_out.traits for score in own))
    ops = {score.timing.args[1] for score in own if kind == "collective"}
    spread = math.expm1(ranges.log_spread([score.left_out for score in scores], kind))
    fitted, left_out, source_left_out = mean_errors(own)
    return (
        f"    {kind} = {{\n"
        f"        timings = {len(own)}; models = {len({score.timing.group for score in own})}; "
        f"most_chips = {max(score.left_out.chips for score in own)}; spread = {spread:.3f};\n"
        f"        error = {fitted:.3f}; held_out_error = {left_out:.3f}; "
        f"source_held_out_error = {source_left_out:.3f};\n"
        f"{quoted('ops', ops) if ops else ''}{quoted('traits', traits - ops)}    }};\n"
    )


def write_accuracy_group(scores: Sequence[Score]) -> None:
    outcomes = [score.left_out for score in scores]
    group = (
        "accuracy = {\n"
        f"    untimed_spread = {math.expm1(ranges.log_widening(outcomes)):.3f};\n"
        f"    memory_spread = {math.expm1(ranges.log_spread(outcomes, 'memory')):.3f};\n"
        f"{''.join(group_for(kind, scores) for kind in ranges.KINDS if kind != 'memory')}}};\n"
    )
    replace_in(path_of(COMMON), r"(?ms)^accuracy = \{\n.*?^\};\n", group)


def headline(outcomes: Sequence[Outcome]) -> str:
    by_kind = {
        TITLES[kind][0].lower() + TITLES[kind][1:]: ranges.of_kind(outcomes, kind)
        for kind in ranges.KINDS
    }
    *most, last = (f"{mean_error(o.ratio for o in v):.0%} for {k}" for k, v in by_kind.items())
    sentence = (
        f"- On {sum(map(len, by_kind.values()))} published TPU runs, each left out of the fit, the "
        f"[mean error](docs/accuracy.md) is {', '.join(most)} and {last}."
    )
    return textwrap.fill(sentence, WIDTH, subsequent_indent="  ", break_long_words=False) + "\n"


def write_plot(outcomes: Sequence[Outcome]) -> None:
    panels = {
        TITLES[kind]: [
            Point(o.timing.chip, o.timing.measured, o.ratio * o.timing.measured)
            for o in ranges.of_kind(outcomes, kind)
        ]
        for kind in ranges.KINDS
        if kind != "memory"
    }
    MANUAL.with_suffix(".svg").write_text(draw(panels))


def write_scores(scores: Sequence[Score]) -> str:
    """Gives the manual's tables."""
    outcomes = [score.left_out for score in scores]
    write_accuracy_group(scores)
    write_plot(outcomes)
    pattern = r"(?m)^- On \d+ published TPU runs.*\n(?:  .*\n)*"
    replace_in(HERE.parent / "README.md", pattern, headline(outcomes))
    return f"{write_errors(scores)}\n{write_ranges(outcomes)}"
