"""The functions that a formula may call."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from untwist.covariates import safety
from untwist.covariates.terms import check_count
from untwist.errors import DataError, require

_BORROWED = ("I", "center", "scale", "standardize", "contr", *safety.CONTRASTS)
ABSOLUTE_ZERO, _KELVINS_AN_EV = -273.15, 11604.51812
_LEAST_KELVIN = 200.0  # at which a life is likely to be tested
_BASES = ("poly", "bs", "cr", "cs", "cc")


@dataclass
class C:
    """Values to be taken as categories."""

    data: Any
    contrasts: Any = None
    levels: Any = None


def arrhenius(temperature: Any, scale: str = "C") -> Any:
    """1/kT in reciprocal electron-volts, so that its coefficient is the activation energy."""
    if scale not in ("C", "K"):
        raise DataError(f"The scale of arrhenius is {str(scale)[:40]!r}. Write 'C' for Celsius or 'K' for kelvin.")
    kelvins = temperature - ABSOLUTE_ZERO * (scale == "C")
    return _KELVINS_AN_EV / kelvins / (kelvins > 0)


def check_temperatures(term: str, values: Any) -> None:
    """Of a term as it was fitted. Temperatures that are all so high may as well be kelvin."""
    if (found := re.fullmatch(r"arrhenius\(([^,]*)\)", term)) and np.max(values) <= arrhenius(_LEAST_KELVIN):
        raise DataError(
            f"Every value of {found[1]} is {_LEAST_KELVIN:g} or more, so it may be kelvin. Say which: "
            f"arrhenius({found[1]}, 'K') or arrhenius({found[1]}, 'C')."
        )


@cache
def functions() -> dict[str, Any]:
    transforms = require("formulaic.transforms", "formula").TRANSFORMS
    numpy = {name: getattr(np, name) for name in (*safety.SUMMARIES, *safety.OTHERS)}
    numpy |= {name: partial(_of_numbers, getattr(np, name)) for name in (*safety.ELEMENTWISE, *safety.OF_TWO)}
    return {
        **numpy,
        **{name: transforms[name] for name in _BORROWED},
        **{name: _bounded(name, transforms[name]) for name in _BASES},
        "np": SimpleNamespace(**numpy, pi=np.pi, e=np.e, inf=np.inf),
        "C": C,
        "arrhenius": arrhenius,
    }


def _of_numbers(function: np.ufunc, *values: Any) -> Any:
    if len(values) != function.nin:  # one more would be overwritten
        raise TypeError(f"{function.__name__} takes {function.nin} value{'s' * (function.nin > 1)}")
    return function(*map(safety.operand, values))


def _bounded(name: str, basis: Any) -> Any:
    """A basis whose size is checked before it is built."""
    formulaic, signature = require("formulaic", "formula"), inspect.signature(basis)

    def bounded(*args: Any, _state: dict[str, Any], **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        check_count(max(given.get("df") or 0, given.get("degree", 0), np.size(given.get("knots", ()))), name)
        values = basis(*args, **kwargs, _state=_state)
        if "constraints" in _state and _state["constraints"] is None:  # a free cubic spline adds up to 1
            return formulaic.FactorValues(values, spans_intercept=True)
        return values

    return require("formulaic.transforms", "formula").stateful_transform(bounded)
