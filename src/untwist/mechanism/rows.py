"""The likelihood of independent rows with any censoring, counts and late entry, for one sample or a batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from untwist.arrays import BLOCK, Array, Numbers, Parameters, in_blocks, rows_of, unworked
from untwist.mechanism import tangent
from untwist.mechanism.likelihood import LARGE_SAMPLE, Chart, Likelihood
from untwist.mechanism.model import Model, Source
from untwist.mechanism.variable import Variable
from untwist.numerics.special import log1mexp
from untwist.sample import Sample
from untwist.sample.batch import Batch
from untwist.sample.design import Observed

_LEAST_LOG_CHANCE = np.log(0.45)  # a unit, in a record that is as extreme as can be: two intervals give a half
_ALL_BUT_CERTAIN = 1e-3  # the chance of any other value, in a row that is separated
_NARROW = 1e-4  # an interval that holds less of its tail than this loses digits by subtraction, and none as a point
_LEAST_UNITS = 2.5  # for each parameter. With 2, r* missed 4 to 5% on one side in Weibull regressions, and with 2.5, 3%
_MOST_SIMULATED = 20  # parameters, beyond which one limit would take minutes
_STEPS_TOGETHER = 25  # of Newton's method. A sample that needs more gets the surer search, alone
_TERMS = 4 * BLOCK  # at once. A chart costs much Python for each block, which threads can't share
_CHUNK = 4096  # rows in a group, so that a few points at a time stay in the cache


@dataclass(frozen=True)
class Rows:
    """Rows of one kind. In a batch, the ends, entries and counts have a leading axis of samples."""

    law: Variable
    condition: Callable[[Parameters, Array | None], Parameters]
    kind: str  # observed, right_censored, left_censored or interval_censored
    low: Array
    high: Array
    entry: Array | None
    counts: Array
    covariates: Array | None

    def given(self, theta: Parameters) -> Parameters:
        """The parameters of each row's law. In a batch, theta runs through the samples any number of times."""
        theta = self.condition(theta, self.covariates)
        if self.low.ndim == 1:
            return theta
        return {name: x.reshape(-1, min(len(self.low), len(x)), x.shape[-1]) for name, x in theta.items()}

    def terms(self, theta: Parameters) -> Array:
        """The log-likelihood of one unit on each row."""
        law, theta = self.law, self.given(theta)
        if self.kind == "observed":
            terms = law.logpdf(self.low, theta)
        elif self.kind == "right_censored":
            terms = law.logsf(self.low, theta)
        elif self.entry is None and self.kind == "left_censored":
            terms = law.logcdf(self.high, theta)
        else:
            terms = self._between(self.low if self.entry is None else np.maximum(self.low, self.entry), theta)
        return terms if self.entry is None else terms - law.logsf(self.entry, theta)

    def of_samples(self, which: Array) -> Rows:
        """For each problem, the rows of its own sample."""
        if self.low.ndim == 1:
            return self
        low, high, counts = (each.take(which, 0) for each in (self.low, self.high, self.counts))
        return replace(self, low=low, high=high, counts=counts, entry=None if self.entry is None else self.entry[which])

    def used(self, terms: Array) -> Array:
        """A slot that a sample doesn't use adds nothing, whatever it holds."""
        return terms if self.low.ndim == 1 or np.isfinite(terms.sum()) else np.where(self.counts > 0, terms, 0)

    def total(self, theta: Parameters) -> Array:
        if self.low.ndim == 1:
            return self.terms(theta) @ self.counts
        return np.einsum("ijk,jk->ij", self.used(self.terms(theta)), self.counts).ravel()

    def _between(self, low: Array, theta: Parameters) -> Array:
        """Subtract in whichever tail is the smaller, to keep digits."""
        below, above = self.law.logcdf(self.high, theta), self.law.logsf(low, theta)
        gap = np.where(below < above, self.law.logcdf(low, theta) - below, self.law.logsf(self.high, theta) - above)
        chance = np.minimum(below, above) + log1mexp(np.fmin(gap, 0))
        if not (narrow := gap > -_NARROW).any():
            return chance
        return np.where(
            narrow & (self.high - low < np.inf),
            self.law.logpdf((low + self.high) / 2, theta) + np.log(self.high - low),
            chance,
        )


def too_few(informative: Numbers, parameters: int) -> Numbers:
    """Whether r* is known to miss too often with so few units. With two parameters it holds down to two failures."""
    return (informative < _LEAST_UNITS * parameters) & (parameters > 2)


class SampleLikelihood(Likelihood):
    def __init__(self, model: Model, sample: Sample, chart: Chart, regular: bool = True) -> None:
        self.model, self.sample, self.chart, self.regular = model, sample, chart, regular
        self.informative, self.discrete = sample.count(sample.observed | sample.interval_censored), model.law.discrete
        self.ridged = model.ridged and regular
        self.groups = list(self._grouped(Batch.of(sample) if sample.gauge is None else Batch.of(sample).packed()))

    def of_batch(self, batch: Batch) -> Self:
        """On the same chart, a surface whose problems are these samples of the same design."""
        other = unworked(self)
        other.groups = list(self._grouped(batch.packed()))
        return other

    def with_peaks(self, batch: Batch) -> Self:
        """The same, with each sample's own chart if the model has one, and the peak of each that has a rounded one."""
        other, chart = self.of_batch(batch), self.model.charts(batch)
        near = (self.peak.points, self.peak.bases) if self.smooth else (self.chart.start[None], self.chart.basis[None])
        start, basis = (
            (each.repeat(len(batch), axis=0) for each in near) if chart is None else (chart.start, chart.basis)
        )
        other.chart = chart or self.chart
        other.peak = other.smooth_peak = other.rounded_peaks(start, basis, _STEPS_TOGETHER)
        return other

    def simulated(self, point: Array, rng: np.random.Generator, size: int) -> Likelihood | None:
        if not self._can_simulate:
            return None
        source = Source(self.model, self.chart.theta(np.atleast_2d(point)), self.sample.covariates)
        return self.with_peaks(Observed(self.sample).batch(source, rng, size))

    @property
    def crowded(self) -> bool:  # type: ignore[override]
        return bool(too_few(self.informative, len(self.model.free))) and self._can_simulate and not self.discrete

    @property
    def _can_simulate(self) -> bool:
        small = Observed(self.sample).rows <= LARGE_SAMPLE and len(self.model.free) <= _MOST_SIMULATED
        return bool(small and self.sample.observed.any() and self.regular and not self.searches_widely)

    def values(self, points: Array, which: Array) -> Array:
        def block(part: Array, samples: Array) -> Array:
            theta = self.theta(part, samples)
            return np.reshape(sum(group.of_samples(samples).total(theta) for group in self.groups), (-1, len(part))).T

        return self._in_blocks(block, points, which)

    def at(self, theta: Parameters) -> Array:
        """The log-likelihood at parameters, rather than at points of the chart."""

        def block(rows: Array) -> Array:
            return np.sum([group.total(rows_of(theta, rows)) for group in self.groups], axis=0)

        return in_blocks(block, np.arange(len(next(iter(theta.values())))), self._cost)

    def weighted(self, groups: Sequence[Rows], weights: Sequence[Array], points: Array, which: Array) -> Array:
        """Sums of the rows' terms, with weights (samples, slots, sums) in place of their counts."""

        def block(part: Array, samples: Array) -> Array:
            theta, total = self.theta(part, samples), np.zeros(())
            for group, weight in zip(groups, weights, strict=True):
                rows = group.of_samples(samples)
                terms = rows.used(rows.terms(theta))
                if len(weight) == 1:
                    total = total + (terms @ weight[0]).reshape(-1, len(part), weight.shape[2]).swapaxes(0, 1)
                else:
                    total = total + terms.swapaxes(0, 1) @ weight.take(samples, 0)
            return total

        return self._in_blocks(block, points, which)

    def chance_fall(self, points: Array) -> Array:
        sample = self.sample
        has_density = sample.observed.any() and (self.model.law.dispersed or not self.discrete)
        # Intervals that each keep a small chance, as on the ridge of a curve, are all but points.
        narrow = sample.interval_censored.any() and self.peak.heights[0] < sample.n * _LEAST_LOG_CHANCE
        if self.smooth or has_density or narrow:
            return super().chance_fall(points)
        return np.maximum(self.peak.heights[0] - self(points), 0)

    def fall_of_the_rest(self, points: Array) -> Array:
        uncertain = [group.terms(self.chart.theta(self.peak.points)) < -_ALL_BUT_CERTAIN for group in self.groups]
        if all(each.all() for each in uncertain):
            return super().fall_of_the_rest(points)
        weights = [(each * group.counts)[..., None] for each, group in zip(uncertain, self.groups, strict=True)]
        heights = self.weighted(self.groups, weights, np.vstack([self.peak.points, points])[None], np.zeros(1, int))
        return heights[0, 0, 0] - heights[0, 1:, 0]

    @cached_property
    def canonical_parameter(self) -> Callable[[Array, Array], Array]:
        return tangent.canonical_parameter(self)

    @cached_property
    def _cost(self) -> int:
        return max(group.counts.shape[-1] for group in self.groups)

    def _in_blocks(self, function: Callable[[Array, Array], Array], points: Array, which: Array) -> Array:
        """A few problems at a time, or a few points of one, so that the terms stay in the cache."""
        points_at_once = max(_TERMS // self._cost, 1)
        if points.shape[0] * points.shape[1] <= points_at_once:
            return function(points, which)
        step = max(points_at_once // points.shape[1], 1)
        return np.concatenate(
            [
                np.hstack(
                    [
                        function(points[i : i + step, j : j + points_at_once], which[i : i + step])
                        for j in range(0, points.shape[1], points_at_once)
                    ]
                )
                for i in range(0, len(points), step)
            ]
        )

    def _grouped(self, batch: Batch) -> Iterator[Rows]:
        samples, covariates = 0 if len(batch) == 1 else slice(None), batch.covariates
        for kind, marked in batch.kinds().items():
            used = np.flatnonzero(marked.any(axis=0))
            for slots in (used[start : start + _CHUNK] for start in range(0, len(used), _CHUNK)):
                low, high, counts, own = (
                    each[samples].take(slots, -1) for each in (batch.low, batch.high, batch.counts, marked)
                )
                entry = None if batch.entry is None else batch.entry[samples].take(slots, -1)
                rows = None if covariates is None else np.asfortranarray(covariates.take(slots, 0))
                yield Rows(self.model.law, self.model.condition, kind, low, high, entry, counts * own, rows)
