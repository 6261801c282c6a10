"""Identities, layouts and fusions, held to the passes over each array that they should leave."""

import re

import numpy as np
import pytest

MIB = 2**20
# With no spare VMEM, every array between two fusions crosses HBM.
POD = ["--pod", "v6e-1", "--ideal", "--set", "chip.spare_vmem_share=0"]
ZERO = "%zero = constant dense<0.0> : <f32>"


class Program:
    """In its text, ops need no dialect, and <4xf32> stands for tensor<4xf32>."""

    def __init__(self, podsim, path, arguments, body, results):
        types = ", ".join(results.values())
        body = re.sub(r"= (?=[a-z])(?!dense)", "= stablehlo.", body)
        text = f"""func.func @main({arguments}) -> ({types}) {{
            {body}
            return {", ".join(results)} : {types} }}"""
        path.write_text(re.sub(r"(?<!\w)<(?=[\dx]*b?[fi]\d+>)", "tensor<", text))
        self.podsim, self.args = podsim, ["run", path, *POD]

    def dump(self, name):
        return self.podsim.text(*self.args, "--dump", name)

    def report(self, *flags):
        return self.podsim(*self.args, "--time-only", *flags)

    def ops(self):
        return [step["op"] for step in self.report()["steps"]]

    def hbm_mib(self):
        report = self.report(
            "--set", "chip.hbm_gbytes_per_s=1000", "--set", "chip.scoped_vmem_mib_per_core=32"
        )
        return report["hbm_utilisation"] * report["time_s"] * 1e12 / MIB


@pytest.fixture
def program(podsim, tmp_path):
    return lambda *parts: Program(podsim, tmp_path / "p.mlir", *parts)


def row_sums(name, operand, shape, dim, result):
    return f"""%{name} = reduce(%{operand} init: %zero) applies stablehlo.add
        across dimensions = [{dim}] : (<{shape}xf32>, <f32>) -> <{result}xf32>"""


def test_a_matmul_also_gives_the_sums_of_its_result(program):
    body = f"""{ZERO}
        %y = dot_general %a, %a, contracting_dims = [1] x [1]
            : (<1024x256xf32>, <1024x256xf32>) -> <1024x1024xf32>
        {row_sums("s", "y", "1024x1024", 1, 1024)}"""
    made = program("%a: <1024x256xf32>", body, {"%y": "<1024x1024xf32>", "%s": "<1024xf32>"})
    assert len(made.dump("fuse").splitlines()) == 2
    assert made.ops() == ["dot_general"]
    assert made.hbm_mib() == pytest.approx(1 + 4, rel=0.01)


def test_siblings_read_once_and_a_shared_term_is_not_written(program):
    t = "<512x512xf32>"
    body = f"""%g = multiply %a, %b : {t}
        %m = add %g, %a : {t}
        %v = subtract %g, %b : {t}"""
    made = program(f"%a: {t}, %b: {t}", body, {"%m": t, "%v": t})
    assert made.hbm_mib() == pytest.approx(2 + 2, rel=0.01)


def test_a_fusion_that_needs_a_finished_sum_stays_apart(program):
    t = "<512x512xf32>"
    body = f"""{ZERO}
        {row_sums("s", "a", "512x512", 1, 512)}
        %b = broadcast_in_dim %s, dims = [0] : (<512xf32>) -> {t}
        %y = divide %a, %b : {t}"""
    assert program(f"%a: {t}", body, {"%y": t}).hbm_mib() == pytest.approx(2 + 1, rel=0.01)


def test_a_one_hot_mask_is_made_again_by_each_user(program):
    t, i, mask = "<512x512xf32>", "<512x512xi32>", "<512x512xi1>"
    body = f"""{ZERO}
        %columns = iota dim = 1 : {i}
        %wanted = broadcast_in_dim %labels, dims = [0] : (<512xi32>) -> {i}
        %hot = compare EQ, %columns, %wanted : ({i}, {i}) -> {mask}
        %p = select %hot, %a, %b : {mask}, {t}
        {row_sums("s", "p", "512x512", 1, 512)}
        %c = broadcast_in_dim %s, dims = [0] : (<512xf32>) -> {t}
        %y = select %hot, %c, %a : {mask}, {t}"""
    made = program(f"%a: {t}, %b: {t}, %labels: <512xi32>", body, {"%y": t})
    assert made.hbm_mib() == pytest.approx(2 + 2, rel=0.01)


def test_a_reduce_takes_its_convert_in(program):
    body = f"""{ZERO}
        {row_sums("s", "a", "512x512", 1, 512)}
        %y = convert %s : (<512xf32>) -> <512xbf16>"""
    assert program("%a: <512x512xf32>", body, {"%y": "<512xbf16>"}).ops() == ["reduce"]


def test_slices_join_a_matmul_before_it_and_not_after(program):
    t = "<512x512xbf16>"
    body = f"""%p = slice %a [0:512, 0:512] : (<1024x512xbf16>) -> {t}
        %q = transpose %p, dims = [1, 0] : ({t}) -> {t}
        %y = dot_general %q, %p, contracting_dims = [1] x [0] : ({t}, {t}) -> {t}
        %z = slice %y [0:256, 0:512] : ({t}) -> <256x512xbf16>"""
    made = program("%a: <1024x512xbf16>", body, {"%z": "<256x512xbf16>"})
    assert made.ops() == ["dot_general", "slice"]


@pytest.mark.parametrize(
    ("columns", "kept", "read"),
    [("0:1024:2", 512, 1024), ("0:256", 256, 256), ("64:320", 256, 384), ("0:128:1", 128, 128)],
)
def test_a_slice_reads_whole_rows_of_lanes(program, columns, kept, read):
    a, y = "<1024x1024xf32>", f"<1024x{kept}xf32>"
    made = program(f"%a: {a}", f"%y = slice %a [0:1024, {columns}] : ({a}) -> {y}", {"%y": y})
    assert made.hbm_mib() == pytest.approx((read + kept) * 1024 * 4 / MIB, rel=0.01)


def test_one_matrix_of_a_stack_is_read_alone_even_if_the_stack_lies_along_the_lanes(program):
    a, y = "<128x1000x1000xf32>", "<1x1000x1000xf32>"
    made = program(f"%a: {a}", f"%y = slice %a [5:6, 0:1000, 0:1000] : ({a}) -> {y}", {"%y": y})
    assert "f32[128,1000,1000] {0," in made.dump("layout")
    assert made.hbm_mib() == pytest.approx(2 * 1000 * 1000 * 4 / MIB, rel=0.02)


def test_an_all_to_all_does_not_leave_two_columns_padded_to_all_the_lanes(podsim, tmp_path):
    array = "tensor<1024x256x128xf32>"
    by_rows, by_columns = (
        f"{{sdy.sharding = #sdy.sharding<@mesh, [{spec}]>}}"
        for spec in ('{"x"}, {}, {}', '{}, {}, {"x"}')
    )
    (tmp_path / "p.mlir").write_text(f"""module {{
        sdy.mesh @mesh = <["x"=64]>
        func.func @main(%a: {array} {by_rows}) -> ({array} {by_columns}) {{
            return %a : {array} }} }}""")
    report = podsim("run", tmp_path / "p.mlir", "--pod", "v6e-64", "--ideal", "--time-only")
    shard_bytes = 1024 * 256 * 128 * 4 // 64
    assert 2 * shard_bytes <= report["hbm_peak_bytes"] <= 4 * shard_bytes


@pytest.mark.parametrize("batch", [1, 7, 8])
@pytest.mark.parametrize(("order", "copies"), [("b, f, 0, 1", 1), ("b, 0, 1, f", 0)])
def test_a_convolution_needs_its_features_in_the_tiles_at_any_batch(program, batch, order, copies):
    x, w, y = f"<{batch}x128x128x128xf32>", "<3x3x128x128xf32>", f"<{batch}x126x126x128xf32>"
    body = f"""%y = convolution(%x, %w) dim_numbers = [{order}]x[0, 1, i, o]->[b, 0, 1, f],
        window = {{}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
        : ({x}, {w}) -> {y}"""
    steps = program(f"%x: {x}, %w: {w}", body, {"%y": y}).ops()
    assert steps[: steps.index("convolution")].count("copy") == (1 if batch == 8 else copies)


@pytest.mark.parametrize(("side", "fetches"), [(1024, 1), (4096, 4)])
def test_a_bias_that_vmem_cannot_keep_is_read_for_each_member_of_the_batch(program, side, fetches):
    bias, t = f"<{side}x{side}xf32>", f"<4x{side}x{side}xf32>"
    body = f"""%c = broadcast_in_dim %b, dims = [1, 2] : ({bias}) -> {t}
        %y = add %a, %c : {t}"""
    made = program(f"%a: {t}, %b: {bias}", body, {"%y": t})
    assert made.hbm_mib() == pytest.approx((4 + 4 + fetches) * side * side * 4 / MIB, rel=0.01)


@pytest.mark.parametrize(
    ("source", "target", "copies"),
    [
        ("4x64x256", "256x256", 0),  # whole tiles of rows are merged
        ("256x256", "1x256x1x256", 0),
        ("512x128", "65536", 0),  # a vector lies in rows of 128
        ("256x256", "65536", 1),
        ("64x8x128", "64x1024", 1),  # the lanes grow
        ("128x8x32", "128x256", 1),  # the argument has its first dimension along the lanes
    ],
)
def test_a_reshape_is_a_copy_unless_the_tiles_stay(program, source, target, copies):
    a, y = f"<{source}xf32>", f"<{target}xf32>"
    body = f"""%t = tanh %a : {a}
        %y = reshape %t : ({a}) -> {y}"""
    assert program(f"%a: {a}", body, {"%y": y}).ops().count("copy") == copies


def test_a_reshape_between_matmuls_gets_the_layout_that_moves_nothing(program):
    body = """%q = dot_general %x, %w, contracting_dims = [1] x [0]
            : (<1024x256xbf16>, <256x256xbf16>) -> <1024x256xbf16>
        %h = reshape %q : (<1024x256xbf16>) -> <1024x4x64xbf16>
        %s = dot_general %h, %h, batching_dims = [1] x [1], contracting_dims = [2] x [2]
            : (<1024x4x64xbf16>, <1024x4x64xbf16>) -> <4x1024x1024xbf16>"""
    made = program("%x: <1024x256xbf16>, %w: <256x256xbf16>", body, {"%s": "<4x1024x1024xbf16>"})
    assert "bf16[1024,4,64] {0,2,1}" in made.dump("layout")
    assert "copy" not in made.ops()


@pytest.mark.parametrize(("stated", "copies"), [("default", 1), ("{1,0,2}", 0), ("auto", 0)])
def test_a_batch_along_the_lanes_is_copied_once_for_both_operands(program, stated, copies):
    a, y = "<256x256x128xbf16>", "<128x256x256xbf16>"
    body = f"""%y = dot_general %a, %a, batching_dims = [2] x [2], contracting_dims = [1] x [1]
        : ({a}, {a}) -> {y}"""
    made = program(f'%a: {a} {{mhlo.layout_mode = "{stated}"}}', body, {"%y": y})
    assert made.ops().count("copy") == copies


def test_a_stated_layout_sets_the_padding(program):
    t = "<1024x16xf32>"
    sizes = [
        program(f'%a: {t} {{mhlo.layout_mode = "{stated}"}}', "", {"%a": t}).report()
        for stated in ("{0,1}", "{1,0}")
    ]
    assert [r["largest_arrays"][0]["bytes"] for r in sizes] == [1024 * 16 * 4, 1024 * 128 * 4]


def test_a_loop_that_transposes_what_it_carries_copies_in_each_trip(program):
    t = "<256x256xf32>"
    body = f"""%first = constant dense<0> : <i32>
        %y:2 = while(%i = %first, %x = %a) : <i32>, {t} cond {{
            %end = constant dense<5> : <i32>
            %more = compare LT, %i, %end : (<i32>, <i32>) -> <i1>
            stablehlo.return %more : <i1>
        }} do {{
            %one = constant dense<1> : <i32>
            %next = add %i, %one : <i32>
            %turned = transpose %x, dims = [1, 0] : ({t}) -> {t}
            stablehlo.return %next, %turned : <i32>, {t}
        }}"""
    steps = program(f"%a: {t}", body, {"%y#1": t}).report()["steps"]
    assert [step["count"] for step in steps if step["op"] == "copy"] == [5]


@pytest.mark.parametrize(("attributes", "copies"), [("", 1), ("{jax.buffer_donor = true}", 0)])
def test_an_update_copies_an_argument_that_the_caller_keeps(program, attributes, copies):
    t, row = "<512x512xf32>", "<8x512xf32>"
    body = f"%y = dynamic_update_slice %a, %u, %i, %i : ({t}, {row}, <i32>, <i32>) -> {t}"
    made = program(f"%a: {t} {attributes}, %u: {row}, %i: <i32>", body, {"%y": t})
    assert made.ops().count("copy") == copies


def test_shifting_rows_takes_three_passes_and_a_loop_sixteen_times_as_many(program):
    def compute_s(source, target, vmem_mib):
        a, y = f"<{source}xbf16>", f"<{target}xbf16>"
        made = program(f"%a: {a}", f"%y = reshape %a : ({a}) -> {y}", {"%y": y})
        fast = ["chip.hbm_gbytes_per_s=1e6", "chip.vmem_gbytes_per_s=1e7"]
        settings = [*fast, f"chip.scoped_vmem_mib_per_core={vmem_mib}"]
        return made.report(*(word for s in settings for word in ("--set", s)))["time_s"]

    aligned = compute_s("16x128x1024", "16x131072", 32)
    assert compute_s("16x128x1023", "16x130944", 32) == pytest.approx(3 * aligned, rel=0.01)
    assert compute_s("16x128x1023", "16x130944", 2) == pytest.approx(48 * aligned, rel=0.01)


@pytest.mark.parametrize(("precision", "mib"), [("DEFAULT", 0.5), ("HIGHEST", 1)])
def test_an_array_that_only_matmuls_round_is_stored_as_bf16(program, precision, mib):
    t = "<512x512xf32>"
    rest = f"contracting_dims = [1] x [0], precision = [{precision}, {precision}] : ({t}, {t})"
    body = f"""%h = dot_general %a, %a, {rest} -> {t}
        %y = dot_general %h, %h, {rest} -> {t}"""
    arrays = program(f"%a: {t}", body, {"%y": t}).report()["largest_arrays"]
    assert min(array["bytes"] for array in arrays) == mib * MIB


@pytest.mark.parametrize(
    ("function", "number", "reference", "is_removed"),
    [
        ("multiply", "1.0", lambda x: x, True),
        ("subtract", "0.0", lambda x: x, True),
        ("add", "-0.0", lambda x: x, True),
        ("maximum", "0xFF800000", lambda x: x, True),
        ("add", "0.0", lambda x: x + np.float32(0), False),
        ("subtract", "-0.0", lambda x: x + np.float32(0), False),
    ],
)
def test_idle_arithmetic_goes_and_the_sign_of_zero_stays(
    program, podsim, tmp_path, function, number, reference, is_removed
):
    t = "<4xf32>"
    body = f"""%x = divide %a, %b : {t}
        %c = constant dense<{number}> : {t}
        %y = {function} %x, %c : {t}"""
    made = program(f"%a: {t}, %b: {t}", body, {"%y": t})
    assert (f"= {function} " not in made.dump("identities")) == is_removed
    a, b = np.float32([-0.0, 0.0, -3, 5]), np.float32([1, 1, 2, 4])
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    inputs = ["--in", tmp_path / "a.npy", "--in", tmp_path / "b.npy"]
    podsim(*made.args, *inputs, "--out", tmp_path / "out")
    assert np.load(tmp_path / "out/out0.npy").tobytes() == reference(a / b).tobytes()


def test_broadcasts_come_last_and_opposite_transposes_cancel(program):
    t, turned = "<8x16x32xf32>", "<16x32x8xf32>"
    body = f"""%b = broadcast_in_dim %v, dims = [1] : (<16xf32>) -> {t}
        %e = exponential %b : {t}
        %p = transpose %a, dims = [1, 2, 0] : ({t}) -> {turned}
        %q = transpose %p, dims = [2, 0, 1] : ({turned}) -> {t}
        %y = add %q, %e : {t}"""
    dump = program(f"%a: {t}, %v: <16xf32>", body, {"%y": t}).dump("identities")
    assert "transpose" not in dump
    assert re.search(r"exponential %\d+ : f32\[16\]", dump)


@pytest.mark.parametrize(("batch", "head_dim"), [(14, 128), (8, 64), (3, 96)])
@pytest.mark.parametrize("command", ["decode --context", "prefill --seq"])
def test_a_cache_is_not_padded_to_suit_its_updates(podsim, command, batch, head_dim):
    model = f"layers=16,d_model=256,d_ff=256,heads=4,kv_heads=2,head_dim={head_dim},vocab=256"
    job = f"{command} 2048 --model {model} --batch {batch} --pod v6e-1 --time-only"
    caches = [a for a in podsim(*job.split())["largest_arrays"] if "cache" in a["name"]]
    assert caches
    assert all(cache["bytes"] == cache["unpadded_bytes"] for cache in caches)
