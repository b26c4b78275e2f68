"""The modified likelihood root for a sum or a difference of independent mean squares.

Its profile may leap from one stratum to another, since a mean square on few degrees of freedom grows cheaply once it
has begun to. So each in turn leads along a grid, the others follow by Lagrange's condition, and the best point is kept.
"""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array
from untwist.limits.adjustment import MODIFIED_ROOT
from untwist.mechanism import POSITIVE
from untwist.population.laws import tabulated_rows
from untwist.population.marginal import APPROXIMATE, Marginal

_GRID = np.sinh(np.linspace(-2.7, 3.9, 400))  # standard errors of a logarithm, out to every level on one degree
_LEAST_ROOT = 0.05  # nearer the peak, the adjustment is the ratio of two small numbers


def combination(terms: Array, freedom: Array, offsets: Array) -> Marginal:
    """Of a variance that is estimated by an offset and a sum of terms, each a multiple of χ²/freedom.

    There is a row of terms for each sample. Many samples get a coarser grid, which moves a limit by 0.1% of its reach.
    """
    grid, size = _GRID[:: 1 if len(terms) == 1 else 5], terms.shape[1]
    unit = np.abs(terms).max(axis=1, keepdims=True)
    # The axes are the terms, the samples, the term that leads, and the grid.
    led = np.exp(np.sqrt(2 / freedom)[:, None] * grid)
    multiplier = (freedom / (terms / unit))[..., None] * (1 - led) / (2 * led**2)
    shares, each = (terms / unit).T[:, :, None, None], freedom[:, None, None, None]
    # Each expected mean square, over the one that was seen.
    ratios = 2 / (1 + np.sqrt(1 + 8 * multiplier * (shares / each)))
    ratios[np.arange(size), :, np.arange(size)] = led[:, None]
    change, inverse = ((ratios - 1) * shares).sum(axis=0), 1 / ratios - 1
    roots = np.sign(change) * np.sqrt(((np.log(ratios) + inverse) * each).sum(axis=0))
    slopes, information = shares * ratios**2, ratios * (2 - ratios)
    nuisance = information.prod(axis=0) * (2 * slopes**2 / (each * information)).sum(axis=0)
    scores = roots + np.log(np.abs((slopes * inverse).sum(axis=0) / roots) / np.sqrt(nuisance)) / roots
    tables = [each.reshape(len(terms), -1) for each in (scores, roots, change)]
    scores, change = np.concatenate([_side(-1, *tables), _side(1, *tables)[..., ::-1]], axis=-1)
    values = np.maximum((offsets + terms.sum(axis=1))[:, None] + unit * change, 0)
    law = tabulated_rows(np.maximum.accumulate(scores, axis=1), values, POSITIVE)
    return Marginal(law, law, APPROXIMATE, MODIFIED_ROOT)


def _side(sign: int, scores: Array, roots: Array, change: Array) -> Array:
    """Scores and changes from the outermost inward. A point that is not the best repeats the last one that was."""
    usable, rows = np.isfinite(scores) & (sign * roots > _LEAST_ROOT), np.arange(len(scores))[:, None]
    order = np.argsort(np.where(usable, -sign * change, np.inf), axis=1)[:, : usable.sum(axis=1).max()]
    sizes = np.where(usable, sign * roots, np.inf)[rows, order]
    best = (sizes == np.minimum.accumulate(sizes, axis=1)) & (sizes < np.inf)
    order = order[rows, np.maximum.accumulate(best * np.arange(best.shape[1]), axis=1)]
    return np.array([sign * np.minimum.accumulate(sign * scores[rows, order], axis=1), change[rows, order]])
