"""Limits from the draws of a bootstrap, less the bias that they show on simulated samples."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters, rows_of
from untwist.errors import DataError
from untwist.mechanism.target import Target
from untwist.population.base import JOINT, Population
from untwist.population.many import Many
from untwist.population.marginal import FEWEST_IN_TAIL, Marginal, score_error

_NEAR_A_LIMIT = 2.0  # the normal score of the usual ones
_MOST_BIAS = 1.0  # as a normal score
_STAGES = ((32, 0, 0.9), (100, 50, 0.45), (400, 200, 0.0))  # draws, pairs, and how near the tail a score goes on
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


def scores_at(many: Many, target: Target, value: float, tail: float, rng: np.random.Generator) -> Array:
    """The share of each sample's draws below the value, less its bias. Only one near the tail gets many draws."""
    equations, stand_in = many.population.problem.equations, many.population
    assert equations is not None
    assert stand_in.round_trips is not None
    usual = np.nan_to_num(_bias(target, target(stand_in.centre)[0, 0], stand_in.round_trips)[0], posinf=0, neginf=0)
    left, (below, above, trips, low_trips) = np.arange(len(many.batch)), np.zeros((4, len(many.batch)))
    scores, drawn = np.zeros(len(left)), 0
    for draws, pairs, near in _STAGES:
        theta = many.solved(rng, left, draws)
        values, drawn = target(theta).reshape(len(left), draws), drawn + draws
        below[left] += (~(values > value)).sum(axis=1)  # an unsolved draw counts against both limits
        above[left] += (~(values < value)).sum(axis=1)
        if pairs:
            centres = {name: np.nanmedian(x.reshape(len(left), -1), axis=1, keepdims=True) for name, x in theta.items()}
            again = target(equations.theta(equations.trips(centres, rng, pairs))).reshape(2, len(left), pairs)
            trips[left] += (~np.isnan(again)).sum(axis=(0, 2))
            low_trips[left] += (again < target(centres)).sum(axis=(0, 2))
        shifts = np.sqrt(2) * ndtri((low_trips[left] + 0.5) / (trips[left] + 1)) if pairs else usual
        low, high = (ndtri((each[left] + 0.5) / (drawn + 1)) for each in (below, drawn - above))
        scores[left] = np.clip(0, high - shifts, low - shifts)
        left = left[np.abs(scores[left]) > -ndtri(tail) - near] if not pairs else left
        left = left[np.abs(np.abs(scores[left]) + ndtri(tail)) < near] if pairs else left
        if not left.size:
            break
    return scores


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
