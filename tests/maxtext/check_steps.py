"""Holds `podsim train` to MaxText's own training steps, in time and in memory.

The folder that it is given has pairs of files: NAME.mlir is a step that MaxText lowered, and
NAME.settings has the settings that it did so with. This needs neither MaxText nor JAX.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

PODSIM = os.environ.get("PODSIM", "build/podsim")
MOST_ERROR = 0.1


def report_of(*args: str | Path) -> Any:
    return json.loads(subprocess.check_output([PODSIM, *args, "--json"]))


def agrees(program: Path) -> bool:
    settings = program.with_suffix(".settings").read_text().split()
    pod = dict(word.split("=", 1) for word in settings)["compile_topology"]
    own = report_of("train", *settings)
    real = report_of("run", program, "--pod", pod, "--time-only")
    errors = [own[key] / real[key] - 1 for key in ("time_s", "hbm_peak_bytes")]
    print(f"{program.stem:32} time {errors[0]:+6.1%}  memory {errors[1]:+6.1%}")
    return all(abs(error) <= MOST_ERROR for error in errors)


def main(folder: Path) -> None:
    programs = sorted(folder.glob("*.mlir"))
    if not programs:
        sys.exit(f"{folder} has no .mlir file")
    failed = [program.stem for program in programs if not agrees(program)]
    sys.exit(f"Over {MOST_ERROR:.0%} apart: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: check_steps.py FOLDER")
    main(Path(sys.argv[1]))
