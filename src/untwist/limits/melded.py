"""A comparison of two parameters that are known by brackets, such as two proportions or two rates.

Its lower limit sets the lower law of one against the upper law of the other. That is the melded interval of Fay,
Proschan and Brittain (2015), Biometrics 71, 146–156. Its coverage has been computed widely but not proved, so it is
called approximate.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array
from untwist.mechanism import Range
from untwist.population.laws import Law, point, tabulated
from untwist.population.marginal import APPROXIMATE, Marginal

Comparison = Callable[[Array, Array], Array]

MELDED = "melded"
# The two normal scores lie on a lattice. Its diagonals cross each level of a monotone function at a gentle angle, so
# the trapezoid rule across them converges geometrically. Along them it is close enough for four digits.
_STEP, _ALONG, _ACROSS = 0.02, np.arange(-250, 251), 12 * np.arange(-17, 18)[:, None]
_PROBE = ndtr(np.linspace(-3, 3, 7))
_HUGE = 1e300


def melded_brackets(function: Comparison, first: Marginal, second: Marginal, span: Range) -> Marginal | None:
    """None unless the function rises with one parameter and falls with the other."""
    probes = [np.unique(np.r_[each.low.ppf(_PROBE), each.high.ppf(_PROBE)]) for each in (first, second)]
    table = function(*np.meshgrid(*(each[1:-1] for each in probes), indexing="ij"))
    down, across = np.sign(np.diff(table, axis=0)), np.sign(np.diff(table, axis=1))
    if (down < 0).all() and (across > 0).all():
        return melded_brackets(lambda b, a: function(a, b), second, first, span)
    if not ((down > 0).all() and (across < 0).all()):
        return None
    low, high = _law(function, first.low, second.high, span, -1), _law(function, first.high, second.low, span, 1)
    return Marginal(low, high, APPROXIMATE, MELDED)


def _law(function: Comparison, rising: Law, falling: Law, span: Range, side: int) -> Law:
    """Where the function is undefined, as 0/0 is, it counts against the limit on this side."""
    reach = _ALONG[-1] + _ACROSS.max()
    shares = ndtr((_STEP * np.arange(-reach, reach + 1)).clip(-8, 8))
    values = function(rising.ppf(shares)[reach + _ALONG + _ACROSS], falling.ppf(shares)[reach - _ALONG + _ACROSS])
    values = np.nan_to_num(span.to_unconstrained(values), nan=side * _HUGE, posinf=_HUGE, neginf=-_HUGE)
    values = np.maximum.accumulate(values, axis=1)
    grid, scores = values[len(values) // 2], np.sqrt(2) * _STEP * _ALONG
    if grid[0] == grid[-1]:
        return point(float(span.from_unconstrained(grid[0] * (np.inf if abs(grid[0]) == _HUGE else 1))))
    weights = np.exp(-((_STEP * _ACROSS[:, 0]) ** 2))
    below = weights @ ndtr([np.interp(grid, each, scores) for each in values]) / weights.sum()
    return tabulated(ndtri(below.clip(1e-15, 1 - 1e-15)), grid, span)
