"""Tolerance limits: an interval that holds a stated share of the values, with a stated confidence."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Parameters, quiet
from untwist.errors import DataError, check_share
from untwist.numerics.roots import one_root
from untwist.population.marginal import APPROXIMATE, CONSERVATIVE, check_resolution, score_error, share_error, weakest
from untwist.results.interval import Interval, tail_of

if TYPE_CHECKING:
    from untwist.results.distribution import Distribution


@quiet
def tolerance(dist: Distribution, content: float, level: float, side: str) -> Interval:
    tail_of(level, side)
    content, fit = check_share(content, "content"), dist.fit
    if dist.covariates.ndim > 1:
        raise DataError("A tolerance interval is for one setting of the covariates. Ask for each in turn.")
    dist.predict()  # which refuses if the size of a new value is lacking
    if side != "both":  # a limit on a quantile
        limits = dist.quantile(content if side == "upper" else 1 - content).interval(level, side)
    elif dist.law.discrete or len(fit.model.free) < 2 or not fit.population.has_draws:
        limits = _between_quantiles(dist, content, level)
    else:
        limits = _stretched(dist, content, level)
    return replace(limits, name=f"tolerance:{content:g}{dist.words}")


def _between_quantiles(dist: Distribution, content: float, level: float) -> Interval:
    """Bound the quantile at each end, and let each bound miss half as often as the whole may."""
    ends = dist.quantile([(1 - content) / 2, (1 + content) / 2]).interval(level)
    guarantee = weakest(ends.guarantee, CONSERVATIVE)
    return Interval(
        float(ends.low[0]), float(ends.high[1]), level, "both", ends.method, guarantee, float(ends.mc_error.max())
    )


def _stretched(dist: Distribution, content: float, level: float) -> Interval:
    """Stretch the fitted interval about its median until enough of the population gives it the content."""
    population, law = dist.fit.population, dist.law

    def given(theta: Parameters) -> Parameters:
        return dist.fit.model.condition(theta, dist.covariates[None])

    shares = np.array([1 - content, 1, 1 + content]) / 2
    low, middle, high = law.support.to_unconstrained(law.quantile(shares, given(population.centre)))[0]
    draws = population.effective_draws
    check_resolution(1 - level, draws)

    def ends(stretch: float) -> Array:
        return law.support.from_unconstrained(middle + np.exp(stretch) * np.array([low - middle, high - middle]))

    def confidence(stretch: float) -> float:
        """As a normal score, less that of the level."""
        start, end = ends(stretch)

        def held(theta: Parameters) -> Array:
            return -np.logaddexp(law.logcdf(start, given(theta)), law.logsf(end, given(theta)))[:, 0]

        return ndtri(population.chance(held)(-np.log1p(-content))) - ndtri(level)

    stretch, error = one_root(confidence, 0.3, 0.3, (-30, 30), 1e-7 if draws == np.inf else 1e-3), 0.0
    if draws < np.inf:
        slope = (confidence(stretch + 0.05) - confidence(stretch - 0.05)) / 0.1
        step = score_error(level, share_error(level, draws)) / slope
        error = float(np.nan_to_num(np.abs(ends(stretch + step) - ends(stretch)), posinf=0).max())
    start, end = np.where(np.isnan(ends(stretch)), law.support, ends(stretch))
    guarantee = APPROXIMATE if dist.words else population.guarantee
    return Interval(float(start), float(end), level, "both", population.route, guarantee, error)
