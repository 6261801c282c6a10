"""Runs that are large enough for devices to get threads of their own."""

MODEL = "layers=1,d_model=128,d_ff=512,heads=4,kv_heads=2,head_dim=32,vocab=512,gated_mlp=1,tied=0"


def test_threads_do_not_show_in_a_training_step(podsim):
    """Two or four threads take a device each, and three share the largest ops."""
    step = f"train --model {MODEL} --seq 256 --batch 8 --pod v5e-4 --mesh fsdp=2,tp=2 --values"
    reports = [podsim(*step.split(), "--threads", threads) for threads in (1, 2, 3, 4)]
    assert [report["host"]["threads"] for report in reports] == [1, 2, 3, 4]
    assert len({report["checksum"] for report in reports}) == 1
