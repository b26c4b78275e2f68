"""What theory knows of NumPy's functions. Any other is taken as it comes, and promises nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from untwist.arrays import Array
from untwist.mechanism import REAL, Range
from untwist.numerics.interval_arithmetic import image

Operation = Callable[..., Array]
SIGNS: dict[Operation, str] = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.power: "**"}
_MONOTONE: set[Operation] = {
    *(np.add, np.subtract, np.multiply, np.negative, np.positive, np.sqrt, np.cbrt),
    *(np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p),
    *(np.arctan, np.sinh, np.arcsinh, np.tanh, np.arctanh, special.expit, special.logit, special.ndtr, special.ndtri),
}
_MONOTONE_BESIDE_ZERO: set[Operation] = {np.divide, np.power, np.square, np.reciprocal, np.absolute}
_KINKED: set[Operation] = {np.absolute, np.minimum, np.maximum}
PLAIN, LOGGED = "plain", "logged"


@dataclass(frozen=True)
class Smooth:
    """One of our own."""

    function: Operation
    rising: bool = False  # in every operand
    span: Range = REAL
    __name__ = "function"

    def __call__(self, *operands: Array) -> Array:
        return self.function(*operands)


def is_known(function: Operation) -> bool:
    return function in _MONOTONE | _MONOTONE_BESIDE_ZERO | _KINKED


def is_smooth(function: Operation) -> bool:
    return isinstance(function, Smooth) or (is_known(function) and function not in _KINKED)


def is_monotone(function: Operation, place: int, span: Range) -> bool:
    """In the operand at this place, which has this range, while any other is a constant."""
    if function in (*_MONOTONE, np.minimum, np.maximum) or (function, place) in ((np.divide, 0), (np.power, 1)):
        return True
    return function in _MONOTONE_BESIDE_ZERO and not span.low < 0 < span.high


def linear_scales(function: Operation, uncertain: Sequence[bool]) -> set[str]:
    """The scales on which it is linear in those operands that are not constants."""
    if function in (np.add, np.subtract, np.negative, np.positive):
        return {PLAIN}
    if function is np.multiply or function is np.divide:
        by_a_constant = not uncertain[1] or (function is np.multiply and not uncertain[0])
        return {PLAIN, LOGGED} if by_a_constant else {LOGGED}
    return {LOGGED} if function is np.sqrt or (function is np.power and not uncertain[1]) else set()


def range_of(function: Operation, spans: Sequence[tuple[float, float]]) -> Range:
    if not is_known(function):
        return getattr(function, "span", REAL)
    low, high = image(function, [(np.array(float(start)), np.array(float(end))) for start, end in spans])
    return Range(float(low), float(high)) if low <= high else REAL
