"""Plots of a fit with covariates, and of any fit's residuals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.classification import ClassifierFit
from untwist.display.axes import ACCENT, COLOURS, INK, WARM, axes, label, plain, shade
from untwist.display.fit_plots import Paper
from untwist.display.positions import positions
from untwist.errors import DataError
from untwist.families.affine import Affine
from untwist.models.conditional import Conditional
from untwist.results.fit import Fit
from untwist.results.table import percent
from untwist.sample import Sample

Conditions = Sequence[Mapping[str, Any]]  # covariates that the plot must reach, such as those of use

_MARKERS = {"observed": "o", "right_censored": "^", "left_censored": "v", "interval_censored": "s"}
_MOST_POINTS = 2000


def usual_kinds(fit: Fit, model: Conditional) -> list[str | None]:
    by_stress = model.law.ratio == "time ratio" and _stresses(fit, model) is not None
    return [None, "probability", "residuals"] if by_stress else [None, "residuals"]


def plot_regression(
    fit: Fit, model: Conditional, kind: str | None, *, level: float | None = None, at: Conditions = (), ax: Any = None
) -> Any:
    if kind is None and isinstance(fit, ClassifierFit):
        return _classifier(fit, level or 0.9, ax)
    if kind is None:
        return _response(fit, model, level or 0.95, at, axes(ax))
    if kind == "probability" and (stresses := _stresses(fit, model)) is not None:
        return _by_stress(fit, stresses, level or 0.95, at, axes(ax))
    raise DataError(
        f"This {model.name} has no {str(kind)[:40]!r} plot, since its law depends on the covariates. Use fit.plot(), "
        "'residuals', 'qq', for a few stresses 'probability', or plot a curve such as fit.at(...).sf(times)."
    )


def plot_residuals(fit: Fit, kind: str, ax: Any = None) -> Any:
    """Against the fitted values, which shows a wrong form or spread, or against normal scores, for a wrong law."""
    ax, residuals, sample = axes(ax), fit.residuals, fit.sample
    if kind == "qq":
        x, words = ndtri((residuals.argsort().argsort() + 0.5) / len(residuals)), "normal score"
        ax.axline((0, 0), slope=1, color=ACCENT, lw=1)
    else:
        x, words = (np.arange(1.0, len(residuals) + 1), "row") if sample.covariates is None else _fitted(fit)
        ax.set_xscale("log" if sample.covariates is not None and _is_logged(fit) else "linear")
        ax.axhline(0, color=ACCENT, lw=1)
    _points(ax, sample.as_points or sample, x, residuals, residuals)
    return label(ax, "Quantile residuals", words, "residual")


def _is_logged(fit: Fit) -> bool:
    return isinstance(law := fit.model.law, Affine) and law.logged


def _fitted(fit: Fit) -> tuple[Array, str]:
    law, theta = fit.model.law, fit.model.condition(fit.population.centre, fit.sample.covariates)
    values = law.mean(theta) if law.discrete else law.quantile(0.5, theta)
    return np.broadcast_to(values, (1, len(fit.sample.low)))[0], f"fitted {'mean' if law.discrete else 'median'}"


def _points(ax: Any, sample: Sample, x: Array, low: Array, high: Array) -> None:
    for kind, marker in _MARKERS.items():
        if (rows := np.flatnonzero(getattr(sample, kind))).size:
            rows, y = rows[:: len(rows) // _MOST_POINTS + 1], low if kind in ("observed", "right_censored") else high
            face = INK if kind == "observed" else "none"
            ax.plot(x[rows], y[rows], marker, color=INK, ms=4, mfc=face, label=kind.replace("_", "-"))


def _response(fit: Fit, model: Conditional, level: float, at: Conditions, ax: Any) -> Any:
    """The middle and its band against the only covariate. With several, the responses against their fitted values."""
    sample, size, counts = fit.sample.as_points or fit.sample, model.encoder.size, model.law.discrete
    words, per = sample.name or "response", np.ones(len(sample.low))
    ax.set_yscale("log" if _is_logged(fit) else "linear")
    if model.encoder.axis is None:
        x, name = _fitted(fit)
        ax.set_xscale(ax.get_yscale())
        ax.plot(*[[x.min(), x.max()]] * 2, color=ACCENT, label="estimate")
    else:
        name, x = model.encoder.axis
        reach = np.r_[x, [each[name] for each in at]]
        logged = f"log({name})" in model.coefficients and reach.min() > 0
        ax.set_xscale("log" if logged else "linear")
        points = (np.geomspace if logged else np.linspace)(reach.min(), reach.max(), 40)
        usual = {size.name: np.median(size.covariates)} if size and size.kind == "weights" else {}
        dist = fit.at(**{name: points}, **usual)
        shade(ax, points, (dist.mean() if counts else dist.median()).band(level))
        for start, end in ((reach.min(), x.min()), (x.max(), reach.max())):
            if start < end:
                ax.axvspan(start, end, color=INK, alpha=0.06, lw=0, label="extrapolated")
        if counts and size:
            words, per = (
                f"{words} per {'trial' if size.kind == 'trials' else 'unit of exposure'}",
                size.covariates[:, 0],
            )
    _points(ax, sample, x, sample.low / per, sample.high / per)
    ax.autoscale(axis="y")
    return label(ax, f"{'Mean' if counts else 'Median'} response: {model.name}", name, words)


def tested(fit: Fit) -> Conditions:
    """The conditions of a test that had only a few."""
    return ((isinstance(fit.model, Conditional) and _stresses(fit, fit.model)) or ([],))[0]


def _stresses(fit: Fit, model: Conditional) -> tuple[list[dict[str, Any]], Array] | None:
    """The few conditions that were tested, and that of each row, if they share one probability paper."""
    if not isinstance(model.law, Affine) or list(model.formulas) != [""] or model.encoder.size:
        return None
    cells = model.formulas[""].cells
    _, first, codes = np.unique(model.encoder.covariates, axis=0, return_index=True, return_inverse=True)
    if len(first) > min(len(COLOURS), len(codes) // 2):
        return None
    return [{name: column[row] for name, column in cells.items()} for row in first], codes.ravel()


def _by_stress(fit: Fit, stresses: tuple[Conditions, Array], level: float, at: Conditions, ax: Any) -> Any:
    (conditions, codes), sample, paper = stresses, fit.sample.as_points or fit.sample, Paper(fit, 0.01, 0.95)
    reached = []
    for code, (condition, colour) in enumerate(zip(conditions, COLOURS, strict=False)):
        x, shares = positions(sample.part(np.flatnonzero(codes == code), sample.counts))
        line = fit.population.typical(fit.at(**condition).quantile(paper.shares).target)
        ax.plot(line, paper(paper.shares), color=colour, lw=1, label=plain(named(condition)))
        ax.plot(x, paper(shares), "o", color=colour, ms=4)
        reached += [*x, *line]
    shares = np.r_[paper.shares[:-1:6], paper.shares[-1]]  # the lines are all but straight, and may be simulated
    for index, (condition, dashes) in enumerate(zip(at, cycle(("--", ":", "-.")))):
        limits = fit.at(**condition).quantile(shares).interval(level)
        words = f"{percent(level)} pointwise limits" if not index else None
        ax.fill_betweenx(paper(shares), limits.low, limits.high, color=INK, alpha=0.12, lw=0, label=words)
        ax.plot(limits.estimate, paper(shares), dashes, color=INK, label=plain(named(condition)))
        reached += [*limits.estimate]
    paper.rule(ax, np.array(reached))
    return label(ax, "Probability plot by stress", sample.name or "value", "percent below")


def named(condition: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={x:g}" if isinstance(x, float) else f"{name}={x}" for name, x in condition.items())


def _classifier(fit: ClassifierFit, level: float, ax: Any) -> Any:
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
