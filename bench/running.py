"""Runs podsim and JAX for the benchmarks' tables."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("PODSIM_BUILD", "build")
TURNS = 5

# Python finds this checkout's podsim, and the library of the build.
PYTHON_ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(ROOT / "python"),
    "PODSIM_LIBRARY": str(BUILD / "libpodsim.so"),
    "JAX_PLATFORMS": "cpu",
}


@dataclass(frozen=True)
class Run:
    report: Any
    wall_s: float
    peak_mib: float

    @property
    def execute_s(self) -> float:
        return float(self.report["host"]["execute_s"])


def podsim(command: str, ranks: int = 0, program: Path = BUILD / "podsim") -> Run:
    launcher = [str(ROOT / "scripts/mpirun-local"), "-n", str(ranks)] if ranks else []
    # Through `time`, since a child of Python's starts with Python's own peak of memory.
    words = ["time", "-f", "%M", "-o", "peak_kib", *launcher, str(program)]
    start_s = time.perf_counter()
    job = subprocess.run([*words, *command.split(), "--json"], stdout=subprocess.PIPE)
    wall_s = time.perf_counter() - start_s
    if job.returncode:
        sys.exit(f"podsim {command} failed")
    return Run(json.loads(job.stdout), wall_s, int(Path("peak_kib").read_text()) / 1024)


@contextmanager
def jax_timer(words: str, pod: str = "", **environment: str) -> Iterator[Callable[[], float]]:
    """Starts jax_timer.py, on podsim if `pod` has its flags. Gives a function that times a call."""
    on_pod = ["-m", "podsim", *pod.split()] if pod else []
    with subprocess.Popen(
        [sys.executable, *on_pod, str(ROOT / "bench/jax_timer.py"), *words.split()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=PYTHON_ENVIRONMENT | environment,
    ) as timer:

        def call_s() -> float:
            assert timer.stdin and timer.stdout
            print(file=timer.stdin, flush=True)
            return float(timer.stdout.readline() or sys.exit(f"jax_timer.py {words} failed"))

        call_s()  # Nothing else may be timed while it is still compiling.
        yield call_s
    if timer.returncode:
        sys.exit(f"jax_timer.py {words} failed")


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def head(*cells: str) -> str:
    return row(*cells) + "\n" + "|---" * len(cells) + "|"
