"""A plot for each kind of result."""

from __future__ import annotations

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np

from untwist.arrays import quiet
from untwist.classification import ClassifierFit
from untwist.display.axes import ACCENT, INK, WARM, axes, label, plain, shade
from untwist.display.fit_plots import plot_fit, usual_kinds
from untwist.errors import DataError, require
from untwist.models.linked import Linked
from untwist.results.fit import Fit
from untwist.results.interval import Interval
from untwist.results.quantity import Quantity
from untwist.results.region import Region
from untwist.results.table import percent
from untwist.simulation.audit import OURS, Audit


@singledispatch
def _draw(result: Any, *args: Any, **options: Any) -> Any:
    raise DataError(f"A {type(result).__name__} has no plot. Print it instead.")


plot = quiet(_draw)


@_draw.register
def _fit(fit: Fit, kind: str | None = None, **options: Any) -> Any:
    if not isinstance(fit.model, Linked):
        return plot_fit(fit, kind, **options)
    if kind is not None:
        raise DataError(
            f"A {fit.model.name} has no {str(kind)[:40]!r} plot, since its law depends on the covariates. "
            "Use fit.plot(), or plot a curve such as fit.at(...).sf(times)."
        )
    if isinstance(fit, ClassifierFit):
        return _classifier(fit, **options)
    return _regression(fit, fit.model, **options)


@_draw.register
def _quantity(quantity: Quantity, *, level: float = 0.95, ax: Any = None) -> Any:
    """One number's distribution function with its limits, or a curve with its band."""
    if quantity.shape:
        return _limits(quantity.band(level), ax=ax)
    ax, limits = axes(ax), quantity.interval(level)
    ends = np.array([*quantity.interval(0.99), *limits, *quantity.interval(0.5), limits.estimate])
    ends = ends[np.isfinite(ends)]
    if not ends.size:
        raise DataError(f"{quantity.name} is infinite throughout its population, so there is nothing to plot.")
    logged = ends.min() > 0 and ends.max() > 50 * ends.min()
    x = (np.geomspace if logged else np.linspace)(ends.min(), ends.max(), 200)
    least, most = quantity.cdf_bounds(x)
    ax.set_xscale("log" if logged else "linear")
    ax.fill_between(x, least, most, color=ACCENT, alpha=0.22, lw=0)
    ax.plot(x, least, x, most, color=ACCENT)
    words = f"{percent(level)} limits ({limits.guarantee})"
    ax.vlines([end for end in limits if np.isfinite(end)], 0, 1, color=WARM, ls="--", lw=1, label=words)
    return label(ax, f"Distribution function of {quantity.name}", quantity.name, "confidence that it is at most this")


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


def _regression(fit: Fit, model: Linked, *, level: float = 0.95, ax: Any = None) -> Any:
    """The median and its band against the only covariate. With several, the responses against their medians."""
    ax, sample = axes(ax), fit.sample.as_points or fit.sample
    ax.set_yscale("log" if model.law.logged else "linear")
    if model.encoder.axis is None:
        name, x = "fitted median", model.law.quantile(0.5, model.condition(fit.population.centre, sample.covariates))[0]
        ax.set_xscale(ax.get_yscale())
        ax.plot(*[[x.min(), x.max()]] * 2, color=ACCENT, label="estimate")
    else:
        name, x = model.encoder.axis
        points = np.linspace(x.min(), x.max(), 40)
        shade(ax, points, fit.at(**{name: points}).median().band(level))
    marks = [
        ("observed", "o", sample.low),
        ("right_censored", "^", sample.low),
        ("left_censored", "v", sample.high),
        ("interval_censored", "s", sample.high),
    ]
    for kind_of_row, marker, y in marks:
        if (rows := np.flatnonzero(getattr(sample, kind_of_row))).size:
            rows = rows[:: len(rows) // 2000 + 1]
            ax.plot(
                x[rows],
                y[rows],
                marker,
                color=INK,
                ms=4,
                mfc=INK if marker == "o" else "none",
                label=kind_of_row.replace("_", "-"),
            )
    ax.autoscale(axis="y")
    return label(ax, f"Median response: {model.name}", name, "response")


def _classifier(fit: ClassifierFit, *, level: float = 0.9, ax: Any = None) -> Any:
    """The lower and upper surfaces, over one coordinate or two."""
    points, labels = fit.model.points.rows, fit.sample.low
    if points.shape[1] > 2:
        raise DataError(
            f"A plot shows one or two coordinates, not {points.shape[1]}. Plot fit.probability along a line."
        )
    lines = np.linspace(points.min(axis=0), points.max(axis=0), 100 if points.shape[1] == 1 else 25).T
    if points.shape[1] == 1:
        ax = axes(ax)
        shade(ax, lines[0], fit.probability(lines[0]).band(level))
        ax.plot(points[:, 0], labels, "|", color=INK, label="labels")
        ax.set_ylim(-0.05, 1.05)
        return label(ax, "Probability profile", "x", fit.model.event)
    ax, mesh = axes(ax, projection="3d"), np.meshgrid(*lines)
    if ax.name != "3d":
        raise DataError("Two surfaces need 3-D axes. Make them with projection='3d', or leave ax out.")
    band = fit.probability(np.stack(mesh, axis=-1)).band(level)
    ax.plot_surface(*mesh, band.low, color=ACCENT, alpha=0.55, lw=0, label="lower")
    ax.plot_surface(*mesh, band.high, color=WARM, alpha=0.4, lw=0, label="upper")
    ax.scatter(*points.T, labels, color=INK, s=8, depthshade=False, label="labels")
    ax.set_zlabel(plain(fit.model.event))
    ax.set_box_aspect(None, zoom=0.9)
    ax.locator_params(nbins=4)
    ax.view_init(16, -42)
    return label(ax, f"{percent(level)} surfaces round the probability profile", "x₁", "x₂")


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


def overview(results: Mapping[str, Fit | Audit], level: float, rate: float | None = None) -> Any:
    """A figure, apart from pyplot, with a row of the usual plots for each result."""
    kinds = {
        name: usual_kinds(each, rate) if isinstance(each, Fit) and each.sample.covariates is None else [None]
        for name, each in results.items()
    }
    width = max(map(len, kinds.values()))
    height = sum(1.5 + 0.25 * len(each.records) if isinstance(each, Audit) else 3.8 for each in results.values())
    figure = require("matplotlib.figure", "plot").Figure((max(4.4 * width, 6.6), height), layout="constrained")
    for row, (name, result) in zip(figure.subfigures(len(results), squeeze=False)[:, 0], results.items(), strict=True):
        if name:
            row.suptitle(plain(f"Group {name}"), fontweight="bold")
        for ax, kind in zip(row.subplots(1, width, squeeze=False)[0], kinds[name], strict=False):
            yearly = {"rate": rate} if kind == "return" else {}
            plot(result, ax=ax) if isinstance(result, Audit) else plot(result, kind, level=level, ax=ax, **yearly)
    return figure
