"""The finite limit on a target whose estimate is infinite, as a slope's is when the outcomes are separated.

Every sample that sends the target to the same infinity is equally extreme, so the tail at each point of the profile is
the chance of such a sample. One simulation serves every point, by the balance heuristic of Veach and Guibas (1995),
SIGGRAPH 22, 419–428.
"""

from __future__ import annotations

import numpy as np
from scipy.special import logsumexp, ndtri_exp

from untwist.arrays import Array
from untwist.limits.profile import Signed
from untwist.mechanism.likelihood import Likelihood
from untwist.mechanism.target import Target
from untwist.population.settings import Settings, Stream

SEPARATION = "chance of separation"
_SOURCES = 8  # points of the profile at which samples are simulated
_LEAST_SAMPLES, _MOST_SAMPLES, _DRAWS_A_SAMPLE = 25, 500, 80  # at each of them
_UNBOUNDED = 30.0  # a standard error, in units of the chart, that only a runaway reaches


def separation_scores(
    likelihood: Likelihood, target: Target, roots: Array, points: Array, side: float, settings: Settings
) -> tuple[Array, float] | None:
    """Normal scores along a profile that rises to the infinity on this side, and their Monte Carlo error."""
    each = min(max(settings.n_draws // _DRAWS_A_SAMPLE, _LEAST_SAMPLES), _MOST_SAMPLES)
    wanted = np.linspace(0.2, 0.9, _SOURCES) * -(side * roots).min()
    sources = points[np.abs(side * roots + wanted[:, None]).argmin(axis=1)]
    simulated = likelihood.simulated(sources.repeat(each, axis=0), settings.rng(Stream.HYBRID), _SOURCES * each)
    if simulated is None:
        return None
    alike, own = _escapes(simulated, target, side), np.vstack([sources, points])
    heights = simulated.values(np.broadcast_to(own, (len(alike), *own.shape)), alike) if alike.size else own.T[:0]
    weights = heights[:, _SOURCES:] - logsumexp(heights[:, :_SOURCES], axis=1, keepdims=True) - np.log(each)
    # Rows that aren't separated, such as the other arm's, are evidence too. The record itself sets a floor.
    chances = np.logaddexp.reduce(weights, initial=-np.inf) - likelihood.fall_of_the_rest(points)
    chances = np.fmax(chances, -(roots**2) / 2)
    order = slice(None, None, int(side))
    scores = np.minimum(ndtri_exp(np.minimum.accumulate(chances[order][::-1].clip(max=0))[::-1]), 0)
    usual = weights[:, order][:, np.abs(scores + 2).argmin()]
    error = np.exp(logsumexp(2 * usual) / 2 - logsumexp(usual)) / 2.4 if alike.size else 0.0  # φ/Φ at that score
    return side * scores[order], float(np.nan_to_num(error))


def _escapes(likelihood: Likelihood, target: Target, side: float) -> Array:
    """The samples with no peak, whose search carried the target off to that side."""
    samples = np.flatnonzero(~likelihood.peak.found)
    if not samples.size:
        return samples
    peak, size = likelihood.peak.of(samples), likelihood.peak.points.shape[1]
    function = Signed(likelihood, target, np.full(len(samples), side), 0 * samples, samples)
    moves = np.vstack([np.zeros(size), 1e-3 * np.eye(size)])
    points = np.hstack([peak.points[:, None] + moves, (peak.points[:, None] + likelihood.chart.start) / 2])
    values = function.values(points, np.arange(len(samples)))
    slopes = values[:, 1:-1] - values[:, :1]
    errors = np.linalg.norm(slopes[:, None] @ peak.bases, axis=(1, 2)) / np.linalg.norm(slopes, axis=1)
    return samples[~(errors < _UNBOUNDED) & ~(values[:, 0] < values[:, -1])]
