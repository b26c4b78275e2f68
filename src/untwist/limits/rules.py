"""From a population and a target to its law: one ordered list of rules, each of which states its own guarantee."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters, rows_of
from untwist.limits.modified_root import can_leap, modified_root
from untwist.mechanism.target import Form, Target
from untwist.population.base import Population
from untwist.population.marginal import APPROXIMATE, FEWEST_IN_TAIL, Marginal, percentiles, score_error
from untwist.population.settings import Stream

Rule = Callable[[Population, Target], list[Marginal | None]]  # for each point, or None where it doesn't apply
_SCORES = np.linspace(-4, 4, 9)  # of the noise, between which a quantile is all but linear
_NEAR_A_LIMIT = 2.0  # the normal score of the usual ones
_FEWEST_PAIRS = 20  # of solved round trips, below which a bias would be all noise


def exact_law(population: Population, target: Target) -> Marginal | None:
    return population.exact(target) if target.own_law or target.form is Form.FUNCTION else None


def predictive(population: Population, target: Target) -> Marginal | None:
    """A future value for each draw. It is calibrated just as far as the joint population is."""
    if target.form is not Form.NEXT:
        return None
    if population.has_draws or population.likelihood is None:
        return population.percentiles(target, population.guarantee if target.own_law else APPROXIMATE)
    # With a parameter unbounded there are no draws, but the next value is still a quantile at a random share.
    rng, span, count = population.settings.rng(Stream.FUTURE), target.range, population.settings.n_draws
    quantiles = (replace(target, form=Form.QUANTILE, points=np.c_[ndtr(z), target.points[:, 1:]]) for z in _SCORES)
    laws, shares = [marginals(population, each)[0] for each in quantiles], rng.random(count)
    table = span.to_unconstrained(np.array([law.low.ppf(shares) for law in laws]))
    place = np.interp(rng.normal(size=count), _SCORES, np.arange(len(_SCORES))).clip(1e-9, len(_SCORES) - 1.001)
    below, above = (table[place.astype(int) + step, np.arange(count)] for step in (0, 1))
    values = span.from_unconstrained((1 - place % 1) * below + place % 1 * above)
    if population.model.law.discrete:
        values = np.round(span.from_unconstrained(np.where(place % 1 < 0.5, below, above)))
    return percentiles(values, values, span, guarantee=APPROXIMATE, method="mixture of quantiles")


def one_parameter(population: Population, target: Target) -> Marginal | None:
    """A function of one parameter takes its limits from that parameter's."""
    model = population.model
    used = [name for name in model.free if target.uses is None or name in target.uses]
    if len(used) != 1 or target.form is Form.PARAMETER:
        return None
    (name,), span = used, model.parameters[used[0]]
    others = {other: population.centre[other] for other in model.free if other != name}

    def at(value: Array) -> Array:
        return target(model.columns({**others, name: value})).reshape(np.shape(value))

    def function(value: Array) -> Array:
        """At the very end of the range a formula may give 0 × ∞, where its limit is wanted."""
        if not (undefined := np.isnan(result := at(value))).any():
            return result
        return np.where(
            undefined, at(span.from_unconstrained(np.clip(span.to_unconstrained(value), -300, 300))), result
        )

    return marginals(population, Target.parameter(name, span))[0].through(function, model.monotone(target))


def single_index(population: Population, target: Target) -> Marginal | None:
    """A quantile of counts takes its limits from those of their predictor."""
    if (index := population.model.index(target)) is None:
        return None
    return marginals(population, index[0])[0].mapped(index[1], rising=True)


def bias_corrected(population: Population, target: Target) -> Marginal | None:
    """Percentiles, less the bias that they show on simulated samples.

    To second order that bias is one constant on the scale of normal scores, as in Efron (1987), Journal of the
    American Statistical Association 82, 171–185. It is exactly 0 for a pivot. For a function that may bend sharply,
    each limit has the bias that is measured at the parameters near that limit, as in hybrid resampling.
    """
    if (trips := population.round_trips) is None or not np.isfinite(truth := target(population.centre)[0, 0]):
        return None
    method, span = f"{population.route}, bias-corrected", target.range
    shift, error = _bias(target, truth, trips)
    if np.isinf(shift):  # too large to count, as in a sum of very many terms
        bias = np.nanmedian(span.to_unconstrained(target(trips))) - span.to_unconstrained(truth)
        law = population.percentiles(target).mapped(
            lambda x: span.from_unconstrained(span.to_unconstrained(x) - bias), True
        )
        return replace(law, method=method)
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
    return replace(law, method=method, shift_error=error)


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


def _pointwise(rule: Callable[[Population, Target], Marginal | None]) -> Rule:
    return lambda population, target: [rule(population, target.part(index)) for index in range(len(target.points))]


RULES: list[Rule] = [
    *map(_pointwise, (exact_law, predictive, one_parameter, single_index)),
    modified_root,
    _pointwise(bias_corrected),
]


def calibrated(population: Population, target: Target, rules: Sequence[Rule] = RULES) -> list[Marginal | None]:
    """For each point, the law by the first rule that applies."""
    laws: list[Marginal | None] = [None] * len(target.points)
    for rule in rules:
        if not (left := [index for index, law in enumerate(laws) if law is None]):
            break
        for index, law in zip(left, rule(population, target.parts(left)), strict=True):
            laws[index] = law
    return laws


def marginals(population: Population, target: Target) -> list[Marginal]:
    """The laws from which the target's limits are read. Plain percentiles are the last resort."""
    if target.form is Form.PARAMETER and target.name in population.parameter_laws:
        return population.parameter_laws[target.name]
    laws = [law or population.percentiles(target.part(i)) for i, law in enumerate(calibrated(population, target))]
    return population.parameter_laws.setdefault(target.name, laws) if target.form is Form.PARAMETER else laws


def reaches_root(population: Population, target: Target) -> bool:
    """Whether the target's limits are left to the leaps of r*, which can serve many like samples together."""
    likelihood, earlier = population.likelihood, RULES[: RULES.index(modified_root)]
    if likelihood is None or target.form is Form.NEXT or not can_leap(likelihood, target):
        return False
    return not any(calibrated(population, target, earlier))
