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
