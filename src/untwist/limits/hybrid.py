"""Hybrid resampling: a normal score read from samples simulated at the best fit with the target held fixed.

That is the twisting argument along the profile, and it is exact where the likelihood root is a pivot. It is the one
rule wherever r* doesn't apply. Chuang and Lai (2000), Statistica Sinica 10, 1–50.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import log_ndtr, ndtri, ndtri_exp

from untwist.arrays import Array, Numbers
from untwist.limits.likelihood_root import climbed, held_peaks, signed_roots
from untwist.limits.profile import WholeProfile, value_at
from untwist.limits.profile_law import Trace, followed, profile_law
from untwist.mechanism.likelihood import LARGE_SAMPLE, Likelihood, Shape
from untwist.mechanism.target import Target
from untwist.numerics.surface import Ending
from untwist.population.marginal import Marginal, score_error, share_error
from untwist.population.settings import Settings, Stream

HYBRID, LIKELIHOOD_ROOT = "hybrid resampling", "likelihood root"
_AIM, _NEAR_THE_AIM = 1.85, 0.35  # the score at which to simulate: by the usual limits, with enough samples beyond
_TURNS = 5  # at coming near it, on each side
_FURTHER = 0.8  # in the root: about the error of the fit that is held
_CLEAR = 0.6  # a root so far inside the limits seldom has a true score that is outside them
_RADIUS = 4.2  # out to which the profile is followed at first. It is doubled, up to twice, if that falls short
_LEAST_SCORE = 0.15  # nearer the top, a sample's side is in doubt
_LEAST_SLOPE = 0.05  # of the true score on the rough one. With less, only a side that is level has a limit
_TIE = 0.01  # roots this close are equal, but for the searches that found them
_CERTAIN = 0.02  # a log-likelihood so near 0 at a top at infinity is that of a record with no chance left in it
_LEAST_SAMPLES, _MOST_SAMPLES, _DRAWS_A_SAMPLE = 199, 5000, 10  # each is fitted twice, so there are fewer than draws
_CELLS = 500_000  # of simulated samples that are held at once
_TERMS_A_DRAW = 30  # in all the samples together, so that a large model gets fewer


def likelihood_root(likelihood: Likelihood, target: Target) -> Marginal | None:
    """With so many units that simulation would add nothing. Outcomes that are wholly separated hold too little."""
    if likelihood.shape < Shape.LEVEL or likelihood.informative < LARGE_SAMPLE * len(likelihood.chart.start) / 2:
        return None
    if likelihood.certain_fall(likelihood.start[None]) > abs(likelihood.peak.heights[0]):
        return None

    def trace(radius: float) -> Trace | None:
        profile = followed(likelihood, target, radius)[0]
        return Trace.of(profile, _rough_scores(likelihood, profile))

    near = trace(_RADIUS)
    return profile_law(target, near, partial(trace, 2 * _RADIUS), LIKELIHOOD_ROOT) if near else None


def hybrid_resampling(likelihood: Likelihood, target: Target, settings: Settings) -> Marginal | None:
    """Simulation gives the true score near each limit, and a straight line carries that to every level."""
    likelihood = likelihood.tempered
    if likelihood.shape < Shape.LEVEL:
        return None
    affordable = settings.n_draws * _TERMS_A_DRAW // (likelihood.cost * len(likelihood.chart.start))
    size = int(np.clip(min(settings.n_draws // _DRAWS_A_SAMPLE, affordable), _LEAST_SAMPLES, _MOST_SAMPLES))

    @cache
    def scored(radius: float) -> tuple[WholeProfile, Array]:
        profile = followed(likelihood, target, radius)[0]
        return profile, _rough_scores(likelihood, profile)

    radius, wanted = _RADIUS, {-1: _AIM, 1: _AIM}
    anchors: dict[int, dict[float, float]] = {-1: {}, 1: {}}  # on each side, the true score for each rough one
    for turn in range(_TURNS):
        if any(_falls_short(*scored(radius), side, score) for side, score in wanted.items()):
            radius = min(2 * radius, 4 * _RADIUS)
        profile, rough = scored(radius)
        places = {side: _nearest(rough, side, score) for side, score in wanted.items()}
        places = {
            side: i for side, i in places.items() if side * rough[i] > _LEAST_SCORE and rough[i] not in anchors[side]
        }
        if not places:
            break
        further = {
            i: _nearest(rough, side, abs(rough[i]) + _FURTHER)
            for side, i in places.items()
            if _beside_plateau(likelihood, profile, side)
        }
        held, sources = [*places.values(), *further], [*places.values(), *further.values()]
        found = _tails(likelihood, target, profile, held, sources, settings.rng(Stream.HYBRID, turn), size)
        tails = [found[np.equal(held, i)].max() for i in places.values()]
        wanted = {}
        for (side, i), tail in zip(places.items(), tails, strict=True):
            anchors[side][rough[i]] = -side * ndtri(tail)
            if abs(-ndtri(tail) - _AIM) > _NEAR_THE_AIM:
                wanted[side] = abs(rough[i]) * _AIM / max(-ndtri(tail), _AIM / 2)
    best = [
        min(own.items(), key=lambda pair: abs(side * pair[1] - _AIM), default=(0, 0)) for side, own in anchors.items()
    ]
    (low, true_low), (high, true_high) = best
    slope = max((true_high - true_low) / (high - low), _LEAST_SLOPE) if high > low else 1.0

    def trace(radius: float) -> Trace | None:
        profile, rough = scored(radius)
        scores, sides = true_low + slope * (rough - low), np.sign(rough)
        guarded = np.where(rough > 0, _beside_plateau(likelihood, profile, 1), _beside_plateau(likelihood, profile, -1))
        if guarded.any():  # else the line could carry the estimate far out onto the plateau
            scores = sides * np.maximum(sides * scores, np.minimum(np.abs(rough), 1) * _LEAST_SCORE)
        return Trace.of(profile, np.where(guarded & (sides * scores > sides * rough), rough, scores))

    if (near := trace(radius)) is None:
        return None
    error = score_error(0.025, share_error(0.025, size)) if high > low else 0.0
    return profile_law(target, near, partial(trace, np.clip(7 / slope, 2 * radius, 8 * _RADIUS)), HYBRID, error)


def _beside_plateau(likelihood: Likelihood, profile: WholeProfile, side: int) -> bool:
    """Whether the other side is level, though no row is certain there, as with late entry.

    Roots that are simulated near such a plateau pile up at 0, and a sample that lies on it draws the fit there. So
    samples are simulated further out as well, and can only widen the limit.
    """
    level = profile.endings[side < 0] is Ending.LEVEL and not profile.poles.any()
    return level and not likelihood.certain_fall(profile.points[[-1 if side > 0 else 0]])[0] > _TIE


def _falls_short(profile: WholeProfile, scores: Array, side: int, wanted: float) -> bool:
    return profile.endings[side > 0] is Ending.REACHED and (side * scores).max() < wanted


def _nearest(scores: Array, side: int, wanted: float) -> int:
    """Where the profile is level, the innermost of its points will do, and has the most digits."""
    outward = np.arange(len(scores))[::side]
    gaps = np.abs(side * scores[outward] - wanted)
    return int(outward[np.argmax(gaps <= gaps.min() + 0.03)])


def _log_tail(likelihood: Likelihood, roots: Array, points: Array, samples: Array | None = None) -> Array:
    """The chance of the rows that a runaway makes certain, times the normal tail of the root in the rest.

    A record can be no more extreme than certain, so all of its chance belongs to the tail, and not a half.
    """
    fall = np.maximum(roots**2 / 2, 1e-300)
    certain = np.minimum(likelihood.certain_fall(points, samples), fall)
    return log_ndtr(-np.sqrt(2 * (fall - certain))) + np.log1p(certain / fall) - certain


def _rough_scores(likelihood: Likelihood, profile: WholeProfile) -> Array:
    """The root itself, unless some rows are certain at the top. They rise, and keep the sign of the root."""
    roots = profile.roots
    sizes = np.fmax(-ndtri_exp(_log_tail(likelihood, roots, profile.points)), np.abs(roots) / 10)
    return np.maximum.accumulate(np.sign(roots) * sizes)


def _tails(
    likelihood: Likelihood,
    target: Target,
    profile: WholeProfile,
    places: list[int],
    sources: list[int],
    rng: np.random.Generator,
    size: int,
) -> Array:
    """At each place on the profile, the chance of a root as extreme as the observed, in samples from its source."""
    values, sides = profile.values[places], np.sign(profile.roots[places])
    held = held_peaks(likelihood, target, values, profile.points[places])
    points = np.where(np.isfinite(held.heights[:, None]), held.points, profile.points[places])
    observed = np.fmin(
        np.sqrt(2 * np.maximum(likelihood.peak.heights[0] - held.heights, 0)), sides * profile.roots[places]
    )
    separated, pole = bool(profile.escape) and abs(likelihood.peak.heights[0]) < _CERTAIN, bool(profile.poles.any())
    origins = np.where(np.equal(places, sources)[:, None], points, profile.points[sources])
    ranked = _Ranked(likelihood, target, profile.values[sources], origins, sides * observed, sides, separated, pole)
    extreme, counted = ranked.counts(np.arange(len(places)), rng, size)
    tails = (extreme + 1) / (np.maximum(counted, size / 2) + 2) / (1 + pole)
    return _with_record(likelihood, tails, observed, points)


def _with_record(
    likelihood: Likelihood, tails: Array, observed: Array, points: Array, samples: Array | None = None
) -> Array:
    """Samples that share the record of the certain rows are tied too, and their chance is known."""
    own = _log_tail(likelihood, observed, points, samples)
    return np.where(own > log_ndtr(-observed) + _TIE, np.maximum(tails, np.exp(own)), tails)


@dataclass(frozen=True)
class _Ranked:
    """Observed roots, each to be ranked on one side among samples from a point at which the target has a value."""

    likelihood: Likelihood
    target: Target
    values: Array
    origins: Array
    roots: Array
    sides: Array
    separated: Numbers
    pole: bool = False

    def counts(self, which: Array, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        """How many of so many samples for each are as extreme, and how many would get limits at all."""
        sides, observed = self.sides[which], self.sides[which] * self.roots[which]
        separated = np.broadcast_to(self.separated, self.roots.shape)[which]
        least = sides * np.where(separated, _LEAST_SCORE, np.maximum(observed - _TIE, 0))

        def block(rows: Array) -> Array:
            starts, values = self.origins[which[rows // size]], self.values[which[rows // size]]
            simulated = self.likelihood.simulated(starts, rng)
            roots, tops = signed_roots(simulated, self.target, values, starts, least[rows // size], self.pole)
            return np.column_stack(np.broadcast_arrays(roots, tops.heights, tops.found, simulated.usable))

        blocks = np.array_split(np.arange(size * len(which)), 1 + size * len(which) * self.likelihood.cost // _CELLS)
        roots, heights, found, usable = np.vstack([block(rows) for rows in blocks if rows.size]).T.reshape(4, -1, size)
        roots = roots * sides[:, None]
        extreme = ~(roots < observed[:, None] - _TIE)  # a search that fails counts as extreme
        # All samples that are separated, and run to the same infinity, are tied with one that is.
        extreme |= separated[:, None] & (np.abs(heights) < _CERTAIN) & (roots > _LEAST_SCORE)
        # Samples that would be refused, for too few failures or for a spike, are not among those that get limits.
        counted = (usable > 0) & ((found > 0) | ~(np.abs(roots) > observed.max() + 5))
        return (extreme & counted).sum(axis=1), counted.sum(axis=1)


def scores_at(
    likelihood: Likelihood, many: Likelihood, target: Target, value: float, tail: float, rng: np.random.Generator
) -> Array:
    """For many samples on the chart of one: a score that is beyond the tail's as often as that of their limits is.

    Each is ranked among about 1/tail samples of its own, and stops as soon as it is seen not to be extreme.
    Besag and Clifford (1991), Biometrika 78, 301–304.
    """
    count, starts = many.size, likelihood.start[None].repeat(many.size, axis=0)
    values, tops = np.full(count, value), climbed(many, many, starts)
    held = held_peaks(many, target, values, starts)
    if not np.isfinite(held.heights).all():  # the way there left the support
        held = held.improved(np.arange(count), held_peaks(many, target, values, tops.points))
    signs = np.sign(value - value_at(likelihood, target, tops.points))
    roots = signs * np.sqrt(2 * np.maximum(tops.heights - held.heights, 0))
    known = np.isfinite(roots) & tops.found
    if not known.any():
        return np.full(count, np.nan)
    # A root that is ordinary both in itself and among these samples is far from its own tail.
    low, middle, high = np.quantile(roots[known], [min(3 * tail, 0.5), 0.5, max(1 - 3 * tail, 0.5)])
    doubtful = (np.abs(roots) > -ndtri(tail) - _CLEAR) | (roots <= low) | (roots >= high)
    sides = np.where(np.abs(roots) > -ndtri(tail) - _CLEAR, np.sign(roots), np.where(roots > middle, 1.0, -1.0))
    separated = ~tops.rounded & (np.abs(tops.heights) < _CERTAIN)
    ranked = _Ranked(likelihood, target, values, held.points, roots, sides, separated)
    enough = int(np.ceil(40 * tail - 1e-9))
    size, (extreme, counted) = int(np.ceil(enough / tail - 1e-9)) - 1, np.zeros((2, count))
    left, step = np.flatnonzero(known & doubtful), 4
    while left.size and step < 100 * size:
        more = ranked.counts(left, rng, int(min(step, size - counted[left].min())))
        extreme[left], counted[left] = extreme[left] + more[0], counted[left] + more[1]
        left, step = left[(extreme[left] < enough) & (counted[left] < size)], 3 * step
    tails = np.where(doubtful, (extreme + 1) / (counted + 2 - (counted >= size)), 0.5)
    tails = _with_record(many.with_tops(tops), tails, np.abs(roots), held.points, np.arange(count))
    return np.where(known, -sides * ndtri(np.minimum(tails, 0.5)), np.nan)
