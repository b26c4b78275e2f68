"""One run of a job, as the events that the page draws: the sheet, the answer, each plot, the misses and the report."""

from __future__ import annotations

import base64
import io
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from untwist.app import forms, grid
from untwist.display import saving
from untwist.display.analysis import MOST_PLOTTED_GROUPS, Analysis
from untwist.display.overview import panels
from untwist.display.pages import template, told
from untwist.display.report import report
from untwist.errors import DataError, Question, answerable_by
from untwist.files.options import Purpose, SampleOptions, SheetOptions
from untwist.files.reading import Reader
from untwist.files.selection import selected
from untwist.files.sheet import Sheet, open_sheet
from untwist.jobs import Job, saved
from untwist.jobs.job import Input


@dataclass
class Work:
    kind: type[Job]
    entered: forms.Entered
    name: str  # of the file, for show: it is never opened
    data: bytes | None
    audit: bool
    send: Callable[[dict[str, Any]], None]
    needed: str = ""  # an option, by the question that was chosen

    sheet: Sheet | None = None  # as it is in the file
    reader: Reader | None = None

    def run(self) -> None:
        job = None
        try:
            options = forms.options_from(self.entered, self.kind)
            chosen = self._read(options)
            job = forms.job_from(options, self.kind, self.needed)
            analysis = job.on(Input(job.sheet_of(None) if chosen is None else chosen, show=self._show), self.name)
            if analysis.refused:
                self._show(self.reader, *analysis.refused.values())
            self._answer(job, analysis)
        except DataError as error:
            self._refuse(error, job)

    def _read(self, options: Mapping[str, Any]) -> Sheet | None:
        if self.data is None or self.kind.file == "none":
            return None
        told = SheetOptions(**{name: options[name] for name in options.keys() & SheetOptions.declared()})
        with answerable_by(self.kind.declared()):
            self.sheet = open_sheet(io.BytesIO(self.data), told)
            return selected(self.sheet, told)

    def _show(self, reader: Reader | None, *errors: BaseException | None) -> None:
        if (sheet := self.sheet) is None:
            self.send({"sheet": None})
            return
        self.reader = reader
        refused = [row for error in errors for row in _rows_of(error)]
        columns = grid.columns_of(sheet, self.entered, self.kind.declared(), reader)
        marks = grid.marks_of(sheet, reader, refused)
        counts = [f"{count:,} {mark}" for mark, count in Counter(marks.values()).items()]
        shown = {
            "columns": columns,
            "settled": reader is not None,
            "derived": ["group", "value"] if "stack" in self.entered else [],
            "rows": grid.rows_of(sheet, [each["key"] for each in columns], marks),
            "caption": ", ".join([f"{len(sheet.rows) + len(sheet.outside):,} rows", *counts]),
        }
        self.send({"sheet": shown})

    def _refuse(self, error: DataError, job: Job | None) -> None:
        if job is None and self.sheet and issubclass(self.kind, SampleOptions):
            with suppress(DataError):  # the roles can be shown before the form is complete
                options = forms.options_from(self.entered, self.kind)
                told = SampleOptions(**{name: options[name] for name in options.keys() & SampleOptions.declared()})
                self.reader = Reader(selected(self.sheet, told), told, Purpose())
        self._show(self.reader, error)
        if isinstance(error, Question) and error.answers:
            declared = self.kind.declared()
            answers = [
                {"words": each.words, "options": forms.answered(self.entered, each, declared)} for each in error.answers
            ]
            self.send({"question": {"doubt": self._worded(error.doubt), "column": error.column, "answers": answers}})
        else:
            field = forms.at_fault(str(error), self.entered, self.kind)
            self.send({"refusal": {"message": self._worded(str(error)), "field": field}})

    def _worded(self, message: str) -> str:
        return forms.worded(message, self.kind)

    def _answer(self, job: Job, analysis: Analysis) -> None:
        few = len(analysis.groups or analysis.parts) <= MOST_PLOTTED_GROUPS
        drawn, page = panels(analysis) if few else {}, template("app/answer.html").module
        parts = template("display/parts.html").module

        def say(note: str) -> str:
            return told(self._worded(note))

        self._fill("answer", page.answer(analysis, drawn, say, self._worded, job.python(self.name)))
        self._keep("job", ".json", saved.dumped(job, self.name))
        self._keep("table", ".xlsx", saving.content(analysis, "table.xlsx"))
        for section, own in enumerate(drawn.values()):
            for place, panel in enumerate(own):
                self.send({"progress": {"words": "Drawing", "share": section / len(drawn) or None}})
                self._fill(f"plot-{section}-{place}", parts.picture(panel, say))
        if self.audit and any(each.asked for each in analysis.sections.values()) and few:
            self.send({"progress": {"words": "Measuring the misses", "share": None}})
            analysis = analysis.audited(brief=True)
            for section, each in enumerate(analysis.sections.values()):
                self._fill(f"results-{section}", parts.results(each, say))
            self._keep("table", ".xlsx", saving.content(analysis, "table.xlsx"))
        if few and analysis.sections:
            self._keep("report", ".html", report(analysis, drawn).encode())

    def _fill(self, place: str, markup: str) -> None:
        self.send({"fill": {"place": place, "html": str(markup)}})

    def _keep(self, what: str, suffix: str, content: bytes) -> None:
        name = f"{PurePath(self.name).stem or self.kind.name()}-{what}{suffix}"
        self.send({"keep": {"what": what, "name": name, "content": base64.b64encode(content).decode()}})


def _rows_of(error: BaseException | None) -> list[int]:
    """A refusal may have been passed on in other words."""
    return [*error.rows, *_rows_of(error.__context__)] if isinstance(error, DataError) else []
