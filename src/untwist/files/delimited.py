"""Text as rows of cells: which separator it uses, if any."""

from __future__ import annotations

import csv
import io
import re
from itertools import groupby, islice, takewhile

from untwist.errors import Answer, DataError, Question
from untwist.files.cells import is_number, without_letters
from untwist.files.source import MAX_CELLS, check_shape
from untwist.files.wording import counted, quote

ONE_COLUMN = "\x1f"  # a separator that no table uses
_LINES_TRIED = 200  # enough for the data to outnumber a preamble
_COMMENT = re.compile(r"#(?:\s|$)")
# The spaces in "<  6", "13 +" and "Time (h)" part no cells, and a header may start as a comment.
_SPACED_MARK = re.compile(r"(?<=[<>≤≥]) +(?=[\d.])|(?<=\d) (?=\+(?:\s|$))|(?<=[a-zA-Z]) (?=\(\D)|^# +", re.MULTILINE)


def split(text: str, skip: int, decimal: str | None, notes: list[str]) -> tuple[list[list[str]], str]:
    """Return the rows, with those skipped left empty so that all keep their numbers, and the separator."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_shape(text.count("\n"), 1)
    preamble = list(takewhile(_is_comment_or_empty, islice(io.StringIO(text), skip, None)))
    comments = [index for index, line in enumerate(preamble, skip) if line.strip()]
    text = _emptied(text, max(comments, default=skip))  # the last comment may be the header
    lines = list(islice(filter(None, map(str.strip, io.StringIO(text))), _LINES_TRIED))
    try:
        separator = _separator(lines, decimal, notes)
        if comments and len(lines) > 1 and _may_name(lines[0], lines[1], separator):
            comments.pop()
    except csv.Error as error:
        raise DataError(f"The file is not a table ({error}). Save it as CSV or xlsx.") from error
    if comments:
        text = _emptied(text, comments[-1] + 1)
        notes.append(f"Skipped {counted(len(comments), 'line')} of comments above the table.")
    if separator != " " and text.count(separator) > MAX_CELLS:
        raise DataError(f"The file has over {MAX_CELLS:,} cells, which is the limit. Remove what you don't need.")
    if separator == " ":
        text = "\n".join(line.strip() for line in _SPACED_MARK.sub("", text.replace("\t", " ")).split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    try:
        rows.extend(list(map(str.strip, row)) for row in reader)
    except csv.Error as error:
        remedy = "Check its quotes, or pass --skip with the number of lines above the table."
        raise DataError(f"Row {len(rows) + 1} can't be split into cells ({error}). {remedy}") from error
    if reader.line_num != len(rows):
        notes.append(f"Quoted cells span line ends, so the file's {reader.line_num:,} lines are {len(rows):,} rows.")
    return rows, separator


def _is_comment_or_empty(line: str) -> bool:
    return not line.strip() or _COMMENT.match(line) is not None


def _emptied(text: str, count: int) -> str:
    *dropped, rest = (text + "\n").split("\n", min(count, len(text) + 1))
    return "\n" * len(dropped) + rest[:-1]


def _may_name(comment: str, below: str, separator: str) -> bool:
    """Whether a comment stands directly over numbers, or has a name for each cell below it."""
    cells, names = _cells(below, separator), _cells(comment, " " if separator == ONE_COLUMN else separator)
    return any(map(is_number, cells)) or len(names) == len(cells)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = _SPACED_MARK.sub("", line.replace("\t", " "))
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _separator(lines: list[str], decimal: str | None, notes: list[str]) -> str:
    if lines and (declared := re.fullmatch(r'"?sep=([;|])"?', lines[0], re.IGNORECASE)):
        return declared[1]
    # A separator is judged by the numbers that it sets free, since titles and remarks hold any punctuation.
    freed = {
        separator: [index for index, line in enumerate(lines) if any(map(is_number, _cells(line, separator)))]
        for separator in ("\t", ";", "|", ",", " ", ONE_COLUMN)
    }
    most = max(map(len, freed.values()))
    for separator in "\t;|":
        found = freed[separator]
        if found and 2 * len(found) >= most:
            parted = [len(_cells(lines[index], separator)) > 1 for index in [max(found[0] - 1, 0), *found]]
            if 2 * sum(parted[1:]) >= len(found) or (parted[0] and any(parted[1:])):
                return separator
    if not most:
        return next((separator for separator in "\t;," if lines and separator in lines[-1]), ONE_COLUMN)
    first = _start_of_longest_run(sorted({*freed[","], *freed[ONE_COLUMN]}) or max(freed.values(), key=len))
    data = [lines[index] for index in max(freed[ONE_COLUMN], freed[","], freed[" "], key=len)]
    if _commas_separate(lines[first - 1] if first else "", data, decimal, notes):
        return ","
    whole = [is_number(_cells(line, ONE_COLUMN)[0]) for line in data]
    spaced = [len(_cells(line, " ")) > 1 for line in data]
    one_value = all(whole) and (not all(spaced) or data[0][0] in "([" or without_letters(data[0]) != data[0])
    return " " if 2 * sum(spaced) > len(data) and not one_value else ONE_COLUMN


def _start_of_longest_run(indices: list[int]) -> int:
    """Where the data begin, past any numbers in the title."""
    runs = [list(run) for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])]
    return max(reversed(runs), key=len)[0][1]


def _keeps_its_commas(word: str) -> bool:
    return "," not in word or (is_number(word) and not word.endswith(","))


def _commas_separate(header: str, data: list[str], decimal: str | None, notes: list[str]) -> bool:
    """Whether 12,5 is two cells and not one number."""
    parted = [line for line in data if len(_cells(line, ",")) > 1]
    if not parted:
        return False
    whole = [line for line in parted if is_number(line) and not line.endswith(",")]
    inside = [line for line in parted if line in whole or all(map(_keeps_its_commas, line.split()))]
    if 2 * len(inside) <= len(parted):
        return 2 * len(parted) >= len(data) or "," in header
    if decimal == "," or (whole and whole[0][0] in "(["):
        return False
    if len(_cells(header, ",")) > 1:
        return True
    if len(parted) < len(data) or any("." in line.partition(",")[0] for line in whole):
        return False
    if decimal == ".":
        return not (header and all(re.search(r",\d{3}\b", line) for line in parted))
    before, after = zip(*(line.partition(",")[::2] for line in parted), strict=True)
    like_status = set(after) <= {"0", "1"} or set(after) <= {"1", "2"}
    like_counts = 2 * after.count("1") >= len(after)
    numbered = [text.split()[-1:] for text in before] in [[[str(i + k)] for i in range(len(before))] for k in (0, 1)]
    if like_status or (not header and (like_counts or numbered)):
        answers = [Answer("it is one number", {"decimal": ","}), Answer("it is two", {"decimal": "."})]
        raise Question(f"{quote(parted[0])} may be one number or two columns.", answers)
    if not header:
        notes.append(f"Took the comma in {quote(parted[0])} as part of a number. For two columns, pass --decimal .")
    return False
