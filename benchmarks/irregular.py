"""Designs whose likelihood often has no rounded peak. The data come from SciPy and NumPy, never from untwist."""

import numpy as np
from scipy import stats

import untwist as ut

FIRST = 10_000  # of the seeds. The methods were chosen on lower ones
SECOND = 1.0 * (np.arange(13) >= 5)  # groups of 5 and 8


def no_failure(share):
    """The clock stops at 1, when the first group has no failure in this share of the samples."""
    scales = np.where(SECOND, 0.8, (-np.log(share) / 5) ** -0.5)

    def draw(rng, /, **options):
        lives = scales * rng.weibull(2, 13)
        fit = ut.regress("~ g", {"g": SECOND}, y=ut.Sample(lives.clip(max=1), lives > 1), family="weibull", **options)
        return {
            "median": (fit.at(g=0).median(), scales[0] * np.log(2) ** 0.5),
            "coefficient": (fit["g"], np.log(scales[-1] / scales[0])),
        }

    return draw


def no_detect(share):
    means = np.where(SECOND, 0.8, -stats.norm.ppf(share**0.2))

    def draw(rng, /, **options):
        values = rng.lognormal(means)
        sample = ut.Sample(values.clip(min=1), left_censored=values < 1)
        fit = ut.regress("~ g", {"g": SECOND}, y=sample, family="lognormal", **options)
        return {"median": (fit.at(g=0).median(), np.exp(means[0])), "coefficient": (fit["g"], means[-1] - means[0])}

    return draw


def late_entry(family, law):
    def draw(rng, /, **options):
        shares = rng.uniform(0.05, 0.4, 20)
        sample = ut.Sample(law.ppf(rng.uniform(shares, 1)), entry=law.ppf(shares))
        return {"median": (ut.infer(sample, family, **options).dist.median(), law.median())}

    return draw


def censored_threshold(rng, /, **options):
    law = stats.weibull_min(1.5, 1)
    lives, stop = law.rvs(20, random_state=rng), law.ppf(0.6)
    fit = ut.infer(ut.Sample(lives.clip(max=stop), lives > stop), "weibull3", **options)
    return {"B10": (fit.dist.quantile(0.1), law.ppf(0.1))}


def inspected_once(rng, scales):
    looked = stats.weibull_min.ppf(rng.uniform(0.05, 0.95, 15), 2)
    failed = scales * rng.weibull(2, 15) < looked
    return ut.Sample.between(np.where(failed, -np.inf, looked), np.where(failed, looked, np.inf))


def inspected_sample(rng, /, **options):
    return {"shape": (ut.infer(inspected_once(rng, 1), "weibull", **options)["shape"], 2)}


DESIGNS = {
    "Weibull groups of 5 and 8, the first with no failure in 10%": no_failure(0.1),
    "The same, in 45%": no_failure(0.45),
    "Lognormal groups of 5 and 8, the first with no detect in 10%": no_detect(0.1),
    "The same, with none in 45%": no_detect(0.45),
    "GEV, 20 units that entered late": late_entry("gev", stats.genextreme(-0.1, 10)),
    "GPD, 20 units that entered late": late_entry("gpd", stats.genpareto(0.1)),
    "weibull3, 20 units that entered late": late_entry("weibull3", stats.weibull_min(1.5, 1)),
    "weibull3, 20 units, stopped with 60% failed": censored_threshold,
    "Weibull, 15 units that were each inspected once": inspected_sample,
}


def trial(design, seed):
    """For each quantity: whether its limits lay above the truth or below, and whether both were open."""
    outcomes = {}
    try:
        asked = DESIGNS[design](np.random.default_rng([list(DESIGNS).index(design), seed]), rng=seed, n_draws=1999)
    except ut.DataError:
        return outcomes
    for name, (quantity, truth) in asked.items():
        try:
            low, high = quantity.interval()
        except ut.DataError:
            continue
        outcomes[name] = low > truth, high < truth, (low, high) == quantity.range
    return outcomes
