"""A function of independent quantities, from each one's own calibrated law."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array
from untwist.limits.bias_correction import check_bias
from untwist.limits.melded import MELDED, melded_brackets
from untwist.mechanism.target import Target
from untwist.models.joint import numbered
from untwist.numerics.interval_arithmetic import image
from untwist.population.laws import REACH, Law, abridged, outermost, tabulated
from untwist.population.marginal import APPROXIMATE, Marginal, percentiles
from untwist.results.expression import Expression
from untwist.results.operations import Operation
from untwist.results.quantity import Quantity

EXTREME = "intersection–union"
_SCORES = np.linspace(-REACH, 0, 131)  # close enough to be joined by straight lines


def brackets(quantity: Quantity) -> dict[int, Marginal]:
    """Of several fits, by their places: the laws of those that have one parameter, and only a bracket on it."""
    fits = quantity.fits if len(quantity.fits) > 1 else ()
    lone = {place: fit[fit.model.free[0]].marginals[0] for place, fit in enumerate(fits) if len(fit.model.free) == 1}
    return {place: law for place, law in lone.items() if law.low is not law.high}


def compared(quantity: Quantity, index: int) -> Marginal | None:
    if not quantity.is_function or len(quantity.fits) != 2 or len(laws := brackets(quantity)) != 2:
        return None

    def function(*values: Array) -> Array:
        pairs = zip(quantity.fits, values, strict=True)
        thetas = {fit.token: fit.model.columns({fit.model.free[0]: each}) for fit, each in pairs}
        return quantity.evaluate(thetas, np.array([index])).reshape(values[0].shape)

    return melded_brackets(function, laws[0], laws[1], quantity.range)


def no_closer_than_brackets(quantity: Quantity, law: Marginal, target: Target) -> Marginal:
    """Counts move in steps, which r* smooths over. So limits are no closer than any one bracket would put them."""
    joint, shares, span, ends = quantity.population, ndtr(_SCORES), quantity.range, []
    for place, own in brackets(quantity).items():
        name = numbered(quantity.fits)[place] + quantity.fits[place].model.free[0]
        moved = np.r_[own.low.ppf(shares), own.high.ppf(1 - shares)]
        ends += np.split(target(joint.model.columns({**joint.centre, name: moved}))[:, 0], 2)
    if not ends:
        return law
    least, most = (span.to_unconstrained(each.reduce(ends)) for each in (np.fmin, np.fmax))
    low = outermost([law.low, tabulated(np.r_[_SCORES, REACH], np.r_[least, np.inf], span)], -1)
    high = outermost([law.high, tabulated(-np.r_[REACH, _SCORES[::-1]], np.r_[-np.inf, most[::-1]], span)], 1)
    return replace(law, low=low, high=high, centre=law.median)


def melded(expression: Quantity, index: int) -> Marginal | None:
    """By simulation."""
    if not isinstance(expression, Expression) or len(expression.fits) == 1:
        return None
    if expression.is_function and expression.target.smooth and expression.population.likelihood is not None:
        return None
    parts = expression.leaves
    count = min(fit.settings.n_draws for fit in expression.fits)
    ends, medians = {}, {}
    uses = Counter(part.fits[0].token for part in parts)
    for place, part in enumerate(parts):
        point, shares = expression.points(part, index), np.empty(count)
        if uses[part.fits[0].token] > 1:
            order = np.argsort(part.raw(expression.fits)[:, point], kind="stable")  # which carries their dependence
        else:
            order = expression.fits[0].settings.order(len(expression.fits) + place, count)
        shares[order] = np.arange(1, count + 1) / (count + 1)
        law = part.marginals[point]
        low = abridged(law.low).ppf(shares)
        ends[part.key] = low, low if law.high is law.low else abridged(law.high).ppf(shares)
        medians[part.key] = np.array(law.median())
    low, high = expression.run(index, ends, _image)
    shift = 0.0
    if low is high and expression.is_function and expression.smooth and np.isfinite(low).all():
        # Many skewed parts push the draws to one side, which Efron's correction undoes.
        centre = expression.run(index, medians)
        shift = 2 * ndtri(np.clip(np.mean(low < centre) + np.mean(low == centre) / 2, 1 / count, 1 - 1 / count))
    check_bias(expression.name, shift / 2)
    return percentiles(low, high, expression.range, guarantee=APPROXIMATE, method=MELDED, shift=shift)


def _image(function: Operation, operands: list[Any]) -> tuple[Array, Array]:
    low, high = image(function, operands)
    if function is np.divide and isinstance(operands[1], tuple):
        # A denominator that may have the other sign leaves the ratio open.
        other_sign = (np.array(operands[1]) * np.median(operands[1]) < 0).any(axis=0)
        if other_sign.any():
            return np.where(other_sign, -np.inf, low), np.where(other_sign, np.inf, high)
    return low, high


def extreme(quantity: Quantity, index: int) -> Marginal | None:
    """The least of several is above a value only if each is, and below it if any is. The greatest is its mirror image.

    So the lower limit is the least of theirs: Berger (1982), Technometrics 24, 295–300. The upper one shares its tail
    among those that may be the least, as Bonferroni does.
    """
    if not isinstance(quantity, Expression) or not quantity.rivals or not quantity.is_function:
        return None
    laws, sign = [each.marginals[quantity.points(each, index)] for each in quantity.rivals], 1
    if quantity.function is np.maximum:
        laws, sign = [law.mapped(np.negative, False, np.negative) for law in laws], -1

    def upper(p: Array) -> Array:
        tail = 1 - np.ravel(p)
        lowest = np.min([law.high.ppf(1 - tail) for law in laws], axis=0)
        count = np.sum([law.low.ppf(np.minimum(tail, 0.5)) <= lowest for law in laws], axis=0).clip(min=1)
        return np.min([law.high.ppf(1 - tail / count) for law in laws], axis=0).reshape(np.shape(p))

    def vouch(tail: float) -> None:
        for law in laws:
            law.limits(tail / len(laws))

    low, high = outermost([law.low for law in laws], -1), Law(np.asarray, np.asarray).mapped(upper, True)
    errors = min(law.draws for law in laws), max(law.shift_error for law in laws)
    law = Marginal(low, high, APPROXIMATE, EXTREME, *errors, lambda: min(x.median() for x in laws), vouch)
    return law if sign > 0 else law.mapped(np.negative, False, np.negative)


def extreme_of_many(values: Array, greatest: bool) -> Array:
    """The same limits and median, from each rival's values (rivals, samples, scores) at the tail shared 1 to k ways."""
    values, middle = -values[..., ::-1] if greatest else values, values.shape[2] // 2
    lows, highs = values[..., middle - 1], values[..., middle + 1 :].min(axis=0)
    count = (lows <= highs[:, 0]).sum(axis=0).clip(min=1)
    least = np.c_[lows.min(axis=0), values[..., middle].min(axis=0), highs[np.arange(len(count)), count - 1]]
    return -least[:, ::-1] if greatest else least
