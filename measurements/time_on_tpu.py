#!/usr/bin/env python3
"""Times matmuls and collectives on the TPUs of this job, for `podsim calibrate`.

Run it on every host of the slice at once; the first writes the file. It needs only JAX.

    python time_on_tpu.py --pod v5e-16 --out timings.csv
    podsim calibrate timings.csv --out mine.cfg

A time is the cost of one more step in a compiled loop, so the host's dispatch does not count.
"""

import argparse
import csv
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

LANES = 128
BF16_BYTES = 2
# More than any generation's VMEM, so that the operands of a trip have to come from HBM.
ROTATED_BYTES = 2**28
MOST_COPIES = 64
REPEATS = 5
AXES = ("x", "y", "z", "core")
# The kinds that JAX reports, by each name of a generation, and what a Cloud name counts in a chip.
GENERATIONS = {
    ("v2",): (("TPU v2",), 2),
    ("v3",): (("TPU v3",), 2),
    ("v4",): (("TPU v4",), 2),
    ("v5e", "v5litepod"): (("TPU v5 lite", "TPU v5e"), 1),
    ("v5p",): (("TPU v5", "TPU v5p"), 2),
    ("v6e", "trillium"): (("TPU v6 lite", "TPU v6e"), 1),
    ("tpu7x", "ironwood"): (("TPU7x",), 2),
}

Run = Callable[[int], Any]


@dataclass
class Case:
    """A run as podsim describes it, and how to set it up for any number of trips."""

    args: str
    prepare: Callable[[], Run]


def loop(step: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    """Calls step(i, result, *operands) twice a trip; the count of trips is not compiled in.

    With two steps the result ends in the buffer where it began, and so needs no copy.
    """

    def repeat(trips: jax.Array, result: jax.Array, *operands: jax.Array) -> jax.Array:
        def trip(i: jax.Array, before: jax.Array) -> jax.Array:
            between = lax.optimization_barrier(step(2 * i, before, *operands))
            return step(2 * i + 1, between, *operands)

        final: jax.Array = lax.fori_loop(0, trips, trip, result)
        return final

    return repeat


def matmul_case(m: int, k: int, n: int, generation: str, rotated_bytes: int) -> Case:
    def prepare() -> Run:
        copies = min(max(2, rotated_bytes // (BF16_BYTES * k * (m + n))), MOST_COPIES)
        # Real values, since a chip that multiplies zeros draws less power and may run faster.
        lhs = jax.random.normal(jax.random.key(0), (copies, m, k), jnp.bfloat16)
        rhs = jax.random.normal(jax.random.key(1), (copies, k, n), jnp.bfloat16)
        results = jnp.zeros((2, m, n), jnp.bfloat16)

        def step(i: jax.Array, out: jax.Array, a: jax.Array, b: jax.Array) -> jax.Array:
            product = a[i % copies] @ b[i % copies]
            updated: jax.Array = lax.dynamic_update_index_in_dim(out, product, i % 2, 0)
            return updated

        compiled = jax.jit(loop(step))
        return lambda trips: compiled(trips, results, lhs, rhs)

    einsum = "'A[M,K] * B[K,N] -> C[M,N]'"
    return Case(f"matmul {einsum} --dims M={m},K={k},N={n} --pod {generation}-1x1", prepare)


def matmul_cases(generation: str, largest: int, rotated_bytes: int) -> Iterator[Case]:
    """Squares from tiny to large, thin ones that HBM bounds, and ones that need padding."""
    sides = [LANES << i for i in range((largest // LANES).bit_length())]
    shapes = [(side, side, side) for side in sides]
    shapes += [
        (rows, side, side) for side in sides[-3:] for rows in (8, 64, 512) if rows < side / 2
    ]
    shapes += [(side, 32, side) for side in sides[-3:]]
    shapes += [(side * 3 // 4 + 9, side - 24, side // 2 + 43) for side in sides[1:]]
    for m, k, n in dict.fromkeys(shapes):
        yield matmul_case(m, k, n, generation, rotated_bytes)


def physical_mesh() -> Mesh:
    """The devices by their place in the torus. Those that have none, such as CPUs, form a line."""
    devices = jax.devices()
    places = [
        (*getattr(device, "coords", (i, 0, 0)), getattr(device, "core_on_chip", 0))
        for i, device in enumerate(devices)
    ]
    if len(set(places)) < len(devices):
        sys.exit("this job has several slices; time one")
    shape = [len({place[axis] for place in places}) for axis in range(len(AXES))]
    ordered = [devices[places.index(place)] for place in sorted(places)]
    return Mesh(np.array(ordered).reshape(shape), AXES)


def check_pod(pod: str, device_kind: str, shape: list[int]) -> None:
    """Timings under another pod's name would calibrate the wrong hardware."""
    name, _, size = pod.lower().partition("-")
    known = [facts for names, facts in GENERATIONS.items() if name in names]
    if not known or not all(part.isdecimal() for part in size.split("x")):
        sys.exit(f"--pod {pod} is not a generation and a size, such as v5e-16 or v5p-4x4x8")
    kinds, number_per_chip = known[0]
    if device_kind.startswith("TPU") and device_kind not in kinds:
        sys.exit(f"--pod {pod} is a {kinds[0]}, but this job runs on {device_kind}")
    lengths = [int(part) for part in size.split("x")]
    if len(lengths) == 1:
        agrees = lengths[0] == number_per_chip * math.prod(shape)
    else:
        agrees = [*lengths, 1][: len(shape)] == shape
    if not agrees:
        sys.exit(f"--pod {pod} is not this job's slice, which is {name}-{spelt(shape)}")


def spelt(shape: list[int]) -> str:
    return "x".join(map(str, shape if shape[2] > 1 else shape[:2]))


def exchange(op: str, x: jax.Array, over: tuple[str, ...], members: int) -> jax.Array:
    """The collective, on a device's buffer of [members, rows, LANES]."""
    result: jax.Array
    if op == "all-gather":
        result = lax.all_gather(x[0], over)
    elif op == "reduce-scatter":
        result = lax.dynamic_update_index_in_dim(x, lax.psum_scatter(x, over), 0, 0)
    elif op == "all-reduce":
        result = lax.psum(x, over)
    elif op == "all-to-all":
        result = lax.all_to_all(x, over, 0, 0)
    else:
        result = lax.ppermute(x, over, [(i, (i + 1) % members) for i in range(members)])
    return result


def collective_case(op: str, size: int, over: tuple[str, ...], mesh: Mesh, pod: str) -> Case:
    members = math.prod(mesh.shape[axis] for axis in over)
    rows = max(size // (members * LANES * BF16_BYTES), 1)

    def prepare() -> Run:
        spread = PartitionSpec(AXES)
        whole = (mesh.size * members, rows, LANES)
        buffers = jax.jit(
            lambda: jnp.zeros(whole, jnp.bfloat16), out_shardings=NamedSharding(mesh, spread)
        )()
        compiled = jax.jit(
            jax.shard_map(
                loop(lambda _, x: exchange(op, x, over, members)),
                mesh=mesh,
                in_specs=(PartitionSpec(), spread),
                out_specs=spread,
                check_vma=False,
            )
        )
        return lambda trips: compiled(trips, buffers)

    exact = members * rows * LANES * BF16_BYTES
    return Case(f"collective {op} --bytes {exact} --over {','.join(over)} --pod {pod}", prepare)


def collective_cases(pod: str, largest_bytes: int) -> Iterator[Case]:
    """Along the longest axis and over all, from sizes that latency bounds to ones that links do."""
    mesh = physical_mesh()
    linked = tuple(axis for axis in AXES[:3] if mesh.shape[axis] > 1)
    if not linked:
        return
    longest = (max(linked, key=lambda axis: mesh.shape[axis]),)
    for size in (largest_bytes >> shift for shift in (12, 8, 4, 0)):
        yield collective_case("permute", size, longest, mesh, pod)
        for over in dict.fromkeys([longest, linked]):
            for op in ("all-gather", "reduce-scatter", "all-reduce", "all-to-all"):
                yield collective_case(op, size, over, mesh, pod)


def wall_seconds(run: Run, trips: int) -> float:
    start = time.perf_counter()
    jax.block_until_ready(run(trips))
    return time.perf_counter() - start


def agreed(value: float) -> float:
    """The first host's, since all must run the same number of trips."""
    if jax.process_count() == 1:
        return value
    from jax.experimental import multihost_utils

    return float(multihost_utils.broadcast_one_to_all(np.float32(value)))


def seconds_per_step(run: Run, least_s: float) -> float:
    wall_seconds(run, 1)  # compiles
    trips = 1
    while True:
        gain_s = agreed(wall_seconds(run, 2 * trips) - wall_seconds(run, trips))
        if gain_s >= least_s:
            gains = [
                wall_seconds(run, 2 * trips) - wall_seconds(run, trips) for _ in range(REPEATS)
            ]
            gain_s = agreed(statistics.median(gains))
            if gain_s >= least_s / 2:  # or else the first was noise
                return gain_s / (2 * trips)
        trips *= 2


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pod", required=True, help="this slice, such as v5e-16 or v5p-4x4x8")
    parser.add_argument("--out", type=Path, default=Path("timings.csv"))
    parser.add_argument("--quick", action="store_true", help="a few small cases, to try it out")
    options = parser.parse_args()
    if jax.default_backend() != "tpu":
        print(f"warning: these are times of a {jax.default_backend()}", file=sys.stderr)

    shape = [physical_mesh().shape[axis] for axis in AXES[:3]]
    check_pod(options.pod, jax.devices()[0].device_kind, shape)
    generation = options.pod.split("-")[0]
    pod = f"{generation}-{spelt(shape)}"  # a count would leave the axes' order open
    if options.quick:
        cases = [*matmul_cases(generation, 128, 0), *collective_cases(pod, 2**8)]
    else:
        cases = [
            *matmul_cases(generation, 8192, ROTATED_BYTES),
            *collective_cases(pod, 2**28),
        ]
    cases = list({case.args: case for case in cases}.values())
    source = f"{jax.devices()[0].device_kind} under JAX {jax.__version__}"
    path = options.out if jax.process_index() == 0 else Path("/dev/null")
    with path.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(["args", "measured_s", "source"])
        for number, case in enumerate(cases, 1):
            seconds = seconds_per_step(case.prepare(), 0.002 if options.quick else 0.2)
            table.writerow([case.args, f"{seconds:.6g}", source])
            print(f"{number}/{len(cases)}  {seconds:.3g} s  {case.args}", file=sys.stderr)


if __name__ == "__main__":
    main()
