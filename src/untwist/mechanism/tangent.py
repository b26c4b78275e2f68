"""The exponential family that is tangent to the model at the data, whose canonical parameter r* needs.

Fraser, Reid and Wu (1999), Biometrika 86, 249–264. Severini (1999), Biometrika 86, 235–247.
Davison, Fraser and Reid (2006), Journal of the Royal Statistical Society B 68, 495–508.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from untwist.arrays import Array, Parameters, finite_or_zero
from untwist.numerics.matrices import eigh
from untwist.numerics.surface import around, both_ways
from untwist.sample import CENSORED

if TYPE_CHECKING:
    from untwist.mechanism.rows import Rows, SampleLikelihood

Slopes = Callable[[Callable[[Parameters], Array]], Array]  # of a function of each row, along each axis at the peak
_LEAST_SCORE_VARIANCE = 0.03  # as a share of the information, which it equals on average
_MOVING_ENDS = {
    "observed": ["low"],
    "right_censored": ["low"],
    "left_censored": ["high"],
    "interval_censored": ["low", "high"],
}


def canonical_parameter(likelihood: SampleLikelihood) -> Callable[[Array, Array], Array]:
    """The slope of the log-likelihood along the moves that the values make with the parameters, at fixed noise.

    A time set by the clock doesn't move, nor does a count with its dispersion, so there each row's
    log-likelihood is weighted by its score, unless the rows are too few for their scores to vary. Among many samples,
    such a one gets NaN, to be analysed alone.
    """
    peak, groups = likelihood.peak, likelihood.groups
    (count, size), step = peak.points.shape, likelihood.step(peak.points, peak.bases, peak.heights)
    centre = likelihood.theta(peak.points[:, None], np.arange(count))
    beside = likelihood.theta(around(peak.points, peak.bases, both_ways(size), step), np.arange(count))

    def slopes(function: Callable[[Parameters], Array]) -> Array:
        return np.subtract(*function(beside).reshape(2, size, count, -1)) / (2 * step[:, None])

    if likelihood.sample.design == CENSORED or likelihood.model.law.dispersed:
        scores = [group.used(slopes(group.terms)).swapaxes(0, 1) for group in groups]
        weights = [score.swapaxes(1, 2) * group.counts[..., None] for score, group in zip(scores, groups, strict=True)]
        variance = np.nan_to_num(sum(score @ weight for score, weight in zip(scores, weights, strict=True)))
        if (varied := eigh(variance)[0][:, :1, None] > _LEAST_SCORE_VARIANCE).any() or count > 1:
            return partial(likelihood.weighted, groups, [np.where(varied, weight, np.nan) for weight in weights])
    nudged, weights = [], []
    for group in groups:
        for end, below, above, moves in _moves(group, centre, slopes):
            weight = finite_or_zero(moves * group.counts / (above - below)).transpose(1, 2, 0)
            nudged += [replace(group, low=x) if end == "low" else replace(group, high=x) for x in (above, below)]
            weights += [weight, -weight]
    return partial(likelihood.weighted, nudged, weights)


def _moves(group: Rows, centre: Parameters, slopes: Slopes) -> Iterator[tuple[str, Array, Array, Array]]:
    """For each end of the rows: a value to each side of it, and how it moves. A count moves as its mean does."""
    law, support = group.law, group.law.support
    if law.discrete:
        below = np.maximum(group.low - 1, support.low)
        yield "low", below, below + 1, slopes(lambda theta: law.mean(group.given(theta)))
        return
    for end in _MOVING_ENDS[group.kind]:
        x = getattr(group, end)
        unit = law.odds_unit(x, group.given(centre))[0]
        width = np.where(group.low < group.high, group.high - group.low, np.inf)
        nudge = 0.01 * np.fmin.reduce([unit, width, x - support.low, support.high - x])
        yield end, x - nudge, x + nudge, -unit * slopes(lambda theta, x=x: law.log_odds(x, group.given(theta)))  # type: ignore[misc]
