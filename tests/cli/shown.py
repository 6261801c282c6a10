"""Runs for the tests of --trace and --report."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MATMUL = ["matmul", "A[I_x,J_y] * B[J_x,K_y] -> C[I_x,K_y]", "--pod", "v5e-16"]
LARGE_MATMUL = [*MATMUL, "--dims", "I=4096,J=4096,K=4096", "--time-only"]
TRANSFORMER_PROGRAM = ROOT / "examples/jax/transformer/program.mlir"
TRANSFORMER = ["run", TRANSFORMER_PROGRAM, "--pod", "v5e-8", "--time-only"]
MODEL = "layers=4,d_model=1024,d_ff=4096,heads=8,kv_heads=8,head_dim=128,vocab=32000"
TRAIN = ["train", "--model", MODEL, "--seq", 1024, "--batch", 16, "--pod", "v5e-8"]

# Markup, an end for each kind of element and string, JSON's escapes, and bytes that are no UTF-8.
AWKWARD_NAME = "</script><img src=x onerror=alert(1)><!--'\"\\ ${x} &amp; \u2028 é=1+1"
_ESCAPED = "".join(f"\\{byte:02X}" for byte in AWKWARD_NAME.encode() + b"\xff\xc3")


def _module(lines, name):
    return "\n".join(
        [
            "module attributes {mhlo.num_partitions = 4 : i32} {",
            'sdy.mesh @mesh = <["x"=4]>',
            "func.func public @main(%a: tensor<1024x1024xf32> "
            f'{{sdy.sharding = #sdy.sharding<@mesh, [{{"x"}}, {{}}]>}} loc("{name}"))'
            " -> tensor<1024x1024xf32> {",
            *lines,
            "}\n}\n",
        ]
    )


def _square(result, operand, name):
    """A product of an array with itself, which gathers it once."""
    return (
        f"{result} = stablehlo.dot_general {operand}, {operand}, contracting_dims = [1] x [0] "
        '{sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"x"}, {}]>]>} : '
        f'(tensor<1024x1024xf32>, tensor<1024x1024xf32>) -> tensor<1024x1024xf32> loc("{name}")'
    )


def _run(folder, text):
    (folder / "program.mlir").write_text(text)
    return ["run", folder / "program.mlir", "--pod", "v5e-4x1", "--time-only"]


def chain(folder, length, name="x"):
    """Squares its argument `length` times, with no loop."""
    values = ["%a", *(f"%v{i}" for i in range(length))]
    lines = [_square(values[i + 1], values[i], f"{name}/{i}") for i in range(length)]
    return _run(folder, _module([*lines, f"return {values[-1]} : tensor<1024x1024xf32>"], name))


def awkward(folder):
    return chain(folder, 1, _ESCAPED)


def loop(folder, trips):
    """Squares its argument in each trip of a loop."""
    lines = [
        "%zero = stablehlo.constant dense<0> : tensor<i32>",
        "%r:2 = stablehlo.while(%i = %zero, %v = %a) : tensor<i32>, tensor<1024x1024xf32>",
        "cond {",
        f"%end = stablehlo.constant dense<{trips}> : tensor<i32>",
        "%go = stablehlo.compare LT, %i, %end, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>",
        "stablehlo.return %go : tensor<i1>",
        "} do {",
        "%one = stablehlo.constant dense<1> : tensor<i32>",
        "%next = stablehlo.add %i, %one : tensor<i32>",
        _square("%w", "%v", "jit(f)/layer/square"),
        "stablehlo.return %next, %w : tensor<i32>, tensor<1024x1024xf32>",
        "}",
        "return %r#1 : tensor<1024x1024xf32>",
    ]
    return _run(folder, _module(lines, "x"))
