"""Limits from the draws of a bootstrap, less the bias that they show on simulated samples."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters, rows_of
from untwist.errors import DataError
from untwist.mechanism.target import Target
from untwist.population.base import JOINT, Population
from untwist.population.marginal import FEWEST_IN_TAIL, Marginal, score_error

_NEAR_A_LIMIT = 2.0  # the normal score of the usual ones
_MOST_BIAS = 1.0  # as a normal score
_FEWEST_PAIRS = 20  # of solved round trips, below which a bias would be all noise


def bias_corrected(population: Population, target: Target) -> Marginal | None:
    """Percentiles, less the bias that they show on simulated samples.

    To second order that bias is one constant on the scale of normal scores, as in Efron (1987), Journal of the
    American Statistical Association 82, 171–185. It is exactly 0 for a pivot. For a function that may bend sharply,
    each limit has the bias that is measured at the parameters near that limit, as in hybrid resampling.
    """
    if (trips := population.round_trips) is None or not np.isfinite(truth := target(population.centre)[0, 0]):
        return None
    shift, error = _bias(target, truth, trips)
    if population.route == JOINT:
        if np.isinf(target(population.draws)).any():
            return None  # a bias means nothing where draws are infinite, as a Pareto's mean may be
        check_bias(target.name, shift / 2)
    elif np.isinf(shift):
        check_bias(target.name, shift)
    if not shift or np.isnan(shift):
        return None
    law, shifts = population.percentiles(target, shift=shift), np.full(2, shift)
    if not target.smooth and not population.is_irregular:
        shifts = np.array([_bias_near(population, target, shift, side) for side in (-1, 1)])
    # At a kink, a step, a turn or the end of a range, the bias may move a limit out but never in.
    if population.is_irregular or not (target.smooth or population.likelihood is None):
        shifts = shifts.clip([-np.inf, 0], [0, np.inf])
    if (shifts != shift).any():
        low, high = (population.percentiles(target, shift=each) for each in shifts)
        law = replace(law, low=low.low, high=high.high, centre=law.median)
    return replace(law, method=f"{population.route}, bias-corrected", shift_error=error)


def check_bias(name: str, shift: float) -> None:
    """It is measured at the estimates, and what that misses adds up over many skewed terms."""
    if abs(shift) > _MOST_BIAS:
        raise DataError(
            f"The estimate of {name} is biased by more than can be allowed for, as a sum of many skewed terms is. "
            "Fit the terms as one regression, or take fewer at a time."
        )


def _bias(target: Target, truth: float, trips: Parameters) -> tuple[float, float]:
    """As a normal score, with its error. It is NaN if too few round trips were solved."""
    values = target(trips)[:, 0].reshape(2, -1)
    values = values[:, ~np.isnan(values).any(axis=0)]
    below = np.where(values == truth, 0.5, values < truth).mean(axis=0)
    if len(below) < _FEWEST_PAIRS:
        return np.nan, np.nan
    if min(share := below.mean(), 1 - share) * len(below) < FEWEST_IN_TAIL:
        return np.copysign(np.inf, share - 0.5), np.nan
    # Each round trip varies with two noises, which makes the bias look smaller by the root of 2.
    return np.sqrt(2) * ndtri(share), np.sqrt(2) * score_error(share, below.std() / np.sqrt(len(below)))


def _bias_near(population: Population, target: Target, usual: float, side: int) -> float:
    """At the middle of the draws that put the target near its lower or upper limit.

    A likelihood passes a function on for its kink, which may lie to one side of those draws. So they are then
    halved across their longest axis, and the worse half counts.
    """
    order = np.argsort(values := target(population.draws)[:, 0])[: (~np.isnan(values)).sum()]
    middle = np.clip(usual + side * _NEAR_A_LIMIT, -2, 2)
    first, last = (len(order) * ndtr(middle + np.array([-0.5, 0.5]))).astype(int)
    near = order[first : last + 1]
    shifts = []
    for half in [near] if population.likelihood is None or len(near) < 2 else _halves(population, near):
        theta = {name: np.median(x, axis=0, keepdims=True) for name, x in rows_of(population.draws, half).items()}
        trips = population.round_trips_from(theta)
        shift = np.nan if trips is None else _bias(target, target(theta)[0, 0], trips)[0]
        shifts.append(shift if np.isfinite(shift) else usual)
    return max(shifts) if side > 0 else min(shifts)


def _halves(population: Population, rows: Array) -> list[Array]:
    ranks = population.model.coordinates(population.draws).argsort(axis=0).argsort(axis=0)[rows]
    along = np.linalg.svd(ranks - ranks.mean(axis=0), full_matrices=False)[0][:, 0]
    return np.array_split(rows[np.argsort(along)], 2)
