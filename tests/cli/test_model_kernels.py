"""--kernels sets up the kernels of a built-in model, against counts made by hand."""

import pytest

DENSE = "--model layers=1,d_model=512,d_ff=512,heads=4,vocab=256 --seq 4096 --batch 1 --pod v5e-1"
EXPERTS = (
    "--model layers=1,d_model=512,d_ff=4096,heads=4,vocab=256,experts=8,top_k=2 "
    "--seq 1024 --batch 4 --pod v5e-4 --mesh ep=4 --expert-dispatch all-to-all"
)
# A grid step is so slow here that a step's time counts them.
STEP_S = 1.0
SLOW_GRID = ["--set", f"chip.grid_step_us={STEP_S * 1e6:.0f}"]


@pytest.mark.parametrize(
    ("command", "kernels", "steps_per_head"),
    [
        ("prefill", "tuned", 4 * 5 // 2),
        ("prefill", "forward=512x512", 8 * 9 // 2),
        ("prefill", "forward=512x2048,grid=static", 8 * 2),
        ("train", "grid=static,dkv=512x512", 2 * 16 + 64),  # Full remat repeats the forward pass.
        ("train", "grid=static,dkv=512x512,dq=256x512", 2 * 16 + 64 + 128),
    ],
)
def test_attention_takes_a_grid_step_for_each_block(podsim, command, kernels, steps_per_head):
    report = podsim(command, *DENSE.split(), *SLOW_GRID, "--kernels", kernels)
    assert round(report["time_s"] / STEP_S) == 4 * steps_per_head


@pytest.mark.parametrize("buffer", ["1", "worst"])
def test_experts_take_a_grid_step_for_each_tile_that_has_rows(podsim, buffer):
    kernels = f"tiles=256x256x1024,buffer={buffer}"
    report = podsim("prefill", *EXPERTS.split(), *SLOW_GRID, "--kernels", kernels)
    visits = 2048 // 256 + 1  # A device's two experts share one tile of rows.
    attention = 4
    assert round(report["time_s"] / STEP_S) == 3 * visits * 2 * 4 + attention


def test_larger_buffers_take_memory_but_neither_links_nor_flops(podsim):
    even, double, worst, beyond = (
        podsim("prefill", *EXPERTS.split(), "--kernels", f"tiles=256x256x1024,buffer={factor}")
        for factor in (1, 2, "worst", 100)
    )
    hidden_bytes = 2048 * 4096 * 2
    for report, factor in (double, 2), (worst, 4):
        more_bytes = report["hbm_peak_bytes"] - even["hbm_peak_bytes"]
        assert 2 <= more_bytes / ((factor - 1) * hidden_bytes) < 3.5  # gate, up and their product
        assert report["flops"] == even["flops"]
        assert report["links"]["bytes_priced"] == even["links"]["bytes_priced"]
    assert beyond["hbm_peak_bytes"] == worst["hbm_peak_bytes"]


def test_kernels_change_no_value(podsim):
    job = "train --model layers=1,d_model=16,d_ff=16,heads=2,vocab=32,experts=4,top_k=2 --seq 8"
    job += " --batch 4 --pod v5e-4 --mesh ep=4 --dtype f32 --values --kernels"
    kernels = "forward=4x4,dq=2x2,tiles=8x8x8,buffer=worst"
    assert podsim(*job.split(), kernels)["checksum"] == podsim(*job.split(), "tuned")["checksum"]


@pytest.mark.parametrize(
    ("kernels", "words"),
    [
        ("fast", "'fast' is not KEY=VALUE"),
        ("tile=1x1x1", "'tiles'"),
        ("dq=512", "dq: '512' is not 2 sizes"),
        ("tiles=8x0x8", "tiles: "),
        ("buffer=0.5", "neither 'worst' nor a factor"),
    ],
)
def test_bad_kernels_are_refused(podsim, kernels, words):
    assert words in podsim.fails("train", *DENSE.split(), "--kernels", kernels)
