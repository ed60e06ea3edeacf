"""Text as people save it: UTF-8, UTF-16 or Windows-1252, with any byte-order mark and any line ending."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from typing import IO

from copysum.errors import UserError

MAX_RECORD = 5_000_000  # characters: a long novel has fewer

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_BAD_BYTE = re.compile("[\udc80-\udcff]")
# What accents, quote marks and dashes decode to. Windows-1252 forms other sequences by chance, as in `groß“`.
_SURELY_UTF8 = re.compile("[\xa0-\u017f\u2000-\u20ff]")


def too_large(where: str) -> UserError:
    return UserError(f"{where}: a record of over {MAX_RECORD:,} characters. Is a line break or a quote mark missing?")


def decode_text(data: bytes, name: str) -> str:
    """The text of a whole file, with `\\n` for line ends and composed accents."""
    return unicodedata.normalize("NFC", "".join(decode_pieces(io.BytesIO(data), name)))


def decode_lines(file: IO[bytes], name: str) -> Iterator[str]:
    """The lines of a file. One that is too long is refused before it is read to its end."""
    for number, line in enumerate(decode_pieces(file, name), 1):
        if len(line) > MAX_RECORD:
            raise too_large(f"{name}, line {number}")
        yield line


def decode_pieces(file: IO[bytes], name: str) -> Iterator[str]:
    """The lines of a file, with one of over MAX_RECORD characters in several pieces."""
    buffered = io.BufferedReader(file, 1 << 16)  # type: ignore[type-var]
    encoding = _encoding(buffered.peek(4096)[:4096])
    eight_bit = encoding.startswith("utf-8")
    windows = False if encoding == "utf-8-sig" else None  # the first line that is not ASCII decides
    number = 1
    with io.TextIOWrapper(buffered, encoding, "surrogateescape" if eight_bit else "strict") as text:
        try:
            while piece := text.readline(MAX_RECORD + 1):
                if "\0" in piece:
                    raise UserError(f"{name}, line {number}: holds a zero byte, so it is damaged or not text")
                if eight_bit and not piece.isascii():
                    piece, windows = _eight_bit(piece, windows, f"{name}, line {number}")
                yield piece
                number += piece.endswith("\n")
        except UnicodeError:
            raise UserError(f"{name}, line {number} or later: not valid {encoding.upper()}. Is it cut off?") from None


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _eight_bit(line: str, windows: bool | None, where: str) -> tuple[str, bool]:
    """A line that was read as UTF-8 with its bad bytes kept, and whether its file is Windows-1252."""
    try:
        line.encode()
    except UnicodeEncodeError:
        if windows is None:
            windows = len(_BAD_BYTE.findall(line)) > 2 * len(_SURELY_UTF8.findall(line))
        if windows:
            return _windows_1252(line, where), True
    else:
        if not windows:
            return line, False
        if not _SURELY_UTF8.search(line):
            return _windows_1252(line, where), True
    raise UserError(f"{where}: mixes UTF-8 with another encoding, or is cut off. Save the file as UTF-8")


def _windows_1252(line: str, where: str) -> str:
    try:
        return line.encode(errors="surrogateescape").decode("cp1252")
    except UnicodeDecodeError:
        raise UserError(f"{where}: neither UTF-8, UTF-16 nor Windows-1252. Save the file as UTF-8") from None
