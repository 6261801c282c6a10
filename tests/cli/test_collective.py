"""podsim collective against NumPy and closed forms."""

import os

import ml_dtypes
import numpy as np
import pytest

OPS = ["all-gather", "reduce-scatter", "all-reduce", "all-to-all", "permute", "broadcast"]
ALGORITHMS = [
    "bucket",
    "direct",
    "halving-doubling",
    "hierarchical",
    "line",
    "one-way-ring",
    "ring",
    "synthesized",
    "tree",
]


def along(shape, *axes):
    """The groups of devices that differ only along these axes, in their order."""
    others = [axis for axis in range(len(shape)) if axis not in axes]
    ids = np.arange(np.prod(shape)).reshape(shape).transpose(*others, *axes)
    return ids.reshape(-1, np.prod([shape[axis] for axis in axes]))


CASES = [
    ("--pod v5e-7x1 --wrap x", 7, along([7], 0)),
    ("--pod v5e-3x6 --wrap all --over y,x", 18, along([3, 6], 1, 0)),
    ("--pod v4-2x1x3 --wrap all", 6, along([6], 0)),
    ("--pod v5e-4x1 --over y", 4, along([4, 1], 1)),
    ("--pod v4-2x4x4 --twist", 32, along([32], 0)),
    ("--pod v4-3x3x6 --twist --over x,z", 54, along([3, 3, 6], 0, 2)),
    ("--pod tpu7x-2x2x1 --slices 3", 24, along([24], 0)),
    ("--pod v5e-16 --fail link:1,1:+x --fail chip:3,3 --over x", 16, along([4, 4], 0)),
    ("--pod v5e-16 --mesh a=2,b=8 --over b", 16, along([2, 8], 1)),
    ("--pod v5e-16 --groups 9,0,14;5,3,6", 16, np.array([[9, 0, 14], [5, 3, 6]])),
]


def by_definition(op, inputs, groups):
    size = groups.shape[1]
    width = {"all-gather": size, "reduce-scatter": 1 / size}.get(op, 1) * inputs.shape[1]
    outputs = np.zeros((len(inputs), round(width)), inputs.dtype)
    for group in groups:
        rows = inputs[group]
        outputs[group] = {
            "all-gather": rows.ravel(),
            "reduce-scatter": rows.sum(0).reshape(size, -1),
            "all-reduce": rows.sum(0),
            "all-to-all": rows.reshape(size, size, -1).transpose(1, 0, 2).reshape(size, -1),
            "permute": np.roll(rows, 1, axis=0),
            "broadcast": rows[0],
        }[op]
    return outputs


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("pod", "devices", "groups"), CASES, ids=[case[0] for case in CASES])
def test_every_algorithm_gives_the_defined_values(
    podsim, tmp_path, algorithm, pod, devices, groups
):
    inputs = np.random.default_rng(0).integers(-999, 999, (devices, 7 * groups.shape[1]), np.int32)
    np.save(tmp_path / "in.npy", inputs)
    ops = [op for op in OPS if op != "all-to-all" or algorithm not in ["tree", "halving-doubling"]]
    flags = [*pod.split(), "--algorithm", algorithm, "--dtype", "int32", "--out", tmp_path]
    report = podsim("collective", *ops, *flags, *["--in", tmp_path / "in.npy"] * len(ops))
    assert report["links"]["moved_as_priced"]
    for i, op in enumerate(ops):
        np.testing.assert_array_equal(
            np.load(tmp_path / f"out{i}.npy"), by_definition(op, inputs, groups), op
        )


@pytest.mark.parametrize("pod", ["v4-2x4x4", "v4-2x2x4 --twist", "v5e-3x8 --wrap y"])
@pytest.mark.parametrize("op", ["all-reduce", "all-to-all"])
def test_pipelined_buckets_move_the_right_values(podsim, op, pod):
    flags = ["--bytes", "1MB", "--dtype", "int32", "--ideal", "--set", "ici.hop_latency_us=0"]
    report = podsim("collective", op, "--pod", *pod.split(), *flags, "--algorithm", "bucket")
    assert report["check"]["max_error"] == 0
    assert report["links"]["moved_as_priced"]
    assert op == "all-to-all" or report["collectives"][0]["chunks"] > 1


@pytest.mark.parametrize("size", ["0", "1", "6", "1001"])
def test_fewer_elements_than_chips(podsim, size):
    report = podsim("collective", *OPS, "--bytes", size, "--pod", "v5e-3x4", "--ideal")
    assert report["check"]["passed"]
    assert all(c["time_s"] >= 5e-6 for c in report["collectives"])  # corner to corner


def test_each_hop_rounds_in_the_arrays_type(podsim, tmp_path):
    """Around a one-way ring, block b is summed in the order b - 1, b - 2, ..., b."""
    inputs = np.random.default_rng(1).standard_normal((6, 6, 50)).astype(ml_dtypes.bfloat16)
    np.save(tmp_path / "in.npy", inputs)
    flags = ["--pod", "v5e-6x1", "--algorithm", "one-way-ring", "--in", tmp_path / "in.npy"]
    podsim("collective", "reduce-scatter", *flags, "--out", tmp_path)
    got = np.load(tmp_path / "out0.npy")
    for block in range(6):
        want = inputs[block - 1, block]
        for back in range(2, 7):
            want = want + inputs[block - back, block]
        np.testing.assert_array_equal(got[block], want.astype(np.float32))
    assert (got != inputs.astype(np.float32).sum(0).astype(ml_dtypes.bfloat16)).any()


@pytest.mark.parametrize(("pod", "ranks"), [("v5e-16", 16), ("v4-2x2x4 --twist --slices 2", 5)])
def test_ranks_change_nothing(podsim, pod, ranks):
    command = ["collective", *OPS, "--bytes", "300kB", "--pod", *pod.split()]
    alone, spread = podsim(*command), podsim(*command, ranks=ranks)
    for key in ["checksum", "time_s", "links"]:
        assert alone[key] == spread[key]


@pytest.mark.skipif(
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 16e9
    or "sanitize" in os.environ.get("PODSIM", ""),
    reason="takes 11 GB of memory, and more under a sanitizer",
)
def test_a_message_above_2_gib(podsim):
    size = 2**31 + 2**20
    flags = ["--bytes", size, "--dtype", "f32", "--pod", "v5e-2x1", "--pairs", "0,0:1,0"]
    report = podsim("collective", "permute", *flags, ranks=2)
    assert (report["check"]["max_error"], report["links"]["bytes_moved"]) == (0, size)


def test_collectives_share_links_but_not_axes(podsim):
    flags = ["--bytes", "256MiB", "--pod", "v4-4x4x4", "--ideal"]
    alone_s = podsim.time_s("collective", "all-gather:x", *flags)
    assert podsim.time_s("collective", "all-gather:x", "all-gather:y", *flags) == alone_s
    shared = podsim("collective", "all-gather:x", "reduce-scatter:x", *flags, "--time-only")
    assert [c["time_s"] for c in shared["collectives"]] == pytest.approx([2 * alone_s] * 2)
    assert shared["time_s"] == pytest.approx(2 * alone_s)


def test_interleaved_groups_share_their_ring(podsim):
    """Four rings of four, each of every fourth chip, on one ring of 16."""
    flags = ["--bytes", "256MiB", "--pod", "v5e-16x1", "--ideal"]
    flags += ["--mesh", "a=4,b=4", "--over", "a"]
    time_s = podsim.time_s("collective", "all-gather", *flags, "--algorithm", "ring")
    assert time_s == pytest.approx(4 * 2**28 * 3 / 4 / 90e9, rel=0.01)


def test_the_best_placement_is_the_fastest_and_keeps_the_values(podsim):
    command = ["collective", "all-gather", "--bytes", "1MiB", "--pod", "v5e-4x16", "--ideal"]
    command += ["--mesh", "a=16,b=4", "--over", "b", "--set", "ici.hop_latency_us=0"]
    default, best = podsim(*command), podsim(*command, "--placement", "best")
    assert default["time_s"] == pytest.approx(2**20 * 3 / 4 / 45e9, rel=1e-3)  # a line of 4
    assert best["time_s"] == pytest.approx(default["time_s"] / 2, rel=1e-3)  # a square of 2x2
    assert best["checksum"] == default["checksum"]


def test_the_plain_engine_agrees(podsim):
    command = ["collective", "all-reduce", "all-to-all", "--bytes", "9MB"]
    command += ["--pod", "v4-4x4x4", "--slices", "2"]
    assert podsim.time_s(*command, "--engine", "messages") == pytest.approx(
        podsim.time_s(*command), rel=1e-4
    )


def test_a_huge_pod_needs_no_file_and_no_array_per_chip(podsim):
    flags = ["--bytes", "32GiB", "--pod", "v5p-12288", "--slices", "3", "--time-only"]
    done = podsim.run("collective", "all-reduce", *flags, limits={"nofile": 32})
    assert done.returncode == 0
    assert "18432 chips" in done.stdout


def test_a_sum_lost_to_rounding_is_pointed_out(podsim, tmp_path):
    """In fp8, 16 + 1 is 16."""
    np.save(tmp_path / "ones.npy", np.ones((64, 64)))
    flags = ["--dtype", "fp8", "--pod", "v5e-64", "--algorithm", "one-way-ring"]
    report = podsim("collective", "all-reduce", "--in", tmp_path / "ones.npy", *flags)
    assert report["check"]["max_error"] == 64 - 16
    assert "rounding" in report["warnings"][0]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--slow link:1,1:+x=0.5", "a slow link can cost more"),
        ("--slow link:1,1:+x=0.5 --slow link:2,1:-x=0.5", "their speeds multiply"),
        ("--slow host:0,0=0.5 --slow chip:1,1=0.5", "host:0,0=0.5 and --slow chip:1,1=0.5 overlap"),
        ("--slow chip:1,1=0.5 --fail chip:1,1", "changes nothing"),
        ("--slow link:1,1:+x=0.5 --fail link:1,1:+x", "changes nothing"),
    ],
)
def test_slow_parts_hold_no_silent_surprise(podsim, flags, words):
    assert words in " ".join(podsim("topo", "--pod", "v5e-16", *flags.split())["notes"])


def test_slow_parts_that_are_apart_need_no_note(podsim):
    flags = ["--slow", "chip:1,1=0.5", "--slow", "chip:2,1=0.5"]
    assert podsim("topo", "--pod", "v5e-16", *flags)["notes"] == []
