"""Quantiles from a series in the normal score, where many simulated values share their shapes."""

from __future__ import annotations

import warnings
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters
from untwist.numerics.polynomials import stand_in
from untwist.population.laws import Map

if TYPE_CHECKING:
    from untwist.families.from_scipy.wrapped import Summarised

SHARED = 300  # values of one shape, which repay a series
TOLERANCE = 1e-4  # of a normal score, which is a hundredth of a limit's Monte Carlo error
_LINEAR = 4.0  # beyond this a coordinate is taken on a log scale, so that heavy tails stay smooth
_FARTHEST, _CHECKS = 4.5, np.linspace(-4.3, 4.3, 8)  # normal scores to which it reaches, and at which it is checked


class Series:
    """One for each set of shapes that is asked for."""

    def __init__(self, law: Summarised) -> None:
        self.law = law
        self.made: dict[tuple[float, ...], Map | None] = {}

    def __call__(self, noise: Array, theta: Parameters) -> Array:
        """NaN beyond the series' reach, or everywhere if it fails a check."""
        shapes = tuple(each.item() for each in self.law.usable_shapes(theta))
        if shapes not in self.made:
            self.made[shapes] = self._checked(theta)
        if (series := self.made[shapes]) is None:
            return np.full(noise.shape, np.nan)
        return self.law.support.from_unconstrained(stretched(series(ndtri(noise).ravel()))).reshape(noise.shape)

    def _checked(self, theta: Parameters) -> Map | None:
        exact = partial(squeezed_quantiles, self.law, {name: np.squeeze(theta[name]) for name in self.law.shapes})
        slopes = np.gradient(checks := exact(_CHECKS), _CHECKS)
        series = stand_in(exact, -_FARTHEST, _FARTHEST, TOLERANCE * slopes.min() / 10, degree=4)
        return series if (np.abs(series(_CHECKS) - checks) < TOLERANCE * slopes).all() else None


def squeezed_quantiles(law: Summarised, theta: Parameters, scores: Array) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # about far corners, which a check then leaves out
        values = law.quantile(ndtr(scores), theta)
    return squeezed(law.support.to_unconstrained(values))


def squeezed(x: Array) -> Array:
    return np.arcsinh(x / _LINEAR) * _LINEAR


def stretched(x: Array) -> Array:
    return np.sinh(x / _LINEAR) * _LINEAR
