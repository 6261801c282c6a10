"""Predictions against published timings of real TPUs, and what podsim says of its own errors."""

import csv
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import pytest

ROOT = Path(__file__).resolve().parents[2]
TIMINGS = ROOT / "measurements/tpu-times.csv"
# Lower one of these when its error falls.
MOST_ERROR = {"matmul": 0.062, "collective": 0.017, "train": 0.022, "decode": 0.067}
TITLES = {"Matmul": "matmul", "Collective": "collective", "Training": "train", "Decode": "decode"}
REFIT = "run measurements/refit.py, and rebuild"
MATMUL = ["matmul", "A[M,K] * B[K,N] -> C[M,N]", "--dims", "M=8,K=2048,N=2048", "--time-only"]


@pytest.fixture(scope="module")
def rows(podsim):
    def predict(row):
        report = podsim(*shlex.split(row["args"]))
        return row | {
            "report": report,
            "error": abs(report["time_s"] / float(row["measured_s"]) - 1),
        }

    with TIMINGS.open(newline="") as file, ThreadPoolExecutor(2) as pool:
        return list(pool.map(predict, csv.DictReader(file)))


def errors(rows, kind, chip="all"):
    return [row["error"] for row in rows if row["kind"] == kind and chip in ("all", row["chip"])]


@pytest.mark.slow
@pytest.mark.parametrize("kind", MOST_ERROR)
def test_no_error_gets_worse(rows, kind):
    assert mean(errors(rows, kind)) <= MOST_ERROR[kind]


@pytest.mark.slow
def test_runs_that_really_happened_fit(rows):
    assert [row["args"] for row in rows if not row["report"]["fits"]] == []


@pytest.mark.slow
def test_each_report_states_its_true_error(rows):
    for row in rows:
        stated, found = row["report"]["accuracy"], errors(rows, row["kind"], row["chip"])
        assert (stated["kind"], stated["generation"]) == (row["kind"], row["chip"])
        assert stated["timings"] == len(found), REFIT
        assert stated["error"] == pytest.approx(mean(found), abs=0.002), REFIT


@pytest.mark.slow
def test_the_manual_states_the_true_errors(rows):
    manual = (ROOT / "docs/accuracy.md").read_text()
    table = re.findall(r"(?m)^\| \**(\w*)\** \| (\w+) \| (\d+) \| ([\d.]+)% ", manual)
    assert {title for title, *_ in table} == {*TITLES, ""}
    kind = None
    for title, chip, count, percent in table:
        kind = TITLES.get(title, kind)
        found = errors(rows, kind, chip)
        assert len(found) == int(count), REFIT
        assert mean(found) == pytest.approx(float(percent) / 100, abs=0.002), REFIT


@pytest.mark.slow
def test_calibrate_gives_the_shipped_constants_again(podsim):
    """On v4 alone, whose timings are quick to run."""
    report = podsim("calibrate", TIMINGS, "--pod", "v4")
    assert len(report["constants"]) >= 8
    for constant in report["constants"]:
        assert constant["fitted"] == pytest.approx(constant["before"], rel=0.02), REFIT
    stated = podsim(*MATMUL, "--pod", "v4-1x1x1")["accuracy"]["held_out_error"]
    assert stated == pytest.approx(report["errors"]["matmul"]["model_held_out"], abs=0.002), REFIT


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--pod", "v5e-1"], "on 23 measured matmul runs on v5e\n"),
        (["--pod", "v5e-1", "--set", "chip.hbm_gib=8"], "without these changes to the pod"),
        (["--pod", "v5e-1", "--ideal"], "not measured, as --ideal"),
        (["--pod", "v5p-8"], "v5p has no measurements of 'matmul'"),
        (["--pod", "v3-8"], "unknown, as v3 has no measurements"),
    ],
)
def test_the_text_says_what_was_measured(podsim, flags, words):
    assert words in podsim.text(*MATMUL, *flags).split("\nAccuracy: ")[1]
