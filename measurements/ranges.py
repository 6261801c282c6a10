"""From errors on runs that were left out of the fit to the ranges that reports give."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from timings import Report, Timing, ratio_of

COVERAGE = 0.8
FEWEST_GROUPS = 4  # a kind of step with fewer borrows the errors of training too
LEAST_WIDENING = math.log(1.1)
KINDS = ("matmul", "collective", "train", "prefill", "decode", "run", "memory")


class Outcome(NamedTuple):
    """A run's prediction by constants that were fitted without its fold."""

    timing: Timing
    fold: int
    ratio: float
    traits: frozenset[str]
    chips: int

    @property
    def distance(self) -> float:
        return abs(math.log(self.ratio)) if self.ratio > 0 else math.inf


def outcome_of(timing: Timing, fold: int, report: Report) -> Outcome:
    traits = {timing.chip, *report["accuracy"]["traits"]}
    if timing.kind == "collective":
        traits.add(timing.args[1])
    return Outcome(
        timing, fold, ratio_of(timing, report), frozenset(traits), report["pod"]["chips"]
    )


def of_kind(outcomes: Iterable[Outcome], kind: str) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.timing.kind == kind]


def covering(distances: Iterable[float]) -> float:
    """The distance that one more draw stays within four times in five: a conformal quantile."""
    ordered = sorted(distances)
    return ordered[min(math.ceil(COVERAGE * (len(ordered) + 1)), len(ordered)) - 1]


def log_spread(outcomes: Sequence[Outcome], kind: str) -> float:
    own = of_kind(outcomes, kind)
    spread = covering(outcome.distance for outcome in own) if own else 0
    if kind in ("prefill", "decode") and len({o.timing.group for o in own}) < FEWEST_GROUPS:
        return max(spread, log_spread(outcomes, "train"))
    return spread


def count_untimed(outcome: Outcome, others: Sequence[Outcome]) -> int:
    """What a report would name, had only the other folds been timed."""
    timed = [o for o in of_kind(others, outcome.timing.kind) if o.fold != outcome.fold]
    has_more_chips = all(outcome.chips > other.chips for other in timed)
    return len(outcome.traits.difference(*(other.traits for other in timed))) + has_more_chips


def log_widening(outcomes: Sequence[Outcome]) -> float:
    """The least that takes in four in five of the runs that had something new."""
    spreads = {kind: log_spread(outcomes, kind) for kind in KINDS if kind != "memory"}
    needed = [
        math.sqrt(max(outcome.distance**2 - spreads[outcome.timing.kind] ** 2, 0) / count)
        for outcome in outcomes
        if outcome.timing.kind in spreads and (count := count_untimed(outcome, outcomes))
    ]
    return max(covering(needed), LEAST_WIDENING) if needed else LEAST_WIDENING


def are_in_range(outcomes: Sequence[Outcome]) -> dict[Timing, bool]:
    """Each range comes from the errors of the other folds alone."""
    ranged = [outcome for outcome in outcomes if outcome.timing.kind in KINDS]
    found = {}
    for fold in {outcome.fold for outcome in ranged}:
        others = [outcome for outcome in ranged if outcome.fold != fold]
        widening = log_widening(others)
        for outcome in (outcome for outcome in ranged if outcome.fold == fold):
            kind = outcome.timing.kind
            count = 0 if kind == "memory" else count_untimed(outcome, others)
            reach = math.hypot(log_spread(others, kind), math.sqrt(count) * widening)
            found[outcome.timing] = outcome.distance <= reach
    return found
