"""An analysis as files, which are saved all or none."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from untwist.display.analysis import MOST_PLOTTED_GROUPS, Analysis
from untwist.errors import DataError, require

SUFFIXES = {"plot": (".png", ".svg", ".pdf"), "report": (".html", ".htm"), "table": (".csv", ".xlsx")}


def checked_kind(name: str, source: str, suffixes: Mapping[str, tuple[str, ...]] = SUFFIXES) -> str:
    """Refuse, before any work, a file that can't or mustn't be written."""
    path = Path(name)
    if os.path.exists(path) and source and _is_input(path, source):
        raise DataError(f"{name!r} is the input. Choose another name.")
    if (kind := next((kind for kind, own in suffixes.items() if path.suffix.lower() in own), None)) is None:
        raise DataError(f"{name!r} must end in {' or '.join(each for own in suffixes.values() for each in own)}.")
    if (os.path.exists(path) and not os.path.isfile(path)) or not os.path.isdir(path.parent):
        raise DataError(f"{name!r} is not a file in an existing folder. Choose another name.")
    if kind in ("plot", "report"):
        require("matplotlib", "plot")
    return kind


def _is_input(path: Path, source: str) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(0) if source == "-" else os.stat(source))
    except OSError:
        return False


def content(analysis: Analysis, name: str) -> bytes:
    """Each way of drawing is imported only when it is wanted, since it is slow to load."""
    if (suffix := Path(name).suffix.lower()) in SUFFIXES["table"]:
        from untwist.display import spreadsheet

        return spreadsheet.as_csv(analysis) if suffix == ".csv" else spreadsheet.as_xlsx(analysis)
    if (count := len(analysis.groups or analysis.parts)) > MOST_PLOTTED_GROUPS:
        raise DataError(
            f"There are {count:,} groups, and at most {MOST_PLOTTED_GROUPS} can be plotted. Split the file."
        )
    if suffix in SUFFIXES["report"]:
        from untwist.display.report import report

        return report(analysis).encode()
    if not any(each.subject for each in analysis.sections.values()):
        raise DataError("This analysis has nothing to plot. Save a report or a table.")
    from untwist.display.overview import rendered

    return rendered(analysis.sections, analysis.level, analysis.rate, suffix[1:])


def save_all(files: Mapping[str, bytes]) -> None:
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
