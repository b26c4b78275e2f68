"""What every model with covariates has."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from untwist.arrays import Array
from untwist.covariates import Formula
from untwist.covariates.stacked import Constant, Stacked
from untwist.errors import DataError
from untwist.families.affine import LOCATION
from untwist.families.discrete import Discrete
from untwist.families.family import Family
from untwist.families.location_scale import LocationScale
from untwist.families.recorded import allow_for_rounding, plain
from untwist.mechanism import REAL, Model, Range
from untwist.sample import CENSORED, FAILURE_CENSORED, Sample
from untwist.sample.batch import Batch

SHIFT = "(readings)"
ARRHENIUS = "arrhenius("


class Conditional(Model):
    """The `coefficients` give the first parameter of the law. The last covariate is the row's size, if it has one."""

    law: Family
    formulas: Mapping[str, Formula] = {}  # by the prefix of their coefficients' names

    def __init__(
        self, law: Family, coefficients: Mapping[str, Range], others: Mapping[str, Range], encoder: Stacked
    ) -> None:
        self.law, self.encoder, self.coefficients = law, encoder, list(coefficients)
        self.name, self.parameters = f"{law.name} regression", {**coefficients, **others}
        for name in others.keys() & coefficients.keys():
            raise DataError(
                f"A coefficient is called {name!r}, as is the spread of {law.name}. Rename it, or write I({name})."
            )

    @property
    def slopes(self) -> list[str]:
        """The free coefficients."""
        return [name for name in self.coefficients if name not in self.known]

    @property
    def spread_free(self) -> bool:
        """Whether any parameter but the coefficients is."""
        return len(self.slopes) < len(self.free)

    def describe(self, formulas: Mapping[str, Formula]) -> None:
        self.formulas = formulas
        self.formula = "; ".join(f"{prefix[:-1]} {each.description}".strip() for prefix, each in formulas.items())
        names = [name for name in formulas[""].names if name != "Intercept"]
        self.energies = [name for name in names if name.startswith(ARRHENIUS) and ":" not in name]
        if self.law.ratio and "Intercept" in self.coefficients:  # without one, a coefficient is no contrast
            self.ratios = {name: self.law.ratio for name in names if name not in self.energies}

    @property
    def notes(self) -> list[str]:
        named = getattr(self, "energies", []) if self.law.ratio == "time ratio" else []
        notes = [f"The coefficient of {name} is the activation energy, in eV." for name in named]
        if (size := self.encoder.size) and self.formulas and size.kind != "weights":
            notes.append(f"A mean is for {size.name} = 1, unless that is given with its covariates.")
        return notes + [note for formula in self.formulas.values() for note in formula.notes]

    @property
    def remedy(self) -> str:
        return "Check that the model suits the data, or use fewer terms."

    def resolve(self, name: str) -> str:
        if name in list(self.parameters) or not isinstance(name, str):
            return name
        for prefix, formula in self.formulas.items():
            if name.startswith(prefix) and (found := prefix + formula.resolve(name[len(prefix) :])) in self.parameters:
                return found
        return name

    def encode(self, values: Mapping[str, Any]) -> Array:
        if self.encoder.values and not values:
            raise DataError("The response depends on the covariates. Say which, as in fit.at(x=3).mean() (--at x=3).")
        try:
            return self.encoder.encode(values)
        except DataError as error:
            raise DataError(f"At the covariates asked for: {re.sub('^Row', 'point', str(error))}") from error

    def lacking(self, values: Mapping[str, Any]) -> tuple[str, str] | None:
        size = self.encoder.size
        return None if size is None or size.names & values.keys() else (size.kind, size.name)

    def admit(self, sample: Sample) -> Sample:
        sample.check_one_column(self.name)
        size, spare = len(self.free), not (self.law.canonical or self.is_additive)
        if len(sample.low) < len(self.slopes) or sample.n < size + spare:
            raise DataError(f"There are too few rows: {len(sample.low)} for {size} parameters. Use fewer terms.")
        if isinstance(self.law, Discrete):
            return self.law.admit_counts(self.law.allow_for_rounding(sample), self.sizes(sample.covariates))
        sample = self.law.within_support(allow_for_rounding(self.law, sample, lambda _: self.residual_spread(sample)))
        seen = sample.count(sample.observed | sample.interval_censored)
        if self.spread_free and seen < size and not (sample.left_censored.any() and sample.right_censored.any()):
            raise DataError(
                f"There are too few rows: {size} parameters need as many uncensored values, not {seen}. "
                "Use fewer terms, or give the spread as known."
            )
        # One stopping time is no pivot when the rows differ.
        return sample.with_design(CENSORED) if sample.design == FAILURE_CENSORED else sample

    def residual_spread(self, sample: Sample) -> float:
        """Roughly, the standard deviation of the noise on the working scale."""
        raise NotImplementedError

    @property
    def is_additive(self) -> bool:
        """Whether a value, on its working scale, is a location plus one scale × noise."""
        return isinstance(self.law, LocationScale) and LOCATION in self.law.parameters and len(self.formulas) < 2

    def takes_as_given(self, batch: Batch) -> Array:
        return plain(batch, self.law.support, len(self.free)) & (batch.apparent_designs() != FAILURE_CENSORED)

    def sizes(self, covariates: Array | None) -> Array:
        assert covariates is not None
        return covariates[..., -1] if self.encoder.size else np.ones(covariates.shape[:-1])

    def term(self, text: str) -> tuple[list[str], list[str]]:
        """Those of a term, and of its interactions. A parameter that varies has all but its intercept."""
        for prefix, formula in self.formulas.items():
            if text == prefix[:-1]:
                if "Intercept" not in formula.names:
                    raise DataError(f"Whether {text} varies can't be tested without an intercept. Put it back.")
                return [prefix + name for name in formula.names if name != "Intercept"], []
            own, interactions = formula.term(text[len(prefix) :]) if text.startswith(prefix) else ([], [])
            if own:
                return [prefix + name for name in own], [prefix + name for name in interactions]
        if self.parameters.get(name := self.resolve(text)) == REAL:
            return [name], []
        raise DataError(f"There is no term {text[:40]!r} in {self.formula}. Name one, or a coefficient.")

    def shifted(self) -> Self:
        """With one more coefficient, which moves the rows that have a 1 in the column after the first part's."""
        other, (first, *rest) = copy.copy(self), self.encoder.parts
        other.coefficients = [*self.coefficients, SHIFT]
        other.parameters = {name: self.parameters.get(name, REAL) for name in other.coefficients} | self.parameters
        other.encoder = Stacked([first, Constant(len(first.covariates), 0), *rest], self.encoder.size)
        return other
