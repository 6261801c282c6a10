"""The traffic, the work and the choices of dropless experts, against closed forms."""

import numpy as np
import pytest

WIDTH, EXPERTS, TOP_K, TOKENS = 512, 8, 2, 4096
MODEL = f"layers=1,d_model={WIDTH},d_ff=4096,heads=4,vocab=256,experts={EXPERTS},top_k={TOP_K}"
PREFILL = f"prefill --model {MODEL} --seq 1024 --batch 4 --pod v5e-4"
SENT, GATHERED = "--expert-dispatch all-to-all", "--expert-dispatch gather"
ROW_BYTES = WIDTH * 2


def ask(podsim, flags):
    return podsim(*f"{PREFILL} {flags}".split())


def bytes_of(report, op):
    return [entry["bytes"] for entry in report["collectives"] if entry["op"] == op]


@pytest.mark.parametrize("skew", [1, 1.875, 4])
def test_the_all_to_alls_carry_the_rows_of_the_fullest_device(podsim, skew):
    """That device has the fullest expert, and one of the seven that share the rest."""
    rows = TOKENS * TOP_K / EXPERTS * (skew + (EXPERTS - skew) / 7)
    report = ask(podsim, f"--mesh ep=4 {SENT} --expert-skew {skew}")
    assert bytes_of(report, "ragged-all-to-all") == pytest.approx([rows * ROW_BYTES] * 2, rel=1e-3)


def test_gathering_carries_each_token_once(podsim):
    report = ask(podsim, f"--mesh ep=4 {GATHERED}")
    assert max(bytes_of(report, "all-gather")) == TOKENS * ROW_BYTES
    assert bytes_of(report, "reduce-scatter") == [TOKENS * ROW_BYTES]


@pytest.mark.parametrize("way", [SENT, GATHERED])
def test_skew_takes_time_and_memory_but_adds_no_useful_work(podsim, way):
    even, skewed = (ask(podsim, f"--mesh ep=4 {way} --expert-skew {skew}") for skew in (1, 4))
    assert skewed["time_s"] > 1.5 * even["time_s"]
    assert skewed["hbm_peak_bytes"] > even["hbm_peak_bytes"]
    assert skewed["flops"] == pytest.approx(even["flops"])
    assert even["flops"] == pytest.approx(ask(podsim, "--mesh dp=4")["flops"])


def test_the_other_devices_wait_for_the_fullest(podsim):
    """The mean device has as many rows as under an even load, so the time that is added is idle."""
    # Every device sorts its whole buffer, which grows with the skew, so that is left out.
    job = f"--mesh ep=4 {GATHERED} --set chip.cycles_per_gathered_row=0"
    even, skewed = (ask(podsim, f"{job} --expert-skew {skew}") for skew in (1, 4))
    added_s = skewed["time_s"] - even["time_s"]
    assert skewed["time"]["idle_s"] == pytest.approx(added_s, rel=0.2)


def test_the_faster_way_is_taken(podsim):
    job = "decode --model qwen3-30b-a3b,layers=2,top_k=2 --pod v5e-16 --mesh ep=16 --context 16"
    taken = []
    for batch in 16, 4096:
        words = [*job.split(), "--batch", batch, "--expert-dispatch"]
        times = {way: podsim(*words, way)["time_s"] for way in ("all-to-all", "gather")}
        report = podsim(*words, "auto")
        taken.append(report["recipe"]["expert_dispatch"])
        assert report["time_s"] == times[taken[-1]] == min(times.values())
    assert taken == ["gather", "all-to-all"]


def test_tp_as_ep_shards_heads_and_whole_experts(podsim):
    dump = ask(podsim, "--mesh tp=4 --tp-as-ep --dump partition")["dump"]
    assert f"bf16[1,{EXPERTS // 4},{WIDTH},4096]" in dump
    whole, sliced = ask(podsim, "--mesh tp=4 --tp-as-ep"), ask(podsim, "--mesh tp=4")
    for key in "weights_bytes", "kv_cache_bytes":
        assert whole["memory"][key] == sliced["memory"][key]


@pytest.mark.parametrize("batch", [1, 3])
def test_a_batch_that_does_not_divide_gives_the_same_logits(podsim, tmp_path, batch):
    job = "prefill --model layers=1,d_model=16,d_ff=16,heads=2,vocab=32,experts=4,top_k=2 --seq 5"
    job += f" --batch {batch} --dtype f32 --numerics ieee --out {tmp_path} --pod"
    meshes = ["fsdp=4", f"fsdp=2,ep=2 {SENT}", f"fsdp=2,ep=2 {GATHERED}", f"ep=4 {GATHERED}"]
    alone, *spread = (
        np.load(podsim(*f"{job} {pod}".split())["written"][0])
        for pod in ["v5e-1", *(f"v5e-4 --mesh {mesh}" for mesh in meshes)]
    )
    for logits in spread:
        np.testing.assert_allclose(logits, alone, atol=1e-5)


def test_a_search_tries_tp_as_ep(podsim):
    job = "decode --model qwen3-30b-a3b,layers=2 --pod v6e-8 --mesh tp=8 --batch 256 --context 16"
    best = podsim("search", *job.split(), "--placement", "split")["plans"][0]
    assert "--tp-as-ep" in best["args"]
    assert best["time_s"] == podsim(*best["args"])["time_s"] < podsim(*job.split())["time_s"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--expert-skew 0.5", "0.5 is not between 1, an even load, and 4,"),
        ("--expert-skew 4.5", "4.5 is not between 1"),
        ("--expert-skew 2 --capacity-factor 1", "--expert-skew is for experts that drop no token"),
        ("--expert-dispatch gathr", "'gather'"),
        ("--mesh ep=4,tp=4 --tp-as-ep", "ep=4 x tp=4 does not divide 8 experts"),
    ],
)
def test_bad_flags_are_refused(podsim, flags, words):
    assert words in podsim.fails("prefill", "--model", MODEL, "--pod", "v5e-16", *flags.split())


def test_verify_puts_another_choice_of_experts_down_to_rounding(podsim):
    """Under tp the router's bf16 input rounds differently, which decides a near tie."""
    model = "layers=2,d_model=64,d_ff=64,heads=4,kv_heads=2,head_dim=16,vocab=99,experts=8,top_k=3"
    job = f"prefill --model {model} --seq 64 --batch 8 --pod v5e-8 --mesh ep=4,tp=2 --verify"
    message = podsim.fails(*job.split(), status=1)
    assert "top_k at layers[0:2].router, which gives other integers. Rounding alone" in message
    assert podsim(*job.split(), "--dtype", "f32", "--numerics", "ieee")["verify"]["passed"]
