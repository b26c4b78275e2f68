"""The modified likelihood root for a sum or a difference of independent mean squares.

Its profile may leap from one stratum to another, since a mean square on few degrees of freedom grows cheaply once it
has begun to. So each in turn leads along a grid, the others follow by Lagrange's condition, and the best point is kept.
"""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array
from untwist.limits.adjustment import MODIFIED_ROOT
from untwist.mechanism import POSITIVE
from untwist.population.laws import tabulated
from untwist.population.marginal import APPROXIMATE, Marginal

_GRID = np.sinh(np.linspace(-2.7, 3.9, 400))  # standard errors of a logarithm, out to every level on one degree
_LEAST_ROOT = 0.05  # nearer the peak, the adjustment is the ratio of two small numbers


def combination(terms: Array, freedom: Array, offset: float) -> Marginal:
    """Of a variance that is estimated by the offset and the sum of the terms, each a multiple of χ²/freedom."""
    unit, leader = np.abs(terms).max(), np.eye(len(terms), dtype=bool)[:, None]
    terms, led = terms / unit, np.exp(np.sqrt(2 / freedom)[:, None] * _GRID)[..., None]
    multiplier = (freedom / terms)[:, None, None] * (1 - led) / (2 * led**2)
    # Each expected mean square, over the one that was seen.
    ratios = np.where(leader, led, 2 / (1 + np.sqrt(1 + 8 * multiplier * terms / freedom))).reshape(-1, len(terms))
    change = (ratios - 1) @ terms
    roots = np.sign(change) * np.sqrt((np.log(ratios) + 1 / ratios - 1) @ freedom)
    slopes, information = terms * ratios**2, freedom * ratios * (2 - ratios) / 2
    nuisance = (2 * information / freedom).prod(axis=1) * (slopes**2 / information).sum(axis=1)
    scores = roots + np.log(np.abs((slopes * (1 / ratios - 1)).sum(axis=1) / roots) / np.sqrt(nuisance)) / roots
    sides = []
    for sign in (-1, 1):
        order = np.flatnonzero(np.isfinite(scores) & (sign * roots > _LEAST_ROOT))
        order = order[np.argsort(-sign * change[order])]
        order = order[sign * roots[order] == np.minimum.accumulate(sign * roots[order])]
        sides.append(np.array([sign * np.minimum.accumulate(sign * scores[order]), change[order]])[:, ::-sign])
    scores, change = np.hstack(sides)
    values = np.maximum(offset + unit * (terms.sum() + change), 0)
    law = tabulated(np.maximum.accumulate(scores), values, ends=POSITIVE)
    return Marginal(law, law, APPROXIMATE, MODIFIED_ROOT)
