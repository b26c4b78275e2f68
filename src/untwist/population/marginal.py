"""What a population says about one number, and how far that can be trusted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.mechanism import REAL, Range
from untwist.numerics.roots import one_root
from untwist.numerics.zoom import highest
from untwist.population.laws import Law, Map, tabulated

EXACT, CONSERVATIVE, APPROXIMATE = "exact", "conservative", "approximate"
FEWEST_IN_TAIL = 5  # draws beyond a limit, below which it is mostly noise
_PROBE = ndtr(np.linspace(-5, 5, 41))  # as far out as the highest level reaches
_OUTWARD = np.geomspace(1e-3, 1e12, 700)  # times the law's finite span, for scanning an open side
_BETWEEN_PROBES = 50  # so that a feature a hundredth of a standard error wide is seen


@dataclass(frozen=True)
class Marginal:
    """Lower limits come from `low` and upper limits from `high`. They differ where theory gives only a bracket."""

    low: Law
    high: Law
    guarantee: str
    method: str
    draws: float = np.inf  # how many independent draws the laws rest on
    shift_error: float = 0.0  # any further Monte Carlo error, as a normal score
    centre: Callable[[], float] | None = None
    vouch: Callable[[float], None] | None = None  # refuses a tail at which the laws give no true limits
    test: Map | None = None  # the tail at a value, where limits are open though the data rule that value out

    @classmethod
    def of(cls, law: Law, guarantee: str, method: str) -> Marginal:
        return cls(law, law, guarantee, method)

    def median(self) -> float:
        """The median of an even mixture of the two laws."""
        if self.centre is not None:
            return self.centre()
        if self.low is self.high:
            return float(self.low.ppf(0.5))
        low, high = float(self.low.ppf(0.5)), float(self.high.ppf(0.5))
        if not 0 < high - low < np.inf:
            return high if np.isfinite(low) else low  # with no failure, the estimate of a life is infinite too

        def excess(share: float) -> float:
            x = np.array(low + share * (high - low))
            return self.low.cdf(x) + self.high.cdf(x) - 1

        return low + float(np.clip(one_root(excess, 0.5, 0.5, (0, 1)), 0, 1)) * (high - low)

    def limits(self, tail: float) -> Array:
        """The lower and the upper limit that each miss with this probability."""
        self._check(tail)
        if self.low is self.high:
            return self.low.ppf(np.array([tail, 1 - tail]))
        return np.array([self.low.ppf(tail), self.high.ppf(1 - tail)])

    def summary(self, tail: float) -> Array:
        """Both limits and then the median, from one search where the law needs one."""
        if self.low is not self.high or self.centre is not None:
            return np.r_[self.limits(tail), self.median()]
        self._check(tail)
        return self.low.ppf(np.array([tail, 1 - tail, 0.5]))

    def _check(self, tail: float) -> None:
        check_resolution(min(tail, 1 - tail), self.draws)
        if self.vouch is not None:
            self.vouch(min(tail, 1 - tail))

    def errors(self, tail: float) -> Array:
        """The Monte Carlo standard error of each limit."""
        if self.draws == np.inf and not self.shift_error:
            return np.zeros(2)
        step = np.hypot(score_error(tail, share_error(tail, self.draws)), self.shift_error)
        moved = ndtr(ndtri(tail) + np.array([-step, step]))
        spans = np.diff([self.low.ppf(moved), self.high.ppf(1 - moved)])[:, 0]
        return np.nan_to_num(np.abs(spans) / 2, posinf=np.inf)

    def mapped(self, forward: Map, rising: bool, inverse: Map | None = None) -> Marginal:
        """The same for a monotone function of the number, which keeps the guarantee."""
        low = self.low.mapped(forward, rising, inverse)
        high = low if self.high is self.low else self.high.mapped(forward, rising, inverse)
        low, high = (low, high) if rising else (high, low)
        return replace(self, low=low, high=high, centre=lambda: float(forward(np.array(self.median()))), test=None)

    def through(self, function: Map, monotone: bool) -> Marginal:
        """The same for any function of the number. If it turns, take its range over a two-sided interval.

        Only one that theory makes `monotone` keeps the guarantee. Any other is scanned, which proves nothing.
        """
        probe = np.unique(np.r_[self.low.ppf(_PROBE), self.high.ppf(_PROBE)])
        finite = probe[np.isfinite(probe)]
        if not monotone and finite.size:
            outward = (np.ptp(finite) or abs(finite[0]) or 1) * _OUTWARD
            between = np.linspace(finite[:-1], finite[1:], _BETWEEN_PROBES).ravel()
            more = np.r_[between, finite[0] - outward, finite[-1] + outward, -1e-308, 1e-308]  # most poles are at 0
            probe = np.union1d(probe, more[(more > np.nanmin(probe)) & (more < np.nanmax(probe))])
        values = function(probe := probe[~np.isnan(probe)])
        probe, values = probe[~np.isnan(values)], values[~np.isnan(values)]
        result = self if monotone else replace(self, guarantee=APPROXIMATE)
        slack = 1e-13 * np.minimum(np.abs(values[1:]), np.abs(values[:-1]))
        rises, falls = (values[1:] - values[:-1] > slack).any(), (values[:-1] - values[1:] > slack).any()
        if not (rises and falls):
            return result.mapped(function, rising=not falls)

        def extreme(sign: int, tails: Array) -> Array:
            halves = np.clip(np.reshape(tails, (-1, 1)), 0, 1) / 2
            start, end = self.low.ppf(halves), self.high.ppf(1 - halves)
            top = np.where((start <= probe) & (probe <= end), sign * values, -np.inf).argmax(axis=1)[:, None]
            before, best, after = (
                np.clip(probe[np.clip(top + side, 0, len(probe) - 1)], start, end) for side in (-1, 0, 1)
            )
            whole, local = (highest(lambda x: sign * function(x), *ends) for ends in ((start, end), (before, after)))
            most = np.fmax(np.maximum(whole, local), sign * function(best)[:, 0])
            return 0.0 + sign * most.reshape(np.shape(tails))

        same = Law(np.asarray, np.asarray)
        return replace(
            result,
            low=same.mapped(lambda p: extreme(-1, p), rising=True),
            high=same.mapped(lambda p: extreme(1, 1 - p), rising=True),
            centre=lambda: float(function(np.array(self.median()))),
        )


def weakest(*guarantees: str) -> str:
    return max(guarantees, key=(EXACT, CONSERVATIVE, APPROXIMATE).index)


def share_error(share: float, draws: float) -> float:
    """The standard error of a share that is counted among independent draws."""
    return float(np.sqrt(share * (1 - share) / draws))


def score_error(share: float, error: float) -> float:
    """The error of a share, as one of its normal score."""
    return float(error * np.sqrt(2 * np.pi) * np.exp(ndtri(share) ** 2 / 2))


def check_resolution(tail: float, draws: float) -> None:
    if tail * (draws + 1) < FEWEST_IN_TAIL - 1e-6:
        factor = FEWEST_IN_TAIL / (tail * (draws + 1))
        raise DataError(
            f"A tail of {tail:.3g} is finer than these draws can resolve. "
            f"Make n_draws (--draws) at least {np.ceil(2 * factor):.0f} times as large, or lower the level."
        )


def check_explained(name: str, best: float, tail: float) -> None:
    """Refuse a level at which every value of a parameter is rejected."""
    if best <= tail:
        raise DataError(
            f"No {name} in its range explains these data at this level: at best {best:.2%} of samples are as extreme. "
            "Check the data, the model and the range."
        )


def percentiles(
    low: Array,
    high: Array,
    span: Range = REAL,
    *,
    guarantee: str,
    method: str,
    relative_ess: float = 1.0,
    shift: float = 0.0,
) -> Marginal:
    """From draws of the number's two ends. An unsolved draw (NaN) counts against both limits.

    A shift moves every level by that much as a normal score.
    """
    count = len(low)
    scores = ndtri(np.arange(1, count + 1) / (count + 1))
    solved = ~np.isnan(low)

    def law(values: Array, unsolved: float) -> Law:
        ordered = np.sort(np.where(np.isnan(values), unsolved, values))
        if not shift:
            # Of a run of equal counts only the ends say anything, and a long forecast has thousands of such tables.
            corners = np.r_[True, ordered[2:] != ordered[:-2], True][:count]
            return tabulated(scores[corners], ordered[corners], ends=span)
        # A shifted level may lie beyond the draws: carry on along the line through their last standard deviation.
        kept = slice(FEWEST_IN_TAIL - 1, count - FEWEST_IN_TAIL + 1)
        z, free = scores[kept], span.to_unconstrained(ordered[kept])
        slopes = np.nan_to_num(
            free[[0, -1]] - np.interp(z[[0, -1]] - [-1, 1], z, free), nan=0, posinf=np.inf, neginf=-np.inf
        )
        far = free[[0, -1]] + 10 * slopes
        return tabulated(np.r_[z[0] - 10, z, z[-1] + 10] - shift, np.r_[far[0], free, far[1]], span)

    lower = law(low, span.low)
    if low is high and solved.all():
        return Marginal(lower, lower, guarantee, method, count * relative_ess)
    middle = np.sort(np.r_[low, high])[: (~np.isnan(np.r_[low, high])).sum()]
    centre = float(middle[int((len(middle) - 1) * ndtr(shift))]) if middle.size else np.nan
    return Marginal(
        lower, law(high, span.high), weakest(guarantee, CONSERVATIVE), method, count * relative_ess, 0, lambda: centre
    )
