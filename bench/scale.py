#!/usr/bin/env python3
"""Wall time and host memory of whole --time-only runs on large pods; the best of five.

Usage: bench/scale.py [PODSIM]
"""

import os
import subprocess
import sys
import time

RUNS = [
    "all-reduce --pod v4-16x16x16",
    "all-reduce --pod v4-16x16x16 --fail link:1,2,0:+x",
    "all-reduce --pod v4-16x16x16 --wrap none",
    "all-to-all --pod v5p-16x16x24",
    "all-to-all --pod v5p-8x16x16 --twist",
    "all-reduce --pod v5p-8x16x16 --twist",
    "all-reduce --pod v5p-16x16x24 --slices 3",
]


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MiB."""
    start_s = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start_s, usage.ru_maxrss / 1024


def main() -> None:
    podsim = sys.argv[1] if len(sys.argv) > 1 else "build/podsim"
    for run in RUNS:
        command = [podsim, "collective", *run.split(), "--bytes", "64MiB", "--time-only"]
        wall_s, memory_mib = min(measure(command) for _ in range(5))
        print(f"{run:<55} {wall_s:6.3f} s {memory_mib:5.0f} MiB")


if __name__ == "__main__":
    main()
