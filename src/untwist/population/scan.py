"""Twisting one parameter whose statistic turns, or that has several: a Monte Carlo test at each of many values.

Each limit is the outermost value that its test keeps, so it takes in every root.
"""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters
from untwist.mechanism.target import Form, Target
from untwist.population.base import Population
from untwist.population.laws import tabulated
from untwist.population.marginal import APPROXIMATE, Marginal, check_explained
from untwist.population.problem import Problem
from untwist.population.settings import Stream
from untwist.population.solver import Equations
from untwist.population.survey import check_few_roots, whole_range

_PILOT = 48  # noises that show where, in the whole range, all the others are needed
_GAP = 0.6  # in normal scores, between values whose tests a straight line joins
_MOST_HALVINGS, _BETWEEN = 16, 30


class Scan(Population):
    route, round_trips, likelihood = "twisting", None, None

    def __init__(self, problem: Problem, equations: Equations) -> None:
        super().__init__(problem)
        model, count = equations.model, max(self.settings.n_draws // 5, 399)  # every value costs so many samples
        self.equations, self.noise = (
            equations,
            model.noise(self.settings.rng(Stream.POPULATION), count, len(problem.data)),
        )
        self.observed = model.statistics(problem.data[None]).repeat(count, axis=0)
        self.reason = "its statistic turns, so the whole range was scanned"
        if equations.weights is not None:
            self.reason = f"its {len(equations.weights)} statistics were combined into one, and the range was scanned"

    def exact(self, target: Target) -> Marginal | None:
        if target.form is not Form.PARAMETER:
            return None
        (scores, points), span = self._outermost(), target.range
        law, best = tabulated(scores, points, span), float(ndtr(-np.abs(scores).min()))
        return Marginal(
            law, law, APPROXIMATE, self.route, len(self.noise), vouch=partial(check_explained, target.name, best)
        )

    def draw(self) -> Parameters:
        """Each stretch gets draws as the chance of a lesser statistic changes across it, and each end gets the rest."""
        points, scores, plausible = self._profile
        ends = ndtr(-np.abs(scores[[0, -1]])) * plausible[[0, -1]]
        shares = ends[0] + np.r_[0, np.cumsum(np.abs(np.diff(ndtr(scores))) * plausible[1:])]
        drawn = self.settings.rng(Stream.POPULATION, 1).random((self.settings.n_draws, 1)) * (shares[-1] + ends[1])
        return self.model.theta(np.interp(drawn, shares, points))

    @cached_property
    def _profile(self) -> tuple[Array, Array, Array]:
        """Close points on the unconstrained scale, each change of sign among them, with their tests."""
        points, scores, plausible = self._nodes()
        turns = np.flatnonzero(scores[1:] * scores[:-1] < 0)
        roots = turns[plausible[turns] * plausible[turns + 1] > 0]
        barriers = np.maximum.reduceat(np.abs(scores), np.r_[0, roots + 1])[1:-1]
        check_few_roots(self.equations.model, 1 + (barriers > 2).sum())
        places = np.union1d(
            np.arange(0, len(points) - 0.999, 1 / _BETWEEN), turns - scores[turns] / np.diff(scores)[turns]
        )
        points, scores, plausible = (
            np.interp(places, np.arange(len(each)), each) for each in (points, scores, plausible)
        )
        return self.equations.to_unconstrained(points), scores, plausible > 0

    def _outermost(self) -> Array:
        """Rising normal scores, and the outermost point that reaches each."""
        points, scores, plausible = self._profile
        fits, sides = np.where(plausible, -np.abs(scores), ndtri(1 / (len(self.noise) + 1))), []
        for order in (np.arange(len(fits)), np.arange(len(fits))[::-1]):
            records = np.maximum.accumulate(fits[order])
            rises = np.diff(records, prepend=np.inf) > 0
            kept = rises | np.roll(rises, -1) | (order == order[fits[order].argmax()])
            sides.append(np.array([records[kept], points[order][kept]]))
        return np.hstack([sides[0], sides[1][:, ::-1] * [[-1], [1]]])

    def _nodes(self) -> tuple[Array, Array, Array]:
        grid = whole_range(self.equations)
        steps = np.diff(np.round(self._tests(grid, _PILOT)[0] / (2 * _GAP))) != 0
        points = grid[np.r_[True, steps[1:] | steps[:-1], True]]
        found = self._tests(points, len(self.noise))
        for _ in range(_MOST_HALVINGS):
            if not (gaps := np.flatnonzero(np.abs(np.diff(found[0])) > _GAP)).size:
                break
            middles = np.sinh((np.arcsinh(points[gaps]) + np.arcsinh(points[gaps + 1])) / 2)
            points, found = (
                np.insert(points, gaps + 1, middles),
                np.insert(found, gaps + 1, self._tests(middles, len(self.noise)), 1),
            )
        return points, found[0], found[1]

    def _tests(self, points: Array, count: int) -> Array:
        """At each point, the observed statistic's normal score, and whether the spare ones could be as observed."""
        equations, noise, observed = self.equations, self.noise[:count], self.observed

        def test(point: float) -> tuple[float, float]:
            departures = equations.departures(noise, observed, np.full((count, 1), point), np.arange(count))
            departures = departures[~np.isnan(departures).any(axis=1)]
            if len(departures) < count / 2:
                return np.nan, 0.0
            residual = departures[:, 0] if equations.weights is None else departures @ equations.weights[:, 0]
            # A tie counts for both tails, and so does a sample that failed.
            below, above = count - (residual > 1e-9).sum(), count - (residual < -1e-9).sum()
            score = np.sign(below - above) * ndtri(min((min(below, above) + 1) / (count + 1), 0.5))
            low, high = departures.min(axis=0), departures.max(axis=0)
            return score, float((np.maximum(low, -high) <= (high - low) / 4 + 1e-9).all())

        found = np.array(list(self.settings.map(test, points.tolist(), threads=noise.size > 20_000))).T
        return np.array([np.nan_to_num(found[0], nan=ndtri(1 / (count + 1))), found[1]])
