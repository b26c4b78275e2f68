"""The usual limits for batches, studies, systems and forecasts, which an audit doesn't have among its rivals."""

import warnings
from functools import partial

import numpy as np
from scipy import special, stats

import untwist as ut
from untwist.population.settings import Settings
from untwist.simulation.audit.run import like

REPLICATIONS = 400  # of MixedLM, which is slow
Z = stats.norm.ppf([0.025, 0.975])


def misses(limits, truth):
    return np.mean(limits[:, 0] > truth), np.mean(limits[:, 1] < truth)


def _mixed_lm(labels, truth, seed):
    from statsmodels.regression.mixed_linear_model import MixedLM  # CI runs no peer, and doesn't install it

    rng = np.random.default_rng(seed)
    y = rng.normal(0, truth["sigma_batch"], labels.max() + 1)[labels] + rng.normal(
        0, truth["sigma_residual"], len(labels)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of every variance near 0
        try:
            return MixedLM(y, np.ones(len(y)), labels).fit().conf_int()
        except np.linalg.LinAlgError:
            return np.full((2, 2), np.nan)


def mixed_lm(fit, truth, executor):
    """Its second row of limits is for the ratio of the two variances, which settles the share."""
    limits = np.array(
        list(executor.map(partial(_mixed_lm, fit.sample.codes("batch"), truth), range(REPLICATIONS), chunksize=20))
    )
    ratio = (truth["sigma_batch"] / truth["sigma_residual"]) ** 2
    return {("MixedLM", "mean"): misses(limits[:, 0], truth["mu"]), ("MixedLM", "share"): misses(limits[:, 1], ratio)}


def meta_analyses(errors, tau, _executor):
    y = np.random.default_rng(0).normal(0, np.hypot(tau, errors), (4000, len(errors)))
    fixed, freedom = errors**-2.0, len(errors) - 1
    excess = (y - (y @ fixed / fixed.sum())[:, None]) ** 2 @ fixed - freedom
    weights = 1 / (errors**2 + np.maximum(excess / (fixed.sum() - fixed @ fixed / fixed.sum()), 0)[:, None])
    total = weights.sum(axis=1, keepdims=True)
    mean = (weights * y).sum(axis=1, keepdims=True) / total
    spread = np.sqrt((weights * (y - mean) ** 2).sum(axis=1, keepdims=True) / freedom / total)
    return {
        ("DerSimonian–Laird", "mean"): misses(mean + Z / np.sqrt(total), 0),
        ("Hartung–Knapp", "mean"): misses(mean + stats.t.ppf([0.025, 0.975], freedom) * spread, 0),
    }


def _again(fit, truth, rng):
    return like(fit, truth).cohort(rng, 1, Settings(999)).fit(0)


def _wald_of_fits(quantity, truths, seed):
    """The delta method on the log odds. A part that never failed counts as known to be perfect."""
    rng, first = np.random.default_rng(seed), np.zeros(1, int)
    pairs = zip(quantity.fits, truths, strict=True)
    likelihoods = {fit.token: _again(fit, truth, rng).population.problem.likelihood for fit, truth in pairs}
    top = {token: each.chart.theta(each.peak.points) for token, each in likelihoods.items()}

    def log_odds(thetas):
        return special.logit(quantity.evaluate(thetas, first)).ravel()

    slopes = [
        (log_odds(top | {token: each.chart.theta(each.peak.points + 1e-4 * each.peak.bases[0].T)}) - log_odds(top))
        / 1e-4
        for token, each in likelihoods.items()
        if each.smooth
    ]
    return special.expit(log_odds(top) + Z * np.linalg.norm(np.concatenate(slopes)))


def wald_of_fits(quantity, truths, executor):
    thetas = {fit.token: like(fit, truth).source.theta for fit, truth in zip(quantity.fits, truths, strict=True)}
    limits = np.array(list(executor.map(partial(_wald_of_fits, quantity, truths), range(1000), chunksize=50)))
    return {("Wald", "reliability"): misses(limits, quantity.evaluate(thetas, np.zeros(1, int)).item())}


def _plug_in(fit, truth, seed):
    try:
        fit = _again(fit, truth, np.random.default_rng(seed))
    except ut.DataError:
        return np.nan, np.nan
    fitted, real = (
        fit.forecast(300).counts(fit.model.columns({name: np.full(1000, value) for name, value in theta.items()}))
        for theta in (fit.mle, truth)
    )
    low, high = np.quantile(fitted, [0.025, 0.975])
    return np.mean(real < low), np.mean(real > high)


def plug_in(fit, truth, executor):
    """The fitted model is taken as known."""
    rates = list(executor.map(partial(_plug_in, fit, truth), range(1000), chunksize=50))
    return {("plug-in", "failures"): np.nanmean(rates, axis=0)}
