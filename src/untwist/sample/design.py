"""How values become a record: covariates, stopping, inspection and rounding, for simulated samples."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.errors import MOST_UNITS, DataError, check_share, check_whole
from untwist.sample.batch import Batch
from untwist.sample.rounding import Rounding, check_rounding
from untwist.sample.sample import CENSORED, COMPLETE, FAILURE_CENSORED, Sample


class ValueSource(Protocol):
    """A model at given parameters. `rows` are those of the real sample for which the values stand."""

    def simulate(self, rng: np.random.Generator, size: int, rows: Array) -> Array: ...

    def quantile(self, p: Numbers, rows: Array) -> Array: ...

    def from_logsf(self, logsf: Array, rows: Array) -> Array: ...

    def logsf(self, x: Numbers, rows: Array) -> Array: ...


@dataclass(frozen=True)
class Stated:
    """A design that the user describes."""

    n: int
    stop_at_failure: int | None = None
    stop_at_time: float | None = None
    censored_share: float | None = None
    detection_limit: float | None = None
    resolution: float | None = None

    def __post_init__(self) -> None:
        check_whole(self.n, "n", 1, MOST_UNITS)
        check_rounding(self.resolution, "nearest")
        if self.stop_at_failure is not None:
            check_whole(self.stop_at_failure, "stop_at_failure", 1, self.n)
        if self.censored_share is not None:
            check_share(self.censored_share, "censored_share")
        if np.isnan([self.stop_at_time or 0, self.detection_limit or 0]).any():
            raise DataError("stop_at_time or detection_limit is NaN. Pass a number, or leave it out.")

    @property
    def rows(self) -> int:
        return self.n

    def recorded(self, source: ValueSource, rng: np.random.Generator, size: int) -> Batch:
        """Many samples, as the user would give them."""
        rows = np.arange(self.n)
        values = source.simulate(rng, size, rows)
        values = Rounding(self.resolution).recorded(values) if self.resolution else values
        if self == Stated(self.n):
            return Batch(values, values, np.ones((size, self.n)), None, rows)
        stop = np.full((size, self.n), np.inf if self.stop_at_time is None else self.stop_at_time)
        if self.censored_share is not None:  # a hazard of censoring in proportion to that of failure
            odds = (1 - self.censored_share) / self.censored_share
            shares = np.minimum(-np.expm1(-odds * rng.exponential(size=stop.shape)), 1 - 1e-16)
            stop = np.minimum(stop, source.quantile(shares, rows))
        if self.stop_at_failure is not None:
            stop = np.minimum(stop, np.sort(np.where(values <= stop, values, np.inf))[:, [self.stop_at_failure - 1]])
        low, high = _censor(values, -np.inf if self.detection_limit is None else self.detection_limit, stop)
        return Batch(low, high, np.ones(stop.shape), None, rows)

    def __str__(self) -> str:
        return ", ".join(
            f"{name.replace('_', ' ')} = {value:g}" for name, value in vars(self).items() if value is not None
        )


@dataclass(frozen=True)
class Observed:
    """The design that a real sample shows."""

    real: Sample

    @property
    def rows(self) -> int:
        """About how many a simulated sample has."""
        return self.real.count(~self.real.right_censored) + int(self.real.right_censored.sum())

    def recorded(self, source: ValueSource, rng: np.random.Generator, size: int) -> Batch:
        """Many more samples as the user would give them, with all that they said of the real one."""
        real = self.real.as_points or self.real
        design = FAILURE_CENSORED if real.design == FAILURE_CENSORED else real.stated_design
        return replace(self._recorded(source, rng, size), real=real, stated_design=design)

    def _recorded(self, source: ValueSource, rng: np.random.Generator, size: int) -> Batch:
        real = self.real
        if real.gauge is not None and real.as_points is not None:
            batch = Observed(real.as_points.revised(entry=real.entry))._recorded(source, rng, size)
            low, high = np.where(batch.low == batch.high, real.gauge.recorded(batch.low), [batch.low, batch.high])
            return replace(batch, low=low, high=high)
        if real.count(~real.right_censored) > MOST_UNITS:
            raise DataError(
                f"Simulation takes at most {MOST_UNITS:,} failures, and these data have more. Use a part of them."
            )
        # Survivors stay grouped, so that a million of them cost what one does.
        rows = np.repeat(np.arange(len(real.low)), np.where(real.right_censored, 1, real.counts).astype(int))
        if real.design == COMPLETE:
            values = source.simulate(rng, size, rows)
            return Batch(values, values, np.ones((size, real.n)), None, rows)
        return (self._censored if real.design == CENSORED else self._stopped_at_failures)(source, rng, size, rows)

    def _stopped_at_failures(self, source: ValueSource, rng: np.random.Generator, size: int, rows: Array) -> Batch:
        """Units leave at the same failures, counted in order, as they did in the real test."""
        real = self.real
        rows = rows[np.lexsort((real.right_censored[rows], real.low[rows]))]
        failed, counts = real.observed[rows], np.where(real.observed[rows], 1, real.counts[rows])
        at_risk = real.n - np.cumsum(counts) + counts
        hazard = np.cumsum(failed * rng.exponential(size=(size, len(rows))) / at_risk, axis=1)
        times = source.quantile(-np.expm1(-hazard), rows)
        return Batch(times, np.where(failed, times, np.inf), np.tile(counts, (size, 1)), None, rows)

    def _censored(self, source: ValueSource, rng: np.random.Generator, size: int, rows: Array) -> Batch:
        """A censored unit keeps its limit. Any other draws one that it could have had, from those seen."""
        real = self.real
        stop = _limits(real.low, real.high, real.counts, rows, rng, size)
        floor = -_limits(-real.high, -real.low, real.counts, rows, rng, size)
        if not (real.observed | real.interval_censored).any():  # each unit was looked at once
            stop = floor = np.tile(np.where(real.right_censored, real.low, real.high)[rows], (size, 1))
        entry = None if real.entry is None else real.entry[rows]
        before = np.zeros((1, len(rows))) if entry is None else source.logsf(entry, rows)
        # A unit whose survival is 0 already at its entry fails for certain.
        chance = np.nan_to_num(-np.expm1(source.logsf(stop, rows) - before), nan=1).clip(0, 1)
        units = np.where(real.right_censored, real.counts, 1)[rows].astype(np.int64)
        failures = rng.binomial(units, chance)
        if failures.max(axis=0).sum() > 2 * MOST_UNITS:
            raise DataError(
                f"Simulation takes at most {MOST_UNITS:,} failures, and this model expects more. Check that it fits."
            )
        slots = np.repeat(np.arange(len(rows)), failures.max(axis=0))
        used = np.arange(len(slots)) - np.searchsorted(slots, slots) < failures[:, slots]
        survival = before[:, slots] + np.log1p(-chance[:, slots] * rng.random((size, len(slots))))
        values = source.from_logsf(survival, rows[slots])
        low, high = self._inspected(*_censor(values, floor[:, slots], np.inf), rows[slots])
        surviving = np.flatnonzero((units > failures).any(axis=0))
        origins = rows[np.r_[slots, surviving]]
        return Batch(
            np.hstack([low, np.where(np.isinf(stop), real.high[rows], stop)[:, surviving]]),
            np.hstack([high, np.full((size, len(surviving)), np.inf)]),
            np.hstack([used, (units - failures)[:, surviving]]),
            None if real.entry is None else np.tile(real.entry[origins], (size, 1)),
            origins,
        )

    def _inspected(self, low: Array, high: Array, rows: Array) -> tuple[Array, Array]:
        """Where failures were found at inspections, put simulated ones between the inspections that the data show."""
        real = self.real
        if not real.interval_censored.any():
            return low, high
        mostly = real.count(real.interval_censored) > real.count(real.observed)
        found = (real.interval_censored | (mostly & ~real.observed))[rows] & (low == high)
        times = np.unique(np.r_[-np.inf, real.low[~real.observed], real.high[~real.observed], np.inf])
        after = np.clip(np.searchsorted(times, high), 1, len(times) - 1)
        start = times[after - 1] if real.entry is None else np.maximum(times[after - 1], real.entry[rows])
        return np.where(found, start, low), np.where(found, times[after], high)

    def __str__(self) -> str:
        return f"like the sample: {self.real}"


def _censor(values: Array, floor: Array | float, stop: Array | float) -> tuple[Array, Array]:
    low = np.where(values > stop, stop, np.where(values < floor, -np.inf, values))
    return low, np.where(values > stop, np.inf, np.maximum(values, floor))


def _limits(low: Array, high: Array, counts: Array, rows: Array, rng: np.random.Generator, size: int) -> Array:
    """Censoring times for the rows given, from the reverse Kaplan–Meier curve beyond the time that each had reached."""
    censored = high == np.inf
    reached = np.where(censored, low, high)
    times, index = np.unique(reached, return_inverse=True)
    stopped, all_there = np.bincount(index, counts * censored), np.bincount(index, counts)
    at_risk = counts.sum() - np.cumsum(all_there) + stopped
    hazard = np.cumsum(-np.log1p(-np.where(stopped > 0, stopped / at_risk, 0)))
    passed = np.r_[0, hazard][index[rows]] + rng.exponential(size=(size, len(rows)))
    return np.where(censored[rows], low[rows], np.r_[times, np.inf][np.searchsorted(hazard, passed)])
