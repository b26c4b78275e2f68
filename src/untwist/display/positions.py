"""Where to plot observations on probability paper, whatever their censoring."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array
from untwist.sample import Sample

_MOST_POINTS = 400


def positions(sample: Sample) -> tuple[Array, Array]:
    """Values, and the share of units estimated to lie below each with no model."""
    if sample.summarised:
        x = shares = np.empty(0)
    elif (sample.observed | sample.right_censored).all():
        x, shares = _kaplan_meier(sample.low, sample.observed, sample.counts, sample.entry)
    elif sample.entry is not None:  # no simple estimate allows for both
        x = shares = np.empty(0)
    elif (sample.observed | sample.left_censored).all():
        x, shares = _kaplan_meier(-sample.high, sample.observed, sample.counts, None)
        x, shares = -x[::-1], 1 - shares[::-1]
    else:
        x, shares = _turnbull(sample)
    kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_POINTS)).astype(int))
    return x[kept], shares[kept]


def _kaplan_meier(x: Array, failed: Array, counts: Array, entry: Array | None) -> tuple[Array, Array]:
    """The middle of each step of the curve."""
    times, index = np.unique(x, return_inverse=True)
    failures, leaving = np.bincount(index, counts * failed), np.bincount(index, counts)
    at_risk = counts.sum() - np.cumsum(leaving) + leaving
    if entry is not None:
        order = np.argsort(entry)
        at_risk -= counts.sum() - np.r_[0, np.cumsum(counts[order])][np.searchsorted(entry[order], times, "right")]
    after = np.cumprod(1 - failures / np.maximum(at_risk, 1))
    shares = 1 - (after + np.r_[1, after[:-1]]) / 2
    shown = (failures > 0) & (shares < 1)
    return times[shown], shares[shown]


def _turnbull(sample: Sample) -> tuple[Array, Array]:
    """Share each unit among the cells that it could lie in, in proportion to their masses, until they settle."""
    ends = np.unique(np.r_[sample.low, sample.high, np.inf])
    last = np.searchsorted(ends, sample.high)
    first = np.where(sample.observed, last, np.searchsorted(ends, sample.low, "right"))
    masses = np.full(len(ends), 1 / len(ends))
    for _ in range(300):
        total = np.r_[0, np.cumsum(masses)]
        weights = sample.counts / np.maximum(total[last + 1] - total[first], 1e-300)
        masses *= (
            np.cumsum(np.bincount(first, weights, len(ends) + 1) - np.bincount(last + 1, weights, len(ends) + 1))[:-1]
            / sample.n
        )
    shares = np.cumsum(masses)
    shown = np.isfinite(ends) & (masses > 0.05 / sample.n) & (shares < 1 - 0.05 / sample.n)
    return ends[shown], shares[shown]
