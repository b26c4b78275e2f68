"""The modelled variable: all that follows from its quantile function."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, log_expit

from untwist.arrays import Array, Numbers, Parameters, finite_or_zero, flattened, rows_of
from untwist.errors import DataError
from untwist.mechanism.ranges import REAL
from untwist.numerics.roots import rising_root

_FAR_TAIL = -25.0
_LOG_ODDS = np.arange(-23, 23.1, 0.25)


class Variable:
    """A law with parameters. Each parameter is a column, and a subclass replaces what it has in closed form."""

    support = REAL
    discrete = False
    dispersed = False  # of counts: they have a spread apart from their mean

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        raise DataError("This model has no law for one value, which that needs. Ask for a function of its parameters.")

    def from_logsf(self, logsf: Array, theta: Parameters) -> Array:
        """The value with this log survival. Far out, a share has too few digits, and it is sought instead."""
        values = self.quantile(np.maximum(-np.expm1(np.maximum(logsf, _FAR_TAIL)), 1e-300), theta)
        if not (far := np.broadcast_to(logsf < _FAR_TAIL, values.shape).ravel()).any():
            return values
        wanted, flat, shape = flattened(np.broadcast_to(logsf, values.shape), theta)
        wanted, flat, found = wanted[far, 0], rows_of(flat, far), np.array(values).ravel()

        def excess(y: Array, which: Array) -> Array:
            reached = self.logsf(self.support.from_unconstrained(y[:, None]), rows_of(flat, which))[:, 0]
            return np.arcsinh(wanted[which] - reached)

        start = finite_or_zero(self.support.to_unconstrained(found[far]))
        found[far] = self.support.from_unconstrained(rising_root(excess, start, tolerance=1e-6))
        return found.reshape(shape)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return log_expit(self._searched_odds(x, theta))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return log_expit(-self._searched_odds(x, theta))

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        self._smooth_quantiles({name: column[:: len(column) // 50 + 1] for name, column in theta.items()})
        odds, step = self._searched_odds(x, theta), 1e-4
        rise = self.quantile(expit(odds + step), theta) - self.quantile(expit(odds - step), theta)
        return np.where(np.isinf(odds), -np.inf, log_expit(odds) + log_expit(-odds) - np.log(rise / (2 * step)))

    def log_hazard(self, x: Numbers, theta: Parameters) -> Array:
        surviving = self.logsf(x - 1 if self.discrete else x, theta)
        return np.where(surviving == -np.inf, 0 if self.discrete else np.inf, self.logpdf(x, theta) - surviving)

    def log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        """Both at once. They are only added or subtracted, so one that is near 0 need not keep its own digits."""
        return self.logcdf(x, theta), self.logsf(x, theta)

    def log_odds(self, x: Numbers, theta: Parameters) -> Array:
        return np.subtract(*self.log_tails(x, theta))

    def odds_unit(self, x: Numbers, theta: Parameters) -> Array:
        """How far x moves for one unit of log odds."""
        return np.exp(np.add(*self.log_tails(x, theta)) - self.logpdf(x, theta))

    def mean(self, theta: Parameters) -> Array:
        return _expectation(self._smooth_quantiles(theta))

    def unconstrained_mean(self, theta: Parameters) -> Array:
        return self.support.to_unconstrained(self.mean(theta))

    def std(self, theta: Parameters) -> Array:
        values = self._smooth_quantiles(theta)
        mean = _expectation(values)
        return np.where(np.isinf(mean), np.inf, np.sqrt(_expectation((values - mean) ** 2)))

    def _smooth_quantiles(self, theta: Parameters) -> Array:
        values = self.quantile(expit(_LOG_ODDS), theta)
        rises = np.diff(np.atleast_2d(values)[:, np.abs(_LOG_ODDS) < 2.5]) > 0
        ends = np.atleast_2d(values)[:, [0, -1]]
        if ((ends[:, 1] > ends[:, 0]) & (rises.mean(axis=1) < 0.9)).mean() > 0.5:
            raise DataError("A mean, std or hazard can't be read from values that move in steps. Use fit.derive.")
        return values

    def _searched_odds(self, x: Numbers, theta: Parameters) -> Array:
        x, flat, shape = flattened(x, theta)
        spread = np.diff(self.quantile(np.array([0.25, 0.75]), flat))

        def excess(odds: Array, which: Array) -> Array:
            value = self.quantile(expit(odds)[:, None], rows_of(flat, which))
            gap = (value - x[which]) / np.where(spread[which] > 0, spread[which], 1)
            return np.where(gap == 0, -1e-3, np.arcsinh(gap))[:, 0]  # go on to the far end of a flat step

        return rising_root(excess, np.zeros(x.size), window=(-30, 30)).reshape(shape)


def _expectation(values: Array) -> Array:
    """Integrate over the log odds. A power tail goes on as a geometric series, which shows when it diverges."""
    terms = values * expit(_LOG_ODDS) * expit(-_LOG_ODDS) / 4
    size = np.abs(terms).sum(axis=-1, keepdims=True)
    last = terms[..., [0, -1]]
    ratio = np.nan_to_num(np.abs(last / terms[..., [8, -9]])) ** (1 / 8)
    diverges = (ratio > 0.9995) & (np.abs(last) > 1e-8 * size)
    rest = np.where(diverges, last * np.inf, last * np.where(ratio < 1, ratio / (1 - ratio), 0))
    # A tail that matters and is no power law, like a very wide lognormal's, can't be extrapolated.
    bending = np.abs(np.log(terms[..., [0, -1]] * terms[..., [32, -33]] / terms[..., [16, -17]] ** 2)) > 0.03
    rest = np.where(bending & (np.abs(rest) > 1e-3 * size), np.nan, rest)
    return terms.sum(axis=-1, keepdims=True) + rest.sum(axis=-1, keepdims=True)
