"""Plots of a fitted distribution against its sample."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from untwist.arrays import Array
from untwist.display.axes import INK, axes, label, shade
from untwist.display.periods import checked_rate, period_words
from untwist.display.positions import positions
from untwist.errors import DataError
from untwist.families.affine import Affine
from untwist.families.family import Family
from untwist.results.fit import Fit

_SHARES = np.array(
    [1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 0.99999]
)


def usual_kinds(fit: Fit, rate: float | None = None) -> list[str]:
    """The plots that this model's users look at first. Whoever gives a yearly rate wants return levels."""
    if not isinstance(fit.model.law, Affine):
        return ["cdf" if fit.model.law.discrete else "sf"] + ["return"] * bool(rate)
    if rate or any(name.startswith("return") for name in fit.model.headline):
        return ["probability", "return"]
    return (
        ["probability", "sf", "hazard"]
        if "B10" in fit.model.headline or fit.sample.right_censored.any()
        else ["probability", "cdf"]
    )


def grid(fit: Fit, kind: str, count: int = 60, rate: float = 1.0) -> Array:
    """Arguments at which a curve is worth showing."""
    if kind == "return":
        return np.geomspace(1.1, max(200, 200 * rate, 5 * fit.sample.n), count) / rate
    if kind == "quantile":
        return expit(np.linspace(logit(0.01), logit(0.99), count))
    sample = fit.sample
    ends = np.r_[sample.low, sample.high]
    ends = ends[np.isfinite(ends) & ((ends > fit.model.law.support.low) | fit.model.law.discrete)]
    least, most = ends.min(), ends.max()
    if fit.model.law.discrete:
        return np.unique(
            np.round(
                np.linspace(max(least - 1, fit.model.law.support.low), min(most + 1, fit.model.law.support.high), count)
            )
        )
    if not fit.model.free:  # a step curve needs its own corners
        corners = np.unique(np.quantile(ends, np.linspace(0, 1, 300), method="nearest"))
        return np.r_[min(0, least) if least > 0 and least < most / 2 else least - (most - least) / 20, corners]
    margin = (most - least) / 10 or abs(most) / 2 or 1.0
    start = least - margin if least - margin > fit.model.law.support.low else (least + fit.model.law.support.low) / 2
    return np.linspace(start, most + margin, count)


def curve(fit: Fit, kind: str, points: Any, rate: float = 1.0) -> Any:
    if kind not in ("hazard", "sf", "cdf", "quantile", "return"):
        raise DataError(f"There is no curve {kind[:40]!r}. Choose hazard, sf, cdf, quantile or return.")
    points = grid(fit, kind, rate=rate) if points is None else points
    return fit.dist.return_level(points, rate) if kind == "return" else getattr(fit.dist, kind)(points)


def plot_fit(
    fit: Fit, kind: str | None = None, *, level: float = 0.95, rate: float | None = None, ax: Any = None
) -> Any:
    kind, yearly = kind or usual_kinds(fit)[0], checked_rate(rate, "rate")
    if rate is not None and kind != "return":
        raise DataError(f"rate is {rate:g}, but a {kind} plot doesn't use it. Plot 'return', or leave it out.")
    ax = axes(ax)
    if kind == "probability":
        return _probability(fit, level, ax)
    band = curve(fit, kind, None, yearly).band(level)
    x, shares = positions(fit.sample)
    if kind == "hazard":
        ax.set_yscale("log")
    if kind == "return":
        ax.set_xscale("log")
    steps = fit.model.law.discrete or not fit.model.free
    shade(ax, band.at, band, steps)
    if kind in ("sf", "cdf") and not 0 < np.ptp(np.r_[band.low, band.high]) < 0.3:
        ax.set_ylim(-0.03, 1.03)
    if fit.model.law.discrete:
        shares = np.array([fit.sample.count(fit.sample.low <= value) for value in x]) / fit.sample.n
    periods = 1 / (1 - shares) / yearly
    data = {"sf": (x, 1 - shares), "cdf": (x, shares), "quantile": (shares, x), "return": (periods, x)}
    if kind in data and fit.model.free and x.size:
        ax.plot(*data[kind], "o", color=INK, ms=4, label="data")
    name = fit.sample.name or "value"
    words = {
        "hazard": ("Hazard", name, "hazard rate"),
        "sf": ("Survival", name, "share above"),
        "cdf": ("Distribution function", name, "share at or below"),
        "quantile": ("Quantiles", "share below", name),
        "return": (
            "Return levels",
            f"return period ({period_words(fit.model.name, rate)})",
            fit.sample.name or "level",
        ),
    }[kind]
    return label(ax, f"{words[0]}: {fit.model.name}", *words[1:])


class Paper:
    """A family's own probability paper, on which its distribution function is a straight line."""

    def __init__(self, fit: Fit, least: float, most: float) -> None:
        if not isinstance(law := fit.model.law, Affine):
            kinds = "sf, cdf or quantile" if isinstance(law, Family) else "a quantity or a region"
            raise DataError(f"{fit.model.name} has no probability paper. Plot {kinds}.")
        self.law, self.centre = law, fit.population.centre
        self.shares: Array = expit(np.linspace(logit(least), logit(most), 60))

    def __call__(self, share: Any) -> Array:
        return np.ravel(self.law.standard.quantile(share, self.centre))

    def rule(self, ax: Any, values: Array) -> Array:
        """Set the axes so that they hold these values, and return their ends."""
        ends = self.law.working(values[np.isfinite(self.law.working(values))])
        window = self.law.natural(np.array([ends.min(), ends.max()]) + np.array([-0.2, 0.2]) * (np.ptp(ends) or 1))
        bottom, top = self(self.shares[[0, -1]])
        ticks: dict[str, float] = {}
        for share, height in zip(_SHARES, self(_SHARES), strict=True):
            if bottom <= height <= top and height - max(ticks.values(), default=-np.inf) > (top - bottom) / 16:
                ticks[f"{100 * share:g}"] = height
        ax.set_xscale("log" if self.law.logged else "linear")
        ax.set(xlim=window, ylim=(bottom, top), yticks=list(ticks.values()), yticklabels=list(ticks))
        return window


def _probability(fit: Fit, level: float, ax: Any) -> Any:
    x, shares = positions(fit.sample)
    paper = Paper(fit, min(shares.min(initial=1) / 2, 0.04), max(1 - (1 - shares.max(initial=0)) / 2, 0.5))
    band = fit.dist.quantile(paper.shares).band(level)
    window = paper.rule(ax, np.r_[x, np.where(np.isfinite(band.estimate), band.estimate, band.low)])
    band = replace(band, low=np.clip(band.low, *window), high=np.clip(band.high, *window))
    shade(ax, paper(paper.shares), band, sideways=True)
    ax.plot(x, paper(shares), "o", color=INK, ms=4, label="data" if x.size else None)
    return label(ax, f"Probability plot: {fit.model.name}", fit.sample.name or "value", "percent below")
