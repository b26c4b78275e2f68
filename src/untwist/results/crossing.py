"""The value of a covariate at which a property of the response reaches a given value.

It is one more function of the parameters. Where the slope may be 0 it passes through infinity, so its limits open,
as in Fieller (1954), Journal of the Royal Statistical Society B 16, 175–185.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from untwist.arrays import BLOCK, Array, Numbers, Parameters, in_blocks, rows_of
from untwist.covariates.functions import ABSOLUTE_ZERO
from untwist.errors import MAX_GRID, DataError
from untwist.mechanism import POSITIVE, REAL, Range
from untwist.mechanism.target import Form, Target
from untwist.models.conditional import Conditional
from untwist.numerics.roots import rising_root
from untwist.results.direct import Direct
from untwist.results.fit import Fit
from untwist.results.quantity import Quantity
from untwist.results.queries import quantity_named
from untwist.sample import Sample
from untwist.sample.points import as_points
from untwist.sample.rounding import Rounding

Encoding = Callable[[Array], Array]  # rows of covariates, at values of the unknown on its unconstrained scale


class _Celsius(Range):
    """On the scale of −1/T, along which Arrhenius' law is a straight line."""

    def to_unconstrained(self, value: Numbers) -> Array:
        return -1 / (value - self.low)

    def from_unconstrained(self, free: Numbers) -> Numbers:
        return self.low + np.reciprocal(np.maximum(0 - free, 0))


_DOMAINS = (REAL, _Celsius(ABSOLUTE_ZERO, np.inf), POSITIVE)
_WITHIN, _BEYOND = np.linspace(0, 1, 30), np.sinh(np.linspace(-12, 12, 49))  # the data, in units of their span
_FAR = 30  # such spans, beyond which a spread that varies may overflow
_MOST_DEGREE = 4
_LARGEST_LOG = 60.0  # of an unknown, beyond which a root counts as infinite


def solve(fit: Fit, name: str, given: Mapping[str, Any]) -> Quantity:
    model = fit.model
    if not isinstance(model, Conditional) or (fitted := model.encoder.values.get(str(name))) is None:
        known = model.encoder.values if isinstance(model, Conditional) else {}
        choices = ", ".join(each for each in known if known[each] is not None) or "none"
        raise DataError(f"{str(name)[:40]!r} is not a numeric covariate. Those of this fit are: {choices}.")
    covariates = {*model.encoder.values, *(model.encoder.size.names if model.encoder.size else ())}
    others, asked = {key: given[key] for key in given.keys() & covariates - {name}}, given.keys() - covariates
    if len(asked) != 1 or name in given or any(map(np.ndim, others.values())):
        raise DataError(f"solve needs one of mean=, median= or observed=, and one value of each covariate but {name}.")
    (key,), middle = asked, {**others, name: np.median(fitted)}
    _check_scale(fit.sample, key, given[key])
    if key == "observed":
        if any(name in part.values for part in model.encoder.parts[1:]):
            raise DataError(f"The spread varies with {name}, so that of the readings is unknown. Use weights instead.")
        if (size := model.encoder.size) and not size.names & others.keys():
            raise DataError(
                f"The data have their own {size.kind}, so the readings need theirs. Give it, as in {size.name}=2 "
                f"(--at {size.name}=2)."
            )
        fit, row = _with_readings(fit, model, given[key], middle)
    response = quantity_named(
        fit, ("mean" if model.law.discrete else "median") if key == "observed" else key, fit.at(**middle)
    )
    if (
        not isinstance(response, Direct)
        or response.target.form in (Form.PARAMETER, Form.NEXT)
        or not response.target.smooth
    ):
        raise DataError(f"{name} can't be solved for {key}. Use mean=, or for continuous values median= or B10=.")
    target = response.target

    def level(theta: Parameters, rows: Array) -> Array:
        """The response on its unconstrained scale, at a row of covariates for each row of theta, or one for all."""
        points = np.column_stack([np.full(len(rows), target.argument), rows])
        return target.to_unconstrained(theta, points[:, None] if len(rows) > 1 else points)

    if key == "observed":
        values, label = np.zeros(()), f"{name} of the readings"
    else:
        values = as_points(given[key], key)
        label = f"{name} for {key}" + (f" {values:g}" if not values.ndim else "")
        if not np.isfinite(target.range.to_unconstrained(values)).all():
            raise DataError(f"{key} must lie between {target.range.low:g} and {target.range.high:g}. Correct it.")

    def rows_at(span: Range, u: Array) -> Array:
        return in_blocks(
            lambda part: fit.model.encode({**others, name: span.from_unconstrained(part)}), u, BLOCK // MAX_GRID + 1
        )

    span, ends, rows = _domain(
        name, fitted, rows_at, lambda rows: level(rows_of(fit.population.centre, np.zeros(len(rows), int)), rows)
    )

    def root(theta: Parameters, points: Array) -> Array:
        wanted = level(theta, row[None]) if key == "observed" else target.range.to_unconstrained(points[..., 0])
        return _root(level, theta, wanted, rows, ends, _LARGEST_LOG if span == POSITIVE else np.inf)

    crossing = Target(label, Form.FUNCTION, root, REAL, values.reshape(-1, 1))
    return span.from_unconstrained(Direct(fit, crossing, values.shape, values if values.ndim else None)).named(label)


def _check_scale(sample: Sample, key: str, wanted: Any) -> None:
    """The response is a function of a column, so values must not look like those of the column itself."""
    if sample.column is None or not (key == "observed" or re.fullmatch(r"mean|median|[bB][\d.]+|quantile.*", key)):
        return
    (name, *raw), own = sample.column, (sample.as_points or sample).low
    values = np.ravel(
        np.where(np.isfinite(wanted.low), wanted.low, wanted.high)
        if isinstance(wanted, Sample)
        else as_points(wanted, key)
    )
    off_raw, off_own = (np.abs(values - np.clip(values, *ends)) for ends in (raw, (own.min(), own.max())))
    if (mistaken := off_raw < off_own).any():
        raise DataError(
            f"{key} is {values[mistaken][0]:g}, which looks like {name}, but the response is {sample.name}. Give it on "
            f"that scale. To work in {name} itself, leave it plain and choose a family such as lognormal."
        )


def _with_readings(fit: Fit, model: Conditional, readings: Any, place: Mapping[str, Any]) -> tuple[Fit, Array]:
    """They join the data at any place, with a coefficient of their own, and so add to what is known of the spread."""
    model, old = model.shifted(), fit.sample.as_points or fit.sample
    column, row = model.encoder.parts[0].covariates.shape[1], model.encode(place)
    row[column] = 1
    assert old.covariates is not None
    try:
        new = readings if isinstance(readings, Sample) else Sample(readings)
        if new.rounding != "nearest" and not new.resolution:
            raise DataError(f"they were rounded {new.rounding}. Give their resolution.")
        new = new.rounded(Rounding(new.resolution, new.rounding)) if new.resolution else new
        covariates = np.vstack([np.insert(old.covariates, column, 0, axis=1), np.tile(row, (len(new.low), 1))])
        both = fit.of(
            model, old.joined(new, model.law.support.low).revised(covariates=covariates), fit.settings, "auto"
        )
    except DataError as error:
        raise DataError(f"With the readings after the data: {error}") from error
    both.origin = fit.origin
    return both, row


def _domain(
    name: str, fitted: Array, rows_at: Callable[[Range, Array], Array], typical: Callable[[Array], Array]
) -> tuple[Range, Array, Encoding]:
    """A range on which the formula is a polynomial, or else monotone, or else defined, and the data's ends in it."""

    def monotone(levels: Array) -> bool:
        rises = np.diff(levels[np.isfinite(levels)])
        return not ((rises > 1e-9 * np.abs(rises).max()).any() and (rises < -1e-9 * np.abs(rises).max()).any())

    found = []
    for span in (span for span in _DOMAINS if fitted.min() >= span.low and np.ptp(fitted[fitted > span.low]) > 0):
        ends = span.to_unconstrained(np.array([fitted[fitted > span.low].min(), fitted.max()]))
        grid = ends.mean() + np.ptp(ends) * _BEYOND
        grid = (
            grid if span == REAL else grid[(np.abs(grid - ends.mean()) < 20) & (span.from_unconstrained(grid) < np.inf)]
        )
        with suppress(DataError):
            levels = typical(rows := rows_at(span, grid))[:, 0]
            if not np.isnan(levels[np.abs(grid - ends.mean()) < _FAR * np.ptp(ends)]).any() and monotone(
                typical(rows_at(span, ends[0] + np.ptp(ends) * _WITHIN))[:, 0]
            ):
                quick = _polynomial(partial(rows_at, span), ends, grid, rows)
                found.append(((not quick, not monotone(levels)), span, ends, quick or partial(rows_at, span)))
    if not found:
        raise DataError(f"The fitted response turns, or is undefined, along {name}. Fit a part where it is monotone.")
    return min(found, key=lambda each: each[0])[1:]


def _polynomial(rows_at: Encoding, ends: Array, grid: Array, rows: Array) -> Encoding | None:
    """A formula is slow to evaluate, and most are polynomials in the unknown or its logarithm."""

    def polynomial(coefficients: Array, u: Array) -> Array:
        return np.vander((u - ends[0]) / np.ptp(ends), len(coefficients)) @ coefficients

    for degree in range(1, _MOST_DEGREE + 1):
        shares = np.linspace(0, 1, degree + 1)
        coefficients = np.linalg.solve(np.vander(shares), rows_at(ends[0] + np.ptp(ends) * shares))
        coefficients[np.abs(coefficients) < 1e-12 * np.abs(coefficients).max(axis=0)] = 0
        if np.allclose(polynomial(coefficients, grid), rows, 1e-9, 1e-9 * np.abs(coefficients[:-1]).max()):
            return partial(polynomial, coefficients)
    return None


def _root(
    level: Callable[[Parameters, Array], Array],
    theta: Parameters,
    wanted: Array,
    rows: Encoding,
    ends: Array,
    reach: float,
) -> Array:
    """In units in which the chord across the data rises from 0 to 1. On a straight line, the chord is the answer."""
    first, last = (level(theta, each[None]) for each in rows(ends))
    chord = (wanted - first) / (last - first)
    shares, owners = chord.flatten(), np.arange(len(chord)).repeat(chord.shape[1])
    window = (np.array([-reach, reach]) - ends[0]) / np.ptp(ends)
    inside = np.flatnonzero(np.isfinite(shares))

    def excess(x: Array, which: Array) -> Array:
        own = owners[inside[which]]
        reached = level(rows_of(theta, own), rows(ends[0] + np.ptp(ends) * x)) - first[own]
        return (reached / (last - first)[own])[:, 0] - chord.flat[inside[which]]

    if inside.size:
        probes = np.r_[shares[inside].clip(*window)]
        off = excess(probes, np.arange(len(inside))) - (probes - shares[inside])
        inside = inside[~(np.abs(off) < 1e-9 * (1 + np.abs(probes)))]
        shares[inside] = rising_root(excess, shares[inside].clip(0, 1), 0.1, tuple(window), 1e-12)
    return ends[0] + np.ptp(ends) * shares.reshape(chord.shape)
