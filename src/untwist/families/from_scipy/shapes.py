"""The range of each shape of a SciPy distribution, as the distribution itself accepts it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.mechanism import REAL, Range
from untwist.numerics.roots import one_root

_SIZES = 10 ** np.arange(-9, 9.01, 0.125)
_TRIED = np.r_[-_SIZES[::-1], _SIZES]
_USUAL = (0.3, 0.7, 2.0, 3.0, 10.0)  # among which a distribution accepts some value of each shape


def shape_ranges(distribution: Any, known: Mapping[str, float] | None) -> dict[str, Range]:
    """Known shapes may narrow the others, as a does b in truncnorm. An end that moves with a free one is open."""
    names = distribution.shapes.replace(",", " ").split() if distribution.shapes else []
    ranges = dict.fromkeys(names, REAL)
    if known is None or not names:
        return ranges
    trials = np.array(list(product(*([known[name]] if name in known else _USUAL for name in names))))
    with warnings.catch_warnings(record=True, action="always") as doubts:
        trials = trials[~np.isnan(distribution.support(*trials.T)[0] + np.zeros(len(trials)))]
    if any("non-integer" in str(each.message) for each in doubts):
        raise DataError(f"The shape of {distribution.name} is a whole number. Give it with known=.")
    if not len(trials):
        raise DataError(f"SciPy rejects these shapes of {distribution.name}. Correct them, or give more with known=.")
    for name in (name for name in names if name not in known):
        low, high = np.transpose(
            [_accepted(distribution, dict(zip(names, each, strict=True)), name) for each in trials[[0, -1]]]
        )
        ranges[name] = Range(
            *map(float, np.where([np.ptp(np.arctan(low)), np.ptp(np.arctan(high))], REAL, [low[0], high[0]]))
        )
    return ranges


def _accepted(distribution: Any, others: Mapping[str, float], name: str) -> Range:
    def accepts(values: Array) -> Array:
        return ~np.isnan(distribution.support(*{**others, name: values}.values())[0] + np.zeros(np.shape(values)))

    def edge(inside: float, outside: float) -> float:
        share = one_root(
            lambda s: -1.0 if accepts(np.array(inside + s * (outside - inside))) else 1.0, 0, 1, (0, 1), 1e-14
        )
        return round(inside + share * (outside - inside), 12) + 0.0

    found = np.flatnonzero(accepts(_TRIED))
    if not found.size or np.diff(found).max(initial=1) > 1:
        why = "is a whole number" if accepts(np.array(10.0)) > accepts(np.array(10.5)) else "has no one range"
        raise DataError(f"{name} of {distribution.name} {why}. Give it with known=.")
    first, last = found[0], found[-1]
    return Range(
        edge(_TRIED[first], _TRIED[first - 1]) if first else -np.inf,
        edge(_TRIED[last], _TRIED[last + 1]) if last + 1 < len(_TRIED) else np.inf,
    )
