"""Properties of the modelled variable, each a quantity."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError, check_number
from untwist.mechanism import POSITIVE, REAL, UNIT, Range
from untwist.mechanism.lifetimes import Survivor
from untwist.mechanism.target import Form, Function, Target
from untwist.mechanism.variable import Variable
from untwist.results.direct import Direct
from untwist.results.interval import Interval
from untwist.results.quantity import Quantity
from untwist.results.tolerance import tolerance
from untwist.sample.points import as_points

if TYPE_CHECKING:
    from untwist.results.fit import Fit

_LEAST_SHARE = 1e-15  # any smaller, and 1 − share is hardly told from 1

Property = Callable[[Array, Parameters], Array]


class Distribution:
    """The variable that was sampled, as `Fit.dist` and `Fit.at` give it. An array as an argument makes a curve.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.infer([12, 31, 45, 58, 90], "weibull").dist.sf([10, 50]).estimate.round(1).tolist()
    [0.9, 0.4]
    """

    def __init__(
        self,
        fit: Fit,
        law: Variable,
        covariates: Array,
        at: Array | None = None,
        words: str = "",
        lacks: tuple[str, str] | None = None,
    ) -> None:
        self.lacks = lacks  # the kind and the name of a size that was not given, and stands at 1
        self.words = words  # that follow each name, if the law is not the model's own
        self.fit, self.law, self.covariates, self._at = fit, law, covariates, at

    def mean(self) -> Quantity:
        """The mean of the variable.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> [round(end, 2) for end in ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").dist.mean().interval()]
        [9.56, 10.48]
        """
        mean, free = self.law.mean, self.law.unconstrained_mean
        return self._quantity("mean", Form.MEAN, 0, lambda _, at: mean(at), self.law.support, lambda _, at: free(at))

    def std(self) -> Quantity:
        """The standard deviation of the variable.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> [round(end, 2) for end in ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").dist.std().interval()]
        [0.22, 1.06]
        """
        return self._quantity("std", Form.STD, 0, lambda _, theta: self.law.std(theta), POSITIVE)

    def median(self) -> Quantity:
        """The value below which half of all values lie.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([12, 31, 45, 58, 90], "weibull").dist.median().estimate)
        43
        """
        return self._quantity("median", Form.QUANTILE, 0.5, self.law.quantile, self.law.support, labelled=False)

    def quantile(self, p: ArrayLike) -> Quantity:
        """The value below which a share p lies: ``quantile(0.1)`` is the B10 life.

        Parameters
        ----------
        p
            Between 0 and 1.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([12, 31, 45, 58, 90], "weibull").dist.quantile(0.1).interval(0.9, "lower").low, 1)
        2.9
        """
        shares = as_points(p, "p")
        if (outside := (shares < _LEAST_SHARE) | (shares > 1 - _LEAST_SHARE)).any():
            raise DataError(f"p is {shares[outside].flat[0]:g}, but it must be between 0 and 1. Write 10% as 0.1.")
        return self._quantity("quantile", Form.QUANTILE, shares, self.law.quantile, self.law.support)

    def return_level(self, period: ArrayLike, rate: float = 1.0) -> Quantity:
        """The value exceeded once in so many periods, on average: the quantile at 1 − 1/(period × rate).

        Parameters
        ----------
        period
            The number of periods, such as years.
        rate
            How many values are recorded in each period: 1 for annual maxima.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([31, 45, 38, 62, 41], "gumbel").dist.return_level(10).estimate)
        60
        """
        periods = as_points(period, "period")
        events = periods * as_points(rate, "rate")
        if (outside := (events <= 1) | (events > 1e15) | (periods <= 0)).any():  # 1/_LEAST_SHARE
            raise DataError(f"The return period spans {events[outside].flat[0]:g} values, but must span more than 1.")
        return self._quantity(
            "return", Form.QUANTILE, 1 - 1 / events, self.law.quantile, self.law.support, shown=periods
        )

    def cdf(self, t: ArrayLike) -> Quantity:
        """The share at or below t: the unreliability.

        Parameters
        ----------
        t
            A value of the variable, such as an age.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([12, 31, 45, 58, 90], "weibull").dist.cdf(20).estimate, 2)
        0.2
        """
        return self._probability("cdf", t, self.law.logcdf, self.law.logsf)

    def sf(self, t: ArrayLike) -> Quantity:
        """The share above t: the survival, or reliability.

        Parameters
        ----------
        t
            A value of the variable, such as an age.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([12, 31, 45, 58, 90], "weibull").dist.sf(20).estimate, 2)
        0.8
        """
        return self._probability("sf", t, self.law.logsf, self.law.logcdf)

    def hazard(self, t: ArrayLike) -> Quantity:
        """The rate of failure at t among those that have lasted until then.

        Parameters
        ----------
        t
            A value of the variable, such as an age.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([12, 31, 45, 58, 90], "exponential").dist.hazard(20).estimate, 3)
        0.02
        """
        log_hazard = self.law.log_hazard
        return self._quantity(
            "hazard",
            Form.HAZARD,
            as_points(t, "t"),
            lambda x, theta: np.exp(log_hazard(x, theta)),
            POSITIVE,
            log_hazard,
        )

    def given(self, age: float) -> Distribution:
        """The life of a unit that has already reached an age, still counted from new.

        Parameters
        ----------
        age
            One number.

        Returns
        -------
        Distribution

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([12, 31, 45, 58, 90], "weibull").dist.given(age=40).sf(50).estimate, 1)
        0.8
        """
        return self._survivor(age, False)

    def remaining(self, age: float) -> Distribution:
        """The life that is left to a unit of this age.

        Parameters
        ----------
        age
            One number.

        Returns
        -------
        Distribution

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([12, 31, 45, 58, 90], "weibull").dist.remaining(age=40).median().estimate, -1)
        20.0
        """
        return self._survivor(age, True)

    def _survivor(self, age: float, from_then: bool) -> Distribution:
        age, (low, high) = check_number(age, "age"), self.law.support
        if self.law.discrete or not self.fit.model.free:
            raise DataError(f"Life given an age needs a continuous family, such as weibull, not {self.fit.model.name}.")
        if not low <= age < high:
            raise DataError(f"age is {age:g}, but lives lie between {low:g} and {high:g}. Correct it.")
        words = f"{self.words} {'remaining after' if from_then else 'given'} {age:g}"
        return Distribution(
            self.fit, Survivor(self.law, age, age * from_then), self.covariates, self._at, words, self.lacks
        )

    def outside(self, low: float | None = None, high: float | None = None) -> Quantity:
        """The share of values outside a specification.

        Parameters
        ----------
        low, high
            Its limits. One may be None.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").dist.outside(9, 10.5).estimate, 1)
        0.1
        """
        ends, name = _specification(low, high)
        ends[0] = np.ceil(ends[0]) - 1 if self.law.discrete else ends[0]  # the highest value that is too low
        if low is None or high is None:
            return (self.sf(ends[1]) if low is None else self.cdf(ends[0])).named(f"outside:{name}")

        def share(_: Array, theta: Parameters) -> Array:
            return np.exp(np.logaddexp(self.law.logcdf(ends[0], theta), self.law.logsf(ends[1], theta)))

        return self._quantity(f"outside:{name}", Form.FUNCTION, 0, share, UNIT, labelled=False)

    def ppk(self, low: float | None = None, high: float | None = None) -> Quantity:
        """The performance index: the distance from the median to the nearer limit, in units of three sigma.

        For a law that isn't normal, the distance to the 0.135% or the 99.865% point stands for three sigma.

        Parameters
        ----------
        low, high
            As in `outside`.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").dist.ppk(6, 11).estimate, 1)
        0.8
        """
        ends, name = _specification(low, high)

        def index(end: float, z: float) -> Quantity:
            def distance(_: Array, theta: Parameters) -> Array:
                middle = self.law.quantile(0.5, theta)
                return (end - middle) / (self.law.quantile(ndtr(z), theta) - middle)

            return self._quantity(f"Ppk:{name}", Form.FUNCTION, 0, distance, REAL, labelled=False)

        sides: Any = [index(end, z) for end, z in zip(ends, (-3.0, 3.0), strict=True) if np.isfinite(end)]
        return sides[0] if len(sides) == 1 else np.minimum(*sides).named(f"Ppk:{name}{self.words}")

    def predict(self) -> Quantity:
        """The next observation. Its interval is a prediction interval, which allows for the parameters' uncertainty.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> [round(end, 1) for end in ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").dist.predict().interval()]
        [8.9, 11.1]
        """
        return self._quantity("next", Form.NEXT, 0.5, self.law.quantile, self.law.support, labelled=False)

    def tolerance(self, content: float = 0.9, level: float = 0.95, side: str = "both") -> Interval:
        """Limits that hold at least `content` of all values, with confidence `level`.

        The B-basis is ``tolerance(0.9, 0.95, "lower")``, and the A-basis has content 0.99.

        Parameters
        ----------
        content
            The least share of all values that the limits are to hold.
        level, side
            As in `Quantity.interval`.

        Returns
        -------
        Interval

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").dist.tolerance(0.99, side="upper").high, 1)
        12.1
        """
        return tolerance(self, content, level, side)

    def _probability(self, name: str, t: ArrayLike, log_share: Property, log_rest: Property) -> Quantity:
        return self._quantity(
            name,
            Form[name.upper()],
            as_points(t, "t"),
            lambda x, theta: np.exp(log_share(x, theta)),
            UNIT,
            lambda x, theta: log_share(x, theta) - log_rest(x, theta),
        )

    def _quantity(
        self,
        name: str,
        form: Form,
        argument: Numbers,
        value: Property,
        span: Range,
        unbounded: Property | None = None,
        shown: Array | None = None,
        labelled: bool = True,
    ) -> Quantity:
        condition, covariates = self.fit.model.condition, self.covariates
        try:
            shape = np.broadcast_shapes(np.shape(argument), covariates.shape[:-1])
        except ValueError as error:
            raise DataError(
                f"{name} has {np.size(argument)} points, and the covariates {len(covariates)}. Vary one."
            ) from error
        points = np.empty((*shape, 1 + covariates.shape[-1]))
        points[..., 0], points[..., 1:] = argument, covariates
        points = points.reshape(-1, points.shape[-1])

        def lifted(function: Property) -> Function:
            return lambda theta, at: function(at[..., 0], condition(theta, at[..., 1:]))

        shown = np.asarray(argument) if shown is None else shown
        if labelled and form not in (Form.MEAN, Form.STD) and not shown.ndim:
            name = f"{name}:{shown:g}"
        smooth = not (self.law.discrete and form is Form.QUANTILE)
        form = form if form is Form.NEXT or not self.words else Form.FUNCTION
        free = lifted(unbounded) if unbounded else None
        target = Target(name + self.words, form, lifted(value), span, points, free, None, smooth, not self.words)
        self._check_size(target)
        return Direct(self.fit, target, shape, shown if shown.shape == shape and shape else self._at)

    def _check_size(self, target: Target) -> None:
        """A mean is for one trial or one unit of exposure. But a weight has no unit, and a new value has a size."""
        if self.lacks is None:
            return
        (kind, name), centre = self.lacks, self.fit.population.centre
        doubled = replace(target, points=np.c_[target.points[:, :-1], 2 * target.points[:, -1]])
        if target.form is Form.NEXT or (
            kind == "weights" and not np.allclose(target(centre), doubled(centre), 1e-12, 0)
        ):
            raise DataError(
                f"{target.name} depends on the {kind} of the new value. Give that with its covariates, as in "
                f"{name}=2 (--at {name}=2)."
            )


def _specification(low: float | None, high: float | None) -> tuple[Array, str]:
    """Its ends, of which one may be infinite, and how they are written."""
    ends = np.array(
        [-np.inf if low is None else check_number(low, "low"), np.inf if high is None else check_number(high, "high")]
    )
    if not ends[0] < ends[1] or np.isinf(ends).all():
        raise DataError(f"The specification runs from {low} to {high}. Give a low limit, a higher one, or both.")
    return ends, ",".join("" if np.isinf(end) else f"{end:g}" for end in ends)
