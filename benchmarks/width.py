"""Our limits beside those of the narrowest calibrated method that we know, on the same samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import mechanisms
import numpy as np
from scipy import optimize, stats

import untwist as ut
from untwist.families import resolve

TAILS = np.array([0.025, 0.975])


@dataclass(frozen=True)
class Contest:
    model: object
    truth: dict
    n: int
    quantity: str
    rival: str
    limits: Callable  # the rival's, from a sample
    most: float  # ratio of the median widths
    known: dict | None = None
    n_draws: int = 1999

    def widths(self, seed):
        built = resolve(self.model, self.known)
        x = built.simulate(np.random.default_rng(seed), built.columns(self.truth), (1, self.n))[0]
        try:
            ours = ut.infer(x, built, n_draws=self.n_draws, rng=seed).table([self.quantity]).records[0]
        except ut.DataError:
            return np.inf, np.ptp(self.limits(x))
        return ours["high"] - ours["low"], np.ptp(self.limits(x))


def q_profile(y):
    def excess(tau, wanted):
        weights = 1 / (tau**2 + mechanisms.VARIANCES)
        return weights @ (y - np.average(y, weights=weights)) ** 2 - wanted

    return [optimize.brentq(excess, 0, 1e4, (q,)) if excess(0, q) > 0 else 0 for q in stats.chi2.isf(TAILS, 3)]


def f_ratio(x):
    ratios = stats.f_oneway(*x.reshape(6, 5)).statistic / stats.f.isf(TAILS, 5, 24)
    return np.maximum((ratios - 1) / (ratios + 4), 0)


@cache
def lag_one_quantiles():
    noise, grid = np.random.default_rng(0).normal(size=(20_000, 30)), np.linspace(-0.999, 0.999, 81)
    series = (mechanisms.autoregression(noise, 0, 1, np.full((len(noise), 1), phi)) for phi in grid)
    return grid, np.array([np.quantile(mechanisms.serial(x)[2], TAILS[::-1]) for x in series]).T


def lag_one(x):
    grid, quantiles = lag_one_quantiles()
    return [np.interp(mechanisms.serial(x[None])[2][0], each, grid) for each in quantiles]


@cache
def epidemics():
    rng, model = np.random.default_rng(0), mechanisms.EPIDEMIC
    r0 = rng.uniform(0, 10, (50, 2000, 1))
    return r0.ravel(), np.vstack([model.rho(model.noise(rng, len(each), 25), {"r0": each}) for each in r0])


def rejection(x):
    """The nearest 200 of 100,000 epidemics, with R₀ uniform up to 10."""
    r0, statistics = epidemics()
    distances = np.linalg.norm((statistics - mechanisms.EPIDEMIC.statistics(x[None])) / statistics.std(axis=0), axis=1)
    return np.quantile(r0[np.argsort(distances)[:200]], TAILS)


def built_in(family, quantity, x):
    return [*ut.infer(x, family).dist.quantile(quantity).interval()]


def by_l_moments(x):
    return [*ut.infer(x, "gev", method="bootstrap", n_draws=999).dist.return_level(100).interval()]


def rayleigh(x):
    return np.sqrt(x @ x / stats.chi2.isf(TAILS, 2 * len(x)))


def contests():
    for tau in (0.05, 0.3):
        yield Contest(mechanisms.STUDIES, {"mu": 0, "tau": tau}, 4, "tau", "the Q-profile", q_profile, 1.25)
    for share in (0.05, 0.5):
        truth = {"mu": 0, "sigma": 1, "share": share}
        yield Contest(mechanisms.BATCHES, truth, 30, "share", "the F ratio", f_ratio, 1.25)
    for phi in (0.5, 0.9):
        truth = {"mu": 0, "sigma": 1, "phi": phi}
        yield Contest(mechanisms.SERIES, truth, 30, "phi", "twisting the autocorrelation", lag_one, 1.25)
    # A scan simulates a fifth of the draws, and with so few as 399 its tests are conservative. This is the default.
    yield Contest(mechanisms.EPIDEMIC, {"r0": 3}, 25, "r0", "rejection sampling", rejection, 1.5, n_draws=9999)
    for twin, family in ((stats.weibull_min, "weibull"), (stats.gamma, "gamma"), (stats.lognorm, "lognormal")):
        limits = partial(built_in, family, 0.1)
        yield Contest(twin, {twin.shapes: 1.5, "scale": 2}, 12, "B10", f"our {family}", limits, 1.02, {"loc": 0})
    yield Contest(stats.rayleigh, {"scale": 2}, 8, "scale", "χ²", rayleigh, 1.02, {"loc": 0})
    for n, shape in ((30, -0.2), (30, 0.1), (30, 0.3)):
        truth = {"loc": 0, "scale": 1, "shape": shape}
        yield Contest("gev", truth, n, "return:100", "our bootstrap of L-moments", by_l_moments, 1.02)


def widths(index, seed):
    return list(contests())[index].widths(seed)
