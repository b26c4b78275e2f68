"""Logistic regressions on so few rows that up to half of their samples are separated."""

import numpy as np
from scipy.special import expit

import untwist as ut

LD50 = 0.3
OTHERS = {f"z{i}": column for i, column in enumerate(np.random.default_rng(0).normal(size=(6, 40)))}
# Covariates, trials, true slopes and replications. Small designs repeat their samples, which are analysed once.
DESIGNS = {
    "8 points": ({"x": np.arange(8) - 3.5}, 1, (0.2, 0.6, 1.2), 20_000),
    "4 doses of 5": ({"x": np.arange(4) - 1.5}, 5, (0.4, 1.5, 2.9), 20_000),
    "40 rows, 6 more covariates": ({"x": np.linspace(-2, 2, 40), **OTHERS}, 1, (0.5, 1.5, 2.9), 1000),
}


def samples(design, slope, count):
    table, trials, _, _ = DESIGNS[design]
    chances = expit(slope * (table["x"] - LD50))
    return list(map(tuple, np.random.default_rng(round(10 * slope)).binomial(trials, chances, (count, len(chances)))))


def limits(design, y):
    """On the slope and on the LD50, and whether the sample is separated."""
    table, trials, _, _ = DESIGNS[design]
    try:
        fit = ut.regress(" + ".join(table), table, y=y, family="binomial", trials=trials)
        dose = fit.solve("x", mean=0.5, **dict.fromkeys(table.keys() - {"x"}, 0))
        return [*fit["x"].interval(), *dose.interval(), any("no peak" in note for note in fit.notes)]
    except ut.DataError:
        return [np.nan] * 5
