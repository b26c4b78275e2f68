"""From a model and a sample to a population: one ordered list of routes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from untwist.errors import MOST_UNITS, DataError
from untwist.mechanism.likelihood import LARGE_SAMPLE, Shape
from untwist.population.base import Population
from untwist.population.bootstrap import MOST_IMPOSSIBLE, Bootstrap
from untwist.population.inversion import Inversion
from untwist.population.least_distance import LeastDistance
from untwist.population.marginal import APPROXIMATE
from untwist.population.problem import Problem
from untwist.population.scan import Scan
from untwist.population.structural import Structural

# None if it doesn't apply. Unless it was asked for by name, also None if a later route would do better.
Route = Callable[[Problem, bool], Population | None]
_MOST_UNSOLVED = 0.01  # beyond this share, unsolved draws would all but open a 95% limit


def _scan(problem: Problem, asked: bool) -> Population | None:
    mechanism = problem.mechanism
    if mechanism is None or len(mechanism.free) > 1 or mechanism.solver(problem.sample.low) is not None:
        return None
    if (not asked and _likelihood_is_better(problem)) or problem.equations is None:
        return None
    solver = problem.equations.solve
    return Scan(problem, solver.branches[0]) if isinstance(solver, LeastDistance) else None


def _bootstrap(problem: Problem, asked: bool) -> Population | None:
    if (own := problem.model.bootstrap(problem)) is not None:
        return own
    if problem.mechanism is None or (not asked and _likelihood_is_better(problem)) or problem.equations is None:
        return None
    population, general = Bootstrap(problem), problem.mechanism.solver(problem.data) is None
    if asked:
        return population
    if (
        general
        and problem.likelihood is not None
        and np.isnan(population.solutions.first[:, 0]).mean() > _MOST_UNSOLVED
    ):
        return None
    if population.impossible > MOST_IMPOSSIBLE and population.guarantee == APPROXIMATE:
        return Structural(problem, population.exact)
    return population


def _likelihood_is_better(problem: Problem) -> bool:
    """Simulating every unit is slow for a large sample, and the general solver may leave draws unsolved."""
    n, likelihood, mechanism = problem.sample.n, problem.likelihood, problem.mechanism
    if likelihood is None or mechanism is None:
        return False
    if n > MOST_UNITS:
        return True
    return (n >= LARGE_SAMPLE or mechanism.solver(problem.data) is None) and likelihood.shape >= Shape.LEVEL


def _structural(problem: Problem, _: bool) -> Population | None:
    return None if problem.likelihood is None or problem.model.law.discrete else Structural(problem)


def _inversion(problem: Problem, asked: bool) -> Population | None:
    return None if problem.mechanism is None or not asked else Inversion(problem, problem.mechanism)


ROUTES: list[tuple[str, Route]] = [
    ("twisting", lambda problem, _: problem.model.twisting(problem)),
    ("twisting", _scan),
    ("structural", lambda problem, _: problem.model.structural(problem)),
    ("bootstrap", _bootstrap),
    ("structural", _structural),
    ("inversion", _inversion),
]
METHODS = ("auto", *dict(ROUTES))


def populate(problem: Problem, method: str) -> Population:
    """The population by the route asked for. "auto" takes the first that suits, which is the most exact."""
    if method not in METHODS:
        raise DataError(f"method is {method!r}. Choose one of: {', '.join(METHODS)}.")
    for name, route in ROUTES:
        if method in ("auto", name) and (population := route(problem, method == name)) is not None:
            return population
    usable = {"auto": True}
    for name, route in ROUTES:
        with suppress(DataError):
            usable |= {name: True} if name not in usable and route(problem, True) else {}
    gauge = problem.sample.gauge
    rounded = f" They were taken as {gauge}: a resolution of 0 takes them as points." if gauge else ""
    raise DataError(
        f"method {method!r} doesn't apply to {problem.model.name} with these data. Use {', '.join(usable)}.{rounded}"
    )
