"""What experts cost at the small batches of decoding."""

import numpy as np
import pytest

EXPERTS, TOP_K, WIDTH, LAYERS = 64, 4, 1024, 2
MODEL = (
    f"layers={LAYERS},d_model={WIDTH},d_ff={WIDTH},heads=8,kv_heads=8,head_dim=128,vocab=128,"
    f"gated_mlp=1,experts={EXPERTS},top_k={TOP_K}"
)
DECODE = ["decode", "--context", 8, "--pod", "v5e-4", "--mesh", "tp=4", "--tp-as-ep", "--ideal"]
BYTES_PER_S = 1e9


def most_busy_experts(batch):
    """On any of the four devices, as a mean over random choices."""
    choices = np.random.default_rng(0).random((2000, batch, EXPERTS)).argsort()[..., :TOP_K]
    is_busy = (choices.reshape(2000, -1, 1) == np.arange(EXPERTS)).any(axis=1)
    return is_busy.reshape(2000, 4, -1).sum(axis=2).max(axis=1).mean()


@pytest.mark.parametrize("batch", [1, 4, 16])
def test_a_layer_reads_the_chosen_experts_of_the_busiest_device(podsim, batch):
    slow_hbm = ["--set", f"chip.hbm_gbytes_per_s={BYTES_PER_S / 1e9}"]
    steps = podsim(*DECODE, "--model", MODEL, "--batch", batch, *slow_hbm)["steps"]
    times_s = [step["time_s"] for step in steps if step["op"] == "ragged_dot"]
    want_s = most_busy_experts(batch) * 2 * WIDTH**2 / BYTES_PER_S
    assert times_s == pytest.approx([want_s] * 3, rel=0.1)


def test_each_grouped_matmul_is_set_up_once(podsim):
    run = [*DECODE, "--model", MODEL, "--batch", 4, "--overlap", "off"]
    added_s = podsim.time_s(*run, "--set", "chip.group_setup_us=50") - podsim.time_s(*run)
    assert added_s == pytest.approx(LAYERS * 3 * 50e-6)
