"""Plots of failure modes, forecasts and test plans."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.display.axes import ACCENT, COLOURS, INK, WARM, axes, label, plain, shade
from untwist.display.fit_plots import grid
from untwist.display.positions import positions
from untwist.plan import Demonstration, Precision
from untwist.results.fit import Fit
from untwist.results.modes import ModesFit
from untwist.results.table import percent

_STEPS = 12  # of a forecast that has fewer periods


@dataclass(frozen=True)
class Outlook:
    """A fit's forecast up to the last of these times."""

    fit: Fit
    edges: Array
    side: str


def plot_modes(fit: ModesFit, *, level: float = 0.95, ax: Any = None) -> Any:
    """The share that would fail by each mode alone, and that which fails by any."""
    ax, x = axes(ax), grid(fit, "cdf", 20)
    shade(ax, x, fit.dist.cdf(x).interval(level), words="all modes")
    ax.plot(*positions(fit.sample), "o", color=ACCENT, ms=3)
    for (mode, part), colour in zip(fit.apart().items(), cycle(COLOURS[1:])):
        ax.plot(x, part.population.typical(part.dist.cdf(x).target), "--", color=colour, label=plain(f"{mode} alone"))
        ax.plot(*positions(part.sample), "o", color=colour, ms=3)
    ax.set_ylim(bottom=0)
    return label(ax, "Failure modes", fit.sample.name or "age", "share failed")


def plot_outlook(outlook: Outlook, _: None = None, *, level: float = 0.95, ax: Any = None) -> Any:
    ax, fit, edges = axes(ax), outlook.fit, outlook.edges
    times = edges[1:] if len(edges) > _STEPS else np.linspace(0, edges[-1], _STEPS + 1)[1:]
    limits, signed = (
        fit.forecast(times).interval(level, outlook.side),
        fit.forecast(edges[-1]).interval(level, outlook.side),
    )
    low, middle, high = (np.r_[0, each] for each in (limits.low, limits.estimate, limits.high))
    top = 1.1 * np.r_[high, 2 * middle, signed.high, 1].max(
        where=np.isfinite(np.r_[high, middle, signed.high, 1]), initial=1
    )
    words = f"{percent(level)} pointwise limits on the count"
    ax.fill_between(np.r_[0, times], low, np.minimum(high, top), color=ACCENT, alpha=0.22, lw=0, label=words)
    ax.plot(np.r_[0, times], middle, color=ACCENT, label="estimate")
    ends = [end for end, other in zip(signed, ("upper", "lower"), strict=True) if outlook.side != other]
    ax.plot([edges[-1]] * len(ends), ends, "D", color=WARM, mec="white", clip_on=False, label="at the horizon")
    ax.set_ylim(0, top)
    return label(ax, "Forecast", f"further {fit.sample.name or 'time'}", "failures so far")


def plot_demonstration(plan: Demonstration, _: None = None, *, level: float = 0.95, ax: Any = None) -> Any:
    ax, true = axes(ax), np.linspace(min(float(plan.needed(0.005)), plan.reliability), 1, 200)
    ax.plot(true, plan.chance_of_passing(true), color=ACCENT)
    ax.plot(plan.reliability, plan.chance_of_passing(plan.reliability), "D", color=WARM, mec="white", label="the claim")
    return label(ax, "How good a product must be to pass", "true reliability", "chance of passing")


def plot_precision(plan: Precision, _: None = None, *, level: float = 0.95, ax: Any = None) -> Any:
    ax, records = axes(ax), plan.to_records()
    ax.plot(
        *np.array([[each["n"], each[plan.measure]] for each in records]).T, "o-", color=INK, ms=4, label="simulated"
    )
    ax.plot(plan.n, plan.wanted, "D", color=WARM, mec="white", label="the plan")
    return label(ax, f"Limits on {plan.quantity}", "units", f"median {plan.measure}")
