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
_SURVEY = np.linspace(-16, 16, 65)  # of the free coordinate. Beyond it SciPy's masses lose their digits
_NOISE = 1e-4  # in a probability from the Fourier transform, at the ends of that survey


class ScipyDiscrete(Discrete):
    formula = "as SciPy defines it"

    def __init__(self, distribution: Any) -> None:
        self.wrapped, self.name = Wrapped(distribution), f"scipy.stats.{distribution.name}"
        self.parameters = self.wrapped.shapes

    def given(self, known: Mapping[str, float] | None) -> Self:
        fixed = super().given(known)
        fixed.wrapped = Wrapped(self.wrapped.distribution, fixed.known)
        fixed.parameters = fixed.wrapped.shapes
        if len(fixed.free) != 1:
            raise DataError(
                f"A discrete model can have one free parameter, not {len(fixed.free)}. Give the others with known=."
            )
        theta = fixed.theta(np.linspace(-3, 3, 13)[:, None])
        low, high = self.wrapped.call("support", theta).reshape(2, -1)
        fixed.support = Range(float(np.nanmin(low)), float(np.nanmax(high)))
        if fixed.support.low == -np.inf:
            raise fixed._unordered()
        return fixed

    def _unordered(self) -> DataError:
        return DataError(f"The values of {self.name} don't rise or fall with {self.free[0]}. Write a ut.Mechanism.")

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        excess, span = int(total - n * self.support.low), self.parameters[self.free[0]]
        if excess > _LARGEST_SUM:
            raise DataError(
                f"The values add up to {total:,.0f}, and the limit for {self.name} is {_LARGEST_SUM:,}. Use a "
                "built-in family."
            )

        def chance(free: Array, most: int) -> Array:
            return in_blocks(lambda part: self._at_most(part, most, n), free, 8 * most)

        # The direction is read over the parameter's whole range, at the sum that was seen.
        largest = n * (self.support.high - self.support.low)
        curve = chance(_SURVEY, int(min(excess, largest - 1)))
        survey, curve = _SURVEY[~np.isnan(curve)], curve[~np.isnan(curve)]
        rises, falls = ((side * np.diff(curve) > _NOISE).any() for side in (1, -1))
        if rises and falls:
            raise self._unordered()
        if not (rises or falls):
            raise DataError(f"No {self.free[0]} of {self.name} explains these data. Check the model and what is known.")
        sign, start = (
            1 if rises else -1,
            survey[np.argmin(np.abs(np.cumsum(np.r_[0, np.abs(np.diff(curve))]) - np.ptp(curve) / 2))],
        )

        def law(most: int) -> Law:
            if most < 0 or most >= largest:
                return point(span.high if (most < 0) == rises else span.low)
            return from_scores(lambda free: sign * score_of(chance(free, most)), start, 0.5, span)

        at_most, below = law(excess), law(excess - 1)
        return (at_most, below) if rises else (below, at_most)

    def _at_most(self, free: Array, most: int, n: float) -> Array:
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
        return self.wrapped.logpdf(x, theta)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.wrapped.logcdf(x, theta)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.wrapped.logsf(x, theta)

    def mean(self, theta: Parameters) -> Array:
        return self.wrapped.mean(theta)

    def std(self, theta: Parameters) -> Array:
        return self.wrapped.std(theta)
