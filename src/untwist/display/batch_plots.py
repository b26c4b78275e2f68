"""Plots of values by batch, and of studies."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtri

from untwist.display.axes import ACCENT, INK, WARM, axes, label, plain, whiskers
from untwist.errors import DataError
from untwist.results.interval import Interval, tail_of
from untwist.results.mixed import MixedFit
from untwist.results.table import percent

_MOST_NAMED, _MOST_STUDIES = 25, 100  # beyond these, labels would run into each other


def plot_batches(fit: MixedFit, *, level: float = 0.95, ax: Any = None) -> Any:
    """The values at each level of the coarsest factor, with limits on the median and on a value from a new one."""
    ax, sample, (factor, codes) = axes(ax), fit.sample, next(iter(fit.model.factors.items()))
    ax.set_yscale("log" if fit.model.law.logged else "linear")
    middle, new = fit.dist.median().interval(level), fit.predict().interval(level)
    ax.axhspan(*middle, color=ACCENT, alpha=0.22, lw=0, label=f"{percent(level)} limits on the median")
    ax.axhline(middle.estimate, color=ACCENT, label="estimate")
    ax.hlines([*new], -0.5, codes.max() + 0.5, WARM, "--", lw=1, label=f"{percent(level)} limits on a new value")
    every = slice(None, None, len(codes) // 5000 + 1)
    ax.plot(codes[every], sample.low[every], "o", color=INK, ms=4, alpha=0.7, label="data")
    if codes.max() < _MOST_NAMED and factor in sample.labels:
        names = sample.labels[factor][np.unique(codes, return_index=True)[1]]
        ax.set_xticks(range(len(names)), [plain(f"{x:g}" if isinstance(x, float) else x) for x in names])
    return label(ax, f"Values by {factor}", factor, sample.name or "value")


def plot_forest(fit: MixedFit, *, level: float = 0.95, ax: Any = None) -> Any:
    sample = fit.sample
    if sample.n > _MOST_STUDIES:
        raise DataError(
            f"A forest plot shows at most {_MOST_STUDIES} studies. Plot fit['mu'] or the residuals instead."
        )
    ax, reach = axes(ax), -ndtri(tail_of(level, "both")) / fit.model.strata.precision
    names = sample.labels.get("study", np.arange(1, sample.n + 1))
    rows = [
        (str(name), Interval(effect - half, effect + half, level, "both", "", "", 0, effect))
        for name, effect, half in zip(names, sample.low, reach, strict=True)
    ]
    summaries = [("mean", fit.dist.mean().interval(level)), ("a new study", fit.predict().interval(level))]
    whiskers(ax, rows + summaries, strong=2)
    if ax.get_xlim()[0] < 0 < ax.get_xlim()[1]:
        ax.axvline(0, color=INK, lw=0.8, zorder=1)
    return label(ax, f"Forest plot, with {percent(level)} limits", sample.name or "effect", "")
