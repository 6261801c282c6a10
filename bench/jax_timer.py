"""Times warm calls of one of the benchmarks' programs, on whichever back end JAX has.

For each line that it reads, it calls the program once and prints the seconds.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax_programs import PROGRAMS, Tree

# The share of a result's norm by which it may differ. XLA keeps f32 between fused bf16 ops, and an
# unsharded peer has no collectives that round at each hop.
TOLERANCE = 0.1


def widened(array: jax.Array) -> Any:
    return np.asarray(array, np.float32 if array.dtype == jnp.bfloat16 else None)


def save(folder: Path, stem: str, arrays: Tree) -> None:
    folder.mkdir(exist_ok=True)
    for i, leaf in enumerate(jax.tree.leaves(arrays)):
        np.save(folder / f"{stem}{i}.npy", widened(leaf))


def check(folder: Path, results: Tree) -> None:
    for i, leaf in enumerate(jax.tree.leaves(results)):
        want = widened(leaf)
        error = np.linalg.norm(np.load(folder / f"out{i}.npy") - want) / np.linalg.norm(want)
        if not error <= TOLERANCE:
            sys.exit(f"result {i} in {folder} differs from JAX's by {error:.2g} of its norm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("--export", type=Path, help="a folder for the program and its inputs")
    parser.add_argument("--save", type=Path, help="a folder for its results")
    parser.add_argument("--check", type=Path, nargs="*", default=[], help="others' results")
    options = parser.parse_args()
    function, arguments = PROGRAMS[options.program]()
    if options.export:
        save(options.export, "in", arguments)
        (options.export / "program.mlir").write_text(function.lower(*arguments).as_text())
    jax.block_until_ready(function(*arguments))
    for _ in sys.stdin:
        start_s = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        print(time.perf_counter() - start_s, flush=True)
    results = function(*arguments)
    if options.save:
        save(options.save, "out", results)
    for folder in options.check:
        check(folder, results)


if __name__ == "__main__":
    main()
