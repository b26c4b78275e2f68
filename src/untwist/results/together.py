"""What the methods give for many samples at once: limits, or just the normal score of a value in each one's law.

Each takes a quantity of the fits that stand in for those samples.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from untwist.arrays import Array, Parameters
from untwist.limits import bias_correction, hybrid, modified_root
from untwist.limits.adjustment import MODIFIED_ROOT
from untwist.mechanism.likelihood import Likelihood, Shape
from untwist.mechanism.target import Form
from untwist.models.joint import JointLikelihood
from untwist.population.base import Values
from untwist.population.bootstrap import Bootstrap
from untwist.population.many import Many
from untwist.population.marginal import APPROXIMATE
from untwist.results import melding
from untwist.results.forecast import Forecast
from untwist.results.prediction import predictive_scores
from untwist.results.quantity import Quantity

Manys = Mapping[bytes, Many]  # by the token of the fit that stands in


@dataclass(frozen=True)
class Trial:
    values: Array  # one for all the samples, or some futures for each: (1, 1) or (samples, futures)
    wanted: Array  # whether each sample is to be scored
    tail: float  # a simulated score need only be right about this
    rng: np.random.Generator
    thetas: Mapping[bytes, Parameters] | None  # that make the values true, if the model that is fitted has them


Limits = Callable[[Quantity, Manys, Array], Values | None]
Scores = Callable[[Quantity, Manys, Trial], Array | None]


def own_values(quantity: Quantity, many: Manys, scores: Array) -> Values | None:
    target = quantity.target
    if len(quantity.fits) > 1 or len(target.points) > 1 or not (target.own_law or target.form is Form.FUNCTION):
        return None
    return quantity.population.values_in(many[quantity.fits[0].token], target, scores)


def modified_root_values(quantity: Quantity, many: Manys, scores: Array) -> Values | None:
    if (likelihood := _rounded(quantity, many)) is None:
        return None
    return Values(modified_root.values_at(likelihood, quantity.target, scores), APPROXIMATE, MODIFIED_ROOT)


def modified_root_scores(quantity: Quantity, many: Manys, trial: Trial) -> Array | None:
    if (likelihood := _rounded(quantity, many)) is None or not np.isfinite(value := _free(quantity, trial)):
        return None
    samples = np.flatnonzero(trial.wanted)
    return _among(trial, modified_root.scores_at(likelihood, quantity.target, value, samples))


def hybrid_scores(quantity: Quantity, many: Manys, trial: Trial) -> Array | None:
    likelihood = quantity.population.likelihood
    if likelihood is None or not (quantity.is_function and quantity.target.smooth):
        return None
    if likelihood.tempered.shape < Shape.LEVEL or not np.isfinite(value := _free(quantity, trial)):
        return None
    owns: list[Any] = [fit.population.problem.likelihood for fit in quantity.fits]
    batches = [many[fit.token].batch.of_samples(np.flatnonzero(trial.wanted)) for fit in quantity.fits]
    whole = _joined([own.tempered.of_batch(batch) for own, batch in zip(owns, batches, strict=True)])
    return _among(trial, hybrid.scores_at(likelihood.tempered, whole, quantity.target, value, trial.tail, trial.rng))


def bootstrap_scores(quantity: Quantity, many: Manys, trial: Trial) -> Array | None:
    population, target = quantity.population, quantity.target
    if not (isinstance(population, Bootstrap) and quantity.is_function and target.smooth and population.round_trips):
        return None
    if population.is_irregular or population.solutions.others:
        return None
    own = many[quantity.fits[0].token]
    if not trial.wanted.all():
        own = Many(population, own.batch.of_samples(np.flatnonzero(trial.wanted)))
    return _among(trial, bias_correction.scores_at(own, target, trial.values.item(), trial.tail, trial.rng))


def future_scores(quantity: Quantity, many: Manys, trial: Trial) -> Array | None:
    if quantity.target.form is not Form.NEXT:
        return None
    return predictive_scores(quantity, many[quantity.fits[0].token], trial.values)


def forecast_scores(quantity: Quantity, many: Manys, trial: Trial) -> Array | None:
    return quantity.scores(many[quantity.fits[0].token], trial.values) if isinstance(quantity, Forecast) else None


def _rounded(quantity: Quantity, many: Manys) -> Likelihood | None:
    """Of all the samples, if r* serves the one that stands in."""
    likelihood = quantity.population.likelihood
    if likelihood is None or not quantity.is_function or melding.brackets(quantity):
        return None
    if not modified_root.can_leap(likelihood, quantity.target):
        return None
    return _joined([many[fit.token].likelihood for fit in quantity.fits])


def _joined(parts: list[Any]) -> Likelihood:
    return parts[0] if len(parts) == 1 else JointLikelihood(parts)


def _free(quantity: Quantity, trial: Trial) -> float:
    return float(quantity.target.range.to_unconstrained(trial.values.item()))


def _among(trial: Trial, scores: Array) -> Array:
    whole = np.full((len(trial.wanted), 1), np.nan)
    whole[trial.wanted, 0] = scores
    return whole
