"""Races a large search against that of the first release, and checks that its plan is as good.

The release is built from this checkout's history, unless PODSIM_RELEASE names its program.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from running import ROOT, Run, head, podsim, row

RELEASE = "19a7ad8"
SEARCH = "search train --model llama-3-70b --seq 8192 --batch 1024 --pod v5p-8192"
TURNS = 3
# This is resolved on import, before bench/compare.py moves to its scratch folder.
BUILT_RELEASE = os.environ.get("PODSIM_RELEASE") and Path(os.environ["PODSIM_RELEASE"]).resolve()


def build_release(folder: Path) -> Path:
    archive, build = folder / "source.tar", folder / "build"
    folder.mkdir()
    steps: list[list[str | Path]] = [
        ["git", "-C", ROOT, "archive", "--output", archive, RELEASE],
        ["tar", "-xf", archive, "-C", folder],
        ["cmake", "-S", folder, "-B", build, "-G", "Ninja", "-DPODSIM_TESTS=OFF"],
        ["cmake", "--build", build, "--target", "podsim"],
    ]
    for words in steps:
        subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
    return build / "podsim"


def best_plan_s(search: Run) -> float:
    """Today's time for the search's best plan, since each release has its own costs."""
    alone = podsim(" ".join(search.report["plans"][0]["args"])).report
    if not alone["fits"]:
        sys.exit("a search's best plan does not fit")
    return float(alone["time_s"])


def race() -> Iterator[str]:
    release = BUILT_RELEASE or build_release(Path("release").resolve())
    turns = [(podsim(SEARCH, program=release), podsim(SEARCH)) for _ in range(TURNS)]
    old, new = (min(runs, key=lambda run: run.wall_s) for runs in zip(*turns, strict=True))
    old_plan_s, new_plan_s = best_plan_s(old), best_plan_s(new)
    if new_plan_s != new.report["time_s"]:
        sys.exit("the search's best plan takes another time when it is run")
    if new_plan_s > old_plan_s:
        sys.exit(f"the best plan takes {new_plan_s} s, and that of {RELEASE} only {old_plan_s} s")
    yield head("podsim", "Wall time", "Times as fast", "Host memory", "Step of its best plan")
    for name, run, plan_s in [(RELEASE, old, old_plan_s), ("Today", new, new_plan_s)]:
        yield row(
            name,
            f"{run.wall_s:.2f} s",
            f"{old.wall_s / run.wall_s:.1f}",
            f"{run.peak_mib:.0f} MiB",
            f"{plan_s:.3f} s",
        )
