"""Columns with roles, as a sample that says what was read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.files import status as statuses
from untwist.files import suspects
from untwist.files.cells import Repeated, code_of, is_missing
from untwist.files.column import Column, find, names_of
from untwist.files.layout import Layout
from untwist.files.numbers import observations, plain_numbers, refuse_problems
from untwist.files.options import Options, several
from untwist.files.roles import assign
from untwist.files.totals import check_last_value, refuse_subtotals
from untwist.files.wording import counted, listing, quote
from untwist.sample import Sample
from untwist.sample.outcomes import counted_word, gist


class Reading(Sample):
    """A `Sample` from a file, as `read` returns it.

    Attributes
    ----------
    notes
        Sentences that say which columns were read, how the codes were taken and what was skipped.

    Examples
    --------
    >>> import io, untwist
    >>> untwist.read(io.StringIO("hours\\n12\\n30+\\n")).notes
    ("Read 2 rows from column 'hours': 1 observed, 1 right-censored.",)
    """

    notes: tuple[str, ...] = ()


class Reader:
    """Settles the roles and codes once for the whole file, and then reads any choice of its rows."""

    def __init__(self, layout: Layout, options: Options, predictors: Sequence[Column] = (), by: Column | None = None):
        named = {role: getattr(options, role) for role in ("batch", "mode", "pair")}
        self.labels = {
            role: find(layout.columns, name, f"--{role}") for role, name in named.items() if name is not None
        }
        for column in (*self.labels.values(), *(find(layout.columns, name) for name in several(options.factors))):
            column.check_spelling()
        roles = assign(layout.columns, options, [*predictors, *self.labels.values()], by)
        refuse_subtotals(roles.unused, layout.rows)
        self.layout, self.told, self.given = layout, options, roles.given
        self.export = roles.export
        self.problems: dict[int, str] = {}
        self.remarks = by.spelling_notes if by else []
        self.meanings: dict[str, str] = {}
        self.success = ""
        if "column" in self.given:
            value = self._as_outcomes(self.given["column"])
            values = observations(replace(value, cells=self.export.cells) if self.export else value, layout)
            self.low, self.high = values.low, values.high
            self.problems, self.remarks = values.problems, self.remarks + values.notes
            self.remarks += check_last_value(self.low, layout.rows, self._last_row_stands_apart())
        else:
            self.low, self.high = self._numbers("start", open_ends=True), self._numbers("end", open_ends=True)
        self.counts = self._numbers("count") if "count" in self.given else None
        self.entry = self._numbers("entry") if "entry" in self.given else None
        if "status" in self.given:
            self._censor(self.given["status"], options)
        if "mode" in self.labels:
            self._survive(self.labels["mode"])
        self._check_merged()
        self._check_remarks(roles.unused)
        used = self.export.used if self.export else []
        if self.export:
            self.problems |= self.export.problems
            self.remarks += [f"Took the censoring from {names_of(used)}."] if used else []
        if unused := [c for c in layout.columns if c in roles.unused + roles.ignored and c not in used]:
            self.remarks.append(f"Did not use {names_of(unused)}.")

    def read(self, chosen: Array | None = None) -> Reading:
        asked = chosen = np.arange(len(self.low)) if chosen is None else chosen
        chosen, reviewed = self.export.review(chosen, self.layout.rows) if self.export else (chosen, [])
        refuse_problems(self.problems, chosen, self.layout.rows)
        low, high, counts, entry, rows = (
            None if column is None else column[chosen]
            for column in (self.low, self.high, self.counts, self.entry, self.layout.rows)
        )
        told = self.told
        reading = Reading.between(
            low, high, counts, entry, design=told.design, resolution=told.resolution, rounding=told.rounding, rows=rows
        )
        reading.kept = np.isin(
            asked, chosen[reading.kept]
        )  # so that a table's other columns can leave the same rows out
        reading.name, reading.success = self.given.get("column", self.given.get("end")).header, self.success  # type: ignore[union-attr]
        reading.labels = {
            role: np.array([None if is_missing(column.cells[i]) else str(column.cells[i]) for i in asked[reading.kept]])
            for role, column in self.labels.items()
        }
        reading.notes = (*self._account(reading, chosen), *reviewed, *self.remarks, *self.layout.notes)
        return reading

    def _as_outcomes(self, value: Column) -> Column:
        if self.told.success is None and (value.is_meant_numeric or value.is_true_or_false or not value.glance):
            return value
        if (word := counted_word(value.glance, self.told.success)) is None:
            if len(value.codes) <= 3 and not any(map(str.isdigit, "".join(value.glance))):
                raise DataError(
                    f"The values in {value} are words: {listing(value.glance)}. If they are outcomes, there must "
                    "be two, and --success says which counts as 1."
                )
            return value
        self.success = word
        self.remarks.append(f"In {value}, took {quote(word)} as 1, and the other outcome as 0.")
        return replace(
            value, cells=[cell if is_missing(cell) else str(int(gist(cell) == word)) for cell in value.cells]
        )

    def _numbers(self, role: str, open_ends: bool = False) -> Array:
        numbers = plain_numbers(self.given[role], self.layout, open_ends)
        self.problems = numbers.problems | self.problems
        self.remarks += numbers.notes
        return numbers.low

    def _survive(self, modes: Column) -> None:
        """A word such as "suspended" is no way to fail. It marks a survivor, unless a status says otherwise."""
        running = [cell for cell in modes.distinct if code_of(cell) == "none" or suspects.says_survivor(code_of(cell))]
        rows = np.isin(modes.cells, running) & (self.low == self.high)
        if "status" in self.given:
            for index in np.flatnonzero(rows).tolist():
                self.problems[index] = f"the mode {quote(modes.cells[index])} contradicts the status. Correct one."
        elif rows.any():
            self.high = np.where(rows, np.inf, self.high)
            self.remarks.append(f"In {modes}, took {listing(running)} as still running, and the others as failures.")

    def _check_merged(self) -> None:
        for column in (self.given[role] for role in ("column", "count") if role in self.given):
            for index, cell in enumerate(column.cells):
                if type(cell) is Repeated:
                    self.problems[index] = (
                        f"{quote(cell)} in {column} is merged with another cell, so it may count once or twice. "
                        "Unmerge it, and give each row its own number."
                    )

    def _check_remarks(self, unused: list[Column]) -> None:
        """Beside the status that was read, a second column may mark results that the first does not."""
        for column in unused:
            if marks := suspects.remarks(column):
                for index in np.flatnonzero(self.low == self.high).tolist():
                    if column.cells[index] in marks:
                        self.problems[index] = (
                            f"{quote(column.cells[index])} in {column} may mean that the value is a limit. "
                            f"Mark it as censored if so, or pass --ignore {quote(column.name)} if not."
                        )

    def _last_row_stands_apart(self) -> bool:
        rows = self.layout.rows
        after_gap = len(rows) > 2 and rows[-1] - rows[-2] > 1 and rows[-2] - rows[-3] == 1
        return after_gap or any(not column.cells[-1] and column.distinct[""] == 1 for column in self.layout.columns)

    def _censor(self, status: Column, options: Options) -> None:
        value = self.given["column"]
        by_code, notes = statuses.meanings(status, value, options)
        self.remarks += notes
        self.meanings = {cell: by_code.get(code_of(cell), "") for cell in status.distinct}
        seen, right, left = (
            np.array([self.meanings[cell] == meaning for cell in status.cells])
            for meaning in (statuses.OBSERVED, statuses.RIGHT, statuses.LEFT)
        )
        for index in np.flatnonzero(~(seen | right | left)).tolist():
            cell = status.cells[index]
            self.problems.setdefault(
                index,
                f"the status in {status} is missing ({quote(cell)}). Fill it in or remove the row."
                if is_missing(cell)
                else f"the status {quote(cell)} in {status} is not clear. Correct it, or pass --failed.",
            )
        marked = self.low < self.high
        agrees = (right & (self.high == np.inf)) | (left & (self.low == -np.inf))
        agrees |= seen & np.isfinite(self.low) & np.isfinite(self.high)  # it failed, within an interval
        for index in np.flatnonzero(marked & ~agrees).tolist():
            if status.cells[index]:
                conflict = f"{quote(value.cells[index])} contradicts its status {quote(status.cells[index])}."
                self.problems.setdefault(index, f"{conflict} Correct one.")
        self.low, self.high = np.where(left, -np.inf, self.low), np.where(right, np.inf, self.high)

    def _account(self, reading: Reading, chosen: Array) -> list[str]:
        given = self.given
        source = given["column"] if "column" in given else f"{given['start']} to {given['end']}"
        notes = [f"Read {counted(len(chosen), 'row')} from {source}: {reading.tally()}."]
        if "status" in given:
            notes.append(self._status_account(reading, chosen))
        if "count" in given:
            empty = len(chosen) - len(reading.low)
            dropped = f", after leaving out {counted(empty, 'row')} with a count of 0" if empty else ""
            notes.append(f"Took {given['count']} as counts: {counted(reading.n, 'unit')}{dropped}.")
        if "entry" in given:
            notes.append(f"Took {given['entry']} as the age at which each unit came under observation.")
        return notes

    def _status_account(self, reading: Reading, chosen: Array) -> str:
        status = self.given["status"]
        codes = defaultdict(list)
        for cell in sorted({status.cells[index] for index in chosen.tolist()}):
            codes[self.meanings[cell]].append(cell)
        taken = " and ".join(
            f"{listing(codes[meaning])} as {meaning if meaning == statuses.OBSERVED else meaning + '-censored'}"
            for meaning in (statuses.OBSERVED, statuses.RIGHT, statuses.LEFT)
            if codes[meaning]
        )
        censored = reading.count(reading.right_censored | reading.left_censored)
        noun = "detected value" if statuses.LEFT in self.meanings.values() else "failure"
        return f"In {status}, took {taken}: {counted(reading.n - censored, noun)}, {censored:,} censored."
