"""The one type of every uncertain number or curve."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from untwist.arrays import Array, Numbers, Parameters, quiet
from untwist.errors import MAX_ROWS, DataError, check_share
from untwist.mechanism import Range
from untwist.population.marginal import Marginal, weakest
from untwist.results.interval import Band, Interval, tail_of
from untwist.results.points import as_points
from untwist.results.table import Table, Tabular

if TYPE_CHECKING:
    from untwist.results.fit import Fit


def _operator(function: np.ufunc, reflected: bool = False) -> Callable[[Quantity, Any], Quantity]:
    return lambda self, other: function(other, self) if reflected else function(self, other)


class Quantity(Tabular):
    """A parameter, or anything computed from parameters. Arithmetic, ``np.log`` and ``np.exp`` give another."""

    name: str
    shape: tuple[int, ...]  # () for one number
    range: Range
    at: Array | None  # the points of a curve
    fits: tuple[Fit, ...]

    @property
    @quiet
    def estimate(self) -> Numbers:
        """The median of the distribution that `cdf` gives. A population's average often doesn't exist."""
        return self._shaped([self._settled(marginal.median()) for marginal in self.marginals])

    @property
    @quiet
    def draws(self) -> Array:
        """The quantity at each draw of the joint population, with NaN where a draw went unsolved.

        Percentiles of these are not calibrated, so take limits from `interval`.
        """
        return np.array(self.raw(self.fits)).reshape(-1, *self.shape)

    @quiet
    def cdf(self, x: Numbers) -> Numbers:
        """The distribution function, whose percentiles are the limits. For a bracket, the middle of `cdf_bounds`."""
        least, most = self.cdf_bounds(x)
        return (least + most) / 2

    @quiet
    def cdf_bounds(self, x: Numbers) -> tuple[Numbers, Numbers]:
        """Both sides of the bracket on the distribution function. They differ for discrete data."""
        if self.shape:
            raise DataError(f"{self.name} is a curve, and cdf needs one number. Ask for one point of it.")
        values = as_points(x, "x", MAX_ROWS, finite=False)
        marginal, inside = self.marginals[0], np.clip(values, *self.range)
        least, most = (
            np.where(values < self.range.low, 0, np.where(values >= self.range.high, 1, law.cdf(inside)))[()]
            for law in (marginal.high, marginal.low)
        )
        return np.minimum(least, most), np.maximum(least, most)

    @quiet
    def interval(self, level: float = 0.95, side: str = "both") -> Interval:
        """Confidence limits. `side` names the limit that you get: "both", "lower" or "upper".

        Two-sided limits miss equally often on each side. On a curve they are pointwise.
        """
        tail, marginals = tail_of(level, side), self.marginals
        rows = [self._row(marginal, tail, side) for marginal in marginals]
        low, high, estimate, error = map(self._shaped, zip(*rows, strict=True))
        return Interval(
            low=low,
            high=high,
            level=float(level),
            side=side,
            method=" / ".join(dict.fromkeys(marginal.method for marginal in marginals)),
            guarantee=weakest(*(marginal.guarantee for marginal in marginals)),
            mc_error=error,
            estimate=estimate,
            name=self.name,
            at=self.at,
        )

    @quiet
    def band(self, level: float = 0.95) -> Band:
        """Limits that hold the whole curve at once, and not only the points asked for."""
        return self.envelope(check_share(level))

    def table(self) -> Table:
        return self.interval().table()

    @cached_property
    def marginals(self) -> list[Marginal]:
        """The law at each point."""
        return [self.marginal(index) for index in range(math.prod(self.shape))]

    def marginal(self, index: int) -> Marginal:
        raise NotImplementedError

    def envelope(self, level: float) -> Band:
        raise NotImplementedError

    def evaluate(self, theta: Parameters, index: Array) -> Array:
        """The quantity at given parameters, for the points whose numbers are given."""
        raise NotImplementedError

    def raw(self, fits: tuple[Fit, ...]) -> Array:
        """Draws, shape (draws, points), shuffled so that the given fits are independent of each other."""
        raise NotImplementedError

    def _row(self, marginal: Marginal, tail: float, side: str) -> tuple[float, float, float, float]:
        """At one point: the limits, the estimate and the Monte Carlo error."""
        low, high, median = marginal.summary(tail).tolist()
        low = self.range.low if side == "upper" or math.isnan(low) else self._settled(low)
        high = self.range.high if side == "lower" or math.isnan(high) else self._settled(high)
        counted = (side != "upper" and math.isfinite(low), side != "lower" and math.isfinite(high))
        return low, high, self._settled(median), max(compress(marginal.errors(tail), counted), default=0.0)

    def _settled(self, value: float) -> float:
        """Inside the range. A number at the edge of what a float can hold stands for one beyond it."""
        if math.isnan(value):
            raise DataError(f"{self.name} is undefined (NaN) at the centre of the population. Check that it exists.")
        value = value * math.inf if abs(value) > 1e305 else value if abs(value) > 1e-305 else 0.0
        return min(max(value, self.range.low), self.range.high)

    def _shaped(self, values: Any) -> Numbers:
        return np.array(values, dtype=float).reshape(self.shape) if self.shape else float(values[0])

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        from untwist.results.arithmetic import combine

        return combine(function, operands) if method == "__call__" and not options else NotImplemented

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)

    def __float__(self) -> float:
        raise TypeError(f"{self.name} is uncertain, and not one number. Use its .estimate or its .interval().")

    def __neg__(self) -> Quantity:
        return self * -1

    def __abs__(self) -> Quantity:
        return self.__array_ufunc__(np.absolute, "__call__", self)

    def __getstate__(self) -> bytes:
        import cloudpickle  # functions of the parameters are often lambdas

        return cloudpickle.dumps({key: value for key, value in vars(self).items() if key != "marginals"})

    def __setstate__(self, state: bytes) -> None:
        import pickle

        vars(self).update(pickle.loads(state))
