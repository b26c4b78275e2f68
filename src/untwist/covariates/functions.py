"""The functions that a formula may call."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from untwist.covariates.terms import check_count
from untwist.errors import require

_BORROWED = ("I", "center", "scale", "standardize", "contr", "Treatment", "Sum", "Helmert", "Diff", "Poly")
ABSOLUTE_ZERO, _KELVINS_AN_EV = -273.15, 11604.51812
_BASES = ("poly", "bs", "cr", "cs", "cc")


@dataclass
class C:
    """Values to be taken as categories."""

    data: Any
    contrasts: Any = None
    levels: Any = None


def arrhenius(celsius: Any) -> Any:
    """1/kT in reciprocal electron-volts, so that its coefficient is the activation energy."""
    return _KELVINS_AN_EV / (celsius - ABSOLUTE_ZERO) / (celsius > ABSOLUTE_ZERO)


@cache
def functions() -> dict[str, Any]:
    transforms = require("formulaic.transforms", "formula").TRANSFORMS
    elementwise = {name: value for name, value in vars(np).items() if isinstance(value, np.ufunc)}
    return {
        **elementwise,
        **{name: transforms[name] for name in _BORROWED},
        **{name: _bounded(name, transforms[name]) for name in _BASES},
        "np": np,
        "C": C,
        "arrhenius": arrhenius,
    }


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
