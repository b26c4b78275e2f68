"""The population bootstrap: draw noise, and solve the master equations for it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from untwist.arrays import Array, Parameters
from untwist.errors import DataError
from untwist.mechanism.target import Form, Target
from untwist.population.base import Population
from untwist.population.equations import NO_SOLUTION, NOT_CONVERGED, SOLVED, Solutions
from untwist.population.many import Many
from untwist.population.marginal import APPROXIMATE, EXACT, Marginal, check_explained
from untwist.population.problem import Problem

_LEAST_SOLVED, _FEWEST_SOLVED = 0.1, 3  # a share that keeps the usual limits off the end, and a number of draws
MOST_IMPOSSIBLE = 0.5  # beyond this share of draws, the estimate would rule out a value that was observed


class Bootstrap(Population):
    route = "bootstrap"
    likelihood = None  # its statistics need not be sufficient, so the likelihood describes another population

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        assert problem.equations is not None
        self.equations, self.reason = problem.equations, problem.equations.reason
        # The next observation is a pivot where every quantile is one.
        if self.equations.model.pivotal(Target("", Form.QUANTILE, lambda _, at: at)) and not self.model.law.discrete:
            self.guarantee = EXACT
        if self.settings.executor is not None:
            _ = self.solutions  # while the executor is sure to be open

    @cached_property
    def solutions(self) -> Solutions:
        """If few draws have a root, they count several times, or limits would close up on the end of a range."""
        found = self.equations.population(self.settings)
        solved, rest = np.flatnonzero(found.status == SOLVED), np.flatnonzero(found.status == NO_SOLUTION)
        lacking = int(_LEAST_SOLVED * len(found.status)) - len(solved)
        if len(self.model.free) > 1 and lacking > 0 and len(solved) >= _FEWEST_SOLVED:
            for each in (found.first, *found.others):
                each[rest[:lacking]] = each[np.resize(solved, len(rest[:lacking]))]
        return found

    @cached_property
    def centre(self) -> Parameters:
        """Round the first root, and inside the ranges, so that simulating there shows what each parameter does."""
        usual, at_end = super().centre, self._at_end
        if len(self.model.free) == 1:
            return usual
        left_out = at_end & (at_end.mean(axis=0) > 0.4) & ~at_end.all(axis=0)
        return self.equations.theta(np.nanmedian(np.where(left_out, np.nan, self.solutions.first), axis=0))

    @property
    def is_irregular(self) -> bool:  # type: ignore[override]
        found = self.solutions
        several = np.any([(each != found.first).any(axis=1) for each in found.others], axis=0)
        return bool((several | (found.status == NO_SOLUTION)).mean() > _LEAST_SOLVED / 2)

    @cached_property
    def _at_end(self) -> Array:
        low, high = np.transpose([self.model.parameters[name] for name in self.model.free])
        return (self.solutions.first == low) | (self.solutions.first == high)

    @cached_property
    def impossible(self) -> float:
        """The share of draws that put an observed value outside the support, as L-moments can."""
        likelihood, values = self.problem.likelihood, self.problem.sample.low
        if likelihood is None or likelihood.regular:
            return 0.0
        densities = self.model.law.logpdf(np.array([values.min(), values.max()]), self.draws)
        return float((densities == -np.inf).any(axis=1).mean())

    @property
    def notes(self) -> list[str]:
        status, placed = self.solutions.status, ~np.isnan(self.solutions.first).any(axis=1)
        at_end = self._at_end.any(axis=1)
        kinds = {
            "had no solution, and lie at the end of the range": (status == NO_SOLUTION) & placed & at_end,
            "had no solution, and lie where the statistics come closest": (status == NO_SOLUTION) & placed & ~at_end,
            "had no solution, and count against both limits": (status == NO_SOLUTION) & ~placed,
            "did not converge, and count against both limits": status == NOT_CONVERGED,
        }
        notes = [f"{rows.sum():,} of {len(rows):,} draws {words}." for words, rows in kinds.items() if rows.any()]
        doubt = (
            f"{self.impossible:.0%} of the draws put an observed value outside the support: distrust limits near it."
        )
        return notes + [doubt] * (self.impossible > MOST_IMPOSSIBLE)

    def draw(self) -> Parameters:
        """The roots take turns."""
        roots, rows = np.array([self.solutions.first, *self.solutions.others]), np.arange(self.settings.n_draws)
        return self.equations.theta(roots[rows % len(roots), rows % roots.shape[1]])

    def draws_of(self, many: Many, rng: np.random.Generator, count: int) -> tuple[Parameters, Array] | None:
        if self.is_irregular or self.model.law.discrete:
            return None
        theta = many.solved(rng, np.tile(np.arange(len(many.batch)), count), 1)
        return theta, np.full((count, len(many.batch)), 1 / count)

    def ends(self, target: Target) -> tuple[Array, Array]:
        if not self.solutions.others or target.form is Form.NEXT:
            return super().ends(target)
        values = [target(self.equations.theta(each))[:, 0] for each in (self.solutions.first, *self.solutions.others)]
        low, high = (np.resize(end(values, axis=0), self.settings.n_draws) for end in (np.min, np.max))
        return low, high

    def exact(self, target: Target) -> Marginal | None:
        if len(self.model.free) == 1 and target.form is not Form.PARAMETER:
            return None
        pivotal = self.equations.monotone or self.equations.model.pivotal(target)
        return self.percentiles(target, EXACT) if pivotal else None

    def percentiles(self, target: Target, guarantee: str = APPROXIMATE, shift: float = 0.0) -> Marginal:
        return replace(super().percentiles(target, guarantee, shift), vouch=partial(self._vouch, target))

    def _vouch(self, target: Target, tail: float) -> None:
        """Draws with no solution lie on an end of the range. If both limits would, the data are not explained."""
        if len(self.model.free) > 1 and (self.solutions.status == SOLVED).sum() < _FEWEST_SOLVED:
            raise DataError(f"No parameters of {self.model.name} explain these data. Check the model and the ranges.")
        lone = self.model.free if len(self.model.free) == 1 else target.uses or ()
        for name in lone if len(lone) == 1 else ():
            unsolved = self.draws[name][np.resize(self.solutions.status, self.settings.n_draws) == NO_SOLUTION]
            explained = 1 - max((unsolved == end).sum() for end in self.model.parameters[name]) / self.settings.n_draws
            check_explained(name, explained, tail + 1 / self.settings.n_draws)
