"""Normal or lognormal values with a random intercept for each level of some factors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from untwist.arrays import Array, Parameters, linear, side_by_side
from untwist.covariates.stacked import Stacked
from untwist.errors import MAX_ROWS, DataError
from untwist.families.affine import LOCATION
from untwist.families.family import Family
from untwist.families.normal import Normal
from untwist.mechanism import POSITIVE, Model, Range
from untwist.mechanism.target import Target
from untwist.models.components import Components
from untwist.models.predictor import PredictorModel
from untwist.models.strata import Strata
from untwist.population.problem import Problem
from untwist.sample import Sample
from untwist.sample.batch import Batch
from untwist.sample.collinearity import check_independent
from untwist.sample.rounding import Rounding, apparent_step, has_ties

RESIDUAL = "residual"


class Mixed(PredictorModel):
    """The predictor has random effects. Its law is that of a value with a new level of every factor.

    A row with a count stands for so many equal rows.
    """

    law: Normal
    offset: Array  # what known coefficients add to each value
    strata: Strata

    def __init__(
        self, family: Model, names: Sequence[str], encoder: Stacked, factors: Mapping[str, Array], sample: Sample
    ) -> None:
        if not isinstance(family, Normal):
            raise DataError(f"Batches are for normal and lognormal values, not {family.name}. Choose one of those.")
        if sample.n > MAX_ROWS or RESIDUAL in factors:
            raise DataError(f"Batches take at most {MAX_ROWS:,} values, and no factor may be called {RESIDUAL!r}.")
        self.rows = np.repeat(np.arange(len(sample.low)), sample.counts.astype(int))
        self.factors = dict(sorted(factors.items(), key=lambda each: each[1].max()))  # the coarsest first
        self.components = self.name_components()
        super().__init__(family.located(LOCATION), names, {}, encoder)
        self.name = f"{family.name} with random {', '.join(factors)}"

    def _others(self, law: Family) -> dict[str, Range]:
        return dict.fromkeys(self.components.values(), POSITIVE)

    @property
    def notes(self) -> list[str]:
        levels = ", ".join(f"{name} has {codes.max() + 1:,} levels" for name, codes in self.factors.items())
        return [f"In the data, {levels}."] * (RESIDUAL in self.components) + super().notes

    def name_components(self) -> dict[str, str]:
        """The parameter that is each component's standard deviation."""
        return {name: f"sigma_{name}" for name in (*self.factors, RESIDUAL)}

    @property
    def headline(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*(["std"] * (not self.encoder.values)), *(f"share:{name}" for name in self.factors))

    def given(self, known: Mapping[str, float] | None) -> Mixed:
        """The design is split once, for every sample that is simulated from it."""
        fixed = super().given(known)
        columns, fixed.offset = fixed.split(fixed.encoder.covariates[self.rows])
        if len(columns) <= len(fixed.slopes):
            raise DataError(f"There are too few values: {len(columns)}. {self.remedy}")
        check_independent(columns, fixed.slopes, "Take it out.")
        precision = np.sqrt(self.sizes(self.encoder.covariates))[self.rows]
        fixed.strata = Strata(columns, {name: codes[self.rows] for name, codes in self.factors.items()}, precision)
        if not fixed.strata.freedom[-1] and np.isnan(fixed.known_variances[-1]):
            finest = list(self.factors)[-1]
            raise DataError(
                f"No {finest} has two values to compare, so the variation within one can't be told apart from that "
                f"between them. Leave out {finest}, or add replicates."
            )
        return fixed

    @property
    def known_variances(self) -> Array:
        return np.array([self.known.get(name, np.nan) for name in self.components.values()]) ** 2

    def variances(self, theta: Parameters) -> Array:
        return side_by_side(theta, self.components.values()) ** 2

    def in_a_new_value(self, covariates: Array) -> Array:
        """How much of each variance a new value has, on a last axis."""
        sizes = self.sizes(covariates)[..., None]
        return np.concatenate([np.ones((*sizes.shape[:-1], len(self.factors))), 1 / sizes], axis=-1)

    def condition(self, theta: Parameters, covariates: Array | None) -> Parameters:
        assert covariates is not None
        variances = dict(enumerate(self.variances(theta).T[:, :, None]))
        return {
            LOCATION: linear(theta, self.coefficients, covariates[..., : len(self.coefficients)]),
            "sigma": np.sqrt(linear(variances, variances, np.atleast_2d(self.in_a_new_value(covariates)))),  # type: ignore[arg-type]
        }

    def admit(self, sample: Sample) -> Sample:
        sample.check_one_column(self.name)
        sample.refuse(
            ~sample.observed | (sample.entry is not None),
            lambda _: "batches take no censoring or late entry. Leave out the batches, or make them a fixed covariate.",
        )
        return self.law.within_support(self.allow_for_rounding(sample))

    def working(self, sample: Sample) -> Array:
        return np.repeat(self.law.working(sample.low), sample.counts.astype(int)) - self.offset

    def simulate(
        self, rng: np.random.Generator, theta: Parameters, covariates: Array | None, shape: tuple[int, int]
    ) -> Array:
        assert covariates is not None
        spreads, values = np.sqrt(self.variances(theta)[0]), self.condition(theta, covariates)[LOCATION]
        for spread, codes in zip(spreads, self.factors.values(), strict=False):
            values = values + spread * rng.normal(size=(shape[0], codes.max() + 1))[:, codes[self.rows]]
        return self.law.natural(values + spreads[-1] * rng.normal(size=shape) / self.strata.precision)

    def replicate(self, rng: np.random.Generator, theta: Parameters, sample: Sample, size: int) -> Batch:
        """Rounded as the sample seems to be. The residual variance is that of recorded values, and so includes that."""
        step = apparent_step(sample.low, sample.n) if has_ties(sample.low, sample.counts) else 0
        if not step or (name := self.components.get(RESIDUAL)) is None:
            return super().replicate(rng, theta, sample, size)
        width = np.median(self.law.working(sample.low + step) - self.law.working(sample.low))
        unrounded = {name: np.sqrt(np.maximum(theta[name] ** 2 - width**2 / 12, theta[name] ** 2 / 10))}
        batch = super().replicate(rng, theta | unrounded, sample, size)
        values = Rounding(step, origin=float(sample.low[0])).recorded(batch.low)
        return replace(batch, low=values, high=values)

    def takes_as_given(self, batch: Batch) -> Array:
        return batch.low.min(axis=1) > self.law.support.low  # they are simulated ones

    def residuals(self, values: Array, theta: Parameters) -> Array:
        """Within the levels. If there are no replicates, about the fixed effects."""
        values, strata = self.law.working(values) - self.offset, self.strata
        fixed, _, left = strata.split(values)
        if not strata.freedom[-1]:
            variances = self.variances(theta)[0]
            left = values - fixed @ strata.axes.T / strata.precision
            left /= np.sqrt(variances[:-1].sum() + variances[-1] / strata.precision**2)
        return left / np.sqrt((left**2).mean(axis=-1, keepdims=True))

    def likelihood(self, sample: Sample) -> None:
        """Its strata give the limits."""

    def mechanism(self, problem: Problem) -> None:
        return None

    structural = mechanism

    def monotone(self, target: Target) -> bool:
        return False

    def twisting(self, problem: Problem) -> Components:
        return Components(problem)

    def shifted(self) -> NoReturn:
        raise DataError("Readings can't be solved for with random factors. Make the factor a fixed covariate.")

    def chosen(self, names: Sequence[Any]) -> Array:
        """1 for each component that is named, and for all if none is."""
        found = {self._gist(name): name for name in self.components}
        for name in (name for name in names if self._gist(name) not in found):
            raise DataError(f"There is no component {str(name)[:40]!r}. Choose from: {', '.join(self.components)}.")
        wanted = [found[self._gist(name)] for name in names] or self.components
        return np.array([name in wanted for name in (*self.factors, RESIDUAL)], dtype=float)

    @staticmethod
    def _gist(name: Any) -> frozenset[str]:
        return frozenset(part.strip().casefold() for part in str(name).split(":"))


class Studies(Mixed):
    """Each row is an effect of its own, seen with a known standard error. Its law is that of a new study's effect."""

    headline = ("next",)

    def name_components(self) -> dict[str, str]:
        return {"study": "tau"}

    @property
    def known_variances(self) -> Array:
        return np.r_[super().known_variances, 1]

    def variances(self, theta: Parameters) -> Array:
        return np.hstack([theta["tau"] ** 2, np.ones(theta["tau"].shape)])

    def in_a_new_value(self, covariates: Array) -> Array:
        return super().in_a_new_value(covariates) * [1, 0]

    def lacking(self, values: Mapping[str, Any]) -> None:
        """A new study's true effect has no standard error."""
