"""Arithmetic on quantities. Within a fit it is one more function of the parameters; separate fits are independent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from untwist.arrays import Array, Parameters, quiet
from untwist.errors import DataError
from untwist.mechanism import REAL, Range
from untwist.population.laws import abridged
from untwist.population.marginal import APPROXIMATE, CONSERVATIVE, Marginal, percentiles
from untwist.results.direct import Direct, derived
from untwist.results.interval import Band
from untwist.results.points import as_points, check_size
from untwist.results.quantity import Quantity

if TYPE_CHECKING:
    from untwist.results.fit import Fit

_SIGNS = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.power: "**"}
_UNARY = (np.log, np.log10, np.log1p, np.exp, np.expm1, np.sqrt, np.square, np.absolute, np.negative, np.reciprocal)


@quiet
def combine(function: Any, operands: Sequence[Any]) -> Any:
    if function not in _SIGNS and function not in _UNARY:
        return NotImplemented
    result = Expression(function, operands)
    quantities = [operand for operand in result.operands if isinstance(operand, Quantity)]
    if any(not fit.model.free and result.uses(fit) > 1 for fit in result.fits):
        raise DataError(
            f"{result.name} uses one nonparametric fit twice, and their dependence is unknown. Use a model."
        )
    if len(quantities) == 1 or len(result.fits) > 1:
        return result
    if not all(map(_is_function, quantities)):
        raise DataError(
            f"{result.name} is not a function of one set of parameters. Combine quantities of separate fits."
        )
    return derived(result.fits[0], result.name, result.evaluate, result.shape, result.at)


def _is_function(quantity: Quantity) -> bool:
    if isinstance(quantity, Direct):
        return quantity.target.kind != "next"
    return isinstance(quantity, Expression) and all(map(_is_function, quantity.quantities))


class Expression(Quantity):
    """A function of one quantity, or of quantities from separate fits."""

    def __init__(self, function: np.ufunc, operands: Sequence[Any]) -> None:
        self.function = function
        self.operands = [
            each if isinstance(each, Quantity) else as_points(each, "the other operand") for each in operands
        ]
        self.quantities = [each for each in self.operands if isinstance(each, Quantity)]
        try:
            self.shape = np.broadcast_shapes(*(each.shape for each in self.operands))
        except ValueError as error:
            raise DataError(
                f"Curves of shapes {[each.shape for each in self.operands]} can't combine. Use one grid."
            ) from error
        check_size(int(np.prod(self.shape)), "the result")
        self._points = [
            np.broadcast_to(np.arange(int(np.prod(each.shape))).reshape(each.shape), self.shape).ravel()
            for each in self.operands
        ]
        self.fits = tuple({fit.token: fit for each in self.quantities for fit in each.fits}.values())
        self.at = next((each.at for each in self.quantities if each.shape == self.shape), None)
        names = [
            each.name if isinstance(each, Quantity) else f"{each.flat[0]:g}" if each.size == 1 else "array"
            for each in self.operands
        ]
        self.name = (
            f"({f' {_SIGNS[function]} '.join(names)})" if function in _SIGNS else f"{function.__name__}({names[0]})"
        )
        spans = [
            np.array(each.range) if isinstance(each, Quantity) else np.array([each.min(), each.max()])
            for each in self.operands
        ]
        self.range = Range(*map(float, _extremes(function, spans)))

    def uses(self, fit: Fit) -> int:
        """How many times a fit enters."""
        return sum(
            each.uses(fit) if isinstance(each, Expression) else each.fits[0].token == fit.token
            for each in self.quantities
        )

    def evaluate(self, theta: Parameters, index: Array) -> Array:
        return self.function(*self._each(index, lambda quantity, points: quantity.evaluate(theta, points)))

    def raw(self, fits: tuple[Fit, ...]) -> Array:
        return self.function(
            *self._each(np.arange(len(self._points[0])), lambda quantity, points: quantity.raw(fits)[:, points])
        )

    def marginal(self, index: int) -> Marginal:
        if len(self.quantities) == 1:
            place = next(i for i, each in enumerate(self.operands) if isinstance(each, Quantity))
            parent = self.quantities[0].marginals[self._points[place][index]]
            return parent.through(lambda x: self.function(*self._each(index, lambda *_: x)))
        (low, high), bracketed = _ends(self, index, self.fits)
        guarantee = CONSERVATIVE if bracketed and all(self.uses(fit) == 1 for fit in self.fits) else APPROXIMATE
        return percentiles(
            low, low if np.array_equal(low, high) else high, self.range, guarantee=guarantee, method="independent fits"
        )

    def envelope(self, level: float) -> Band:
        """Where each curve lies in its own band, the result lies in theirs combined."""
        each_level = level if len(self.quantities) == 1 else (1 + level) / 2
        bands = {id(quantity): quantity.envelope(each_level) for quantity in self.quantities}
        index = np.arange(len(self._points[0]))

        def part(name: str) -> list[Array]:
            return self._each(index, lambda quantity, points: np.ravel(getattr(bands[id(quantity)], name))[points])

        ends = list(map(np.array, zip(part("low"), part("high"), strict=True)))
        errors = [error * (id(each) in bands) for each, error in zip(self.operands, part("mc_error"), strict=True)]
        widened = [end + np.array([-error, error]) for end, error in zip(ends, errors, strict=True)]
        (low, high), blurred = _extremes(self.function, ends), _extremes(self.function, widened)
        weakest = max(bands.values(), key=lambda band: band.guarantee == APPROXIMATE)
        return replace(
            weakest,
            low=self._shaped(low),
            high=self._shaped(high),
            level=level,
            mc_error=self._shaped(np.nan_to_num(np.abs(blurred - [low, high]), posinf=0).max(axis=0)),
            estimate=self._shaped(self.function(*part("estimate"))),
            name=self.name,
            at=self.at,
        )

    def _each(self, index: Any, of_quantity: Any) -> list[Array]:
        pairs = zip(self.operands, self._points, strict=True)
        return [
            of_quantity(each, at[index]) if isinstance(each, Quantity) else each.ravel()[at[index]]
            for each, at in pairs
        ]


def _ends(quantity: Quantity, index: int, fits: tuple[Fit, ...]) -> tuple[Array, bool]:
    """Draws of both ends of a quantity, from calibrated laws, and whether it is monotone in brackets alone."""
    if isinstance(quantity, Expression) and len(quantity.fits) > 1:
        parts = quantity._each(index, lambda operand, point: _ends(operand, point, fits))
        ends = [part[0] if isinstance(part, tuple) else np.full((2, 1), part) for part in parts]
        result = _extremes(quantity.function, ends)
        if quantity.function is np.divide:  # a denominator that may have the other sign leaves the ratio open
            other_sign = (ends[1] * np.median(ends[1]) < 0).any(axis=0)
            result = np.where(other_sign, [[-np.inf], [np.inf]], result)
        signed = any(each.range.low < 0 < each.range.high for each in quantity.quantities)
        monotone = quantity.function in (np.add, np.subtract) or not signed
        return result, monotone and all(part[1] for part in parts if isinstance(part, tuple))
    marginal, count = quantity.marginals[index], min(fit.settings.n_draws for fit in fits)
    # The ranks of the joint draws carry the dependence between two quantities of one fit.
    shares = np.empty(count)
    shares[np.argsort(quantity.raw(fits)[:, index], kind="stable")] = np.arange(1, count + 1) / (count + 1)
    low = abridged(marginal.low).ppf(shares)
    high = low if marginal.high is marginal.low else abridged(marginal.high).ppf(shares)
    return np.array([low, high]), marginal.guarantee == CONSERVATIVE


def _extremes(function: np.ufunc, spans: Sequence[Array]) -> Array:
    """Interval arithmetic. Each function here is monotone in each operand on either side of zero."""
    candidates = [
        [low, high, np.where((low < 0) & (high >= 0), -0.0, low), np.where((low <= 0) & (high > 0), 0.0, high)]
        for low, high in spans
    ]
    values = np.array(np.broadcast_arrays(*(function(*corner) for corner in product(*candidates))))
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.array([np.where(np.isnan(least), REAL.low, least), np.where(np.isnan(most), REAL.high, most)])
