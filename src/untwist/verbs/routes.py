"""Choosing a route from a mechanism and a sample to a population."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.families.extremes import Extreme
from untwist.families.family import Family
from untwist.mechanism import Mechanism
from untwist.population.base import Population
from untwist.population.bootstrap import MOST_IMPOSSIBLE, Bootstrap
from untwist.population.equations import MOST_UNITS, MasterEquations, units
from untwist.population.inversion import Inversion
from untwist.population.likelihood import PLENTY
from untwist.population.locate import Location, locate
from untwist.population.marginal import APPROXIMATE, EXACT
from untwist.population.problem import Problem
from untwist.population.settings import Settings, Stream
from untwist.population.solver import Monotone, choose_solver
from untwist.population.structural import Structural
from untwist.population.target import Target
from untwist.sample import COMPLETE, Sample

METHODS = ("auto", "twisting", "bootstrap", "structural", "inversion")
_MOST_UNSOLVED = 0.01  # beyond this share, unsolved draws would all but open a 95% limit


def populate(model: Mechanism, sample: Sample, settings: Settings, method: str) -> Population:
    """The population by the route asked for. "auto" takes the most exact that applies."""
    if method not in METHODS:
        raise DataError(f"method is {method!r}. Choose one of: {', '.join(METHODS)}.")
    routes = _Routes(model, sample, settings)
    if (population := routes.best() if method == "auto" else getattr(routes, method)()) is None:
        usable = [name for name in METHODS[1:] if routes.applies(name)]
        raise DataError(
            f"method {method!r} doesn't apply to {model.name} with these data. Use auto, {', '.join(usable)}."
        )
    if settings.executor is not None and isinstance(population, Bootstrap):
        _ = population.solutions  # while the executor is sure to be open
    return population


class _Routes:
    """Each route gives a population, or None if it doesn't apply."""

    def __init__(self, model: Mechanism, sample: Sample, settings: Settings) -> None:
        self.model, self.family = model, model if isinstance(model, Family) else None
        self.complete = sample.design == COMPLETE and bool(model.free)
        self.problem = Problem(
            model, sample, settings, lambda: self.family.likelihood(sample) if self.family else None, self._equations
        )

    @cached_property
    def data(self) -> Array:
        return units(self.problem.sample)

    @cached_property
    def location(self) -> Location:
        return locate(self.model, self.data, self.problem.settings.rng(Stream.PILOT))

    def best(self) -> Population:
        problem, family = self.problem, self.family
        if family and (exact := family.twist(problem) or family.structure(problem)):
            return exact
        if family and (not self.complete or self._likelihood_is_better(family)):
            return Structural(problem, family.remedy)
        population = self.bootstrap()
        general = not family or family.solver(self.data) is None
        if population is None or (general and np.isnan(population.solutions.low[:, 0]).mean() > _MOST_UNSOLVED):
            return Inversion(problem, self.data, self.location)
        if isinstance(family, Extreme) and family.forms and population.impossible > MOST_IMPOSSIBLE:
            return Structural(problem, family.remedy, population.exact)
        return population

    def applies(self, method: str) -> bool:
        try:
            return getattr(self, method)() is not None
        except DataError:
            return False

    def twisting(self) -> Population | None:
        return self.family.twist(self.problem) if self.family else None

    def structural(self) -> Population | None:
        if not self.family or self.family.discrete or not self.family.free:
            return None
        return self.family.structure(self.problem) or Structural(self.problem, self.family.remedy)

    def bootstrap(self) -> Bootstrap | None:
        if (equations := self.problem.equations) is None:
            return None
        pivotal = self.family.pivotal if self.family else lambda _: isinstance(equations.solve, Monotone)
        # The next observation is a pivot where every quantile is one.
        exact = pivotal(Target("quantile", "quantile", lambda theta, at: at))
        return Bootstrap(
            self.problem, pivotal, EXACT if exact and self.family and not self.model.discrete else APPROXIMATE
        )

    def inversion(self) -> Population | None:
        return Inversion(self.problem, self.data, self.location) if self.complete else None

    def _likelihood_is_better(self, family: Family) -> bool:
        """Simulating every unit is slow for a large sample, and the general solver may leave draws unsolved."""
        n, likelihood = self.problem.sample.n, self.problem.likelihood
        assert likelihood is not None
        return n > MOST_UNITS or ((n >= PLENTY or family.solver(self.data) is None) and likelihood.smooth)

    def _equations(self) -> MasterEquations | None:
        if not self.complete:
            return None
        data, model = self.data, self.model
        solver = self.family.solver(data) if self.family else None
        if solver is None:
            if len(self.location.spreads) > len(model.free):
                return None
            solver = choose_solver(
                model, self.location, model.noise(self.problem.settings.rng(Stream.PILOT, 1), 64, len(data))
            )
        return MasterEquations(model, data, solver)
