"""One sample from a file, or one for each of its groups."""

from __future__ import annotations

from collections import defaultdict
from typing import Unpack

import numpy as np

from untwist.errors import DataError
from untwist.files.column import find
from untwist.files.layout import Layout, advising, lay_out
from untwist.files.options import Codes, Name, Names, Options, RoleKeywords
from untwist.files.reading import Reader, Reading
from untwist.files.source import Source
from untwist.files.wording import rows_named

MAX_GROUPS = 10_000
NO_GROUP = "(blank)"


def read(
    source: Source,
    *,
    column: Name | None = None,
    status: Name | None = None,
    failed: Codes | None = None,
    censored_side: str | None = None,
    count: Name | None = None,
    entry: Name | None = None,
    start: Name | None = None,
    end: Name | None = None,
    ignore: Names = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    skip: int = 0,
    design: str | None = None,
    resolution: float | None = None,
    rounding: str = "nearest",
    success: str | None = None,
    batch: Name | None = None,
    mode: Name | None = None,
) -> Reading:
    """Read a sample from CSV, TSV, plain text or xlsx.

    An option is needed only where the file leaves room for doubt, and the error then names it.
    A column goes by its name, in any letter case, or by its position from 1.

    Parameters
    ----------
    source
        A path, "-" for standard input, or an open file.
    column
        The values. They may carry marks, as in 13+, >13, <0.5, ND<0.5 and 0.5 U.
    status, failed
        The column that tells observed values from censored ones, and the code or codes that mean observed.
    censored_side
        "right" if a censored unit's real value is higher (still running), "left" if lower (not detected).
    count
        The column that says how many units each row stands for.
    entry
        The column of ages at which the units came under observation.
    start, end
        The columns between which each value lies, in place of `column`. A blank or * is an open end.
    ignore
        Columns that look like a status, a count, an entry or a batch, but are not.
    sheet
        A workbook's sheet, by name or by position.
    decimal
        "." or ",".
    skip
        How many lines, or rows of a sheet, to pass before the table. Rows keep the numbers that they have in the file.
    design, resolution, rounding
        As for `Sample`.
    success
        Where the values are two words, the one that counts as 1. A usual pair, such as pass and fail, needs none.
    batch, mode
        The column of each row's batch, or of its failure mode. The sample carries them to `infer`.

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
    roles = column, status, failed, censored_side, count, entry, start, end, ignore
    options = Options(*roles, design, resolution, rounding, success, batch, mode)
    layout = lay_out(source, sheet, decimal, skip)
    with advising(layout.advice):
        return Reader(layout, options).read()


def read_groups(
    source: Source,
    by: Name,
    *,
    column: Name | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    skip: int = 0,
    **options: Unpack[RoleKeywords],
) -> dict[str, Reading | DataError]:
    """Read a sample for each label in a column.

    Parameters
    ----------
    by
        The column of labels. One that holds a status is refused, unless `ignore` names it too.
    source, column, sheet, decimal, skip, **options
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
    told, layout = Options(column, **options), lay_out(source, sheet, decimal, skip)
    with advising(layout.advice):
        return _groups(layout, told, by)


def _groups(layout: Layout, told: Options, by: Name) -> dict[str, Reading | DataError]:
    labels = find(layout.columns, by, "--by")
    if len(labels.distinct) > MAX_GROUPS:
        raise DataError(f"There are {len(labels.distinct):,} groups in {labels}, over {MAX_GROUPS:,}. Check --by.")
    reader = Reader(layout, told, by=labels)
    if reader.export:  # a non-detect has its limit's unit, and must not drop out of that group
        labels = next((column for column in reader.export.never_mixed if column.position == labels.position), labels)
    members = defaultdict(list)
    for index, label in enumerate(labels.cells):
        members[str(label)].append(index)
    blank = layout.rows[members.get("", [])].tolist()
    unlabelled = DataError(f"There is no group in {labels} for {rows_named(blank)}. Give every row its group.")
    if len(blank) >= max(len(layout.rows) - len(blank), 1):  # labels written once for each block of rows
        raise unlabelled
    groups: dict[str, Reading | DataError] = {}
    for label, indices in members.items():
        try:
            groups[label or NO_GROUP] = reader.read(np.array(indices)) if label else unlabelled
        except DataError as error:
            groups[label] = error
    return groups
