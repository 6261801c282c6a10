#!/usr/bin/env python3
"""Fits the constants of all generations to all the timings at once, and cross-validates the fit.

It rewrites the constants and errors in topologies/, folds.csv, and the figures of docs/accuracy.md
and the README. Rebuild afterwards, since the pod files are compiled in.
"""

import argparse
import pickle
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import regression
from constants import COMMON, Line, Slot, Values, read_line, settings_for, write_folds, write_line
from joint_fit import JointFit
from ranges import outcome_of
from regression import Floats
from timings import FOLDS, Report, Timing, folds_of, in_parallel, ratio_of, read_timings, run
from write_up import Score, replace_table, write_scores

# The timings identify a constant if they narrow its prior to this share of its spread.
MOST_UNCERTAINTY = 0.5


def predict(timings: Sequence[Timing], values: Sequence[Values]) -> list[Report]:
    pairs = zip(timings, values, strict=True)
    return in_parallel(lambda pair: run(pair[0], settings_for(*pair)), pairs)


def cross_validate(fit: JointFit, values: Values) -> list[Score]:
    timings, folds = fit.timings, folds_of(fit.timings)
    by_fold = [fit.values_at(fit.solve_without([f == k for f in folds])) for k in range(FOLDS)]
    by_source = {
        source: fit.values_at(fit.solve_without([t.source == source for t in timings]))
        for source in {timing.source for timing in timings}
    }
    write_folds(by_fold)
    reports = zip(
        predict(timings, [values] * len(timings)),
        predict(timings, [by_fold[fold] for fold in folds]),
        predict(timings, [by_source[timing.source] for timing in timings]),
        strict=True,
    )
    return [
        Score(ratio_of(timing, fitted), outcome_of(timing, fold, left_out), ratio_of(timing, other))
        for timing, fold, (fitted, left_out, other) in zip(timings, folds, reports, strict=True)
    ]


def source_of_prior(slot: Slot) -> str:
    """A comment that the fit did not write says where the prior came from, and is kept."""
    line = read_line(slot)
    if not line or line.comment == "assumed":
        return ""
    kept = re.search("; prior: .*", line.comment)
    return kept[0] if kept else "" if line.is_fitted else f"; prior: {line.comment}"


def write_constants(fit: JointFit, terms: Floats) -> Iterator[list[object]]:
    """Also gives a row of the manual's table for each key that the timings show."""
    uncertainties = dict(zip(fit.terms, regression.uncertainties(fit.problem, terms), strict=True))
    for slot in (slot for slot in fit.terms if not slot.is_generation):
        value, shown = fit.value_of(slot, terms), fit.rows_that_show(slot)
        groups = len({timing.group for timing in shown})
        is_identified = uncertainties[slot] <= MOST_UNCERTAINTY
        verdict = f"fitted to {len(shown)} timings" if is_identified else "not identified"
        write_line(slot, Line(value, verdict + source_of_prior(slot)))
        apart = []
        for own in (own for own in fit.slots if own.key == slot.key and own.is_generation):
            own_value = fit.value_of(own, terms)
            if own_value == value:
                write_line(own, None)
                continue
            write_line(own, Line(own_value, f"fitted to {len(fit.rows_that_show(own))} timings"))
            apart.append(f"{own.file} {own_value:g}")
        within = fit.priors[slot.key].spread ** uncertainties[slot] - 1
        stack = "" if slot.file == COMMON else f" of {slot.file.split('/')[1]}"
        shown_verdict = f"Fitted, within {within:.0%}" if is_identified else "Not identified"
        if value in (fit.priors[slot.key].least, fit.priors[slot.key].most):
            shown_verdict = "At its limit"
        yield [f"`{slot.key}`{stack}", f"{value:g}", shown_verdict, groups, ", ".join(apart)]


def write_all(fit: JointFit) -> None:
    terms = regression.solve(fit.problem)
    scores = cross_validate(fit, fit.values_at(terms))
    headings = ["Constant", "Value", "Verdict", "Groups that show it", "Generations apart"]
    print(replace_table([headings, *write_constants(fit, terms)]))
    print(write_scores(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FILE",
        help="keep the slopes here, and measure again only those of runs whose time has changed",
    )
    kept = parser.parse_args().keep
    fit = JointFit(read_timings())
    fit.settle(pickle.loads(kept.read_bytes()) if kept and kept.exists() else None)
    if kept:
        kept.write_bytes(pickle.dumps(fit))
    write_all(fit)


if __name__ == "__main__":
    main()
