"""What must be settled before limits on lives can be signed."""

from __future__ import annotations

from contextlib import suppress
from typing import TypeVar

from untwist.errors import Answer, DataError, Question
from untwist.mechanism.likelihood import Shape
from untwist.population.problem import Problem
from untwist.results.fit import Fit
from untwist.sample.lives import are_lives
from untwist.sample.rounding import has_ties

AnyFit = TypeVar("AnyFit", bound=Fit)
_MOST_SHIFT = 2.0  # standard errors, which is half of the width of an interval
_DIRECTIONS = {
    "up": "each failure was noted at the end of its step, as returns by month are",
    "nearest": "each value was rounded to the nearest step",
    "down": "each is a count of whole steps that had passed",
}


def settled(fit: AnyFit, family: object) -> AnyFit:
    """The fit, unless its file may mark survivors, or the direction of its rounding matters and is not known."""
    sample = fit.sample.as_points or fit.sample
    if (
        fit.model.law.discrete
        or not fit.model.free
        or not are_lives(sample.name, family if isinstance(family, str) else "")
    ):
        return fit
    if sample.unsettled:
        raise sample.unsettled
    seen = sample.observed
    if not (
        sample.rounding_is_assumed
        and not sample.column
        and sample.low.ndim == 1
        and has_ties(sample.low[seen], sample.counts[seen])
    ):
        return fit
    nearest, step, fall = fit.population.problem.likelihood, 0.0, 0.0
    with suppress(DataError):  # values that can't have been rounded up leave no doubt
        up = fit.model.admit(sample.revised(rounding="up"))
        other = Problem(fit.model, up, fit.settings).likelihood
        if up.gauge and nearest and other and min(nearest.shape, other.shape) >= Shape.CROWDED:
            step, fall = up.gauge.step, other.peak.heights[0] - other.at(nearest.chart.theta(nearest.peak.points))[0]
    if 2 * fall > _MOST_SHIFT**2:
        raise Question(
            f"The lives were recorded in steps of {step:.6g}, and the direction of that rounding moves the limits by "
            "much of their width.",
            [Answer(words, {"rounding": way}) for way, words in _DIRECTIONS.items()],
            sample.name or None,
        )
    return fit
