"""A job as JSON. Every later release must open what this one writes."""

from __future__ import annotations

import json
import os
from dataclasses import MISSING
from pathlib import Path

from untwist._version import __version__
from untwist.display.saving import checked_kind, save_all
from untwist.errors import DataError
from untwist.files.source import Source
from untwist.files.source import load as contents
from untwist.files.wording import listing, quote
from untwist.jobs.job import Job

FORMAT, SUFFIXES = 1, {"job": (".json",)}


def dumped(job: Job, file: str = "") -> bytes:
    """With the defaults too, so that it means the same if they change."""
    options = {name: getattr(job, name) for name, each in job.declared().items() if each.default not in (None, ())}
    stored = {"untwist_job": FORMAT, "saved_by": __version__, "job": job.name(), "file": file or None}
    return (json.dumps(stored | {"options": options | job.changed()}, indent=2) + "\n").encode()


def beside(source: str, path: str) -> str:
    """The file as the job at this path finds it, so that the two can be moved together."""
    if source in ("", "-"):
        return ""
    try:
        return Path(os.path.relpath(os.path.realpath(source), os.path.realpath(Path(path).parent))).as_posix()
    except ValueError:  # on another drive
        return os.path.abspath(source)


def save(job: Job, path: str, source: str) -> None:
    checked_kind(path, source, SUFFIXES)
    save_all({path: dumped(job, beside(source, path))})


def load(source: Source) -> tuple[Job, str | None]:
    """Open a saved job.

    Parameters
    ----------
    source
        A path or an open file.

    Returns
    -------
    job : Job
    file : str or None
        The path of the file with which it was saved.

    Examples
    --------
    >>> import io
    >>> load(io.StringIO('{"untwist_job": 1, "job": "bound", "options": {"m": 100}}'))[0].command()
    'untwist bound --m 100'
    """
    from untwist.jobs import JOBS

    text = contents(source)
    try:
        stored = json.loads(text)
        version, name, options, file = (
            stored["untwist_job"],
            stored.get("job"),
            stored.get("options"),
            stored.get("file"),
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        version = name = options = file = None
    if type(version) is int and version > FORMAT:
        raise DataError(
            f"This job has format version {version}, and untwist {__version__} reads up to {FORMAT}. Upgrade it."
        )
    if (
        version != FORMAT
        or not (isinstance(name, str) and isinstance(options, dict))
        or not isinstance(file, str | None)
    ):
        raise DataError("That is no saved job. Give a file that was written by --save-job.")
    kind = next((each for each in JOBS if each.name() == name), None)
    if unknown := (options.keys() - kind.declared().keys() if kind else {name}):
        raise DataError(
            f"The saved job has {listing(sorted(unknown))}, which untwist {__version__} lacks. Correct or upgrade it."
        )
    assert kind is not None
    for needed in (
        each.name for each in kind.declared().values() if each.default is MISSING and each.name not in options
    ):
        raise DataError(f"The saved job has no {quote(needed)}. Save it again.")
    folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
    return kind(**options), str(folder / file) if file else None
