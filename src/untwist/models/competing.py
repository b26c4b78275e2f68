"""Independent failure modes. A unit fails by the first, and to every other mode it is then a survivor."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from untwist.arrays import Array, Parameters
from untwist.covariates.covariate import tidy
from untwist.errors import DataError, spelled
from untwist.families.family import Family
from untwist.mechanism import Model
from untwist.mechanism.lifetimes import First
from untwist.mechanism.likelihood import ModelLikelihood
from untwist.models.joint import Joint, JointLikelihood, JointPopulation
from untwist.population.base import Population
from untwist.population.problem import Problem
from untwist.population.routes import populate
from untwist.sample import CENSORED, Sample
from untwist.sample.batch import Batch
from untwist.sample.columns import is_missing

MOST_MODES = 20


class Competing(Joint):
    """A mode's parameters have its name before theirs, as in wear_shape."""

    law: First

    def __init__(self, family: Model, sample: Sample) -> None:
        if not isinstance(family, Family) or family.discrete:
            raise DataError(f"Failure modes need a continuous family such as weibull, not {family.name}.")
        _check_modes(sample)
        self.family, self.modes = (
            family,
            list(dict.fromkeys(map(tidy, sample.labels["mode"][sample.observed].tolist()))),
        )
        if not 0 < len(self.modes) <= MOST_MODES or len(set(map(str, self.modes))) < len(self.modes):
            raise DataError(
                f"There are {len(self.modes):,} failure modes. There must be 1 to {MOST_MODES}, named apart."
            )
        self._assemble([family] * len(self.modes))
        self.name, self.formula = f"{family.name} in each failure mode", family.formula
        several = [f"B10 {word} {mode}" for word in ("of", "without") for mode in self.modes]
        self.headline = ("B10", "median", *several[: len(self.modes) * min(len(self.modes) - 1, 2)])

    def _assemble(self, parts: Sequence[Model]) -> None:
        super().__init__(parts, [f"{mode}_" for mode in self.modes])
        self.law = First(dict(zip(self.prefixes, parts, strict=True)))

    def given(self, known: Mapping[str, float] | None) -> Self:
        """A name with no mode before it stands for that parameter in every mode."""
        if isinstance(known, Mapping):
            shared = {
                prefix + name: known[name]
                for prefix in self.prefixes
                for name in self.family.parameters
                if name in known
            }
            known = shared | {name: value for name, value in known.items() if name not in self.family.parameters}
        fixed = super().given(known)
        owns = (
            {n: fixed.known[prefix + n] for n in self.family.parameters if prefix + n in fixed.known}
            for prefix in self.prefixes
        )
        fixed._assemble([self.family.given(own) for own in owns])
        return fixed

    def place(self, mode: Any) -> int:
        names = list(map(str, self.modes))
        if (name := spelled(str(tidy(mode)), names)) is not None:
            return names.index(name)
        raise DataError(f"There is no failure mode {str(mode)[:40]!r}. The modes are: {', '.join(names)}.")

    def samples(self, sample: Sample) -> list[Sample]:
        """As each mode sees it."""
        found = []
        for mode, part, prefix in zip(self.modes, self.parts, self.prefixes, strict=True):
            own = sample.observed & (sample.labels["mode"] == mode)
            seen = sample.revised(high=np.where(own, sample.high, np.inf), stated_design=CENSORED, labels={})
            if sample.count(own) < len(part.free) > 1:
                name = prefix + next((name for name in ("shape", "sigma") if name in part.free), part.free[-1])
                raise DataError(
                    f"The mode {str(mode)[:40]!r} has {sample.count(own)} of the {len(part.free)} failures that it "
                    f"needs. Give a known {name}, as in known={{'{name}': 2}} (--known {name}=2)."
                )
            try:
                found.append(part.admit(seen))
            except DataError as error:
                raise DataError(f"The mode {str(mode)[:40]!r}: {error}") from None
        return found

    def admit(self, sample: Sample) -> Sample:
        _check_modes(sample)
        self.samples(sample)
        return self.family.within_support(sample)

    def replicate(self, rng: np.random.Generator, theta: Parameters, sample: Sample, size: int) -> Batch:
        """Each failure has a mode, by the shares of the hazard at its age."""
        batch = super().replicate(rng, theta, sample, size)
        hazards = self.law.each("log_hazard", batch.low, theta)
        chosen = np.argmax(hazards + rng.gumbel(size=hazards.shape), axis=0)
        return replace(batch, modes=np.array(self.modes, dtype=object)[chosen])

    def likelihood(self, sample: Sample) -> Any:
        return _ModesLikelihood(self, sample)

    def structural(self, problem: Problem) -> Population:
        return _Modes(problem)


def _check_modes(sample: Sample) -> None:
    sample.check_one_column("a model of failure modes")
    sample.refuse(
        ~(sample.observed | sample.right_censored),
        lambda i: f"{sample.cell(i)} is not a time of failure or of survival, which modes need. Leave out the modes.",
    )
    modes = sample.labels["mode"]
    blank = is_missing(modes) | np.array([isinstance(each, str) and not each.strip() for each in modes.tolist()])
    sample.refuse(
        blank & sample.observed,
        lambda i: (
            f"the failure at {sample.cell(i)} has no mode. Give it one, such as 'other'. If the unit is still "
            "running, mark it as censored: in a file, 'suspended' as its mode will do."
        ),
    )


class _ModesLikelihood(JointLikelihood):
    parts: Sequence[ModelLikelihood]

    def __init__(self, model: Competing, sample: Sample) -> None:
        parts: Any = [part.likelihood(own) for part, own in zip(model.parts, model.samples(sample), strict=True)]
        super().__init__(parts, model.prefixes)
        self.model, self.sample = model, sample

    def at(self, theta: Parameters) -> Array:
        return np.sum([part.at(own) for part, own in zip(self.parts, self.model.split(theta), strict=True)], axis=0)

    def with_peaks(self, batch: Batch) -> Self:
        return self.of_parts([part.with_peaks(own) for part, own in self._seen(batch)])

    def of_batch(self, batch: Batch) -> Self:
        return self.of_parts([part.of_batch(own.rounded(part.sample.gauge)) for part, own in self._seen(batch)])

    def simulated(self, points: Array, rng: np.random.Generator) -> Self:
        return self.of_batch(self.model.replicate(rng, self.chart.theta(points), self.sample, len(points)))

    def _seen(self, batch: Batch) -> Iterator[tuple[ModelLikelihood, Batch]]:
        for part, mode in zip(self.parts, self.model.modes, strict=True):
            yield part, replace(batch, high=np.where(batch.modes == mode, batch.high, np.inf))


class _Modes(JointPopulation):
    route, round_trips = "structural", None
    model: Competing

    def __init__(self, problem: Problem) -> None:
        Population.__init__(self, problem)

    @cached_property
    def parts(self) -> list[Population]:  # type: ignore[override]
        pairs = zip(self.model.parts, self.model.samples(self.problem.sample), strict=True)
        return [populate(Problem(part, own, self.settings), "auto") for part, own in pairs]

    @property
    def likelihood(self) -> ModelLikelihood | None:
        return self.problem.likelihood

    @property
    def notes(self) -> list[str]:
        gauges = {own.gauge for own in self.model.samples(self.problem.sample) if own.gauge}
        rounded = [f"The failures of a mode were taken as {gauge}, and so as intervals." for gauge in gauges]
        return ["The modes are taken to be independent, which these data can't test.", *sorted(rounded)]

    @property
    def relative_ess(self) -> float:  # type: ignore[override]
        return min(part.relative_ess for part in self.parts)

    @property
    def has_draws(self) -> bool:  # type: ignore[override]
        return all(part.has_draws for part in self.parts)
