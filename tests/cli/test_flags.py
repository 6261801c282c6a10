"""No flag passes in silence: it has an effect, or gets a warning, or is refused with advice."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = Path(__file__).with_name("programs")
MATMUL = "matmul A[I_x,J_y]*B[J_y,K]->C[I_x,K] --dims I=8,J=8,K=8 --pod v5e-4"
LOCAL_MATMUL = "matmul A[I_x,J]*B[J,K]->C[I_x,K] --dims I=8,J=8,K=8 --pod v5e-4"
COLLECTIVE = "collective all-reduce --bytes 64 --pod v5e-4"
MODEL = "--model layers=1,d_model=8,d_ff=8,heads=4,vocab=8 --pod v5e-4 --batch 4"
TRAIN = f"train {MODEL} --seq 4"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (f"{MATMUL} --time-only", "--seed 1"),
        (f"{MATMUL} --time-only", "--numerics ieee"),
        (f"{MATMUL} --time-only", "--out nowhere"),
        (f"{MATMUL} --dump partition", "--out nowhere"),
        (f"{MATMUL} --dump liveness", "--verify"),
        (f"{MATMUL} --dump fuse", "--overlap off"),
        (MATMUL, "--set dcn.latency_us=1"),
        ("topo --set chip.hbm_gib=1", "--set chip.hbm_gib=2"),
        (LOCAL_MATMUL, "--algorithm ring"),
        (LOCAL_MATMUL, "--engine messages"),
        (COLLECTIVE, "--kernel scalar"),
        (f"run {PROGRAMS}/elementwise.mlir --pod v5e-1", "--skip-zero-tiles 0.5"),
        (f"run {PROGRAMS}/loop.mlir --pod v5e-4", "--trips 3"),
        (TRAIN, "--kernel scalar"),
        (f"decode {MODEL}", "--attention dense"),
        (f"{TRAIN} --dump read", "--tokens 1T"),
        (f"{TRAIN} --dump read", "--in none.npy"),
        (f"{TRAIN} --remat minimal", "--save q"),
        (f"{TRAIN} --values --optimizer none", "--learning-rate 1"),
        (f"search {TRAIN} --mesh tp=4 --placement jax --budget 1", "--steps 2"),
        (f"sweep {MATMUL}", "--seed 1"),
    ],
)
def test_a_flag_that_can_have_no_effect_gets_a_warning(podsim, command, flag):
    (warning,) = podsim(*command.split(), *flag.split())["warnings"]
    assert f", so {flag.split()[0]}" in warning and warning.endswith("changes nothing")


@pytest.mark.parametrize(
    "command",
    [
        f"{MATMUL} --seed 1 --numerics ieee --kernel scalar --algorithm ring --engine messages",
        f"{MATMUL} --dump schedule --overlap off",
        f"{COLLECTIVE} --slices 2 --set dcn.latency_us=1",
        f"run {PROGRAMS}/halving.mlir --pod v5e-1 --time-only --trips 3",
        f"{TRAIN} --remat minimal --save q,context --steps 2 --learning-rate 1",
    ],
)
def test_flags_that_have_an_effect_get_none(podsim, command):
    assert podsim(*command.split())["warnings"] == []


def test_a_seed_is_idle_beside_inputs(podsim, tmp_path):
    np.save(tmp_path / "in0.npy", np.ones((4, 32), np.float32))
    report = podsim(*COLLECTIVE.split(), "--in", tmp_path, "--seed", 1)
    assert report["warnings"] == ["the inputs come from --in, so --seed changes nothing"]


@pytest.mark.parametrize("command", [f"{MATMUL} --dump read", f"sweep {MATMUL} --csv"])
def test_remarks_that_the_output_has_no_place_for_go_to_standard_error(podsim, command):
    plain, idle = (podsim.run(*command.split(), *flag) for flag in ([], ["--seed", 1]))
    assert (idle.stdout, plain.stderr) == (plain.stdout, "")
    assert idle.stderr.startswith("Warning: ") and "--seed" in idle.stderr


@pytest.mark.parametrize("study", [["sweep"], ["search"]])
def test_csv_says_how_accurate_it_is(podsim, study):
    (row, *_) = csv.DictReader(io.StringIO(podsim.text(*study, *MATMUL.split(), "--csv")))
    assert row["accuracy"].startswith("expect ")
    assert row["accuracy"].endswith(podsim(*MATMUL.split())["accuracy"]["basis"])


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("train --seq-len 8", "did you mean '--seq'?"),
        ("decode --max_seq_len=8", "did you mean '--context'?"),
        ("decode --seq 8", "did you mean '--context'?"),
        ("prefill --context 8", "did you mean '--seq'?"),
        ("train --batch-size 8", "did you mean '--batch'?"),
        ("train --per_device_train_batch_size 8", "did you mean '--batch-per-device'?"),
        ("train --micro 2", "did you mean '--microbatches'?"),
        ("run --size 4", "did you mean '--sizes'?"),
        ("decode --tensor-parallel-size 4", "--mesh tp=4"),
        ("train --tp 4", "--mesh tp=4"),
        ("train --pp 4", "as a mesh axis"),
        ("train --ici_fsdp_parallelism=4", "take no dashes"),
        ("train --top 3", "it is for search"),
        ("topo --batch-size 4", "see 'podsim topo --help'"),
    ],
)
def test_flags_of_other_tools_and_commands_get_advice(podsim, words, advice):
    assert advice in podsim.fails(*words.split())


@pytest.mark.parametrize(
    ("words", "is_list"),
    [
        ("topo --pod v5e-4,v5e-8", True),
        ("decode --model gpt2 --batch 1..8", True),
        ("collective permute --bytes 1KiB..1MiB", True),
        ("topo --pod ../missing.cfg", False),
        ("decode --model gpt2 --mesh tp=3,dp=2", False),
    ],
)
def test_a_list_outside_a_sweep_is_pointed_to_one(podsim, words, is_list):
    assert ("'sweep'" in podsim.fails(*words.split())) == is_list


def test_a_long_latency_with_no_unit_gets_a_note(podsim):
    def notes(latency):
        return " ".join(podsim("decode", *MODEL.split(), "--latency", latency)["notes"])

    assert "write 20ms" in notes("20")
    assert "--latency" not in notes("20s") + notes("0.02")


@pytest.mark.parametrize("words", ["help tran", "tran --help", "search tran -h"])
def test_there_is_no_help_for_a_command_that_does_not_exist(podsim, words):
    assert "did you mean 'train'?" in podsim.fails(*words.split())


def test_help_for_a_search_has_its_commands_options_too(podsim):
    text = podsim.text("help", "search", "decode")
    assert "--budget N" in text and "--kv-dtype TYPE" in text
    assert text == podsim.text("search", "decode", "--pod", "v5e-4", "--help")
