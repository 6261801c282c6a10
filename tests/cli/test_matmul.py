"""podsim matmul against NumPy."""

import math
import random

import ml_dtypes
import numpy as np
import pytest

MAIN_JOB = "A[I_x,J_y] * B[J_x,K_y] -> C[I_x,K_y]"
PODS = [
    (["--pod", "v5e-16"], ["x", "y"]),
    (["--pod", "v5e-2x3"], ["x", "y"]),
    (["--pod", "v5e-3x5", "--wrap", "all"], ["x", "y"]),
    (["--pod", "v4-2x2x4", "--twist"], ["x", "y", "z"]),
    (["--pod", "v5p-2x3x2", "--slices", "2"], ["slice", "x", "y", "z"]),
    (["--pod", "tpu7x-2x2x1"], ["x", "y", "core"]),
    (["--pod", "v5e-16", "--mesh", "a=2,b=2,c=-1"], ["a", "b", "c"]),
    (["--pod", "v6e-8", "--mesh", "a=4,b=2", "--fail", "link:0,1:+y"], ["a", "b"]),
    (["--pod", "v5e-3x3", "--fail", "chip:1,1"], ["x", "y"]),
]


def save_inputs(folder, arrays):
    flags = []
    for i, array in enumerate(arrays):
        np.save(folder / f"in{i}.npy", array)
        flags += ["--in", folder / f"in{i}.npy"]
    return flags


def multiply(podsim, folder, einsum, arrays, *flags, ranks=0):
    inputs = save_inputs(folder, arrays)
    report = podsim("matmul", einsum, *inputs, "--out", folder / "out", *flags, ranks=ranks)
    return report, np.load(folder / "out/out0.npy")


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def in_bf16(array):
    return array.astype(ml_dtypes.bfloat16).astype(np.float64)


def shard_at_random(rng, name, labels, axes):
    on_label = {label: [] for label in labels}
    for axis in rng.sample(axes, len(axes)):
        if labels and rng.random() < 0.7:
            on_label[rng.choice(labels)].append(axis)
    dims = [f"{label}_({','.join(on)})" if on else label for label, on in on_label.items()]
    return f"{name}[{','.join(dims)}]"


@pytest.mark.parametrize("seed", range(120))
def test_random_einsums_equal_numpy(podsim, tmp_path, seed):
    """Small whole numbers keep every sum exact, so the order of summing cannot matter."""
    rng = random.Random(seed)
    pod, axes = PODS[seed % len(PODS)]
    sizes = {label: rng.choice([1, 2, 3, 4, 5, 7, 8, 12, 16, 17]) for label in "abcde"}
    operands = [rng.sample("abcde", rng.randint(1, 4)) for _ in range(rng.choice([1, 2, 2, 2, 3]))]
    present = sorted({label for labels in operands for label in labels})
    result = rng.sample(present, rng.randint(0, min(len(present), 4)))
    einsum = " * ".join(
        shard_at_random(rng, n, x, axes) for n, x in zip("PQR", operands, strict=False)
    )
    einsum += " -> " + shard_at_random(rng, "S", result, axes)
    numbers = np.random.default_rng(seed)
    arrays = [numbers.integers(-3, 4, [sizes[label] for label in x]) for x in operands]
    types = rng.choice(
        [["--dtype", "int8", "--out-dtype", "int32"], ["--dtype", "f32", "--precision", "highest"]]
    )
    report, got = multiply(podsim, tmp_path, einsum, arrays, *pod, *types)
    want = np.einsum(",".join(map("".join, operands)) + "->" + "".join(result), *arrays)
    np.testing.assert_array_equal(got, want, einsum)
    assert report["links"]["moved_as_priced"]
    # The product's own check must also accept honest rounding.
    dims = ",".join(f"{label}={sizes[label]}" for label in present)
    assert podsim("matmul", einsum, "--dims", dims, *pod)["check"]["passed"]


def test_main_job_under_mpirun(podsim, tmp_path):
    a, b = normal(1, 300, 520), normal(2, 520, 260)
    report, got = multiply(podsim, tmp_path, MAIN_JOB, [a, b], "--pod", "v5e-16", ranks=16)
    want = in_bf16(a) @ in_bf16(b)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, want, rtol=2**-8, atol=1e-4)
    assert [c["op"] for c in report["collectives"]] == ["all-gather", "all-gather"]
    assert report["flops"] == 2 * 300 * 520 * 260
    # Each of 4 groups passes 4 shards to 3 others, over one link each.
    report, _ = multiply(
        podsim, tmp_path, MAIN_JOB, [a, b], "--pod", "v5e-16", "--algorithm", "ring"
    )
    assert report["links"]["bytes_moved"] == 4 * 4 * 3 * 2 * (75 * 130 + 130 * 65)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pod", "einsum", "ranks"),
    [
        (["--pod", "v4-4x4x4"], "A[I_x,J_(y,z)] * B[J_(y,z),K] -> C[I_x,K_z]", 64),
        (
            ["--pod", "v5e-4", "--slices", "2"],
            "A[I,J_(slice,x,y)] * B[J_(slice,x,y),K] -> C[I,K]",
            8,
        ),
        (["--pod", "tpu7x-8"], "A[I_core,J_(x,y)] * B[J_y,K_x] -> C[K_y,I_(core,x)]", 4),
        (["--pod", "v5e-16"], "A[I_y,J_x] * B[J_x,K] -> C[I,K_y]", 3),
    ],
)
def test_the_host_does_not_show(podsim, pod, einsum, ranks):
    command = ["matmul", einsum, "--dims", "I=70,J=1000,K=130", *pod]
    reports = [
        podsim(*command),
        podsim(*command, ranks=ranks),
        podsim(*command, "--threads", "3", "--kernel", "scalar"),
    ]
    assert len({(report["checksum"], report["time_s"]) for report in reports}) == 1
    assert podsim.time_s(*command) == reports[0]["time_s"]
    assert podsim(*command, "--seed", "1")["checksum"] != reports[0]["checksum"]


@pytest.mark.parametrize(
    ("einsum", "ops"),
    [
        ("A[I_x,J] * B[J,K_y] -> C[I_x,K_y]", []),
        ("A[I_(x,y),J] * B[J,K] -> C[I_(x,y),K]", []),
        ("A[I,J_x] * B[J,K] -> C[I,K]", ["all-gather"]),
        ("A[I,J_x] * B[J_x,K] -> C[I,K]", ["all-reduce"]),
        ("A[I,J_x] * B[J_x,K] -> C[I,K_x]", ["reduce-scatter"]),
        ("A[I_x,J] * B[J,K_x] -> C[I_x,K]", ["all-gather"]),
        ("A[I_X,J_Y] · B[J_X,K_Y] → C[I_X,K_Y]", ["all-gather", "all-gather"]),
        ("A[I_XY,J] * B[J,K] -> C[I,K]", ["all-gather"]),
    ],
)
def test_textbook_cases_need_the_textbook_collectives(podsim, einsum, ops):
    report = podsim(
        "matmul", einsum, "--dims", "I=1024,J=4096,K=2048", "--pod", "v5e-16", "--time-only"
    )
    assert [c["op"] for c in report["collectives"]] == ops


def test_passes_buy_precision_and_cost_time(podsim, tmp_path):
    a, b = normal(3, 64, 256), normal(4, 256, 64)
    exact = a.astype(np.float64) @ b
    einsum, errors, times = "A[I,J] * B[J,K] -> C[I,K]", [], []
    for precision in ["default", "high", "highest"]:
        flags = ["--pod", "v5e-1", "--dtype", "f32", "--precision", precision, "--ideal"]
        errors.append(abs(multiply(podsim, tmp_path, einsum, [a, b], *flags)[1] - exact).max())
        times.append(podsim.time_s("matmul", einsum, "--dims", "I=8192,J=8192,K=8192", *flags))
    assert errors[0] > 30 * errors[1] > 60 * errors[2]
    assert [t / times[0] for t in times] == pytest.approx([1, 3, 6], rel=0.01)


def test_time_adds_up_and_names_its_bound(podsim):
    def report(einsum, dims):
        return podsim("matmul", einsum, "--dims", dims, "--pod", "v5e-16", "--time-only")

    cases = {
        "compute": report("A[I_x,J] * B[J,K_y] -> C[I_x,K_y]", "I=16384,J=8192,K=16384"),
        "memory": report("A[I,J] * B[J,K_y] -> C[I,K_y]", "I=8,J=8192,K=65536"),
        "network": report(MAIN_JOB, "I=4096,J=4096,K=4096"),
    }
    for bound, case in cases.items():
        parts = [case["time"][f"{part}_s"] for part in ["compute", "memory", "network", "overhead"]]
        assert (case["bound"], sum(parts)) == (bound, pytest.approx(case["time_s"]))
        assert case["mfu"] == pytest.approx(case["flops"] / case["time_s"] / 16 / 197e12, rel=0.005)


def test_memory_counts_tile_padding(podsim):
    flags = ["--dims", "I=100,J=10,K=3", "--dtype", "f32", "--pod", "v5e-1", "--time-only"]
    report = podsim("matmul", "A[I,J] * B[J,K] -> C[I,K]", *flags)
    # Each matrix has its longer side along the 128 lanes: 16, 4 and 4 rows.
    assert report["hbm_peak_bytes"] == 4 * 128 * (16 + 4 + 4)


def test_what_does_not_fit_is_named_and_still_timed(podsim):
    command = ["matmul", "A[I,J] * W[J,K] -> C[I,K]", "--pod", "v5e-4"]
    command += ["--dims", "I=8,J=131072,K=131072"]
    assert "W bf16[131072,131072] (32.0 GiB)" in podsim.fails(*command, status=3)
    report = podsim(*command, "--time-only")
    assert not report["fits"]
    assert report["time_s"] > 2**35 / 820e9
    assert "DOES NOT FIT" in podsim.text(*command, "--time-only")


def test_a_slow_or_dead_chip_holds_up_the_step(podsim):
    command = ["matmul", "A[I_x,J] * B[J,K_y] -> C[I_x,K_y]", "--dims", "I=8192,J=8192,K=8192"]
    command += ["--pod", "v5e-16", "--ideal"]
    sound_s = podsim.time_s(*command)
    assert podsim.time_s(*command, "--slow", "chip:1,2,0=0.25") == pytest.approx(4 * sound_s)
    assert podsim.time_s(*command, "--fail", "chip:1,2") == pytest.approx(2 * sound_s)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "dtype",
    [">f8", "<f2", np.longdouble, ">i2", "u8", "?", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2],
)
def test_reads_what_numpy_writes(podsim, tmp_path, version, dtype):
    want = np.arange(35).reshape(5, 7) % (2 if dtype == "?" else 4)
    array = np.asfortranarray(want.astype(dtype)) if version[0] == 2 else want.astype(dtype)
    with (tmp_path / "a b.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    files = ["--in", tmp_path / "a b.npy", "--out", tmp_path]
    podsim("matmul", "A[I_x,J] -> A[I,J_y]", *files, "--pod", "v5e-4")
    np.testing.assert_array_equal(np.load(tmp_path / "out0.npy"), want)


def test_empty_dimensions(podsim, tmp_path):
    for shapes in [[(4, 0), (0, 6)], [(0, 5), (5, 6)]]:
        arrays = [np.ones(shape, np.float32) for shape in shapes]
        report, got = multiply(podsim, tmp_path, MAIN_JOB, arrays, "--pod", "v5e-4")
        np.testing.assert_array_equal(got, arrays[0] @ arrays[1])
        assert math.isfinite(report["time_s"])


SUMMED = "A[I,J_(x,y)] * B[J_(x,y),K] -> C[I,K]"


@pytest.mark.parametrize(("a", "b"), [(1.1, 1.3), (1e-19, 1.2e-19)])
def test_the_check_accepts_biased_rounding_and_flushing(podsim, tmp_path, a, b):
    signs = np.sign(normal(5, 4096, 4)) if a < 1 else 1
    arrays = [np.full((4, 4096), a), np.full((4096, 4), b) * signs]
    assert multiply(podsim, tmp_path, SUMMED, arrays, "--out-dtype", "f32")[0]["check"]["passed"]


def test_overflowing_partial_sums_fail_the_check_and_say_so(podsim, tmp_path):
    halves = np.repeat([200.0, -200.0], 32)[:, None]
    inputs = save_inputs(tmp_path, [np.full((1, 64), 200.0), halves])
    flags = ["--dtype", "f16", "--numerics", "ieee"]
    assert "overflows" in podsim.fails("matmul", SUMMED, *inputs, *flags, status=1)


def test_a_result_may_replace_the_earlier_result_that_it_reads(podsim, tmp_path):
    a, b = np.arange(32, dtype=np.float32).reshape(4, 8), np.ones((8, 2), np.float32)
    np.save(tmp_path / "a.npy", a)
    podsim("matmul", "A[I,J] -> A[I,J]", "--in", tmp_path / "a.npy", "--out", tmp_path)
    np.save(tmp_path / "b.npy", b)
    files = "--in", tmp_path / "out0.npy", "--in", tmp_path / "b.npy", "--out", tmp_path
    report = podsim("matmul", "A[I_x,J] * B[J,K] -> C[I_x,K]", "--pod", "v5e-4", *files)
    assert report["check"]["passed"]
    assert np.array_equal(np.load(tmp_path / "out0.npy"), a @ b)


def test_fast_sums_repeat_and_say_when_they_are_exact(podsim, tmp_path):
    arrays = [normal(0, 70, 300), normal(1, 300, 90)]
    job = (podsim, tmp_path, MAIN_JOB, arrays, "--pod", "v5e-4", "--out-dtype", "f32")
    _, exact = multiply(*job)
    report, fast = multiply(*job, "--sums", "fast", "--threads", "1")
    has_amx = report["host"]["kernel"] == "amxbf16"
    assert any("sums are exact" in note for note in report["notes"]) != has_amx
    assert np.array_equal(fast, exact) != has_amx
    assert np.allclose(fast, in_bf16(arrays[0]) @ in_bf16(arrays[1]), rtol=0, atol=1e-3)
    assert np.array_equal(multiply(*job, "--sums", "fast", "--threads", "3")[1], fast)
