#!/usr/bin/env python3
"""Fits every generation to tpu-times.csv with `podsim calibrate`, and writes down what came out:
the constants and errors in topologies/*.cfg, and the table and the plot of docs/accuracy.md.

Rebuild afterwards, since the pod files are compiled in.
"""

import csv
import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from plot import Point, draw

ROOT = Path(__file__).resolve().parents[1]
PODSIM = os.environ.get("PODSIM", ROOT / "build/podsim")
TIMINGS = ROOT / "measurements/tpu-times.csv"
KINDS = {"matmul": "Matmul", "collective": "Collective", "train": "Training", "decode": "Decode"}

Report = dict[str, Any]


def calibrate(generation: str) -> Report:
    command = [PODSIM, "calibrate", TIMINGS, "--pod", generation, "--json"]
    report: Report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return report


def rewrite_pod_file(report: Report) -> None:
    path = ROOT / f"topologies/{report['generation']}.cfg"
    text = path.read_text().split("\n# Mean errors")[0]
    for constant in report["constants"]:
        group, name = constant["key"].split(".")
        assignment = f"{name} = {constant['fitted']:g};"
        line = f"    {assignment:<34} # fitted to {constant['timings']} timings"
        text, found = re.subn(rf"(?ms)(^{group} = .*?)^    {name} = [^\n]*", rf"\1{line}", text)
        if not found:
            sys.exit(f"{path} has no line for {constant['key']}")
    text += "\n# Mean errors on measurements/tpu-times.csv.\naccuracy = {\n"
    for kind, errors in report["errors"].items():
        text += (
            f"    {kind} = {{ timings = {errors['timings']}; error = {errors['fitted']:.3f}; "
            f"held_out_error = {errors['model_held_out']:.3f}; }};\n"
        )
    path.write_text(text + "};\n")


def table_row(kind: str, chip: str, timings: list[Report]) -> str:
    def errors(name: str) -> list[float]:
        return [abs(timing[name] / timing["measured_s"] - 1) for timing in timings]

    means = [
        statistics.mean(errors(f"{n}_s")) for n in ("fitted", "model_held_out", "source_held_out")
    ]
    figures = " | ".join(f"{mean:.1%}" for mean in means)
    return f"| {kind} | {chip} | {len(timings)} | {figures} | {max(errors('fitted_s')):.0%} |\n"


def rewrite_table(timings: list[Report]) -> None:
    table = "| Kind | Chip | Timings | Fitted | Models left out | Sources left out | Worst |\n"
    table += "|---|---|---|---|---|---|---|\n"
    for kind, title in KINDS.items():
        of_kind = [timing for timing in timings if timing["kind"] == kind]
        chips = dict.fromkeys(timing["chip"] for timing in of_kind)
        if of_kind:
            table += table_row(
                f"**{title}**", "all" if len(chips) > 1 else next(iter(chips)), of_kind
            )
        for chip in chips if len(chips) > 1 else ():
            table += table_row("", chip, [timing for timing in of_kind if timing["chip"] == chip])
    path = ROOT / "docs/accuracy.md"
    path.write_text(re.sub(r"(?m)^\| Kind \| Chip .*\n(\|.*\n)+", table, path.read_text()))
    print(table)


def main() -> None:
    with TIMINGS.open(newline="") as file:
        generations = {row["chip"] for row in csv.DictReader(file)}
    timings: list[Report] = []
    for generation in sorted(generations, key=lambda name: name.lstrip("tpuv")):
        report = calibrate(generation)
        rewrite_pod_file(report)
        timings += [timing | {"chip": generation} for timing in report["timings"]]
    rewrite_table(timings)
    panels = {
        title: [
            Point(t["chip"], t["measured_s"], t["fitted_s"]) for t in timings if t["kind"] == kind
        ]
        for kind, title in KINDS.items()
    }
    (ROOT / "docs/accuracy.svg").write_text(draw({k: v for k, v in panels.items() if v}))


if __name__ == "__main__":
    main()
