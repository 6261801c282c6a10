"""Predictions against published timings of real TPUs, and what podsim says of its own errors."""

import importlib
import math
import re
import shlex
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = (ROOT / "docs/accuracy.md").read_text()
REFIT = "run measurements/refit.py, and rebuild"
MATMUL = ["matmul", "A[M,K] * B[K,N] -> C[M,N]", "--dims", "M=8,K=2048,N=2048", "--time-only"]
# Mean errors with each run's group left out of the fit. Lower one of these when its error falls.
MOST_ERROR = {
    ("program-times", "run"): 0.155,
    ("more-times", "collective"): 0.31,
    ("more-times", "train"): 0.14,
    ("more-times", "prefill"): 0.065,
    ("more-times", "decode"): 0.19,
    ("memory", "memory"): 0.06,
    ("tpu-times", "matmul"): 0.1,
    ("tpu-times", "collective"): 0.055,
    ("tpu-times", "train"): 0.08,
    ("tpu-times", "decode"): 0.075,
    ("kernel-times", "splash-forward"): 0.205,
    ("kernel-times", "splash-backward"): 0.12,
    ("kernel-times", "grouped-matmul"): 0.17,
    ("kernel-times", "xla-ragged-dot"): 0.205,
}


@pytest.fixture(scope="module")
def fit():
    """The modules of measurements/."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "measurements")
        names = "constants", "ranges", "refit", "regression", "timings", "write_up"
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})


@pytest.fixture(scope="module")
def left_out(fit):
    """Every run, predicted once by the constants that were fitted without its fold."""
    runs, by_fold = fit.timings.read_timings(), fit.constants.read_folds()
    folds = fit.timings.folds_of(runs)
    reports = fit.refit.predict(runs, [by_fold[fold] for fold in folds])
    outcomes = list(map(fit.ranges.outcome_of, runs, folds, reports))
    return SimpleNamespace(outcomes=outcomes, reports=reports)


def errors_of(left_out, kind, table=None):
    own = [o for o in left_out.outcomes if o.timing.kind == kind]
    return [abs(o.ratio - 1) for o in own if table in (None, o.timing.table)]


@pytest.mark.slow
def test_no_left_out_error_gets_worse(left_out):
    cells = {(o.timing.table, o.timing.kind) for o in left_out.outcomes}
    errors = {(table, kind): mean(errors_of(left_out, kind, table)) for table, kind in cells}
    assert {cell: error for cell, error in errors.items() if error > MOST_ERROR[cell]} == {}


@pytest.mark.slow
def test_the_manual_and_the_readme_state_the_true_errors(fit, left_out):
    kinds = {title: kind for kind, title in fit.write_up.TITLES.items()}
    rows = re.findall(r"(?m)^\| `(.*)\.csv` \| (.*?) \| (\d+) \| \d+ \| \S+ \| (\S+)% \|", MANUAL)
    assert sum(int(count) for _, _, count, _ in rows) == len(left_out.outcomes), REFIT
    for table, title, _, percent in rows:
        found = mean(errors_of(left_out, kinds[title], table))
        assert float(percent) / 100 == pytest.approx(found, abs=0.005), REFIT
    readme = " ".join((ROOT / "README.md").read_text().lower().split())
    for kind in fit.ranges.KINDS:
        stated = re.search(rf"(\d+)% for {fit.write_up.TITLES[kind].lower()}", readme)[1]
        assert int(stated) / 100 == pytest.approx(mean(errors_of(left_out, kind)), abs=0.01), REFIT


@pytest.mark.slow
def test_each_report_states_its_true_error_and_four_runs_in_five_are_in_range(fit, left_out):
    for outcome, report in zip(left_out.outcomes, left_out.reports, strict=True):
        stated = report["accuracy"]
        if stated["kind"] != outcome.timing.kind:
            continue
        found = errors_of(left_out, stated["kind"])
        assert stated["timings"] == len(found), REFIT
        assert stated["held_out_error"] == pytest.approx(mean(found), abs=0.005), REFIT
        assert not set(stated["untimed"]) & set(stated["traits"]), REFIT
    inside = fit.ranges.are_in_range(left_out.outcomes)
    assert 0.75 <= mean(inside.values()) <= 0.88


def test_a_group_lies_in_one_fold(fit):
    runs = fit.timings.read_timings()
    pairs = set(zip((run.group for run in runs), fit.timings.folds_of(runs), strict=True))
    assert len(pairs) == len({run.group for run in runs})
    assert len({fold for _, fold in pairs}) == len(fit.constants.read_folds())


def test_the_fit_shares_a_constant_until_the_timings_tell_generations_apart(fit):
    """Three generations have a rate, which is 0.8, 0.8 and 0.5, and one that nothing shows."""
    rates = np.repeat([0.8, 0.8, 0.5], 20)
    noise = np.random.default_rng(0).laplace(0, 0.01, len(rates))
    problem = fit.regression.Problem(
        misses=np.log(rates / 0.9) + noise,
        slopes=-np.repeat(np.eye(3, 4), 20, axis=0),
        weights=np.ones(len(rates)),
        origin=np.log(np.full(4, 0.9)),
        typical=np.log(np.full(4, 0.9)),
        least=np.full(4, -9),
        most=np.zeros(4),
        design=math.log(1.2) * np.column_stack([[1, 1, 1, 0], np.eye(4)]),
        is_departure=np.array([False, True, True, True, False]),
    )
    terms = fit.regression.solve(problem)
    found = np.exp(fit.regression.logs_at(problem, terms))
    assert found == pytest.approx([0.8, 0.8, 0.5, 0.9], rel=0.02)
    assert found[0] == found[1]
    uncertainties = fit.regression.uncertainties(problem, terms)
    assert (uncertainties[0] < 0.2, uncertainties[-1]) == (True, 1)


@pytest.mark.parametrize(
    ("flags", "untimed"),
    [
        ("--pod v5e-1", []),
        ("--pod v6e-1 --same-operands", []),
        ("--pod v5e-1 --set chip.clock_mhz=900", ["another chip.clock_mhz"]),
        ("--pod v5e-1 --skip-zero-tiles 0.5 --overlap off", ["--skip-zero-tiles", "--overlap off"]),
        ("--pod v5e-16 --wrap all", ["more chips (they had at most 1)", "other wiring"]),
        ("--pod v4-4x4x8_twisted", ["more chips (they had at most 1)", "other wiring"]),
        ("--pod v2-1x1", ["another generation (v2)"]),
    ],
)
def test_each_untimed_trait_is_named_and_widens_the_range(podsim, flags, untimed):
    report = podsim(*MATMUL, *flags.split())
    stated, known = report["accuracy"], podsim("topo", "--pod", "v5e-1")["hardware"]
    assert stated["untimed"] == untimed
    own, further = (math.log1p(known[f"accuracy.{k}spread"]) for k in ("matmul.", "untimed_"))
    factor = math.exp(math.sqrt(own**2 + len(untimed) * further**2))
    wanted = [report["time_s"] / factor, report["time_s"] * factor]
    assert [stated["low_s"], stated["high_s"]] == pytest.approx(wanted)
    line = podsim.text(*MATMUL, *flags.split()).split("\nAccuracy: ")[1]
    assert re.match(r"expect [\d.]+ us to [\d.]+ us on a real pod", line)
    assert all(words in line for words in untimed)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("collective broadcast --bytes 1MiB --pod v5e-4 --time-only", "collective (broadcast)"),
        ("collective all-gather --bytes 1MiB --pod v5e-4 --time-only --network switch", "network"),
        ("prefill --model mixtral-8x7b --pod v6e-8 --mesh pp=2,tp=4", "experts and a pipeline"),
        ("search decode --model llama-3-8b --batch 8 --pod v5e-4 --budget 2", "% shorter to "),
        ("jobs 'decode --model gpt2 --chips 0-3' --pod v5e-8", "several jobs"),
        ("train --model llama-3-8b --batch 32 --pod v4-64 --ideal", "not measured, as --ideal"),
    ],
)
def test_the_text_says_what_is_new(podsim, command, words):
    assert words in podsim.text(*shlex.split(command)).split("\nAccuracy: ")[1].splitlines()[0]


def test_a_pod_file_claims_the_narrow_range_only_for_timed_hardware(podsim, tmp_path):
    def untimed(text):
        (tmp_path / "mine.cfg").write_text(text)
        flags = ["--pod", tmp_path / "mine.cfg", "--shape", "1x1"]
        return podsim(*MATMUL, *flags)["accuracy"]["untimed"]

    text = (ROOT / "topologies/v5e.cfg").read_text()
    assert untimed(text) == []
    assert untimed(text.replace("mhz = 1500", "mhz = 1700")) == ["another chip.clock_mhz"]
    assert untimed(text.replace('"v5e"', '"mine"')) == [
        "another generation (mine)",
        "other hardware",
    ]


@pytest.mark.parametrize("command", ["sweep collective", "compare"])
def test_many_runs_get_one_line(podsim, command):
    flags = ["all-gather", "--bytes", "1KiB,1MiB", "--pod", "v5e-4"]
    (line,) = podsim.text(*command.split(), *flags).split("\nAccuracy: ")[1:]
    assert len(re.findall(r"expect times from \d+% shorter to \d+% longer", line)) == 1
