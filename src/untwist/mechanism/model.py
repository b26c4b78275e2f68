"""What the engine asks of any model."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError
from untwist.mechanism.likelihood import Chart, ModelLikelihood, scattered
from untwist.mechanism.noise import NAMED_NOISES
from untwist.mechanism.ranges import Range
from untwist.mechanism.target import Target
from untwist.mechanism.variable import Variable
from untwist.sample import Sample
from untwist.sample.batch import Batch
from untwist.sample.design import Observed

if TYPE_CHECKING:
    from untwist.mechanism.mechanism import Mechanism
    from untwist.population.base import Population
    from untwist.population.problem import Problem


class Model:
    """The contract is `parameters`, `replicate` and, if there is one, `log_likelihood`.

    A model of independent rows states their `law` instead, from which `replicate` follows, and returns a
    `SampleLikelihood`. Master equations and closed forms are optional: a model offers one by replacing a None.
    """

    name = "model"
    formula = ""
    headline: tuple[str, ...] = ()  # the quantities that this model's users ask for first
    parameters: dict[str, Range]
    known: Mapping[str, float] = {}
    ratios: Mapping[str, str] = {}  # what users call the exponential of some coefficients
    law = Variable()  # of one row, with the parameters that `condition` gives
    # From columns of parameters, and a batch with a sample for each of their rows.
    log_likelihood: Callable[[Parameters, Batch], Array] | None = None
    # As normal scores, from complete samples and parameters, if the rows depend on each other.
    residuals: Callable[[Array, Parameters], Array] | None = None

    @property
    def free(self) -> tuple[str, ...]:
        """The parameters to be inferred."""
        return tuple(name for name in self.parameters if name not in self.known)

    def given(self, known: Mapping[str, float] | None) -> Self:
        """The same model with some parameters fixed."""
        fixed = copy.copy(self)
        fixed.known = {**self.known, **({} if known is None else self.checked(known, "known"))}
        if self.parameters and not fixed.free:
            raise DataError(f"Every parameter of {self.name} is known, so there is nothing to infer. Leave one out.")
        return fixed

    def checked(self, values: Mapping[str, float], what: str, complete: bool = False) -> dict[str, float]:
        """Values for parameters, each inside its range."""
        names = ", ".join(self.parameters)
        if not isinstance(values, Mapping):
            raise DataError(f"{what} is {values!r}. Pass a dict whose keys are among: {names}.")
        for name, value in values.items():
            if name not in self.parameters:
                raise DataError(f"{what} names {name!r}, but the parameters of {self.name} are: {names}.")
            low, high = self.parameters[name]
            if not isinstance(value, numbers.Real) or not low < float(value) < high:
                raise DataError(f"{what} {name} is {value!r}, but it must be a number between {low:g} and {high:g}.")
        if complete and (missing := [name for name in self.free if name not in values]):
            raise DataError(f"{what} has no value for {', '.join(missing)}. Give one for each of: {names}.")
        return {name: float(value) for name, value in values.items()}

    def theta(self, points: Array) -> Parameters:
        """Every parameter as a column, from rows of free coordinates."""
        free = {name: self.parameters[name].from_unconstrained(points[:, [i]]) for i, name in enumerate(self.free)}
        return self.columns(free)

    def coordinates(self, theta: Parameters) -> Array:
        """The inverse of `theta`."""
        return np.hstack([self.parameters[name].to_unconstrained(theta[name]) for name in self.free])

    def columns(self, free: Mapping[str, Numbers]) -> Parameters:
        """Every parameter as a column of one length, the known ones included."""
        values = {**self.known, **free}
        length = max(np.size(value) for value in free.values())
        return {name: np.reshape(values[name], (-1, 1)) + np.zeros((length, 1)) for name in self.parameters}

    def resolve(self, name: str) -> str:
        """A parameter's name, from another way of typing it. Any other text is left alone."""
        return name

    def admit(self, sample: Sample) -> Sample:
        """The sample as the model takes it. One that it can't have produced, or that can't identify it, is refused."""
        return sample

    def takes_as_given(self, batch: Batch) -> Array:
        """Samples that `admit` is sure to return as they are, which spares asking it about each."""
        return np.zeros(len(batch), dtype=bool)

    def informative(self, batch: Batch) -> Array:
        """For each sample, how many units were seen, or placed between two ends."""
        return (batch.counts * np.isfinite(batch.high - batch.low)).sum(axis=1)

    def allow_for_rounding(self, sample: Sample) -> Sample:
        if sample.resolution or sample.rounding != "nearest":
            raise DataError(f"{self.name} takes values as they were recorded. Leave out resolution and rounding.")
        return sample

    @property
    def remedy(self) -> str:
        """What to do when the data say too little."""
        return "Add observations."

    @property
    def notes(self) -> list[str]:
        return []

    def law_at(self, covariates: Array) -> Variable:
        return self.law

    def encode(self, values: Mapping[str, Any]) -> Array:
        """Rows of covariates, on a last axis, from the values that a user names."""
        if values:
            raise DataError(f"{self.name} has no covariates, such as {next(iter(values))!r}. Use fit.dist.")
        return np.zeros(0)

    def lacking(self, values: Mapping[str, Any]) -> tuple[str, str] | None:
        """The kind and the name of a row's size, if the model has one and these values leave it out."""
        return None

    def condition(self, theta: Parameters, covariates: Array | None) -> Parameters:
        """The parameters of the law of rows with these covariates."""
        return theta

    def replicate(self, rng: np.random.Generator, theta: Parameters, sample: Sample, size: int) -> Batch:
        """Samples of this one's design, as the user would give them. Theta has one row, or one for each."""
        return Observed(sample).recorded(Source(self, theta, sample.covariates), rng, size)

    def simulate(
        self, rng: np.random.Generator, theta: Parameters, covariates: Array | None, shape: tuple[int, int]
    ) -> Array:
        """Complete samples, one to a row."""
        return self.law.quantile(NAMED_NOISES["uniform"].draw(rng, shape), self.condition(theta, covariates))

    def likelihood(self, sample: Sample) -> ModelLikelihood | None:
        if self.log_likelihood is None:
            return None
        likelihood = ModelLikelihood(self, sample, self.chart(sample))
        likelihood.chart = replace(likelihood.chart, other_starts=scattered(likelihood))
        return likelihood

    def chart(self, sample: Sample) -> Chart:
        return Chart(self.theta, np.zeros(len(self.free)), np.eye(len(self.free)) / np.sqrt(sample.n))

    def charts(self, batch: Batch) -> Chart | None:
        """The chart of each sample's likelihood, if one chart wouldn't suit them all."""
        return None

    def mle(self, sample: Sample) -> dict[str, float] | None:
        """The maximum-likelihood estimate, where it has a closed form."""
        return None

    def mechanism(self, problem: Problem) -> Mechanism | None:
        """Noise, an explaining function and statistics for a complete sample: what the master equations need."""
        return None

    def twisting(self, problem: Problem) -> Population | None:
        """The population by the twisting argument, if the model has one for this design."""
        return None

    def structural(self, problem: Problem) -> Population | None:
        """The structural population, if the model knows more of it than the general route does."""
        return None

    def bootstrap(self, problem: Problem) -> Population | None:
        """The population bootstrap, if the model knows more of it than the general route does."""
        return None

    def index(self, target: Target) -> tuple[Target, Callable[[Array], Array]] | None:
        """For a target that moves in steps: a smooth one of which it is a rising function, and that function."""
        return None

    def monotone(self, target: Target) -> bool:
        """Whether theory makes the target monotone in the one free parameter that it depends on."""
        return False

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}({', '.join(self.parameters)})>"


@dataclass(frozen=True)
class Source:
    """A model at given parameters, as the source of some rows of a sample that has these covariates."""

    model: Model
    theta: Parameters
    covariates: Array | None = None

    def simulate(self, rng: np.random.Generator, size: int, rows: Array) -> Array:
        covariates = None if self.covariates is None else self.covariates[rows]
        return self.model.simulate(rng, self.theta, covariates, (size, len(rows)))

    def quantile(self, p: Numbers, rows: Array) -> Array:
        return self.model.law.quantile(p, self._on(rows))

    def from_logsf(self, logsf: Array, rows: Array) -> Array:
        return self.model.law.from_logsf(logsf, self._on(rows))

    def logsf(self, x: Numbers, rows: Array) -> Array:
        return self.model.law.logsf(x, self._on(rows))

    def _on(self, rows: Array) -> Parameters:
        return self.model.condition(self.theta, None if self.covariates is None else self.covariates[rows])
