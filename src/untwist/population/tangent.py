"""The exponential family that is tangent to the model at the data, whose canonical parameter r* needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from untwist.arrays import Array
from untwist.numerics.surface import safe_step
from untwist.population.likelihood import Likelihood, Rows
from untwist.sample import CENSORED

_LEAST_SCORE_VARIANCE = 0.03  # as a share of the information, which it equals on average
_MOVING_ENDS = {
    "observed": ["low"],
    "right_censored": ["low"],
    "left_censored": ["high"],
    "interval_censored": ["low", "high"],
}


def canonical_parameter(likelihood: Likelihood) -> Callable[[Array], Array]:
    """As a function of points of the chart.

    Where every value moves with the parameters at fixed noise, it is the slope of the log-likelihood along those
    moves (Fraser, Reid and Wu). A label or a time set by the clock doesn't move, so there each row's log-likelihood
    is weighted by its score (Severini), unless the rows are too few for their scores to vary.
    """
    peak, groups = likelihood.peak, likelihood.groups
    step, discrete = safe_step(peak.points, peak.bases, peak.heights), groups[0].law.discrete
    axes = peak.bases[0].T * step
    if likelihood.sample.design == CENSORED or discrete:
        scores = [likelihood.slopes(group.terms, peak.points, axes)[:, 0] / (2 * step) for group in groups]
        weights = [(score * group.counts).T for score, group in zip(scores, groups, strict=True)]
        variance = np.nan_to_num(sum(score @ weight for score, weight in zip(scores, weights, strict=True)))
        if discrete or np.linalg.eigvalsh(variance)[0] > _LEAST_SCORE_VARIANCE:
            return partial(likelihood.weighted, groups, weights)
    return partial(likelihood.weighted, *_moved(likelihood, axes))


def _moved(likelihood: Likelihood, axes: Array) -> tuple[list[Rows], list[Array]]:
    """Rows nudged up and down, weighted so that their sum is a difference quotient along the mechanism's moves."""
    peak, groups, weights = likelihood.peak.points, [], []
    for group in likelihood.groups:
        for end in _MOVING_ENDS[group.kind]:
            x, support = getattr(group, end), group.law.support
            unit = group.law.odds_unit(x, likelihood.chart.theta(peak))[0]
            moves = likelihood.slopes(partial(group.law.log_odds, x), peak, axes)[:, 0] * unit
            width = np.where(group.low < group.high, group.high - group.low, np.inf)
            nudge = 0.01 * np.fmin.reduce([unit, width, x - support.low, support.high - x])
            weight = np.nan_to_num(moves * group.counts / ((x + nudge) - (x - nudge)), posinf=0, neginf=0).T
            groups += [replace(group, **{end: x + nudge}), replace(group, **{end: x - nudge})]
            weights += [weight, -weight]
    return groups, weights
