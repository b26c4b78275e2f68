"""Whether a family may take rounded values as points, or must take each as the interval that it stands for."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.families.family import Family
from untwist.mechanism import Range
from untwist.sample import Sample
from untwist.sample.batch import Batch
from untwist.sample.rounding import Rounding, apparent_step, has_ties

_MOST_SHIFT = 0.05  # of an estimate, in standard errors: it moves a tail from 2.5% to 2.8%
_DISTINCT, _FEWEST_UNITS = 1e-9, 4  # values relatively so far apart, in a sample so large, pass every family's checks
_MOST_EDGE_SHIFT = 0.01  # of an end of the support, whose near limit misses whenever a value is rounded past it


def allow_for_rounding(model: Family, sample: Sample, spread: Callable[[Array], float]) -> Sample:
    """The sample with intervals for its values, if they were said to be rounded, or are seen to be and it matters.

    `spread` is given a mask of rows, and returns the standard deviation of their noise on the working scale.
    """
    if sample.resolution == 0 or not sample.observed.any():
        return sample
    values, stated = sample.low[sample.observed], sample.resolution is not None or sample.rounding != "nearest"
    counts = sample.counts[sample.observed]
    if sample.marks is not None:
        return sample.rounded(sample.marks) if _matters(model, sample, sample.marks, spread) else sample
    step = sample.resolution or (apparent_step(values, counts.sum()) if has_ties(values, counts) else 0.0)
    if not step:
        if stated:
            raise DataError(f"The values were rounded {sample.rounding}, but no ties show the step. Give resolution.")
        return sample
    gauge = Rounding(step, sample.rounding, float(values[np.argmin(np.abs(values))]))
    return sample.rounded(gauge) if stated or _matters(model, sample, gauge, spread) else sample


def spread(model: Family, sample: Sample, rows: Array) -> float:
    y, counts = model.working(sample.low[rows]), sample.counts[rows]
    return float(np.hypot.reduce(np.sqrt(counts / counts.sum()) * (y - counts @ y / counts.sum()), initial=0))


def plain(batch: Batch, support: Range, parameters: int) -> Array:
    """Samples inside the support, with no sign of rounding, and enough distinct values for so many parameters."""
    real, used, observed = batch.real, batch.counts > 0, batch.kinds()["observed"]
    if real is not None and (real.resolution or real.marks or real.rounding != "nearest"):
        return np.zeros(len(batch), dtype=bool)
    ends = np.array([batch.low, batch.high])
    inside = (support.low < ends) & (ends < support.high)
    fine = inside.any(axis=0) & (inside | np.isinf(ends)).all(axis=0) & ~(observed & (batch.counts > 1))
    if batch.entry is not None:
        fine &= (support.low == 0) & (batch.entry >= 0) & (used & (batch.entry > 0)).any(axis=1, keepdims=True)
    values = np.sort(np.where(observed, batch.low, np.nan))
    tied = np.diff(values) <= _DISTINCT * np.fmax.reduce(np.abs(values), axis=1, keepdims=True)
    enough = (observed.sum(axis=1) >= max(parameters, 2)) & (batch.counts.sum(axis=1) >= _FEWEST_UNITS)
    return (fine | ~used).all(axis=1) & ~tied.any(axis=1) & enough


def _matters(model: Family, sample: Sample, gauge: Rounding, spread: Callable[[Array], float]) -> bool:
    """Rounding adds step²/12 to the variance (Sheppard), where the step is measured on the working scale."""
    inside = sample.observed & (sample.low > model.support.low)
    if not inside.any() or (sample.low[sample.observed] < model.support.low).any():
        return False
    if (inside != sample.observed).any() and not model.includes_ends:
        # A 0 beside values of a step or two was rounded down. One far below the rest stands for something else.
        return bool(sample.low[inside].min() - model.support.low < 2.5 * gauge.step)
    counts, (low, high) = sample.counts[inside], map(model.working, gauge.cells(sample.low[inside]))
    seen, widths = counts.sum(), (high - low) / np.float64(spread(inside))
    if not model.regular and not model.forms:  # an end is known to about 3σ/n, and moves by half a step
        return bool(widths.max() * seen / 6 > _MOST_EDGE_SHIFT)
    return bool(counts @ widths**2 / (12 * seen) > _MOST_SHIFT * np.sqrt(2 / seen))
