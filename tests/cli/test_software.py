"""--software: the stack's constants, where they come from, and what they add to a time."""

import pytest

MATMUL = ["matmul", "A[I,J] * B[J,K] -> C[I,K]", "--dims", "I=256,J=256,K=256", "--time-only"]


def stack(podsim, *flags, pod="v5e-4"):
    hardware = podsim("topo", "--pod", pod, *flags)["hardware"]
    return hardware["software.name"], hardware["software.host_us_per_run"]


def test_the_host_time_is_added_once_and_counted_as_the_hosts(podsim):
    plain = podsim(*MATMUL)
    served = podsim(*MATMUL, "--software", "sglang-jax", "--set", "software.host_us_per_run=250")
    assert (plain["pod"]["software"], served["pod"]["software"]) == ("tuned-jax", "sglang-jax")
    assert served["time_s"] == pytest.approx(plain["time_s"] + 250e-6)
    assert served["time"]["host_s"] == pytest.approx(250e-6)
    assert "waiting for the software" in podsim.text(*MATMUL, "--software", "sglang-jax")
    assert podsim.time_s(*MATMUL[:-1], "--ideal", "--software", "sglang-jax") == podsim.time_s(
        *MATMUL[:-1], "--ideal"
    )


def test_a_file_takes_what_it_leaves_out_from_its_base(podsim, tmp_path):
    mine = tmp_path / "mine.cfg"
    mine.write_text('base = "sglang-jax";')
    server_us = stack(podsim, "--software", "sglang-jax")[1]
    assert server_us > 0
    assert stack(podsim, "--software", mine) == (str(mine), server_us)
    mine.write_text('software = { name = "mine"; host_us_per_run = 7; };')
    assert stack(podsim, "--software", mine) == ("mine", 7)
    assert "software: mine" in podsim.text(*MATMUL[:-1], "--software", mine, ranks=2)


def test_ones_own_stack_is_one_untimed_trait_and_no_change_of_hardware(podsim, tmp_path):
    mine = tmp_path / "mine.cfg"
    mine.write_text('base = "sglang-jax"; software = { name = "mine"; };')
    report = podsim(*MATMUL, "--pod", "v5e-1", "--software", mine)
    assert report["accuracy"]["untimed"] == ["the software mine"]


def test_a_pod_files_constants_are_only_for_the_stack_that_it_names(podsim, tmp_path):
    pod = tmp_path / "pod.cfg"
    pod.write_text('base = "v5e"; software = { name = "sglang-jax"; host_us_per_run = 7; };')
    assert stack(podsim, pod=pod) == ("sglang-jax", 7)
    assert stack(podsim, "--software", "sglang-jax", pod=pod) == ("sglang-jax", 7)
    assert stack(podsim, "--software", "tuned-jax", pod=pod) == ("tuned-jax", 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chip = { hbm_gib = 1; };", "bad.cfg:1: chip.hbm_gib is not a key of the group"),
        ('\nbase = "sglang-jx";', "bad.cfg:2: base: unknown software 'sglang-jx'"),
        ("software = { host_us_per_run = -1; };", "bad.cfg:1: software.host_us_per_run"),
    ],
)
def test_a_bad_file_is_named_by_its_line(podsim, tmp_path, text, message):
    (tmp_path / "bad.cfg").write_text(text)
    assert message in podsim.fails("topo", "--software", tmp_path / "bad.cfg")


def test_a_misspelt_stack_gets_a_suggestion(podsim):
    assert "did you mean 'sglang-jax'" in podsim.fails("topo", "--software", "sglang_jax")


LAYERS, BATCH, CONTEXT = 3, 32, 4096
SIZES = f"layers={LAYERS},d_model=1024,d_ff=1024,heads=8,head_dim=128,vocab=128"
DECODE = ["decode", "--batch", BATCH, "--context", CONTEXT, "--ideal", "--overlap", "off"]


@pytest.mark.parametrize(
    ("model", "mesh", "sequences"),
    [
        (f"{SIZES},kv_heads=4", ["tp=4"], BATCH),
        (f"{SIZES},kv_heads=4", ["dp=2,fsdp=2"], BATCH // 4),
        (f"{SIZES},kv_heads=1", ["tp=4", "--shard-cache"], BATCH // 4),
        (f"deepseek-v2-lite,layers={LAYERS}", ["tp=4"], BATCH),
    ],
)
def test_each_layer_starts_once_on_each_sequence_of_a_device(podsim, model, mesh, sequences):
    run = [*DECODE, "--model", model, "--pod", "v5e-4", "--mesh", *mesh]
    added_s = podsim.time_s(*run, "--set", "software.us_per_sequence=10") - podsim.time_s(*run)
    assert added_s == pytest.approx(LAYERS * sequences * 10e-6, rel=1e-3)


def test_at_half_the_efficiency_the_cache_takes_twice_as_long_to_read(podsim):
    run = [*DECODE, "--model", f"{SIZES},kv_heads=8", "--pod", "v5e-1"]
    run += ["--set", "chip.hbm_gbytes_per_s=100"]
    added_s = podsim.time_s(*run, "--set", "software.attention_efficiency=0.5") - podsim.time_s(
        *run
    )
    cache_bytes = LAYERS * BATCH * CONTEXT * 8 * 128 * 2 * 2
    assert added_s == pytest.approx(cache_bytes / 100e9, rel=0.02)
