"""How many of the units that are still running will fail: their binomial laws, mixed over the population.

Escobar and Meeker (1999), Technometrics 41, 113–124.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, ndtri

from untwist.arrays import Array, Parameters, in_blocks, rows_of
from untwist.errors import MAX_CELLS, DataError
from untwist.mechanism import POSITIVE
from untwist.mechanism.target import Form, Target
from untwist.population.laws import abridged
from untwist.population.many import Many
from untwist.population.marginal import APPROXIMATE, Marginal, percentiles
from untwist.population.settings import Stream
from untwist.results.direct import Direct
from untwist.sample.points import as_points, common_shape

if TYPE_CHECKING:
    from untwist.results.fit import Fit

MIXTURE = "mixture of binomials"
_MANY_AGES, _SAME_HAZARD = 1000, 0.05  # cumulative hazards so close, on the log scale, move their mean by under 1e-4


def forecast(fit: Fit, horizon: ArrayLike, after: ArrayLike) -> Forecast:
    if not fit.model.free or not fit.sample.right_censored.any():
        raise DataError(
            "A forecast needs a family such as weibull, and units that are still running, marked as in 300+."
        )
    times = {"horizon": as_points(horizon, "horizon"), "after": as_points(after, "after")}
    ends, starts = (np.broadcast_to(each, common_shape(times)) for each in times.values())
    if (wrong := (starts < 0) | (ends <= starts)).any():
        raise DataError(
            f"The forecast runs from {starts[wrong].flat[0]:g} to {ends[wrong].flat[0]:g}, but must run forward from 0 "
            "or later. Give a horizon above 0: the further time that each unit will run."
        )
    return Forecast(fit, np.column_stack([starts.ravel(), ends.ravel()]), ends.shape)


class Forecast(Direct):
    """Each point is a period, by its start and its end."""

    def __init__(self, fit: Fit, periods: Array, shape: tuple[int, ...]) -> None:
        start, end = periods[0]
        name = (
            "failures" if shape else f"failures within {end:g}" if not start else f"failures from {start:g} to {end:g}"
        )
        target = Target(
            name, Form.NEXT, lambda theta, _: Forecast(fit, periods, shape).counts(theta), POSITIVE, periods
        )
        super().__init__(fit, target, shape, periods[:, 1].reshape(shape) if shape else None)

    def counts(self, theta: Parameters) -> Array:
        """Once for each row of theta, the number in each period."""
        return np.column_stack(list(self._by_period(theta)))

    def _by_period(self, theta: Parameters) -> Iterator[Array]:
        """Only the running totals are held all at once, in the fewest bytes."""
        (fit,), (ages, units, covariates), edges = self.fits, self._survivors, np.union1d(0, self.target.points)
        rng, rows = fit.settings.rng(Stream.FUTURE), len(next(iter(theta.values())))
        if rows * len(ages) * len(edges) > 10 * MAX_CELLS:
            raise DataError(
                f"{len(ages):,} kinds of unit in {len(edges) - 1:,} periods are too many. Use fewer periods."
            )

        def block(some: Array) -> Array:
            own, left = fit.model.condition(rows_of(theta, some), covariates), np.tile(units, (len(some), 1))
            before = fit.model.law.logsf(ages, own)
            failed = np.zeros((len(edges), len(some)), dtype=np.min_scalar_type(units.sum()))
            for place, edge in enumerate(edges[1:], 1):
                reached = fit.model.law.logsf(ages + edge, own)
                left -= rng.binomial(left, np.nan_to_num(-np.expm1(reached - before), nan=1).clip(0, 1))
                before, failed[place] = reached, units.sum() - left.sum(axis=1)
            return failed.T

        cumulative = in_blocks(block, np.arange(rows), len(ages))
        for start, end in np.searchsorted(edges, self.target.points):
            yield 1.0 * (cumulative[:, end] - cumulative[:, start])

    def mixtures(self) -> list[Marginal]:
        """A lone parameter has a law of its own, and both sides of a bracket are kept."""
        (fit,), count = self.fits, self.fits[0].settings.n_draws
        if len(fit.model.free) > 1:
            sides, share = [fit.population.draws], fit.population.relative_ess
        else:
            (name,), shares = fit.model.free, np.arange(1, count + 1) / (count + 1)
            (law,), share = fit[name].marginals, 1.0
            sides = [fit.model.columns({name: abridged(side).ppf(shares)}) for side in (law.low, law.high)]
        laws = []
        for counts in zip(*map(self._by_period, sides), strict=True):
            ordered = np.sort(counts)
            low, high = ordered.min(axis=0), ordered.max(axis=0)
            law = percentiles(low, high, self.range, guarantee=APPROXIMATE, method=MIXTURE, relative_ess=share)
            laws.append(replace(law, low=law.low.mapped(np.floor, True), high=law.high.mapped(np.ceil, True)))
        return laws

    def futures(self, many: Many, truth: Parameters, rng: np.random.Generator, count: int) -> Array:
        """So many true counts for each sample."""
        units, chances = self._chances(many, truth)
        return rng.binomial(units, chances[0], (count, *units.shape)).sum(axis=2).T

    def scores(self, many: Many, futures: Array) -> Array | None:
        """Given a draw, a count is all but a binomial with its mean and variance."""
        if len(many.population.model.free) < 2 or many.draws is None:
            return None
        (units, chances), weights = self._chances(many, many.draws[0]), many.draws[1]
        mean = np.maximum((units * chances).sum(axis=2, keepdims=True), 1e-100)
        trials = mean**2 / np.maximum((units * chances**2).sum(axis=2, keepdims=True), 1e-210)

        def score(counts: Array) -> Array:
            beyond = betainc(counts + 1, np.maximum(trials - counts, 1e-100), (mean / trials).clip(max=1 - 1e-12))
            return -ndtri(np.einsum("ki,kij->ij", weights, np.where(counts < 0, 1, beyond)).clip(0, 1))

        return np.clip(0, score(futures - 1), score(futures))

    def _chances(self, many: Many, theta: Parameters) -> tuple[Array, Array]:
        """The survivors (samples, slots), and for each row of theta in turn their chances of failing in the period."""
        batch, model, (start, end) = many.batch.packed(), many.population.model, self.target.points[0]
        running = batch.kinds()["right_censored"]
        slots, covariates = running.any(axis=0), batch.covariates
        own = model.condition(theta, None if covariates is None else covariates[slots])
        own = {name: x.reshape(-1, min(len(x), len(batch)), x.shape[-1]) for name, x in own.items()}
        ages = batch.low[:, slots]
        now, last = model.law.logsf(ages, own), model.law.logsf(ages + end, own)
        first = model.law.logsf(ages + start, own) if start else now
        chances = np.nan_to_num(-np.expm1(last - first) * (np.exp(first - now) if start else 1), nan=1).clip(0, 1)
        return (batch.counts * running)[:, slots].astype(np.int64), chances

    def point(self, index: int) -> Forecast:
        return Forecast(self.fits[0], self.target.points[[index]], ())

    def at_draws(self) -> Array:
        return self.counts(self.fits[0].population.draws)

    @cached_property
    def _survivors(self) -> tuple[Array, Array, Array | None]:
        """Their ages, how many have each, and any covariates."""
        sample = self.fits[0].sample
        running, covariates = sample.right_censored, sample.covariates
        keys = sample.low[running, None] if covariates is None else np.c_[sample.low, covariates][running]
        kinds, codes = np.unique(keys, axis=0, return_inverse=True)
        units = np.bincount(codes.ravel(), sample.counts[running])
        if covariates is None and len(kinds) > _MANY_AGES:
            kinds, units = self._merged(kinds[:, 0], units)
        return kinds[:, 0], units.astype(np.int64), None if covariates is None else kinds[:, 1:]

    def _merged(self, ages: Array, units: Array) -> tuple[Array, Array]:
        """Among thousands of ages, neighbours go together only if nothing that the forecast reads tells them apart."""
        (fit,), edges = (
            self.fits,
            np.quantile(np.union1d(0, self.target.points), [0, 0.25, 0.5, 0.75, 1], method="nearest"),
        )
        hazards = np.array([-fit.model.law.logsf(ages + edge, fit.population.centre)[0] for edge in edges])
        cells = np.floor(np.log(np.r_[hazards, np.diff(hazards, axis=0)].clip(1e-12, 1e12)) / _SAME_HAZARD)
        codes = np.r_[0, np.cumsum(np.diff(cells).any(axis=0))]
        together = np.bincount(codes, units)
        return (np.bincount(codes, units * ages) / together)[:, None], together
