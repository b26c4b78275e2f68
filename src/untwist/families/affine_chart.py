"""Coordinates for the likelihood of a location, a scale and a form, and where to start in them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from untwist.arrays import Array, Numbers, Parameters, finite_or_zero
from untwist.mechanism.likelihood import Chart
from untwist.sample import Sample
from untwist.sample.batch import Batch

if TYPE_CHECKING:
    from untwist.families.affine import Affine


def chart(model: Affine, sample: Sample) -> Chart:
    """The location is measured from the middle of the failures in units of the scale, which straightens ridges."""
    anchor, start, basis = _origins(model, sample)
    theta = partial(_theta, model, anchor)

    def log_jacobian(points: Array) -> Array:
        return log_volume(model, sample, theta(points)) if model.forms else _log_scale(model, points)

    return Chart(theta, start, basis, log_jacobian)


def _log_scale(model: Affine, points: Array) -> Array:
    """The Jacobian, unless there is a form, whose own depends on the sample."""
    if model.forms:
        return np.full(len(points), np.nan)
    return points[:, 1] if model.location_free and model.scale_free else 0 * points[:, 0]


def charts(model: Affine, batch: Batch) -> Chart:
    anchors, starts, bases = _origins(model, batch)
    return Chart(
        partial(_theta, model, anchors[0]),
        starts,
        bases,
        partial(_log_scale, model),
        theta_of_samples=lambda points, samples: _theta(model, anchors[samples, None], points),
    )


def _theta(model: Affine, anchor: Numbers, points: Array) -> Parameters:
    columns, forms = points.T[:, :, None], model.forms
    values = {name: np.full((len(points), 1), value) for name, value in model.known.items()}
    values |= {name: model.parameters[name].from_unconstrained(columns[i - len(forms)]) for i, name in enumerate(forms)}
    location, scale = (0, 0) if model.location_free and model.scale_free else model.place(dict(model.known))
    sigma = np.exp(columns[int(model.location_free)]) if model.scale_free else scale
    mu = anchor + sigma * model.standard.offset(columns[0], values) if model.location_free else location
    return values | model.assemble(mu, sigma)


def _origins(model: Affine, rows: Sample | Batch) -> tuple[Array, Array, Array]:
    """For each sample, the anchor of its location, a start, and a basis."""
    anchor, spread, share, seen = rough(model, rows)
    location, scale = model.place(dict(model.known))
    guess = {**model.standard.guess(spread / scale), **model.known}
    low, high, at_anchor = model.standard.quantile(np.array([0.16 + 0 * share, 0.84 + 0 * share, share]), guess)
    if model.location_free:
        zero, one = (model.standard.offset(v, guess) for v in (0.0, 1.0))
        start = [(-at_anchor - zero) / (one - zero), np.log(2 * spread / (high - low))][: 1 + model.scale_free]
    else:
        start = [np.log(np.hypot(anchor - location, spread) / np.hypot(low, high))][: model.scale_free]
    start += [model.parameters[name].to_unconstrained(guess[name]) + 0 * share for name in model.forms]
    return anchor, np.array(start).T, np.multiply.outer(np.maximum(seen, 1) ** -0.5, np.eye(len(start)))


def log_volume(model: Affine, sample: Sample, theta: Parameters) -> Array:
    """How far the data move with the chart's coordinates at fixed noise (Hannig)."""
    z = model.standardised(np.where(np.isfinite(sample.high), sample.high, sample.low), theta)
    moves = [np.ones_like(z)] * model.location_free + [z] * model.scale_free
    moves += [model.standard.form_slopes(z, theta, name, model.parameters[name]) for name in model.forms]
    slopes = finite_or_zero(np.stack(np.broadcast_arrays(*moves), axis=1))
    volume = np.linalg.slogdet((slopes * sample.counts) @ slopes.swapaxes(1, 2))[1] / 2
    return volume + len(moves) * np.log(np.ravel(model.place(theta)[1]))


def rough(model: Affine, rows: Sample | Batch) -> tuple[Array, Array, Array, Array]:
    """Of each sample's informative units: their middle and spread, the share of all below that, and their number."""
    low, high, y = model.working(rows.low), model.working(rows.high), model.middles(rows)
    used, informative = rows.counts > 0, rows.counts * np.isfinite(high - low)
    seen = informative.sum(axis=-1)
    counts = np.where(seen[..., None] > 0, informative, rows.counts * np.isfinite(y))
    weights = counts / counts.sum(axis=-1, keepdims=True)
    latest, earliest = low.max(-1, where=used, initial=-np.inf), high.min(-1, where=used, initial=np.inf)
    # If they meet, the likelihood rises as the scale shrinks about that value.
    middle = np.where(latest == earliest, latest, (weights * y).sum(axis=-1, where=counts > 0))
    ends = np.array([low, high])
    counted = {"axis": (0, -1), "where": used & np.isfinite(ends)}
    extent = ends.max(initial=-np.inf, **counted) - ends.min(initial=np.inf, **counted)
    extent = np.where(extent > 0, extent, np.abs(middle) + (middle == 0))
    spread = extent * np.sqrt((weights * ((y.T - middle) / extent).T ** 2).sum(axis=-1, where=counts > 0))
    below = (rows.counts * (rows.low == -np.inf)).sum(axis=-1) + seen / 2
    return middle[()], np.maximum(spread, extent / 20), (below + 0.25) / (rows.counts.sum(axis=-1) + 0.5), seen
