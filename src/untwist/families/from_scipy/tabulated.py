"""Quantiles from a spline, for simulation. A bootstrap needs millions, and SciPy may take 30 µs for each."""

from __future__ import annotations

import warnings
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters, finite_or_zero
from untwist.mechanism import REAL
from untwist.numerics.polynomials import stand_in
from untwist.population.laws import Map

if TYPE_CHECKING:
    from untwist.families.from_scipy.wrapped import Summarised

_STEP = 0.2  # between nodes, at which a cubic spline has about five digits
_SCORES = np.arange(-28, 29) * _STEP  # normal ones: a simulated value seldom lies beyond them
_LINEAR = 4.0  # beyond this a coordinate is taken on a log scale, so that heavy tails stay smooth
_REACH = 7.0  # of a shape's log or logit: further ones are seldom needed, and some of SciPy's series crawl there
_TOLERANCE = 1e-4  # of a normal score, which is a hundredth of a limit's Monte Carlo error
_MARGIN = 12  # nodes that carry the slope on past each border, where the spline would otherwise turn level
_SHARED = 300  # values of one shape, which repay a series
_FARTHEST, _CHECKS = 4.5, np.linspace(-4.3, 4.3, 8)  # normal scores to which it reaches, and at which it is checked


class Tabulated:
    """Over the noise and the one free shape. Where the spline fails a check, SciPy's own quantile serves."""

    def __init__(self, law: Summarised, name: str) -> None:
        from scipy import ndimage  # not at the top, so that other models start sooner

        self.law, self.name = law, name
        self.series: dict[float, Map | None] = {}
        reach = np.inf if law.shapes[name] == REAL or not law.has("_ppf") else _REACH
        first, last = _squeezed(np.clip(law.windows[name], -reach, reach))
        self.places = np.arange(first, last, _STEP)
        table = self._exact(self._shapes(self.places), _SCORES)
        padded = np.pad(finite_or_zero(table), _MARGIN, "reflect", reflect_type="odd")
        self.spline = ndimage.spline_filter(padded, mode="mirror")
        middles = self._exact(self._shapes(self.places[:-1] + _STEP / 2), _SCORES[:-1] + _STEP / 2)
        errors = np.abs(self._at(np.indices(middles.shape) + 0.5) - middles)
        close = errors < _TOLERANCE * np.diff(table[:-1]) / _STEP
        # One cell might pass by chance, so its neighbours must too. A border that fails takes all that lies beyond.
        self.trusted = np.pad(ndimage.binary_erosion(close, np.ones((3, 3), bool)), 1)

    def __call__(self, noise: Array, theta: Parameters) -> Array:
        place = _squeezed(self.law.shapes[self.name].to_unconstrained(theta[self.name]))
        offsets = np.broadcast_arrays(place - self.places[0], ndtri(noise) - _SCORES[0])
        cells = np.nan_to_num(np.array(offsets) / _STEP, nan=-1)
        cells = np.array([each.clip(-1, size - 2) for each, size in zip(cells, self.trusted.shape, strict=True)])
        values = self.law.support.from_unconstrained(_stretched(self._at(cells)))
        if (rest := ~self.trusted[*(cells + 1).astype(int)]).any():
            noise, shape = (np.broadcast_to(each, rest.shape)[rest] for each in (noise, theta[self.name]))
            values[rest] = self._off_the_table(noise, shape, values[rest])
        return values

    def _off_the_table(self, noise: Array, shapes: Array, guesses: Array) -> Array:
        """Draws with no root share the shapes that their search tried, and each of those gets a series of its own."""
        values, (distinct, counts) = np.full(len(noise), np.nan), np.unique(shapes, return_counts=True)
        for shape in distinct[counts >= _SHARED].tolist():
            if shape not in self.series:
                self.series[shape] = self._series(shape)
            if (series := self.series[shape]) is not None:
                values[shapes == shape] = self.law.support.from_unconstrained(
                    _stretched(series(ndtri(noise[shapes == shape])))
                )
        if (rest := np.isnan(values)).any():
            values[rest] = self.law.quantile_near(
                noise[rest], {**self.law.known, self.name: shapes[rest]}, guesses[rest]
            )
        return values

    def _series(self, shape: float) -> Map | None:
        """In the normal score. None if it fails a check."""
        exact = partial(self._exact, np.array(shape))
        slopes = np.gradient(checks := exact(_CHECKS), _CHECKS)
        series = stand_in(exact, -_FARTHEST, _FARTHEST, _TOLERANCE * slopes.min() / 10, degree=4)
        return series if (np.abs(series(_CHECKS) - checks) < _TOLERANCE * slopes).all() else None

    def _shapes(self, places: Array) -> Array:
        return self.law.shapes[self.name].from_unconstrained(_stretched(places[:, None]))

    def _exact(self, shapes: Array, scores: Array) -> Array:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # about far corners, which the check then leaves out
            values = self.law.quantile(ndtr(scores), {**self.law.known, self.name: shapes})
        return _squeezed(self.law.support.to_unconstrained(values))

    def _at(self, cells: Array) -> Array:
        from scipy import ndimage

        return ndimage.map_coordinates(self.spline, cells + _MARGIN, mode="mirror", prefilter=False)


def _squeezed(x: Array) -> Array:
    return np.arcsinh(x / _LINEAR) * _LINEAR


def _stretched(x: Array) -> Array:
    return np.sinh(x / _LINEAR) * _LINEAR
