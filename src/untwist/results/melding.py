"""A function of independent quantities, from draws of each one's own calibrated law. It is the last resort."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.limits.melded import MELDED
from untwist.numerics.interval_arithmetic import image
from untwist.population.laws import abridged
from untwist.population.marginal import APPROXIMATE, Marginal, percentiles
from untwist.results.operations import Operation

if TYPE_CHECKING:
    from untwist.results.expression import Expression


def melded(expression: Expression, index: int) -> Marginal:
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
    return percentiles(low, high, expression.range, guarantee=APPROXIMATE, method=MELDED, shift=shift)


def _image(function: Operation, operands: list[Any]) -> tuple[Array, Array]:
    low, high = image(function, operands)
    if function is np.divide and isinstance(operands[1], tuple):
        # A denominator that may have the other sign leaves the ratio open.
        other_sign = (np.array(operands[1]) * np.median(operands[1]) < 0).any(axis=0)
        if other_sign.any():
            return np.where(other_sign, -np.inf, low), np.where(other_sign, np.inf, high)
    return low, high
