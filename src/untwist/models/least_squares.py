"""Least squares, for a model whose values are a location plus a scale × noise.

It takes every censored value as if seen, so it is exact for complete normal values, and otherwise a start.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError
from untwist.families.affine import LOCATION
from untwist.mechanism import Mechanism
from untwist.mechanism.target import Form, Target
from untwist.models.conditional import Conditional
from untwist.population.problem import Problem
from untwist.sample import Sample


def responses(model: Conditional, sample: Sample) -> tuple[Array, Array]:
    """A rough predictor for each row, and how many units it stands for. Censored ones count once, however many."""
    y = model.law.responses(sample, model.sizes(sample.covariates))
    weights = np.where(np.isfinite(y), np.where(sample.observed | sample.interval_censored, sample.counts, 1), 0)
    return np.where(weights > 0, y, 0), weights


def precision(model: Conditional, covariates: Array | None) -> Numbers:
    """The root of each row's weight, by which its scale is divided."""
    return np.sqrt(covariates[..., -1]) if model.encoder.size and covariates is not None else 1.0


def assembled(model: Conditional, slopes: Array, log_scale: Array) -> Parameters:
    """Every parameter as a column, from rows of the free coefficients, and of the log scale if that is free."""
    law: Any = model.law
    theta = {name: np.full((len(slopes), 1), value) for name, value in model.known.items()}
    theta |= dict(zip(model.slopes, slopes.T[:, :, None], strict=True))
    spread = law.assemble(0, np.exp(log_scale)) if model.spread_free else {}
    return theta | {name: value for name, value in spread.items() if name != LOCATION}


def is_location(model: Conditional, target: Target | None) -> bool:
    """Whether a curve of a symmetric law is the regression function itself, whose band need not hold σ too."""
    if target is None or target.form is not Form.QUANTILE:
        return target is not None and target.form is Form.MEAN and not model.law.logged
    return bool((target.points[:, 0] == 0.5).all())


def check_spread(length: float, size: float) -> None:
    """Of residuals and values that have these lengths."""
    if length <= 1e-13 * size:
        raise DataError(
            "The fit passes through every point, so the spread can't be estimated. Add observations, or give it as "
            "known."
        )


class LeastSquares:
    """From the coefficients that were found, the fitted locations, and their slopes in those coefficients.

    `factor` is the triangle of the weighted slopes.
    """

    def __init__(
        self, model: Conditional, sample: Sample, coefficients: Array, fitted: Array, slopes: Array, factor: Array
    ) -> None:
        law: Any = model.law
        (y, weights), root = responses(model, sample), np.reshape(precision(model, sample.covariates), -1)
        self.coefficients, self.fitted, self.freedom = coefficients, fitted, int(weights.sum()) - len(coefficients)
        self.length = float(np.hypot.reduce(np.sqrt(weights) * root * (y - fitted), initial=0))
        # Its columns are independent standard errors of the coefficients, for a scale of 1.
        self.root = np.linalg.inv(factor)
        self.directions = slopes @ self.root * root[:, None]
        self.scale = self.length / np.sqrt(weights.sum()) if model.spread_free else float(law.place(model.known)[1])
        if model.spread_free:
            check_spread(self.length, np.abs(y * root).max() * np.sqrt(len(y)))


class Projected(Mechanism):
    """The statistics are the departure from the fit along each coefficient, and the length of what is left."""

    def __init__(self, model: Conditional, problem: Problem, fit: LeastSquares) -> None:
        sample, likelihood = problem.sample, problem.likelihood
        assert likelihood is not None
        assert sample.covariates is not None
        self.model, self.fit, self.counts = model, fit, sample.counts.astype(int)
        self.covariates = sample.covariates
        self.name, self.parameters, self.known = model.name, model.parameters, model.known
        self.start = {name: column.item() for name, column in likelihood.chart.theta(likelihood.start[None]).items()}

    def explain(self, noise: Array, theta: Parameters) -> Array:
        return self.model.law.quantile(noise, self.model.condition(theta, self.covariates.repeat(self.counts, axis=0)))

    def statistics(self, samples: Array) -> Array:
        directions = self.fit.directions.repeat(self.counts, axis=0)
        departures = self.model.law.working(samples) - self.fit.fitted.repeat(self.counts)
        departures = departures * precision(self.model, self.covariates.repeat(self.counts, axis=0))
        along = departures @ directions
        rest = np.log(np.linalg.norm(departures - along @ directions.T, axis=1, keepdims=True))
        return np.hstack([along, rest]) if self.model.spread_free else along

    def pivotal(self, target: Target) -> bool:
        """The coefficients of a straight line move with the data, as a location does."""
        return bool(self.model.formulas) and self.model.law.pivotal(target)
