"""One sheet of a workbook (xlsx, xls or ods), as rows of cells."""

from __future__ import annotations

import io
import re
import unicodedata
import zipfile
from datetime import timedelta
from itertools import compress

from untwist.errors import Answer, DataError, Question
from untwist.files.cells import Repeated, Stored, is_date, is_number
from untwist.files.shown import Place, as_shown, check_ods, check_xls, column_index, hidden_from_values
from untwist.files.source import check_shape, check_size
from untwist.files.wording import listing, quote

_ZIP = b"PK\x03\x04"
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"
_XLSX = "xl/workbook.xml"
_ROWS_GLANCED = 200  # a sheet with no number in this many rows holds no data
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_OR_LOCKED))


def sheet_rows(content: bytes, sheet: str | int | None, skip: int, notes: list[str]) -> list[list[str]]:
    """The rows of the sheet asked for, or of the only one that holds numbers."""
    try:
        if content.startswith(_OLD_OR_LOCKED):
            check_xls(content)
            return _chosen_rows(content, None, sheet, skip, notes)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_unpacked(archive)
            if "content.xml" in archive.namelist():
                check_ods(archive.read("content.xml"))
            return _chosen_rows(content, archive if _XLSX in archive.namelist() else None, sheet, skip, notes)
    except (DataError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the Rust reader's panics are not Exceptions
        raise DataError(
            f"The file is not a readable workbook ({quote(error)}). Save it again, with no password."
        ) from error


def _check_unpacked(archive: zipfile.ZipFile) -> None:
    check_size(sum(member.file_size for member in archive.infolist()), "Unpacked, the workbook")
    for member in archive.infolist():
        # The reader fills the rectangle up to the last cell, so one stray cell could use up all memory.
        height, letters = 0, set()
        for cell in _FILLED_CELL.finditer(archive.read(member)):
            height = max(height, int(cell[2]))
            letters.add(cell[1])
        check_shape(height, max((column_index(name.decode()) + 1 for name in letters), default=0))


def _chosen_rows(
    content: bytes, archive: zipfile.ZipFile | None, sheet: str | int | None, skip: int, notes: list[str]
) -> list[list[str]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    names = [about.name for about in sheets]

    def has_numbers(name: str) -> bool:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(False, skip + _ROWS_GLANCED)
        unsaved = archive is not None and hidden_from_values(archive, name)[0]
        return bool(unsaved) or any(is_number(text) or is_date(text) for row in rows for text in map(_text, row))

    if sheet is not None:
        chosen = [name for name in names if name.strip().casefold() == str(sheet).strip().casefold()]
        chosen = chosen or [name for position, name in enumerate(names, 1) if str(position) == str(sheet)]
        if not chosen:
            raise DataError(f"There is no sheet {quote(sheet)}. Pass --sheet with one of {listing(names)}.")
    else:
        chosen = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible] or names
        if len(chosen) > 1:
            chosen = list(filter(has_numbers, chosen))
        if len(chosen) != 1:
            answers = [Answer(f"it is {quote(name)}", {"sheet": name}) for name in chosen or names]
            raise Question("It is not clear which sheet holds the data.", answers)
    if len(names) > 1:
        notes.append(f"Read sheet {quote(chosen[0])}, and not {listing(name for name in names if name != chosen[0])}.")
    unsaved, formats = ([], {}) if archive is None else hidden_from_values(archive, chosen[0])
    for row, column in (place for place in unsaved if place[0] >= skip):
        raise DataError(
            f"Row {row + 1}: the formula in column {column + 1} has no saved value. "
            "Open the workbook in a spreadsheet program, recalculate it and save it."
        )
    is_ods = archive is None and content.startswith(_ZIP)
    found = book.get_sheet_by_name(chosen[0], load_merged_cells=not is_ods)
    rows = [list(map(_text, row)) for row in found.to_python(False, preserve_errors=True)]
    for (row, column), code in formats.items():
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = as_shown(rows[row][column], code)
    _spread(rows, [] if is_ods else found.merged_cell_ranges or [])
    return [row if index >= skip else [] for index, row in enumerate(rows)]


def _spread(rows: list[list[str]], merged: list[tuple[Place, Place]]) -> None:
    """Write a merged cell into each row of numbers that it spans, in each column that has cells of its own."""
    if not merged:
        return
    with_numbers = [any(map(is_number, row)) for row in rows]
    in_use = [any(column) for column in zip(*rows, strict=True)]
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(in_use) and (cell := rows[top][left]):
            for row in compress(rows[top : bottom + 1], with_numbers[top : bottom + 1]):
                for column in compress(range(left, right + 1), in_use[left : right + 1]):
                    row[column] = Repeated(cell) if is_number(cell) else cell
            rows[top][left] = cell


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int | float):
        return Stored(repr(cell).removesuffix(".0"))
    if isinstance(cell, timedelta) and cell >= timedelta(0):
        minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return unicodedata.normalize("NFC", str(getattr(cell, "value", cell)).strip())  # an error has a value, as #DIV/0!
