"""Families of counts. Their sum moves in steps, so twisting it gives a bracket, and both sides are kept.

Clopper and Pearson (1934), Biometrika 26, 404–413. Garwood (1936), Biometrika 28, 437–442.
"""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy.special import betainc, betaincc, betaln, expit, gammaln, log_expit, logit, ndtri, xlog1py, xlogy

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import MAX_UNITS, DataError, check_whole
from untwist.families.family import Family
from untwist.mechanism import POSITIVE, REAL, UNIT, Range
from untwist.mechanism.target import Form, Target
from untwist.numerics.incomplete import gammainc, gammaincc
from untwist.numerics.roots import least_whole
from untwist.numerics.special import log1mexp
from untwist.population.base import Population
from untwist.population.laws import Law, beta, gamma
from untwist.population.marginal import CONSERVATIVE, Marginal
from untwist.population.problem import Problem
from untwist.population.quadrature import Quadrature
from untwist.sample import Sample


class Discrete(Family):
    discrete, includes_ends, support = True, True, POSITIVE

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        """The laws that give the parameter's lower and upper limits, from the sum of n values."""
        raise NotImplementedError

    def twisting(self, problem: Problem) -> Population:
        sample = problem.sample
        laws = self.bracket(float(sample.counts @ sample.low), sample.n)
        return Quadrature.single(problem, Marginal(*laws, CONSERVATIVE, "twisting"))

    def statistics(self, samples: Array) -> Array:
        return samples.sum(axis=-1, keepdims=True)

    def pivotal(self, target: Target) -> bool:
        return True

    def monotone(self, target: Target) -> bool:
        return target.form in (Form.QUANTILE, Form.CDF, Form.SF, Form.MEAN)

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        guess = self.mean(theta) + self.std(theta) * np.clip(ndtri(p), -9, 9)
        guess = np.where(self.mean(theta) == np.inf, np.inf, np.minimum(guess + 0.5, self.support.high))
        return least_whole(lambda x: self.logcdf(x, theta) >= np.log(p), guess, self.support.low)

    def responses(self, sample: Sample, sizes: Array) -> Array:
        return np.log((sample.low + 0.5) / sizes)

    def admit(self, sample: Sample) -> Sample:
        return self.admit_counts(super().admit(sample), np.array(self.support.high))

    def admit_counts(self, sample: Sample, sizes: Array) -> Sample:
        sample.refuse(
            sample.observed & (sample.low < 0), lambda i: f"the count {sample.cell(i)} is negative. Correct it."
        )
        censored = ~sample.observed | (sample.entry is not None)
        sample.refuse(censored, lambda i: f"{self.name} takes no censoring or late entry. Choose a continuous model.")
        sample.refuse(
            (sample.low % 1 != 0) | (sample.low > MAX_UNITS),
            lambda i: (
                f"{sample.cell(i)} is not a count up to {MAX_UNITS:,}, as {self.name} needs. Choose a continuous model."
            ),
        )
        return sample


def on_whole_numbers(x: Numbers, log_mass: Array) -> Array:
    return np.where((x % 1 == 0) & (x >= 0), log_mass, -np.inf)


class Binomial(Discrete):
    name = "binomial"
    formula = "successes in a known number of trials, each with probability p"
    parameters = {"p": UNIT, "trials": POSITIVE}

    def given(self, known: Mapping[str, float] | None) -> Self:
        fixed = super().given(known)
        if "trials" in self.parameters:
            if "trials" not in fixed.known:
                raise DataError(
                    "binomial needs its number of trials, as in known={'trials': 20} (--known trials=20). If they "
                    "differ between rows, use regress with trials= (untwist regress --trials)."
                )
            fixed.support = Range(0.0, float(check_whole(fixed.known["trials"], "trials", 1, MAX_UNITS)))
        return fixed

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        failures = n * self.support.high - total
        return beta(total, failures + 1), beta(total + 1, failures)

    def linked(self) -> LogOdds:
        law = LogOdds()
        law.name = self.name
        return law

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        trials, p = self.support.high, theta["p"]
        return _among_trials(x, trials, xlogy(x, p) + xlog1py(trials - x, -p))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return _log_above(x, self.support.high, theta["p"])

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        k, trials = np.floor(x), self.support.high
        return np.where(k < 0, -np.inf, np.where(k >= trials, 0, np.log(betaincc(k + 1, trials - k, theta["p"]))))

    def mean(self, theta: Parameters) -> Array:
        return self.support.high * theta["p"]

    def std(self, theta: Parameters) -> Array:
        return np.sqrt(self.mean(theta) * (1 - theta["p"]))

    def mle(self, sample: Sample) -> dict[str, float]:
        return {"p": float(sample.counts @ sample.low) / (sample.n * self.support.high)}


def _among_trials(x: Numbers, trials: Numbers, log_chance: Array) -> Array:
    """From the chance of one sequence of trials to that of its count."""
    ways = 0 if np.all(trials == 1) else -betaln(x + 1, trials - x + 1) - np.log1p(trials)
    return log_chance + on_whole_numbers(x, np.where(x <= trials, ways, -np.inf))


def _log_above(x: Numbers, trials: Numbers, p: Numbers) -> Array:
    k = np.floor(x)
    return np.where(k < 0, 0, np.where(k >= trials, -np.inf, np.log(betainc(k + 1, trials - k, p))))


class Bernoulli(Binomial):
    name = "bernoulli"
    formula = "1 with probability p, otherwise 0"
    parameters = {"p": UNIT}
    support = UNIT

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return (p > 1 - theta["p"]) * 1.0


class LogOdds(Discrete):
    """A binomial whose rows have their own trials. It keeps its digits where the outcome is all but certain."""

    parameters, support = {"log_odds": REAL}, UNIT
    size, ratio, canonical = "trials", "odds ratio", True

    def sized(self, theta: Parameters, size: Array) -> Parameters:
        return theta | {"trials": size}

    def up_to(self, size: float) -> LogOdds:
        law = copy.copy(self)
        law.support = Range(0.0, size)
        return law

    def responses(self, sample: Sample, sizes: Array) -> Array:
        return np.log((sample.low + 0.5) / (sizes - sample.low + 0.5))

    def admit_counts(self, sample: Sample, sizes: Array) -> Sample:
        sample = super().admit_counts(sample, sizes)
        sample.refuse(
            sample.low > sizes,
            lambda i: (
                f"{sample.cell(i)} successes are more than the {sizes[i]:g} trials. Correct one, or give the column of "
                "trials to the binomial family (untwist regress --trials)."
            ),
        )
        return sample

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        low, high = (law.mapped(logit, True, expit) for law in Bernoulli().bracket(total, n))
        return low, high

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        if np.all((trials := theta.get("trials", 1)) == 1):
            return (p > expit(-theta["log_odds"])) * 1.0
        guess = np.clip(self.mean(theta) + self.std(theta) * np.clip(ndtri(p), -9, 9) + 0.5, 0, trials)
        return least_whole(lambda x: self.logcdf(x, theta) >= np.log(p), guess, 0)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        trials, odds = theta.get("trials", 1), theta["log_odds"]
        unlikely = np.where(odds > 0, trials - x, x)
        return _among_trials(x, trials, -unlikely * np.abs(odds) - trials * np.log1p(np.exp(-np.abs(odds))))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        if np.all((trials := theta.get("trials", 1)) == 1):
            return np.where(x < 0, 0, np.where(x < 1, log_expit(theta["log_odds"]), -np.inf))
        return _log_above(x, trials, expit(theta["log_odds"]))

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.logsf(theta.get("trials", 1) - 1 - np.floor(x), theta | {"log_odds": -theta["log_odds"]})

    def mean(self, theta: Parameters) -> Array:
        return theta.get("trials", 1) / (1 + np.exp(-theta["log_odds"]))

    def unconstrained_mean(self, theta: Parameters) -> Array:
        same = np.all(theta.get("trials", 1) == self.support.high)
        return theta["log_odds"] if same else super().unconstrained_mean(theta)

    def std(self, theta: Parameters) -> Array:
        return np.sqrt(theta.get("trials", 1)) / (2 * np.cosh(theta["log_odds"] / 2))


class Poisson(Discrete):
    name = "poisson"
    formula = "P(x) = rate^x exp(−rate)/x!"
    parameters = {"rate": POSITIVE}
    size, ratio, canonical = "exposure", "rate ratio", True

    def linked(self) -> Poisson:
        return self

    def sized(self, theta: Parameters, size: Array) -> Parameters:
        return {"rate": theta["rate"] * size}

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        return gamma(total, n), gamma(total + 1, n)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return on_whole_numbers(x, xlogy(x, mean := self.mean(theta)) - mean - gammaln(x + 1))

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return np.where(x < 0, -np.inf, np.log(gammaincc(np.floor(x) + 1, self.mean(theta))))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return np.where(x < 0, 0, np.log(gammainc(np.floor(x) + 1, self.mean(theta))))

    def mean(self, theta: Parameters) -> Array:
        return theta["rate"]

    def std(self, theta: Parameters) -> Array:
        return np.sqrt(self.mean(theta))

    def mle(self, sample: Sample) -> dict[str, float]:
        return {"rate": float(sample.counts @ sample.low) / sample.n}


class Exposed(Poisson):
    """Each count is over the same exposure, and the rate is that in one unit of it."""

    formula = "a Poisson count whose mean is rate × exposure"
    parameters = {"rate": POSITIVE, "exposure": POSITIVE}

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        return super().bracket(total, n * self.known["exposure"])

    def mean(self, theta: Parameters) -> Array:
        return theta["rate"] * theta["exposure"]

    def mle(self, sample: Sample) -> dict[str, float]:
        return {"rate": super().mle(sample)["rate"] / self.known["exposure"]}


class Geometric(Discrete):
    name = "geometric"
    formula = "P(x) = p (1 − p)^x: the failures before the first success, from 0 up"
    headline = ("mean",)
    parameters = {"p": UNIT}

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        return beta(n, total + 1), beta(n, total)

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return np.maximum(np.ceil(np.log1p(-p) / -np.abs(np.log1p(-theta["p"]))) - 1, 0)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return on_whole_numbers(x, np.log(theta["p"]) + xlog1py(x, -theta["p"]))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return xlog1py(np.maximum(np.floor(x) + 1, 0), -theta["p"])

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return log1mexp(self.logsf(x, theta))

    def mean(self, theta: Parameters) -> Array:
        return (1 - theta["p"]) / theta["p"]

    def std(self, theta: Parameters) -> Array:
        return np.sqrt(1 - theta["p"]) / theta["p"]

    def mle(self, sample: Sample) -> dict[str, float]:
        return {"p": sample.n / (sample.n + float(sample.counts @ sample.low))}
