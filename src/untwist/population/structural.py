"""The structural population where it has no quadrature: likelihood × Jacobian, for any design."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from untwist.arrays import Array, Parameters, in_blocks
from untwist.errors import DataError
from untwist.mechanism import REAL
from untwist.mechanism.likelihood import LARGE_SAMPLE, ModelLikelihood, Shape
from untwist.mechanism.rows import Rows, SampleLikelihood
from untwist.mechanism.target import Target
from untwist.numerics.ensemble import sample_density
from untwist.numerics.laplace import skewed_normal_draws
from untwist.numerics.outline import FARTHEST
from untwist.numerics.surface import Ending, newton_maximise
from untwist.population.base import Contour, Population
from untwist.population.many import Many
from untwist.population.marginal import Marginal, check_resolution
from untwist.population.problem import Problem
from untwist.population.settings import Stream

_FEWEST_FALLS = 499
_FREEDOM, _WIDER = 4, 1.2  # of a proposal that has longer tails than a population


class Structural(Population):
    """Limits come from the likelihood. Draws are made only for regions, predictions and steps.

    Hannig, Iyer, Lai and Lee (2016), Journal of the American Statistical Association 111, 1346–1361.
    """

    route = "structural"
    likelihood: ModelLikelihood
    round_trips = None

    def __init__(self, problem: Problem, laws: Callable[[Target], Marginal | None] = lambda _: None) -> None:
        super().__init__(problem)
        self.laws = laws
        self._unbounded = DataError(f"These data don't bound the parameters of {self.model.name}. {self.model.remedy}")
        if self.likelihood.tempered.shape is Shape.NO_TOP:
            raise DataError(
                f"No top was found for the likelihood of {self.model.name}. It has none where some values can be "
                f"fitted with no spread at all. {self.model.remedy}"
            )

    @cached_property
    def centre(self) -> Parameters:
        likelihood = self.likelihood.tempered
        return likelihood.chart.theta(likelihood.peak.points)

    @property
    def notes(self) -> list[str]:
        level = bool(self.likelihood.tempered.peak.endings[0] == Ending.LEVEL)
        return ["The likelihood levels off and has no peak, so some limits are open."] * level

    def exact(self, target: Target) -> Marginal | None:
        return self.laws(target)

    def draw(self) -> Parameters:
        likelihood = self.likelihood
        # A dispersion levels off where the counts are a Poisson's, but its prior bounds it.
        if likelihood.shape is Shape.LEVEL and not self.model.law.dispersed:
            raise self._unbounded
        rng, of_samples, count = self.settings.rng(Stream.POPULATION), log_density(likelihood), self.settings.n_draws

        def density(points: Array) -> Array:
            return in_blocks(
                lambda some: of_samples(some[None], np.zeros(1, int))[0], points, len(likelihood.sample.low)
            )

        # A sampler passes over the data several times for each draw.
        if (
            likelihood.shape is Shape.QUADRATIC
            and (near := skewed_normal_draws(likelihood, likelihood.peak, density, count, rng)) is not None
        ):
            return likelihood.chart.theta(near)
        if likelihood.shape >= Shape.CROWDED:
            start, basis, warm_up = likelihood.peak.points[0], likelihood.peak.bases[0], 16
        else:
            start, basis, warm_up = likelihood.start, likelihood.chart.basis, 120
        points, self.relative_ess = sample_density(density, start, basis, count, warm_up, rng)
        theta = likelihood.chart.theta(points)
        # Where the likelihood levels off, as it can with late entry, there is no population and the chains escape.
        sizes = np.abs(self.model.coordinates(theta))
        bounded = np.array([self.model.parameters[name] != REAL for name in self.model.free])
        escaped = (sizes > np.where(bounded, 450, 1e195)).any(axis=1)
        if likelihood.shape is not Shape.EDGE:
            escaped |= np.abs(np.linalg.solve(basis, (points - start).T)).max(axis=0) > FARTHEST
        if not self.relative_ess or escaped.mean() > 0.01:
            raise self._unbounded
        return theta

    def draws_of(self, many: Many, rng: np.random.Generator, count: int) -> tuple[Parameters, Array] | None:
        """By importance sampling, from Student's law round each peak."""
        if self.likelihood.shape < Shape.CROWDED:
            return None
        likelihood, density = many.likelihood, log_density(many.likelihood)
        peak, every = likelihood.peak, np.arange(len(many.batch))
        size, half = peak.points.shape[1], (len(every), count // 2)
        noise = rng.normal(size=(*half, size)) / np.sqrt(rng.chisquare(_FREEDOM, (*half, 1)) / _FREEDOM)
        noise = np.concatenate([noise, -noise], axis=1)
        points = peak.points[:, None] + _WIDER * noise @ peak.bases.swapaxes(1, 2)
        logs = in_blocks(lambda some: density(points[some], some), every, count * likelihood.cost // 4)
        logs += (_FREEDOM + size) / 2 * np.log1p((noise**2).sum(axis=2) / _FREEDOM)
        weights = np.nan_to_num(np.exp(logs - np.fmax.reduce(logs, axis=1, keepdims=True)))
        return likelihood.theta(points, every), (weights / weights.sum(axis=1, keepdims=True)).T

    def contour(self, level: float, target: Target | None) -> Contour | None:
        likelihood = cast(ModelLikelihood, self.likelihood.tempered)
        if likelihood is self.likelihood and (likelihood.informative >= LARGE_SAMPLE or self.has_draws):
            return super().contour(level, target)
        usual = self.large_sample_contour(likelihood, level)
        if likelihood is self.likelihood or likelihood.informative >= LARGE_SAMPLE:
            return usual
        # Near an edge, the fall from the top to the truth is simulated at the estimate.
        check_resolution(1 - level, len(self._falls))
        floor = likelihood.peak.heights[0] - np.quantile(self._falls, level)
        return Contour(likelihood, min(floor, usual.floor), draws=len(self._falls))

    @cached_property
    def _falls(self) -> Array:
        likelihood, count = self.likelihood.tempered, max(self.settings.n_draws // 5, _FEWEST_FALLS)
        points, chart = likelihood.peak.points.repeat(count, axis=0), likelihood.chart
        simulated = likelihood.simulated(points, self.settings.rng(Stream.HYBRID))
        tops = newton_maximise(simulated, points, np.tile(chart.basis, (count, 1, 1)), 25, 0.1, chart.reach)
        falls = tops.heights - simulated.values(points[:, None], np.arange(count))[:, 0]
        return falls[simulated.usable & np.isfinite(falls)]

    @cached_property
    def has_draws(self) -> bool:  # type: ignore[override]
        try:
            return bool(self.draws)
        except DataError:
            return False


def log_density(likelihood: ModelLikelihood) -> Callable[[Array, Array], Array]:
    """Of points (samples, any number, d) and those samples.

    A test stopped by the clock lies between one stopped at its last failure and one stopped at the next. So it counts
    half a failure among the units that outlived the last, and likewise half a detection among the non-detects below
    the least value seen.
    """
    batch, used = likelihood.batch, likelihood.batch.counts > 0
    last = batch.high.max(axis=1, keepdims=True, where=used & (batch.high < np.inf), initial=-np.inf)
    first = batch.low.min(axis=1, keepdims=True, where=used & (batch.low > -np.inf), initial=np.inf)
    halves = [
        *_halves(likelihood, "right_censored", lambda rows: rows.low > last),
        *_halves(likelihood, "left_censored", lambda rows: (rows.high < first) & (batch.entry is None)),
    ]

    def density(points: Array, samples: Array) -> Array:
        theta, total = likelihood.theta(points, samples), np.array(likelihood.values(points, samples))
        if (possible := np.isfinite(total)).any():  # the Jacobian costs far more
            total[possible] += likelihood.chart.log_jacobian(points[possible])
        for rows, shares in ((rows.of_samples(samples), shares[samples]) for rows, shares in halves):
            limits = rows.low if rows.kind == "right_censored" else rows.high
            seen_instead = rows.law.logpdf(limits, rows.given(theta)) - replace(rows, entry=None).terms(theta)
            total += np.einsum("kij,ij->ik", np.nan_to_num(seen_instead, posinf=0).reshape(-1, *shares.shape), shares)
        return total

    return density


def _halves(likelihood: ModelLikelihood, kind: str, outermost: Callable[[Rows], Array]) -> list[tuple[Rows, Array]]:
    """Half a unit of each sample, shared among its outermost rows of one kind."""
    groups = likelihood.groups if isinstance(likelihood, SampleLikelihood) else []
    units = [(rows, rows.counts * outermost(rows)) for rows in groups if rows.kind == kind]
    total = np.maximum(sum(counts.sum(axis=1, keepdims=True) for _, counts in units), 1)
    return [(rows, counts / (2 * total)) for rows, counts in units if counts.any()]
