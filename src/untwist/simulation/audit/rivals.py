"""The usual limits, for an audit to stand beside ours. Each takes quantities of one fit, and gives rows (low, high)."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.limits.profile import TargetSurface, envelope
from untwist.mechanism.likelihood import Likelihood, Shape
from untwist.mechanism.target import Target
from untwist.numerics.surface import around, both_ways
from untwist.results.direct import Direct
from untwist.results.fit import Fit
from untwist.sample.batch import Batch
from untwist.simulation.replicate import estimates

WALD = "Wald"
RESAMPLES = 399  # ten beyond each 95% limit: few, since every one is refitted in every replication
_MOST_RESAMPLED = 1000  # units. BCa's jackknife refits the sample once for each
_STEP = 1e-3  # in standard errors, for the delta method's central differences


def percentiles(fit: Fit, quantities: Sequence[Direct], tail: float) -> Array | None:
    """Percentiles of the population, with no calibration."""
    if len(fit.model.free) < 2 or not fit.population.has_draws:
        return None
    return np.array([fit.population.percentiles(quantity.target).limits(tail) for quantity in quantities])


def wald(fit: Fit, quantities: Sequence[Direct], tail: float) -> Array | None:
    """Maximum likelihood ± z standard errors, on the log or logit scale where the quantity is bounded."""
    likelihood = fit.population.problem.likelihood
    if likelihood is None or not (likelihood.regular or likelihood.peak.rounded[0]):
        return None
    if not likelihood.peak.rounded[0]:
        return np.full((len(quantities), 2), np.nan)
    return np.vstack([wald_limits(likelihood, quantity.target, tail) for quantity in quantities])


def wald_limits(likelihood: Likelihood, target: Target, tail: float) -> Array:
    """A row for each of the likelihood's samples."""
    peak = likelihood.peak
    (count, size), every = peak.points.shape, np.arange(len(peak.points))
    points = around(peak.points, peak.bases, np.vstack([np.zeros(size), both_ways(size)]), _STEP)
    free = TargetSurface(likelihood, target, np.ones(count), 0 * every, every).values(points, every)
    errors = np.linalg.norm(free[:, 1 : size + 1] - free[:, size + 1 :], axis=1, keepdims=True) / (2 * _STEP)
    return target.range.from_unconstrained(free[:, :1] + np.array([1, -1]) * ndtri(tail) * errors)


def likelihood_ratio(fit: Fit, quantities: Sequence[Direct], tail: float) -> Array | None:
    """The profile likelihood at the χ² contour."""
    likelihood = fit.population.problem.likelihood
    if likelihood is None or likelihood.shape < Shape.LEVEL:
        return None
    return np.hstack([envelope(likelihood, quantity.target, -ndtri(tail)) for quantity in quantities]).T


def bca(fit: Fit, quantities: Sequence[Direct], tail: float) -> Array | None:
    """SciPy's bias-corrected and accelerated bootstrap, which resamples units.

    Efron (1987), Journal of the American Statistical Association 82, 171–185.
    """
    from scipy import stats

    problem, sample = fit.population.problem, fit.sample
    if (
        problem.likelihood is None
        or sample.entry is not None
        or sample.covariates is not None
        or sample.labels
        or not 1 < sample.n <= _MOST_RESAMPLED
    ):
        return None

    def statistic(picked: Array, axis: int) -> Array:
        rows = picked.reshape(-1, picked.shape[-1]).astype(int)
        theta = estimates(problem, Batch(sample.low[rows], sample.high[rows], np.ones(rows.shape), None, rows[0]))
        return np.array([quantity.target(theta)[:, 0] for quantity in quantities]).reshape(-1, *picked.shape[:-1])

    units = np.repeat(np.arange(len(sample.low)), sample.counts.astype(int))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a degenerate sample gives NaN, which the audit counts as a failure
        result = stats.bootstrap(
            (units,), statistic, n_resamples=RESAMPLES, confidence_level=1 - 2 * tail, rng=fit.settings.seed
        )
    return np.column_stack(result.confidence_interval)


RIVALS: dict[str, Callable[[Fit, Sequence[Direct], float], Array | None]] = {
    "percentiles": percentiles,
    WALD: wald,
    "BCa": bca,
    "likelihood ratio": likelihood_ratio,
}
USUAL_RIVALS = [WALD]  # the others cost a simulation or a search in every replication
