"""Polynomial stand-ins, mostly Chebyshev series, for smooth functions that are costly to evaluate.

Trefethen (2013), Approximation Theory and Approximation Practice.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from untwist.arrays import Array

_MANY = 300  # points, from which Clenshaw's recurrence is quicker than cosines
_CUBIC = np.linalg.inv(np.vander(np.arange(4.0), increasing=True)).T
_MOST_DEGREE = 128  # bounds the cost for a function that isn't smooth, whose series never dies


def coefficients(function: Callable[[Array], Array], degree: int, tolerance: float) -> Array:
    """Fit a function on [-1, 1] along the last axis of its values, doubling the degree until the series has died."""
    values = function(_nodes(degree))
    while True:
        series = values @ _analysis(degree)
        # Two terms, since every other one vanishes for a symmetric function. Rounding sets a floor of 1e-14.
        if degree >= _MOST_DEGREE or np.abs(series[..., -2:]).max() <= tolerance + 1e-14 * np.abs(values).max():
            return series
        degree *= 2
        finer = np.empty((*values.shape[:-1], degree + 1))
        finer[..., ::2], finer[..., 1::2] = values, function(_nodes(degree)[1::2])
        values = finer


def stand_in(
    function: Callable[[Array], Array], low: float, high: float, tolerance: float, degree: int = 16
) -> Callable[[Array], Array]:
    """A cheap copy of a smooth function on [low, high], and NaN outside. Points lie along its last axis."""
    middle, half = (high + low) / 2, (high - low) / 2
    series = coefficients(lambda u: function(middle + half * u), degree, tolerance)

    def copy(x: Array) -> Array:
        u = ((x - low) - (high - x)) / (high - low)
        if series.ndim > 1 or len(x) < _MANY:
            return series @ _polynomials(series.shape[-1], u)
        return np.where(np.abs(u) <= 1, np.polynomial.chebyshev.chebval(u, series), np.nan)

    return copy


@cache
def even(points: int) -> Array:
    return np.linspace(-1, 1, points)


@cache
def synthesis(terms: int, points: int) -> Array:
    """The matrix that takes a series to its values at evenly spaced points."""
    return _polynomials(terms, even(points))


def _polynomials(terms: int, x: Array) -> Array:
    return np.cos(np.arange(terms)[:, None] * np.arccos(x))


@cache
def _nodes(degree: int) -> Array:
    return np.cos(np.pi * np.arange(degree + 1) / degree)


@cache
def _analysis(degree: int) -> Array:
    halved = np.r_[0.5, np.ones(degree - 1), 0.5]
    return _polynomials(degree + 1, _nodes(degree)) * np.outer(halved, halved) * 2 / degree


def cubic(x: Array, nodes: Array, values: Array) -> Array:
    """For each problem, interpolate rows of values through the four nodes nearest to each point.

    The shapes are (problems, points), (problems, nodes) and (problems, nodes, columns). Infinite nodes are padding.
    """
    count = nodes.shape[1]
    width, first, end = min(4, count), (nodes == -np.inf).sum(axis=1), (nodes < np.inf).sum(axis=1)
    cell = (nodes.T[:, :, None] < x).sum(axis=0)
    start = np.minimum(np.maximum(cell - 2, first[:, None]), end[:, None] - width).clip(0)
    near = start + count * np.arange(len(x))[:, None] + np.arange(width)[:, None, None]
    at, table = nodes.take(near), list(values.reshape(nodes.size, -1).T.take(near, axis=1).swapaxes(0, 1))
    for level in range(1, width):  # Neville's scheme
        table = [
            left + (right - left) * ((x - at[i]) / (at[i + level] - at[i]))
            for i, (left, right) in enumerate(pairwise(table))
        ]
    return table[0].transpose(1, 2, 0)


def crossings(table: Array, rows: Array, cells: Array) -> Array:
    """Where rows of evenly spaced values cross 0, within the cells given, as fractional indices."""
    near = np.clip(cells - 1, 0, table.shape[1] - 4)[:, None] + np.arange(4)
    before, after, values = table[rows, cells], table[rows, cells + 1], table[rows[:, None], near]
    straight = place = cells + np.nan_to_num(before / (before - after), nan=0.5)
    series = values @ _CUBIC  # in powers of the distance from the first of the four
    for _ in range(3):  # of Newton's method
        x = place - near[:, 0]
        value = series[:, 0] + x * (series[:, 1] + x * (series[:, 2] + x * series[:, 3]))
        place = place - value / (series[:, 1] + x * (2 * series[:, 2] + 3 * x * series[:, 3]))
    return np.where(np.abs(place - cells - 0.5) <= 0.5, place, straight)
