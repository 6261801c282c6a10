"""The memory, traffic and work of long contexts and of training recipes, against closed forms."""

import pytest

D, FF, HEADS, KV_HEADS, HEAD, VOCAB, LAYERS = 1024, 4096, 8, 2, 128, 32768, 2
MODEL = (
    f"layers={LAYERS},d_model={D},d_ff={FF},heads={HEADS},kv_heads={KV_HEADS},head_dim={HEAD},"
    f"vocab={VOCAB},gated_mlp=1,tied=0"
)
ONE_CHIP = ["--model", MODEL, "--pod", "v5e-1", "--batch", 1]
KEY_AND_VALUE_BYTES = 2 * KV_HEADS * HEAD * 2


def long_context(podsim, verb, fields, *flags):
    size = ["--seq", 16 * 8192, "--batch", 1, "--pod", "v5e-16", "--mesh", "cp=16"]
    return podsim(verb, "--model", MODEL + fields, *size, *flags)


def permuted_bytes(report):
    """What one device sends to its neighbour in a step."""
    permutes = [each for each in report["collectives"] if each["op"] == "permute"]
    return sum(each["bytes"] * each["count"] for each in permutes)


@pytest.mark.parametrize("window", [1024, 8192, 20000])
def test_a_window_takes_only_the_keys_that_it_reaches(podsim, window):
    fields = f",window={window}"
    near = long_context(podsim, "train", fields)
    far = long_context(podsim, "train", fields, "--context-parallel", "gather-all")
    # The keys move in the forward pass and when it is recomputed, and their gradients move back.
    assert permuted_bytes(near) == 3 * LAYERS * window * KEY_AND_VALUE_BYTES
    assert near["flops"] == pytest.approx(far["flops"])
    assert near["time_s"] < far["time_s"]


def test_a_window_has_blocks_of_its_own(podsim):
    def time_s(fields, *words):
        return podsim.time_s("train", "--model", MODEL + fields, *ONE_CHIP[2:], *words)

    small, local = "forward=128x512,dkv=256x512", "local_forward=128x512,local_dkv=256x512"
    windowed = [time_s(",window=512", "--kernels", each) for each in (small, local, "tuned")]
    assert windowed[0] == windowed[1] != windowed[2]
    assert time_s("", "--kernels", local) == time_s("")
    settings = ["local_sa_block_q=128", "local_sa_block_q_dkv=256", "local_sa_block_kv=None"]
    assert local in podsim("train", *ONE_CHIP, *settings)["recipe"]["kernels"]


def test_whole_chunks_need_no_other_keys(podsim):
    report = long_context(podsim, "prefill", ",window=4096,chunked=1")
    assert not [each for each in report["collectives"] if "attention" in each["location"]]


def test_a_parallel_block_halves_the_traffic_over_tp(podsim):
    def traffic(fields):
        report = podsim("prefill", "--model", MODEL + fields, "--pod", "v5e-2x1", "--batch", 4)
        inside = [each for each in report["collectives"] if "layers" in each["location"]]
        return sum(each["bytes"] * each["count"] for each in inside)

    activation_bytes = 4 * 2048 * D * 2
    assert traffic("") == LAYERS * 4 * activation_bytes
    assert traffic(",parallel_block=1") == LAYERS * 2 * activation_bytes


def test_a_ring_passes_each_key_to_every_other_device(podsim):
    ring = long_context(podsim, "prefill", "", "--context-parallel", "ring")
    gather = long_context(podsim, "prefill", "")
    assert permuted_bytes(ring) == LAYERS * 15 * 8192 * KEY_AND_VALUE_BYTES
    assert ring["flops"] == pytest.approx(gather["flops"])
    assert ring["time_s"] == pytest.approx(gather["time_s"], rel=0.15)


def test_tiles_hold_a_part_of_the_logits(podsim):
    job = [
        "--model",
        MODEL.replace(f"d_ff={FF}", "d_ff=512"),
        "--pod",
        "v5e-1",
        "--batch",
        1,
        "--seq",
        32768,
    ]
    whole, tiled = (podsim("train", *job, "--vocab-tiles", tiles) for tiles in (1, 4))
    assert whole["memory"]["logits_bytes"] == 32768 * VOCAB * 2
    assert tiled["memory"]["logits_bytes"] <= whole["memory"]["logits_bytes"] / 4
    assert tiled["hbm_peak_bytes"] < whole["hbm_peak_bytes"] - 32768 * VOCAB
    assert tiled["flops"] == pytest.approx(whole["flops"])
    assert tiled["time_s"] > whole["time_s"]


@pytest.mark.parametrize(
    ("flags", "each"), [("", 8), ("--mu-dtype bf16", 6), ("--optimizer adafactor", 0)]
)
def test_the_bytes_of_a_parameters_moments(podsim, flags, each):
    report = podsim("train", *ONE_CHIP, "--seq", 16, *flags.split())
    assert report["memory"]["optimizer_bytes"] / report["params"] == pytest.approx(each, abs=0.02)


def test_bf16_gradients_save_two_bytes_a_parameter(podsim):
    job = [*ONE_CHIP[2:], "--model", "llama-3-8b,vocab=128", "--seq", 16]
    wide, narrow = (podsim("train", *job, "--grad-dtype", dtype) for dtype in ("f32", "bf16"))
    saved = wide["hbm_peak_bytes"] - narrow["hbm_peak_bytes"]
    assert saved == pytest.approx(2 * wide["params"], rel=0.05)


def test_muon_keeps_one_moment_and_deals_out_whole_matrices(podsim):
    job = ["--model", "llama-3-70b,layers=16", "--pod", "v5p-32", "--batch", 16, "--ideal"]
    adam, muon = (podsim("train", *job, "--optimizer", name) for name in ("adamw", "muon"))
    matrices = [(8192, 8192)] * 2 + [(1024, 8192)] * 2 + [(8192, 28672)] * 3
    saved = adam["memory"]["optimizer_bytes"] - muon["memory"]["optimizer_bytes"]
    assert saved == 4 * sum(rows * columns for rows, columns in matrices)
    # Each of the 16 devices has one layer, and an iteration is three matmuls.
    flops = 5 * sum(4 * rows * rows * columns + 2 * rows**3 for rows, columns in matrices)
    extra_s = muon["time"]["compute_s"] - adam["time"]["compute_s"]
    assert extra_s == pytest.approx(flops / 459e12, rel=0.1)
    assert muon["flops"] == pytest.approx(adam["flops"])


def test_layers_with_inputs_of_their_own_take_muon_but_no_prediction_layer(podsim):
    job = ["train", "--model", f"{MODEL},layer_input_dim=64", *ONE_CHIP[2:]]
    names = [array["name"] for array in podsim(*job, "--optimizer", "muon")["inputs"]]
    assert "nu of layer_projection" in names
    assert "nu of layers[0:2].input_gate" not in names
    assert "inputs of their own" in podsim.fails(*job, "--mtp-layers", 1)


def test_a_prediction_layer_adds_a_layer_a_projection_and_logits(podsim):
    deeper = ["--model", MODEL.replace(f"layers={LAYERS}", f"layers={LAYERS + 1}"), *ONE_CHIP[2:]]
    extra = (
        podsim("train", *ONE_CHIP, "--mtp-layers", 1)["flops"] - podsim("train", *deeper)["flops"]
    )
    assert extra == pytest.approx(6 * 2048 * (2 * D * D + D * VOCAB))


@pytest.mark.parametrize("flags", ["int4", "fp4", "int4 --dtype int8"])
def test_four_bit_weights_take_half_a_byte(podsim, flags):
    narrow, wide = (
        podsim("decode", *ONE_CHIP, "--context", 128, "--param-dtype", *words.split())
        for words in (flags, "int8")
    )
    assert narrow["memory"]["weights_bytes"] == pytest.approx(narrow["params"] / 2, rel=1e-3)
    assert wide["time_s"] / 2 < narrow["time_s"] < wide["time_s"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--vocab-tiles 12", "12 tiles do not divide a sequence of 2048 tokens; 4 would"),
        ("--mtp-layers 2 --seq 2", "need a sequence of more than 2 tokens"),
        ("--mu-dtype int8", "--mu-dtype: choose bf16 or f32"),
        ("--grad-dtype fp8", "--grad-dtype: choose bf16 or f32"),
        ("--param-dtype int4", "too coarse to train"),
        ("--context-parallel rung", "ring"),
    ],
)
def test_bad_recipes(podsim, flags, words):
    assert words in podsim.fails("train", *ONE_CHIP, *flags.split())


@pytest.mark.parametrize("dtype", ["int8", "fp8"])
def test_replicas_that_serve_in_8_bits_share_no_scale(podsim, dtype):
    job = "decode --model llama-3-8b --pod v5e-4 --mesh dp=4 --batch 8 --context 64"
    assert podsim(*job.split(), "--dtype", dtype)["collectives"] == []
