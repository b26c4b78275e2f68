"""Quantiles from a spline, for simulation. A bootstrap needs millions, and SciPy may take 30 µs for each."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Parameters, finite_or_zero
from untwist.families.from_scipy.series import SHARED, TOLERANCE, squeezed, squeezed_quantiles, stretched
from untwist.mechanism import REAL

if TYPE_CHECKING:
    from untwist.families.from_scipy.wrapped import Summarised

_STEP = 0.2  # between nodes, at which a cubic spline has about five digits
_SCORES = np.arange(-28, 29) * _STEP  # normal ones: a simulated value seldom lies beyond them
_REACH = 7.0  # of a shape's log or logit: further ones are seldom needed, and some of SciPy's series crawl there
_MARGIN = 12  # nodes that carry the slope on past each border, where the spline would otherwise turn level


class Tabulated:
    """Over the noise and the one free shape. Where the spline fails a check, SciPy's own quantile serves."""

    def __init__(self, law: Summarised, name: str) -> None:
        from scipy import ndimage  # not at the top, so that other models start sooner

        self.law, self.name = law, name
        reach = np.inf if law.shapes[name] == REAL or not law.has("_ppf") else _REACH
        first, last = squeezed(np.clip(law.window(name), -reach, reach))
        self.places = np.arange(first, last, _STEP)
        table = self._exact(self.places, _SCORES)
        padded = np.pad(finite_or_zero(table), _MARGIN, "reflect", reflect_type="odd")
        self.spline = ndimage.spline_filter(padded, mode="mirror")
        middles = self._exact(self.places[:-1] + _STEP / 2, _SCORES[:-1] + _STEP / 2)
        errors = np.abs(self._at(np.indices(middles.shape) + 0.5) - middles)
        close = errors < TOLERANCE * np.diff(table[:-1]) / _STEP
        # One cell might pass by chance, so its neighbours must too. A border that fails takes all that lies beyond.
        self.trusted = np.pad(ndimage.binary_erosion(close, np.ones((3, 3), bool)), 1)

    def __call__(self, noise: Array, theta: Parameters) -> Array:
        place = squeezed(self.law.shapes[self.name].to_unconstrained(theta[self.name]))
        offsets = np.broadcast_arrays(place - self.places[0], ndtri(noise) - _SCORES[0])
        cells = np.nan_to_num(np.array(offsets) / _STEP, nan=-1)
        cells = np.array([each.clip(-1, size - 2) for each, size in zip(cells, self.trusted.shape, strict=True)])
        values = self.law.support.from_unconstrained(stretched(self._at(cells)))
        if (rest := ~self.trusted[*(cells + 1).astype(int)]).any():
            noise, shape = (np.broadcast_to(each, rest.shape)[rest] for each in (noise, theta[self.name]))
            values[rest] = self._off_the_table(noise, shape, values[rest])
        return values

    def _off_the_table(self, noise: Array, shapes: Array, guesses: Array) -> Array:
        """Draws with no root share the shapes that their search tried, and each of those gets a series of its own."""
        values, (distinct, counts) = np.full(len(noise), np.nan), np.unique(shapes, return_counts=True)
        for shape in distinct[counts >= SHARED]:
            values[shapes == shape] = self.law.series(noise[shapes == shape], self._theta(shape))
        if (rest := np.isnan(values)).any():
            values[rest] = self.law.quantile_near(noise[rest], self._theta(shapes[rest]), guesses[rest])
        return values

    def _theta(self, shapes: Array) -> Parameters:
        return {**self.law.known, self.name: shapes}

    def _exact(self, places: Array, scores: Array) -> Array:
        shapes = self.law.shapes[self.name].from_unconstrained(stretched(places[:, None]))
        return squeezed_quantiles(self.law, self._theta(shapes), scores)

    def _at(self, cells: Array) -> Array:
        from scipy import ndimage

        return ndimage.map_coordinates(self.spline, cells + _MARGIN, mode="mirror", prefilter=False)
