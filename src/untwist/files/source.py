"""A path, standard input or an open file, as bytes or text of limited size."""

from __future__ import annotations

import os
import sys
import unicodedata
from typing import IO, Any

from untwist.errors import MAX_ROWS, Answer, DataError, Question

Source = str | os.PathLike[str] | IO[str] | IO[bytes]

MAX_BYTES = 200_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 30_000_000

_ENCODINGS = {
    "cp932": "Japanese",
    "gb18030": "simplified Chinese",
    "cp950": "traditional Chinese",
    "cp949": "Korean",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "mac_roman": "from an old Mac",
}
_PIECE = 2**20


def load(source: Source) -> bytes | str:
    """Everything in the source, unless that is nothing or too much."""
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and not hasattr(source, "read"):
        raise DataError(f"The source is a {type(source).__name__}. Pass a path, '-' or an open file.")
    try:
        content = _content(source)
    except DataError:
        raise
    except (OSError, ValueError) as error:
        name = repr(str(source)[-200:]) if is_path else "the file"
        raise DataError(f"Can't read {name}: {getattr(error, 'strerror', None) or error}.") from error
    check_size(len(content), "The file")
    if not content:
        raise DataError("The file is empty. Check that it was saved or exported in full.")
    return content


def decode(content: bytes | str, encoding: str | None) -> str:
    """In one Unicode form. No byte is replaced, since labels that differ would then merge."""
    if isinstance(content, bytes):
        from bs4 import UnicodeDammit  # slow to import, and only files need it

        wanted = [encoding.lower()] if encoding else ["utf-8", "cp1252"]
        found = UnicodeDammit(content, wanted if encoding else [], user_encodings=wanted)
        marked = not encoding and str(found.original_encoding).startswith("utf-")
        if found.contains_replacement_characters or not (marked or found.original_encoding in wanted):
            answers = [Answer(f"it is {words}", {"encoding": name}) for name, words in _ENCODINGS.items()]
            raise Question(
                f"The file is not text in {' or '.join(wanted)}. Name its encoding, or save it as CSV in UTF-8.",
                [each for each in answers if _decodes(content, each.options["encoding"])],
            )
        content = found.unicode_markup or ""
    return unicodedata.normalize("NFC", content.lstrip("\ufeff"))


def _decodes(content: bytes, encoding: str) -> bool:
    return "\ufffd" not in content.decode(encoding, "replace")


def check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{what} is over the limit of {MAX_BYTES / 1e6:g} MB. Keep only the columns that you need.")


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise DataError(
            f"The table spans {rows:,} rows by {columns:,} columns, and the limits are {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Remove what you don't need."
        )


def _content(source: Source) -> bytes | str:
    if source == "-":
        if sys.stdin is None:
            raise DataError("Standard input is closed. Pass the name of a file.")
        return _up_to_the_limit(getattr(sys.stdin, "buffer", sys.stdin))
    if isinstance(source, str | os.PathLike):
        check_size(os.stat(source).st_size, "The file")
        with open(source, "rb") as file:
            return _up_to_the_limit(file)
    return _up_to_the_limit(source)


def _up_to_the_limit(stream: IO[Any]) -> bytes | str:
    """In pieces, since asking for the limit at once would reserve that much memory for any file."""
    pieces = [stream.read(_PIECE)]
    while pieces[-1] and sum(map(len, pieces)) <= MAX_BYTES:
        pieces.append(stream.read(_PIECE))
    return pieces[0][:0].join(pieces)
