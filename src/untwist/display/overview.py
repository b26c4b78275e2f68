"""The usual plots of each result, alone or in one figure, with the limit that is signed marked on them."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from untwist.display import fit_plots, regression_plots
from untwist.display.analysis import Analysis
from untwist.display.axes import WARM, legend, plain
from untwist.display.plots import plot
from untwist.errors import DataError, require
from untwist.mechanism.target import Form
from untwist.models.conditional import Conditional
from untwist.models.mixed import Studies
from untwist.results.direct import Direct
from untwist.results.fit import Fit
from untwist.results.modes import ModesFit
from untwist.results.table import percent
from untwist.simulation.audit import Audit

_MOST_ACROSS = 3  # plots, beyond which they are too small to read on a page


def overview(results: Mapping[str, Any], level: float, rate: float | None = None) -> Any:
    """A figure, apart from pyplot, with a row for each analysis or other result."""
    drawn = {name: each.subject if isinstance(each, Analysis) else each for name, each in results.items()}
    kinds = {name: _kinds(drawn[name], each, rate) for name, each in results.items()}
    width = max(map(len, kinds.values()))
    height = sum(map(_height, drawn.values()))
    figure = require("matplotlib.figure", "plot").Figure((max(4.4 * width, 6.6), height), layout="constrained")
    for row, (name, result) in zip(figure.subfigures(len(results), squeeze=False)[:, 0], results.items(), strict=True):
        if name:
            row.suptitle(plain(f"Group {name}"), fontweight="bold")
        for ax, kind in zip(row.subplots(1, width, squeeze=False)[0], kinds[name], strict=False):
            _panel(ax, drawn[name], kind, result if isinstance(result, Analysis) else None, level, rate)
    return figure


def rendered(results: Mapping[str, Any], level: float, rate: float | None, kind: str) -> bytes:
    text = "".join(name + getattr(each, "text_drawn", "") for name, each in results.items())
    return _saved(lambda: overview(results, level, rate), text, kind)


class Picture(NamedTuple):
    source: str  # for an <img>, or "" if it can't be drawn
    words: str  # its title, or else the reason


@dataclass
class Panel:
    """One plot, at a size to be read on a page. It is drawn when it is first wanted."""

    analysis: Analysis
    kind: str | None
    level: float
    rate: float | None

    @cached_property
    def _figure(self) -> Any:
        subject = self.analysis.subject
        figure = require("matplotlib.figure", "plot").Figure(_size(subject), layout="constrained")
        _panel(figure.add_subplot(), subject, self.kind, self.analysis, self.level, self.rate)
        return figure

    @cached_property
    def picture(self) -> Picture:
        try:
            svg = _saved(lambda: self._figure, self.analysis.text_drawn, "svg")
        except DataError as error:
            return Picture("", str(error))
        title = " ".join(self._figure.axes[0].get_title().split())
        del self._figure
        return Picture(f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", title)


def panels(analysis: Analysis) -> dict[str, list[Panel]]:
    """For each of its sections."""
    level, rate = analysis.level, analysis.rate
    return {
        name: [Panel(each, kind, level, rate) for kind in _kinds(each.subject, each, rate)] if each.subject else []
        for name, each in analysis.sections.items()
    }


def _saved(draw: Callable[[], Any], text: str, kind: str) -> bytes:
    """Text takes any installed font that has its script. An SVG leaves that choice to its reader."""
    matplotlib, drawing = require("matplotlib", "plot"), io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "font.family": _fonts(text)}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        unsigned = {"metadata": dict.fromkeys(["Creator", "Date", "Format", "Type"])} if kind == "svg" else {}
        draw().savefig(drawing, format=kind, dpi=130, **unsigned)
    return drawing.getvalue()


def _fonts(text: str) -> list[str]:
    manager = require("matplotlib.font_manager", "plot")
    families, missing = (
        ["sans-serif"],
        set(map(ord, text)) - set(manager.get_font(manager.findfont("DejaVu Sans")).get_charmap()),
    )
    for font in manager.fontManager.ttflist:
        if (
            missing
            and "Last Resort" not in font.name
            and (has := missing & set(manager.get_font(font.fname).get_charmap()))
        ):
            families, missing = [*families, font.name], missing - has
    return families


def _height(subject: Any) -> float:
    """In inches. Some plots have a line for each record or study."""
    if isinstance(subject, Audit):
        return 1.9 + 0.25 * len(subject.records)
    return max(
        4.4, 1.6 + 0.2 * subject.sample.n * isinstance(subject.model, Studies) if isinstance(subject, Fit) else 0
    )


def _size(subject: Any) -> tuple[float, float]:
    """Of a plot that stands alone. A small figure that is enlarged has large letters."""
    return 5.4, _height(subject) - 0.4


def _kinds(subject: Any, result: Any, rate: float | None) -> list[str | None]:
    kinds: list[str | None] = [None]
    if isinstance(subject, Fit) and not isinstance(model := subject.model, Studies):
        if isinstance(model, Conditional) and model.encoder.values:
            kinds = regression_plots.usual_kinds(subject, model)
        elif isinstance(subject, ModesFit):
            kinds = [None, "hazard"]
        else:
            kinds = [None, "probability"] if model.residuals is not None else [*fit_plots.usual_kinds(subject, rate)]
    if not isinstance(result, Analysis) or result.quantity is None or any(_place(result, kind, rate) for kind in kinds):
        return kinds
    return [*kinds[: _MOST_ACROSS - 1], "signed"]


def _panel(
    ax: Any, subject: Any, kind: str | None, analysis: Analysis | None, level: float, rate: float | None
) -> None:
    if analysis and kind == "signed":
        plot(analysis.quantity, level=analysis.signed["level"], side=analysis.signed["side"], ax=ax)
        ax.set_xlabel(plain(analysis.names(analysis.signed["quantity"])))
        return
    options: dict[str, Any] = {"rate": rate} if kind == "return" else {}
    options |= {"at": analysis.at} if analysis and analysis.at and kind != "residuals" else {}
    plot(subject, ax=ax) if isinstance(subject, Audit) else plot(subject, kind, level=level, ax=ax, **options)
    if analysis and (place := _place(analysis, kind, rate)):
        record, (argument, sideways) = analysis.signed, place
        ends = np.array([record[key] for key, side in (("low", "upper"), ("high", "lower")) if record["side"] != side])
        ends = ends[np.isfinite(ends)]
        words = f"{percent(record['level'])} limit{'s' * (len(ends) > 1)} on {analysis.names(record['quantity'])}"
        points = (ends, 0 * ends + argument) if sideways else (0 * ends + argument, ends)
        ax.plot(*points, "D", color=WARM, ms=6, mec="white", label=plain(words), zorder=5)
        for (start, end), values, extend in zip(
            (ax.get_xlim(), ax.get_ylim()), points, (ax.set_xlim, ax.set_ylim), strict=True
        ):
            if values.size and (values.min() < start or values.max() > end):
                room = 0.1 * np.abs(values)
                extend(min(start, (values - room).min()), max(end, (values + room).max()))
        legend(ax)


def _place(analysis: Analysis, kind: str | None, rate: float | None) -> tuple[float, bool] | None:
    """Where on this kind of plot the signed limit lies, and whether its value runs along the x-axis."""
    if not isinstance(quantity := analysis.quantity, Direct) or not isinstance(fit := analysis.subject, Fit):
        return None
    form, argument = quantity.target.form, quantity.target.argument
    if form is Form.QUANTILE and kind == "probability" and 0.04 <= argument <= 0.5 + 0.45 * bool(analysis.at):
        return fit_plots.Paper(fit, 0.1, 0.9)(argument).item(), True
    if form is Form.QUANTILE and kind == "return":
        return 1 / (1 - argument) / (rate or 1), False
    return (argument, False) if kind == form.name.lower() and form in (Form.SF, Form.CDF, Form.HAZARD) else None
