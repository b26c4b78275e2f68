"""The one list of methods. A quantity's limits and p-values, in one sample or many, come from the first that applies.

What none can vouch for is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array
from untwist.limits import hybrid, modified_root
from untwist.limits.bias_correction import bias_corrected
from untwist.limits.profile import cloud, has_kink, value_at
from untwist.limits.profile_law import NEAR, RADII, followed, lost
from untwist.mechanism.likelihood import Likelihood, Shape
from untwist.mechanism.target import Form, Target
from untwist.models.components import Components
from untwist.population.base import Values
from untwist.population.laws import point
from untwist.population.marginal import APPROXIMATE, CONSERVATIVE, EXACT, Marginal
from untwist.results import melding, together
from untwist.results.direct import Direct
from untwist.results.expression import Expression
from untwist.results.forecast import Forecast
from untwist.results.prediction import predictive
from untwist.results.quantity import Quantity
from untwist.results.series import Series
from untwist.results.together import Manys

Laws = Callable[[Quantity, list[int]], Sequence[Marginal | None]]  # at these points, with None where it doesn't apply


@dataclass(frozen=True)
class Method:
    label: str
    guarantee: str  # the strongest that it can carry
    when: str
    laws: Laws
    # For many samples at once: their limits, and the score at a value, which costs less. None if it doesn't apply.
    values: together.Limits | None = None
    scores: together.Scores | None = None


def _pointwise(law: Callable[[Quantity, int], Marginal | None]) -> Laws:
    return lambda quantity, points: [law(quantity, index) for index in points]


def _of_target(law: Callable[[Quantity, Target], Marginal | None]) -> Laws:
    """For a method that needs a function of the parameters."""
    return _pointwise(
        lambda quantity, index: law(quantity, quantity.target.part(index)) if quantity.is_function else None
    )


def _through_base(quantity: Quantity, index: int) -> Marginal | None:
    if not isinstance(quantity, Expression) or (base := quantity.base) is None:
        return None
    return base.marginals[quantity.points(base, index)].through(partial(quantity.of_base, index), quantity.monotone)


def _through_base_values(quantity: Quantity, many: Manys, scores: Array) -> Values | None:
    if not (isinstance(quantity, Expression) and quantity.base is not None and quantity.monotone):
        return None
    if (found := values_in(quantity.base, many, scores)) is None:
        return None
    index = np.arange(len(quantity.target.points))
    mapped = quantity.of_base(index[:, None], found.numbers[:, quantity.points(quantity.base, index)])
    return found._replace(numbers=np.where(np.isnan(mapped).any(axis=-1, keepdims=True), np.nan, np.sort(mapped)))


def _through_base_scores(quantity: Quantity, many: Manys, trial: together.Trial) -> Array | None:
    """A monotone function misses when its base does."""
    if not (isinstance(quantity, Expression) and quantity.base is not None and quantity.monotone):
        return None
    if quantity.base.shape or not quantity.is_function or trial.thetas is None:
        return None
    value = quantity.base.evaluate(trial.thetas, np.zeros(1, int)).item()
    step = np.diff(quantity.of_base(0, value + (abs(value) or 1) * np.array([-1e-6, 1e-6]))).item()
    found = scores_in(quantity.base, many, replace(trial, values=np.array([[value]]))) if abs(step) > 0 else None
    return None if found is None else np.sign(step) * found


def _extreme_values(quantity: Quantity, many: Manys, scores: Array) -> Values | None:
    if not isinstance(quantity, Expression) or not quantity.rivals or not quantity.is_function or quantity.shape:
        return None
    shared = -ndtri(ndtr(-scores[-1]) / np.arange(1, len(quantity.rivals) + 1))
    found = [each for rival in quantity.rivals if (each := values_in(rival, many, np.r_[-shared[::-1], 0, shared]))]
    if len(found) < len(quantity.rivals):
        return None
    values = melding.extreme_of_many(np.array([each.numbers[:, 0] for each in found]), quantity.function is np.maximum)
    return Values(values[:, None], APPROXIMATE, melding.EXTREME) if len(scores) == 3 else None


def _series(quantity: Quantity, index: int) -> Marginal | None:
    return quantity.from_parts(index) if isinstance(quantity, Series) else None


def _forecast(quantity: Quantity, points: list[int]) -> Sequence[Marginal | None]:
    return quantity.mixtures() if isinstance(quantity, Forecast) else [None] * len(points)


def _exact(quantity: Quantity, index: int) -> Marginal | None:
    target = quantity.target.part(index)
    return quantity.population.exact(target) if target.own_law or target.form is Form.FUNCTION else None


def _strata(quantity: Quantity, index: int) -> Marginal | None:
    population, target = quantity.population, quantity.target.part(index)
    applies = target.own_law or target.form is Form.FUNCTION
    return population.law(target) if isinstance(population, Components) and applies else None


def _one_parameter(quantity: Quantity, target: Target) -> Marginal | None:
    fit, model = quantity.fits[0], quantity.population.model
    used = [name for name in model.free if target.uses is None or name in target.uses]
    if len(used) != 1 or target.form is Form.PARAMETER:
        return None
    (name,), span = used, model.parameters[used[0]]
    others = {other: quantity.population.centre[other] for other in model.free if other != name}

    def at(value: Array) -> Array:
        return target(model.columns({**others, name: value})).reshape(np.shape(value))

    def function(value: Array) -> Array:
        """At the very end of the range a formula may give 0 × ∞, where its limit is wanted."""
        if not (undefined := np.isnan(result := at(value))).any():
            return result
        inside = span.from_unconstrained(np.clip(span.to_unconstrained(value), -300, 300))
        return np.where(undefined, at(inside), result)

    return fit[name].marginals[0].through(function, model.monotone(target))


def _single_index(quantity: Quantity, target: Target) -> Marginal | None:
    if (index := quantity.population.model.index(target)) is None:
        return None
    return Direct(quantity.fits[0], index[0]).marginals[0].mapped(index[1], rising=True)


def _modified_root(quantity: Quantity, points: list[int]) -> Sequence[Marginal | None]:
    if not quantity.is_function or (likelihood := quantity.population.likelihood) is None:
        return [None] * len(points)
    target, laws = quantity.target, []
    for index, law in zip(points, modified_root.modified_root(likelihood, target.parts(points)), strict=True):
        # A kink beside the profile biases it too, and round trips can measure that. A pole has opened the limits.
        suspect = law and not (target.smooth or law.test) and has_kink(likelihood, target.part(index))
        if suspect and quantity.population.round_trips:
            law = None
        laws.append(law and melding.no_closer_than_brackets(quantity, law, target.part(index)))
    return laws


def _bias_corrected(quantity: Quantity, target: Target) -> Marginal | None:
    likelihood = quantity.population.likelihood
    has_top = likelihood is not None and likelihood.shape >= Shape.LEVEL
    if has_top and (target.smooth or followed(likelihood, target, NEAR)[0].poles.any()):  # type: ignore[arg-type]
        return None
    return bias_corrected(quantity.population, target)


def _constant(quantity: Quantity, target: Target) -> Marginal | None:
    if (likelihood := quantity.population.likelihood) is None:
        return None
    points = cloud(likelihood := likelihood.tempered, RADII[-1])
    for some in (points[:10], points):  # a few rule out most quantities
        values = value_at(likelihood, target, some[np.isfinite(likelihood(some))])
        if (values != values[:1]).any():
            return None
    if not values.size:
        return None
    return Marginal.of(point(float(target.range.from_unconstrained(values[0]))), APPROXIMATE, "constant")


def _likelihood_root(quantity: Quantity, target: Target) -> Marginal | None:
    likelihood = quantity.population.likelihood
    return hybrid.likelihood_root(likelihood, target) if likelihood and _has_no_steps(likelihood, target) else None


def _hybrid(quantity: Quantity, target: Target) -> Marginal | None:
    likelihood, settings = quantity.population.likelihood, quantity.population.settings
    return (
        hybrid.hybrid_resampling(likelihood, target, settings)
        if likelihood and _has_no_steps(likelihood, target)
        else None
    )


def _has_no_steps(likelihood: Likelihood, target: Target) -> bool:
    return target.smooth or len(np.unique(value_at(likelihood.tempered, target, cloud(likelihood.tempered, 1)))) > 900


def _percentiles(quantity: Quantity, target: Target) -> Marginal | None:
    population = quantity.population
    likelihood = population.likelihood
    if len(quantity.fits) > 1 or (likelihood is not None and (target.smooth or likelihood.shape < Shape.LEVEL)):
        return None
    return population.percentiles(target)


METHODS = [
    Method(
        "function of one quantity",
        EXACT,
        "Arithmetic on one quantity and plain numbers. It keeps the label, and if monotone the guarantee",
        _pointwise(_through_base),
        _through_base_values,
        _through_base_scores,
    ),
    Method(
        "Lindstrom–Madden, variance recovery",
        APPROXIMATE,
        "A series of parts that were tested by counting, or of more than a dozen parts",
        _pointwise(_series),
    ),
    Method(
        "intersection–union",
        APPROXIMATE,
        "The least or the greatest of several quantities, as Ppk is",
        _pointwise(melding.extreme),
        _extreme_values,
    ),
    Method("mixture of binomials", APPROXIMATE, "A forecast", _forecast, scores=together.forecast_scores),
    Method(
        "twisting, structural, bootstrap, beta product",
        EXACT,
        "The quantity is a pivot, or a linear combination in a normal linear model. Counts give a conservative bracket",
        _pointwise(_exact),
        together.own_values,
    ),
    Method(
        "twisting, generalised pivot, variance recovery",
        EXACT,
        "Random factors, from one χ² equation for each",
        _pointwise(_strata),
        together.own_values,
    ),
    Method(
        "predictive draws",
        EXACT,
        "A future value. It is labelled by the route",
        _pointwise(predictive),
        scores=together.future_scores,
    ),
    Method(
        "function of one parameter",
        EXACT,
        "It keeps that parameter's label, and its guarantee if theory makes it monotone",
        _of_target(_one_parameter),
    ),
    Method(
        "function of a predictor",
        CONSERVATIVE,
        "A quantile of counts in a regression. It keeps the predictor's label",
        _of_target(_single_index),
    ),
    Method("melded brackets", APPROXIMATE, "Two proportions or rates are compared", _pointwise(melding.compared)),
    Method(
        "modified likelihood root",
        APPROXIMATE,
        "The likelihood has a rounded peak, enough units for each parameter, and no edge nearby",
        _modified_root,
        together.modified_root_values,
        together.modified_root_scores,
    ),
    Method(
        "bias-corrected",
        APPROXIMATE,
        "The master equations can be solved, and there is no likelihood, or an edge, or a kink in the quantity",
        _of_target(_bias_corrected),
        scores=together.bootstrap_scores,
    ),
    Method(
        "constant", APPROXIMATE, "It is the same for every plausible parameter, as `sf(0)` is", _of_target(_constant)
    ),
    Method(
        "likelihood root",
        APPROXIMATE,
        "There are 500 units for each parameter, and no edge nearby",
        _of_target(_likelihood_root),
    ),
    Method(
        "hybrid resampling",
        APPROXIMATE,
        "Any other likelihood that has a top",
        _of_target(_hybrid),
        scores=together.hybrid_scores,
    ),
    Method(
        "melded",
        APPROXIMATE,
        "Several fits that have no joint likelihood, or a future value or a step among them",
        _pointwise(melding.melded),
    ),
    Method(
        "percentiles",
        APPROXIMATE,
        "A bootstrap with no bias to speak of, or a quantity that moves in steps. It is labelled by the route",
        _of_target(_percentiles),
    ),
]


def marginals(quantity: Quantity) -> list[Marginal]:
    """The law at each point."""
    laws: dict[int, Marginal] = {}
    every = range(len(quantity.target.points))
    for method in METHODS:
        if left := [index for index in every if index not in laws]:
            laws |= {index: law for index, law in zip(left, method.laws(quantity, left), strict=True) if law}
    if len(laws) < len(every):
        raise lost(quantity.target, quantity.population.model.remedy)
    return [laws[index] for index in every]


def values_in(quantity: Quantity, many: Manys, scores: Array) -> Values | None:
    """By the method that serves the quantity itself. The normal scores rise, symmetrically about 0."""
    for method in METHODS:
        found = method.values(quantity, many, scores) if method.values else None
        if found or method.laws is _modified_root or _serves(method, quantity):
            return found
    return None


def scores_in(quantity: Quantity, many: Manys, trial: together.Trial) -> Array | None:
    """Of the trial's values in each sample. One that r* can't vouch for goes on to simulation, as it would alone."""
    found = None
    for method in METHODS:
        if (own := method.scores(quantity, many, trial) if method.scores else None) is not None:
            found = own if found is None else np.where(np.isnan(found), own, found)
            if method.laws is not _modified_root or not (left := trial.wanted & np.isnan(found[:, 0])).any():
                break
            trial = replace(trial, wanted=left)
        elif found is None and _serves(method, quantity):
            break
    return found


def _serves(method: Method, quantity: Quantity) -> bool:
    return any(method.laws(quantity, [0]))
