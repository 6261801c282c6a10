"""FLOPs agree with a plain count, and nothing is faster than the chip's peak rates allow."""

import json

import pytest
from random_products import INDEX, SCALAR, Program, counted_loop, tensor

# A device's bf16 FLOP/s, HBM bytes/s and clock, from the Cloud TPU docs and rounded up.
PEAKS = {
    "v3": (62e12, 450e9, 940e6),
    "v4": (276e12, 1229e9, 1050e6),
    "v5e": (197e12, 820e9, 1500e6),
    "v5p": (459e12, 2765e9, 1750e6),
    "v6e": (918e12, 1640e9, 1750e6),
    "tpu7x": (1154e12, 3690e9, 2200e6),
}
TRACE_STEP_S = 1e-9
FREE_COPIES = "--set", "chip.cycles_per_lane_op=0"


def traced_ops(path):
    events = json.loads(path.read_text())["traceEvents"]
    return [event for event in events if "hbm_bytes" in event.get("args", ())]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program_does_its_work_within_the_peak_rates(timed, tmp_path, seed):
    program, generation = Program(seed), list(PEAKS)[seed % len(PEAKS)]
    flops_per_s, bytes_per_s, cycles_per_s = PEAKS[generation]
    flags = ["--trace", tmp_path / "t.json", *["--ideal"] * (seed % 5 > 0)]
    report = timed(program.text, *flags, pod=f"{generation}-1x1")
    assert report["flops"] == pytest.approx(program.work.flops, rel=1e-12)
    assert report["time_s"] >= program.work.flops / flops_per_s
    assert report["time_s"] >= program.work.operand_bytes / bytes_per_s
    assert report["time_s"] >= program.work.trips / cycles_per_s
    assert report["hbm_utilisation"] <= 1
    ops = traced_ops(tmp_path / "t.json")
    assert ops or report["hbm_utilisation"] == 0
    for op in ops:
        time_s = op["dur"] * 1e-6 + TRACE_STEP_S
        assert op["args"].get("flops", 0) <= flops_per_s * time_s
        assert op["args"]["hbm_bytes"] <= bytes_per_s * time_s


def function(arguments, body, result):
    return f"func.func @main({arguments}) -> {result} {{\n{body}\nreturn %y : {result}\n}}"


def convolution(lhs, rhs, result, window):
    lhs, rhs, result = map(tensor, (lhs, rhs, result))
    body = f"""%y = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
        window = {{{window}}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
        : ({lhs}, {rhs}) -> {result}"""
    # A free layout spares the copies, which would compute too.
    return function(f'%x: {lhs}, %k: {rhs} {{mhlo.layout_mode = "auto"}}', body, result)


@pytest.mark.parametrize(
    ("taps", "places", "window", "hits"),
    [
        (16, 16 * 64, "pad = [[15, 15]], lhs_dilate = [16]", 16 * 64),
        (1, 4 * 64, "pad = [[0, 3]], lhs_dilate = [4]", 64),
        (3, 64, "pad = [[64, 64]], rhs_dilate = [64]", 64),
        (64, 64, "pad = [[63, 0]]", 64 * 65 // 2),
    ],
)
def test_zeros_take_no_mxu_time(timed, taps, places, window, hits):
    program = convolution((512, 64, 2048), (taps, 2048, 2048), (512, places, 2048), window)
    report = timed(program, "--ideal", *FREE_COPIES)
    assert report["flops"] == 2 * 512 * 2048**2 * hits
    assert report["time"]["compute_s"] == pytest.approx(report["flops"] / 197e12, rel=0.01)


def test_zeros_take_no_mxu_time_when_the_dilated_dimension_is_sharded(timed):
    window = "pad = [[15, 15]], lhs_dilate = [16]"
    program = convolution((512, 64, 2048), (16, 2048, 2048), (512, 1024, 2048), window)
    sharding = '{sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}, {}]>}'
    program = 'sdy.mesh @mesh = <["x"=4]>\n' + program.replace(", %k:", f" {sharding}, %k:")
    report = timed(program, "--ideal", *FREE_COPIES, pod="v5e-4")
    assert [collective["op"] for collective in report["collectives"]] == ["permute"]
    assert report["time"]["compute_s"] == pytest.approx(report["flops"] / 4 / 197e12, rel=0.05)


def test_a_vast_window_is_counted_on_a_sample(timed):
    n = 2**24
    window = f"stride = [2], pad = [[{2 * n - 1}, 1]], lhs_dilate = [2]"
    report = timed(convolution((1, n, 1), (2 * n, 1, 1), (1, n, 1), window))
    assert report["flops"] == pytest.approx(2 * n * (n + 1) / 2, rel=1e-4)


def negations(v, count):
    """Makes `{v}_x{count}` of `{v}_s`."""
    names = [f"{v}_s", *(f"{v}_x{i + 1}" for i in range(count))]
    return "".join(
        f"{names[i + 1]} = stablehlo.negate {names[i]} : {SCALAR}\n" for i in range(count)
    )


def scalar_program(loop):
    body = f"{loop}%y = stablehlo.reshape %l#1 : ({SCALAR}) -> {SCALAR}"
    return function(f"%s: {SCALAR}, %which: {INDEX}", body, SCALAR)


@pytest.mark.parametrize("cycles", [1, 3])
def test_a_loop_of_scalars_takes_a_cycle_for_each_op(timed, cycles):
    loop = counted_loop("%l", 10**6, "%s", negations("%l", 5), "%l_x5")
    report = timed(scalar_program(loop), "--set", f"chip.cycles_per_scalar_op={cycles}")
    # Each trip also counts, compares and jumps.
    assert report["time_s"] == pytest.approx(10**6 * (5 + 3) * cycles / 1500e6, rel=1e-3)
    assert (report["bound"], report["steps"][0]["unit"]) == ("compute", "scalar")


@pytest.mark.parametrize(("elements", "is_launched"), [(1024, False), (10**6, True)])
def test_an_element_of_a_large_array_costs_a_launch(timed, elements, is_launched):
    x, one = tensor([elements], "f32"), tensor([1], "f32")
    read = f"""%e = stablehlo.dynamic_slice %x, %l_i, sizes = [1] : ({x}, {INDEX}) -> {one}
    %r = stablehlo.reshape %e : ({one}) -> {SCALAR}
    %t = stablehlo.add %l_s, %r : {SCALAR}"""
    body = counted_loop("%l", 1000, "%s", read, "%t")
    body += f"%y = stablehlo.reshape %l#1 : ({SCALAR}) -> {SCALAR}"
    report = timed(
        function(f"%x: {x}, %s: {SCALAR}", body, SCALAR), "--set", "chip.op_overhead_us=2"
    )
    assert (report["time_s"] >= 1000 * 2e-6) == is_launched


def test_scalars_count_in_inner_loops_and_branches(timed):
    case = f"""%z = "stablehlo.case"(%which) ({{ stablehlo.return %m_s : {SCALAR} }},
        {{ {negations("%m", 7)} stablehlo.return %m_x7 : {SCALAR} }}) : ({INDEX}) -> {SCALAR}"""
    loop = counted_loop("%l", 1000, "%s", counted_loop("%m", 10**4, "%l_s", case, "%z"), "%m#1")
    assert timed(scalar_program(loop))["time_s"] == pytest.approx(
        10**7 * (7 + 3) / 1500e6, rel=1e-3
    )


def test_a_sum_of_generated_numbers_is_no_scalar_work(timed):
    x = tensor([2**30], "f32")
    body = f"""%i = stablehlo.iota dim = 0 : {x}
    %y = stablehlo.reduce(%i init: %s) applies stablehlo.add
        across dimensions = [0] : ({x}, {SCALAR}) -> {SCALAR}"""
    additions_per_s = 4 * 8 * 128 * 1500e6
    assert timed(function(f"%s: {SCALAR}", body, SCALAR))["time_s"] >= 2**30 / additions_per_s


@pytest.mark.parametrize(
    ("first", "second", "rows"), [((0, 1), (0, 4096), 4096), ((0, 2048), (2048, 4096), 2048)]
)
def test_a_fused_array_is_read_for_all_its_users(timed, first, second, rows):
    x, y, a = tensor((4096, 4096)), tensor((rows, 4096)), tensor((first[1], 4096))
    body = f"""%n = stablehlo.negate %x : {x}
    %a = stablehlo.slice %n [{first[0]}:{first[1]}, 0:4096] : ({x}) -> {a}
    %b = stablehlo.slice %n [{second[0]}:{second[1]}, 0:4096] : ({x}) -> {y}
    %c = stablehlo.broadcast_in_dim %a, dims = [0, 1] : ({a}) -> {y}
    %y = stablehlo.add %c, %b : {y}"""
    report = timed(function(f"%x: {x}", body, y), "--ideal")
    assert report["time_s"] == pytest.approx(2 * 4096 * (4096 + rows) / 820e9, rel=1e-3)


def test_the_sparse_cores_share_hbm_with_the_cores(timed):
    table, ids, rows = tensor((4096, 8192)), "tensor<65536x1xi32>", tensor((65536, 8192))
    text = f"""func.func @main(%t: {table}, %i: {ids}, %x: {rows}) -> ({rows}, {rows}) {{
    %g = "stablehlo.gather"(%t, %i) <{{dimension_numbers = #stablehlo.gather<offset_dims = [1],
        collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
        slice_sizes = array<i64: 1, 8192>}}> : ({table}, {ids}) -> {rows}
    %n = stablehlo.negate %x : {rows}
    return %g, %n : {rows}, {rows} }}"""
    keys = "cycles_per_gathered_row=1000", "offloads_lookups=true", "sparse_core_mrows_per_s=2000"
    report = timed(text, "--ideal", *(f"--set=chip.{key}" for key in keys), pod="v5p-1x1")
    assert report["time"]["lookups_s"] > 0
    assert report["time_s"] == pytest.approx(4 * 2 * 65536 * 8192 / 2765e9, rel=1e-3)
