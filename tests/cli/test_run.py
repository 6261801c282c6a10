"""podsim run, on the Flax examples and on the tiny programs beside this file."""

from pathlib import Path

import numpy as np
import pytest

PROGRAMS = Path(__file__).parent / "programs"
EXAMPLES = Path(__file__).parents[2] / "examples/jax"
MODELS = ["transformer", "experts", "convnet", "recurrent"]


def tiny(name, pod="v5e-4"):
    return ["run", PROGRAMS / f"{name}.mlir", "--pod", pod]


def example(name):
    return ["run", EXAMPLES / name / "program.mlir", "--pod", "v5e-8"]


def stored(name, prefix):
    with np.load(EXAMPLES / name / "arrays.npz") as arrays:
        return [arrays[key] for key in arrays if key.startswith(prefix)]


def outputs(report):
    return [np.load(path) for path in report["written"]]


def traffic(report):
    return [(c["op"], c["bytes"], c["count"]) for c in report["collectives"]]


def assert_close(got, want, share):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    limit = share * np.abs(want).max() if want.dtype.kind == "f" else 0
    np.testing.assert_allclose(got, want, rtol=0, atol=limit, equal_nan=False)


@pytest.fixture
def files(tmp_path):
    """Saves arrays, and gives the flags that read them and write the results."""

    def flags(*arrays):
        words = ["--out", tmp_path]
        for i, array in enumerate(arrays):
            np.save(tmp_path / f"in{i}.npy", array)
            words += ["--in", tmp_path / f"in{i}.npy"]
        return words

    return flags


@pytest.fixture
def normal():
    generator = np.random.default_rng(0)
    return lambda *shape: generator.standard_normal(shape, np.float32)


# JAX on a CPU multiplies in f32, and a TPU in bf16.
@pytest.mark.parametrize(("numerics", "share"), [("ieee", 1e-5), ("tpu", 5e-2)])
@pytest.mark.parametrize("name", MODELS)
def test_training_step_matches_jax(podsim, files, name, numerics, share):
    inputs = files(*stored(name, "in"))
    report = podsim(*example(name), *inputs, "--numerics", numerics, "--verify")
    for got, want in zip(outputs(report), stored(name, "out"), strict=True):
        assert_close(got, want, share)
    assert report["verify"]["passed"]
    assert report["links"]["moved_as_priced"]


@pytest.mark.parametrize("ranks", [3, 8])
def test_mpirun_changes_neither_bits_nor_time(podsim, files, ranks):
    args = [*example("transformer"), *files(*stored("transformer", "in"))]
    alone, together = podsim(*args), podsim(*args, ranks=ranks)
    assert together["host"]["ranks"] == ranks
    assert (together["checksum"], together["time_s"]) == (alone["checksum"], alone["time_s"])


@pytest.mark.parametrize("name", MODELS)
def test_time_only_gives_the_same_time(podsim, name):
    assert podsim.time_s(*example(name)) == podsim(*example(name))["time_s"]


def test_report_names_arrays_and_lines_of_python(podsim):
    report = podsim(*example("experts"), "--time-only")
    assert report["inputs"][-1]["name"] == "batch['y']"
    assert report["outputs"][-2]["name"] == "result[0]['params']['params']['up']"
    source = (EXAMPLES / "experts.py").read_text().splitlines()
    places = [c["location"].split(":") for c in report["collectives"] if c["op"] == "all-to-all"]
    assert places
    for file, line, _ in places:
        assert file == "experts.py"
        assert "with_sharding_constraint" in source[int(line) - 1]


def test_no_collective_where_shardings_agree(podsim, files, normal):
    a, b, c = normal(16, 32), normal(32, 8), normal(16, 8)
    report = podsim(*tiny("agreeing"), *files(a, b, c), "--numerics", "ieee")
    assert report["collectives"] == []
    assert_close(outputs(report)[0], np.tanh(a @ b) + c, 1e-5)


def test_loop_counts_once_per_trip(podsim, files, normal):
    x, w = normal(8, 32), normal(32, 32)
    report = podsim(*tiny("loop"), *files(x, w), "--numerics", "ieee")
    assert report["flops"] == 5 * (2 * 8 * 32 * 32)
    assert traffic(report) == [("reduce-scatter", 8 * 32 * 4, 5)]
    assert report["links"]["moved_as_priced"]
    assert_close(outputs(report)[0], x @ np.linalg.matrix_power(w, 5), 1e-5)


def test_bf16_sum_rounds_as_bf16(podsim, files):
    # From 256 to 512 bf16 has only the even numbers, and a tie goes to a multiple of 4.
    x = np.zeros((4, 64), np.float32)
    x[0], x[1] = 256, np.arange(64)
    (got,) = outputs(podsim(*tiny("bf16_sum"), *files(x)))
    np.testing.assert_array_equal(got, 2 * np.round(x.sum(axis=0) / 2))


def test_bf16_sum_rounds_on_the_way(podsim, files):
    # Rounded once, 259 would be 260. But a 1 that meets the 256 alone is lost.
    x = np.ones((4, 64), np.float32)
    x[0] = 256
    (got,) = outputs(podsim(*tiny("bf16_sum"), *files(x), "--algorithm", "ring"))
    assert set(got) <= {256, 258, 260}
    assert got.min() < 260


@pytest.mark.parametrize("ranks", [0, 4])
def test_collective_that_only_some_join_is_an_error(podsim, files, ranks):
    message = podsim.fails(*tiny("branch"), *files(np.int32([1, 1, 0, 1])), ranks=ranks)
    assert "branch.mlir:9: only 3 of the 4 devices" in message
    assert "device 2 does not" in message


@pytest.mark.parametrize(("flag", "want"), [(0, 0), (1, 4)])
def test_collective_in_a_branch_that_all_take_or_skip(podsim, files, flag, want):
    report = podsim(*tiny("branch"), *files(np.full(4, flag, np.int32)))
    assert outputs(report)[0].tolist() == [want] * 4


def test_failed_check_exits_1(podsim, files):
    podsim(*tiny("check"), *files(np.float32([1, 2, 3, 4])))
    message = podsim.fails(*tiny("check"), *files(np.float32([1, 2, 5, 4])), status=1)
    assert "check.mlir:6: expect_eq fails for 1 of 4 elements; at [2] got 25, wanted 9" in message


def test_unsupported_op_is_refused_by_name(podsim):
    message = podsim.fails(*tiny("unsupported", "v5e-1"))
    assert "unsupported.mlir:2:8: the op 'stablehlo.uniform_dequantize' is not supported" in message


def test_verify_names_the_first_op_that_differs(podsim):
    verdict = podsim(*tiny("layer"), "--verify")["verify"]
    assert 0 < verdict["max_error"] < 1e-5
    message = podsim.fails(*tiny("layer"), "--verify", "--tolerance", 0, status=1)
    assert "the first op that does is dot_general at " in message
    assert "layer.mlir:8," in message


@pytest.mark.parametrize(
    ("name", "ops"),
    [
        ("read", "constant add cosine sine call multiply divide sine"),
        ("inline", "constant add cosine sine sine multiply divide"),
        ("fold", "constant constant cosine sine sine multiply divide"),
        ("cse", "constant constant cosine sine multiply divide"),
        ("dce", "constant sine multiply divide"),
    ],
)
def test_dump_shows_what_each_pass_does(podsim, name, ops):
    lines = podsim.text(*tiny("passes"), "--dump", name).splitlines()
    assert [line.split()[2] for line in lines if line.startswith("  %")] == ops.split()


def test_dump_of_propagation_has_the_sharding(podsim):
    for name, result in [("dce", "f32[8] "), ("propagate", "f32[8@x] ")]:
        assert f"multiply %2, %2 : {result}" in podsim.text(*tiny("passes"), "--dump", name)


@pytest.mark.parametrize("name", ["partition", "fuse", "schedule", "liveness"])
def test_dump_matches_golden_text(podsim, name):
    done = podsim.run("run", "layer.mlir", "--pod", "v5e-4", "--dump", name, cwd=PROGRAMS)
    # Each task needs the one before it, so scheduling has nothing to move.
    golden = "fuse" if name == "schedule" else name
    assert done.stdout == (PROGRAMS / f"layer.{golden}.txt").read_text()


def test_fused_chain_reads_each_input_once_and_writes_once(podsim):
    rate = ["--set", "chip.hbm_gbytes_per_s=1000"]
    report = podsim(*tiny("elementwise", "v5e-1"), *rate, "--time-only")
    # Op by op, it would be 7 arrays read and 4 written.
    moved_bytes = report["hbm_utilisation"] * 1000e9 * report["time_s"]
    assert moved_bytes == pytest.approx(3 * 8192 * 8192 * 4)


def test_peak_memory_of_a_chain_and_donation(podsim, tmp_path):
    array_bytes = 1024 * 1024 * 4
    # Both arguments, and a product's operand and result.
    kept = podsim(*tiny("products", "v5e-1"), "--time-only")
    assert kept["hbm_peak_bytes"] == 4 * array_bytes
    text = (PROGRAMS / "products.mlir").read_text().replace("donor = false", "donor = true")
    # The result must end up in x. Two products get there through one temporary, and three need two.
    for last, arrays in [("%1", 3), ("%2", 4)]:
        (tmp_path / "donated.mlir").write_text(text.replace("return %2", f"return {last}"))
        donated = podsim("run", tmp_path / "donated.mlir", "--pod", "v5e-1", "--time-only")
        assert donated["hbm_peak_bytes"] == arrays * array_bytes


@pytest.mark.parametrize("name", MODELS)
def test_overlap_is_never_slower(podsim, name):
    assert podsim.time_s(*example(name)) <= podsim.time_s(*example(name), "--overlap", "off")


@pytest.mark.parametrize("ps_per_byte", [0, 2])
def test_collective_matmul_hides_the_shorter_of_product_and_permute(podsim, ps_per_byte):
    ring = [*tiny("ring"), "--time-only", "--set", f"ici.core_ps_per_byte={ps_per_byte}"]
    ring += ["--set", "chip.spare_vmem_share=0"]  # or else waiting would also fetch weights
    on, off = (podsim(*ring, "--overlap", how) for how in ("on", "off"))
    assert traffic(on) == [("permute", 2048 * 2048 * 2, 4)]
    assert off["time"]["network_s"] == off["time"]["communication_s"]
    step_s = {step["op"]: step["time_s"] for step in off["steps"]}
    toll_s = 1e-12 * ps_per_byte * on["links"]["bytes_priced"] / 4 / 4  # for each device and trip
    hidden_s = 4 * min(step_s["permute"] - toll_s, step_s["dot_general"])
    assert off["time_s"] - on["time_s"] == pytest.approx(hidden_s, rel=0.02)


@pytest.mark.parametrize("batch", [4, 10])
def test_symbolic_batch_comes_from_the_input_or_sizes(podsim, files, normal, batch):
    x = normal(batch, 3)
    report = podsim(*tiny("symbolic"), *files(x))
    assert_close(outputs(report)[0], x.sum(axis=0), 1e-6)
    sized = podsim(*tiny("symbolic"), "--sizes", batch, "--time-only")
    assert sized["inputs"][0]["type"] == f"f32[{batch}@x,3]"
    assert sized["time_s"] == report["time_s"]


def test_symbolic_batch_needs_a_size(podsim):
    assert "dimension 0 of argument 0 is symbolic" in podsim.fails(*tiny("symbolic"))


def test_pod_of_another_size_needs_another_mesh(podsim):
    assert "x=4 has 4 devices, but v5e-8 has 8" in podsim.fails(*tiny("layer", "v5e-8"))
    report = podsim(*tiny("layer", "v5e-8"), "--mesh", "x=8", "--verify")
    assert report["inputs"][0]["shard"] == "f32[8,8]"
    assert "cannot resize" in podsim.fails(*tiny("branch", "v5e-8"), "--mesh", "x=8")


def test_wrong_inputs_are_refused(podsim, files, normal):
    a, b = normal(8, 64), normal(64, 16)
    assert "has 2 arguments, but --in names 1 file" in podsim.fails(*tiny("layer"), *files(a))
    assert "has 2 arguments, but --in names 3" in podsim.fails(*tiny("layer"), *files(a, b, b))
    message = podsim.fails(*tiny("layer"), *files(b, a))
    assert "in0.npy has shape [64,16], but argument 0 is f32[8,64]" in message


def test_a_folder_of_inputs_is_read_in_numeric_order(podsim, files, tmp_path):
    inputs = stored("recurrent", "in")
    assert len(inputs) > 10
    by_file = podsim(*example("recurrent"), *files(*inputs))
    by_folder = podsim(*example("recurrent"), "--in", tmp_path, ranks=2)
    assert by_folder["checksum"] == by_file["checksum"]


def test_results_that_are_not_numbers_are_pointed_out(podsim):
    assert "NaN or infinite" in podsim(*example("transformer"), "--verify")["warnings"][-1]


def test_a_loop_that_depends_on_the_data(podsim, files):
    command = tiny("halving", "v5e-1")
    inputs = files(np.full((1, 1), 32, np.float32))
    assumed, told = podsim(*command, *inputs), podsim(*command, *inputs, "--trips", 5)
    assert outputs(told)[0] == 1
    assert "add --trips 5" in assumed["warnings"][0]
    assert (told["warnings"], told["flops"]) == ([], 5 * 2)
    # A trip multiplies, and each test compares and jumps, in a cycle each.
    assert told["time_s"] == pytest.approx((5 + 6 * 2) / 1500e6, rel=1e-3)


def test_what_jax_checkpoint_makes_again_is_no_useful_work(podsim, tmp_path):
    dot = "stablehlo.dot_general {}, %x, contracting_dims = [1] x [0] : (T, T) -> T"
    text = f"""func.func @main(%x: T) -> T {{
      %y = {dot.format("%x")} loc("jit(f)/dot_general")
      %z = {dot.format("%y")} loc("jit(f)/checkpoint/rematted_computation/dot_general")
      return %z : T
    }}"""
    (tmp_path / "f.mlir").write_text(text.replace("T", "tensor<8x8xf32>"))
    assert podsim("run", tmp_path / "f.mlir", "--pod", "v5e-1")["flops"] == 2 * 8**3


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_value_may_be_returned_twice(podsim, tmp_path, ranks):
    sharded = 'tensor<8xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}'
    (tmp_path / "twice.mlir").write_text(f"""sdy.mesh @mesh = <["x"=4]>
    func.func @main(%x: {sharded}) -> ({sharded}, {sharded}) {{
      %y = stablehlo.negate %x : tensor<8xi32>
      return %y, %y : tensor<8xi32>, tensor<8xi32>
    }}""")
    np.save(tmp_path / "in0.npy", np.arange(8, dtype=np.int32))
    files = "--in", tmp_path, "--out", tmp_path
    podsim("run", tmp_path / "twice.mlir", "--pod", "v5e-4", *files, ranks=ranks)
    for name in "out0.npy", "out1.npy":
        assert np.array_equal(np.load(tmp_path / name), -np.arange(8))
