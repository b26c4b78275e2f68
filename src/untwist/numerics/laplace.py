"""Draws from a density that is all but normal, by Laplace's approximation with Cornish and Fisher's first correction.

Cornish and Fisher (1938), Revue de l'Institut International de Statistique 5, 307–320.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from untwist.arrays import Array, in_blocks
from untwist.numerics.surface import Peaks, Surface, both_ways

_MOST_SKEW = 0.15  # what is left out is about its square: a hundredth of a standard deviation, at the usual levels


def skewed_normal_draws(
    surface: Surface, peak: Peaks, log_density: Callable[[Array], Array], count: int, rng: np.random.Generator
) -> Array | None:
    """The log density is the peaked surface plus something gentle. None if it is too far from normal."""
    size, basis = peak.points.shape[1], peak.bases[0]
    beside, same = peak.points + both_ways(size) @ basis.T, peak.of(np.zeros(2 * size, int))
    heights, _, hessians = surface.derivatives(
        beside, same.bases, surface.step(same.points, same.bases, same.heights), np.zeros(2 * size, int)
    )
    third, tilt = (np.subtract(*np.split(each, 2)) / 2 for each in (hessians, log_density(beside) - heights))
    if not (np.abs(np.r_[third.ravel(), tilt]) < _MOST_SKEW).all():
        return None
    noise = rng.normal(size=(count, size))
    bend = in_blocks(lambda z: ((z @ third) * z).sum(axis=-1).T, noise, size**2)
    return peak.points + (noise + bend / 6 + np.trace(third, axis1=1, axis2=2) / 3 + tilt) @ basis.T
