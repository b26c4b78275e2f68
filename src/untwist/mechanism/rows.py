"""The likelihood of independent rows with any censoring, counts and late entry, for one sample or a batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from untwist.arrays import BLOCK, Array, Parameters, in_blocks, rows_of, unworked
from untwist.mechanism import tangent
from untwist.mechanism.likelihood import Chart, Likelihood, ModelLikelihood, Shape
from untwist.mechanism.model import Model
from untwist.mechanism.tempered import Tempered
from untwist.mechanism.variable import Variable
from untwist.numerics.special import log1mexp
from untwist.sample import Sample
from untwist.sample.batch import Batch

_ALL_BUT_CERTAIN = 1e-3  # the chance of any other record, in a row that a runaway has settled
_NARROW = 1e-4  # an interval that holds less of its tail than this loses digits by subtraction, and none as a point
_ENOUGH_FOR_ANY_EDGE, _ENOUGH_FOR_A_GENTLE_ONE = 100, 10  # units in all, and units for each parameter
_FAR_SHARES = np.array([1e-4, 1e-7, 1e-10])  # whose quantiles show how the density ends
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


class SampleLikelihood(ModelLikelihood):
    def __init__(self, model: Model, sample: Sample, chart: Chart, regular: bool = True) -> None:
        super().__init__(model, sample, chart)
        self.law, self.regular = model.law, regular

    @cached_property
    def groups(self) -> list[Rows]:
        plain = len(self.batch) == 1 and self.sample.gauge is None  # too few of its rows are equal to repay a search
        return list(self._grouped(self.batch if plain else self.batch.packed()))

    @cached_property
    def tempered(self) -> Likelihood:
        if self.shape is not Shape.EDGE:
            return self
        other, theta = unworked(self), self.chart.theta(self.start[None])
        given = self.model.condition(theta, self.sample.covariates)
        spread = 2 * np.median(self.law.quantile(0.75, given) - self.law.quantile(0.25, given))
        # With few failures the quartiles may lie far beyond them, and the density at those failures is a better guide.
        seen = [np.exp(-np.median(group.terms(theta))) for group in self.groups if group.kind == "observed"]
        other.law, other.regular = cast(Variable, Tempered(self.law, min([spread, *seen]) / self.sample.n)), True
        return other

    def edge_matters(self) -> Array:
        """Under 100 units r* needs a third moment of the score, so the density must end as a square or faster."""
        units, every = self.model.informative(self.batch), np.arange(len(self.batch))
        if self.regular or units.min() >= _ENOUGH_FOR_ANY_EDGE:
            return np.zeros(len(units), dtype=bool)
        covariates = None if self.sample.covariates is None else self.sample.covariates[:1]
        theta = self.model.condition(self.theta(self.peak.points[:, None], every), covariates)
        ends = self.law.quantile(np.r_[_FAR_SHARES, 1 - _FAR_SHARES], theta).reshape(len(units), 2, -1)
        gaps, span = np.abs(np.diff(ends)), np.ptp(ends[..., 0], axis=1, keepdims=True)
        still = np.isclose(ends[..., -1], self.law.support, atol=1e-6 * span)
        abrupt = (~(gaps[..., 1] > gaps[..., 0] / 10) & ~still).any(axis=1)
        return (units < _ENOUGH_FOR_A_GENTLE_ONE * self.peak.points.shape[1]) | (
            abrupt & (units < _ENOUGH_FOR_ANY_EDGE)
        )

    def values(self, points: Array, which: Array) -> Array:
        def block(part: Array, samples: Array) -> Array:
            theta = self.theta(part, samples)
            return np.reshape(sum(group.of_samples(samples).total(theta) for group in self.groups), (-1, len(part))).T

        return self._in_blocks(block, points, which)

    def at(self, theta: Parameters) -> Array:
        """The log-likelihood at parameters, rather than at points of the chart."""

        def block(rows: Array) -> Array:
            return np.sum([group.total(rows_of(theta, rows)) for group in self.groups], axis=0)

        return in_blocks(block, np.arange(len(next(iter(theta.values())))), self.cost)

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

    def certain_fall(self, points: Array, samples: Array | None = None) -> Array:
        if samples is None and self.shape is not Shape.LEVEL:
            return super().certain_fall(points)
        peak, weights = self.peak, []
        top = self.theta(peak.points[:, None], np.arange(len(peak.points)))
        for group in self.groups:
            is_chance = group.kind != "observed" or self.law.discrete
            certain = is_chance * (group.terms(top).reshape(len(peak.points), -1) > -_ALL_BUT_CERTAIN)
            weights.append((certain * ~peak.rounded[:, None] * group.counts)[..., None])
        samples = np.zeros(len(points), int) if samples is None else samples
        heights = self.weighted(self.groups, weights, np.stack([peak.points[samples], points], axis=1), samples)
        return np.maximum(heights[:, 0, 0] - heights[:, 1, 0], 0)

    @cached_property
    def canonical_parameter(self) -> Callable[[Array, Array], Array]:
        return tangent.canonical_parameter(self)

    @cached_property
    def cost(self) -> int:
        return max(group.counts.shape[-1] for group in self.groups)

    def _in_blocks(self, function: Callable[[Array, Array], Array], points: Array, which: Array) -> Array:
        """A few problems at a time, or a few points of one, so that the terms stay in the cache."""
        points_at_once = max(_TERMS // self.cost, 1)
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
                yield Rows(self.law, self.model.condition, kind, low, high, entry, counts * own, rows)
