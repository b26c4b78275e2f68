"""A plot for each kind of result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import singledispatch
from itertools import cycle
from typing import Any

import numpy as np

from untwist.arrays import quiet
from untwist.display.axes import ACCENT, COLOURS, INK, WARM, axes, label, plain, shade, whiskers
from untwist.display.batch_plots import plot_batches, plot_forest
from untwist.display.fit_plots import grid, plot_fit
from untwist.display.life_plots import plot_demonstration, plot_modes, plot_outlook, plot_precision
from untwist.display.positions import positions
from untwist.display.regression_plots import plot_regression, plot_residuals
from untwist.errors import DataError
from untwist.models.conditional import Conditional
from untwist.models.mixed import Studies
from untwist.results.fit import Fit
from untwist.results.interval import Interval
from untwist.results.mixed import MixedFit
from untwist.results.modes import ModesFit
from untwist.results.quantity import Quantity
from untwist.results.region import Region
from untwist.results.table import percent
from untwist.simulation.audit import OURS, Audit


@dataclass(frozen=True)
class Overlay:
    """The fits of some groups, to be drawn together."""

    fits: Mapping[str, Fit]


@singledispatch
def _draw(result: Any, *args: Any, **options: Any) -> Any:
    raise DataError(f"A {type(result).__name__} has no plot. Print it instead.")


plot = quiet(_draw)


@_draw.register
def _fit(fit: Fit, kind: str | None = None, **options: Any) -> Any:
    if kind in ("residuals", "qq"):
        return plot_residuals(fit, kind, options.get("ax"))
    if isinstance(fit.model, Conditional) and fit.model.encoder.values:
        return plot_regression(fit, fit.model, kind, **options)
    return plot_fit(fit, kind, **options)


@_draw.register
def _mixed(fit: MixedFit, kind: str | None = None, **options: Any) -> Any:
    if isinstance(fit.model, Studies) and kind not in ("residuals", "qq"):
        if kind not in (None, "forest"):
            raise DataError(f"A meta-analysis has no {str(kind)[:40]!r} plot. Choose 'forest', 'residuals' or 'qq'.")
        return plot_forest(fit, **options)
    if kind in (None, "batches") and not fit.model.encoder.values:
        return plot_batches(fit, **options)
    return _fit(fit, kind, **options)


@_draw.register
def _modes(fit: ModesFit, kind: str | None = None, **options: Any) -> Any:
    return plot_modes(fit, **options) if kind in (None, "modes") else _fit(fit, kind, **options)


for _plot in (plot_outlook, plot_demonstration, plot_precision):
    _draw.register(_plot)


@_draw.register
def _quantity(quantity: Quantity, *, level: float = 0.95, side: str = "both", ax: Any = None) -> Any:
    """One number's distribution function with its limits, or a curve with its band."""
    if quantity.shape:
        future = not quantity.is_function and all(fit.model.free for fit in quantity.fits)
        return _limits(quantity.interval(level, side) if future else quantity.band(level), ax=ax)
    ax, limits = axes(ax), quantity.interval(level, side)
    ends = np.array([*quantity.interval(0.99), *quantity.interval(level), *quantity.interval(0.5), limits.estimate])
    ends = ends[np.isfinite(ends)]
    if not ends.size:
        raise DataError(f"{quantity.name} is infinite throughout its population, so there is nothing to plot.")
    logged = ends.min() > 0 and ends.max() > 50 * ends.min()
    x = (np.geomspace if logged else np.linspace)(ends.min(), ends.max(), 200)
    least, most = quantity.cdf_bounds(x)
    ax.set_xscale("log" if logged else "linear")
    if not logged:
        ax.locator_params("x", nbins=5)  # long numbers would run together
    ax.fill_between(x, least, most, color=ACCENT, alpha=0.22, lw=0)
    ax.plot(x, least, x, most, color=ACCENT)
    words = f"{percent(level)} {'limits' if side == 'both' else f'{side} limit'} ({limits.guarantee})"
    asked = [end for end, other in zip(limits, ("upper", "lower"), strict=True) if side != other and np.isfinite(end)]
    ax.vlines(asked, 0, 1, color=WARM, ls="--", lw=1, label=words)
    return label(ax, "Confidence distribution", quantity.name, "confidence that it is at most this")


@_draw.register
def _limits(limits: Interval, *, ax: Any = None) -> Any:
    if np.ndim(limits.low) != 1:
        raise DataError("Only limits along one line of points can be plotted. Plot the quantity or the fit instead.")
    ax = axes(ax)
    x = np.arange(len(limits.low)) if limits.at is None else limits.at
    shade(ax, x, limits)
    return label(ax, "", "point" if limits.at is None else "", limits.name)


@_draw.register
def _region(region: Region, *, ax: Any = None) -> Any:
    if len(region.names) != 2:
        raise DataError(f"A plot shows a region of two parameters, not {len(region.names)}. Name two in fit.region.")
    ax, centre = axes(ax), region.fit.population.centre
    ax.fill(
        *region.boundary().T,
        facecolor=(ACCENT, 0.22),
        edgecolor=ACCENT,
        label=f"{percent(region.level)} region ({region.guarantee})",
    )
    ax.plot(*(centre[name].item() for name in region.names), "+", color=INK, ms=10, label="estimate")
    return label(ax, "Joint confidence region", *region.names)


@_draw.register
def _overlay(overlay: Overlay, kind: str | None = None, *, level: float = 0.95, ax: Any = None) -> Any:
    """The groups' distribution functions, each with its band and its data. Of proportions or rates, their limits."""
    ax, fits, model = axes(ax), overlay.fits, next(iter(overlay.fits.values())).model
    if model.law.discrete:
        whiskers(ax, [(name, fit[model.free[0]].interval(level)) for name, fit in fits.items()])
        return label(ax, f"The groups, with {percent(level)} limits", model.free[0], "")
    x = np.unique(np.concatenate([grid(fit, "cdf", 40) for fit in fits.values()]))
    for (name, fit), colour in zip(fits.items(), cycle(COLOURS)):
        band, steps = fit.dist.cdf(x).band(level), not model.free
        ax.fill_between(x, band.low, band.high, step="post" if steps else None, color=colour, alpha=0.18, lw=0)
        ax.plot(x, band.estimate, color=colour, drawstyle="steps-post" if steps else "default", label=plain(name))
        if not steps:
            ax.plot(*positions(fit.sample), "o", color=colour, ms=4)
    ax.fill_between([], [], color=INK, alpha=0.18, lw=0, label=f"{percent(level)} simultaneous band of each")
    ax.set_ylim(-0.03, 1.03)
    return label(ax, f"The groups: {fit.model.name}", fit.sample.name or "value", "share at or below")


@_draw.register
def _audit(audit: Audit, *, ax: Any = None) -> Any:
    """Each tail's miss rate, with two standard errors, to either side of zero."""
    ax, records, tail = axes(ax), audit.records, 50 * (1 - audit.level)
    colours = [ACCENT if record["method"] == OURS else "#b8bfc6" for record in records]
    for key, sign in (("below", -1), ("above", 1), ("missed", 1)):
        rates, errors = (
            np.array([record[name] for record in records], dtype=float) * 100 for name in (key, f"{key}_error")
        )
        ax.barh(range(len(records)), sign * rates, xerr=2 * errors, color=colours, error_kw={"lw": 0.8, "ecolor": INK})
    for row, record in enumerate(records):
        marks = [-tail, tail] if record["missed"] is None else [2 * tail]
        ax.vlines(marks, row - 0.5, row + 0.5, color=WARM, lw=1.2, label="as promised" if row == 0 else None)
    ax.axvline(0, color=INK, lw=0.8)
    names = [f"{each['quantity']} {each.get('period_unit', '')}".strip() + f": {each['method']}" for each in records]
    ax.set_yticks(range(len(records)), [plain(name) for name in names])
    ax.yaxis.set_inverted(True)
    ax.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    return label(
        ax, f"Misses in {audit.replications:,} replications", "← % below the truth      % above it, or missed →", ""
    )
