"""Quantile residuals: Dunn and Smyth (1996), Journal of Computational and Graphical Statistics 5, 236–244."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri_exp

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.numerics.special import log1mexp
from untwist.population.base import Population
from untwist.population.settings import Stream


def residuals(population: Population) -> Array:
    model, sample = population.model, population.problem.sample
    if not model.free or sample.summarised or sample.low.ndim > 1:
        raise DataError("Residuals need a model with parameters, and one value for each row.")
    if model.residuals is not None:
        counts = sample.counts.astype(int)
        return model.residuals(np.repeat(sample.low, counts)[None], population.centre)[0, np.cumsum(counts) - 1]
    law, theta = model.law, model.condition(population.centre, sample.covariates)
    before = 0 if sample.entry is None else law.logsf(sample.entry, theta)
    start, end = (law.logsf(x, theta) - before for x in (sample.low - law.discrete, sample.high))
    share = population.settings.rng(Stream.FUTURE).random(len(sample.low))
    above = np.logaddexp(np.minimum(start, 0) + np.log(share), end + np.log1p(-share)).ravel()
    return np.where(above < np.log(0.5), -ndtri_exp(above), ndtri_exp(log1mexp(np.minimum(above, 0))))
