"""TPU 8t and 8i, against the figures of JAX 0.12.2's tpu_info and of Google's announcement."""

import pytest

SQUARE = ["matmul", "A[I,J] * B[J,K] -> C[I,K]", "--ideal", "--time-only", "--dims"]


@pytest.mark.parametrize(
    ("pod", "dtype", "tflops"),
    [
        ("tpu8t-1", "bf16", 996.1),
        ("tpu8t-1", "int8", 996.1),
        ("tpu8t-1", "fp8", 5976.9),
        ("tpu8i-2", "bf16", 1101 / 2),  # Each of its two devices does the whole product.
        ("tpu8i-2", "fp8", 8808 / 2),
    ],
)
def test_a_large_matmul_runs_at_the_published_peak(podsim, pod, dtype, tflops):
    report = podsim(*SQUARE, "I=65536,J=65536,K=65536", "--pod", pod, "--dtype", dtype)
    assert 2 * 65536**3 / report["time_s"] == pytest.approx(tflops * 1e12, rel=0.01)


def test_8t_pads_arrays_to_sixteen_rows(podsim):
    def peak_bytes(pod):
        return podsim(*SQUARE, "I=8,J=8,K=8", "--dtype", "f32", "--pod", pod)["hbm_peak_bytes"]

    assert (peak_bytes("tpu7x-2"), peak_bytes("tpu8t-1")) == (3 * 8 * 128 * 4, 3 * 16 * 128 * 4)


def test_8i_is_a_boardfly_of_seven_hops_with_the_published_bandwidth(podsim):
    assert podsim("topo", "--pod", "tpu8i-2304")["pod"]["diameter"] == 7
    rows = [line.split(",") for line in podsim.text("topo", "--pod", "8i-2304", "--csv").split()]
    most = max(sum(float(row[2]) for row in rows if str(chip) in row[:2]) for chip in range(4))
    assert most * 2 * 8 / 1000 == pytest.approx(0.9 * 19.2, rel=0.06)  # Tb/s, both ways


@pytest.mark.parametrize("pod", ["tpu8t-4", "tpu8i-8"])
def test_values_are_right_and_each_report_says_what_is_assumed(podsim, pod):
    einsum = ["matmul", "A[I_a,J_b] * B[J_b,K] -> C[I_a,K]", "--dims", "I=24,J=64,K=40"]
    model = ["decode", "--model", "llama-3-8b,layers=1"]
    for words in [*einsum, "--mesh", "a=2,b=-1"], ["search", *model], ["sweep", *model], ["topo"]:
        assert "not published, and are assumed" in podsim.text(*words, "--pod", pod)
    assert "are assumed" not in podsim.text("topo", "--pod", "tpu7x-8")
