"""The one type of every uncertain number or curve."""

from __future__ import annotations

import copy
import math
import operator
import os
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from itertools import compress
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array, Numbers, Parameters, quiet, unworked
from untwist.errors import MAX_ROWS, DataError, check_share
from untwist.mechanism import Range
from untwist.mechanism.target import Target
from untwist.population.base import Population
from untwist.population.laws import Map
from untwist.population.marginal import Marginal, weakest
from untwist.results.interval import Band, Interval, tail_of
from untwist.results.table import Table, Tabular
from untwist.sample.points import as_points

if TYPE_CHECKING:
    from untwist.results.fit import Fit
    from untwist.simulation.audit import Audit
    from untwist.simulation.audit.run import QuantityAuditOptions


def _operator(function: np.ufunc, reflected: bool = False) -> Callable[[Quantity, Quantity | ArrayLike], Quantity]:
    return lambda self, other: function(other, self) if reflected else function(self, other)


class Quantity(Tabular):
    """A parameter, or anything computed from parameters. Arithmetic and NumPy's functions give another.

    Quantities of one fit keep their dependence, and those of separate fits are independent.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")
    >>> [round(end, 2) for end in (fit["mu"] - 10).interval()]
    [-0.44, 0.48]
    """

    target: Target  # as a function of its population's parameters
    base: Quantity | None = None  # the one other quantity of which it is a function, if there is one

    def __init__(self, name: str, fits: tuple[Fit, ...], span: Range, shape: tuple[int, ...], at: Array | None) -> None:
        self.name, self.fits, self.range = name, fits, span
        self.shape, self.at = shape, at  # of a curve, and its points. One number has the shape ()
        self.key = os.urandom(12)  # tells a quantity that is used twice from two that are alike

    @property
    @quiet
    def estimate(self) -> float | Array:
        """The median of the distribution that `cdf` gives. A population's average often doesn't exist."""
        return self._shaped([self._estimate(marginal, marginal.median()) for marginal in self.marginals])

    @property
    @quiet
    def draws(self) -> Array:
        """The quantity at each draw of the joint population, with NaN where a draw went unsolved.

        Percentiles of these are not calibrated, so take limits from `interval`.
        """
        return np.array(self.raw(self.fits)).reshape(-1, *self.shape)

    @quiet
    def cdf(self, x: ArrayLike) -> float | Array:
        """The distribution function, whose percentiles are the limits. For a bracket, the middle of `cdf_bounds`.

        Parameters
        ----------
        x
            Values of the quantity, which must not be a curve.

        Returns
        -------
        float or ndarray
            The confidence that the quantity is at most x.

        Examples
        --------
        >>> import untwist as ut
        >>> print(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")["mu"].cdf(10.5).round(3))
        0.978
        """
        least, most = self.cdf_bounds(x)
        return (least + most) / 2

    @quiet
    def cdf_bounds(self, x: ArrayLike) -> tuple[float | Array, float | Array]:
        """Both sides of the bracket on the distribution function. They differ for discrete data.

        Parameters
        ----------
        x
            Values of the quantity, which must not be a curve.

        Returns
        -------
        least, most : float or ndarray
            Upper limits are read from the first, and lower limits from the second.

        Examples
        --------
        >>> import untwist as ut
        >>> [round(float(side), 4) for side in ut.infer([1, 0, 0, 0], "bernoulli")["p"].cdf_bounds(0.5)]
        [0.6875, 0.9375]
        """
        if self.shape:
            raise DataError(f"{self.name} is a curve, and cdf needs one number. Ask for one point of it.")
        values = as_points(x, "x", MAX_ROWS, finite=False)
        least, most = (self._cdf(law.cdf, values)[()] for law in (self.marginals[0].high, self.marginals[0].low))
        return np.minimum(least, most), np.maximum(least, most)

    @quiet
    def interval(self, level: float = 0.95, side: str = "both") -> Interval:
        """Confidence limits. On a curve they are pointwise: see `band`.

        Parameters
        ----------
        level
            The share of samples whose limits hold the true value.
        side
            The limit that you get: "lower", "upper", or "both", which miss equally often.

        Returns
        -------
        Interval

        Examples
        --------
        >>> import untwist as ut
        >>> [round(end, 2) for end in ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")["mu"].interval(0.9, "lower")]
        [9.77, inf]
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
        """Limits that hold the whole curve at once, and not only the points asked for.

        Parameters
        ----------
        level
            The share of samples whose band holds all of the true curve.

        Returns
        -------
        Band

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([12, 31, 45, 58, 90], "weibull").dist.sf([20, 50]).band(0.9).high.round(1).tolist()
        [1.0, 0.8]
        """
        return self.envelope(check_share(level))

    @quiet
    def p_value(self, value: ArrayLike, side: str = "both") -> float | Array:
        """The least miss rate at which `interval`, with this `side`, leaves the value out.

        A ratio whose denominator may be 0 has open limits, but a value between them can still be rejected (Fieller).
        Below 1e-9, or 1e-4 where the limits have a Monte Carlo error, take it as only that small.

        Parameters
        ----------
        value
            The value under the null hypothesis. A curve takes one for each point, and tests each apart.
        side
            "lower" looks for evidence that the quantity is above the value, "upper" below it, and "both" either.

        Returns
        -------
        float or ndarray

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")["mu"].p_value(10.5), 3)
        0.044
        """
        tail_of(0.5, side)
        values = as_points(value, "value")
        if values.shape not in ((), self.shape):
            raise DataError(f"value has shape {values.shape}, not {self.shape}. Give one, or one for each point.")
        values = np.broadcast_to(values, self.shape).ravel()
        pairs = list(zip(self.marginals, values, strict=True))
        below = np.array([self._cdf(law.test or law.low.cdf, x) for law, x in pairs])
        above = 1 - np.array([self._cdf(law.test or law.high.cdf, np.nextafter(x, -np.inf)) for law, x in pairs])
        return self._shaped({"lower": below, "upper": above, "both": np.minimum(2 * np.minimum(below, above), 1)}[side])

    def named(self, name: str) -> Quantity:
        """The same quantity, under another name.

        Parameters
        ----------
        name
            What tables and plots are to call it.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([12, 31, 45, 58, 90], "weibull").dist.quantile(0.1).named("B10").interval().name
        'B10'
        """
        other = copy.copy(self)
        other.name = str(name)
        return other

    def audit(self, **options: Unpack[QuantityAuditOptions]) -> Audit:
        """Measure how often its limits miss, when every sample behind it is simulated again.

        Parameters
        ----------
        **options
            Those of `untwist.audit`, and `truth`: the parameters to simulate for each fit, in the order of first use.

        Returns
        -------
        Audit

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")["mu"].audit(replications=10, rivals=False).replications
        10
        """
        from untwist.simulation.audit import audit_quantity

        return audit_quantity(self, **options)

    def table(self) -> Table:
        """The 95% limits, as the quantity prints."""
        return self.interval().table()

    @cached_property
    def marginals(self) -> list[Marginal]:
        """The law at each point."""
        from untwist.results.methods import marginals

        return marginals(self)

    @property
    def population(self) -> Population:
        """That of all its fits."""
        return self.fits[0].population

    @property
    def is_function(self) -> bool:
        """Whether parameters settle it, as they don't a future value."""
        raise NotImplementedError

    def envelope(self, level: float) -> Band:
        raise NotImplementedError

    def point(self, index: int) -> Quantity:
        raise NotImplementedError

    def of_fits(self, fits: Mapping[bytes, Fit]) -> Quantity:
        """The same quantity of other fits, which stand in for its own by their tokens."""
        raise NotImplementedError

    def evaluate(self, thetas: Mapping[bytes, Parameters], index: Array) -> Array:
        """The quantity at given parameters of each fit, for the points whose numbers are given."""
        raise NotImplementedError

    def raw(self, fits: tuple[Fit, ...]) -> Array:
        """Draws, shape (draws, points), shuffled so that the given fits are independent of each other."""
        raise NotImplementedError

    def _cdf(self, cdf: Map, x: Array) -> Array:
        return np.where(x < self.range.low, 0, np.where(x >= self.range.high, 1, cdf(np.clip(x, *self.range))))

    def _row(self, marginal: Marginal, tail: float, side: str) -> tuple[float, float, float, float]:
        """At one point: the limits, the estimate and the Monte Carlo error."""
        low, high, median = marginal.summary(tail).tolist()
        low = self.range.low if side == "upper" or math.isnan(low) else self._settled(low)
        high = self.range.high if side == "lower" or math.isnan(high) else self._settled(high)
        counted = (side != "upper" and math.isfinite(low), side != "lower" and math.isfinite(high))
        return low, high, self._estimate(marginal, median), max(compress(marginal.errors(tail), counted), default=0.0)

    def _estimate(self, marginal: Marginal, median: float) -> float:
        """There is none where the data say nothing at all, as of 0/0."""
        if marginal.low is not marginal.high and not math.isfinite(median):
            ends = marginal.low.ppf(np.array(0.5)), marginal.high.ppf(np.array(0.5))
            if ends == self.range and marginal.centre is None:
                return math.nan
        return self._settled(median)

    def _settled(self, value: float) -> float:
        """Inside the range. A number at the edge of what a float can hold stands for one beyond it."""
        if math.isnan(value):
            raise DataError(f"{self.name} is undefined (NaN) at the centre of the population. Check that it exists.")
        value = value * math.inf if abs(value) > 1e305 else value if abs(value) > 1e-305 else 0.0
        return min(max(value, self.range.low), self.range.high)

    def _shaped(self, values: Any) -> Numbers:
        return np.array(values, dtype=float).reshape(self.shape) if self.shape else float(values[0])

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        from untwist.results.expression import Expression

        if options.get("axis") in (0, -1) and len(self.shape) == 1:
            del options["axis"]
        if function.nout > 1 or function.signature or any(each is not None for each in options.values()):
            return NotImplemented
        if method == "reduce":  # as np.sum, np.prod and np.max call it
            return reduce(function, [self.point(index) for index in range(math.prod(self.shape))])
        return Expression(function, operands) if method == "__call__" else NotImplemented

    def clip(self, low: Quantity | ArrayLike, high: Quantity | ArrayLike, out: None = None) -> Quantity:
        """What ``np.clip`` calls."""
        return np.minimum(np.maximum(self, low), high)  # type: ignore[call-overload, arg-type]

    def __len__(self) -> int:
        if len(self.shape) != 1:
            raise TypeError(f"{self.name} is not a curve along one line of points.")
        return self.shape[0]

    def __getitem__(self, index: int) -> Quantity:
        return self.point(range(len(self))[operator.index(index)])

    def __bool__(self) -> bool:
        return True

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

    def __copy__(self) -> Self:
        return unworked(self)

    def __getstate__(self) -> bytes:
        import cloudpickle  # functions of the parameters are often lambdas

        return cloudpickle.dumps(vars(unworked(self)))

    def __setstate__(self, state: bytes) -> None:
        import pickle

        vars(self).update(pickle.loads(state))
