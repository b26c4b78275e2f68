"""A population known through laws, so that its limits have no Monte Carlo noise.

The twisting argument and the exact structural route both end here.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtr

from untwist.arrays import Array, Parameters, in_blocks
from untwist.mechanism.target import Form, Target
from untwist.numerics.outline import directions
from untwist.numerics.polynomials import crossings
from untwist.numerics.roots import least_whole, rising_root
from untwist.population.base import Population, Values
from untwist.population.laws import REACH, Law, Map, at_scores, from_scores, outermost, score_of
from untwist.population.many import Many
from untwist.population.marginal import Marginal
from untwist.population.problem import Problem
from untwist.population.settings import Stream


@cache
def nodes(count: int) -> tuple[Array, Array]:
    """Probabilities and weights of the trapezoid rule in normal scores, which converges geometrically."""
    scores = np.linspace(-REACH, REACH, count)
    weights = np.exp(-(scores**2) / 2)
    return ndtr(scores), weights / weights.sum()


OfMany = Callable[[Many, Target, Array], Values | None]
OUTER, INNER = nodes(257), nodes(65)
_RADII = np.linspace(0, 6, 21)
_NEAR = 1e-4  # to a crossing, from where one step along the chord leaves under 1e-5
_RAYS, _MORE_RAYS = 64, 1024  # round a smooth set the error falls geometrically. Corners and tiny samples need more


class Quadrature(Population):
    """One or two free parameters: the law of a first coordinate, and that of a second given the first.

    `assemble` turns the coordinates into parameters, and `laws` gives a target's exact law if the family knows one.
    """

    def __init__(
        self,
        problem: Problem,
        first: Marginal,
        assemble: Callable[[Array, Array], Parameters],
        laws: Callable[[Target], Marginal | None],
        second: Callable[[Array], Law] | None = None,
        guarantee: str | None = None,
        of_many: OfMany | None = None,
    ) -> None:
        super().__init__(problem)
        self.of_many = of_many
        self.first, self.second, self.assemble, self.laws = first, second, assemble, laws
        self.route, self.guarantee = first.method, guarantee or first.guarantee

    @classmethod
    def single(cls, problem: Problem, marginal: Marginal) -> Quadrature:
        """The population of the one free parameter."""
        (name,) = problem.model.free
        return cls(problem, marginal, lambda x, _: {name: x}, lambda t: marginal if t.form is Form.PARAMETER else None)

    @property
    def effective_draws(self) -> float:
        return np.inf

    @cached_property
    def centre(self) -> Parameters:
        return self._at(np.array([self.first.median()]), np.array([0.5]))

    def draw(self) -> Parameters:
        shares = self.settings.rng(Stream.POPULATION).uniform(
            OUTER[0][0], OUTER[0][-1], size=(self.settings.n_draws, 2)
        )
        first = self.first.low.ppf(shares[:, 0])
        if self.first.high is not self.first.low:
            first[1::2] = self.first.high.ppf(shares[1::2, 0])
        if self.second is None:
            return self._at(first, shares[:, 1])
        law_of = self.second
        second = in_blocks(lambda rows: law_of(rows[:, 0]).ppf(rows[:, 1]), np.column_stack([first, shares[:, 1]]), 16)
        return self.model.columns(self.assemble(first, second))

    def exact(self, target: Target) -> Marginal | None:
        law = self.laws(target)
        return self._predictive(target.points[:, 1:]) if law is None and target.form is Form.NEXT else law

    def values_in(self, many: Many, target: Target, scores: Array) -> Values | None:
        return self.of_many and self.of_many(many, target, scores)

    def chance(self, function: Callable[[Parameters], Array]) -> Callable[[float], float]:
        """In polar coordinates of the two normal scores, where each ray's share beyond a radius r is exp(−r²/2)."""
        towards, grid = self._rays
        values = function(grid).reshape(-1, len(_RADII))

        def share(threshold: float) -> float:
            held = values >= threshold
            rays, cells = np.nonzero(held[:, 1:] != held[:, :-1])
            slopes = (values[rays, cells + 1] - values[rays, cells]) / _RADII[1]
            slopes = np.where(np.isfinite(slopes), slopes, np.where(held[rays, cells], -1, 1))

            def excess(radii: Array, which: Array) -> Array:
                """About the distance past the crossing."""
                theta = self._at_scores(radii * towards[rays[which]].T)
                return np.fmax(function(theta) - threshold, -1e3) / slopes[which]

            radii = crossings(values - threshold, rays, cells) * _RADII[1]
            off = excess(radii, np.arange(len(rays))) if len(rays) else radii
            rough = np.flatnonzero(~(np.abs(off) < _NEAR))
            searched = rising_root(lambda r, i: excess(r, rough[i]), radii[rough], _RADII[1] / 10, (0, REACH), 1e-7)
            radii -= off
            radii[rough] = searched
            return float(held[0, 0] + np.sign(slopes) @ np.exp(-(radii**2) / 2) / len(towards))

        return share

    @cached_property
    def _rays(self) -> tuple[Array, Parameters]:
        """Their directions, and the parameters at each of the radii along them."""
        likelihood = self.problem.likelihood
        towards = directions(
            2, _RAYS if likelihood and likelihood.regular and likelihood.informative > 3 else _MORE_RAYS
        )
        return towards, self._at_scores((towards.T[:, :, None] * _RADII).reshape(2, -1))

    def _at_scores(self, scores: Array) -> Parameters:
        return self._at(self._first_at(scores[0]), ndtr(scores[1]))

    @cached_property
    def _first_at(self) -> Map:
        return at_scores(self.first.low)

    def _predictive(self, covariates: Array) -> Marginal:
        """The population's average of the distribution function."""
        laws = [self._mixture(self.first.low, covariates)]
        if self.first.high is self.first.low:
            return Marginal.of(laws[0], self.guarantee, self.route)
        laws.append(self._mixture(self.first.high, covariates))
        middle = float(self.model.law.quantile(0.5, self.model.condition(self.centre, covariates))[0, 0])
        return Marginal(outermost(laws, -1), outermost(laws, 1), self.guarantee, self.route, centre=lambda: middle)

    def _mixture(self, first: Law, covariates: Array) -> Law:
        theta, weights = self._grid(first)
        theta, support = self.model.condition(theta, covariates), self.model.law.support

        def cdf(x: Array) -> Array:
            return in_blocks(lambda part: weights.ravel() @ np.exp(self.model.law.logcdf(part, theta)), x, weights.size)

        if not self.model.law.discrete:
            centre = self._at(first.ppf(np.array([0.5])), np.array([0.5]))
            low, middle, high = support.to_unconstrained(self.model.law.quantile(ndtr([-1, 0, 1]), centre))[0]
            start, step = (middle, (high - low) / 2) if np.isfinite(high - low) else (0.0, 1.0)
            return from_scores(lambda y: score_of(cdf(support.from_unconstrained(y))), start, step, support)

        def ppf(p: Array) -> Array:
            shares = np.ravel(p)
            guess = self.model.law.quantile(shares, self.model.condition(self.centre, covariates))[0]
            return least_whole(lambda x: cdf(x) >= shares, guess, support.low).reshape(np.shape(p))

        return Law(lambda x: cdf(np.floor(np.ravel(x))).reshape(np.shape(x)), ppf)

    def _grid(self, first: Law) -> tuple[Parameters, Array]:
        """A support that moves puts a kink in the integrand, which a lone parameter meets with more nodes."""
        lone = self.second is None
        shares, weights = (np.array([0.5]), np.ones(1)) if lone else INNER
        outer = nodes(8193) if lone and not self.model.law.discrete else OUTER
        return self._at(first.ppf(outer[0]), shares[:, None]), np.outer(weights, outer[1])

    def _at(self, first: Array, shares: Array) -> Parameters:
        second = first if self.second is None else self.second(first).ppf(shares)
        return self.model.columns(self.assemble(*np.broadcast_arrays(first, second)))
