"""The published runs, their folds for cross-validation, and podsim's predictions of them."""

import csv
import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from kernel_programs import program_of

HERE = Path(__file__).resolve().parent
PODSIM = Path(os.environ.get("PODSIM", HERE.parent / "build/podsim")).resolve()
FOLDS = 24
DEFAULT_SOFTWARE = "tuned-jax"

Report = dict[str, Any]
In = TypeVar("In")
Out = TypeVar("Out")


class Timing(NamedTuple):
    table: str
    kind: str  # podsim's command; or a kernel's name, or "memory" for a peak of HBM
    chip: str
    args: tuple[str, ...]
    measured: float  # in seconds, or in bytes
    group: str
    source: str  # the repository or the paper
    program: str = ""  # for standard input

    @property
    def software(self) -> str:
        return option(self.args, "--software") or DEFAULT_SOFTWARE


def option(args: tuple[str, ...], flag: str) -> str:
    return args[args.index(flag) + 1] if flag in args else ""


def read_table(table: str) -> list[dict[str, str]]:
    with (HERE / f"{table}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def subject_of(args: tuple[str, ...]) -> str:
    """What a row without a group is left out with: its model, or else its shape."""
    return option(args, "--model") or option(args, "--dims") or option(args, "--bytes")


def read_runs(table: str) -> Iterator[Timing]:
    for row in read_table(table):
        args = tuple(shlex.split(row["args"]))
        kind = "memory" if "measured_bytes" in row else args[0]
        measured = float(row.get("measured_s") or row["measured_bytes"])
        group = row.get("group") or subject_of(args)
        yield Timing(table, kind, row["chip"], args, measured, group, row["source"].split(":")[0])


def read_kernels(table: str) -> Iterator[Timing]:
    """Each file of their source is a group."""
    for row in read_table(table):
        chip, group = row["chip"], re.sub("@.*", "", row["source"])
        shape = "1x1" if chip.endswith("e") else "1x1x1"
        args = ("run", "/dev/stdin", "--pod", f"{chip}-{shape}", "--time-only")
        source, time_s = group.split(":")[0], float(row["measured_s"])
        yield Timing(table, row["kernel"], chip, args, time_s, group, source, program_of(row))


def read_timings() -> list[Timing]:
    tables = ("program-times", "more-times", "memory", "tpu-times")
    return [run for table in tables for run in read_runs(table)] + [*read_kernels("kernel-times")]


def folds_of(timings: list[Timing]) -> list[int]:
    """A group lies whole in one fold, and the groups of one kind are dealt out over the folds."""
    groups = dict.fromkeys(timing.group for timing in sorted(timings, key=lambda t: t.kind))
    fold_of = {group: index % FOLDS for index, group in enumerate(groups)}
    return [fold_of[timing.group] for timing in timings]


def run(timing: Timing, constants: Mapping[str, float]) -> Report:
    settings = [word for key, value in constants.items() for word in ("--set", f"{key}={value:g}")]
    command, *args = timing.args
    # A sweep of one point does not search for the largest batch, which would double the time.
    sweep = ["sweep"] if "--model" in args else []
    done = subprocess.run(
        [PODSIM, *sweep, command, *settings, *args, "--json", "--threads", "1"],
        input=timing.program.encode(),
        cwd=HERE,
        stdout=subprocess.PIPE,
        check=True,
    )
    whole = json.loads(done.stdout)
    report: Report = whole["points"][0]["result"] if sweep else whole
    return report


def ratio_of(timing: Timing, report: Report) -> float:
    """The predicted figure over the measured one."""
    predicted: float = report["hbm_peak_bytes" if timing.kind == "memory" else "time_s"]
    return predicted / timing.measured


def in_parallel(function: Callable[[In], Out], items: Iterable[In]) -> list[Out]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))
