"""What the reports of train, prefill and decode say, and that their advice is true."""

import random
import re

import numpy as np
import pytest
from pytest import approx

TRAIN = ["train", "--model", "llama-3-8b", "--seq", 4096, "--pod", "v5e-16"]
DECODE = ["decode", "--model", "llama-3-8b", "--context", 4096, "--pod", "v5e-4"]


def with_flags(words, change):
    """The words, with the change's flags in place of any that they have."""
    flags = dict(
        re.findall(r"(--[\w-]+) ?([^- ]\S*|)", " ".join(map(str, words[1:])) + " " + change)
    )
    return [words[0], *(word for pair in flags.items() for word in pair if word)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            with_flags(TRAIN, "--seq 1024 --batch 128 --remat minimal"),
            ["--batch", "--remat full", "--accumulate", "--pod"],
        ),
        (
            [*TRAIN, "--batch", 16, "--mesh", "dp=2,fsdp=8"],
            ["--shard-optimizer", "--offload optimizer", "--mesh fsdp=16"],
        ),
        (
            [*TRAIN, "--batch", 16, "--mesh", "dp=2,fsdp=8", "--offload", "layer_input"],
            ["--offload layer_input,optimizer"],
        ),
        ([*DECODE, "--batch", 128], ["--batch", "--kv-dtype int8", "--pod"]),
    ],
)
def test_each_remedy_makes_the_plan_fit(podsim, words, expected):
    report = podsim(*words)
    changes = [remedy["change"] for remedy in report["remedies"]]
    assert not report["fits"] and "DOES NOT FIT, by" in podsim.text(*words)
    assert [part for part in expected if not any(part in change for change in changes)] == []
    for change in changes:
        assert podsim(*with_flags(words, change))["fits"], change


@pytest.mark.parametrize(("words", "unit"), [(TRAIN, 16), (DECODE, 1)])
def test_the_largest_batch_fits_and_the_next_does_not(podsim, words, unit):
    (largest,) = {podsim(*words, "--batch", batch)["largest_batch"] for batch in (16, 4096)}
    assert podsim(*words, "--batch", largest)["fits"]
    assert not podsim(*words, "--batch", largest + unit)["fits"]


def test_the_parts_add_up(podsim):
    flags = "--batch 32 --slices 2 --mesh dp=2,fsdp=4,tp=4 --offload layer_input"
    report = podsim(*TRAIN, *flags.split())
    assert sum(report["memory"].values()) == report["hbm_peak_bytes"]
    assert report["memory"]["optimizer_bytes"] == approx(8 * report["params"] / 16, rel=0.01)
    # Of 32 layers' inputs, one is in use and two are on their way.
    assert report["memory"]["saved_activations_bytes"] <= 3 * report["offloaded_bytes"] / 32
    assert report["offloaded_bytes"] == 32 * (32 * 4096 * 4096 * 2) // 32
    rows = {row["over"]: row for row in report["communication"]}
    assert [rows[over]["network"] for over in ("dp", "fsdp", "tp")] == ["DCN", "ICI", "ICI"]
    assert sum(row["exposed_s"] for row in rows.values()) == approx(report["time"]["network_s"])
    assert report["tokens_per_s"] == approx(32 * 4096 / report["time_s"])
    assert report["mfu"] == approx(report["tflops_per_s_per_chip"] / 197, rel=0.005)


def test_offloading_takes_the_time_of_the_hosts_link(podsim):
    words = [*TRAIN, "--batch", 16, "--offload", "layer_input", "--set"]
    fast, slow = (podsim(*words, f"host.pcie_gbytes_per_s_per_chip={rate}") for rate in (1e3, 0.1))
    both_ways_s = 2 * slow["offloaded_bytes"] / 0.1e9
    assert (fast["time"]["host_s"], slow["bound"]) == (approx(0, abs=1e-3), "host")
    assert slow["time_s"] == approx(both_ways_s, rel=0.02)


def test_accumulation_sums_the_gradients_over_dp_once(podsim):
    def dcn_bytes(steps):
        report = podsim(*TRAIN, "--batch", 256, "--slices", 4, "--accumulate", steps)
        return sum(row["bytes"] for row in report["communication"] if row["network"] == "DCN")

    assert dcn_bytes(4) == approx(dcn_bytes(1), rel=0.01)


def test_a_window_bounds_the_cache_and_the_attention(podsim):
    words = ["--model", "mistral-7b-v0.1", "--pod", "v5p-1x1x1", "--batch", 1]
    assert podsim("decode", *words, "--context", 32768)["memory"]["kv_cache_bytes"] == 4096 * 131072
    seq, window = 16384, 4096
    weights = 2 * seq * (7241732096 - 2 * 32000 * 4096)
    attention = 32 * 4 * 4096 * (seq * window - window**2 / 2)
    assert podsim("prefill", *words, "--seq", seq)["flops"] == approx(weights + attention, rel=1e-4)


def test_one_token_reads_only_the_experts_that_it_chose(podsim):
    words = "decode --model mixtral-8x7b --pod v5p-1x1x1 --batch 1 --context 16 --ideal"
    report = podsim(*words.split())
    read_bytes = report["hbm_utilisation"] * report["time_s"] * 2.765e12
    assert read_bytes == approx(2 * report["active_params"], rel=0.03)


@pytest.mark.parametrize("seed", range(12))
def test_sizes_that_do_not_divide_change_no_value(podsim, tmp_path, seed):
    draw = random.Random(seed)
    model = (
        f"layers=2,d_model={draw.choice([6, 10, 14])},d_ff={draw.choice([5, 9, 18])},heads=4,"
        f"kv_heads={draw.choice([1, 2, 4])},head_dim=4,vocab={draw.choice([3, 11, 37])},"
        f"gated_mlp={seed % 2},tied={draw.randrange(2)},window={draw.choice([0, 3])}"
    )
    verb = "prefill" if seed % 3 == 0 else "train"
    axes = draw.sample(["dp", "fsdp", "cp", "tp"], 2)
    words = f"{verb} --model {model} --seq 12 --batch 8 --dtype f32 --numerics ieee".split()
    meshes = [["v5e-1", "dp=1"], ["v5e-8", f"{axes[0]}=2,{axes[1]}=4"]]
    flags = ["--threads", 1, *(["--steps", 2] if verb == "train" else [])]
    alone, sharded = (
        podsim(*words, *flags, "--pod", pod, "--mesh", mesh, "--out", tmp_path / pod)["written"][0]
        for pod, mesh in meshes
    )
    assert np.load(sharded) == approx(np.load(alone), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("flags", [[], ["--accumulate", 2, "--mesh", "dp=2,fsdp=2"]])
def test_training_holds_16_bytes_a_parameter(podsim, flags):
    report = podsim(
        *with_flags(TRAIN, "--pod v5p-8 --seq 16 --batch 8"), *flags, "--overlap", "off"
    )
    assert report["hbm_peak_bytes"] == approx(16 * report["params"] / (2 if flags else 4), rel=0.12)


def test_a_larger_pod_that_is_advised_exists(podsim):
    words = with_flags(TRAIN, "--model llama-3.1-405b --pod v5e-256 --batch 1024")
    (change,) = (r["change"] for r in podsim(*words)["remedies"] if "--pod" in r["change"])
    assert "--slices" in change and podsim(*with_flags(words, change))["fits"]


def test_offloading_is_limited_by_the_hosts_memory(podsim):
    words = [*TRAIN, "--batch", 16, "--offload", "layer_input", "--set"]
    roomy, tight = (podsim(*words, f"host.memory_gib_per_chip={gib}") for gib in (1, 0.9))
    assert (roomy["fits_host"], tight["fits_host"]) == (True, False)
    assert "offloads 1.00 GiB" in tight["warnings"][0]


def test_a_server_keeps_its_pipeline_full(podsim):
    piped = podsim(*DECODE, "--batch", 64, "--mesh", "pp=4", "--ideal")
    alone = podsim(*with_flags(DECODE, "--pod v5e-1 --batch 16"), "--ideal")
    assert piped["time_per_token_s"] == approx(alone["time_s"], rel=0.1)
    assert piped["time_s"] == approx(alone["time_s"] * 7 / 4, rel=0.1)


@pytest.mark.parametrize("family", ["gpt2", "biases=1,qkv_biases=1"])
def test_verify_passes_biases_whose_gradients_are_noise(podsim, family):
    model = f"{family},layers=2,d_model=64,d_ff=128,heads=4,vocab=128"
    step = "--seq", 16, "--batch", 8, "--pod", "v5e-8", "--mesh", "fsdp=2,cp=2,tp=2"
    exact = "--dtype", "f32", "--numerics", "ieee"
    assert podsim("train", "--model", model, *step, *exact, "--verify")["verify"]["passed"]


def test_replicas_within_a_slice_are_offered_for_sharding_when_stages_span_the_slices(podsim):
    pod = "--pod", "v5e-4", "--slices", 2, "--mesh", "pp=2,dp=2,tp=2"
    model = "llama-3-8b,vocab=32000"
    text = podsim.text("train", "--model", model, *pod, "--seq", 128, "--batch", 4)
    assert "--mesh pp=2,fsdp=2,tp=2" in text
