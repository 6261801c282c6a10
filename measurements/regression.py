"""The fit itself, on a model of each prediction that stands in for podsim.

A time is nearly a sum of parts, each in proportion to one constant or to its inverse. The slope of
its logarithm against a constant's logarithm is then that part's share, with a sign, and the slopes
at one point give the time at any other.

A term is a logarithm of a constant, in units of its prior's spread. A shared term has a normal
prior. A generation's term is its departure from the shared one, and has a Laplace prior, which
holds it at exactly zero until the timings tell that generation apart. Errors have a Laplace
distribution too, so that a stray timing stays stray.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

ERROR_SCALE = 0.1  # the mean absolute error that is expected of a timing
DEPARTURE_SCALE = 0.8  # and the mean departure, in spreads
LEAST_DEPARTURE = 0.15  # a smaller one counts as none
SMOOTHING = 0.01  # errors and departures below this are squared, which keeps the weights finite
WALL = 1e5  # the stiffness of a constant's limits
ROUNDS, LEAST_STEP = 40, 0.002


class Problem(NamedTuple):
    """A slot is a constant as one generation, or one software stack, has it."""

    misses: Floats  # by row: the logarithm of predicted over measured, at the origin
    slopes: Floats  # by row and slot
    weights: Floats  # by row
    origin: Floats  # by slot, as are the next three: logarithms of the values
    typical: Floats
    least: Floats
    most: Floats
    design: Floats  # by slot and term: how much the term adds to the slot's logarithm
    is_departure: Flags  # by term


def logs_at(problem: Problem, terms: Floats) -> Floats:
    return problem.typical + problem.design @ terms


def moved_to(problem: Problem, logs: Floats) -> Problem:
    """The same problem about another origin."""
    grown = problem.slopes * np.exp(np.sign(problem.slopes) * (logs - problem.origin))
    # Measured shares can add up to a little more than the whole.
    growth = np.maximum(1 + (abs(grown) - abs(problem.slopes)).sum(axis=1), 0.05)
    return problem._replace(
        misses=problem.misses + np.log(growth), slopes=grown / growth[:, None], origin=logs
    )


def step_from(problem: Problem, terms: Floats, is_free: Flags) -> Floats:
    """One step of Gauss-Newton on the reweighted squares."""
    logs = logs_at(problem, terms)
    here, design = moved_to(problem, logs), problem.design[:, is_free]
    weights = problem.weights / ERROR_SCALE / np.maximum(abs(here.misses), SMOOTHING)
    excess = logs - np.clip(logs, problem.least, problem.most)
    walls = WALL * (abs(excess) > 0)
    pulls = np.where(
        problem.is_departure, 1 / DEPARTURE_SCALE / np.maximum(abs(terms), SMOOTHING), 1
    )[is_free]
    curvature = (here.slopes.T * weights) @ here.slopes + np.diag(walls)
    gradient = here.slopes.T @ (weights * here.misses) + walls * excess
    step = np.zeros(len(terms))
    step[is_free] = -np.linalg.solve(
        design.T @ curvature @ design + np.diag(pulls), design.T @ gradient + pulls * terms[is_free]
    )
    return step


def solve(problem: Problem) -> Floats:
    """Starts from the priors, so that no earlier fit has a say."""
    terms: Floats = np.zeros(len(problem.is_departure))
    is_free = np.ones(len(terms), dtype=bool)
    for rounds in ROUNDS * 2, ROUNDS:
        for _ in range(rounds):
            step = step_from(problem, terms, is_free)
            terms = terms + np.clip(step, -0.5, 0.5)
            if abs(step).max() < LEAST_STEP:
                break
        is_free = ~problem.is_departure | (abs(terms) >= LEAST_DEPARTURE)
        terms = np.where(is_free, terms, 0)
    return terms


def uncertainties(problem: Problem, terms: Floats) -> Floats:
    """Each term's standard deviation, in spreads: 1 where the timings add nothing to the prior."""
    is_free = ~problem.is_departure | (terms != 0)
    slopes = moved_to(problem, logs_at(problem, terms)).slopes @ problem.design[:, is_free]
    information = (slopes.T * problem.weights) @ slopes / ERROR_SCALE**2
    found = np.zeros(len(terms))
    found[is_free] = np.sqrt(np.diag(np.linalg.inv(information + np.eye(len(information)))))
    return found
