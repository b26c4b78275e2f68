"""The law of a future value."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array
from untwist.mechanism.target import Form
from untwist.population.many import Many
from untwist.population.marginal import APPROXIMATE, Marginal, percentiles
from untwist.population.settings import Stream
from untwist.results.direct import Direct
from untwist.results.quantity import Quantity

_SCORES = np.linspace(-4, 4, 9)  # of the noise, between which a quantile is all but linear


def predictive(quantity: Quantity, index: int) -> Marginal | None:
    """One is drawn for each draw, so it is calibrated just as far as the joint population is."""
    population, target = quantity.population, quantity.target.part(index)
    if target.form is not Form.NEXT:
        return None
    if population.has_draws or population.likelihood is None:
        return population.percentiles(target, population.guarantee if target.own_law else APPROXIMATE)
    # With a parameter unbounded there are no draws, but the next value is still a quantile at a random share.
    rng, span, count = population.settings.rng(Stream.FUTURE), target.range, population.settings.n_draws
    points = np.c_[ndtr(_SCORES), np.tile(target.points[:, 1:], (len(_SCORES), 1))]
    laws = Direct(quantity.fits[0], replace(target, form=Form.QUANTILE, points=points), _SCORES.shape).marginals
    shares = rng.random(count)
    table = span.to_unconstrained(np.array([law.low.ppf(shares) for law in laws]))
    place = np.interp(rng.normal(size=count), _SCORES, np.arange(len(_SCORES))).clip(1e-9, len(_SCORES) - 1.001)
    below, above = (table[place.astype(int) + step, np.arange(count)] for step in (0, 1))
    values = span.from_unconstrained((1 - place % 1) * below + place % 1 * above)
    if population.model.law.discrete:
        values = np.round(span.from_unconstrained(np.where(place % 1 < 0.5, below, above)))
    return percentiles(values, values, span, guarantee=APPROXIMATE, method="mixture of quantiles")


def predictive_scores(quantity: Quantity, many: Many, futures: Array) -> Array | None:
    """Of some future values for each sample: the chance below each, mixed over that sample's draws."""
    model, target = many.population.model, quantity.target
    if model.law.discrete or not target.own_law or many.draws is None:
        return None
    theta, weights = many.draws
    given = model.condition(theta, target.points[:, 1:])
    given = {name: np.reshape(column, (-1, min(len(column), len(futures)), 1)) for name, column in given.items()}
    return ndtri(np.einsum("ki,kij->ij", weights, np.exp(model.law.logcdf(futures, given))).clip(0, 1))
