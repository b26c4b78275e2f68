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
from untwist.families.family import Family
from untwist.families.recorded import plain
from untwist.mechanism import REAL, Model, Range
from untwist.sample import FAILURE_CENSORED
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
        if (size := self.encoder.size) and self.formulas:
            notes.append(f"A new response has {size.name} = 1, unless that is given with its covariates.")
        return notes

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

    def takes_as_given(self, batch: Batch) -> Array:
        return plain(batch, self.law.support, len(self.free)) & (batch.apparent_designs() != FAILURE_CENSORED)

    def sizes(self, covariates: Array | None) -> Array:
        assert covariates is not None
        return covariates[..., -1] if self.encoder.size else np.ones(covariates.shape[:-1])

    def term(self, text: str) -> list[str]:
        """The coefficients of a term and of its interactions. A parameter that varies has all but its intercept."""
        for prefix, formula in self.formulas.items():
            if text == prefix[:-1]:
                if "Intercept" not in formula.names:
                    raise DataError(f"Whether {text} varies can't be tested without an intercept. Put it back.")
                return [prefix + name for name in formula.names if name != "Intercept"]
            if text.startswith(prefix) and (names := formula.term(text[len(prefix) :])):
                return [prefix + name for name in names]
        if self.parameters.get(name := self.resolve(text)) == REAL:
            return [name]
        raise DataError(f"There is no term {text[:40]!r} in {self.formula}. Name one, or a coefficient.")

    def shifted(self) -> Self:
        """With one more coefficient, which moves the rows that have a 1 in the column after the first part's."""
        other, (first, *rest) = copy.copy(self), self.encoder.parts
        other.coefficients = [*self.coefficients, SHIFT]
        other.parameters = {name: self.parameters.get(name, REAL) for name in other.coefficients} | self.parameters
        other.encoder = Stacked([first, Constant(len(first.covariates), 0), *rest], self.encoder.size)
        return other
