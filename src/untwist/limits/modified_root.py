"""Limits for any smooth function of the parameters, by twisting a statistic made for it.

The statistic is the modified likelihood root r* = r + log(q/r)/r, which is standard normal to a high order.
Barndorff-Nielsen (1986), Biometrika 73, 307–322.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Numbers
from untwist.errors import DataError
from untwist.limits.adjustment import MODIFIED_ROOT, normal_scores
from untwist.limits.hybrid import HYBRID, Calibration, calibration
from untwist.limits.profile import Signed, has_kink, strays, whole_profile, within
from untwist.limits.separation import SEPARATION, separation_scores
from untwist.limits.traces import USUAL, Traces, leaps
from untwist.mechanism.likelihood import Likelihood
from untwist.mechanism.target import Target
from untwist.numerics.continuation import Ending
from untwist.population.base import Population
from untwist.population.laws import Law, tabulated
from untwist.population.marginal import APPROXIMATE, Marginal
from untwist.population.settings import Settings

_RADII = np.array([0.3, 0.9, 1.5, 2.1, 2.7, 3.4, 4.2, 5.2, 6.4])  # close enough for cubics to give four digits
_NEAR = 3.5  # the contours within this serve the usual levels
_FEW_RADII = np.array([1.8, 5.4])  # enough where the likelihood is all but quadratic
_TABLE = 193  # scores at which a law is tabled, closely enough to be taken as linear between them
_AT_ONCE = 8000  # traces, times the cube of the number of parameters, which is what their stencils grow with
_BEYOND = 40.0  # a normal score that no level reaches
_AT_THE_TOP = 0.05  # a root that levels off below this never fell at all: the peak is out there


@dataclass(frozen=True)
class Trace:
    """The target's values, on its unconstrained scale, at rising normal scores. Beyond them nothing is known."""

    scores: Array
    values: Array
    method: str
    escape: float = 0.0  # ±∞ if the likelihood is highest at that end
    profile: tuple[Array, Array, Array] | None = None  # scores, signed roots and points, where it was walked

    def calibrated(self, line: Calibration) -> Trace:
        return replace(self, scores=line.shift + line.slope * self.scores)

    def spans(self, scores: Numbers) -> bool:
        return bool(np.all((self.scores[0] <= scores) & (scores <= self.scores[-1])))


def modified_root(population: Population, target: Target) -> list[Marginal | None]:
    """The law that r* gives each point of the target: None if there is no likelihood or it can't be followed.

    Leaps serve all the points at once. Where they don't vouch for the usual levels, the profile is walked.
    Where r* can't be trusted, simulation calibrates it.
    """
    likelihood, count = population.likelihood, len(target.points)
    if likelihood is None or not likelihood.has_profile:
        return [None] * count
    traces = _leapt(likelihood, target) if can_leap(likelihood, target) else [None] * count
    return [_law(population, likelihood, target.part(index), leapt) for index, leapt in enumerate(traces)]


def _law(population: Population, likelihood: Likelihood, target: Target, leapt: Trace | None) -> Marginal | None:
    if leapt:
        return _marginal(likelihood, target, leapt, Calibration())
    if (rest := likelihood.without_runaways(target)) is not None:
        return _law(population, rest, target, next(_leapt(rest, target)) if can_leap(rest, target) else None)
    if (near := _walked(likelihood, target, _near_radii(likelihood))) is None:
        if likelihood.ridged and target.smooth and np.isfinite(population.typical(target)).all():
            raise _lost(target)  # percentiles of draws that stop short on the ridge missed most of the time
        return None
    # A kink beside the profile biases it too, and round trips can measure that. A pole has opened the limits.
    suspect = not target.smooth and likelihood.smooth and np.isfinite(near.values).all()
    if suspect and has_kink(likelihood, target) and population.round_trips:
        return None
    line, rough = None, near.method != MODIFIED_ROOT and not likelihood.ridged
    if near.escape and likelihood.discrete and np.isfinite(near.values[[0, -1]]).any():
        near, line = _separated(likelihood, target, near, population.settings)
    elif near.profile and likelihood.smooth and (likelihood.crowded or rough):
        line = calibration(likelihood, target, *near.profile, population.settings)
        near = replace(near.calibrated(line), method=HYBRID) if line else near
    return _marginal(likelihood, target, near, line or Calibration())


def _lost(target: Target, remedy: str = "Use") -> DataError:
    return DataError(
        f"The likelihood could not be followed as far as these limits on {target.name}. "
        f"{remedy} a model with fewer parameters."
    )


def _separated(
    likelihood: Likelihood, target: Target, near: Trace, settings: Settings
) -> tuple[Trace, Calibration | None]:
    assert near.profile is not None
    (plain, roots, points), side = near.profile, np.sign(near.escape)
    if (found := separation_scores(likelihood, target, roots, points, side, settings)) is None:
        return near, None
    (own, error), end, scores = found, -int(side < 0), near.scores.copy()
    start = 2 * (scores[0] == -_BEYOND)  # a side that ends has two more
    scores[start : start + len(own)] = own
    return replace(near, scores=scores, method=SEPARATION), Calibration(own[end] - plain[end], error=error)


def can_leap(likelihood: Likelihood, target: Target) -> bool:
    plain = target.smooth and likelihood.smooth and not likelihood.crowded
    return plain and not within(likelihood, _near_radii(likelihood)[-1])


def values_at(likelihood: Likelihood, target: Target, scores: Array) -> Array:
    """The target's values (samples, points, scores), as `modified_root` would give them, or NaN where it would walk."""
    values = np.full((len(likelihood.peak.found), len(target.points), len(scores)), np.nan)
    for traces in _traces(likelihood, target):
        values[traces.function.samples, traces.function.parts] = traces.at(scores)
    return target.range.from_unconstrained(values)


def _near_radii(likelihood: Likelihood) -> Array:
    if likelihood.discrete and not likelihood.smooth:  # the more ways to be separated, the further it has to fall
        return np.array([_NEAR + np.sqrt(2 * likelihood.peak.points.shape[1])])
    return _FEW_RADII if likelihood.large else _RADII[_RADII < _NEAR]


def _traces(likelihood: Likelihood, target: Target) -> Iterator[Traces]:
    """Of each point of the target, in each sample that has a peak."""
    samples, parts = np.nonzero(likelihood.peak.found[:, None].repeat(len(target.points), axis=1))
    step = max(1, _AT_ONCE // likelihood.peak.points.shape[1] ** 3)
    for block in (slice(start, start + step) for start in range(0, len(parts), step)):
        function = Signed(likelihood, target, np.ones(len(parts[block])), parts[block], samples[block])
        yield Traces.of(function, _near_radii(likelihood))


def _leapt(likelihood: Likelihood, target: Target) -> Iterator[Trace | None]:
    for traces in _traces(likelihood, target):
        scores = np.linspace(traces.span[:, 0], traces.span[:, 1], _TABLE, axis=1)
        values = traces.at(scores)
        rising = np.diff(values).min(axis=1) >= 0
        yield from (
            Trace(z, x, MODIFIED_ROOT) if fine else None for z, x, fine in zip(scores, values, rising, strict=True)
        )


def _marginal(likelihood: Likelihood, target: Target, near: Trace, line: Calibration) -> Marginal:
    """Far contours are slow to reach, so they are traced only for a level that needs them."""

    @cache
    def whole() -> Trace:
        # Many nuisance parameters shift every score one way, and the contours must reach that much further.
        shift = _NEAR - 1 - min(-near.scores[0], near.scores[-1])
        far = _walked(likelihood, target, np.r_[_RADII, _RADII[-1] + np.arange(0, shift, 1.3) + 1.3])
        far = far.calibrated(line) if far else near
        before = (far.scores < near.scores[0]) & (far.values <= near.values[0])
        after = (far.scores > near.scores[-1]) & (far.values >= near.values[-1])
        scores = np.r_[far.scores[before], near.scores, far.scores[after]]
        return Trace(scores, np.r_[far.values[before], near.values, far.values[after]], near.method)

    def law(suffices: Numbers) -> Law:
        trace = near if np.all(suffices) else whole()
        return tabulated(trace.scores, trace.values, target.range)

    def cdf(x: Numbers) -> Array:
        value = target.range.to_unconstrained(x)
        return law((near.values[0] <= value) & (value <= near.values[-1])).cdf(x)

    def vouch(tail: float) -> None:
        if not near.spans(scores := ndtri([tail, 1 - tail])) and not whole().spans(scores):
            raise _lost(target, "Lower the level, or use")

    both = Law(cdf, lambda p: law(near.spans(ndtri(p))).ppf(p))
    centre = (lambda: float(target.range.from_unconstrained(near.escape))) if near.escape else None
    return Marginal(both, both, APPROXIMATE, near.method, shift_error=line.error, centre=centre, vouch=vouch)


def _walked(likelihood: Likelihood, target: Target, radii: Array) -> Trace | None:
    nodes, suspect = np.r_[-radii[::-1], radii], likelihood.smooth and not target.smooth
    kept, corrections = np.zeros(len(nodes), dtype=bool), np.full(len(nodes), np.nan)
    places = likelihood.peak.points[:0]
    if (rounded := likelihood.rounded_part()) is not None:
        found = leaps(Signed.one_sample(rounded, target, np.ones(1)), nodes)
        corrections = found.corrections[0]
        kept, places = (found.kept[0], found.points[found.kept]) if rounded is likelihood else (kept, places)
    profile = whole_profile(likelihood, target, nodes[kept], places, radii[-1])
    roots, values, endings = profile.roots, profile.values, profile.endings
    if len(roots) == 1:
        return None  # the target is infinite or level
    scores, method = normal_scores(likelihood, roots, profile.points, nodes, corrections)
    inside = np.ones(len(roots), dtype=bool)
    low, high = (
        end is Ending.LEVEL and abs(root) < _AT_THE_TOP and not pole
        for end, root, pole in zip(endings, roots[[0, -1]], profile.poles, strict=True)
    )
    if profile.poles.any():  # past one, the target comes back from the other infinity, so both sides open (Fieller)
        inside = np.abs(scores) <= max(np.abs(scores[[0, -1]][profile.poles]).min(), np.abs(scores).min())
        scores, values, endings = scores[inside], values[inside], [Ending.LEVEL, Ending.LEVEL]
    elif suspect and (profile.may_be_kinked or strays(likelihood, target, profile)):
        return None
    elif any(end is Ending.LOST and abs(score) < USUAL for end, score in zip(endings, scores[[0, -1]], strict=True)):
        return None  # not even the usual level could be reached
    walked = scores, roots[inside], profile.points[inside]
    below, above = _beyond(endings[0], -scores[0], -values[0]), _beyond(endings[1], scores[-1], values[-1])
    scores, values = np.hstack([-below[:, ::-1], [scores, values], above])
    return Trace(scores, values, method, 0 if low == high else np.inf if high else -np.inf, walked)


def _beyond(ending: Ending, score: float, value: float) -> Array:
    """Scores and values past the end of a side. It is held level out to the median, so none opens to the wrong side."""
    last = {Ending.LEVEL: np.inf, Ending.EDGE: value}.get(ending)
    return np.empty((2, 0)) if last is None else np.array([[max(score, 0), _BEYOND], [value, last]])
