"""The constants that are fitted: their priors, and their lines in the files of topologies/."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from timings import HERE, Timing

TOPOLOGIES = HERE.parent / "topologies"
COMMON = "common"


class Prior(NamedTuple):
    typical: float
    spread: float  # a factor, which stands for one standard deviation
    least: float
    most: float


class Slot(NamedTuple):
    """A key in one file, which is named by its path under topologies/ without the suffix."""

    file: str
    key: str

    @property
    def is_generation(self) -> bool:
        return self.file != COMMON and not self.file.startswith("software/")


class Line(NamedTuple):
    value: float
    comment: str

    @property
    def is_fitted(self) -> bool:
        return self.comment.startswith(("fitted", "not identified"))


Values = Mapping[Slot, float]


def read_priors() -> dict[str, Prior]:
    """From the table that `podsim calibrate` uses too."""
    table = (HERE.parent / "studies/calibration/constants.c").read_text()
    rows = [row.split(",") for row in re.findall(r"(?m)^ +FITTED\((.*?)\),", table)]
    return {key: Prior(*map(float, numbers)) for key, *numbers in rows}


def path_of(file: str) -> Path:
    return TOPOLOGIES / f"{file}.cfg"


def find_group(text: str, key: str) -> re.Match[str] | None:
    """The lines of the key's group are the match's first group."""
    return re.search(rf"(?ms)^{key.split('.')[0]} = \{{\n(.*?)^\}};", text)


def line_pattern(key: str) -> str:
    return rf"(?m)^    {key.split('.')[1]} = ([^;]*); *(?:# (.*))?\n"


def read_line(slot: Slot) -> Line | None:
    group = find_group(path_of(slot.file).read_text(), slot.key)
    found = re.search(line_pattern(slot.key), group[1]) if group else None
    return Line(float(found[1]), found[2] or "") if found else None


def write_line(slot: Slot, line: Line | None) -> None:
    """Replaces, adds or removes it."""
    text = path_of(slot.file).read_text()
    if line and not find_group(text, slot.key):
        text += f"\n{slot.key.split('.')[0]} = {{\n}};\n"
    group = find_group(text, slot.key)
    if not group:
        return
    new = ""
    if line:
        assignment = f"{slot.key.split('.')[1]} = {line.value:g};"
        new = f"    {assignment:<34} # {line.comment}\n"
    lines, count = re.subn(line_pattern(slot.key), lambda _: new, group[1])
    lines += "" if count else new
    path_of(slot.file).write_text(text[: group.start(1)] + lines + text[group.end(1) :])


def own_slot(timing: Timing, key: str) -> Slot:
    """Where the run's software, or else its generation, can set the key."""
    return Slot(f"software/{timing.software}" if key.startswith("software.") else timing.chip, key)


def settings_for(timing: Timing, values: Values) -> dict[str, float]:
    return {slot.key: value for slot, value in values.items() if slot == own_slot(timing, slot.key)}


def write_folds(by_fold: list[Values]) -> None:
    with (HERE / "folds.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", "key", *range(len(by_fold))])
        writer.writerows([*slot, *(f"{v[slot]:g}" for v in by_fold)] for slot in sorted(by_fold[0]))


def read_folds() -> list[Values]:
    with (HERE / "folds.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    return [{Slot(*row[:2]): float(row[i]) for row in rows} for i in range(2, len(header))]
