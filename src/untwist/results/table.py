"""Records that show as a table, in a terminal and in a notebook."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Record = dict[str, Any]


class PlotOptions(TypedDict, total=False):
    kind: str | None
    ax: Axes | None
    level: float
    rate: float | None


def printable(text: object) -> str:
    """Users' text with control characters spelled out, so that it can't steer a terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text))


def figures(*values: float) -> list[str]:
    """Numbers to five significant digits, or more if it takes more to tell them apart."""
    finite = [value for value in values if math.isfinite(value)]
    span = max(finite, default=0) / 2 - min(finite, default=0) / 2
    # Three digits of the span, and no more than a float has.
    digits = min(max(5, 3 + math.ceil(math.log10(max(map(abs, finite)) / span))), 16) if span else 5
    return [f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}" for value in values]


def p_text(p_value: float, mc_error: float = 0.0) -> str:
    """Past the precision to which it was computed, a bound."""
    least = 1e-4 if mc_error else 1e-9
    return f"<{least:g}" if p_value < least else f"{p_value:.3g}"


def percent(share: float) -> str:
    return f"{100 * share:.12g}%"


@dataclass(frozen=True, repr=False)
class Table:
    """What `Fit.table` and `compare` return. It prints its cells for people, and keeps its records for programs.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.infer([12, 31, 45, 58, 90], "weibull").table("shape").columns[:4]
    ['quantity', 'estimate', 'low', 'high']
    """

    heading: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[str]]
    notes: Sequence[str]
    records: Sequence[Record]

    def to_records(self) -> list[Record]:
        """The rows, with their numbers unrounded.

        Returns
        -------
        list of dict
            One a row, which ``pandas.DataFrame`` takes.

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").table("mu").to_records()[0]["low"], 2)
        9.56
        """
        return [dict(record) for record in self.records]

    def numeric(self, column: int) -> bool:
        return column > 0 and all(
            row[column].lstrip("-±<")[:1].isdigit() or row[column] in ("", "inf", "-inf") for row in self.cells
        )

    def __repr__(self) -> str:
        rows = [[printable(cell) for cell in row] for row in (self.columns, *self.cells)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        align = [str.rjust if self.numeric(i) else str.ljust for i in range(len(widths))]
        body = [
            "  ".join(pad(cell, width) for pad, cell, width in zip(align, row, widths, strict=True)).rstrip()
            for row in rows
        ]
        parts = (
            [printable(line) for line in self.heading],
            body * bool(self.columns),
            [printable(note) for note in self.notes],
        )
        return "\n\n".join("\n".join(part) for part in parts if part)

    def _repr_html_(self) -> str:
        sides = ["right" if self.numeric(i) else "left" for i in range(len(self.columns))]

        def row(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(sides, cells, strict=True)
            return (
                "<tr>"
                + "".join(
                    f'<{tag} style="text-align:{side}">{html.escape(printable(cell))}</{tag}>' for side, cell in pairs
                )
                + "</tr>"
            )

        above, below = (
            "<br>".join(html.escape(printable(line)) for line in lines) for lines in (self.heading, self.notes)
        )
        body = "".join(row("td", cells) for cells in self.cells)
        return (
            f"<p>{above}</p><table><thead>{row('th', self.columns)}</thead><tbody>{body}</tbody></table><p>{below}</p>"
        )


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns."""
    cells, records = [row for each in tables for row in each.cells], [row for each in tables for row in each.records]
    return replace(tables[0], cells=cells, records=records, notes=[note for each in tables for note in each.notes])


class Tabular:
    """A result that shows itself through its table."""

    def table(self) -> Table:
        raise NotImplementedError

    def to_records(self) -> list[Record]:
        """The rows that the result prints, with their numbers unrounded.

        Returns
        -------
        list of dict
            One a row, which ``pandas.DataFrame`` takes.

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")["mu"].to_records()[0]["low"], 2)
        9.56
        """
        return self.table().to_records()

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def plot(self, *args: str, **options: Unpack[PlotOptions]) -> Axes:
        """Draw the result with matplotlib. Limits on one number have no plot.

        Parameters
        ----------
        *args
            For a fit of one sample, the kind: "probability", "sf", "cdf", "hazard", "quantile" or "return".
            For any fit, "residuals" or "qq". For a life test at a few stresses, "probability".
        **options
            `ax` to draw on, in place of new axes. A fit or a quantity takes the `level` of its limits, and a
            return plot the `rate` of `Distribution.return_level`.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import untwist as ut
        >>> ax = ut.infer([12, 31, 45, 58, 90], "weibull").plot("sf", level=0.9)
        """
        from untwist.display.plots import plot

        return plot(self, *args, **options)
