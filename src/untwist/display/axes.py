"""What every plot shares."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.errors import require
from untwist.results.interval import Interval
from untwist.results.table import percent, printable

INK, ACCENT, WARM = "#22303c", "#2a6f97", "#c8553d"
COLOURS = (ACCENT, WARM, "#3a8f5a", "#8a5fb0", "#c9931a", "#2aa5b0", "#b04a82", "#6b6b2a")
_UNSEEN = "\N{ZERO WIDTH SPACE}"
_WIDEST = 40  # letters of a title, that fit over one of three plots


def axes(ax: Any, **options: Any) -> Any:
    """The axes given, or new ones in pyplot's care, so that they show."""
    return ax or require("matplotlib.pyplot", "plot").figure(layout="constrained").add_subplot(**options)


def plain(text: object) -> str:
    """Users' text, which matplotlib must not take for mathematics, or for a label to hide."""
    shown = printable(text).replace("$", r"\$")
    return _UNSEEN + shown if shown.startswith("_") else shown


def label(ax: Any, title: str, x: str, y: str) -> Any:
    ax.set(title=fill(plain(title), _WIDEST), xlabel=plain(x), ylabel=plain(y))
    ax.grid(alpha=0.25)
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "log":
            ticker = require("matplotlib.ticker", "plot")
            low, high = sorted(axis.get_view_interval())
            decades = np.log10(high / low)
            axis.set_major_locator(
                ticker.AutoLocator() if decades < 0.7 else ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,))
            )
            axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_formatter(ticker.NullFormatter())
    return legend(ax)


def legend(ax: Any) -> Any:
    """Below the plot, where it hides no data."""
    if ax.get_legend_handles_labels()[0]:
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.2}
        ax.legend(**below, ncols=2, frameon=False, fontsize="small", columnspacing=1, handlelength=1.4)
        for text in ax.get_legend().get_texts():
            text.set_text(text.get_text().removeprefix(_UNSEEN))
    return ax


def shade(
    ax: Any, x: Array, limits: Interval, steps: bool = False, sideways: bool = False, words: str = "estimate"
) -> None:
    """A curve between its limits. An open limit runs off the plot, and never sets its scale."""
    low, middle, high = (np.ravel(each) for each in (limits.low, limits.estimate, limits.high))
    style = {"color": ACCENT, "alpha": 0.22, "lw": 0}
    kind = "pointwise limits" if limits.pointwise else "simultaneous band"
    about = f"{percent(limits.level)} {kind} ({limits.guarantee})"
    if sideways:
        ax.fill_betweenx(x, low, high, label=about, **style)
        ax.plot(middle, x, color=ACCENT, label="estimate")
        return
    window = _window(np.r_[low, middle, high], middle, ax.get_yscale() == "log")
    ax.fill_between(
        x, np.clip(low, *window), np.clip(high, *window), step="post" if steps else None, label=about, **style
    )
    ax.plot(x, middle, color=ACCENT, drawstyle="steps-post" if steps else "default", label=words)
    ax.set_ylim(window)


def whiskers(ax: Any, rows: Sequence[tuple[str, Interval]], strong: int = 0) -> None:
    """Estimates and their limits, one below another. The last few may be summaries of the others."""
    for place, (_, limits) in enumerate(rows):
        summary = place >= len(rows) - strong
        ax.plot([*limits], [place] * 2, color=WARM if summary else ACCENT, lw=1.5)
        ax.plot(limits.estimate, place, "D" if summary else "s", color=WARM if summary else INK, ms=5)
    ax.set_yticks(range(len(rows)), [plain(name) for name, _ in rows])
    ax.set_ylim(len(rows) - 0.5, -0.5)


def _window(values: Array, middle: Array, logged: bool) -> tuple[float, float]:
    """Room for the limits, but not so much that the estimate is flattened."""
    values, middle = (
        part[np.isfinite(part)] for part in (np.log(each) if logged else each for each in (values, middle))
    )
    if not middle.size:
        middle = values if values.size else np.zeros(1)
    room = (
        3.5
        if logged
        else max(3 * np.ptp(middle), 2 * np.median(np.abs(np.r_[values, middle] - np.median(middle))), 1e-300)
    )
    least, most = (
        max(values.min(initial=middle.min()), middle.min() - room),
        min(values.max(initial=middle.max()), middle.max() + room),
    )
    if not logged and np.ptp(middle) == 0:  # a level estimate can't be flattened
        least, most = values.min(initial=least), values.max(initial=most)
    margin = 0.04 * (most - least) or 1.0
    return (np.exp(least - margin), np.exp(most + margin)) if logged else (least - margin, most + margin)
