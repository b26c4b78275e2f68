"""Distributions of one number: the form in which a population answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from untwist.arrays import Array, Numbers, in_blocks
from untwist.mechanism import REAL, Range
from untwist.numerics.incomplete import betaincinv, gammainc, gammaincc, gammainccinv, gammaincinv
from untwist.numerics.polynomials import stand_in
from untwist.numerics.roots import nearly_linear_root, rising_root

REACH = 6.5  # normal scores beyond this hold 4e-11 of a law, far less than any level asks for

Map = Callable[[Numbers], Numbers]


@dataclass(frozen=True)
class Law:
    cdf: Map
    ppf: Map

    def mapped(self, forward: Map, rising: bool, inverse: Map | None = None) -> Law:
        """The law of a monotone function of this one's variable."""

        def ppf(p: Numbers) -> Array:
            return forward(self.ppf(p if rising else 1 - p))

        if inverse is None:
            return Law(lambda x: _invert(ppf, x), ppf)
        return Law(lambda x: self.cdf(inverse(x)) if rising else 1 - self.cdf(inverse(x)), ppf)


def outermost(laws: Sequence[Law], side: int) -> Law:
    """The law whose quantiles are the least of theirs, for the side −1, or else the greatest."""
    ends, shares = (np.fmin, np.fmax)[::-side]
    return Law(
        lambda x: shares.reduce([law.cdf(x) for law in laws]), lambda p: ends.reduce([law.ppf(p) for law in laws])
    )


def point(value: float) -> Law:
    return Law(lambda x: np.where(x >= value, 1.0, 0.0), lambda p: np.full(np.shape(p), value))


def gamma(shape: float, rate: Numbers = 1.0) -> Law:
    if shape == 0:
        return point(0.0)
    return Law(lambda x: gammainc(shape, np.maximum(x * rate, 0)), lambda p: gammaincinv(shape, p) / rate)


def inverse_gamma(shape: float, scale: Numbers) -> Law:
    if shape == 0:
        return point(np.inf)
    return Law(lambda x: gammaincc(shape, scale / np.maximum(x, 0)), lambda p: scale / gammainccinv(shape, p))


def beta(a: float, b: float) -> Law:
    if a == 0 or b == 0:
        return point(0.0 if a == 0 else 1.0)
    return Law(lambda x: betainc(a, b, np.clip(x, 0, 1)), lambda p: betaincinv(a, b, p))


def normal(centre: Numbers, width: Numbers) -> Law:
    return Law(lambda x: ndtr((x - centre) / width), lambda p: centre + width * ndtri(p))


def tabulated(scores: Array, values: Array, scale: Range = REAL, ends: Range | None = None) -> Law:
    """A law through rising values, given on the free scale, at normal scores. Beyond the table its limits are open."""
    low, high = ends or scale

    def cdf(x: Numbers) -> Array:
        inside = np.flatnonzero(np.isfinite(values))
        if not inside.size:
            return np.where(x >= high, 1.0, ndtr(np.r_[-np.inf, scores][(values < 0).sum()]))
        within = ndtr(np.interp(scale.to_unconstrained(x), values[inside], scores[inside]))
        return np.where(x >= high, 1.0, np.where(x < low, 0.0, within))

    def ppf(p: Numbers) -> Array:
        found = scale.from_unconstrained(np.interp(ndtri(p), scores, values, left=-np.inf, right=np.inf))
        return found if ends is None else np.clip(found, low, high)

    return Law(cdf, ppf)


def tabulated_rows(scores: Array, values: Array, ends: Range) -> Law:
    """For many samples, from a table for each. Its `ppf` takes a row of shares, or one for each sample."""
    if len(values) == 1:
        return tabulated(np.ravel(scores), values[0], ends=ends)
    scores, rows = np.broadcast_to(scores, values.shape), np.arange(len(values))[:, None]
    apart = 100.0 * rows  # so that one search serves all the rows
    flat = (np.nan_to_num(scores).clip(-40, 40) + apart).ravel()

    def ppf(p: Numbers) -> Array:
        z = ndtri(p).clip(-40, 40)
        right = (np.searchsorted(flat, z + apart) - rows * values.shape[1]).clip(1, values.shape[1] - 1)
        (a, b), (low, high) = (each[rows, [right - 1, right]] for each in (scores, values))
        share = (z - a) / np.maximum(b - a, 1e-9)
        inside = np.where(share > 1 - 1e-6, high, np.where(share < 1e-6, low, low + share * (high - low)))
        return np.clip(np.where(np.abs(share - 0.5) > 0.5 + 1e-3, (share - 0.5) * np.inf, inside), *ends)

    return Law(np.asarray, ppf)


def from_scores(score: Map, start: float, step: float, scale: Range = REAL) -> Law:
    """A law from the normal score of its distribution function, given on the free scale and roughly start + step·z."""

    def cdf(x: Numbers) -> Array:
        free = np.ravel(scale.to_unconstrained(x))
        scores = in_blocks(score, np.where(np.isinf(free), start, free), 128)
        return np.where(np.isinf(free), free > 0, ndtr(scores)).reshape(np.shape(x))

    def ppf(p: Numbers) -> Array:
        z = np.ravel(ndtri(p))
        free = nearly_linear_root(lambda x, which: in_blocks(score, x, 128) - z[which], start + step * z, step, 1e-8)
        return scale.from_unconstrained(free).reshape(np.shape(p))

    return Law(cdf, ppf)


def score_of(probability: Array) -> Array:
    return ndtri(np.minimum(np.maximum(probability, 1e-300), 1 - 1e-16))


def at_scores(law: Law) -> Map:
    """The quantiles of a smooth law of a positive number, at normal scores too many to search for each."""
    curve = stand_in(lambda z: np.log(law.ppf(ndtr(z))), -5, 5, 1e-9)  # beyond, a share near 1 has too few digits

    def quantiles(scores: Array) -> Array:
        values = np.exp(curve(scores))
        if (beyond := np.isnan(values)).any():
            values[beyond] = law.ppf(ndtr(scores[beyond]))
        return values

    return quantiles


def abridged(law: Law) -> Law:
    """A copy that is quick for thousands of probabilities, where the law itself searches for each."""
    scores = np.linspace(-4.8, 4.8, 193)
    return replace(law, ppf=tabulated(scores, law.ppf(ndtr(scores))).ppf)


def _invert(ppf: Map, x: Numbers) -> Array:
    flat = np.ravel(x)

    def side(z: Array, which: Array) -> Array:
        return np.where(ppf(ndtr(z)) <= flat[which], -1.0, 1.0)

    return ndtr(rising_root(side, np.zeros(flat.size), window=(-REACH, REACH))).reshape(np.shape(x))
