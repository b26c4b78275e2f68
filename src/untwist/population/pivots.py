"""Fraser's structural population for a location and a scale, and the quantities that it makes exact.

Fraser (1968), The Structure of Inference.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Numbers
from untwist.mechanism import POSITIVE
from untwist.numerics.density import Density, integrate
from untwist.numerics.polynomials import stand_in
from untwist.population.laws import REACH, Law, at_scores, from_scores, score_of, tabulated
from untwist.population.quadrature import INNER, OUTER, nodes

# The location's law is tabled at these, closely enough to be taken as linear between them.
_SCORES = np.linspace(-REACH, REACH, 261)
# Of nodes. The last bounds the cost where the integrand is all but a step.
_COUNTS = (64, 80, 128, 256, 512, 1024, 2048, 4096, 8192)


@dataclass(frozen=True)
class Pivots:
    """The law of the scale σ, and that of the location μ given σ."""

    scale: Law
    location: Callable[[Array], Law]
    kinked: bool = False
    _nodes: dict[int, tuple[Array, Law, Array]] = field(default_factory=dict, init=False)

    def linear(self, w: float) -> Law:
        """The law of μ + σw: a quantile."""
        scale, spread = self._sketch
        centres = spread[1] + scale * w
        within, between = (spread[2, 1] - spread[0, 1]) / 2, (centres[2] - centres[0]) / 2
        below = self._mixture(between / within)
        return from_scores(lambda y: score_of(below(y[:, None], w)), centres[1], np.hypot(within, between))

    def standardised(self, y: float) -> Law:
        """The law of (y − μ)/σ, which fixes the distribution function at y."""
        scale, spread = self._sketch
        w = (y - spread) / scale
        within, between = (w[2, 1] - w[0, 1]) / 2, (w[1, 2] - w[1, 0]) / 2
        below = self._mixture(between / within)
        return from_scores(lambda w: -score_of(below(y, w[:, None])), w[1, 1], np.hypot(within, between))

    def predictive(self, noise_cdf: Callable[[Array], Array]) -> Law:
        """The law of μ + σ × fresh noise: the next value."""
        (outer, weights), (inner, inner_weights), (scale, spread) = OUTER, INNER, self._sketch
        scales = self.scale.ppf(outer)
        locations = self.location(scales).ppf(inner[:, None])

        def score(y: Array) -> Array:
            return score_of(np.array([inner_weights @ noise_cdf((each - locations) / scales) @ weights for each in y]))

        return from_scores(score, spread[1, 1], scale[2])

    def _mixture(self, steepness: float) -> Callable[[Numbers, Numbers], Array]:
        """P(μ + σw ≤ y), with more nodes in σ the more steeply that chance changes from one to the next."""
        skew = 3.5 * np.log(self._sketch[0][2] / self._sketch[0][1])
        # About 20 for each unit of steepness, rounded up so that they can be reused.
        wanted = 20 * np.hypot(1, abs(steepness) + skew)
        # An edge in the location's law slows the quadrature from geometric to second order.
        count = next((each for each in _COUNTS if each >= wanted and not self.kinked), _COUNTS[-1])
        if count not in self._nodes:
            shares, weights = nodes(count + 1)
            scales = at_scores(self.scale)(ndtri(shares)) if self.kinked else self.scale.ppf(shares)
            self._nodes[count] = scales, self.location(scales), weights
        scales, given, weights = self._nodes[count]
        return lambda y, w: given.cdf(y - scales * w) @ weights

    @cached_property
    def _sketch(self) -> tuple[Array, Array]:
        shares = ndtr(np.array([-1.0, 0.0, 1.0]))
        scale = self.scale.ppf(shares)
        return scale, self.location(scale).ppf(shares[:, None])


def law_of(log_density: Callable[[Array], Array], start: float, width: float, costly: bool) -> tuple[Array, Array]:
    """The normal scores and the points of one density."""
    density = integrate(lambda x: log_density(x[0])[None], np.array([start]), np.array([width]), costly)
    points, scores = density.table()
    return scores[0], points[0]


def scale_law(log_density: Callable[[Array], Array], start: float, width: float, costly: bool) -> Law:
    """The law of σ from the density of log σ."""
    return tabulated(*law_of(log_density, np.log(start), width, costly), POSITIVE)


def by_quadrature(
    log_likelihood: Callable[[Array, Array], Array], guess: tuple[float, float], anchor: float, seen: int, costly: bool
) -> Pivots:
    """Integrate likelihood × 1/σ, for log-concave noise. The likelihood takes σ and v = (μ − anchor)/σ."""
    start, width = guess[0], 1 / np.sqrt(seen)

    def given(sigma: Array, points: int) -> Density:
        def log_density(v: Array) -> Array:
            return log_likelihood(np.broadcast_to(sigma[:, None], v.shape).ravel(), v.ravel()).reshape(v.shape)

        return integrate(log_density, np.full(len(sigma), start), np.full(len(sigma), width), costly, points)

    # A total needs fewer points than a table.
    scale = scale_law(lambda s: given(np.exp(s), 129).log_total + s, guess[1], width, costly=True)

    def quantiles(sigma: Array) -> Array:
        return np.column_stack([np.interp(_SCORES, z, v) for v, z in zip(*given(sigma, 513).table(), strict=True)])

    least, most = np.log(scale.ppf(OUTER[0][[0, -1]]))
    table_of = stand_in(lambda s: quantiles(np.exp(s)), least, most, 2e-4 * width)  # a small share of v's own spread
    return Pivots(scale, lambda sigma: _table_law(table_of(np.clip(np.log(sigma), least, most)), anchor, sigma))


def _table_law(table: Array, anchor: float, sigma: Array) -> Law:
    """Laws of μ, one to a column, from the values of v at evenly spaced normal scores."""
    columns, gap = np.arange(table.shape[1]), _SCORES[1] - _SCORES[0]

    def cdf(x: Numbers) -> Array:
        v = (x - anchor) / sigma
        cell = np.clip((table < v[..., None, :]).sum(axis=-2) - 1, 0, len(table) - 2)
        low, high = table[cell, columns], table[cell + 1, columns]
        return ndtr(_SCORES[cell] + gap * (v - low) / np.maximum(high - low, 1e-300))

    def ppf(p: Numbers) -> Array:
        place = (ndtri(p) + REACH) / gap
        cell = np.clip(np.floor(place).astype(int), 0, len(table) - 2)
        low, high = table[cell, columns], table[cell + 1, columns]
        return anchor + sigma * (low + (place - cell) * (high - low))

    return Law(cdf, ppf)
