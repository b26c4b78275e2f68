"""The role of each column beside the values. It comes from an option, or from an exact name with known codes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from untwist.errors import Answer, DataError, Question
from untwist.files import names, status
from untwist.files.cells import code_of, is_missing
from untwist.files.column import Column, names_of
from untwist.files.options import Purpose, SampleOptions
from untwist.files.values import dated, measurements
from untwist.files.wording import listing

_MOST_CODES = 20  # whole numbers that may still be the codes of a status


def no_role(column: Column, words: str = "it has no such role") -> Answer:
    return Answer(words, {"ignore": [column.name]})


@dataclass
class Roles:
    columns: list[Column]
    told: SampleOptions
    purpose: Purpose
    given: dict[str, Column]  # by the name of the option
    free: list[Column]
    lives: bool
    unsettled: Question | None = field(default=None)  # to be asked if the values turn out to be lives

    @property
    def value(self) -> Column:
        return self.given.get("column") or self.given["end"]

    def give(self, role: str, column: Column) -> None:
        self.given[role] = column
        self.free = [each for each in self.free if each is not column]

    def find_count(self) -> None:
        """Beside several measurements, a column of this name is as likely to be one more."""
        tally = self.lives or len(measurements(self.free)) <= 1
        named = [column for column in self.free if column.is_count]
        plain = not measurements(self.free) and not any(column.words in ("quantity", "qty") for column in named)
        if len(named) == 1 and (self.lives or plain) and "count" not in self.given:
            self.give("count", named[0])
            return
        likely = [x for x in self.free if tally and (x.is_named(names.PERHAPS_COUNT) or x.is_named(names.FAILURES))]
        likely = [x for x in likely if x.is_whole and not x.is_label and not x.codes <= {"0", "1"}]
        for column in () if "count" in self.given else named + likely:
            counts = Answer("it is", {"count": column.name})
            raise Question(
                f"The number of units on each row may be {column}.", [counts, no_role(column, "not")], column.name
            )

    def find_entry(self) -> None:
        for column in (
            x for x in self.free if x.is_meant_numeric and not x.is_row_number and "entry" not in self.given
        ):
            if column.is_named(names.ENTRY) and self.lives:
                self.give("entry", column)
            elif column.is_named(names.ENTRY) or (
                column.is_named(names.START)
                and (self.lives or self.value.is_named(names.END))
                and "start" not in self.given
            ):
                between = {"start": column.name, "end": self.value.name, "column": None}
                answers = [
                    Answer("each unit came under observation at that age", {"entry": column.name}),
                    Answer(f"each failure lies between it and {self.value}", between),
                    no_role(column, "neither"),
                ]
                raise Question(
                    f"The ages in {column} may be entries, or the starts of intervals.", answers, column.name
                )

    def find_status(self, marked: bool, plain: bool, predictors: Sequence[Column]) -> None:
        """Some values may be `marked` as survivors in their own cells. They are `plain` if none has any mark."""
        told, value, mode = self.told, self.value, self.given.get("mode")
        self.free = [each for each in self.free if owner(each, self.columns) in (None, value) or each.is_count]
        if told.failed or told.running:
            self.give("status", self._holding([*told.failed, *told.running], mode))
            return
        known = {x: found for x in self.free if (found := status.evident(x, value, told.censored_side)) and x.codes}
        known = {column: found for column, found in known.items() if not column.is_named(names.ANALYTE)}
        unasked = self.lives or told.censored_side or not value.header
        sure = [
            column
            for column, found in known.items()
            if unasked or status.is_from_a_laboratory(found) or set(found.values()) == {status.OBSERVED}
        ]
        sure = [
            column for column in sure if column.is_named(names.QUALIFIER)
        ] or sure  # the others are checked against it
        sure += [
            x for x in self.free if sure and x not in sure and x.is_named(names.CENSORING) and _looks_like_a_status(x)
        ]
        if len(sure) > 1:
            answers = [
                Answer(f"it is {column}", {"status": column.name, "ignore": [x.name for x in sure if x is not column]})
                for column in sure
            ]
            raise Question(f"Each of {names_of(sure)} looks like the status.", answers, sure[0].name)
        if sure and status.is_from_a_laboratory(known[sure[0]]):
            self._check_owner(sure[0], predictors)
        if sure:
            self.give("status", sure[0])
            return
        settled = marked or "start" in self.given or told.design == "complete"
        settled |= bool(mode and any(code == "none" or status.says_survivor(code) for code in mode.codes))
        alone = not measurements([x for x in self.free if x not in known and not x.codes <= {"0", "1", "2"}])
        complete = [Answer("no unit was still running", {"design": "complete"})] * (plain and "entry" not in self.given)
        if mode and not settled:
            raise status.asked(
                mode, value, True, complete or [Answer("no unit was", {"status": mode.name, "failed": mode.glance})]
            )
        for column in self.free:
            empty = self.lives and column.header and not column.codes and column.is_named(names.OUTCOME)
            doubted = column in known or _looks_like_a_status(column) or empty
            if told.design != "complete" and (
                (column.is_named(names.CENSORING) and column.is_whole)
                or (doubted and (alone or self.lives))
                or _has_remarks(column)
            ):
                raise status.asked(column, value, self.lives, [no_role(column, "it is no status")])
        for column in () if settled else filter(_splits_the_rows, self.free):
            otherwise = [*(dated(self.free) if column.is_dated else ()), no_role(column, "it is no status"), *complete]
            self.unsettled = self.unsettled or status.asked(column, value, True, otherwise)
        if self.lives and self.unsettled:
            raise self.unsettled
        if told.censored_side:
            raise DataError(f"--censored-side needs a status. Pass --status with one of {names_of(self.columns)}.")

    def _holding(self, codes: list[str], mode: Column | None) -> Column:
        """The status, from the codes that were given for it."""
        wanted, free = set(map(code_of, codes)), [*self.free, *filter(None, [mode])]
        found = [column for column in free if wanted & set(map(code_of, column.distinct)) and not column.is_label]
        likely = [x for x in free if status.evident(x, self.value) or _looks_like_a_status(x) or x is mode]
        found = [column for column in found if column in likely] or likely or found
        if len(found) != 1:
            answers = [Answer(f"it is {column}", {"status": column.name}) for column in found]
            raise Question(
                f"The codes {listing(codes)} need a status, among {names_of(self.columns)}. Pass --status.", answers
            )
        return found[0]

    def _check_owner(self, remarks: Column, predictors: Sequence[Column]) -> None:
        """A failure belongs to the whole row, but a laboratory's remark to one result, and maybe not to this one."""
        rivals = [
            x for x in measurements([*self.free, *predictors]) if not x.is_named(names.LIMIT) and x is not remarks
        ]
        if names.RESULT.fullmatch(names.without_unit(self.value.header)):  # the one result, beside its depth or its pH
            rivals = [column for column in rivals if "result" in column.words or column.is_named(names.CONCENTRATION)]
        if rivals and owner(remarks, self.columns) is not self.value:
            answers = [Answer(f"they belong to {self.value}", {"status": remarks.name}), no_role(remarks, "not")]
            doubt = f"The remarks in {remarks} may belong to {self.value} or to {names_of(rivals)}."
            raise Question(doubt, answers, remarks.name)


def check_groups(by: Column, value: Column, lives: bool) -> None:
    """Groups that part the censored from the rest are no fair samples."""
    found = status.evident(by, value) if by.codes and not by.codes <= {"left", "right", "l", "r"} else None
    marks = any(map(status.speaks_of_failure, by.codes)) or (
        by.words in ("mode", "cause") and by.codes & {"none", "s", "0"}
    )
    if not by.is_named(names.ANALYTE) and (
        (found and status.is_from_a_laboratory(found)) or (lives and (found or marks or _looks_like_a_status(by)))
    ):
        role = "status" if len(by.distinct) <= 2 or found else "mode"
        answers = [
            Answer(f"they are the {role}", {role: by.name, "by": None, "contrast": None, "against": None}),
            no_role(by, "they are groups"),
        ]
        raise Question(
            f"The labels in {by} ({listing(by.distinct)}) may say which values are censored.", answers, by.name
        )


def owner(remarks: Column, columns: Sequence[Column]) -> Column | None:
    """The column of numbers that a status is named after: Lead for D_Lead, or for Lead qualifier."""
    if (subject := names.subject(remarks.header)) in ("", remarks.words):
        return None
    named = [other for other in columns if subject in (other.words, names.without_unit(other.header))]
    owners = [other for other in named if other is not remarks and other.is_meant_numeric and not other.is_label]
    return owners[0] if len(owners) == 1 else None


def _has_remarks(column: Column) -> bool:
    described = column.is_label or column.is_named(names.ANALYTE) or column.is_numeric
    return not described and any(
        status.is_remark(code) and (len(code) > 2 or column.codes <= {code, "j", "uj", "d", "="})
        for code in column.codes
    )


def _looks_like_a_status(column: Column) -> bool:
    coded = bool(column.codes) and not column.is_label and column.codes <= status.BINARY.keys() | {"-1", "2"}
    named = coded and (column.is_named(names.STATUS) or column.is_named(names.CENSORING))
    worded = (
        not column.is_numeric
        and not column.is_named(names.ANALYTE)
        and any(map(status.speaks_of_failure, column.codes))
    )
    return named or worded or column.codes in ({"+"}, {"pass"}, {"ok"})


def _splits_the_rows(column: Column) -> bool:
    """Into a few kinds, or into blank and filled. Only a number of its own for each row, or a name, can't."""
    kinds = set(map(code_of, column.distinct))
    if len(kinds) < 2 or column.is_row_number:
        return False
    if any(map(is_missing, kinds)):
        return True
    if column.is_label and len(kinds) > 3 and len(set(column.distinct.values())) == 1:
        return False  # subjects, each seen equally often
    if column.is_dated or column.is_duration:
        return len(column.glance) > sum(cell[0].isdigit() for cell in column.glance)
    if column.is_numeric and column.is_all_numbers:
        repeats = len(kinds) < len(column.cells) or (bool(kinds & {"0", "-1"}) and not column.is_label)
        return repeats and (
            len(kinds) == 2 or (len(kinds) <= _MOST_CODES and all(x.lstrip("-").isdecimal() for x in kinds))
        )
    return len(kinds) < len(column.cells) or not (column.is_label or len(column.patterns) == 1)
