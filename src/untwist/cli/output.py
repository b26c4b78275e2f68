"""Printing results and saving files, so that a failed run loses nothing."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from untwist.cli import ctrl_c
from untwist.cli.options import OutputOptions
from untwist.display.analysis import Analysis, strict_json
from untwist.errors import DataError, require
from untwist.limits.hybrid import HYBRID
from untwist.results.fit import Fit
from untwist.results.forecast import MIXTURE
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.table import Table, printable
from untwist.sample.design import Observed

ARGUMENTS: ContextVar[list[str]] = ContextVar("arguments")
MOST_PLOTTED_GROUPS = 50
_MOST_ROWS_AUDITED = 5000  # unless asked
_SUFFIXES = {"--plot": (".png", ".svg", ".pdf"), "--report": (".html", ".htm")}


def signed(fit: Fit, table: Table, queries: Sequence[Query | Quantity], out: OutputOptions) -> Table:
    """The table, with its audit if that was asked for, or if it goes into a report."""
    if not (out.audit or out.report):
        return table
    simulated = any(record["method"] in (HYBRID, MIXTURE) for record in table.records)
    if not out.audit and (simulated or Observed(fit.sample).rows > _MOST_ROWS_AUDITED):
        why = "each is itself found by simulation" if simulated else f"there are over {_MOST_ROWS_AUDITED:,} rows"
        return replace(
            table, notes=[*table.notes, f"An audit of these limits takes minutes, since {why}. Add --audit."]
        )
    from untwist.simulation.audit import audited

    return audited(fit, table, queries)


def check_targets(source: str | None, plot: str | None, report: str | None = None) -> None:
    """Refuse, before any work, a file that can't or mustn't be written."""
    for flag, name in (("--plot", plot), ("--report", report)):
        if name is None:
            continue
        path = Path(name)
        if os.path.exists(path) and source is not None and _is_input(path, source):
            raise DataError(f"{flag} is {name!r}, which is the input. Choose another name.")
        if path.suffix.lower() not in _SUFFIXES[flag]:
            raise DataError(f"{flag} is {name!r}, but it must end in {' or '.join(_SUFFIXES[flag])}.")
        if (os.path.exists(path) and not os.path.isfile(path)) or not os.path.isdir(path.parent):
            raise DataError(f"{flag} is {name!r}, which is not a file in an existing folder. Choose another name.")
        require("matplotlib", "plot")


def _is_input(path: Path, source: str) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(0) if source == "-" else os.stat(source))
    except OSError:
        return False


def deliver(text: object, files: Mapping[str, bytes]) -> None:
    """Print, and then save every file or none. Printing comes first because it can't be undone."""
    try:
        print(text, flush=True)
        ctrl_c.too_late()
        _save(files)
    except Exception:
        for name in files:
            print(f"Did not write {printable(name)}", file=sys.stderr)
        raise
    for name in files:
        print(f"Wrote {printable(name)}", file=sys.stderr)


def _save(files: Mapping[str, bytes]) -> None:
    """Write beside each file and then swap, keeping the earlier ones until all are in place."""
    set_aside = []
    with ExitStack() as undo:
        for name, content in files.items():
            path = Path(os.path.realpath(name))
            draft, earlier = (path.with_name(f".untwist-{os.urandom(6).hex()}") for _ in range(2))
            try:
                draft.touch(path.stat().st_mode & 0o777 if path.exists() else 0o666, exist_ok=False)
                undo.callback(draft.unlink, missing_ok=True)
                draft.write_bytes(content)
                if path.is_file():
                    set_aside.append(path.replace(earlier))
                    undo.callback(earlier.replace, path)
                draft.replace(path)
                undo.callback(path.replace, draft)
            except OSError as error:
                raise DataError(f"{name!r} can't be written: {error.strerror}. Choose another place.") from error
        undo.pop_all()
    for earlier in set_aside:
        earlier.unlink(missing_ok=True)


def pages(
    analyses: Mapping[str, Analysis | DataError],
    source: str | None,
    level: float,
    out: OutputOptions,
    rate: float | None = None,
) -> dict[str, bytes]:
    """The plot and the report, for those that were asked for."""
    files = {}
    if out.plot:
        from untwist.display.overview import rendered

        done = {group: each for group, each in analyses.items() if isinstance(each, Analysis)}
        files[out.plot] = rendered(done, level, rate, Path(out.plot).suffix[1:].lower())
    if out.report:
        from untwist.display.report import report

        name = "standard input" if source == "-" else Path(source or "").name
        title, command = (
            out.title or f"Confidence limits: {name}".strip(": "),
            shlex.join(["untwist", *ARGUMENTS.get()]),
        )
        files[out.report] = report(analyses, title, name, command, level, rate).encode()
    return files


def present(
    analyses: Mapping[str, Analysis | DataError],
    source: str | None,
    level: float,
    out: OutputOptions,
    rate: float | None = None,
) -> int:
    """Print and save the analysis keyed by "", or one for each group. The status is 1 if any group failed."""
    done = {group: each for group, each in analyses.items() if isinstance(each, Analysis)}
    if out.json:
        records = [
            {"group": group, **(done[group].record() if group in done else {"error": str(each)})}
            for group, each in analyses.items()
        ]
        text = strict_json(done[""].record() if "" in done else records)
    else:
        blocks = [f"== {printable(group)} ==\n" * bool(group) + each.text() for group, each in done.items()]
        text = "\n\n".join(blocks)
    deliver(text, pages(analyses, source, level, out, rate) if done else {})
    for group in (group for group in analyses if group not in done):
        print(f"untwist: group {group!r} was not analysed: {printable(analyses[group])}", file=sys.stderr)
    return int(len(done) < len(analyses))
