"""A user's mechanism with a log-density, as a family."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logit, logsumexp

from untwist.arrays import Array, Numbers, Parameters, flattened, in_blocks, rows_of
from untwist.errors import DataError, call_user
from untwist.families import recorded
from untwist.families.family import Family
from untwist.mechanism import REAL, Mechanism
from untwist.mechanism.likelihood import Chart, scattered
from untwist.mechanism.rows import SampleLikelihood
from untwist.numerics.roots import rising_root
from untwist.numerics.special import log1mexp
from untwist.population.locate import locate
from untwist.sample import Sample

_STEP = 0.25  # of the trapezoid rule in the log of the distance, which resolves a second peak five widths away
_LOG_DISTANCES = np.arange(-40, 25, _STEP)
_SIMULATED, _MOST_GAP = 20_000, 0.025  # values, and a gap between two distribution functions that they never reach
_MOST_ODDS = 15.0  # on the log scale
_MOST_LOCATED = 200  # rows that are enough for a start


class FromDensity(Family):
    """The distribution function inverts the explaining function where that is monotone, and else it is integrated."""

    def __init__(self, own: Mechanism) -> None:
        vars(self).update(vars(own))
        self.own = own

    def explain(self, noise: Array, theta: Parameters) -> Array:
        return self.own.explain(noise, theta)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        assert self.density is not None
        x, *columns = np.broadcast_arrays(x, *theta.values())
        values = call_user("logpdf", self.density, x, **dict(zip(theta, columns, strict=True)))
        if values.shape != x.shape:
            raise DataError(f"logpdf returned shape {values.shape}, not {x.shape}. Give the log-density of each value.")
        return np.where(np.isnan(values) | (x < self.support.low) | (x > self.support.high), -np.inf, values)

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        if self._invertible:
            p, flat, shape = flattened(p, theta)
            return self.own.quantile(p, flat).reshape(shape)
        odds, flat, shape = flattened(logit(p), theta)

        def excess(y: Array, which: Array) -> Array:
            x = self.support.from_unconstrained(y[:, None])
            return np.arcsinh(self._searched_odds(x, rows_of(flat, which)) - odds[which])[:, 0]

        return self.support.from_unconstrained(rising_root(excess, np.zeros(len(odds)))).reshape(shape)

    def _searched_odds(self, x: Numbers, theta: Parameters) -> Array:
        y, flat, shape = flattened(self.support.to_unconstrained(x), theta)
        odds = super()._searched_odds(x, theta).ravel() if self._invertible else np.full(len(y), np.inf)

        def block(rows: Array) -> Array:
            below, above = (self._log_tail(y[rows], side, rows_of(flat, rows)) for side in (-1, 1))
            smaller = np.minimum(np.minimum(below, above), np.log(0.5))  # the larger may have stepped over the peak
            return np.sign(above - below) * (smaller - log1mexp(smaller))

        # Far in a tail, a share keeps too few digits to be inverted.
        if (far := np.flatnonzero(~(odds < _MOST_ODDS) | (odds == -np.inf))).size:
            odds[far] = in_blocks(block, far, len(_LOG_DISTANCES))
        return np.where(np.isinf(y[:, 0]), y[:, 0], odds).reshape(shape)

    def _log_tail(self, y: Array, side: int, theta: Parameters) -> Array:
        x, (low, high) = self.support.from_unconstrained(y + side * np.exp(_LOG_DISTANCES)), self.support
        stretch = sum(np.log(np.abs(x - end)) for end in (low, high) if np.isfinite(end))
        stretch -= np.log(high - low) if np.isfinite(high - low) else 0
        terms = np.nan_to_num(self.logpdf(x, theta) + stretch, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        return logsumexp(terms + _LOG_DISTANCES, axis=1) + np.log(_STEP)

    @cached_property
    def _invertible(self) -> bool:
        usual = self.columns(self.start) if self.start else self.theta(np.full((1, len(self.free)), 0.3))
        try:
            return bool(np.isfinite(self.own.quantile(np.array([[0.5]]), usual)).all())
        except DataError:
            return False

    def allow_for_rounding(self, sample: Sample) -> Sample:
        return recorded.allow_for_rounding(self, sample, lambda rows: recorded.spread(self, sample, rows))

    def likelihood(self, sample: Sample) -> SampleLikelihood:
        """Charted round the place where the statistics are typical, with every censored value taken as seen."""
        values = np.where(np.isfinite(sample.high), sample.high, sample.low)
        rows = np.repeat(np.arange(len(values)), np.minimum(sample.counts, _MOST_LOCATED).astype(int))
        data, rng = values[rows[:: len(rows) // _MOST_LOCATED + 1]], np.random.default_rng(0)
        here, size = locate(self, data, rng), len(self.free)
        units = np.where([self.parameters[name] == REAL for name in self.free], here.steps * np.sqrt(len(data)), 1)
        chart = Chart(lambda x: self.theta(here.point + units * x), np.zeros(size), np.diag(here.steps / units))
        self._check_density(chart.theta(chart.start[None]), rng, len(data))
        around = chart.theta(np.vstack([np.eye(size), -np.eye(size)]))
        regular = np.isfinite(self.logpdf(np.array([values.min(), values.max()]), around)).all()
        likelihood = SampleLikelihood(self, sample, chart, bool(regular))
        likelihood.chart = replace(chart, other_starts=scattered(likelihood))
        return likelihood

    def _check_density(self, theta: Parameters, rng: np.random.Generator, n: int) -> None:
        """Between simulated values, the density and its integral must give the share that lies there."""
        shares = np.linspace(0.05, 0.95, 181)
        if self._invertible:
            x, most = self.quantile(shares, theta)[0], _MOST_GAP / 10
        else:
            x, most = np.quantile(self.simulate(rng, theta, None, (_SIMULATED // n + 1, n)), shares), _MOST_GAP
        masses = np.exp(self.logpdf((x[1:] + x[:-1]) / 2, theta))[0] * np.diff(x)
        gaps = np.r_[np.cumsum(masses) - (shares[1:] - shares[0]), np.exp(self.logcdf(x, theta))[0] - shares]
        if not np.abs(gaps).max() < most:
            raise DataError(
                "logpdf is not the density of the values that explain gives. It must include every constant, and be "
                "the same for each value. If it has a jump, give support=, or make explain monotone in a named noise."
            )
