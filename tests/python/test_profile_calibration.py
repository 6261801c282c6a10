"""One step that is traced on a small slice corrects the predictions for a large one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TRUTH = {"chip.mxu_efficiency": 0.68, "chip.hbm_efficiency": 0.6, "ici.link_efficiency": 0.57}
SETTINGS = [word for key, value in TRUTH.items() for word in ("--set", f"{key}={value}")]
LARGE = ["train", "--model", "llama-3-70b", "--batch", "256", "--shape", "16x16", "--pod"]


def podsim(*words):
    done = subprocess.run([os.environ["PODSIM"], *words, "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)


def test_a_traced_step_on_8_chips_predicts_another_model_on_256(tmp_path):
    script, trace, pod = (
        Path(__file__).parent / "scripts/traced_step.py",
        tmp_path / "t[1]",
        "m.cfg",
    )
    command = [sys.executable, "-m", "podsim", "--pod", "v5e-8", "--time-only", *SETTINGS]
    subprocess.run([*command, script, trace], timeout=200, check=True)
    report = podsim("calibrate", trace, "--out", tmp_path / pod)
    assert {c["key"]: c["fitted"] for c in report["constants"]} == pytest.approx(TRUTH, rel=0.04)
    true_s = podsim(*LARGE, "v5e", *SETTINGS)["time_s"]
    assert podsim(*LARGE, "v5e")["time_s"] < 0.8 * true_s
    assert podsim(*LARGE, tmp_path / pod)["time_s"] == pytest.approx(true_s, rel=0.03)
