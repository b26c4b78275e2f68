"""Properties of the modelled variable, each a quantity."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError
from untwist.mechanism import POSITIVE, UNIT, Range
from untwist.mechanism.variable import Variable
from untwist.population.target import Function, Target
from untwist.results.direct import Direct
from untwist.results.points import as_points
from untwist.results.quantity import Quantity

if TYPE_CHECKING:
    from untwist.results.fit import Fit

Property = Callable[[Array, Parameters], Array]


class Distribution:
    """The variable that was sampled. An argument may be one number, or an array of them for a curve.

    In a regression, `condition` turns the coefficients and a row of `covariates` into the variable's own parameters.
    """

    def __init__(
        self,
        fit: Fit,
        variable: Variable,
        condition: Callable[[Parameters, Array], Parameters] = lambda theta, _: theta,
        covariates: Array | None = None,
        at: Array | None = None,
    ) -> None:
        self._fit, self._variable, self._condition, self._at = fit, variable, condition, at
        self._covariates = np.zeros(0) if covariates is None else covariates

    def mean(self) -> Quantity:
        return self._quantity("mean", "mean", 0, lambda _, theta: self._variable.mean(theta), self._variable.support)

    def std(self) -> Quantity:
        return self._quantity("std", "std", 0, lambda _, theta: self._variable.std(theta), POSITIVE)

    def median(self) -> Quantity:
        return self._quantity(
            "median", "quantile", 0.5, self._variable.quantile, self._variable.support, labelled=False
        )

    def quantile(self, p: Numbers) -> Quantity:
        """The value below which a share p lies: ``quantile(0.1)`` is the B10 life."""
        shares = as_points(p, "p")
        if (outside := (shares < 1e-15) | (shares > 1 - 1e-15)).any():
            raise DataError(f"p is {shares[outside].flat[0]:g}, but it must be between 0 and 1. Write 10% as 0.1.")
        return self._quantity("quantile", "quantile", shares, self._variable.quantile, self._variable.support)

    def return_level(self, period: Numbers, rate: float = 1.0) -> Quantity:
        """The value exceeded once in so many periods, on average, if `rate` values are recorded in each period."""
        periods = as_points(period, "period")
        events = periods * as_points(rate, "rate")
        if (outside := (events <= 1) | (events > 1e15) | (periods <= 0)).any():
            raise DataError(f"The return period spans {events[outside].flat[0]:g} values, but must span more than 1.")
        variable = self._variable
        return self._quantity("return", "quantile", 1 - 1 / events, variable.quantile, variable.support, shown=periods)

    def cdf(self, t: Numbers) -> Quantity:
        """The share at or below t: the unreliability."""
        return self._probability("cdf", t, self._variable.logcdf, self._variable.logsf)

    def sf(self, t: Numbers) -> Quantity:
        """The share above t: the survival, or reliability."""
        return self._probability("sf", t, self._variable.logsf, self._variable.logcdf)

    def hazard(self, t: Numbers) -> Quantity:
        """The rate of failure at t among those that have lasted until then."""
        log_hazard = self._variable.log_hazard
        return self._quantity(
            "hazard", "hazard", as_points(t, "t"), lambda x, theta: np.exp(log_hazard(x, theta)), POSITIVE, log_hazard
        )

    def predict(self) -> Quantity:
        """The next observation. Its interval is a prediction interval."""
        return self._quantity("next", "next", 0.5, self._variable.quantile, self._variable.support, labelled=False)

    def _probability(self, name: str, t: Numbers, log_share: Property, log_rest: Property) -> Quantity:
        return self._quantity(
            name,
            name,
            as_points(t, "t"),
            lambda x, theta: np.exp(log_share(x, theta)),
            UNIT,
            lambda x, theta: log_share(x, theta) - log_rest(x, theta),
        )

    def _quantity(
        self,
        name: str,
        kind: str,
        argument: Numbers,
        value: Property,
        span: Range,
        unbounded: Property | None = None,
        shown: Array | None = None,
        labelled: bool = True,
    ) -> Quantity:
        condition, covariates = self._condition, self._covariates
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
        if labelled and kind not in ("mean", "std") and not shown.ndim:
            name = f"{name}:{shown:g}"
        target = Target(name, kind, lifted(value), span, points, lifted(unbounded) if unbounded else None)
        return Direct(self._fit, target, shape, shown if shown.shape == shape and shape else self._at)
