#!/usr/bin/env python3
"""What ten times the chips, layers, ops or file size costs:  bench/growth.py [WORD...]

Runs each case whose name has one of the words at two sizes, and prints the ratios of the CPU time
and of the peak memory. Both should be about 10 at most. It needs GNU time, since a child of Python
starts with Python's own peak.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

PODSIM = Path(os.environ.get("PODSIM", Path(__file__).parents[1] / "build/podsim")).resolve()
T = "tensor<64x64xf32>"
TILED = '{sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}'
DOT = "stablehlo.dot_general {}, {}, contracting_dims = [1] x [0] : ({}, {}) -> {}"


def run(body: Iterable[str], results: list[str], arguments: int = 1, rest: str = "") -> str:
    """Saves a program of arguments %x0, %x1, ... on a 2x2 mesh. Gives the command that times it."""
    head = ", ".join(f"%x{i}: {T} {TILED}" for i in range(arguments))
    types = ", ".join([T] * len(results))
    lines = ['sdy.mesh @mesh = <["x"=2, "y"=2]>', f"func.func @main({head}) -> ({types}) {{", *body]
    lines += [f"return {', '.join(results)} : {types}", "}", rest]
    Path("program.mlir").write_text("\n".join(lines))
    return "run program.mlir --pod v5e-4 --time-only"


def chain(step: Callable[[int], str], rest: Callable[[int], str] = lambda _: "") -> "Case":
    """Step i makes %x{i+1} from %x{i}."""
    return lambda n: run(map(step, range(n)), [f"%x{n}"], rest="\n".join(map(rest, range(n))))


def add(i: int) -> str:
    return f"%x{i + 1} = stablehlo.add %x{i}, %x0 : {T}"


def dot(i: int) -> str:
    return f"%x{i + 1} = " + DOT.format(f"%x{i}", "%x0", T, T, T)


def dots_of_a_new_size(i: int) -> str:
    tall, wide = f"tensor<{2 * i + 2}x64xf32>", f"tensor<64x{2 * i + 2}xf32>"
    return f"""%r{i} = stablehlo.pad %x{i}, %zero, low = [0, 0], high = [0, {2 * i - 62}],
        interior = [0, 0] : ({T}, tensor<f32>) -> {wide}
      %t{i} = stablehlo.transpose %r{i}, dims = [1, 0] : ({wide}) -> {tall}
      %x{i + 1} = {DOT.format(f"%r{i}", f"%t{i}", wide, tall, T)}"""


def new_sizes(n: int) -> str:
    zero = "%zero = stablehlo.constant dense<0.0> : tensor<f32>"
    return run([zero, *map(dots_of_a_new_size, range(n))], [f"%x{n}"])


def loop(i: int) -> str:
    return f"""%x{i + 1} = stablehlo.while(%a{i} = %x{i}) : {T} cond {{
        %no = stablehlo.constant dense<false> : tensor<i1>
        stablehlo.return %no : tensor<i1>
      }} do {{
        %b = {DOT.format(f"%a{i}", "%x0", T, T, T)}
        stablehlo.return %b : {T}
      }}"""


def function(i: int) -> str:
    return f"func.func private @f{i}(%x0: {T}) -> {T} {{ {add(0)} return %x1 : {T} }}"


def constant(i: int) -> str:
    return f"""%c{i} = stablehlo.constant dense<{i}.5> : {T}
      %x{i + 1} = stablehlo.add %x{i}, %c{i} : {T}"""


def arguments(n: int) -> str:
    body = [f"%y{i} = " + DOT.format(f"%x{i}", f"%x{i}", T, T, T) for i in range(n)]
    return run(body, [f"%y{i}" for i in range(n)], n)


def there_and_back(n: int) -> str:
    """As in a training step, every array of the first half lives until the second."""
    back = [f"%x{n + i + 1} = " + DOT.format(f"%x{n + i}", f"%x{n - i}", T, T, T) for i in range(n)]
    return run([*map(dot, range(n)), *back], [f"%x{2 * n}"])


def operands(n: int) -> str:
    names, long = ", ".join(f"%x{i + 1}" for i in range(n)), f"tensor<{64 * n}x64xf32>"
    join = f"%j = stablehlo.concatenate {names}, dim = 0 : ({', '.join([T] * n)}) -> {long}"
    cut = f"%s = stablehlo.slice %j [0:64, 0:64] : ({long}) -> {T}"
    return run([*map(add, range(n)), join, cut], ["%s"])


def barrier(n: int) -> str:
    names, types = ", ".join(f"%x{i + 1}" for i in range(n)), ", ".join([T] * n)
    body = [*map(add, range(n)), f"%r:{n} = stablehlo.optimization_barrier {names} : {types}"]
    return run(body, [f"%r#{i}" for i in range(n)])


def carried(n: int) -> str:
    types, steps = ", ".join([T] * n), [f"%b{i} = stablehlo.add %a{i}, %x0 : {T}" for i in range(n)]
    body = [f"%r:{n} = stablehlo.while({', '.join(f'%a{i} = %x{i}' for i in range(n))}) : {types}"]
    body += ["cond { %no = stablehlo.constant dense<false> : tensor<i1>"]
    body += ["stablehlo.return %no : tensor<i1> } do {", *steps]
    body += [f"stablehlo.return {', '.join(f'%b{i}' for i in range(n))} : {types} }}"]
    return run(body, [f"%r#{i}" for i in range(n)], n)


def literal(n: int) -> str:
    return run(
        [f"%c = stablehlo.constant dense<[{'1.5, ' * n} 0.0]> : tensor<{n + 1}xf32>"], ["%x0"]
    )


def with_values(case: "Case") -> "Case":
    return lambda n: case(n).removesuffix(" --time-only")


def npy(n: int) -> str:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({n}, 1024)}}".ljust(117) + "\n"
    with Path("in.npy").open("wb") as file:
        file.write(b"\x93NUMPY\1\0\x76\0" + header.encode())
        file.truncate(128 + 4096 * n)
    return "matmul A[I_x,J]->A[I,J_x] --in in.npy --out . --pod v5e-4"


def placement(n: int) -> str:
    Path("mesh.txt").write_text("\n".join(f"{i % n}.{i // n}" for i in range(64 * n)))
    return f"topo --pod v5e-{n}x64 --mesh a=-1 --placement mesh.txt"


def links(n: int) -> str:
    rows = (f"{i % 1024},switch:{i % 1021},{1 + i % 97},1\n" for i in range(n))
    Path("links.csv").write_text("from,to,gbytes_per_s,latency_us\n" + "".join(rows))
    return "topo --pod v5p-8x8x16 --network links.csv"


def on_more_chips(command: str, small: str = "v5p-8x12x16", large: str = "v5p-20x24x32") -> "Case":
    """The small pod at n of 1, and the large one at 10. Whole cubes wrap around, as Cloud's do."""
    return lambda n: f"{command} --time-only --pod {small if n == 1 else large}"


Case = Callable[[int], str]
SUM, SPREAD = "collective all-reduce --bytes 64MiB", "collective all-to-all --bytes 64MiB"
PRODUCT = "matmul A[I_x,J_y]*B[J_z,K_y]->C[I_x,K_y] --dims I=30720,J=30720,K=30720"
DEAD_LINK, SLOW_LINK = "--fail link:1,2,0:+x", "--slow link:1,2,0:+x=0.5"
MESHES, LINES = ("v5e-32x32", "v5e-100x102"), ("v5e-1000x1", "v5e-10000x1")
TWISTS = ("v5p-8x8x16 --twist", "v5p-14x28x28 --twist")
GRAPHS = ("v5p-8x8x16", "v5p-16x20x32")
LARGEST = ("v5p-28x28x32", "v5p-64x64x64")
TRAIN = "train --seq 8192 --model"
STEP = f"{TRAIN} llama-3-70b --batch-per-device 1"
TINY = "train --model d_model=128,d_ff=256,heads=4,vocab=256"
CASES: dict[str, tuple[int, Case]] = {
    "chips: topo": (1, on_more_chips("topo")),
    "chips: topo, a dead link": (1, on_more_chips(f"topo {DEAD_LINK}")),
    "chips: all-reduce": (1, on_more_chips(SUM)),
    "chips: all-reduce, a dead link": (1, on_more_chips(f"{SUM} {DEAD_LINK}")),
    "chips: all-reduce, a dead chip": (1, on_more_chips(f"{SUM} --fail chip:1,2,0")),
    "chips: all-reduce, a slow chip": (1, on_more_chips(f"{SUM} --slow chip:1,2,0=0.5")),
    "chips: all-reduce, a logical mesh": (1, on_more_chips(f"{SUM} --mesh a=-1,b=8 --over a")),
    "chips: all-reduce, no wrap, 3D": (1, on_more_chips(f"{SUM} --wrap none")),
    "chips: all-reduce, no wrap, 2D": (1, on_more_chips(SUM, *MESHES)),
    "chips: all-reduce, no wrap, 1D": (1, on_more_chips(SUM, *LINES)),
    "chips: all-reduce, no wrap, dead link": (1, on_more_chips(f"{SUM} {DEAD_LINK}", *MESHES)),
    "chips: all-reduce, no wrap, 8 bytes": (
        1,
        on_more_chips("collective all-reduce --bytes 8", *MESHES),
    ),
    "chips: all-reduce, twist": (1, on_more_chips(SUM, *TWISTS)),
    "chips: all-reduce, twist, dead link": (1, on_more_chips(f"{SUM} {DEAD_LINK}", *TWISTS)),
    "chips: all-reduce, twist, dead chip": (1, on_more_chips(f"{SUM} --fail chip:1,2,0", *TWISTS)),
    "chips: all-reduce, twist, slow link": (1, on_more_chips(f"{SUM} {SLOW_LINK}", *TWISTS)),
    "chips: all-reduce, a fat tree": (1, on_more_chips(f"{SUM} --network fat-tree", *GRAPHS)),
    "chips: all-to-all": (1, on_more_chips(SPREAD)),
    "chips: all-to-all, a dead link": (1, on_more_chips(f"{SPREAD} {DEAD_LINK}")),
    "chips: all-to-all, no wrap": (1, on_more_chips(SPREAD, *MESHES)),
    "chips: all-to-all, twist": (1, on_more_chips(SPREAD, *TWISTS)),
    "chips: all-to-all, twist, dead link": (1, on_more_chips(f"{SPREAD} {DEAD_LINK}", *TWISTS)),
    "chips: all-to-all, twist, slow link": (1, on_more_chips(f"{SPREAD} {SLOW_LINK}", *TWISTS)),
    "chips: all-to-all, to 262,144": (1, on_more_chips(SPREAD, "v5e-162x162", "v5e-512x512")),
    "chips: broadcast, no wrap": (1, on_more_chips("collective broadcast --bytes 64MiB", *MESHES)),
    "chips: matmul": (1, on_more_chips(PRODUCT)),
    "chips: slices": (20, lambda n: f"{SUM} --time-only --pod v5e-256 --slices {n}"),
    "chips: values": (4, lambda n: f"collective all-reduce --bytes 1MiB --pod v5e-{n}x8"),
    "chips: train": (1, on_more_chips(STEP)),
    "chips: train, a dead link": (1, on_more_chips(f"{STEP} {DEAD_LINK}")),
    "chips: train, twist, dead link": (1, on_more_chips(f"{STEP} {DEAD_LINK}", *TWISTS)),
    "chips: train, no wrap": (1, on_more_chips(STEP, *MESHES)),
    "chips: train, to 262,144": (
        1,
        on_more_chips("train --seq 1024 --model llama-3-8b --batch-per-device 1", *LARGEST),
    ),
    "layers: train": (32, lambda n: f"{TRAIN} llama-3-8b,layers={n} --batch 16"),
    "layers: train, values": (4, lambda n: f"{TINY},layers={n} --seq 64 --batch 16 --values"),
    "layers: decode": (32, lambda n: f"decode --model deepseek-v3,layers={n} --batch 16"),
    "ops: elementwise": (10_000, chain(add)),
    "ops: elementwise, values": (5000, with_values(chain(add))),
    "ops: dots": (2000, chain(dot)),
    "ops: dots, values": (500, with_values(chain(dot))),
    "ops: dots, there and back": (1000, there_and_back),
    "ops: collectives of as many sizes": (500, new_sizes),
    "ops: loops": (500, chain(loop)),
    "ops: constants": (5000, chain(constant)),
    "ops: functions": (
        5000,
        chain(lambda i: f"%x{i + 1} = call @f{i}(%x{i}) : ({T}) -> {T}", function),
    ),
    "ops: arguments and results": (1000, arguments),
    "ops: arguments and results, values": (500, with_values(arguments)),
    "ops: operands of one op": (2000, operands),
    "ops: results of one op": (4000, barrier),
    "ops: values that a loop carries": (1000, carried),
    "file: locations": (
        10_000,
        chain(lambda i: f"{add(i)} loc(#l{i})", lambda i: f'#l{i} = loc("a.py":{i}:1)'),
    ),
    "file: a literal": (1_000_000, literal),
    "file: .npy": (5000, npy),
    "file: placement": (64, placement),
    "file: links": (12_000, links),
}


def measure(command: str) -> tuple[float, float]:
    """CPU seconds and peak MiB, the least of up to three runs."""
    costs: list[tuple[float, float]] = []
    while len(costs) < 3 and sum(seconds for seconds, _ in costs) < 0.5:
        words = ["/usr/bin/time", "-f", "%M", str(PODSIM), *command.split(), "--threads", "1"]
        job = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        assert job.stderr
        messages = job.stderr.read()
        _, status, usage = os.wait4(job.pid, 0)
        if status:
            sys.exit(f"{command}: {messages}")
        costs.append((usage.ru_utime + usage.ru_stime, int(messages) / 1024))
    return min(costs)


def main() -> None:
    print(f"{'':38} {'CPU s':>15} {'ratio':>6} {'peak MiB':>13} {'ratio':>6}")
    for name, (size, case) in CASES.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            (small_s, small_mib), (large_s, large_mib) = (measure(case(k * size)) for k in (1, 10))
            print(
                f"{name:38} {small_s:7.3f} {large_s:7.3f} {large_s / small_s:6.1f}"
                f" {small_mib:6.0f} {large_mib:6.0f} {large_mib / small_mib:6.1f}",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
