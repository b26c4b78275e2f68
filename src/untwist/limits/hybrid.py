"""Hybrid resampling: a normal score read from samples simulated at the best fit with the target held fixed.

That is the twisting argument along the profile, and it is exact where the likelihood root is a pivot.
Chuang and Lai (2000), Statistica Sinica 10, 1–50.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.limits.profile import Signed
from untwist.mechanism.likelihood import Likelihood
from untwist.mechanism.target import Target
from untwist.numerics.contour import maximise_on_contour
from untwist.population.marginal import score_error, share_error
from untwist.population.settings import Settings, Stream

HYBRID = "hybrid resampling"
_ANCHORS = np.array([-1.6, 1.6])  # scores at which to simulate: near the usual limits, with enough samples beyond
_LEAST_ROOT = 0.15  # a contour nearer the peak is hard to leap to
_LEAST_SAMPLES, _MOST_SAMPLES, _DRAWS_A_SAMPLE = 199, 5000, 10  # each is fitted twice, so there are fewer than draws


class Calibration(NamedTuple):
    """The line that takes rough scores to calibrated ones, and its Monte Carlo error."""

    shift: float = 0.0
    slope: float = 1.0
    error: float = 0.0


def calibration(
    likelihood: Likelihood, target: Target, scores: Array, roots: Array, points: Array, settings: Settings
) -> Calibration | None:
    """From rough scores and signed roots at points of the profile. None if simulation can't tell."""
    size = min(max(settings.n_draws // _DRAWS_A_SAMPLE, _LEAST_SAMPLES), _MOST_SAMPLES)
    distances = np.where(np.abs(roots) < _LEAST_ROOT, np.inf, np.abs(scores - _ANCHORS[:, None]))
    anchors = distances.argmin(axis=1)
    # Counts tie, and the chance of a tie belongs to neither tail. Or the profile levels off too soon.
    if likelihood.discrete or not np.diff(scores[anchors]) > 1:
        return None
    shares = []
    for side, i in enumerate(anchors.tolist()):
        simulated = likelihood.simulated(points[i], settings.rng(Stream.HYBRID, side), size)
        if simulated is None or simulated.peak.found.mean() < 0.5:
            return None
        held = Signed.one_sample(likelihood, target, np.ones(1)).values(points[None, [i]], np.zeros(1, int)).item()
        below = _limits(simulated, target, roots[i]) >= held  # their root at that value is below the one observed
        shares.append((below.sum() + 0.5) / (len(below) + 1))
    low, high = ndtri(shares)
    slope = (high - low) / np.diff(scores[anchors]).item()
    error = max(score_error(share, share_error(share, size)) for share in shares)
    return Calibration(low - slope * scores[anchors[0]], slope, error) if slope > 0 else None


def _limits(likelihood: Likelihood, target: Target, root: float) -> Array:
    """The target at this signed root in each sample that has a peak, and infinite where that contour is open."""
    samples = np.flatnonzero(likelihood.peak.found)
    function = Signed(likelihood, target, np.full(len(samples), np.sign(root)), 0 * samples, samples)
    radii = np.full(len(samples), abs(root))
    touched = maximise_on_contour(likelihood.of(samples), likelihood.peak.of(samples), function, radii)
    reached = function.values(touched.points[:, None], np.arange(len(samples)))[:, 0]
    return np.sign(root) * np.where(touched.found, reached, np.inf)
