"""Predictions against published timings of real TPUs, and what podsim says of its own errors."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MATMUL = ["matmul", "A[M,K] * B[K,N] -> C[M,N]", "--dims", "M=8,K=2048,N=2048", "--time-only"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--pod", "v5e-1"], "with sources left out of the fit)\n"),
        (["--pod", "v5e-1", "--set", "chip.hbm_gib=8"], "this has another chip.hbm_gib"),
        (["--pod", ROOT / "topologies/examples/fast-links.cfg"], "hardware and other wiring"),
        (["--pod", "v5e-16", "--wrap", "all"], "(they had at most 1) and other wiring"),
        (["--pod", "v4-4x4x8", "--twist"], "other wiring"),
        (["--pod", "v4-4x4x8_twisted"], "other wiring"),
        (["--pod", "v6e-1"], "this has new operands (most had --same-operands)"),
        (["--pod", "v6e-1", "--same-operands"], "with sources left out of the fit)\n"),
        (["--pod", "v5e-1", "--skip-zero-tiles", 0.5], "this has --skip-zero-tiles"),
        (["--pod", "v5e-1", "--overlap", "off"], "this has --overlap off"),
        (["--pod", "v5e-1", "--ideal"], "not measured, as --ideal"),
        (["--pod", "v5p-8"], "v5p has no measurements of 'matmul'"),
        (["--pod", "v3-8"], "unknown, as v3 has no measurements"),
    ],
)
def test_the_text_says_what_was_measured(podsim, flags, words):
    assert words in podsim.text(*MATMUL, *flags).split("\nAccuracy: ")[1]


def test_a_copy_of_a_built_in_file_claims_its_errors_only_for_its_hardware(podsim, tmp_path):
    def summary(text):
        (tmp_path / "mine.cfg").write_text(text.replace('"v5e"', '"mine"'))
        flags = ["--pod", tmp_path / "mine.cfg", "--shape", "1x1"]
        return podsim(*MATMUL, *flags)["accuracy"]["summary"]

    text = (ROOT / "topologies/v5e.cfg").read_text()
    assert "unlike" not in summary(text)
    assert "another chip.clock_mhz" in summary(text.replace("mhz = 1500", "mhz = 1700"))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("collective all-to-all --bytes 1MiB --pod v5p-128 --time-only", "uncertain, from only 2"),
        ("collective all-to-all --bytes 1MiB --pod v5e-4 --time-only", "collective (all-to-all)"),
        ("train --model llama-3-8b --batch 32 --pod v4-64", "uncertain, from only one model"),
        ("search decode --model llama-3-8b --batch 8 --pod v5e-4 --budget 2", "13 measured decode"),
    ],
)
def test_thin_evidence_is_called_so(podsim, command, words):
    assert words in podsim.text(*command.split()).split("\nAccuracy: ")[1]


@pytest.mark.parametrize("command", ["sweep collective", "compare"])
def test_many_runs_get_one_line(podsim, command):
    flags = ["all-gather", "--bytes", "1KiB,1MiB", "--pod", "v5e-4"]
    (line,) = podsim.text(*command.split(), *flags).split("\nAccuracy: ")[1:]
    assert line.count("8 measured collective runs on v5e") == 1
