"""Any family, with a linear predictor for its first parameter, and for any other that varies.

Each is linked to its parameter by the logarithm if that is positive.
Rigby and Stasinopoulos (2005), Applied Statistics 54, 507–554.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from untwist.arrays import Array, Parameters, linear
from untwist.covariates.stacked import Stacked
from untwist.errors import DataError
from untwist.families.discrete import Discrete
from untwist.families.family import Family
from untwist.families.recorded import allow_for_rounding
from untwist.mechanism import REAL, Range
from untwist.mechanism.target import Form, Target
from untwist.mechanism.variable import Variable
from untwist.models.conditional import Conditional
from untwist.models.predictors import CanonicalLikelihood, PredictorLikelihood, rough_fit
from untwist.population.base import Population
from untwist.population.marginal import CONSERVATIVE, Marginal
from untwist.population.problem import Problem
from untwist.population.quadrature import Quadrature
from untwist.population.structural import Structural
from untwist.sample import CENSORED, FAILURE_CENSORED, Sample
from untwist.sample.batch import Batch


class Distributional(Conditional):
    def __init__(
        self, law: Family, coefficients: Sequence[str], varying: Mapping[str, Sequence[str]], encoder: Stacked
    ) -> None:
        self.varying = varying
        others: dict[str, Range] = {}
        for name, span in list(law.parameters.items())[1:]:
            others |= dict.fromkeys(varying[name], REAL) if name in varying else {name: span}
        super().__init__(law, dict.fromkeys(coefficients, REAL), others, encoder)

    @property
    def predictors(self) -> dict[str, tuple[Sequence[str], slice]]:
        """For each parameter of the law that has one: its coefficients, and their columns."""
        names = {next(iter(self.law.parameters)): self.coefficients, **self.varying}
        ends = np.cumsum([len(each) for each in names.values()])
        return {key: (own, slice(end - len(own), end)) for (key, own), end in zip(names.items(), ends, strict=True)}

    def condition(self, theta: Parameters, covariates: Array | None) -> Parameters:
        assert covariates is not None
        own = {name: theta[name] for name in self.law.parameters if name in theta}
        for name, (names, columns) in self.predictors.items():
            own[name] = self.law.parameters[name].from_unconstrained(linear(theta, names, covariates[..., columns]))
        return self.sized(own, covariates)

    def sized(self, theta: Parameters, covariates: Array) -> Parameters:
        return self.law.sized(theta, np.atleast_2d(covariates[..., -1])) if self.encoder.size else theta

    def law_at(self, covariates: Array) -> Variable:
        return self.law.up_to(float(self.sizes(covariates).max()))

    def admit(self, sample: Sample) -> Sample:
        sample.check_one_column(self.name)
        if sample.n < len(self.free) + (not self.law.canonical):
            raise DataError(f"There are too few rows: {sample.n} for {len(self.free)} parameters. Use fewer terms.")
        if isinstance(self.law, Discrete):
            return self.law.admit_counts(self.law.allow_for_rounding(sample), self.sizes(sample.covariates))
        sample = self.law.within_support(allow_for_rounding(self.law, sample, lambda _: rough_fit(self, sample)[1]))
        return sample.with_design(CENSORED) if sample.design == FAILURE_CENSORED else sample

    def takes_as_given(self, batch: Batch) -> Array:
        return super().takes_as_given(batch) | self.law.discrete  # samples of counts are simulated ones

    def likelihood(self, sample: Sample) -> PredictorLikelihood:
        """Where the support moves with the parameters, a rounded peak shows that its end is too far off to matter."""
        likelihood = (CanonicalLikelihood if self.law.canonical else PredictorLikelihood).of_model(self, sample)
        if not self.law.regular and likelihood.smooth_peak is None:
            likelihood = PredictorLikelihood.of_model(self, sample)
            likelihood.regular = False
        return likelihood

    def twisting(self, problem: Problem) -> Population | None:
        """On a constant, the total of the counts is sufficient, and has its bracket."""
        if self.encoder.values or not isinstance(self.law, Discrete) or not self.law.canonical:
            return None
        sample, span = problem.sample, next(iter(self.law.parameters.values()))
        laws = self.law.bracket(float(sample.counts @ sample.low), float(sample.counts @ self.sizes(sample.covariates)))
        bracket = Marginal(*laws, CONSERVATIVE, "twisting").mapped(span.to_unconstrained, True, span.from_unconstrained)
        return Quadrature.single(problem, bracket)

    def monotone(self, target: Target) -> bool:
        return not self.encoder.values and self.law.canonical and self.law.monotone(target)

    def index(self, target: Target) -> tuple[Target, Callable[[Array], Array]] | None:
        if target.form is not Form.QUANTILE or not self.law.canonical:
            return None
        ((name, span),), row = self.law.parameters.items(), target.points[:, 1:]

        def predictor(theta: Parameters, points: Array) -> Array:
            return linear(theta, self.coefficients, points[..., 1 : 1 + len(self.coefficients)])

        def quantile(eta: Array) -> Array:
            own = self.sized({name: span.from_unconstrained(np.reshape(eta, (-1, 1)))}, row)
            return self.law.quantile(target.argument, own).reshape(np.shape(eta))

        return Target(name, Form.FUNCTION, predictor, points=target.points), quantile

    def structural(self, problem: Problem) -> Population | None:
        return Structural(problem)
