"""XLA's rewrites of the lookups and sums in a gradient: what they save, and their values."""

import numpy as np
import pytest

MESH = 'sdy.mesh @m = <["x"=2, "y"=2]>\n'
ADD = """({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32> })"""


def sharded(*dims):
    return f"{{sdy.sharding = #sdy.sharding<@m, [{', '.join(dims)}]>}}"


def integers(*shape, most=9):
    return np.random.default_rng(shape).integers(0, most, shape)


@pytest.fixture
def run(podsim, tmp_path):
    """Gives the report and the results."""

    def report_and_results(text, pod, *arrays):
        (tmp_path / "p.mlir").write_text(text)
        words = ["run", tmp_path / "p.mlir", "--pod", pod, "--out", tmp_path / "out"]
        for i, array in enumerate(arrays):
            np.save(tmp_path / f"{i}.npy", array)
            words += ["--in", tmp_path / f"{i}.npy"]
        report = podsim(*words)
        return report, [np.load(path) for path in report["written"]]

    return report_and_results


def test_a_scatter_into_zeros_goes_straight_into_the_sum(run):
    table, rows = "tensor<2048x128xf32>", "tensor<3x128xf32>"
    text = f"""func.func @main(%sum: {table} {{tf.aliasing_output = 0 : i32}}, %rows: {rows})
          -> {table} {{
        %at = stablehlo.constant dense<[[5], [9], [5]]> : tensor<3x1xi32>
        %zeros = stablehlo.constant dense<0.0> : {table}
        %g = "stablehlo.scatter"(%zeros, %at, %rows) <{{scatter_dimension_numbers =
            #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0],
            scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> {ADD}
            : ({table}, tensor<3x1xi32>, {rows}) -> {table}
        %next = stablehlo.add %sum, %g : {table}
        return %next : {table} }}"""
    want, added = np.float32(integers(2048, 128)), np.float32(integers(3, 128))
    report, (got,) = run(text, "v5e-1", want, added)
    np.add.at(want, [5, 9, 5], added)
    assert np.array_equal(got, want)
    assert report["hbm_peak_bytes"] // want.nbytes == 1


@pytest.mark.parametrize(("rows", "stays_local"), [(8, True), (16, False)])
def test_indices_that_count_the_rows_keep_a_lookup_local(run, rows, stays_local):
    table, column, pair = f"tensor<{rows}x6xf32>", "tensor<8x1xi32>", "tensor<8x2xi32>"
    by_row = sharded('{"x", "y"}', "{}")
    text = f"""{MESH} func.func @main(%t: {table} {by_row}, %i: {column} {by_row})
          -> (tensor<8xf32> {sharded('{"x", "y"}')}, {table} {by_row}) {{
        %count = stablehlo.iota dim = 0 : tensor<8xi32>
        %row = stablehlo.broadcast_in_dim %count, dims = [0] : (tensor<8xi32>) -> {column}
        %at = stablehlo.concatenate %row, %i, dim = 1 : ({column}, {column}) -> {pair}
        %picked = "stablehlo.gather"(%t, %at) <{{dimension_numbers = #stablehlo.gather<
            collapsed_slice_dims = [0, 1], start_index_map = [0, 1], index_vector_dim = 1>,
            slice_sizes = array<i64: 1, 1>}}> : ({table}, {pair}) -> tensor<8xf32>
        %doubled = "stablehlo.scatter"(%t, %at, %picked) <{{scatter_dimension_numbers =
            #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [0, 1],
            index_vector_dim = 1>}}> {ADD} : ({table}, {pair}, tensor<8xf32>) -> {table}
        return %picked, %doubled : tensor<8xf32>, {table} }}"""
    want, columns = np.float32(integers(rows, 6)), np.int32(integers(8, 1, most=6))
    report, (picked, doubled) = run(text, "v5e-4", want, columns)
    places = np.arange(8), columns[:, 0]
    assert np.array_equal(picked, want[places])
    want[places] *= 2
    assert np.array_equal(doubled, want)
    assert (report["collectives"] == []) == stays_local


@pytest.mark.parametrize(
    ("kept", "collectives"),
    [
        (["{}", "{}"], [("all-reduce", 4)]),
        (['{"y", "x"}', "{}"], [("reduce-scatter", 4)]),
        (['{"y"}', '{"x"}'], [("reduce-scatter", 4)]),
        (["{}", '{"y"}'], [("reduce-scatter", 2), ("all-reduce", 2)]),
    ],
)
def test_a_psum_of_which_a_shard_is_kept_is_a_reduce_scatter(run, kept, collectives):
    whole, part = "tensor<32x8xf32>", "tensor<8x8xf32>"
    text = f"""{MESH} func.func @main(%v: {whole}) -> ({part} {sharded(*kept)}) {{
        %sum = sdy.manual_computation(%v) in_shardings=[<@m, [{{"x", "y"}}, {{}}]>]
            out_shardings=[<@m, [{{}}, {{}}]>] manual_axes={{"x", "y"}} (%own: {part}) {{
          %all = "stablehlo.all_reduce"(%own) <{{use_global_device_ids,
              channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>,
              replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>}}> {ADD} : ({part}) -> {part}
          sdy.return %all : {part}
        }} : ({whole}) -> {part}
        return %sum : {part} }}"""
    parts = np.float32(integers(32, 8))
    report, (got,) = run(text, "v5e-4", parts)
    assert np.array_equal(got, parts.reshape(4, 8, 8).sum(0))
    assert [(each["op"], each["group_size"]) for each in report["collectives"]] == collectives
