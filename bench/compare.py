"""Runs podsim beside its peers, and prints the tables of docs/performance.md.

Use the Python that has JAX. Name some tables to run only those.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("PODSIM_BUILD", "build")
PAGE = ROOT / "docs/performance.md"
MIB = 2**20
TURNS = 5

MODEL = (
    "layers=4,d_model=512,d_ff=2048,heads=8,kv_heads=8,head_dim=64,vocab=4096,gated_mlp=1,tied=0"
)
TRAIN = f"train --model {MODEL} --seq 256 --batch 8 --pod v5e-8 --mesh fsdp=4,tp=2 --values"
MATMUL = "matmul A[I_x,J_y]*B[J_x,K_y]->C[I_x,K_y] --dims I=4096,J=4096,K=4096 --pod v5e-16"
PODS = {"matmul": "v5e-16", "train": "v5e-8"}
LARGE_PODS = [
    f"collective {words} --bytes 64MiB --time-only"
    for words in [
        "all-reduce --pod v4-16x16x16",
        "all-reduce --pod v4-16x16x16 --fail link:1,2,0:+x",
        "all-reduce --pod v4-16x16x16 --wrap none",
        "all-to-all --pod v5p-16x16x24",
        "all-to-all --pod v5p-8x16x16 --twist",
        "all-reduce --pod v5p-8x16x16 --twist",
        "all-reduce --pod v5p-16x16x24 --slices 3",
    ]
] + [
    f"train --model llama-3.1-405b --seq 8192 --batch 4608 --pod v5p-12288 --slices 3{more}"
    for more in ["", " --jitter 0.05", " --jitter 0.05 --slow chip:1,1,1=0.5"]
]
SEARCH = "search train --model llama-3-70b --seq 8192 --batch 1024 --pod v5p-8192"


@dataclass(frozen=True)
class Run:
    report: Any
    wall_s: float
    peak_mib: float

    @property
    def execute_s(self) -> float:
        return float(self.report["host"]["execute_s"])


def podsim(command: str, ranks: int = 0) -> Run:
    launcher = [str(ROOT / "scripts/mpirun-local"), "-n", str(ranks)] if ranks else []
    # Through `time`, since a child of Python's starts with Python's own peak of memory.
    words = ["time", "-f", "%M", "-o", "peak_kib", *launcher, str(BUILD / "podsim")]
    start_s = time.perf_counter()
    job = subprocess.run([*words, *command.split(), "--json"], stdout=subprocess.PIPE)
    wall_s = time.perf_counter() - start_s
    if job.returncode:
        sys.exit(f"podsim {command} failed")
    return Run(json.loads(job.stdout), wall_s, int(Path("peak_kib").read_text()) / 1024)


def fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.execute_s)


@cache
def race(program: str, *rivals: tuple[str, int]) -> tuple[float, list[Run]]:
    """JAX's best time, and the best runs of podsim on JAX's program and then of each rival: a
    command and its ranks. They all take turns."""
    own = f"run {program}/program.mlir --pod {PODS[program]} --in {program}"
    Path(program).mkdir()
    words = [sys.executable, str(ROOT / "bench/jax_peer.py"), program, program]
    jax_s, turns = [], []
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"JAX_PLATFORMS": "cpu"},
    ) as peer:
        assert peer.stdin and peer.stdout
        for turn in range(TURNS):
            print(file=peer.stdin, flush=True)
            jax_s.append(float(peer.stdout.readline()))
            first = podsim(own if turn else f"{own} --out {program}")
            turns.append([first, *(podsim(command, ranks) for command, ranks in rivals)])
    if peer.returncode:
        sys.exit(f"podsim and JAX disagree on {program}")
    return min(jax_s), [fastest(runs) for runs in zip(*turns, strict=True)]


def matmul_race() -> tuple[float, list[Run]]:
    return race("matmul", (MATMUL, 0), (MATMUL, 16))


def train_race() -> tuple[float, list[Run]]:
    return race("train", (TRAIN, 0))


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def head(*cells: str) -> str:
    return row(*cells) + "\n" + "|---" * len(cells) + "|"


def host() -> Iterator[str]:
    cpu = re.findall(
        r"^(?:model name|cpu family)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M
    )
    about = podsim("matmul A[I,J]*B[J,K]->C[I,K] --dims I=1,J=1,K=1 --pod v5e-1").report["host"]
    yield head("CPU", "Threads", "Fastest kernel", "JAX")
    name = ", family ".join(reversed(cpu[:2])) or os.uname().machine
    yield row(name, str(about["threads"]), about["kernel"], version("jax"))


def printed_by(*words: str | Path) -> Iterator[str]:
    """Python finds this checkout's podsim, and the library of the build."""
    env = os.environ | {
        "PYTHONPATH": str(ROOT / "python"),
        "PODSIM_LIBRARY": str(BUILD / "libpodsim.so"),
        "JAX_PLATFORMS": "cpu",
    }
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env) as process:
        assert process.stdout
        yield from (line.rstrip() for line in process.stdout)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed")


def backend(table: str) -> Iterator[str]:
    script = ROOT / "bench/backend.py"
    return printed_by(sys.executable, "-m", "podsim", "--pod", "v5e-8", script, table)


def values() -> Iterator[str]:
    yield head("Work", "Command", "podsim", "JAX", "Times as fast")
    for work, command, (jax_s, runs) in [
        ("bf16 4096^3 matmul, 16 chips", "matmul", matmul_race()),
        ("Training step, 8 chips", "train --values", train_race()),
    ]:
        for name, run in zip(["run", command], runs[:2], strict=True):
            own_s = run.execute_s
            yield row(work, f"`{name}`", f"{own_s:.2f} s", f"{jax_s:.2f} s", f"{jax_s / own_s:.2f}")


def ranks() -> Iterator[str]:
    _, (_, alone, apart) = matmul_race()
    if alone.report["checksum"] != apart.report["checksum"]:
        sys.exit("16 ranks give other bits than one process")
    yield head("Time of", "One process", "16 ranks", "Ratio")
    for name, one_s, many_s in [
        ("The values run", alone.execute_s, apart.execute_s),
        ("The whole command", alone.wall_s, apart.wall_s),
    ]:
        yield row(name, f"{one_s:.2f} s", f"{many_s:.2f} s", f"{many_s / one_s:.2f}")


def memory() -> Iterator[str]:
    runs = {
        "The matmul, `run`": matmul_race()[1][0],
        "The matmul, `matmul`": matmul_race()[1][1],
        "The training step, `run`": train_race()[1][0],
        "The training step, `train --values`": train_race()[1][1],
    }
    for op in "all-reduce", "reduce-scatter", "all-to-all":
        runs[f"{op} of 32 MiB, 16 chips"] = podsim(f"collective {op} --bytes 32MiB --pod v5e-16")
    runs["The matmul, `--time-only`"] = podsim(f"{MATMUL} --time-only")
    yield head("Run", "Emulated HBM", "Host memory", "Ratio")
    for name, run in runs.items():
        hbm_mib = run.report["hbm_peak_bytes"] * run.report["pod"]["devices"] / MIB
        yield row(
            name, f"{hbm_mib:.0f} MiB", f"{run.peak_mib:.0f} MiB", f"{run.peak_mib / hbm_mib:.2f}"
        )


def checked_search() -> Run:
    run = podsim(SEARCH)
    best = run.report["plans"][0]
    if not best["fits"] or podsim(" ".join(best["args"])).report["time_s"] != best["time_s"]:
        sys.exit("the search's best plan does not fit, or takes another time when it is run")
    return run


def large_pods() -> Iterator[str]:
    runs = {
        command: min((podsim(command) for _ in range(TURNS)), key=lambda run: run.wall_s)
        for command in LARGE_PODS
    }
    yield head("Command", "Chips", "Wall time", "Host memory")
    for command, run in (runs | {SEARCH: checked_search()}).items():
        chips = run.report["pod"]["chips"]
        yield row(f"`{command}`", f"{chips:,}", f"{run.wall_s:.2f} s", f"{run.peak_mib:.0f} MiB")


TABLES: dict[str, Callable[[], Iterator[str]]] = {
    "host": host,
    "mxu": lambda: printed_by(BUILD / "bench/mxu"),
    "values": values,
    "ranks": ranks,
    "backend": lambda: backend("speed"),
    "leaks": lambda: backend("leaks"),
    "python-calls": lambda: printed_by(sys.executable, ROOT / "bench/python_calls.py"),
    "memory": memory,
    "network": lambda: printed_by(BUILD / "bench/network"),
    "network-graphs": lambda: printed_by(BUILD / "bench/network", "graphs"),
    "jobs": lambda: printed_by(sys.executable, ROOT / "bench/jobs.py"),
    "large-pods": large_pods,
}


def replace_table(name: str, table: str) -> None:
    marker = f"<!-- table: {name} -->\n"
    page, count = re.subn(rf"{marker}(\|.*\n)*", lambda _: marker + table, PAGE.read_text())
    if count != 1:
        sys.exit(f"{PAGE} must have one line {marker}")
    PAGE.write_text(page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--write", action="store_true", help="also put them in the page")
    arguments = parser.parse_args()
    for unknown in set(arguments.tables) - set(TABLES):
        parser.error(f"no table '{unknown}'; have {', '.join(TABLES)}")
    for name in arguments.tables or TABLES:
        table = ""
        for line in TABLES[name]():
            print(line, flush=True)
            table += line + "\n"
        print()
        if arguments.write:
            replace_table(name, table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
