"""Files that an earlier release shipped or wrote still open whole."""

import json
import re
import shlex
from pathlib import Path

import pytest

STORED = Path(__file__).resolve().parents[1] / "fixtures/0.1.0"
REPORTS = {
    "matmul.json": "matmul 'A[M_a,K_b] * B[K_b,N] -> C[M_a,N]' --dims M=64,K=128,N=32 --verify "
    "--pod generation.cfg --shape 2x4 --mesh a=2,b=4 --placement placement.txt "
    "--skip-zero-tiles 0",  # 0.1.0 reported zero_tile_share without being asked
    "train.json": "train --model llama-3-8b --batch 8 --seq 256 "
    "--pod calibration.cfg --mesh fsdp=4",
    "calibrate.json": "calibrate timings.csv --pod v5e-4 --set chip.hbm_gib=32 --out {out}",
}


@pytest.fixture(autouse=True)
def _beside_the_files(monkeypatch):
    monkeypatch.chdir(STORED)


def assignments(name):
    """A pod file's keys and values, read without podsim."""
    text = re.sub("#.*", "", Path(name).read_text())
    groups, found = [], {}
    for key, value in re.findall(r"(\w+) = (\{|[^;]+)|\}", text):
        if value == "{":
            groups.append(key)
        elif not key:
            groups.pop()
        else:
            found[".".join([*groups, key])] = json.loads(value)
    return found


@pytest.mark.parametrize(
    ("name", "count"), [("generation.cfg", 67), ("with-base.cfg", 4), ("calibration.cfg", 24)]
)
def test_every_key_of_a_pod_file_has_its_stored_value(podsim, name, count):
    shape = ["--shape", "4x4"] if name == "generation.cfg" else []
    loaded = podsim("topo", "--pod", name, *shape)["hardware"]
    stored = {
        key: "true" if value is True else value
        for key, value in assignments(name).items()
        if key.split(".")[0] not in ("version", "base", "torus", "cloud")
    }
    assert len(stored) == count
    assert {key: loaded[key] for key in stored} == stored


def test_a_generation_file_keeps_its_rules(podsim):
    """Its torus and cloud keys are no hardware, so they show only in what they do."""
    rented, odd = (podsim("topo", "--pod", "generation.cfg", "--shape", s) for s in ("8x16", "3x3"))
    assert rented["hardware"]["slice.wrap"] == "y"
    assert ["is retired" in note for note in rented["notes"]] == [True] * 3 + [False]
    assert "rent" in " ".join(odd["notes"])


def test_a_calibration_still_knows_its_errors(podsim):
    run = "collective permute --bytes 1KiB --over x --time-only --pod calibration.cfg"
    accuracy = podsim(*run.split())["accuracy"]
    assert accuracy["error"] == assignments("calibration.cfg")["accuracy.collective.error"]
    assert "edited" not in accuracy["summary"]


@pytest.mark.parametrize(("name", "has_own"), [("generation.cfg", True), ("with-base.cfg", False)])
def test_errors_of_the_earlier_cost_model_are_said_to_be_so(podsim, name, has_own):
    notes = podsim("topo", "--pod", name, *(["--shape", "4x4"] if has_own else []))["notes"]
    assert ("earlier cost model" in " ".join(notes)) == has_own


def test_a_placement_file_gives_its_devices(podsim):
    flags = ["--pod", "v5e-8", "--mesh", "a=2,b=4", "--placement", "placement.txt"]
    listed = Path("placement.txt").read_text().split("version 1")[1].split()
    assert podsim("topo", *flags)["placement"] == listed


def keys_of(value, path=""):
    """Each key's path and type. The items of a list share one path."""
    if isinstance(value, dict):
        return {key for name in value for key in keys_of(value[name], f"{path}.{name}")}
    if isinstance(value, list):
        return {(path, "list")} | {key for item in value for key in keys_of(item, f"{path}[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_still_has_every_stored_key(podsim, tmp_path, name):
    stored = json.loads(Path(name).read_text())
    today = podsim(*(word.format(out=tmp_path / "a.cfg") for word in shlex.split(REPORTS[name])))
    messages = {(".notes[]", "str"), (".warnings[]", "str")}
    assert keys_of(stored) - keys_of(today) - messages == set()
    assert today["schema"] == stored["schema"]


STEP = ["train", "--model", "llama-3-8b", "--batch", "32", "--pod"]
MATMUL = ["matmul", "A[M,K] * B[K,N] -> C[M,N]", "--dims", "M=4096,K=4096,N=4096", "--pod"]


@pytest.fixture
def slow_steps(tmp_path):
    """The stored calibration, had its steps also shown 0.8 of v5e's program_efficiency."""
    efficiency = 0.8 * assignments("generation.cfg")["chip.program_efficiency"]
    line = f"chip = {{ program_efficiency = {efficiency};"
    (tmp_path / "steps.cfg").write_text(
        Path("calibration.cfg").read_text().replace("chip = {", line)
    )
    return tmp_path / "steps.cfg"


def test_a_calibration_of_steps_still_slows_steps_and_not_lone_matmuls(podsim, slow_steps):
    assert podsim.time_s(*MATMUL, slow_steps) == podsim.time_s(*MATMUL, "calibration.cfg")
    own, shipped = (assignments(f)["chip.mxu_efficiency"] for f in (slow_steps, "generation.cfg"))
    today = float(podsim("topo", "--pod", "v5e-4")["hardware"]["chip.mxu_efficiency"])
    report, efficiency = podsim(*STEP, slow_steps), today * own / shipped
    scaled = podsim(*STEP, "calibration.cfg", "--set", f"chip.mxu_efficiency={0.8 * efficiency}")
    assert report["time_s"] == pytest.approx(scaled["time_s"])
    assert report["time_s"] > 1.1 * podsim(*STEP, "calibration.cfg")["time_s"]
    notes = " ".join(report["notes"])
    assert all(words in notes for words in ("program_efficiency is retired", "calibrate' on its"))


def test_retired_keys_are_noted_and_not_written_again(podsim, slow_steps, tmp_path):
    retired = ["chip.attention_efficiency=0.5", "dcn.straggler_share=0.5"]
    report = podsim(*STEP, "v5e-16", "--slices", 2, *(f"--set={words}" for words in retired))
    assert report["time_s"] == podsim(*STEP, "v5e-16", "--slices", 2)["time_s"]
    assert sum("is retired" in note for note in report["notes"]) == 2
    hbm = ["--set", "chip.hbm_gib=16"]
    podsim("calibrate", "timings.csv", "--pod", slow_steps, *hbm, "--out", tmp_path / "new.cfg")
    assert "program_efficiency" not in (tmp_path / "new.cfg").read_text()
    assert podsim("topo", "--pod", tmp_path / "new.cfg")["notes"] == []
