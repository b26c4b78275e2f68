"""Everything that a route starts from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from untwist.arrays import Array
from untwist.mechanism import Mechanism, Model
from untwist.mechanism.likelihood import ModelLikelihood
from untwist.population.equations import MasterEquations, units
from untwist.population.locate import Location, locate
from untwist.population.settings import Settings, Stream
from untwist.population.survey import general_equations
from untwist.sample import COMPLETE, Sample


@dataclass(frozen=True)
class Problem:
    """A model and a sample. The likelihood and the master equations are set up only if something needs them."""

    model: Model
    sample: Sample
    settings: Settings

    @cached_property
    def likelihood(self) -> ModelLikelihood | None:
        return self.model.likelihood(self.sample)

    @cached_property
    def mechanism(self) -> Mechanism | None:
        return self.model.mechanism(self) if self.sample.design == COMPLETE else None

    @cached_property
    def data(self) -> Array:
        return units(self.sample)

    @cached_property
    def location(self) -> Location:
        assert self.mechanism is not None
        return locate(self.mechanism, self.data, self.settings.rng(Stream.PILOT))

    @cached_property
    def equations(self) -> MasterEquations | None:
        """None if the sample is censored."""
        if (mechanism := self.mechanism) is None:
            return None
        if (solver := mechanism.solver(self.data)) is not None:
            return MasterEquations(mechanism, self.data, solver)
        return general_equations(mechanism, self.data, self.location, self.settings)
