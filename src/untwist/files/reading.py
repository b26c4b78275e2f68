"""Columns with roles, as a sample that says what was read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from untwist.arrays import Array
from untwist.errors import Answer, DataError, Question
from untwist.files import doubts, status
from untwist.files.agencies import recognise
from untwist.files.cells import Repeated, code_of, is_missing
from untwist.files.column import Column, find, names_of
from untwist.files.numbers import as_outcomes, observations, plain_numbers, refuse_problems, with_unit
from untwist.files.options import Purpose, SampleOptions
from untwist.files.roles import Roles, check_groups
from untwist.files.sheet import Sheet
from untwist.files.totals import check_last_value
from untwist.files.values import located
from untwist.files.wording import counted, listing, quote
from untwist.sample import Sample
from untwist.sample.lives import are_lives

_ROLES = ("column", "start", "end", "status", "count", "entry", "batch", "mode")
_LAYOUTS = ("since", "until", "shipped", "failures", "suspensions")


class Reading(Sample):
    """A `Sample` from a file, as `read` returns it.

    Attributes
    ----------
    notes
        Sentences that say which columns were read, how the codes were taken and what was skipped.
    roles
        The name of the column that has each role.

    Examples
    --------
    >>> import io, untwist
    >>> untwist.read(io.StringIO("hours\\n12\\n30+\\n")).notes
    ("Read 2 rows from column 'hours': 1 observed, 1 right-censored.",)
    """

    notes: tuple[str, ...] = ()
    roles: Mapping[str, str] = {}


class Reader:
    """Settles the roles and codes once for the whole sheet, and then reads any choice of its rows."""

    def __init__(self, sheet: Sheet, told: SampleOptions, purpose: Purpose) -> None:
        with sheet.doubting_its_start():
            named = [(getattr(told, role), role) for role in (*_ROLES, *_LAYOUTS)] + [(purpose.by, "by")]
            named += [(name, "") for name in (*told.ignore, *purpose.taken, *purpose.labels.values())]
            reserved = [find(sheet.columns, name, role) for name, role in named if name is not None]
            self.sheet, self.told = located(sheet, told, reserved, "status" in purpose.roles)
            self.purpose = purpose
            self._settle()
            if told.drop_missing:
                self.sheet = self.sheet.without_rows(self._missing(), "with a missing value")
                self._settle()

    def _settle(self) -> None:
        sheet, told, purpose, columns = self.sheet, self.told, self.purpose, self.sheet.columns
        named = {role: getattr(told, role) for role in _ROLES} | dict(purpose.labels)
        given = {role: find(columns, name, role) for role, name in named.items() if name is not None}
        self.predictors = [find(columns, name) for name in purpose.taken]
        self.by = None if purpose.by is None else find(columns, purpose.by, "by")
        ignored = [find(columns, name, "ignore") for name in told.ignore]
        used = [*(x for role, x in given.items() if role not in ("mode", "label")), *self.predictors, self.by]
        for column in (given[role] for role in _ROLES[:6] if role in given):
            if (used + ignored).count(column) > 1:
                raise DataError(f"The options give {column} two roles. Name it only once.")
        value = given.get("column") or given["end"]
        self.export = recognise(value, [column for column in columns if column not in ignored])
        theirs = self.export.own if self.export else []
        free = [column for column in columns if column not in [*given.values(), *used, *ignored, *theirs]]
        lives = (
            purpose.lives or are_lives(value.header) or bool(given.keys() & {"mode", "entry", "start"})
        ) and not self.export
        if self.export and self.by in self.export.used:
            raise DataError(f"{self.by} says which values are censored, so its groups are no samples. Leave out --by.")
        roles = self.roles = Roles(columns, told, purpose, given, free, lives and "status" in purpose.roles)
        doubts.check_labels([x for x in (*free, given.get("label")) if x and x not in ignored], sheet.rows)
        self.labels = {role: column for role, column in given.items() if role not in _ROLES[:6]}
        for column in (column for role, column in self.labels.items() if role != "label"):
            column.check_spelling()
        self.problems: dict[int, str] = {}
        self.remarks, self.success = self.by.spelling_notes if self.by else [], ""
        self._read_ends()
        self._find_roles(self.by is not None and self.by not in ignored)
        self.counts, self.entry = (self._numbers(role) if role in given else None for role in ("count", "entry"))
        self.meanings = self._censor(given["status"]) if "status" in given else {}
        if "mode" in given:
            self._survive(given["mode"])
        self._check_cells(roles.free)
        shown = [*given.values(), *used, *(self.export.used if self.export else ())]
        if unused := [column for column in columns if column not in shown]:
            self.remarks.append(f"Did not use {names_of(unused)}.")

    def _find_roles(self, check_by: bool) -> None:
        roles, wanted = self.roles, self.purpose.roles
        if self.by and check_by and "status" in wanted:
            check_groups(self.by, roles.value, roles.lives)
        if self.purpose.size is not None and not roles.lives:
            doubts.check_sizes(roles.free, roles.value, self.purpose.size)
        if "count" in wanted:
            roles.find_count()
        if "status" in wanted:
            roles.find_entry()
        doubts.check_repeats(roles.free, self.by, self.sheet.stacked, self.purpose)
        self.units = [column for column in roles.free if doubts.holds_units(column)]
        roles.free = [column for column in roles.free if column not in self.units]
        if "status" in wanted and "status" not in roles.given:
            roles.find_status(bool((self.high == np.inf).any()), not (self.low < self.high).any(), self.predictors)

    def read(self, chosen: Array | None = None) -> Reading:
        sheet, told, given = self.sheet, self.told, self.roles.given
        asked = chosen = np.arange(len(self.low)) if chosen is None else chosen
        reviewed: list[str] = []
        with sheet.doubting_its_start():
            if self.export:
                chosen, reviewed = self.export.review(chosen, sheet.rows, self.predictors, self.by is not None)
            for column in self.units:
                doubts.check_unmixed(column, chosen, self.by is not None)
            self._refuse_bad_cells(chosen)
            low, high, counts, entry, rows = (
                None if column is None else column[chosen]
                for column in (self.low, self.high, self.counts, self.entry, sheet.rows)
            )
            recording = {"design": told.design, "resolution": told.resolution, "rounding": told.rounding}
            reading = Reading.between(low, high, counts, entry, **recording, rows=rows)  # type: ignore[arg-type]
        reading.kept = np.isin(asked, chosen[reading.kept])  # so that the other columns can leave the same rows out
        reading.name, reading.success, reading.unsettled = self.name, self.success, self.roles.unsettled
        reading.labels = {
            role: np.array([None if is_missing(column.cells[i]) else str(column.cells[i]) for i in asked[reading.kept]])
            for role, column in self.labels.items()
        }
        reading.roles = {role: column.name for role, column in given.items()}
        reading.notes = (*self._account(reading, chosen), *reviewed, *self.remarks, *sheet.notes)
        return reading

    def _missing(self) -> Array:
        """A blank may also be an open end, a code of the status, or the mode of a unit that didn't fail."""
        given, missing = self.roles.given, np.zeros(len(self.low), dtype=bool)
        needed = [given[role] for role in given.keys() - {"column", "start", "end", "status", "mode", "label"}]
        for column in (*needed, *self.predictors, *filter(None, [self.by])):
            missing |= column.missing
        blank = self.problems.keys() - (self.export.problems if self.export else ())  # those hold a censoring mark
        for column in (given[role] for role in ("column", "status") if role in given):
            missing |= column.missing & np.isin(np.arange(len(missing)), list(blank))
        return missing | (np.isnan(self.low) & np.isnan(self.high) & self.roles.value.missing & (self.export is None))

    def _refuse_bad_cells(self, chosen: Array) -> None:
        missing = self._missing()[chosen]
        try:
            refuse_problems(self.problems, chosen, self.sheet.rows)
            for column in (x for x in (*self.predictors, self.labels.get("batch")) if x and missing.any()):
                column.refuse_missing(self.sheet.rows, chosen)
        except DataError as error:
            if isinstance(error, Question) or not missing.any() or missing.all():
                raise
            words = f"the {counted(int(missing.sum()), 'row')} with a missing value can be left out"
            raise Question(str(error), [Answer(words, {"drop_missing": True})]) from None

    def _read_ends(self) -> None:
        given, self.name = self.roles.given, self.roles.value.header
        if "column" not in given:
            self.low, self.high = self._numbers("start", open_ends=True), self._numbers("end", open_ends=True)
            return
        value, self.success, notes = as_outcomes(given["column"], self.told.success)
        value, self.name, more = with_unit(value, self.told.unit)
        values = observations(replace(value, cells=self.export.cells) if self.export else value, self.sheet)
        self.low, self.high, self.problems = values.low, values.high, values.problems
        self.remarks += [*notes, *more, *values.notes, *check_last_value(self.low, self.sheet.rows, self.sheet.columns)]
        if self.export:
            self.problems |= self.export.problems
            self.remarks += [f"Took the censoring from {names_of(self.export.used)}."] * bool(self.export.used)

    def _numbers(self, role: str, open_ends: bool = False) -> Array:
        numbers = plain_numbers(self.roles.given[role], self.sheet, open_ends)
        self.problems = numbers.problems | self.problems
        self.remarks += numbers.notes
        return numbers.low

    def _censor(self, column: Column) -> dict[str, str]:
        value, between = self.roles.value, "start" in self.roles.given
        by_code, notes = status.meanings(column, value, self.told, self.roles.lives)
        meanings = {cell: by_code.get(code_of(cell), "") for cell in column.distinct}
        each = np.array([meanings[cell] for cell in column.cells])
        right, left = each == status.RIGHT, each == status.LEFT
        seen = (each == status.OBSERVED) | ((each == status.BETWEEN) & between)
        marked = (self.low < self.high) & (not between)
        agrees = (right & (self.high == np.inf)) | (left & (self.low == -np.inf)) | column.missing
        agrees |= seen & np.isfinite(self.high - self.low)  # it failed, within an interval
        for index in np.flatnonzero((marked & ~agrees) | (between & seen & np.isnan(self.high))).tolist():
            conflict = f"{quote(value.cells[index])} contradicts its status {quote(column.cells[index])}. Correct one."
            self.problems.setdefault(index, conflict)
        for index in np.flatnonzero(~(seen | right | left | marked)).tolist():
            cell = column.cells[index]
            self.problems.setdefault(
                index,
                f"the status in {column} is missing ({quote(cell)}). Fill it in or remove the row."
                if is_missing(cell)
                else f"the status {quote(cell)} in {column} is not clear. Correct it, or pass --failed.",
            )
        last = np.where(np.isfinite(self.high), self.high, self.low)  # a survivor lasted to the end of its interval
        self.low, self.high = (
            np.select([left, right], [-np.inf, last], self.low),
            np.select([right, left], [np.inf, last], self.high),
        )
        self.remarks += notes
        return meanings

    def _survive(self, modes: Column) -> None:
        """A word such as "suspended" is no way to fail. It marks a survivor, unless a status says otherwise."""
        running = [cell for cell in modes.distinct if code_of(cell) == "none" or status.says_survivor(code_of(cell))]
        rows = np.isin(modes.cells, running) & (self.low == self.high)
        if "status" in self.roles.given:
            for index in np.flatnonzero(rows).tolist():
                self.problems[index] = f"the mode {quote(modes.cells[index])} contradicts the status. Correct one."
        elif rows.any():
            self.high = np.where(rows, np.inf, self.high)
            self.remarks.append(f"In {modes}, took {listing(running)} as still running, and the others as failures.")

    def _check_cells(self, unused: list[Column]) -> None:
        given = self.roles.given
        for column in (given[role] for role in ("column", "count") if role in given):
            for index in (index for index, cell in enumerate(column.cells) if type(cell) is Repeated):
                self.problems[index] = (
                    f"{quote(column.cells[index])} in {column} is merged with another cell, so it may count once or "
                    "twice. Unmerge it, and give each row its own number."
                )
        # Beside the status that was read, a second column may mark results that the first does not.
        for column in (x for x in unused if "status" in given and not x.is_numeric):
            marks = [cell for cell in column.glance if len(cell) > 2 and status.is_remark(code_of(cell))]
            for index in (
                np.flatnonzero(np.isin(column.cells, marks) & (self.low == self.high)).tolist() if marks else ()
            ):
                self.problems[index] = (
                    f"{quote(column.cells[index])} in {column} may mean that the value is a limit. "
                    f"Mark it as censored if so, or pass --ignore {quote(column.name)} if not."
                )

    def _account(self, reading: Reading, chosen: Array) -> list[str]:
        given = self.roles.given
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
        outcomes = [given[role].name for role in ("column", "status", "mode") if role in given]
        if set(outcomes) & set(self.sheet.chosen_by):
            notes.append("Rows were chosen by their own outcome, and the limits don't allow for that.")
        return notes

    def _status_account(self, reading: Reading, chosen: Array) -> str:
        column, codes = self.roles.given["status"], defaultdict(list)
        for cell in sorted({column.cells[index] for index in chosen.tolist()}):
            codes[self.meanings[cell]].append(cell)
        taken = " and ".join(
            f"{listing(codes[meaning])} as {meaning if meaning == status.OBSERVED else meaning + '-censored'}"
            for meaning in (status.OBSERVED, status.BETWEEN, status.RIGHT, status.LEFT)
            if codes[meaning]
        )
        censored = reading.count(reading.right_censored | reading.left_censored)
        noun = "detected value" if status.LEFT in self.meanings.values() else "failure"
        return f"In {column}, took {taken}: {counted(reading.n - censored, noun)}, {censored:,} censored."
