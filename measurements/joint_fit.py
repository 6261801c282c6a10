"""Poses the fit of all constants to all timings, and measures its slopes with podsim."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import regression
from constants import COMMON, Slot, Values, own_slot, read_line, read_priors
from regression import Floats, Problem
from timings import Timing, in_parallel, ratio_of, run

PROBE = 0.1  # the change in a constant's logarithm that measures a slope
LEAST_SLOPE = 0.002
# A row's slopes are measured again if they foresaw its time after a move worse than this.
MOST_SURPRISE = 0.05
MOVES = 2
# Whole steps are what podsim is most used for. All the kernels were timed by one project.
STEP_WEIGHT, KERNEL_WEIGHT = 1.5, 0.4
LEAST_RATIO = 0.01  # stands for a prediction of no time at all


def weights_of(timings: Sequence[Timing]) -> Floats:
    """The n runs of one kind that one source timed on one chip share much of their error, and so
    count as the square root of n."""
    sizes = Counter((t.kind, t.source, t.chip) for t in timings)
    worth = [
        STEP_WEIGHT if "--model" in t.args else KERNEL_WEIGHT if t.program else 1 for t in timings
    ]
    weights: Floats = worth / np.sqrt([sizes[t.kind, t.source, t.chip] for t in timings])
    return weights


def is_open(slot: Slot) -> bool:
    """A generation keeps a value that has another source. A stack has only what it calls fitted."""
    line = read_line(slot)
    return line.is_fitted if line else not slot.key.startswith("software.")


class JointFit:
    def __init__(self, timings: list[Timing]) -> None:
        self.timings, self.priors = timings, read_priors()
        slots = {own_slot(timing, key) for timing in timings for key in self.priors}
        self.slots = sorted(filter(is_open, slots))
        shared = [Slot(COMMON, key) for key in self.priors if not key.startswith("software.")]
        # One group cannot tell its generation from its software.
        groups = Counter(chip for chip, _ in {(timing.chip, timing.group) for timing in timings})
        self.terms = shared + [slot for slot in self.slots if groups[slot.file] != 1]
        self.problem = self.pose()

    def start_of(self, slot: Slot) -> float:
        """Where the first slopes are measured."""
        line = read_line(slot) or read_line(Slot(COMMON, slot.key))
        return line.value if line and line.value > 0 else self.priors[slot.key].typical

    def pose(self) -> Problem:
        priors = [self.priors[slot.key] for slot in self.slots]
        typical, spread, least, most = np.log(np.maximum(priors, 1e-9)).T
        applies = [[t in (s, Slot(COMMON, s.key)) for t in self.terms] for s in self.slots]
        return Problem(
            misses=np.zeros(len(self.timings)),
            slopes=np.zeros((len(self.timings), len(self.slots))),
            weights=weights_of(self.timings),
            origin=np.log([self.start_of(slot) for slot in self.slots]),
            typical=typical,
            least=least,
            most=most,
            design=np.array(applies) * spread[:, None],
            is_departure=np.array([term.is_generation for term in self.terms]),
        )

    def slots_of(self, row: int) -> list[int]:
        timing = self.timings[row]
        return [i for i, slot in enumerate(self.slots) if slot == own_slot(timing, slot.key)]

    def miss_at(self, row: int, logs: Floats) -> float:
        timing = self.timings[row]
        settings = {self.slots[i].key: math.exp(logs[i]) for i in self.slots_of(row)}
        return math.log(max(ratio_of(timing, run(timing, settings)), LEAST_RATIO))

    def measure_slopes(self, row: int, slots: list[int]) -> None:
        """Most constants have no effect on a given row, so they are tried together, and halved only
        if they have one. Each moves the way that loses time, so that no two cancel."""
        problem, probe = self.problem, self.problem.origin.copy()
        for i in slots:
            is_gain = self.slots[i].key.endswith(("efficiency", "_per_s"))
            is_at_limit = probe[i] + PROBE > problem.most[i]
            probe[i] += -PROBE if is_gain or is_at_limit else PROBE
        change = self.miss_at(row, probe) - problem.misses[row]
        if abs(change) < LEAST_SLOPE * PROBE:
            problem.slopes[row, slots] = 0
        elif len(slots) == 1:
            problem.slopes[row, slots] = change / (probe - problem.origin)[slots]
        else:
            self.measure_slopes(row, slots[: len(slots) // 2])
            self.measure_slopes(row, slots[len(slots) // 2 :])

    def measure_rows(self, rows: list[int], known: Mapping[int, set[int]]) -> None:
        """The constants that a row's forerunner showed are tried alone, which saves the halving."""
        shown: set[int] = set()
        for row in rows:
            slots = [i for i in self.slots_of(row) if i not in known.get(row, ())]
            for i in shown.intersection(slots):
                self.measure_slopes(row, [i])
            if others := [i for i in slots if i not in shown]:
                self.measure_slopes(row, others)
            shown = set(np.flatnonzero(self.problem.slopes[row]))

    def observe(self, known: Mapping[int, set[int]]) -> None:
        """Runs every row at the origin, and measures its slopes; but not those of the slots that
        are `known` for it, if its miss is as foreseen."""
        problem, rows = self.problem, range(len(self.timings))
        misses = np.array(in_parallel(lambda row: self.miss_at(row, problem.origin), rows))
        is_foreseen = abs(misses - problem.misses) < MOST_SURPRISE
        problem.misses[:] = misses
        known = {row: slots for row, slots in known.items() if is_foreseen[row]}
        print(f"Measuring the slopes of {len(rows) - len(known)} runs", file=sys.stderr)
        alike = defaultdict(list)
        for row, timing in enumerate(self.timings):
            alike[timing.kind, timing.chip, timing.source].append(row)
        in_parallel(lambda rows: self.measure_rows(rows, known), alike.values())

    def recall(self, earlier: "JointFit") -> dict[int, set[int]]:
        """Takes the slopes of the runs and slots that an earlier fit had too."""
        old_row = {timing: row for row, timing in enumerate(earlier.timings)}
        rows = [row for row, timing in enumerate(self.timings) if timing in old_row]
        slots = [i for i, slot in enumerate(self.slots) if slot in earlier.slots]
        old_rows = [old_row[self.timings[row]] for row in rows]
        old_slots = [earlier.slots.index(self.slots[i]) for i in slots]
        self.problem.origin[slots] = earlier.problem.origin[old_slots]
        self.problem.misses[rows] = earlier.problem.misses[old_rows]
        self.problem.slopes[np.ix_(rows, slots)] = earlier.problem.slopes[
            np.ix_(old_rows, old_slots)
        ]
        return {row: set(slots) for row in rows}

    def settle(self, earlier: "JointFit | None") -> None:
        """Moves the origin to the best fit, about which the folds are then solved."""
        self.observe(self.recall(earlier) if earlier else {})
        for _ in range(MOVES):
            logs = regression.logs_at(self.problem, regression.solve(self.problem))
            logs = np.clip(logs, self.problem.least, self.problem.most)
            self.problem = regression.moved_to(self.problem, logs)
            self.observe({row: set(self.slots_of(row)) for row in range(len(self.timings))})

    def solve_without(self, is_left_out: Sequence[bool]) -> Floats:
        weights = np.where(is_left_out, 0, self.problem.weights)
        return regression.solve(self.problem._replace(weights=weights))

    def value_of(self, slot: Slot, terms: Floats) -> float:
        """To three figures, as the files have it."""
        prior, own = self.priors[slot.key], (slot, Slot(COMMON, slot.key))
        spreads = sum(x for term, x in zip(self.terms, terms, strict=True) if term in own)
        value = min(max(prior.typical * prior.spread**spreads, prior.least), prior.most)
        return float(f"{value:.3g}")

    def values_at(self, terms: Floats) -> Values:
        return {slot: self.value_of(slot, terms) for slot in self.slots}

    def rows_that_show(self, term: Slot) -> list[Timing]:
        is_shown = (self.problem.slopes != 0) @ (self.problem.design[:, self.terms.index(term)] > 0)
        return [timing for timing, shows in zip(self.timings, is_shown, strict=True) if shows]
