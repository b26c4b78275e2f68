"""Limits for any smooth function of the parameters, by twisting a statistic made for it.

The statistic is the modified likelihood root r* = r + log(q/r)/r, which is standard normal to a high order.
Barndorff-Nielsen (1986), Biometrika 73, 307–322.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from untwist.arrays import Array
from untwist.limits.adjustment import MODIFIED_ROOT, adjustments, modified_scores, steady
from untwist.limits.leaps import Traces
from untwist.limits.profile import TargetSurface, strays, within
from untwist.limits.profile_law import NEAR, RADII, Trace, followed, profile_law
from untwist.mechanism.likelihood import Likelihood, Shape
from untwist.mechanism.target import Target
from untwist.numerics.constrained import Constrained
from untwist.numerics.contour import tangencies_at
from untwist.numerics.surface import newton_maximise
from untwist.population.marginal import Marginal

_FEW_RADII = np.array([1.8, 5.4])  # enough where the likelihood is all but quadratic
_MANY_PARAMETERS = 40  # each contour is then costly, and every other one gives three digits
_TABLE = 193  # scores at which a law is tabled, closely enough to be taken as linear between them
_AT_ONCE = 8000  # traces, times the cube of the number of parameters, which is what their stencils grow with
_HELD_STEPS, _HELD_TOLERANCE = 15, 0.01  # of Newton's method with the target held
_LEAST_ROOT, _MOST_CORRECTION = 0.1, 3.0  # nearer the peak it is a ratio of two small numbers, and larger it is wild
_LEAST_ADJUSTED = 1.5  # the root on each side out to which the adjustment must be known


def modified_root(likelihood: Likelihood, target: Target) -> list[Marginal | None]:
    """The law that r* gives each point of the target, or None where it can't be trusted.

    Leaps serve all the points at once. Where they don't vouch for the usual levels, the profile is followed.
    """
    parts = [target.part(index) for index in range(len(target.points))]
    if likelihood.shape is Shape.LEVEL:
        rests = map(likelihood.without_runaways, parts)
        return [modified_root(rest, part)[0] if rest else None for rest, part in zip(rests, parts, strict=True)]
    if likelihood.shape < Shape.ROUNDED or likelihood.canonical_parameter is None:
        return [None] * len(parts)
    traces = _leapt(likelihood, target) if can_leap(likelihood, target) else [None] * len(parts)
    return [_law(likelihood, part, trace) for part, trace in zip(parts, traces, strict=True)]


def can_leap(likelihood: Likelihood, target: Target) -> bool:
    plain = target.smooth and likelihood.shape >= Shape.ROUNDED and likelihood.canonical_parameter is not None
    return plain and not within(likelihood, _near_radii(likelihood)[-1])


def values_at(likelihood: Likelihood, target: Target, scores: Array) -> Array:
    """The target's values (samples, points, scores), as `modified_root` would give them by leaps, or else NaN."""
    values = np.full((len(likelihood.peak.found), len(target.points), len(scores)), np.nan)
    for traces in _traces(likelihood, target):
        values[traces.function.samples, traces.function.parts] = traces.at(scores)
    return target.range.from_unconstrained(values)


def scores_at(likelihood: Likelihood, target: Target, value: float, samples: Array) -> Array:
    """r* at one value, on the target's unconstrained scale, in samples with a rounded peak. NaN if it is unsteady."""
    peak, own, every = likelihood.peak.of(samples), likelihood.of(samples), np.arange(len(samples))
    function = TargetSurface(likelihood, target, np.ones(len(samples)), 0 * samples, samples)
    signs = np.sign(value - function.values(peak.points[:, None], every)[:, 0])
    level_set = Constrained(own, function, np.full(len(samples), value))
    held = newton_maximise(level_set, peak.points, peak.bases, _HELD_STEPS, _HELD_TOLERANCE)
    touched = tangencies_at(own, replace(function, signs=signs), held)
    roots = signs * np.sqrt(2 * np.maximum(peak.heights - own.values(held.points[:, None], every)[:, 0], 0))
    corrections = adjustments(likelihood, samples, touched, roots[:, None])[:, 0]
    if (at_peak := np.abs(roots) < _LEAST_ROOT).any() and np.isfinite(corrections[~at_peak]).any():
        corrections[at_peak] = np.nanmedian(corrections[~at_peak])
    return np.where(held.found & (np.abs(corrections) < _MOST_CORRECTION), roots + corrections, np.nan)


def _law(likelihood: Likelihood, target: Target, leapt: Trace | None) -> Marginal | None:
    if leapt is None and target.smooth and not likelihood.regular:  # an edge is nearer than it seemed
        return None
    if (near := leapt or _followed(likelihood, target, NEAR)) is None:
        return None
    # Many nuisance parameters shift every score one way, and the contours must reach that much further.
    radius = RADII[-1] + max(NEAR + 0.3 - min(-near.scores[0], near.scores[-1]), 0)
    return profile_law(target, near, lambda: _followed(likelihood, target, radius), MODIFIED_ROOT)


def _followed(likelihood: Likelihood, target: Target, radius: float) -> Trace | None:
    profile, leaps = followed(likelihood, target, radius)
    assert leaps is not None
    known = steady(leaps.roots, leaps.corrections[0])
    nodes, corrections = leaps.roots[known], leaps.corrections[0, known]
    if not nodes.size or min(-nodes[0], nodes[-1]) < _LEAST_ADJUSTED:
        return None
    if not target.smooth and not profile.poles.any() and (profile.may_be_kinked or strays(likelihood, target, profile)):
        return None
    return Trace.of(profile, modified_scores(profile.roots, nodes, corrections))


def _near_radii(likelihood: Likelihood) -> Array:
    if likelihood.shape is Shape.QUADRATIC:
        return _FEW_RADII
    return RADII[RADII < NEAR][1::2] if likelihood.peak.points.shape[1] > _MANY_PARAMETERS else RADII[RADII < NEAR]


def _traces(likelihood: Likelihood, target: Target) -> Iterator[Traces]:
    """Of each point of the target, in each sample that has a peak."""
    samples, parts = np.nonzero(likelihood.peak.found[:, None].repeat(len(target.points), axis=1))
    step = max(1, _AT_ONCE // likelihood.peak.points.shape[1] ** 3)
    for block in (slice(start, start + step) for start in range(0, len(parts), step)):
        function = TargetSurface(likelihood, target, np.ones(len(parts[block])), parts[block], samples[block])
        yield Traces.of(function, _near_radii(likelihood))


def _leapt(likelihood: Likelihood, target: Target) -> Iterator[Trace | None]:
    for traces in _traces(likelihood, target):
        scores = np.linspace(traces.span[:, 0], traces.span[:, 1], _TABLE, axis=1)
        values = traces.at(scores)
        rising = np.diff(values).min(axis=1) >= 0
        yield from (Trace(z, x) if fine else None for z, x, fine in zip(scores, values, rising, strict=True))
