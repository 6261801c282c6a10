"""Runs podsim beside its peers, and prints the tables of docs/performance.md.

Use the Python that has JAX. Name some tables to run only those. `gpu` runs only if it is named.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import search
import values
from running import BUILD, PYTHON_ENVIRONMENT, ROOT, TURNS, head, podsim, row

PAGE = ROOT / "docs/performance.md"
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


def host() -> Iterator[str]:
    cpu = re.findall(
        r"^(?:model name|cpu family)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M
    )
    about = podsim("matmul A[I,J]*B[J,K]->C[I,K] --dims I=1,J=1,K=1 --pod v5e-1").report["host"]
    yield head("CPU", "Threads", "Fastest kernel", "JAX")
    name = ", family ".join(reversed(cpu[:2])) or os.uname().machine
    yield row(name, str(about["threads"]), about["kernel"], version("jax"))


def printed_by(*words: str | Path) -> Iterator[str]:
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env=PYTHON_ENVIRONMENT
    ) as process:
        assert process.stdout
        yield from (line.rstrip() for line in process.stdout)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed")


def backend(table: str) -> Iterator[str]:
    script = ROOT / "bench/backend.py"
    return printed_by(sys.executable, "-m", "podsim", "--pod", "v5e-8", script, table)


def large_pods() -> Iterator[str]:
    runs = {
        command: min((podsim(command) for _ in range(TURNS)), key=lambda run: run.wall_s)
        for command in LARGE_PODS
    }
    yield head("Command", "Chips", "Wall time", "Host memory")
    for command, run in runs.items():
        chips = run.report["pod"]["chips"]
        yield row(f"`{command}`", f"{chips:,}", f"{run.wall_s:.2f} s", f"{run.peak_mib:.0f} MiB")


TABLES: dict[str, Callable[[], Iterator[str]]] = {
    "host": host,
    "mxu": lambda: printed_by(BUILD / "bench/mxu"),
    "values": values.speed,
    "cores": values.cores,
    "gpu": values.gpu,
    "backend": lambda: backend("speed"),
    "leaks": lambda: backend("leaks"),
    "python-calls": lambda: printed_by(sys.executable, ROOT / "bench/python_calls.py"),
    "memory": values.memory,
    "network": lambda: printed_by(BUILD / "bench/network"),
    "network-graphs": lambda: printed_by(BUILD / "bench/network", "graphs"),
    "jobs": lambda: printed_by(sys.executable, ROOT / "bench/jobs.py"),
    "large-pods": large_pods,
    "search": search.race,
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
    for name in arguments.tables or [name for name in TABLES if name != "gpu"]:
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
