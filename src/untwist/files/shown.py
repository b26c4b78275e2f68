"""What a sheet shows beyond its stored values: formulas never worked out, and marks in number formats."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from untwist.errors import DataError
from untwist.files.cells import Stored, is_number
from untwist.files.wording import quote

Place = tuple[int, int]  # a row and a column, from 0

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|@|[0#?.][0#?.,]*(?:E[-+]0+)?|.', re.IGNORECASE)
_MARK = re.compile(
    r"[<>≤≥*]|\0.*\+|(?<![\w/])(?:U|UJ|S|ND|BDL)(?![\w/])|(?i:n\.d\.|cens|susp|detect)"
)  # \0 is the number
_XLS_FORMAT = re.compile(rb"\x1e\x04(..)..(..)([\0\1])", re.DOTALL)  # the head of a FORMAT record
_ODS_HIDDEN = re.compile(
    r'number-rows-spanned="(?!1")|value-type="float"[^>]*>\s*<text:p>[^<]*(?:&[lg]t;|≤|≥|\+<|ND| U<)'.encode()
)


def column_index(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters.upper()[::-1][:8])) - 1


def hidden_from_values(archive: zipfile.ZipFile, sheet: str) -> tuple[list[Place], dict[Place, str]]:
    """The places of formulas with no saved value, and the number formats that show a mark."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    target = next(link.attrib["Target"] for link in links if link.get("Id") in entry.attrib.values())
    part = posixpath.normpath(posixpath.join("/xl", target))[1:]
    styles = ElementTree.fromstring(archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else "<a/>")
    codes = {code.get("numFmtId"): code.attrib["formatCode"] for code in styles.iterfind("{*}numFmts/*")}
    formats = [codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*")]
    marked = {str(index): code for index, code in enumerate(formats) if _has_mark(code)}
    xml = archive.read(part)
    for index, style in enumerate(styles.iterfind("{*}dxfs/*")):
        for code in (found.attrib["formatCode"] for found in style.iterfind("{*}numFmt")):
            if _has_mark(code) and re.search(rb"cfRule [^>]*dxfId=.%d\D" % index, xml):
                raise DataError(f"A conditional format shows numbers as {quote(code)}. Save the sheet as CSV.")
    if not marked and not re.search(rb"[<:]f[ />]", xml):
        return [], {}  # most sheets, which are spared a second, slower reading
    # Some programs save 0 for every formula, and ask the spreadsheet to work them out on opening.
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    unsaved, marks = [], {}
    for place, cell in _cells(archive, part):
        value = cell.findtext("{*}v")
        is_saved = bool(value) or (value == "" and cell.get("t") == "str")
        if cell.find("{*}f") is not None and (not is_saved or (stale and value == "0")):
            unsaved.append(place)
        elif cell.get("s", "0") in marked:
            marks[place] = marked[cell.get("s", "0")]
    return unsaved, marks


def _cells(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[Place, ElementTree.Element]]:
    number = 0
    with archive.open(part) as stream:
        for _, row in ElementTree.iterparse(stream):
            if row.tag.endswith("}row"):
                number, column = int(row.get("r", number + 1)), -1
                for cell in row:
                    letters = cell.get("r", "").rstrip("0123456789")
                    column = column_index(letters) if letters else column + 1
                    yield (number - 1, column), cell
                row.clear()


def _sections(code: str) -> list[str]:
    """The text that a format shows for positive numbers, negative ones, zero and text, with \\0 for the cell."""
    sections = [""]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append("")
        elif token[0] in "0#?.@" or token.casefold() == "general":
            sections[-1] += "\0"
        elif token[0] not in "_*[":  # padding, colours and conditions
            sections[-1] += token.strip('"').removeprefix("\\")
    return sections


def _has_mark(code: str) -> bool:
    return any(map(_MARK.search, _sections(code)))


def as_shown(cell: str, code: str) -> str:
    """A cell with the mark that its format adds. If that is not a censored number, it is refused where it is used."""
    sections, digits = _sections(code), str(cell)
    if not isinstance(cell, Stored):
        section = sections[-1] if cell and "@" in code else ""
    elif re.search(r"\[[<>=]", code):
        return f"{cell} as {code}"  # a condition picks the section
    else:
        wanted = 0 if float(cell) > 0 else 1 if float(cell) < 0 else 2
        section = sections[wanted if wanted < len(sections) else 0]
        digits = cell.lstrip("-") if len(sections) > 1 else cell  # a section for negatives writes its own sign
    if not _MARK.search(section):
        return cell
    text = section.replace("\0", digits).strip()
    return type(cell)(text) if "\0" in section and is_number(text) else text


def check_xls(content: bytes) -> None:
    """The workbook library doesn't say which cell has which format, so one that shows a mark refuses the file."""
    for found in _XLS_FORMAT.finditer(content):
        size, length, wide = (int.from_bytes(each, "little") for each in found.groups())
        code = content[found.end() : found.end() + size - 5].decode("utf-16-le" if wide else "latin-1", "replace")
        if size == 5 + length * (1 + wide) and _has_mark(code):
            raise DataError(f"The number format {code[:40]!r} may mark values as censored. Save the file as xlsx.")


def check_ods(xml: bytes) -> None:
    if _ODS_HIDDEN.search(xml):
        raise DataError("Cells are merged across rows, or a number format shows a <, > or +. Save the file as xlsx.")
