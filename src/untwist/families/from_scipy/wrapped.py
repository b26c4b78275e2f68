"""A SciPy distribution as standard noise, with statistics that suit it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import logit

from untwist.arrays import Array, Numbers, Parameters, flattened, rows_of
from untwist.errors import DataError
from untwist.families.from_scipy.shapes import shape_ranges
from untwist.families.standard import Standard
from untwist.mechanism import POSITIVE, REAL, Range
from untwist.numerics.roots import rising_root
from untwist.numerics.special import l_moment

WINDOW = 12.0  # of a shape's free coordinate: a shape beyond it is reported as the end of its range
_SAFE = 20.0  # of that coordinate: further out, SciPy's compiled code may abort the process, as for nct
_FAR = {False: (1e60, 1e90), True: (1e6, 1e8)}  # where a density, or a mass, shows the power of its tail


class Wrapped(Standard):
    """A SciPy distribution with no location or scale."""

    def __init__(self, distribution: Any, known: Mapping[str, float] | None = None) -> None:
        self.distribution, self.shapes = distribution, shape_ranges(distribution, known)
        self.known = known or {}

    def call(self, method: str, theta: Parameters, *x: Numbers) -> Array:
        # SciPy takes the result's shape from the parameters that it checks, which need not be all of them.
        shapes = np.broadcast_arrays(*self.usable_shapes(theta))
        try:
            return np.asarray(getattr(self.distribution, method)(*x, *shapes), dtype=float)
        except (ArithmeticError, ValueError, RuntimeError, TypeError) as error:
            raise DataError(
                f"SciPy's {self.distribution.name}.{method} failed: {error}. Choose another model."
            ) from error

    def usable_shapes(self, theta: Parameters) -> list[Array]:
        return [self._usable_shape(name, theta[name]) for name in self.shapes]

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return self.call("ppf", theta, p)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.call("logpmf" if hasattr(self.distribution, "logpmf") else "logpdf", theta, x)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.call("logcdf", theta, x) if self.defines("_logcdf") else self._log_tails(x, theta)[0]

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.call("logsf", theta, x) if self.defines("_logsf") else self._log_tails(x, theta)[1]

    def log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        own = self.defines("_logcdf") or self.defines("_logsf")
        return super().log_tails(x, theta) if own else self._log_tails(x, theta)

    def defines(self, method: str) -> bool:
        """Whether it fills in this hook, which SciPy documents for subclasses, in place of a slow general rule."""
        return getattr(type(self.distribution), method) is not getattr(stats.rv_continuous, method)

    def _log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        """The upper one is computed apart only where subtraction would lose its digits."""
        below = self.call("cdf", theta, x)
        above, far = np.array(1 - below), below > 0.999
        if far.any():
            x, *shapes = (np.broadcast_to(each, far.shape)[far] for each in (x, *(theta[name] for name in self.shapes)))
            above[far] = self.call("sf", dict(zip(self.shapes, shapes, strict=True)), x)
        return np.where(far, np.log1p(-above), np.log(below)), np.where(far, np.log(above), np.log1p(-below))

    def mean(self, theta: Parameters) -> Array:
        return self._moment("mean", theta)

    def std(self, theta: Parameters) -> Array:
        return self._moment("std", theta)

    def _moment(self, name: str, theta: Parameters) -> Array:
        """SciPy's, unless it would integrate for each draw in turn, or the tails show that there is none.

        For a moment that diverges, SciPy may give NaN, or any number at all.
        """
        continuous, order = isinstance(self.distribution, stats.rv_continuous), 1 if name == "mean" else 2
        if continuous and not (self.defines("_stats") or self.defines("_munp")):
            value = getattr(super(), name)(theta)
        else:
            value = self.call(name, theta)
            value = np.where(np.isnan(value) & (self.support.low > -np.inf), np.inf, value)
        near, far = _FAR[not continuous]
        powers = (np.subtract(self.logpdf(s * near, theta), self.logpdf(s * far, theta)) for s in (-1, 1))
        left, right = ((power > 0) & (power < order + 1e-9) for power in (p / np.log(far / near) - 1 for p in powers))
        # A mean that diverges both ways is ∞ − ∞, and so undefined.
        infinite = np.where(right, np.inf, 0) + (-1) ** order * np.where(left, np.inf, 0)
        return np.where(left | right, infinite, value)

    def guess(self, spread: Numbers) -> Parameters:
        return {
            name: float(span.from_unconstrained(0.5 if span != REAL else 0.1)) for name, span in self.shapes.items()
        }

    def _usable_shape(self, name: str, value: Numbers) -> Array:
        """A shape at the end of its range stands for the limit there. Any other is left as it is, if it is safe."""
        span = self.shapes[name]
        outer = span if span == REAL or name in self.known else span.from_unconstrained(np.array([-_SAFE, _SAFE]))
        safe, ends = np.clip(value, *outer), [np.less_equal(value, span.low), np.greater_equal(value, span.high)]
        return np.select(ends, span.from_unconstrained(np.array([-WINDOW, WINDOW])), safe) if np.any(ends) else safe


class Summarised(Wrapped):
    """With statistics chosen from the look of the law: its ends, the weight of its tails, and its symmetry."""

    def __init__(self, distribution: Any, known: Mapping[str, float]) -> None:
        super().__init__(distribution, known)
        guess, self.free_shape = self.guess(1), bool(set(self.shapes) - set(known))
        tried = self._tried(known)
        low, high = (end[~np.isnan(end)] for end in self.call("support", tried).reshape(2, -1))
        if not low.size:
            raise DataError(f"SciPy rejects the shapes of {distribution.name} near {guess}. Give them with known=.")
        self.fixed = bool(np.ptp(np.r_[0, low != low[0], high != high[0]]) == 0)
        self.support = Range(
            low[0] if (low == low[0]).all() else -np.inf, high[0] if (high == high[0]).all() else np.inf
        )
        if not self.defines("_cdf") or not self.call("cdf", {**guess, **known}, 1e3) < 1.001:
            raise DataError(f"SciPy has no usable distribution function for {distribution.name}. Choose another model.")
        q = np.atleast_2d(self.quantile(np.array([0.001, 0.25, 0.5, 0.75, 0.999]), tried))
        # SciPy gives the whole line as the support of some laws that end, such as pearson3.
        beyond = self.logpdf(q[:, [0, 4]] + (q[:, 3:4] - q[:, 1:2]) * [-1, 1], tried)
        self.fixed &= not (np.isneginf(beyond) & np.isinf(self.support)).any()
        self.heavy = bool(not self.shapes and q[0, 4] - q[0, 0] > 30 * (q[0, 3] - q[0, 1]))
        self.symmetric = bool(np.allclose(q[:, 3] - q[:, 2], q[:, 2] - q[:, 1]))

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        """Where SciPy has no formula it would seek each quantile in turn, so they are all sought together."""
        if self.defines("_ppf"):
            return super().quantile(p, theta)
        odds, flat, shape = flattened(logit(p), {name: theta[name] for name in self.shapes})

        def excess(x: Array, which: Array) -> Array:
            share = self.call("cdf", rows_of(flat, which), self.support.from_unconstrained(x[:, None]))
            return (logit(share.clip(0, 1)) - odds[which])[:, 0]

        # The first step is short, since it also sets the resolution, and a law may be very narrow.
        return self.support.from_unconstrained(rising_root(excess, np.zeros(len(odds)), 1e-3)).reshape(shape)

    def is_log_concave(self) -> bool:
        """Whether the density bends down all along, on the log scale if values are positive. It only picks a method."""
        tried, logged = self._tried(self.known), self.support == POSITIVE
        x = np.atleast_2d(self.quantile(np.linspace(0.01, 0.99, 30), tried))
        y = np.log(x) if logged else x
        return bool((np.diff(np.diff(self.logpdf(x, tried) + y * logged) / np.diff(y)) < -1e-7).all())

    def _tried(self, known: Mapping[str, float]) -> Parameters:
        """Three usual values of each free shape."""
        guess, around = self.guess(1), np.array([[-1], [0], [1]])
        return {
            name: known.get(name, span.from_unconstrained(span.to_unconstrained(guess[name]) + around))
            for name, span in self.shapes.items()
        }

    def centre(self, y: Array) -> Array:
        """An extreme value locates an end of the support best, but gave worse coverage with a free shape."""
        if np.isfinite(self.support).any() and not self.free_shape:
            return y[..., 0 if self.support.low > -np.inf else -1]
        return l_moment(y, 1, self._trim(y))

    def spread(self, y: Array) -> Array:
        return y[..., -1] - y[..., 0] if np.isfinite(self.support).all() else l_moment(y, 2, self._trim(y))

    def size(self, y: Array) -> Array:
        if np.isfinite(self.support).all() or self.support.low > 0:
            return np.abs(y).max(axis=-1) if np.isfinite(self.support).all() else y[..., 0]
        return np.exp(np.log(np.abs(y)).mean(axis=-1)) if self.support.low == 0 or self.heavy else super().size(y)

    def form(self, y: Array, location_free: bool, scale_free: bool) -> Array:
        if self.symmetric and scale_free:
            return l_moment(y, 4) / l_moment(y, 2)
        if self.support.low >= 0 and not location_free:
            return np.log(l_moment(np.log(y), 2)) if scale_free else np.log(y).mean(axis=-1)
        return super().form(y, location_free or self.symmetric, scale_free)

    def _trim(self, y: Array) -> int:
        return y.shape[-1] // 4 if self.heavy else 0
