#!/usr/bin/env python3
"""How near collectives come to their lower bounds, and at what cost:  bench/synthesis.py [TABLE...]

Prints the tables of docs/schedules.md. It fails if a command on 1,024 chips takes more than 2 s of
CPU time or 500 MiB. It needs GNU time, since a child of Python starts with Python's own peak.
"""

import itertools
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PODSIM = Path(os.environ.get("PODSIM", Path(__file__).parents[1] / "build/podsim")).resolve()
OPS = ["all-gather", "reduce-scatter", "all-reduce", "all-to-all"]
MOST_CPU_S, MOST_MIB = 2, 500
Cable = tuple[str, str, int]


class Run(NamedTuple):
    over_bound: float
    cpu_s: float
    peak_mib: float


def run(op: str, pod: str, *flags: str) -> Run:
    command = [str(PODSIM), "collective", op, "--pod", pod, *flags, "--time-only", "--json"]
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", *command], capture_output=True, text=True, check=True
    )
    user_s, system_s, peak_kib = map(float, done.stderr.split()[-3:])
    (collective,) = json.loads(done.stdout)["collectives"]
    ratio = collective["time_s"] / collective["lower_bound"]["time_s"]
    return Run(ratio, user_s + system_s, peak_kib / 1024)


def save(name: str, cables: list[Cable]) -> str:
    rows = [f"{a},{b},{rate},1\n" for a, b, rate in cables]
    Path(name).write_text("from,to,gbytes_per_s,latency_us\n" + "".join(rows))
    return name


def shuffled_torus(*shape: int) -> str:
    numbers = random.Random(1).sample(range(math.prod(shape)), math.prod(shape))
    chips = dict(zip(itertools.product(*map(range, shape)), numbers, strict=True))
    cables = [
        (str(chip), str(chips[(*at[:axis], (at[axis] + 1) % length, *at[axis + 1 :])]), 90)
        for at, chip in chips.items()
        for axis, length in enumerate(shape)
    ]
    return save("x".join(map(str, shape)) + ".csv", cables)


def random_graph(rng: random.Random, chips: int, switches: int, more_per_node: float) -> str:
    """A random tree and some more cables, of one rate or of rates up to twenty times apart."""
    nodes = [*map(str, range(chips)), *(f"switch:s{i}" for i in range(switches))]
    rng.shuffle(nodes)
    rates = rng.choice([[50], [25, 50, 100], [10, 25, 50, 100, 200]])
    pairs = [(nodes[i], rng.choice(nodes[:i])) for i in range(1, len(nodes))]
    for _ in range(int(more_per_node * len(nodes))):
        a, b = rng.sample(nodes, 2)
        pairs.append((a, b))
    return save(f"random-{switches}.csv", [(a, b, rng.choice(rates)) for a, b in pairs])


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def random_graphs() -> bool:
    ratios: dict[str, list[float]] = {op: [] for op in OPS}
    for seed in range(100):
        rng = random.Random(seed)
        chips = rng.randint(4, 48)
        path = random_graph(rng, chips, rng.choice([0, 0, 1, 2, 5]), rng.choice([0.3, 1, 2, 3]))
        flags = ["--network", path, "--ideal", "--bytes", "1GiB", "--algorithm", "synthesized"]
        for op in OPS:
            ratios[op].append(run(op, f"v5p-{chips}x1x1", *flags).over_bound)
    print_row("Time over the bound", *OPS)
    for name, figure in ("Mean", statistics.fmean), ("Worst", max):
        print_row(name, *(f"{figure(ratios[op]):.2f}" for op in OPS))
    return True


def large_graphs() -> bool:
    networks = {
        "One switch": "switch",
        "Fat tree, 4:1": "fat-tree:oversubscription=4",
        "Dragonfly": "dragonfly",
        "Boardfly": "boardfly",
        "8x8x16 torus, renumbered": shuffled_torus(8, 8, 16),
        "32x32 torus, renumbered": shuffled_torus(32, 32),
        "Random": random_graph(random.Random(1), 1024, 0, 2),
        "Random, with 100 switches": random_graph(random.Random(5), 1024, 100, 2),
    }
    print_row("Network", *OPS, "CPU time", "Memory")
    fits = True
    for name, network in networks.items():
        runs = [
            run(op, "v5p-8x8x16", "--network", network, "--bytes", size)
            for size in ("4GiB", "16MiB", "64KiB")
            for op in [*OPS, "broadcast"]
        ]
        cpu_s, peak_mib = max(r.cpu_s for r in runs), max(r.peak_mib for r in runs)
        ratios = [f"{r.over_bound:.2f}" for r in runs[: len(OPS)]]
        print_row(name, *ratios, f"{cpu_s:.1f} s", f"{peak_mib:.0f} MiB")
        fits &= cpu_s <= MOST_CPU_S and peak_mib <= MOST_MIB
    return fits


def main() -> None:
    tables = {"random": random_graphs, "large": large_graphs}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        verdicts = [tables[name]() for name in sys.argv[1:] or tables]
    if not all(verdicts):
        sys.exit(f"a command took more than {MOST_CPU_S} s or {MOST_MIB} MiB")


if __name__ == "__main__":
    main()
