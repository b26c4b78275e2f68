"""One sample from a file, or one for each of its groups."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from untwist.errors import DataError, Question, answerable_by, only_with
from untwist.files.options import Purpose, SampleOptions
from untwist.files.reading import Reader, Reading
from untwist.files.selection import selected
from untwist.files.source import Source
from untwist.files.wording import rows_named

MAX_GROUPS = 10_000
NO_GROUP = "(blank)"


def read(source: Source, **options: object) -> Reading:
    """Read a sample from CSV, TSV, plain text or a workbook.

    Parameters
    ----------
    source
        A path, "-" for standard input, or an open file.
    **options
        Those below. One is needed only where the file leaves room for doubt, and a `Question` then names it.
        A column goes by its name, in any letter case, or by its position from 1.

    Returns
    -------
    Reading
        A `Sample` whose `notes` say what was read and what was skipped.

    Examples
    --------
    >>> import io
    >>> read(io.StringIO("hours,state\\n12,failed\\n30,running\\n41,failed\\n")).tally()
    '2 observed, 1 right-censored'
    """
    told = SampleOptions(**options)  # type: ignore[arg-type]
    with answerable_by(told.declared()):
        return Reader(selected(source, told), told, Purpose()).read()


read.__doc__ = f"{read.__doc__}{SampleOptions.described()}"


def read_groups(source: Source, by: str | int, **options: object) -> dict[str, Reading | DataError]:
    """Read a sample for each label in a column.

    Parameters
    ----------
    by
        The column of labels. One that may hold a status is a question, unless `ignore` names it too.
    source, **options
        As for `read`.

    Returns
    -------
    dict
        The samples by label, in order of first appearance. A group with a bad cell has its `DataError` in place of
        a sample. A fault of the whole file is raised.

    Examples
    --------
    >>> import io
    >>> groups = read_groups(io.StringIO("lot,hours\\nA,12\\nB,30\\nA,41\\n"), by="lot")
    >>> {label: sample.n for label, sample in groups.items()}
    {'A': 2, 'B': 1}
    """
    told = SampleOptions(**options)  # type: ignore[arg-type]
    with answerable_by(told.declared()):
        return groups_of(Reader(selected(source, told), told, Purpose(by=str(by))))


def groups_of(reader: Reader) -> dict[str, Reading | DataError]:
    labels = reader.by
    assert labels is not None
    if len(labels.distinct) > MAX_GROUPS:
        raise DataError(f"There are {len(labels.distinct):,} groups in {labels}, over {MAX_GROUPS:,}. Check --by.")
    if reader.export:  # a non-detect has its limit's unit, and must not drop out of that group
        labels = next((column for column in reader.export.never_mixed if column.position == labels.position), labels)
    members, rows = defaultdict(list), reader.sheet.rows
    for index, label in enumerate(labels.cells):
        members[str(label)].append(index)
    blank = rows[members.get("", [])].tolist()
    unlabelled = DataError(f"There is no group in {labels} for {rows_named(blank)}. Give every row its group.")
    if len(blank) >= max(len(rows) - len(blank), 1):  # labels written once for each block of rows
        raise unlabelled
    groups: dict[str, Reading | DataError] = {}
    for label, indices in members.items():
        try:
            groups[label or NO_GROUP] = reader.read(np.array(indices)) if label else unlabelled
        except DataError as error:
            groups[label] = only_with(error, SampleOptions.declared()) if isinstance(error, Question) else error
    return groups
