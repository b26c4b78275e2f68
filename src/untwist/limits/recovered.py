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
from untwist.population.laws import point, tabulated_rows
from untwist.population.marginal import APPROXIMATE, EXACT, Marginal

# Nearer the middle, a mean square's two limits may lie on one side of it. Those of the usual levels are among them.
SCORES = np.union1d(np.arange(0.7, 5, 0.15), -ndtri([0.1, 0.05, 0.025, 0.01, 0.005]))
RECOVERY, _SEARCH_STEPS = "variance recovery", 50
_FEW_STEPS = 8  # for each of many samples, which leaves about 0.1% of the reach
_POLE = 1e6  # times the usual reach, which a search only attains where the function has no bound


def recovered(function: Callable[[Array], Array], centres: Array, moves: Array, span: Range, scores: Array) -> Marginal:
    """The function takes rows of parameters. `moves` lead to limits: (samples, scores, estimates, 2, parameters)."""
    middles, (samples, levels, size) = function(centres), moves.shape[:3]
    if not size:
        return Marginal.of(point(middles[0]), EXACT, RECOVERY)
    signs, owners = np.tile(np.repeat([-1.0, 1.0], levels), samples), np.arange(samples).repeat(2 * levels)
    moves, count = np.concatenate([moves[:, ::-1], moves], axis=1).reshape(-1, *moves.shape[2:]), len(owners)

    def reached(shares: Array, which: Array) -> Array:
        shares = shares / np.maximum(np.sqrt((shares**2).sum(axis=-1, keepdims=True)), 1)
        points = np.maximum(-shares, 0) @ moves[which, :, 0] + np.maximum(shares, 0) @ moves[which, :, 1]
        values = function((points + centres[owners[which], None]).reshape(-1, centres.shape[1]))
        return signs[which, None] * (values.reshape(shares.shape[:2]) - middles[owners[which], None])

    every = np.arange(count)
    down, up = (
        np.nan_to_num(reached(np.tile(side * np.eye(size), (count, 1, 1)), every), posinf=1e100) for side in (-1, 1)
    )
    shares = np.where(up > down, 1, -1) * np.maximum(up, down).clip(min=0)
    shares /= np.linalg.norm(shares, axis=1, keepdims=True) + 1e-300
    steps = _SEARCH_STEPS if samples == 1 else _FEW_STEPS
    reach = pattern_search(Evaluated(reached), shares, np.tile(np.eye(size) / 4, (count, 1, 1)), steps).heights
    usual = np.maximum(np.abs([up, down]).max(axis=(0, 2)), 1e-12 * np.abs(middles[owners]))
    reach = np.where(reach > _POLE * usual, np.inf, reach).reshape(samples, -1)
    low, high = np.maximum.accumulate([reach[:, :levels][:, ::-1], reach[:, levels:]], axis=2).clip(min=0)
    values = np.clip(middles[:, None] + np.c_[-low[:, ::-1], np.zeros(samples), high], *span)
    law = tabulated_rows(np.r_[-scores[::-1], 0, scores], values, span)
    return Marginal(law, law, APPROXIMATE, RECOVERY)
