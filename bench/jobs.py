"""Times random jobs that share links on both engines, and prints how far the fluid is off."""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import podsim

CASES = 30
CHIPS = 32
PODS: list[dict[str, Any]] = [
    {"pod": "v5e-4x8"},
    {"pod": "v5e-4x8", "wrap": "all"},
    {"pod": "v5e-4x8", "network": "fat-tree:leaf=8:oversubscription=4"},
    {"pod": "v5e-4x8", "network": "dragonfly"},
    {"pod": "v5e-4x8", "network": "boardfly"},
]
MODEL = "layers=8,d_model=2048,d_ff=8192,heads=16,kv_heads=16,vocab=32000"
Maker = Callable[[random.Random, list[int]], str]


def collective(rng: random.Random, chips: list[int]) -> str:
    op = rng.choice(["all-reduce", "all-gather", "all-to-all", "permute"])
    return podsim.job("collective", op, bytes=f"{2 ** rng.randint(2, 6)}MiB", chips=chips)


def training(rng: random.Random, chips: list[int]) -> str:
    mesh = rng.choice(["fsdp=-1", "dp=-1", "fsdp=-1,tp=4"])
    batch = len(chips) * rng.choice([1, 2])
    return podsim.job("train", model=MODEL, seq=1024, batch=batch, mesh=mesh, chips=chips)


def decoding(rng: random.Random, chips: list[int]) -> str:
    batch = rng.choice([16, 64])
    return podsim.job("decode", model=MODEL, batch=batch, mesh="dp=-1,tp=8", chips=chips)


def random_jobs(rng: random.Random, makers: list[Maker]) -> list[str]:
    """The chips are dealt out in runs of one, two or four."""
    length, count = rng.choice([1, 2, 4]), rng.choice([2, 4])
    runs = [range(first, first + length) for first in range(0, CHIPS, length)]
    rng.shuffle(runs)
    return [
        makers[job % len(makers)](rng, [chip for run in runs[job::count] for chip in run])
        for job in range(count)
    ]


def row(name: str, makers: list[Maker]) -> str:
    rng = random.Random(0)
    slowdowns: dict[str, list[float]] = {"messages": [], "fluid": []}
    cpu_s = dict.fromkeys(slowdowns, 0.0)
    for case in range(CASES):
        jobs = random_jobs(rng, makers)
        for engine, found in slowdowns.items():
            start_s = time.process_time()
            report = podsim.command("jobs", *jobs, engine=engine, **PODS[case % len(PODS)])
            cpu_s[engine] += time.process_time() - start_s
            found += [job["slowdown"] for job in report["jobs"]]
    errors = [fluid / exact - 1 for exact, fluid in zip(*slowdowns.values(), strict=True)]
    cells = [
        name,
        str(len(errors)),
        f"{statistics.mean(slowdowns['messages']):.2f}",
        f"{statistics.mean(map(abs, errors)):.1%}",
        f"{min(errors):+.0%} to {max(errors):+.0%}",
        f"{cpu_s['messages'] / cpu_s['fluid']:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    print("| Jobs | Count | Mean slowdown | Mean difference | Range | Times as fast |")
    print("|---" * 6 + "|")
    print(row("Collectives", [collective]), flush=True)
    print(row("Training", [training]), flush=True)
    print(row("Training and decoding", [training, decoding]))


if __name__ == "__main__":
    main()
