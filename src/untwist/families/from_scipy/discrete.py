"""A discrete SciPy distribution with one free parameter, by twisting the sum."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from untwist.arrays import Array, Numbers, Parameters, in_blocks
from untwist.errors import DataError
from untwist.families.discrete import Discrete
from untwist.families.from_scipy.wrapped import Wrapped
from untwist.mechanism import Range
from untwist.numerics.roots import least_whole
from untwist.population.laws import Law, from_scores, point, score_of

_LARGEST_SUM = 20_000


class ScipyDiscrete(Discrete):
    formula = "as SciPy defines it"
    _sign = 1  # of the slope of the distribution function in the parameter

    def __init__(self, distribution: Any) -> None:
        self.law, self.name = Wrapped(distribution), f"scipy.stats.{distribution.name}"
        self.parameters = self.law.shapes

    def given(self, known: Mapping[str, float] | None) -> Self:
        fixed = super().given(known)
        self.law.check_known(fixed.known)
        if len(fixed.free) != 1:
            raise DataError(
                f"A discrete model can have one free parameter, not {len(fixed.free)}. Give the others with known=."
            )
        theta = fixed.theta(np.linspace(-3, 3, 13)[:, None])
        low, high = self.law.call("support", theta).reshape(2, -1)
        fixed.support = Range(float(np.nanmin(low)), float(np.nanmax(high)))
        steps = np.diff(np.exp(fixed.logcdf(fixed.support.low + np.arange(30), theta)), axis=0)
        if fixed.support.low == -np.inf or ((steps > 1e-12).any() and (steps < -1e-12).any()):
            raise DataError(
                f"The values of {self.name} don't rise or fall with {fixed.free[0]}. Write a ut.Mechanism for it."
            )
        fixed._sign = 1 if (steps > 1e-12).any() else -1
        return fixed

    def bracket(self, total: float, n: int) -> tuple[Law, Law]:
        excess, span = int(total - n * self.support.low), self.parameters[self.free[0]]
        if excess > _LARGEST_SUM:
            raise DataError(
                f"The values add up to {total:,.0f}, and the limit for {self.name} is {_LARGEST_SUM:,}. Use a "
                "built-in family."
            )

        def law(most: int) -> Law:
            if most < 0 or most >= n * (self.support.high - self.support.low):
                return point(span.high if (most < 0) == (self._sign > 0) else span.low)

            def score(free: Array) -> Array:
                return self._sign * score_of(in_blocks(lambda part: self._at_most(part, most, n), free, 8 * most))

            return from_scores(score, 0.0, 0.5, span)

        at_most, below = law(excess), law(excess - 1)
        return (at_most, below) if self._sign > 0 else (below, at_most)

    def _at_most(self, free: Array, most: int, n: int) -> Array:
        """P(the sum is within this of its least value), by a Fourier transform damped so as not to wrap round."""
        k, length = np.arange(most + 1), 8 * (most + 1)
        damping = 1e-13 ** (k / length)
        masses = np.exp(self.logpdf(self.support.low + k, self.theta(np.clip(free, -30, 30)[:, None])))
        return np.fft.irfft(np.fft.rfft(masses * damping, length) ** n, length)[:, : most + 1] @ (1 / damping)

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        start = np.full(np.broadcast_shapes(np.shape(p), theta[self.free[0]].shape), self.support.low)
        # SciPy may sum every mass below x, so a quantile beyond the largest sum is left open.
        found = least_whole(
            lambda x: (self.logcdf(np.minimum(x, _LARGEST_SUM), theta) >= np.log(p)) | (x > _LARGEST_SUM),
            start,
            self.support.low,
        )
        return np.where(found > _LARGEST_SUM, np.inf, found)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.law.logpdf(x, theta)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.law.logcdf(x, theta)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.law.logsf(x, theta)

    def mean(self, theta: Parameters) -> Array:
        return self.law.mean(theta)

    def std(self, theta: Parameters) -> Array:
        return self.law.std(theta)
