"""From bytes to text, in the encodings and with the line endings that people save."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import IO

from copysum.errors import UserError, note

MAX_RECORD = 5_000_000  # characters: a long novel has fewer

KEEP_DAMAGE = "surrogateescape"  # as `errors`: a byte that is no text becomes a character that `is_damaged` knows

_DAMAGE = re.compile("[\0\udc80-\udcff]")
_SAMPLE = 1 << 20  # bytes at the start of a file that tell its encoding
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding or the corpus's key `encoding`"

_note_once = cache(note)  # some readers open a file several times


def too_large(where: str) -> UserError:
    return UserError(f"{where}: a record of over {MAX_RECORD:,} characters. Is a line break or a quote mark missing?")


def is_damaged(text: str) -> bool:
    return bool(_DAMAGE.search(text))


def damaged(where: str) -> UserError:
    return UserError(f"{where}: is damaged, or in another encoding than the rest of the file")


def decode_text(data: bytes, name: str) -> str:
    """The text of a whole file, with `\\n` for line ends and composed accents."""
    return unicodedata.normalize("NFC", "".join(decode_pieces(io.BytesIO(data), name)))


def decode_lines(file: IO[bytes], name: str, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """The lines of a file. One that is too long is refused before it is read to its end."""
    for number, line in enumerate(decode_pieces(file, name, encoding, errors), 1):
        if len(line) > MAX_RECORD:
            raise too_large(f"{name}, line {number}")
        yield line


def decode_pieces(file: IO[bytes], name: str, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """The lines of a file, with one of over MAX_RECORD characters in several pieces."""
    buffered = io.BufferedReader(file, _SAMPLE)  # type: ignore[type-var]
    encoding, number = encoding or _encoding(buffered.peek(), name, errors), 1
    with io.TextIOWrapper(buffered, encoding, errors) as text:
        try:
            while piece := text.readline(MAX_RECORD + 1):
                if "\0" in piece and errors != KEEP_DAMAGE:
                    raise UserError(f"{name}, line {number}: holds a zero byte, so it is damaged or not text")
                yield piece.lstrip("\ufeff")  # files that were joined keep their byte-order marks
                number += piece.endswith("\n")
        except UnicodeError:
            raise UserError(f"{name}, line {number} or later: cut off, or not {encoding}. {_REMEDY}") from None


def _encoding(start: bytes, name: str, errors: str) -> str:
    with suppress(UnicodeError):  # valid UTF-8 needs no guess, however garbled its text may look
        if "\0" not in codecs.getincrementaldecoder("utf-8")().decode(start):
            return "utf-8"
    has_utf8 = b"\0" not in start and re.search(rb"\xc3[\x80-\xbf]|\xe2\x80", start)  # its accents and dashes
    if has_utf8 and errors == KEEP_DAMAGE:
        return "utf-8"
    from charset_normalizer import from_bytes

    unmarked = ["utf_16_le", "utf_16_be", "utf_8"] if b"\0" in start else ["cp1252"]
    if not (
        found := from_bytes(start, cp_isolation=["utf_16", "utf_32", *unmarked], preemptive_behaviour=False).best()
    ):
        raise UserError(f"{name}: not text in UTF-8, UTF-16 or Windows-1252. {_REMEDY}")
    if found.encoding == "cp1252" and has_utf8:
        raise UserError(f"{name}: mixes UTF-8 with another encoding. {_REMEDY}")
    _note_once(f"{name}: not UTF-8, so it is read as {found.encoding}")
    return found.encoding
