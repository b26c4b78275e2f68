"""The population of a classifier, whose master equation is the minimum of a hinge loss.

With margins mᵢ = ±θ′φᵢ and logistic noise z, a label is explained when mᵢ + zᵢ > 0. Matching the statistic Φ′y is
the condition for a minimum of Σ max(0, −mᵢ − zᵢ): a support vector machine whose margins are noise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from untwist.arrays import Array, Parameters, in_blocks
from untwist.errors import DataError
from untwist.population.base import Population
from untwist.population.confidence_set import ConfidenceSet, likelihood_set
from untwist.population.equations import block_sizes
from untwist.population.laws import tabulated
from untwist.population.likelihood import PLENTY, Likelihood
from untwist.population.marginal import APPROXIMATE, Marginal
from untwist.population.margins import Margins
from untwist.population.problem import Problem
from untwist.population.settings import Stream
from untwist.population.target import Target

_RADII = np.array([0.3, 0.7, 1.0, 1.282, 1.645, 1.96, 2.326, 2.576, 3.09, 3.9, 5.0])


class Hinge(Population):
    route = "hinge loss"
    likelihood: Likelihood

    def __init__(self, problem: Problem, margins: Margins) -> None:
        super().__init__(problem)
        self.margins = margins

    @property
    def notes(self) -> list[str]:
        return [] if self.likelihood.smooth else ["The labels are separable, so the limits on one side are open."]

    @cached_property
    def centre(self) -> Parameters:
        return self.likelihood.chart.theta(self.likelihood.peak.points) if self.likelihood.smooth else super().centre

    def draw(self) -> Parameters:
        n = len(self.margins.rows)
        sizes = block_sizes(self.settings.n_draws, n)

        def block(index: int) -> Array:
            return self.margins.solve(self.settings.rng(Stream.POPULATION, index).logistic(size=(sizes[index], n)))

        return self.likelihood.chart.theta(np.concatenate(list(self.settings.map(block, range(len(sizes))))))

    def exact(self, target: Target) -> Marginal | None:
        """With separable labels there is no maximum to expand round, so limits are those of the likelihood ratio."""
        if self.likelihood.smooth:
            return None
        ends = self._envelope(
            replace(target, points=np.repeat(target.points, len(_RADII), axis=0)), self.margins.top[1] - _RADII**2 / 2
        )
        middle = np.clip(np.median(target.free(self.draws, target.points)), *ends[:, 3])
        values = np.maximum.accumulate(np.r_[np.minimum(ends[0, ::-1], middle), middle, ends[1]])
        return Marginal.of(
            tabulated(np.r_[-_RADII[::-1], 0, _RADII], values, target.range), APPROXIMATE, "likelihood root"
        )

    def confidence_set(self, level: float, names: Sequence[str], target: Target | None = None) -> ConfidenceSet:
        """The likelihood's contour through the population's own quantile, and never inside the large-sample one."""
        smooth = self.likelihood.smooth
        if len(names) < len(self.model.free):
            if not smooth:
                raise DataError("The labels are separable, so a region must name every parameter.")
            return super().confidence_set(level, names, target)
        floor, draws = self.margins.top[1] - float(chdtri(len(names), 1 - level)) / 2, np.inf
        if len(self.margins.rows) < PLENTY:
            floor, draws = min(floor, np.quantile(self.likelihood.at(self.draws), 1 - level)), self.effective_draws
        if smooth:
            return likelihood_set(self.likelihood, floor, APPROXIMATE, draws)

        def edge() -> Parameters:
            raise DataError("The labels are separable, so the region is unbounded and has no closed boundary.")

        return ConfidenceSet(
            lambda theta: self.likelihood.at(theta) >= floor,
            edge,
            lambda curve: curve.range.bound(self._envelope(curve, np.full(len(curve.points), floor))),
            APPROXIMATE,
            "likelihood region",
            draws,
        )

    def _envelope(self, target: Target, floors: Array) -> Array:
        size, count = self.margins.rows.shape[1], len(target.points)
        probes = np.vstack([np.eye(size), np.full(size, -2.0)])
        values = np.broadcast_to(target.free(self.likelihood.chart.theta(probes), target.points), (size + 1, count))
        if not np.allclose(-2 * values[:-1].sum(axis=0), values[-1], atol=1e-9 * np.abs(values).max()):
            raise DataError(
                "The labels are separable, so only weights and probabilities have limits. Use fewer features."
            )
        problems = np.column_stack([np.vstack([-values[:-1].T, values[:-1].T]), np.tile(floors, 2)])
        reached = in_blocks(
            lambda part: self.margins.farthest(part[:, :-1], part[:, -1]), problems, len(self.margins.rows) // 4
        )
        return reached.reshape(2, count) * np.array([[-1], [1]])
