"""Limits for any smooth function of the parameters, by twisting a statistic made for it.

The statistic is the modified likelihood root r* = r + log(q/r)/r, which is standard normal to a high order.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Numbers
from untwist.numerics.contour import Tangencies, touch
from untwist.numerics.polynomials import cubic
from untwist.numerics.surface import Surface, safe_step
from untwist.numerics.zoom import highest
from untwist.population.laws import Law, tabulated
from untwist.population.likelihood import PLENTY, Likelihood
from untwist.population.marginal import APPROXIMATE, Marginal
from untwist.population.tangent import canonical_parameter
from untwist.population.target import Target

_RADII = np.array([0.3, 0.9, 1.5, 2.1, 2.7, 3.4, 4.2, 5.2, 6.4])
_FEW_RADII = np.array([1.8, 5.4])  # enough where the likelihood is all but quadratic


def signed(likelihood: Likelihood, target: Target, signs: Array, parts: Array) -> Surface:
    """One problem for each sign and point of the target, as a surface over the likelihood's chart."""

    def values(points: Array, which: Array) -> Array:
        theta = likelihood.chart.theta(points.reshape(-1, points.shape[-1]))
        at = np.repeat(target.points[parts[which]], points.shape[1], axis=0)[:, None]
        return np.broadcast_to(target.free(theta, at), (len(at), 1)).reshape(points.shape[:-1]) * signs[which, None]

    return Surface(values)


def modified_root(likelihood: Likelihood, target: Target) -> Marginal | None:
    """The law that r* gives the target, or None if the target isn't smooth enough to follow.

    Far contours are slow to reach, so they are traced only for a level that needs them.
    """
    plenty = likelihood.informative >= PLENTY * likelihood.peak.points.shape[1] / 2
    if (near := _traced(likelihood, target, _FEW_RADII if plenty else _RADII[_RADII < 3.5])) is None:
        return None
    scores, values, method = near
    inner = _law(scores, values, target)

    @cache
    def outer() -> Law:
        # Many nuisance parameters shift every score one way, and the contours must reach that much further.
        shift = max(abs(scores[0] + scores[-1]) / 2 - 1, 0)
        radii = np.r_[_RADII, _RADII[-1] + np.arange(0, shift, 1.3) + 1.3]
        far = None if plenty else _traced(likelihood, target, radii)
        if far is None:
            return inner
        before, after = (far[0] < scores[0]) & (far[1] < values[0]), (far[0] > scores[-1]) & (far[1] > values[-1])
        return _law(np.r_[far[0][before], scores, far[0][after]], np.r_[far[1][before], values, far[1][after]], target)

    def cdf(x: Numbers) -> Array:
        free = target.range.free(x)
        return (inner if np.all((values[0] <= free) & (free <= values[-1])) else outer()).cdf(x)

    def ppf(p: Numbers) -> Array:
        return (inner if np.all((scores[0] < ndtri(p)) & (ndtri(p) < scores[-1])) else outer()).ppf(p)

    return Marginal.of(Law(cdf, ppf), APPROXIMATE, method)


def _law(scores: Array, values: Array, target: Target) -> Law:
    """Limits beyond the table are open. It is held level out to the median, so that none opens to the wrong side."""
    ends = min(scores[0], 0), max(scores[-1], 0)
    return tabulated(np.r_[ends[0], scores, ends[1]], np.r_[values[0], values, values[-1]], target.range)


def _traced(likelihood: Likelihood, target: Target, radii: Array) -> tuple[Array, Array, str] | None:
    """Normal scores, the target's values there on its free scale, and the name of the statistic."""
    peak = likelihood.peak
    roots = np.r_[-radii[::-1], radii]
    function = signed(likelihood, target, np.sign(roots), np.zeros(len(roots), int))
    touched = touch(likelihood, peak, function, abs(roots))
    # A wider contour must reach further. A point that doesn't is a lesser peak of the target, and counts as not found.
    reached = function.values(touched.points[:, None], np.arange(len(roots))).reshape(2, -1)
    further = np.diff([reached[0, ::-1], reached[1]], prepend=-np.inf) > 0
    sides = np.minimum.accumulate(further & [touched.found[roots < 0][::-1], touched.found[roots > 0]], axis=1)
    kept = np.r_[sides[0, ::-1], sides[1]]
    moved = np.abs(np.linalg.solve(peak.bases[0], (touched.points - peak.points).T)).max(axis=0)
    pole = np.inf
    if not moved.any():  # the target is infinite or constant at the peak
        return None
    if target.kind == "derived" and not kept.all():
        # Beyond the points found the limits are open. That is right at a pole or where the data run out, but not
        # at a user's kink.
        pole = _pole_radius(likelihood, target)
        if (~touched.found & (moved < 5 * abs(roots) + 5) & (abs(roots) < min(3.5, pole - 0.7))).any():
            return None
    scores, values = _profile(likelihood, target, roots[kept], touched.points[kept])
    scores, values = scores[abs(scores) <= pole], values[abs(scores) <= pole]
    adjustments = _adjustments(likelihood, touched, roots)
    known = kept & np.isfinite(adjustments)
    if not _steady(roots[known], adjustments[known]):
        return scores, values, "likelihood root"
    within = np.clip(scores, *roots[known][[0, -1]])
    return _rising(scores, scores + cubic(within, roots[known], adjustments[known])), values, "modified likelihood root"


def _steady(roots: Array, adjustments: Array) -> bool:
    """Whether the adjustment changes more slowly than r round the peak, as a small correction must.

    It doesn't where the likelihood all but levels off, and with too few distinct rows it doesn't exist.
    """
    nearest = np.argsort(np.abs(roots), kind="stable")[:2]
    return len(nearest) == 2 and np.ptp(adjustments[nearest]) < np.ptp(roots[nearest])


def _pole_radius(likelihood: Likelihood, target: Target) -> float:
    """The root at which the target, followed along its slope, leaps from one infinity to the other, as a ratio can."""
    peak, one = likelihood.peak, np.zeros(1, int)
    function = signed(likelihood, target, np.ones(1), one)
    slope = function.derivatives(peak.points, peak.bases, 1e-3, one)[1][0]
    direction = peak.bases[0] @ slope / np.linalg.norm(slope)
    # The slope of a ratio leans toward its numerator, so the axes are searched too.
    radii = []
    for ray in (sign * each for each in (direction, *peak.bases[0].T) for sign in (-1, 1)):

        def along(distances: Array, ray: Array = ray) -> Array:
            return function.values(peak.points + distances[..., None] * ray, one)

        grid = np.linspace(0, 12, 241)
        place = int(np.argmax(np.nan_to_num(np.abs(np.diff(along(grid[None])[0])))))
        ends = grid[None, place : place + 1], grid[None, place + 1 : place + 2]
        if highest(along, *ends)[0] == highest(lambda x: -along(x), *ends)[0] == np.inf:
            radii.append(np.sqrt(2 * np.fmax(peak.heights[0] - likelihood(peak.points + grid[place] * ray)[0], 0)))
    return min(radii, default=np.inf)


def _profile(likelihood: Likelihood, target: Target, roots: Array, points: Array) -> tuple[Array, Array]:
    """Signed roots and values of the target, along a curve through the points.

    The likelihood is measured on the curve, not assumed, so a stray piece of it can't distort the rest.
    """
    peak, place = likelihood.peak, np.searchsorted(roots, 0)
    nodes = np.insert(roots, place, 0)
    between = 16 if likelihood.informative < 10 * PLENTY else 6
    nominal = np.interp(np.arange(len(roots) * between + 1) / between, np.arange(len(nodes)), nodes)
    path = cubic(nominal, nodes, np.insert(points, place, peak.points[0], axis=0))
    values = np.broadcast_to(target.free(likelihood.chart.theta(path), target.points), (len(path), 1))[:, 0]
    heights, middle = likelihood(path), between * place
    radii, sides = np.sqrt(2 * np.maximum(heights[middle] - heights, 0)), []
    for sign, farthest in ((-1, -nodes[0]), (1, nodes[-1])):
        order = np.flatnonzero(
            (sign * nominal > 0) & (radii < farthest + 0.01) & (sign * values > sign * values[middle])
        )
        order = order[np.argsort(radii[order])]
        sides.append(order[sign * values[order] == np.maximum.accumulate(sign * values[order])])
    order = np.r_[sides[0][::-1], middle, sides[1]]
    return (np.sign(nominal) * radii)[order], values[order]


def _adjustments(likelihood: Likelihood, touched: Tangencies, roots: Array) -> Array:
    """log(q/r)/r at each point. The bordered determinants take out the direction of the target."""
    peak = likelihood.peak
    points, bases = np.vstack([peak.points, touched.points]), np.vstack([peak.bases, touched.bases])
    size, step = points.shape[1], safe_step(peak.points, peak.bases, peak.heights)
    offsets = step * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)]) @ bases.swapaxes(1, 2)
    stencils = points[:, None] + offsets
    canonical = canonical_parameter(likelihood)(stencils.reshape(-1, size)).reshape(stencils.shape)
    slopes = (canonical[:, 1 : size + 1] - canonical[:, size + 1 :]).swapaxes(1, 2) / (2 * step)
    if not np.isfinite(slopes[0]).all() or np.linalg.cond(slopes[0]) > 1e4:
        return np.full(len(roots), np.nan)
    unit = np.linalg.inv(slopes[0])
    departure = -_bordered(unit @ slopes[1:], (canonical[1:, 0] - canonical[0, 0]) @ unit.T, touched.normals)
    departure *= np.sign(np.linalg.det(np.linalg.inv(bases[0]) @ bases[1:]))  # a local basis may be mirrored
    nuisance = -_bordered(touched.information, touched.normals, touched.normals)
    return np.log(departure / np.sqrt(nuisance) / abs(roots)) / roots


def _bordered(matrices: Array, column: Array, row: Array) -> Array:
    corner = np.zeros((len(row), 1, 1))
    return np.linalg.det(np.block([[matrices, column[:, :, None]], [row[:, None, :], corner]]))


def _rising(roots: Array, scores: Array) -> Array:
    """Keep r* from turning back far out, where q is erratic, by holding its slope in r above a floor."""
    middle = int(np.argmin(np.abs(roots)))
    climbed = np.r_[0, np.cumsum(np.maximum(np.diff(scores), 0.2 * np.diff(roots)))]
    return climbed - climbed[middle] + scores[middle]
