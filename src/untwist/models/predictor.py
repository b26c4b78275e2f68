"""The predictor model: any family, with a linear predictor for its first parameter and for any other that varies.

Each is linked to its parameter by the logarithm if that is positive.
Rigby and Stasinopoulos (2005), Applied Statistics 54, 507–554.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import cast

import numpy as np

from untwist.arrays import Array, Numbers, Parameters, linear
from untwist.covariates.formula import Formula
from untwist.covariates.stacked import Size, Stacked
from untwist.errors import DataError
from untwist.families.affine import LOCATION, Affine
from untwist.families.discrete import Discrete
from untwist.families.family import Family
from untwist.families.normal import Normal
from untwist.mechanism import REAL, Mechanism, Model, Range
from untwist.mechanism.target import Form, Target
from untwist.mechanism.variable import Variable
from untwist.models.conditional import Conditional
from untwist.models.least_squares import LeastSquares, Projected, precision, responses
from untwist.models.normal_line import NormalLine
from untwist.models.predictor_likelihood import CanonicalLikelihood, PredictorLikelihood, rough_fit, solved
from untwist.population.base import Population
from untwist.population.marginal import CONSERVATIVE, Marginal
from untwist.population.problem import Problem
from untwist.population.quadrature import Quadrature
from untwist.population.structural import Structural
from untwist.sample import COMPLETE, Sample
from untwist.sample.batch import Batch

_MANY_STRATA, _SMALL_STRATUM = 6, 5  # levels of a factor, and outcomes in each
_MOST_EVENTS = 250  # enough for r* in any model, and short of a large sample, since some rows may still have few


class PredictorModel(Conditional):
    def __init__(
        self, law: Family, coefficients: Sequence[str], varying: Mapping[str, Sequence[str]], encoder: Stacked
    ) -> None:
        self.varying = varying
        super().__init__(law, dict.fromkeys(coefficients, REAL), self._others(law), encoder)

    def _others(self, law: Family) -> dict[str, Range]:
        """The parameters beside the first predictor's coefficients."""
        others: dict[str, Range] = {}
        for name, span in list(law.parameters.items())[1:]:
            others |= dict.fromkeys(self.varying[name], REAL) if name in self.varying else {name: span}
        return others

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

    def split(self, covariates: Array) -> tuple[Array, Array]:
        """The columns of the free coefficients, and what the known ones add to the first predictor."""
        covariates = covariates[..., : len(self.coefficients)]
        free = [name not in self.known for name in self.coefficients]
        offset = covariates @ [self.known.get(name, 0.0) for name in self.coefficients]
        return covariates if all(free) else covariates[..., free], offset

    def least_squares(self, sample: Sample) -> LeastSquares:
        assert sample.covariates is not None
        (y, weights), (columns, offset) = responses(self, sample), self.split(sample.covariates)
        root = np.sqrt(weights) * precision(self, sample.covariates)
        coefficients, factor = solved(columns, y - offset, root, self.slopes)
        return LeastSquares(self, sample, coefficients, offset + columns @ coefficients, columns, factor)

    def residual_spread(self, sample: Sample) -> float:
        return rough_fit(self, sample)[1]

    def admit(self, sample: Sample) -> Sample:
        sample = super().admit(sample)
        if self.law.size == "trials" or not (sample.observed | sample.interval_censored).any():
            self._refuse_small_strata(sample.counts @ self.sizes(sample.covariates) if self.law.discrete else sample.n)
        return sample

    def _refuse_small_strata(self, outcomes: Numbers) -> None:
        """With a parameter for every few outcomes of yes or no, more data don't make the other estimates right."""
        factors = [factor for formula in self.formulas.values() for factor in formula.factors]
        for factor in factors if len(factors) > 1 else ():
            if len(factor.levels or ()) >= max(_MANY_STRATA, outcomes / _SMALL_STRATUM):
                raise DataError(
                    f"{factor.name} has {len(factor.levels or ())} levels for {outcomes:,.0f} outcomes. A parameter "
                    "for each small stratum biases the others, however many strata there are. Leave it out or merge "
                    "its levels. For matched pairs, infer the share of the discordant ones that go one way."
                )

    def takes_as_given(self, batch: Batch) -> Array:
        return super().takes_as_given(batch) | self.law.discrete  # samples of counts are simulated ones

    def informative(self, batch: Batch) -> Array:
        """In a few rows of large counts, the trials or the events are the units."""
        rows = super().informative(batch)
        if not self.law.canonical:
            return rows
        units = self.sizes(batch.covariates) if self.law.size == "trials" else batch.low
        return np.maximum(rows, (batch.counts * units).sum(axis=1).clip(max=_MOST_EVENTS))

    def likelihood(self, sample: Sample) -> PredictorLikelihood | None:
        return (CanonicalLikelihood if self.law.canonical else PredictorLikelihood).of_model(self, sample)

    def mechanism(self, problem: Problem) -> Mechanism | None:
        return Projected(self, problem, self.least_squares(problem.sample)) if self.is_additive else None

    def twisting(self, problem: Problem) -> Population | None:
        if self.is_additive and isinstance(self.law, Normal) and problem.sample.design == COMPLETE:
            return NormalLine(problem)
        # On a constant, the total of the counts is sufficient, and has its bracket.
        if self.encoder.values or not isinstance(self.law, Discrete) or not self.law.canonical:
            return None
        sample, span = problem.sample, next(iter(self.law.parameters.values()))
        laws = self.law.bracket(float(sample.counts @ sample.low), float(sample.counts @ self.sizes(sample.covariates)))
        bracket = Marginal(*laws, CONSERVATIVE, "twisting").mapped(span.to_unconstrained, True, span.from_unconstrained)
        return Quadrature.single(problem, bracket)

    def monotone(self, target: Target) -> bool:
        if self.is_additive:
            return not self.slopes and self.law.pivotal(target)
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


def formula_model(family: Family, formula: Formula, varying: Mapping[str, Formula], size: Size | None) -> Model:
    """A constant alone is the continuous family itself, with any location under the name of that coefficient."""
    law = family.linked()
    assert law is not None
    if not (formula.variables or varying or size or family.discrete):
        located = isinstance(family, Affine) and LOCATION in law.parameters
        plain = cast(Affine, family).located(formula.names[0]) if located else family
        plain.formula = formula.description
        return plain
    names = {name: [f"{name}_{column}" for column in each.names] for name, each in varying.items()}
    model = PredictorModel(law, formula.names, names, Stacked([formula, *varying.values()], size))
    model.describe({"": formula} | {f"{name}_": each for name, each in varying.items()})
    return model
