"""The GPU leaves out passes over arrays, but only where no bit can depend on them."""

import re

import pytest

T = "tensor<1024x1024xbf16>"
STEPS = {
    "add": f"stablehlo.add @, %b : {T}",
    "negate": f"stablehlo.negate @ : {T}",
    "reverse": f"stablehlo.reverse @, dims = [0] : {T}",
    "choose": f"stablehlo.select %p, @, %b : tensor<i1>, {T}",
    "next": f"chlo.next_after @, %b : {T}, {T} -> {T}",
    "dot": f"stablehlo.dot_general @, @, contracting_dims = [1] x [0] : ({T}, {T}) -> {T}",
}


def chain(words, name, first):
    """Gives lines that apply the steps one after another, and the last one's name."""
    lines = []
    for i, word in enumerate(words.split()):
        lines.append(f"%{name}{i} = {STEPS[word].replace('@', first)}")
        first = f"%{name}{i}"
    return "\n".join(lines), first


NUMBERS = """
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %two = stablehlo.constant dense<2> : tensor<i32>"""


def loop(name, first, kind, body, last):
    return f"""
      %{name}:2 = stablehlo.while(%i = %zero, %x = {first}) : tensor<i32>, {kind}
      cond {{
        %more = stablehlo.compare LT, %i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        {body}
        %next = stablehlo.add %i, %one : tensor<i32>
        stablehlo.return %next, {last} : tensor<i32>, {kind}
      }}"""


@pytest.mark.parametrize(
    ("before", "repeated", "after", "passes"),
    [
        ("dot", "", "", "find_subnormals finish_gemm"),
        ("add dot", "", "", "finish_gemm"),
        ("add dot add", "", "", ""),
        ("add reverse negate dot reverse negate add", "", "", ""),
        ("add dot negate", "", "", "finish_gemm"),
        ("add dot next add", "", "", "finish_gemm"),
        ("add dot dot add", "", "", "finish_gemm"),
        ("add choose dot add", "", "", "find_subnormals finish_gemm"),
        ("add next dot add", "", "", "find_subnormals finish_gemm"),
        ("add", "dot add", "", ""),
        ("negate", "dot add", "", "find_subnormals finish_gemm"),
        ("add", "dot add choose", "", "find_subnormals finish_gemm"),
        ("add", "add dot", "add", ""),
        ("add", "add dot", "", "finish_gemm"),
        ("add dot", "reverse", "", "finish_gemm"),
    ],
)
def test_the_passes_around_cublas(podsim, tmp_path, before, repeated, after, passes):
    """docs/numerics.md tells which ops flush. An argument may hold subnormals."""
    text, last = chain(before, "before", "%a")
    if repeated:
        text += loop("loop", last, T, *chain(repeated, "inside", "%x"))
        ending, last = chain(after, "after", "%loop#1")
        text += f"\n{ending}"
    path = tmp_path / "program.mlir"
    path.write_text(f"""func.func @main(%a: {T}, %b: {T}, %p: tensor<i1>) -> {T} {{
        {NUMBERS}
        {text}
        return {last} : {T}
    }}""")
    dump = podsim("run", path, "--pod", "v5e-1", "--sums", "fast", "--dump", "cuda")["dump"]
    assert "cublasGemm" in dump
    assert re.findall(r"^// +(find_subnormals|finish_gemm)_\w+<<<", dump, re.M) == passes.split()


def test_a_stack_that_a_loop_overwrites_is_neither_filled_nor_copied(podsim, stand_in, tmp_path):
    row, stack = "tensor<1x65536xi64>", "tensor<2x65536xi64>"
    update = f"""%new = stablehlo.dynamic_update_slice %x, %a, %i, %zero
        : ({stack}, {row}, tensor<i32>, tensor<i32>) -> {stack}"""
    path = tmp_path / "program.mlir"
    path.write_text(f"""func.func @main(%a: {row}, %b: {row}) -> ({stack}, {stack}) {{
        %blank = stablehlo.constant dense<7> : {stack}
        {NUMBERS}
        {loop("first", "%blank", stack, update, "%new")}
        {loop("second", "%blank", stack, update.replace("%a", "%b"), "%new")}
        return %first#1, %second#1 : {stack}, {stack}
    }}""")
    words = ("run", path, "--pod", "v5e-1")
    assert podsim(*words, "--backend", "cuda")["checksum"] == podsim(*words)["checksum"]
    dump = podsim(*words, "--dump", "cuda")["dump"]
    copies = set(re.findall(r"^// +(\w+)<<<.*\n// +update_", dump, re.M))
    launched = re.findall(r"^launch (\w+)", (tmp_path / "log").read_text(), re.M)
    assert copies and copies.isdisjoint(launched) and "int64_t(7)" not in dump
    assert sum(name.startswith("update_") for name in launched) == 4


def test_a_command_maps_its_memory_before_it_runs(podsim, stand_in, tmp_path):
    """The result is far larger than the operands, which would otherwise size the pool."""
    product = ("matmul", "A[I,K] * B[K,J] -> C[I,J]", "--dims", "I=256,J=256,K=2")
    podsim(*product, "--pod", "v5e-1", "--backend", "cuda")
    log = (tmp_path / "log").read_text()
    assert int(re.search(r"^pool (\d+)", log, re.M)[1]) >= 256 * 256 * 2
