"""The mechanism y = predictor(x) + scale × noise, on the family's own scale."""

from __future__ import annotations

import copy
from typing import Protocol, Self

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError
from untwist.families.affine import Role
from untwist.families.location_scale import LocationScale
from untwist.mechanism import POSITIVE, REAL, Mechanism

_LOCATION = "location"


class Predictor(Protocol):
    """The location as a function of coefficients and covariates."""

    names: list[str]
    covariates: Array  # a row for each row of the sample
    axis: tuple[str, Array] | None  # the name and values of the only covariate, to plot against
    description: str
    linear: bool

    def __call__(self, theta: Parameters, covariates: Array) -> Array: ...

    def least_squares(self, y: Array, weights: Array, covariates: Array) -> tuple[Array, Array]:
        """The coefficients, and the slopes of the location in them there."""
        ...

    def encode(self, values: dict[str, Array]) -> Array:
        """Rows of covariates from the values that a user names."""
        ...


class Conditional(LocationScale):
    """A family with its location laid bare: the law of one response."""

    def __init__(self, family: LocationScale) -> None:
        self.name, self.standard, self.logged = family.name, family.standard, family.logged
        self.support, self.location, self.scale = family.support, Role(_LOCATION), family.scale
        self.parameters = {_LOCATION: REAL, **({family.scale.name: POSITIVE} if family.scale else {})}


class Regression(Mechanism):
    def __init__(self, family: LocationScale, predictor: Predictor) -> None:
        self.response, self.predictor, self.covariates = Conditional(family), predictor, predictor.covariates
        self.name, self.formula, self.support = f"{family.name} regression", predictor.description, family.support
        self.spread = family.scale.name if family.scale else None
        if self.spread in predictor.names:
            raise DataError(f"A coefficient is called {self.spread!r}, as is the spread of {family.name}. Rename it.")
        self.parameters = dict.fromkeys(predictor.names, REAL) | ({self.spread: POSITIVE} if self.spread else {})

    def on(self, rows: Array) -> Self:
        part = copy.copy(self)
        part.covariates = self.predictor.covariates[rows]
        return part

    def condition(self, theta: Parameters, covariates: Array) -> Parameters:
        """The parameters of the response at these covariates."""
        spread = {self.spread: theta[self.spread]} if self.spread else {}
        return {_LOCATION: self.predictor(theta, covariates), **spread}

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return self.response.quantile(p, self.condition(theta, self.covariates))

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.response.logpdf(x, self.condition(theta, self.covariates))

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.response.logcdf(x, self.condition(theta, self.covariates))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.response.logsf(x, self.condition(theta, self.covariates))

    def coefficients(self, values: Array) -> Parameters:
        return {name: values[:, [i]] for i, name in enumerate(self.predictor.names)}
