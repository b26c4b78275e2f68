"""Test inversion: keep each θ under which the observed statistics are not unusual among simulated ones.

It needs no solution of the master equations, takes any number of statistics, and is valid at any sample size.
Dufour (2006), Journal of Econometrics 133, 443–477.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters, finite_or_zero, triangle
from untwist.errors import DataError
from untwist.mechanism import Mechanism
from untwist.mechanism.target import Form, Target
from untwist.numerics import outline
from untwist.numerics.surface import Evaluated, pattern_search
from untwist.population.base import Population
from untwist.population.confidence_set import ConfidenceSet, extremes
from untwist.population.equations import block_sizes
from untwist.population.laws import tabulated
from untwist.population.marginal import CONSERVATIVE, FEWEST_IN_TAIL, Marginal, check_resolution
from untwist.population.problem import Problem
from untwist.population.settings import Stream

_RUNGS = np.linspace(0, 1, 11)


class Inversion(Population):
    route = "inversion"
    guarantee, has_draws, round_trips = CONSERVATIVE, False, None
    model: Mechanism

    def __init__(self, problem: Problem, mechanism: Mechanism) -> None:
        super().__init__(problem)
        self.model, data, location = mechanism, problem.data, problem.location
        self.data, self.observed = data, self.model.statistics(data[None])
        self.count = max((self.settings.n_draws + 1) // 5 - 1, 199)  # every θ tried costs this many samples
        self.noise = self.model.noise(self.settings.rng(Stream.POPULATION), self.count, len(data))
        self.basis = np.linalg.pinv(triangle(location.slopes), rcond=1e-3) * location.steps[:, None]
        nearness = Evaluated(lambda points, _: -self._distances(points[0])[None, :, 0])
        self.best = pattern_search(nearness, location.point[None], self.basis[None], 12).points[0]
        distances = self._distances(self.best[None])[0]
        self.least, self.p_value = distances[0], float((distances >= distances[0]).mean())
        if not np.isfinite(self.least) or self.p_value < 1.5e-3:
            raise DataError(
                f"No parameters were found under which {self.model.name} gives statistics like those of the data. "
                "Check the mechanism, or pass start= if it is right."
            )

    @property
    def notes(self) -> list[str]:
        doubt = f"Even the best parameters seldom give such statistics (p = {self.p_value:.3f}): check the mechanism."
        return [doubt] if self.p_value < 0.05 else []

    @cached_property
    def centre(self) -> Parameters:
        return self.model.theta(self.best[None])

    def draw(self) -> Parameters:
        raise DataError(
            "Test inversion gives limits and regions, but no draws. Use one statistic a parameter for draws."
        )

    def exact(self, target: Target) -> Marginal | None:
        """Each limit is the target's extreme over the set that misses as often as that one tail may."""
        if target.form is Form.NEXT:
            return None
        usual = np.array([0.1, 0.05, 0.025, 0.01, 0.005])
        tails = np.unique(np.r_[ndtr(np.linspace(ndtri(self._finest), -0.01, 20)), usual[usual > self._finest]])
        ends = np.array([self._envelope(target, tail)[:, 0] for tail in tails])
        middle = float(target(self.centre)[0, 0])
        values = np.maximum.accumulate(np.r_[ends[:, 0], middle, ends[::-1, 1]])
        law = tabulated(np.r_[ndtri(tails) - 1e-9, 0, 1e-9 - ndtri(tails[::-1])], values, ends=target.range)
        return Marginal(law, law, CONSERVATIVE, self.route, self.count)

    def region(self, level: float, names: Sequence[str], target: Target | None) -> ConfidenceSet:
        if len(names) < len(self.model.free):
            raise DataError(
                f"Test inversion gives a region for all of {', '.join(self.model.free)} at once. Name them all."
            )
        check_resolution(1 - level, self.count)

        def contains(theta: Parameters) -> Array:
            return self._excess(self._distances(self.model.coordinates(theta)), 1 - level) <= 0

        def edge() -> Parameters:
            return self.model.theta(self.best + self._spokes(1 - level)[0])

        return ConfidenceSet(
            contains, edge, lambda curve: self._envelope(curve, 1 - level), CONSERVATIVE, self.route, self.count
        )

    @property
    def _finest(self) -> float:
        return FEWEST_IN_TAIL / (self.count + 1)

    def _distances(self, points: Array) -> Array:
        """Mahalanobis distances at each point: the observed one, then the simulated ones from the largest down.

        The observed statistics are pooled with the others, which makes the test exact.
        """
        model, noise, observed, size = self.model, self.noise, self.observed, self.data.size

        def at(point: Array) -> Array:
            parts = np.split(noise, np.cumsum(block_sizes(len(noise), size))[:-1])
            simulated = [model.rho(part, model.theta(np.tile(point, (len(part), 1)))) for part in parts]
            pooled = np.vstack([observed, *simulated])
            usable = np.isfinite(pooled).all(axis=1)
            if usable.mean() < 0.5:
                return np.r_[np.inf, np.zeros(len(noise))]
            centred = pooled[usable] - pooled[usable].mean(axis=0)
            left, sizes, _ = np.linalg.svd(centred / (np.abs(centred).max(axis=0) + 1e-300), full_matrices=False)
            distance = np.full(len(pooled), np.inf)
            distance[usable] = (left[:, sizes > 1e-10 * sizes[0]] ** 2).sum(axis=1) * len(left)
            return np.r_[distance[0], np.sort(distance[1:])[::-1]]

        return np.array(list(self.settings.map(at, list(points), threads=noise.size > 20_000)))

    def _excess(self, distances: Array, tail: float) -> Array:
        """Negative inside the set. Measuring from the best fit only enlarges it, so a poor fit can't narrow it."""
        critical = distances[..., int(tail * (self.count + 1) + 1e-9)]
        return np.sqrt(np.maximum(distances[..., 0] - self.least, 0)) - np.sqrt(critical) - 1e-9

    @cached_property
    def _survey(self) -> tuple[Array, Array, Array]:
        """Rays to the edge of the largest set, whether each is open, and the distances at even rungs along them."""
        size = len(self.best)

        def excess(points: Array) -> Array:
            return self._excess(self._distances(points), self._finest)

        _, basis = outline.rounded(excess, self.best, self.basis, 0.1) if size > 1 else (None, self.basis)
        rays = outline.directions(size, 48 if size == 2 else 40 * size) @ basis.T
        reach = outline.lengths(excess, self.best, rays, 0.02)
        # An open ray is surveyed on a stretched scale, since smaller sets may end near the centre.
        rungs = np.where(
            np.isinf(reach)[:, None], np.sinh(_RUNGS * np.arcsinh(outline.FARTHEST)), 1.03 * reach[:, None] * _RUNGS
        )
        offsets = rungs[:, :, None] * rays[:, None]
        distances = self._distances(self.best + offsets.reshape(-1, size)).reshape(*rungs.shape, -1)
        return offsets, np.isinf(reach), distances

    def _spokes(self, tail: float) -> tuple[Array, Array]:
        """From the best fit to the last crossing on each ray, and whether the ray never leaves the set."""
        offsets, unending, distances = self._survey
        excess, rays = self._excess(distances, tail), np.arange(len(offsets))
        last = np.where(excess <= 0, np.arange(len(_RUNGS)), 0).max(axis=1)
        after = np.minimum(last + 1, len(_RUNGS) - 1)
        inner, outer = excess[rays, last], excess[rays, after]
        share = finite_or_zero(inner / (inner - outer)).clip(0, 1)
        # A ray that ends only because the simulation overflows is open too.
        unending = (unending & (last == after)) | (outer == np.inf)
        return offsets[rays, last] + share[:, None] * (offsets[rays, after] - offsets[rays, last]), unending

    def _envelope(self, target: Target, tail: float) -> Array:
        spokes, unending = self._spokes(tail)
        points = self.best + (_RUNGS[:, None, None] * spokes).reshape(-1, len(self.best))
        return extremes(target, self.model.theta(points), np.outer(_RUNGS > 0, unending).ravel())
