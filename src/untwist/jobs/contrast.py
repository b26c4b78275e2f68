"""Each group against one of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np

from untwist.arrays import Array
from untwist.display.analysis import Analysis
from untwist.display.plots import Overlay
from untwist.errors import DataError, Question, spelled
from untwist.families.affine import Affine
from untwist.jobs.request import Request
from untwist.mechanism import UNIT, Model
from untwist.mechanism.target import Form
from untwist.results.fit import Fit
from untwist.results.interval import limits_table
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.sample import Sample
from untwist.summaries import proportion

Contrast = Literal["difference", "ratio", "odds-ratio"]

_SIGNS = {"difference": "−", "ratio": "/", "odds-ratio": "against"}


def usual_quantity(model: Model) -> str:
    if model.law.discrete and len(model.free) == 1:
        return model.free[0]
    return "median" if not model.free or (isinstance(model, Affine) and model.logged) else "mean"


def compared(
    read: Mapping[str, Sample | DataError],
    fit_to: Callable[..., Fit],
    request: Request,
    contrast: Contrast,
    against: str | None,
    paired: Sequence[str] | None,
) -> Analysis:
    """Every group is needed, so one that can't be analysed stops the comparison."""
    reference, fits = _reference(list(read), against), {}
    for group, sample in read.items():
        try:
            if isinstance(sample, DataError):
                raise sample
            fits[group] = fit_to(sample, group)
        except Question:
            raise
        except DataError as error:
            raise DataError(f"Group {group[:40]!r}: {error}") from None
    samples, model = {group: fit.sample.as_points or fit.sample for group, fit in fits.items()}, fits[reference].model
    queries, drawn, notes = request.queries(model), Overlay(fits), []
    if paired is None:
        rows = _independent(fits, reference, contrast, queries)
    elif model.law.support == UNIT:
        rows = _paired_outcomes(samples, reference, contrast)
    else:
        fits = _within_pairs(samples, reference, contrast, fit_to)
        asked = [query.plain().quantity(fit) for query in queries for fit in fits.values()]
        rows = [each.named(f"{each.name} of {each.fits[0].sample.name}") for each in asked]
    if paired is not None:
        notes.append(f"Rows were paired by {paired[0]!r}." if paired else "Rows were paired in their order.")
    alike, level, side = float(contrast != "difference"), request.level, request.side
    records = [each.interval(level, side).records()[0] | {"p_value": each.p_value(alike, side)} for each in rows]
    notes.append(f"Each p-value tests the value {alike:g}, and agrees with its own limits. None allows for the others.")
    table = limits_table([f"{'Paired c' if paired is not None else 'C'}omparison with {reference}"], records, notes)
    parts = {group: request.analysis(fit) for group, fit in fits.items()}
    return Analysis(None, table, quantity=rows[0], drawn=drawn, parts=parts, asked=rows)


def _reference(groups: Sequence[str], against: str | None) -> str:
    if len(groups) < 2:
        raise DataError(f"--contrast needs two groups or more, and there is only {groups[0]!r}. Check --by.")
    if against is None:
        return groups[0]
    if (reference := spelled(against, groups)) is None:
        raise DataError(
            f"--against is {against[:40]!r}, and that group is empty. Choose from: {', '.join(groups[:9])}."
        )
    return reference


def _independent(
    fits: Mapping[str, Fit], reference: str, contrast: Contrast, queries: Sequence[Query]
) -> list[Quantity]:
    rows = []
    for query in (query.plain() for query in queries):
        if query.content or _is_future(base := query.quantity(fits[reference])):
            raise DataError(f"{query.text} is no property of a group, so it has no contrast. Ask for a quantile.")
        if contrast == "odds-ratio" and not 0 <= base.range.low < base.range.high <= 1:
            raise DataError(f"{base.name} is not a probability, so it has no odds. Use --contrast ratio or difference.")
        for group in (group for group in fits if group != reference):
            other = query.quantity(fits[group])
            value = other - base if contrast == "difference" else other / base
            value = value * (1 - base) / (1 - other) if contrast == "odds-ratio" else value
            name = "odds of " * (contrast == "odds-ratio") + f"{base.name}: {group} {_SIGNS[contrast]} {reference}"
            rows.append(value.named(name))
    return rows


def _is_future(quantity: Quantity) -> bool:
    return not quantity.is_function if quantity.fits[0].model.free else quantity.target.form is Form.NEXT


def _within_pairs(
    samples: Mapping[str, Sample], reference: str, contrast: Contrast, fit_to: Callable[[Sample], Fit]
) -> dict[str, Fit]:
    """For each other group, the model's fit to the difference or the ratio within each pair."""
    if contrast == "odds-ratio":
        raise DataError("An odds ratio is for --model bernoulli. Use --contrast difference or ratio.")
    fits = {}
    for group, (values, base) in _pairs(samples, reference).items():
        if contrast == "ratio":
            samples[reference].refuse(base == 0, lambda _: "the value is 0, so it has no ratio. Use a difference.")
        name = f"{group} {_SIGNS[contrast]} {reference}"
        within, first = values / base if contrast == "ratio" else values - base, samples[reference]
        step = first.resolution if contrast == "difference" or first.resolution == 0 else None
        fits[name] = fit_to(Sample(within, rows=first.rows, resolution=step, rounding="nearest").revised(name=name))
    return fits


def _paired_outcomes(samples: Mapping[str, Sample], reference: str, contrast: Contrast) -> list[Quantity]:
    """Only pairs that disagree tell the groups apart: McNemar (1947), Psychometrika 12, 153–157."""
    rows = []
    for group, (values, base) in _pairs(samples, reference).items():
        gained, lost, both = (int(each.sum()) for each in (values > base, values < base, values * base))
        if not gained + lost:
            raise DataError(f"{group} and {reference} agree in every pair, so nothing tells them apart. Add pairs.")
        gain = proportion(gained, gained + lost)
        if contrast == "odds-ratio":
            value = 1 / (1 / gain - 1)
        elif contrast == "difference":
            value = proportion(gained + lost, len(base)) * (2 * gain - 1)
        else:
            agree = proportion(both, both + gained + lost)
            value = (agree + (1 - agree) * gain) / (agree + (1 - agree) * (1 - gain))
        name = "odds of " * (contrast == "odds-ratio") + f"p: {group} {_SIGNS[contrast]} {reference}"
        rows.append(value.named(name))
    return rows


def _pairs(samples: Mapping[str, Sample], reference: str) -> dict[str, tuple[Array, Array]]:
    """The values of each other group, and the reference's beside them."""
    keys = {group: _keys(sample) for group, sample in samples.items()}
    pairs = {}
    for group in (group for group in samples if group != reference):
        _check_partners(samples[group], keys[group], keys[reference], reference)
        _check_partners(samples[reference], keys[reference], keys[group], group)
        pairs[group] = samples[group].low[[keys[group][key] for key in keys[reference]]], samples[reference].low
    return pairs


def _keys(sample: Sample) -> dict[object, int]:
    """The row of each pair, by its label or else by its place in the group."""
    sample.refuse(
        ~sample.observed | (sample.counts > 1) | (sample.entry is not None),
        lambda _: "a pair takes one plain value, with no censoring, count or entry. Leave out --paired.",
    )
    labels = sample.labels["pair"].tolist() if "pair" in sample.labels else list(range(len(sample.low)))
    rows = {label: row for row, label in enumerate(labels)}
    repeated = np.array([rows[label] != row for row, label in enumerate(labels)])
    sample.refuse(repeated, lambda i: f"the pair {labels[i]!r} has another row in this group. Keep one.")
    return rows


def _check_partners(sample: Sample, own: Mapping[object, int], others: Mapping[object, int], group: str) -> None:
    lone = np.array([key not in others for key in own])
    sample.refuse(lone, lambda _: f"it has no partner in {group!r}. Add that row, or remove this one.")
