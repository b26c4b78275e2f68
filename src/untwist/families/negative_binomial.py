"""The negative binomial family: counts that vary more than a Poisson's."""

from __future__ import annotations

import numpy as np
from scipy.special import betainc, betaincc, gammaln, xlogy

from untwist.arrays import Array, Numbers, Parameters
from untwist.families.discrete import Discrete, on_whole_numbers
from untwist.mechanism import POSITIVE
from untwist.mechanism.likelihood import Chart
from untwist.mechanism.target import Target
from untwist.numerics.special import stirling_error
from untwist.population.base import Population
from untwist.population.laws import Law, beta
from untwist.population.problem import Problem
from untwist.population.structural import Structural
from untwist.sample import Sample

_LEAST_DISPERSION = 1e-13  # below it the law is the Poisson, to the digits that the beta function keeps


class NegativeBinomial(Discrete):
    name = "negativebinomial"
    formula = "counts whose variance is mean + dispersion·mean²"
    parameters = {"mean": POSITIVE, "dispersion": POSITIVE}
    size, ratio, dispersed = "exposure", "rate ratio", True

    def twisting(self, problem: Problem) -> Population | None:  # type: ignore[override]
        return super().twisting(problem) if "dispersion" in self.known else None

    def bracket(self, total: float, n: float) -> tuple[Law, Law]:
        shape = 1 / self.known["dispersion"]
        low, high = (
            beta(count, n * shape).mapped(lambda q: shape * q / (1 - q), True, lambda mean: 1 / (1 + shape / mean))
            for count in (total, total + 1)
        )
        return low, high

    def structural(self, problem: Problem) -> Population:
        return Structural(problem)

    def statistics(self, samples: Array) -> Array:
        both = {"mean": samples.sum(axis=-1), "dispersion": samples.var(axis=-1)}
        return np.column_stack([both[name] for name in self.free])

    def pivotal(self, target: Target) -> bool:
        return "dispersion" in self.known

    def monotone(self, target: Target) -> bool:
        return "dispersion" in self.known and super().monotone(target)

    def chart(self, sample: Sample) -> Chart:
        start = self.columns({"mean": (sample.counts @ sample.low + 0.5) / sample.n, **self.guess(1), **self.known})
        basis = np.eye(len(self.free)) / np.sqrt(sample.n)
        return Chart(self.theta, self.coordinates(start)[0], basis, lambda x: self.log_prior(self.theta(x))[:, 0])

    def log_prior(self, theta: Parameters) -> Array:
        """Half-Cauchy in the coefficient of variation of the rate, since a flat one would pile up at the Poisson."""
        return np.log(theta["dispersion"]) / 2 - np.log1p(theta["dispersion"])

    def linked(self) -> NegativeBinomial:
        return self

    def guess(self, spread: float) -> Parameters:
        return {"dispersion": 0.3}

    def sized(self, theta: Parameters, size: Array) -> Parameters:
        return theta | {"mean": theta["mean"] * size}

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        shape, mean = self._shape(theta), theta["mean"]
        # log Γ(x + shape) − log Γ(shape) − x log shape, in a form that keeps its digits near the Poisson.
        rising = (x + shape - 0.5) * np.log1p(x / shape) - x + stirling_error(x + shape) - stirling_error(shape)
        return on_whole_numbers(x, rising + xlogy(x, mean) - gammaln(x + 1) - (x + shape) * np.log1p(mean / shape))

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return np.where(x < 0, -np.inf, np.log(betaincc(np.floor(x) + 1, *self._beta(theta))))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return np.where(x < 0, 0, np.log(betainc(np.floor(x) + 1, *self._beta(theta))))

    def mean(self, theta: Parameters) -> Array:
        return theta["mean"]

    def std(self, theta: Parameters) -> Array:
        return np.sqrt(theta["mean"] * (1 + theta["dispersion"] * theta["mean"]))

    def _shape(self, theta: Parameters) -> Array:
        return 1 / np.maximum(theta["dispersion"], _LEAST_DISPERSION)

    def _beta(self, theta: Parameters) -> tuple[Array, Array]:
        return (shape := self._shape(theta)), 1 / (1 + shape / theta["mean"])
