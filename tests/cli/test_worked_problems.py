"""Problems from "How to Scale Your Model" (Austin et al., 2025), within 2% of their closed forms.

W is one link's rate, one way. The book rounds (n - 1) / n up to 1; these forms keep it.
"""

import pytest

W = 45e9


def near(seconds):
    return pytest.approx(seconds, rel=0.02)


@pytest.fixture
def reshard_s(podsim):
    def time_s(einsum, dims, pod, *flags):
        return podsim.time_s("matmul", einsum, "--dims", dims, "--pod", pod, "--ideal", *flags)

    return time_s


@pytest.fixture
def collective_s(podsim):
    def time_s(op, size, pod, *flags):
        return podsim.time_s("collective", op, "--bytes", size, "--pod", pod, "--ideal", *flags)

    return time_s


def test_1_gather_on_an_axis_without_wraparound(reshard_s):
    problem = ["A[E_y,F] -> A[E,F]", "E=2048,F=8192", "v5e-8x4"]
    assert reshard_s(*problem) == near(559e-6)
    assert reshard_s(*problem, "--wrap", "y") == near(2**25 * 3 / 4 / (2 * W))


def test_2_the_same_gather_small(reshard_s):
    assert reshard_s("A[E_y,F] -> A[E,F]", "E=256,F=256", "v5e-8x4") == near(3e-6)


def test_3_one_axis_two_axes_and_a_reduction(reshard_s, collective_s):
    assert reshard_s("A[B_x,D_y] -> A[B,D_y]", "B=1024,D=4096", "v4-4x4x4") == near(17.5e-6)
    assert reshard_s("A[B_x,D_y] -> A[B,D]", "B=1024,D=4096", "v4-4x4x4") == near(43.7e-6)
    assert collective_s("all-reduce", 2 * 256 * 1024, "v4-4x4x4", "--over", "z") == near(8.7e-6)


def test_4_pure_latency(reshard_s):
    assert reshard_s("A[B_x] -> A[B]", "B=128", "v4-4x4x4") == near(2e-6)


def test_5_corner_to_corner(collective_s):
    assert collective_s("permute", 2, "v5e-16", "--pairs", "0,0:3,3") == near(6e-6)
    assert collective_s("permute", 2 * 8 * 128 * 8192, "v5e-16", "--pairs", "0,0:3,3") == near(
        192e-6
    )


@pytest.mark.parametrize(("algorithm", "all_to_all"), [("ring", 1 / 4), ("one-way-ring", 1 / 2)])
def test_6_ratios_on_a_large_ring(collective_s, algorithm, all_to_all):
    """An all-to-all's V is the sum over the chips, so each has a 64th of it."""
    ring = ["v5e-64x1", "--wrap", "x", "--algorithm", algorithm]
    gather_s = collective_s("all-gather", "64GiB", *ring)
    assert collective_s("reduce-scatter", "64GiB", *ring) == near(gather_s)
    assert collective_s("all-reduce", "64GiB", *ring) == near(2 * gather_s)
    assert collective_s("all-to-all", "1GiB", *ring) == near(all_to_all * gather_s)


def test_7_a_profiled_matmul_and_reduce_scatter(reshard_s, collective_s):
    einsum = "X[B_data,S,D] * W[D,F_model] -> Y[B_data,S,F_model]"
    dims = "B=32,S=1024,D=8192,F=32768"
    assert reshard_s(einsum, dims, "v2-8", "--mesh", "data=4,model=2") == near(95.6e-3)
    # The book's 1.2e11 B/s is one link in both directions, which one pair of cores has to itself.
    pair = ["v2-8", "--groups", "0,2"]
    assert collective_s("reduce-scatter", 2 * 8 * 1024 * 8192, *pair) == near(2**27 / 1.2e11)


def test_8_overlap_by_collective_matmul(reshard_s):
    problem = ["B=1024,D=2048,F=8192", "v5e-2x4"]
    gathered = "A[B_x,D_y] * W[D,F_y] -> C[B_x,F_y]"
    blocking_s = reshard_s(gathered, *problem, "--overlap", "off")
    unsharded_s = reshard_s("A[B_x,D] * W[D,F_y] -> C[B_x,F_y]", *problem)
    gather_s = 2**21 * 3 / 4 / W
    assert blocking_s == near(gather_s + unsharded_s)
    assert reshard_s(gathered, *problem) == near(gather_s + unsharded_s / 4)
    assert blocking_s > reshard_s(gathered, *problem) > unsharded_s
