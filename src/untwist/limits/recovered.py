"""Limits on a function of independent estimates, from the limits of each.

Each estimate may move by a share of the way to one of its own limits, with the squares of the shares adding up to 1,
and the limit is the function's extreme over those moves. For a sum of mean squares that is the modified large-sample
limit of Graybill and Wang (1980), Journal of the American Statistical Association 75, 869–873. In general it is the
method of variance estimates recovery: Zou and Donner (2008), Statistics in Medicine 27, 1693–1702.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.mechanism import Range
from untwist.numerics.surface import Evaluated, pattern_search
from untwist.population.laws import point, tabulated
from untwist.population.marginal import APPROXIMATE, EXACT, Marginal

# Nearer the middle, a mean square's two limits may lie on one side of it. Those of the usual levels are among them.
SCORES = np.union1d(np.arange(0.7, 5, 0.15), -ndtri([0.1, 0.05, 0.025, 0.01, 0.005]))
_METHOD, _SEARCH_STEPS = "variance recovery", 50
_POLE = 1e6  # times the usual reach, which a search only attains where the function has no bound


def recovered(function: Callable[[Array], Array], centre: Array, moves: Array, span: Range) -> Marginal:
    """The function takes rows of parameters. `moves` lead to the limits: (scores, estimates, 2 sides, parameters)."""
    signs, moves = np.repeat([-1.0, 1.0], len(SCORES)), np.concatenate([moves[::-1], moves])
    middle, (count, size) = function(centre[None]).item(), moves.shape[:2]
    if not size:
        return Marginal.of(point(middle), EXACT, _METHOD)

    def reached(shares: Array, which: Array) -> Array:
        shares = shares / np.maximum(np.linalg.norm(shares, axis=-1, keepdims=True), 1)
        points = centre + np.maximum(-shares, 0) @ moves[which, :, 0] + np.maximum(shares, 0) @ moves[which, :, 1]
        return signs[which, None] * (function(points.reshape(-1, len(centre))).reshape(shares.shape[:2]) - middle)

    every = np.arange(count)
    down, up = (
        np.nan_to_num(reached(np.tile(side * np.eye(size), (count, 1, 1)), every), posinf=1e100) for side in (-1, 1)
    )
    shares = np.where(up > down, 1, -1) * np.maximum(up, down).clip(min=0)
    shares /= np.linalg.norm(shares, axis=1, keepdims=True) + 1e-300
    reach = pattern_search(Evaluated(reached), shares, np.tile(np.eye(size) / 4, (count, 1, 1)), _SEARCH_STEPS).heights
    reach = np.where(
        reach > _POLE * np.maximum(np.abs([up, down]).max(axis=(0, 2)), 1e-12 * abs(middle)), np.inf, reach
    )
    low, high = np.maximum.accumulate([reach[: len(SCORES)][::-1], reach[len(SCORES) :]], axis=1).clip(min=0)
    values = np.clip(middle + np.r_[-low[::-1], 0, high], *span)
    law = tabulated(np.r_[-SCORES[::-1], 0, SCORES], values, ends=span)
    return Marginal(law, law, APPROXIMATE, _METHOD)
