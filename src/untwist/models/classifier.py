"""A classifier with a hyperbolic-tangent profile: P(label = 1 | x) = (1 + tanh(b + w′φ(x)))/2.

With margins mᵢ = ±2(b + w′φᵢ) and logistic noise z, a label is explained when mᵢ + zᵢ > 0. Matching the statistic Φ′y
is the condition for a minimum of Σ max(0, −mᵢ − zᵢ): a support vector machine whose margins are noise.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from untwist.arrays import Array, Parameters
from untwist.covariates.coordinates import Coordinates
from untwist.covariates.stacked import Stacked
from untwist.errors import DataError, call_user
from untwist.families.discrete import Bernoulli
from untwist.mechanism.likelihood import LARGE_SAMPLE
from untwist.mechanism.target import Target
from untwist.models.predictor import PredictorModel
from untwist.models.predictor_likelihood import PredictorLikelihood
from untwist.numerics.surface import Derivatives, Surface, newton_maximise
from untwist.population.base import Contour, Population
from untwist.population.equations import block_sizes
from untwist.population.problem import Problem
from untwist.population.settings import Stream
from untwist.sample import Sample
from untwist.sample.columns import refuse_rows

MOST_FEATURES = 30
_SOFTNESS = (1.0, 0.25, 0.06)  # of the hinge's corner, sharpened in stages until it is small beside the noise
_RIDGE = 1e-3  # where many weights explain every label, it takes the smallest


class Features:
    """A constant, and the features of each point, all doubled, since (1 + tanh u)/2 has the log odds 2u."""

    def __init__(self, points: Any, function: Callable[[Array], Array]) -> None:
        self.function = function
        self.points = Coordinates(points, "a coordinate", self.of, "features")
        self.covariates, rows = self.of(self.points.rows), self.points.rows
        self.values = {"x": rows[:, 0] if rows.shape[1] == 1 else None}

    def encode(self, given: Mapping[str, Any]) -> Array:
        points = self.points.at(given)
        return self.of(points.reshape(-1, points.shape[-1])).reshape(*points.shape[:-1], -1)

    def of(self, points: Array) -> Array:
        values = call_user("features", self.function, points)
        if values.shape[:1] != (len(points),) or values.ndim > 2 or not 0 < values[0].size <= MOST_FEATURES:
            raise DataError(
                f"The features have shape {values.shape}, but ({len(points)}, k) is expected, with k up to "
                f"{MOST_FEATURES}."
            )
        refuse_rows(
            ~np.isfinite(values), None, lambda _: "a feature is missing or infinite. Fill it in or remove the row."
        )
        return 2 * np.column_stack([np.ones(len(points)), values])


class Classifier(PredictorModel):
    """A logistic regression in the article's form. Weights without `names` are w1, w2 and so on."""

    def __init__(self, features: Features, names: Sequence[str], positive: object) -> None:
        self.points = features.points
        numbered = [f"w{i}" for i in range(1, features.covariates.shape[1])]
        self.aliases = dict(zip(numbered, names if len({"b", *names}) > len(numbered) else numbered, strict=True))
        super().__init__(Bernoulli().linked(), ["b", *self.aliases.values()], {}, Stacked([features]))
        self.name, self.event = "classifier", f"P(label = {positive})"
        self.formula = f"P(label = {positive} | x) = (1 + tanh(b + w′φ(x)))/2"

    def admit(self, sample: Sample) -> Sample:
        if sample.n <= len(self.free):
            raise DataError(f"There are too few rows: {sample.n} for {len(self.free)} parameters. Use fewer features.")
        return sample

    def resolve(self, name: str) -> str:
        return name if name in list(self.parameters) else self.aliases.get(str(name), name)

    def checked(self, values: Mapping[str, float], what: str, complete: bool = False) -> dict[str, float]:
        named = {self.resolve(key): value for key, value in values.items()} if isinstance(values, Mapping) else values
        return super().checked(named, what, complete)

    def structural(self, problem: Problem) -> None:
        """Its draws are those of the article, which exist under separation too."""

    def bootstrap(self, problem: Problem) -> Population:
        return _Hinge(problem)


@dataclass(frozen=True)
class HingeLoss(Surface):
    """Minus the loss with its corner rounded. The margins are rows × points + noise."""

    rows: Array
    noise: Array
    softness: float

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        margins = (points @ self.rows.T + self.noise[which]) / self.softness
        wrong = expit(-margins)
        value = self.softness * log_expit(margins).sum(axis=1) - _RIDGE * (points**2).sum(axis=1) / 2
        gradient = wrong @ self.rows - _RIDGE * points
        hessian = -((wrong * (1 - wrong) / self.softness)[:, None] * self.rows.T) @ self.rows - _RIDGE * np.eye(
            points.shape[1]
        )
        return value, (gradient[:, None] @ basis)[:, 0], basis.swapaxes(1, 2) @ hessian @ basis


def least_hinge_loss(rows: Array, noise: Array) -> Array:
    points = np.zeros((len(noise), rows.shape[1]))
    bases = np.tile(np.eye(rows.shape[1]) / np.sqrt(len(rows)), (len(noise), 1, 1))
    for softness in _SOFTNESS:
        peaks = newton_maximise(HingeLoss(rows, noise, softness), points, bases, 30, tolerance=0.01)
        points, bases = peaks.points, peaks.bases
    return points


class _Hinge(Population):
    route, round_trips = "hinge loss", None
    model: Classifier
    likelihood: PredictorLikelihood

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        (self.line,) = self.likelihood.predictors.values()

    @property
    def notes(self) -> list[str]:
        return (
            [] if self.likelihood.peak.rounded[0] else ["The labels are separable, so the limits on one side are open."]
        )

    @cached_property
    def centre(self) -> Parameters:
        peak = self.likelihood.peak
        return self.likelihood.chart.theta(peak.points) if peak.rounded[0] else super().centre

    def draw(self) -> Parameters:
        sample, settings, line = self.problem.sample, self.settings, self.line
        assert sample.covariates is not None
        # The ridge shrinks toward weights of 0, and not toward the chart's origin.
        zero = -np.linalg.lstsq(line.axes, line.origin)[0]
        signed = (2 * sample.low - 1)[:, None] * sample.covariates
        rows, known = signed @ line.axes, signed @ (line.origin + line.axes @ zero)
        sizes = block_sizes(settings.n_draws, sample.n)

        def block(index: int) -> Array:
            return least_hinge_loss(
                rows, known + settings.rng(Stream.POPULATION, index).logistic(size=(sizes[index], len(rows)))
            )

        points = np.concatenate(list(settings.map(block, range(len(sizes)))))
        return self.likelihood.chart.theta(zero + points)

    def contour(self, level: float, target: Target | None) -> Contour:
        """Through the population's own quantile, and never inside the large-sample one."""
        usual = self.large_sample_contour(self.likelihood, level)
        if self.problem.sample.n >= LARGE_SAMPLE:
            return usual
        floor = min(usual.floor, np.quantile(self.likelihood.at(self.draws), 1 - level))
        return Contour(self.likelihood, floor, draws=self.effective_draws)
