"""From normal scores along a profile to the law of its target, with open sides where the profile is level."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Numbers
from untwist.errors import DataError
from untwist.limits.leaps import USUAL, Leaps
from untwist.limits.profile import TargetSurface, WholeProfile, whole_profile
from untwist.mechanism.likelihood import Likelihood
from untwist.mechanism.target import Target
from untwist.numerics.surface import Ending
from untwist.population.laws import Law, tabulated
from untwist.population.marginal import APPROXIMATE, Marginal

RADII = np.array([0.3, 0.9, 1.5, 2.1, 2.7, 3.4, 4.2, 5.2, 6.4])  # close enough for cubics to give four digits
NEAR = 3.5  # the contours within this serve the usual levels
_BEYOND = 40.0  # a normal score that no level reaches


def followed(likelihood: Likelihood, target: Target, radius: float) -> tuple[WholeProfile, Leaps | None]:
    """The profile of one number out to about this root, and the leaps that it passes through."""
    radii = np.r_[RADII, np.arange(RADII[-1], radius, 1.3) + 1.3]
    nodes = np.r_[-radii[::-1], radii][np.abs(np.r_[radii[::-1], radii]) <= radius]
    if not likelihood.peak.rounded[0]:
        return whole_profile(likelihood, target, nodes[:0], likelihood.peak.points[:0], nodes[-1]), None
    leaps = Leaps.of(TargetSurface.one_sample(likelihood, target, np.ones(1)), nodes)
    return whole_profile(likelihood, target, nodes[leaps.kept[0]], leaps.points[leaps.kept], nodes[-1]), leaps


@dataclass(frozen=True)
class Trace:
    """The target's values, on its unconstrained scale, at rising normal scores. Beyond them nothing is known."""

    scores: Array
    values: Array
    escape: float = 0.0  # ±∞ if the likelihood is highest at that end
    uncut: Trace | None = None  # where a pole has opened the limits, what still tests one value

    @classmethod
    def of(cls, profile: WholeProfile, scores: Array) -> Trace | None:
        """None if not even the usual level could be reached."""
        values, ends = profile.values, np.abs(scores[[0, -1]])
        if len(values) == 1 and not profile.escape:
            return None
        if profile.poles.any():  # past one, the target comes back from the other infinity, so both sides open (Fieller)
            inside = np.abs(scores) <= max(ends[profile.poles].min(), np.abs(scores).min())
            return cls(*_ended(scores[inside], values[inside], [Ending.LEVEL] * 2), uncut=cls(scores, values))
        if any(ending is Ending.LOST and end < USUAL for ending, end in zip(profile.endings, ends, strict=True)):
            return None
        return cls(*_ended(scores, values, profile.endings), profile.escape)

    def spans(self, scores: Numbers) -> bool:
        return bool(np.all((self.scores[0] <= scores) & (scores <= self.scores[-1])))


def _ended(scores: Array, values: Array, endings: list[Ending]) -> tuple[Array, Array]:
    below, above = _beyond(endings[0], -scores[0], -values[0]), _beyond(endings[1], scores[-1], values[-1])
    scores, values = np.hstack([-below[:, ::-1], [scores, values], above])
    return scores, values


def _beyond(ending: Ending, score: float, value: float) -> Array:
    """Scores and values past the end of a side. It is held level out to the median, so none opens to the wrong side."""
    last = {Ending.LEVEL: np.inf, Ending.EDGE: value}.get(ending)
    return np.empty((2, 0)) if last is None else np.array([[max(score, 0), max(score, _BEYOND)], [value, last]])


def profile_law(
    target: Target, near: Trace, further: Callable[[], Trace | None], method: str, error: float = 0.0
) -> Marginal:
    """Far contours are slow to reach, so they are traced only for a level that needs them."""

    @cache
    def whole() -> Trace:
        far = further() or near
        before = (far.scores < near.scores[0]) & (far.values <= near.values[0])
        after = (far.scores > near.scores[-1]) & (far.values >= near.values[-1])
        scores = np.r_[far.scores[before], near.scores, far.scores[after]]
        return Trace(scores, np.r_[far.values[before], near.values, far.values[after]])

    def law(trace: Trace) -> Law:
        return tabulated(trace.scores, trace.values, target.range)

    def cdf(x: Numbers) -> Array:
        value = target.range.to_unconstrained(x)
        return law(near if np.all((near.values[0] <= value) & (value <= near.values[-1])) else whole()).cdf(x)

    def vouch(tail: float) -> None:
        if not near.spans(scores := ndtri([tail, 1 - tail])) and not whole().spans(scores):
            raise lost(target, "Lower the level.")

    def past_a_pole(x: Numbers) -> Array:
        return law((further() or near).uncut or near).cdf(x)

    both = Law(cdf, lambda p: law(near if near.spans(ndtri(p)) else whole()).ppf(p))
    centre = (lambda: float(target.range.from_unconstrained(near.escape))) if near.escape else None
    test = past_a_pole if near.uncut else None
    return Marginal(both, both, APPROXIMATE, method, shift_error=error, centre=centre, vouch=vouch, test=test)


def lost(target: Target, remedy: str) -> DataError:
    return DataError(f"The likelihood could not be followed as far as these limits on {target.name}. {remedy}")
