"""Exact limits on a quantile in many small samples at once, by quadrature over a grid of location and scale.

It is the integral of `pivots.py`. One fixed grid round each peak takes the place of that one's searches, and a
sample that the grid doesn't hold is left to those.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, in_blocks
from untwist.mechanism.likelihood import Likelihood
from untwist.numerics.roots import nearly_linear_root
from untwist.population.laws import score_of

_SCALES, _LOCATIONS = np.linspace(-2.1, 2.9, 49), np.linspace(-2.5, 2.5, 49)  # their sinh counts standard errors
_STRETCH = 1.5
_AT_THE_BORDER = 1e-5  # the most of the highest density that may be left there
_STEEPEST = 3.0  # times that the scale may outweigh the location in a quantile's error, beyond which nodes are too few


def linear_values(likelihood: Likelihood, weight: float, scores: Array) -> Array:
    """Of location + weight × scale − anchor, on charts of v = (location − anchor)/scale and the log of the scale."""
    return in_blocks(lambda samples: _values(likelihood, samples, weight, scores), np.arange(likelihood.size), 300)


def _values(likelihood: Likelihood, samples: Array, weight: float, scores: Array) -> Array:
    peak, gap = likelihood.peak.of(samples), _LOCATIONS[1] - _LOCATIONS[0]
    covariance = peak.bases @ peak.bases.mT
    across, slope = np.sqrt(covariance[:, 1:, 1]), covariance[:, :1, 1] / covariance[:, 1:, 1]
    within, moves = np.sqrt(covariance[:, :1, 0] - (slope * across) ** 2), across * _STRETCH * np.sinh(_SCALES)
    # The best v moves as 1/scale does.
    sigma, middles = np.exp(peak.points[:, 1:] + moves), peak.points[:, :1] - slope * np.expm1(-moves)
    v = middles[..., None] + (within * _STRETCH)[..., None] * np.sinh(_LOCATIONS)
    points = np.stack(np.broadcast_arrays(v, np.log(sigma)[..., None]), axis=-1).reshape(len(samples), -1, 2)
    logs = likelihood.values(points, samples).reshape(v.shape) - peak.heights[:, None, None] + moves[..., None]
    density = np.nan_to_num(np.exp(logs)) * np.cosh(_LOCATIONS) * np.cosh(_SCALES)[:, None]
    # The trapezoid rule, with Euler and Maclaurin's correction for an end inside the range.
    below = np.cumsum(density, axis=2) - density / 2 - np.gradient(density, axis=2) / 12
    totals = density.sum(axis=2)
    table, weights = (
        ndtri((below / (totals[..., None] + 1e-300)).clip(1e-12, 1 - 1e-12)),
        totals / totals.sum(axis=1, keepdims=True),
    )
    owners, wanted = np.arange(len(samples)).repeat(len(scores)), np.tile(scores, len(samples))

    def excess(y: Array, which: Array) -> Array:
        i = owners[which]
        place = (
            np.arcsinh((y[:, None] / sigma[i] - weight - middles[i]) / (within[i] * _STRETCH)) - _LOCATIONS[0]
        ) / gap
        cell = np.nan_to_num(place).clip(1, len(_LOCATIONS) - 2).round().astype(int)
        a, b, c = (table[i[:, None], np.arange(len(_SCALES)), cell + step] for step in (-1, 0, 1))
        t = (place - cell).clip(-1, 1)
        return (
            score_of((ndtr(b + t * (c - a) / 2 + t**2 * (a - 2 * b + c) / 2) * weights[i]).sum(axis=1)) - wanted[which]
        )

    scale, lever = np.exp(peak.points[:, 1:]), (peak.points[:, :1] + weight + slope) * across
    step = (scale * np.hypot(within, lever))[owners, 0]
    values = nearly_linear_root(excess, (scale * (peak.points[:, :1] + weight))[owners, 0] + step * wanted, step, 1e-6)
    border = np.maximum(density[:, [0, -1]].max(axis=(1, 2)), density[..., [0, -1]].max(axis=(1, 2)))
    held = (
        peak.found & (border < _AT_THE_BORDER * density.max(axis=(1, 2))) & (np.abs(lever / within)[:, 0] < _STEEPEST)
    )
    return np.where(held[:, None], values.reshape(len(samples), -1), np.nan)
