"""Quadrature of many single-peaked densities at once, each known by its logarithm up to a constant."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.numerics import polynomials

LogDensity = Callable[[Array], Array]  # (densities, points) -> the same shape

_SIDES = np.array([-1.0, 0.0, 1.0])
_SURVEY = 2 * np.sinh(np.linspace(-5, 5, 101))  # in guessed widths: 0.2 apart at the centre, and out to 148
_DROP = 32.0  # the density is followed until its logarithm has fallen this far: to 1e-14, or 8 normal deviations
_LEAST_CURVATURE, _MOST_CURVATURE = 0.1, 6  # of three points from 0.3 to 2.4 standard deviations apart
_MOST_MOVES, _MOST_RESIZES = 200, 60  # steps grow geometrically, so a search that outlasts these has no end


@dataclass(frozen=True)
class Density:
    """Densities on fine grids, one to a row."""

    points: Array
    masses: Array
    log_scale: Array

    @property
    def log_total(self) -> Array:
        return self.log_scale + np.log(self.masses.sum(axis=1))

    def table(self) -> tuple[Array, Array]:
        """The inner points, and the normal score of the distribution function at each."""
        masses = self.masses / self.masses.sum(axis=1, keepdims=True)
        # The trapezoid rule with its first Euler–Maclaurin correction.
        own = masses[:, 1:-1] / 2 - (masses[:, 2:] - masses[:, :-2]) / 24
        below = masses[:, :-2].cumsum(axis=1) + own
        above = masses[:, :0:-1].cumsum(axis=1)[:, :0:-1] - own
        scores = np.copysign(ndtri(np.maximum(np.minimum(below, above), 1e-300)), below - above)
        return self.points[:, 1:-1], scores


def integrate(log_density: LogDensity, start: Array, width: Array, costly: bool, points: int = 1025) -> Density:
    """Tabulate each density from a rough guess at its place and width. A costly one gets fewer evaluations."""
    found = None if costly else _survey(log_density, start[:, None], width[:, None])
    mode, width, height, reach = found or _search(log_density, start[:, None], width[:, None])
    ends = np.arcsinh(reach / 2)
    middle, half = (ends[:, 1:] - ends[:, :1]) / 2, (ends[:, 1:] + ends[:, :1]) / 2

    def place(u: Array) -> Array:  # even near the peak, and sparse in a long tail
        return mode + 2 * width * np.sinh(middle + half * u)

    tolerance = 1e-6 + 1e-14 * float(np.abs(height).max())  # six digits, or what rounding leaves of them
    series = polynomials.coefficients(lambda u: log_density(place(u)) - height, 16 if costly else 64, tolerance)
    grid = polynomials.even(points)
    masses = np.exp(series @ polynomials.synthesis(series.shape[1], points)) * np.cosh(middle + half * grid)
    if not np.isfinite(masses).all():
        raise _unbounded()
    return Density(place(grid), masses, (height + np.log(4 * width * half / (points - 1)))[:, 0])


def peak_of(log_density: Callable[[Array], Array], start: float, width: float) -> tuple[float, float]:
    """Roughly, the mode and the standard deviation of one density."""
    left, centre, right = log_density(start + width * _SIDES)
    curvature = 2 * centre - left - right
    if 0.25 < curvature < 4 and abs(right - left) < 8 * curvature:  # the guess was within four widths
        return start + width * (right - left) / (2 * curvature), width / np.sqrt(curvature)
    mode, deviation, _ = _mode(lambda x: log_density(x[0])[None], np.array([[start]]), np.array([[width]]))
    return mode.item(), deviation.item()


def _survey(log_density: LogDensity, start: Array, width: Array) -> tuple[Array, ...] | None:
    """As `_search`, in one wide look, which costs less than several narrow ones. None if the guess was poor."""
    x = start + width * _SURVEY
    values = log_density(x)
    height = np.fmax.reduce(values, axis=1, keepdims=True)
    # The points just outside the top of each density, and just outside all of it that matters.
    # A normal density falls by 0.5 at one standard deviation.
    inside = values[:, None] > height[:, None] - np.array([[0.5], [_DROP]])
    before, after = inside.argmax(axis=-1) - 1, len(_SURVEY) - inside[..., ::-1].argmax(axis=-1)
    # The density runs off the survey, or too few points resolve its top.
    if before.min() < 0 or after.max() == len(_SURVEY) or (after - before).min() < 6:
        return None
    ends = np.arange(len(x))[:, None], np.concatenate([before, after], axis=1)
    if not (values[ends] - height).min() > -6 * _DROP:  # a cliff, which no series fits
        return None
    places = x[ends]
    # The top spans two standard deviations, and a little for the points being outside.
    centre, width = (places[:, 2:3] + places[:, :1]) / 2, (places[:, 2:3] - places[:, :1]) / 2.2
    return centre, width, height, np.abs(places[:, 1::2] - centre) / width


def _search(log_density: LogDensity, start: Array, width: Array) -> tuple[Array, ...]:
    """A centre, a width, the height of the peak, and how many widths to each side the density matters."""
    mode, width, height = _mode(log_density, start, width)
    return mode, width, height, _reach(log_density, mode, width, height)


def _mode(log_density: LogDensity, x: Array, step: Array) -> tuple[Array, Array, Array]:
    """Move and resize three points until they straddle the peak about one standard deviation apart."""
    best, highest = x, np.full_like(x, -np.inf)
    for iteration in range(_MOST_MOVES):
        values = log_density(x + step * _SIDES)
        left, centre, right = values[:, :1], values[:, 1:2], values[:, 2:]
        curvature = 2 * centre - left - right
        # A fall of 0.5 is one standard deviation. A rise of 0.02 counts as level.
        overshot, straddled = centre < highest - 0.5, centre >= np.maximum(left, right) - 0.02
        # A flat top may never show a moderate curvature, and then any width will do.
        settled = (
            straddled & ~overshot & (curvature < _MOST_CURVATURE) & ((curvature > _LEAST_CURVATURE) | (iteration > 12))
        )
        shift = np.where((curvature > _LEAST_CURVATURE) & (curvature < np.inf), (right - left) / (2 * curvature), 0)
        if settled.all():
            deviation = step / np.sqrt(np.maximum(curvature, _LEAST_CURVATURE))
            return x + shift * step, deviation, centre + curvature * shift**2 / 2
        top = np.nan_to_num(values, nan=-np.inf, neginf=-np.inf).argmax(axis=1)[:, None]
        risen = np.take_along_axis(values, top, axis=1)
        best, highest = np.where(risen > highest, x + step * (top - 1), best), np.fmax(risen, highest)
        # The parabola is only a guide, so strides and changes of size are capped.
        stride = (top - 1) * np.where(shift == 0, 2, np.clip(np.abs(shift), 1, 30))
        resize = np.where(straddled, np.where(curvature > 0, np.clip(curvature**-0.5, 0.2, 5), 5), 1.5)
        x = np.where(settled, x, np.where(overshot, best, x + step * np.where(straddled, shift, stride)))
        step = step * np.where(settled, 1, np.where(overshot, 0.5, resize))
    raise _unbounded()


def _reach(log_density: LogDensity, mode: Array, width: Array, height: Array) -> Array:
    """How many widths to each side the density takes to become negligible, but not absurdly so."""
    reach = np.full((len(mode), 2), 8.5)  # just past where a normal density has fallen by _DROP
    for attempt in range(_MOST_RESIZES):
        drop = height - log_density(mode + width * reach * _SIDES[::2])
        short, long = drop < 0.85 * _DROP, ~(drop < 3 * _DROP)  # wide enough a window to be hit in a few tries
        if not (short | long).any():
            return reach
        factor = np.where(short, np.minimum(1.1 * _DROP / np.maximum(drop, 1), 2.5), np.where(long, 0.75, 1))
        reach = reach * factor ** (1 / (1 + attempt / 6))  # ever gentler, so that it can't cycle
    raise _unbounded()


def _unbounded() -> DataError:
    return DataError("These data don't bound the parameters. Give one of them as known, or add observations.")
