"""Printing an analysis and saving its files, so that a failed run loses nothing."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace

from untwist.cli import ctrl_c
from untwist.display import saving
from untwist.display.analysis import Analysis, strict_json
from untwist.errors import DataError, flag
from untwist.jobs import Job, saved
from untwist.options import Options, option
from untwist.results.table import printable


@dataclass(frozen=True, kw_only=True)
class Output(Options):
    json: bool = option("Print strict JSON, with null for an open limit.", False)
    table: str | None = option("Save the results to this CSV or xlsx file.")
    plot: str | None = option("Save the plots to this PNG, SVG or PDF file.")
    report: str | None = option("Save a self-contained HTML report to this file.")
    save_job: str | None = option("Save the job, with every answer, to this JSON file. `untwist run` repeats it.")
    audit: bool = option(
        "Measure how often each approximate limit misses, in 2,000 samples like these. A report does so by itself.",
        False,
    )
    no_audit: bool = option("Leave the audit out of a report.", False)

    def check(self, source: str) -> None:
        if self.audit and self.no_audit:
            raise DataError("--audit and --no-audit contradict each other. Leave out one of them.")
        for name, suffixes in (saving.SUFFIXES | {"save_job": saved.SUFFIXES["job"]}).items():
            try:
                if (path := getattr(self, name)) is not None:
                    saving.checked_kind(path, source, {name: suffixes})
            except DataError as error:
                raise DataError(f"{flag(name)}: {error}") from None

    def deliver(self, job: Job, analysis: Analysis) -> int:
        """Print, and then save every file or none. The status is 1 if any group was refused."""
        paths = [path for path in (self.table, self.plot, self.report) if path and analysis.sections]
        try:
            analysis = self._printed(analysis)
            files = {path: saving.content(analysis, path) for path in paths}
            if self.save_job:
                files[self.save_job] = saved.dumped(job, saved.beside(analysis.source, self.save_job))
            ctrl_c.too_late()
            saving.save_all(files)
        except Exception:
            for path in filter(None, [*paths, self.save_job]):
                print(f"Did not write {printable(path)}", file=sys.stderr)
            raise
        for path in files:
            print(f"Wrote {printable(path)}", file=sys.stderr)
        for group, error in analysis.refused.items():
            print(f"untwist: group {group!r} was not analysed: {printable(error)}", file=sys.stderr)
        return int(bool(analysis.refused))

    def _printed(self, analysis: Analysis) -> Analysis:
        """People get the results before the audit. A program gets them together."""
        if not self.json:
            print(analysis, flush=True)
        wanted = self.audit or (self.report and not self.no_audit)
        measured = analysis.audited(brief=not self.audit) if wanted else analysis
        if self.json:
            print(strict_json(measured.record()), flush=True)
        for (group, before), after in zip(analysis.sections.items(), measured.sections.values(), strict=True):
            if not self.json and (notes := after.limits.notes[len(before.limits.notes) :]):
                table = replace(after.limits, heading=[f"Audit of {group}" if group else "Audit"], notes=notes)
                print("", table if "misses %" in table.columns else printable(notes[0]), sep="\n", flush=True)
        return measured
