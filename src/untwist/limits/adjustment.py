"""What turns the likelihood root r into r*."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array, finite_or_zero
from untwist.mechanism.likelihood import Likelihood, Shape
from untwist.numerics.contour import Tangencies
from untwist.numerics.matrices import product, times
from untwist.numerics.polynomials import cubic
from untwist.numerics.surface import around, both_ways

MODIFIED_ROOT = "modified likelihood root"
LEAST_SLOPE = 0.2  # of r* in r


def adjustments(likelihood: Likelihood, samples: Array, touched: Tangencies, roots: Array) -> Array:
    """log(q/r)/r for each sample at each root, or at its own. The bordered determinants take out the target."""
    peak = likelihood.peak.of(samples)
    (count, size), steps = peak.points.shape, likelihood.step(peak.points, peak.bases, peak.heights)
    owners = np.concatenate([np.arange(count), own := np.arange(count).repeat(roots.shape[-1])])
    points, bases = np.concatenate([peak.points, touched.points]), np.concatenate([peak.bases, touched.bases])
    sides = 1 if likelihood.shape is Shape.QUADRATIC else 2  # each difference is a pass over the data
    stencils = around(points, bases, np.vstack([np.zeros(size), both_ways(size)[: sides * size]]), steps[owners])
    assert likelihood.canonical_parameter is not None
    canonical = likelihood.canonical_parameter(stencils, samples[owners])
    rises = canonical[:, 1 : size + 1] - (canonical[:, :1] if sides == 1 else canonical[:, size + 1 :])
    slopes = rises.swapaxes(1, 2) / (sides * steps[owners, None, None])
    at_peak = finite_or_zero(slopes[:count])
    usable = (at_peak == slopes[:count]).all(axis=(1, 2)) & (np.linalg.cond(at_peak) < 1e4)  # or too few distinct rows
    unit = np.linalg.inv(np.where(usable[:, None, None], at_peak, np.eye(size)))[own]
    change = times(unit, canonical[count:, 0] - canonical[own, 0])
    mirrored = np.linalg.slogdet(bases)[0]  # a local basis may be
    departure = -_bordered(product(unit, slopes[count:]), change, touched.normals) * mirrored[own] * mirrored[count:]
    ratios = departure / np.sqrt(-_bordered(touched.information, touched.normals, touched.normals))
    return np.where(usable[:, None], np.log(ratios.reshape(count, -1) / abs(roots)) / roots, np.nan)


def _bordered(matrices: Array, column: Array, row: Array) -> Array:
    whole = np.zeros((len(row), row.shape[1] + 1, row.shape[1] + 1))
    whole[:, :-1, :-1], whole[:, :-1, -1], whole[:, -1, :-1] = matrices, column, row
    return np.linalg.det(whole)


def outward(fine: Array) -> Array:
    """From what holds of each gap between nodes, the nodes out to which it holds all the way from the middle."""
    half = fine.shape[-1] // 2
    sides = np.minimum.accumulate([fine[..., half::-1], fine[..., half:]], axis=-1)
    return np.concatenate([sides[0, ..., ::-1], sides[1]], axis=-1)


def steady(nodes: Array, corrections: Array) -> Array:
    """The nodes out to which r*'s correction changes more slowly than r, as a small one must.

    It doesn't where the likelihood all but levels off, and with too few distinct rows it doesn't exist.
    """
    return outward(np.abs(np.diff(corrections)) < np.diff(nodes))


def modified_scores(roots: Array, nodes: Array, corrections: Array) -> Array:
    """r* at these roots, from its corrections at the nodes. Beyond them, one that holds r back goes on growing."""
    within, slopes = np.clip(roots, nodes[0], nodes[-1]), (np.diff(corrections) / np.diff(nodes)).clip(max=0)
    beyond = (roots - within) * np.where(roots < 0, slopes[0], slopes[-1])
    return _rising(roots, roots + cubic(within[None], nodes[None], corrections[None]).ravel() + beyond)


def _rising(roots: Array, scores: Array) -> Array:
    """Keep r* from turning back far out, where q is erratic, by holding its slope in r above a floor."""
    middle = int(np.argmin(np.abs(roots)))
    climbed = np.r_[0, np.cumsum(np.maximum(np.diff(scores), LEAST_SLOPE * np.diff(roots)))]
    return climbed - climbed[middle] + scores[middle]
