"""One of a user's files: its format by its name, its bytes unpacked, and its text decoded."""

import errno
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes
from xopen import xopen

from copysum.errors import UserError, note
from copysum.settings import Split

MAX_RECORD = 5_000_000  # characters: a long novel has fewer
_MB = 1 << 20
# Text shrinks to about a third. What unpacks to more than both of these was made to fill a disk.
MAX_RATIO, ALWAYS_UNPACKED = 200, 50 * _MB

_FORMATS = {
    **dict.fromkeys(["json", "jsonl", "ndjson", "jsonlines"], "json"),
    **dict.fromkeys(["csv", "tsv", "tab"], "csv"),
    **dict.fromkeys(["xlsx", "xlsm"], "xlsx"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["arrow", "feather"], "arrow"),
    **{name: name for name in ("story", "xml")},
}
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
DAMAGE = re.compile("[\udc80-\udcff]|\0[^\0\r\n]")  # zero bytes after a text are only padding
REMEDY = "Save it as UTF-8, or name its encoding with --encoding or the corpus's key `encoding`"

_note_once = cache(note)  # some readers open a file several times


class NotText(UserError):
    """The file is binary, or in an encoding that must be named."""


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # as the user knows it
    path: str  # differs from the name for the member of an archive; a Path is large when there are 300,000
    format: str = ""  # one that a name can give, `lines` for a text in each line, or `document` for one text
    encoding: str | None = None
    label: str = ""  # a document's id, or what stands before the number of a row that has no id
    split: Split | None = None
    target: "Source | None" = None  # the summaries of this file's lines, or of this document

    @classmethod
    def at(cls, path: Path, name: str = "") -> "Source":
        name = name or path.as_posix()
        extension = _plain_name(name).rpartition(".")[2]
        return cls(name, str(path), "xml" if extension.startswith("xml-p") else _FORMATS.get(extension, ""))

    @property
    def plain_name(self) -> str:
        return _plain_name(self.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed. Any library that reads them fails in its own way, and is explained here."""
        try:
            with ExitStack() as stack:
                # Without its name, a file goes by its content: browsers unpack a download and leave the `.gz`.
                named = stack.enter_context(Path(self.path).open("rb"))
                file = stack.enter_context(open(named.fileno(), "rb", closefd=False))
                self._refuse_bomb(file)
                yield stack.enter_context(xopen(file, "rb", threads=0))
        except Exception as error:
            if isinstance(error, UserError | MemoryError) or getattr(error, "errno", None) not in (None, errno.EINVAL):
                raise  # no fault of the file's
            raise UserError(f"{self.name}: damaged or cut off ({' '.join(str(error).split())})") from None

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            yield from decode_lines(file, self.name, self.encoding)

    def check_size(self, unpacked: int, read: float = inf) -> None:
        """Refuse the file if it holds this much, in all or in as many bytes as were `read`."""
        if unpacked > ALWAYS_UNPACKED:
            packed = sum(Path(file.path).stat().st_size for file in (self, self.target) if file)
            if unpacked > MAX_RATIO * min(packed, read):
                raise UserError(f"{self.name}: unpacks to over {MAX_RATIO} times its size, as no real text does")

    def _refuse_bomb(self, file: IO[bytes]) -> None:
        """Tries the first megabyte, so that the refusal is quick."""
        if not file.seekable() or (stream := xopen(file, "rb", threads=0)) is file:
            return
        size = 0
        with stream, suppress(EOFError):  # what stands before a cut can be read
            while file.tell() <= _MB and (block := stream.read(_MB)):
                self.check_size(size := size + len(block), _MB)
        file.seek(0)


def _plain_name(name: str) -> str:
    """Without its folders and the ending of its compression, in lower case."""
    return _COMPRESSED.sub("", name.rpartition("/")[2].lower())


def too_large(where: str) -> UserError:
    return UserError(f"{where}: a record of over {MAX_RECORD:,} characters. Is a line break or a quote mark missing?")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text of a whole file, with `\\n` for line ends."""
    return "".join(decode_pieces(io.BytesIO(data), name, encoding, "strict"))


def decode_lines(
    file: IO[bytes], name: str, encoding: str | None = None, errors: str = "surrogateescape"
) -> Iterator[str]:
    """The lines of a file. One that is too long is refused before it is read to its end."""
    for number, line in enumerate(decode_pieces(file, name, encoding, errors), 1):
        if len(line) > MAX_RECORD:
            raise too_large(f"{name}, line {number}")
        yield line


def decode_pieces(
    file: IO[bytes], name: str, encoding: str | None = None, errors: str = "surrogateescape"
) -> Iterator[str]:
    """The lines of a file, with one of over MAX_RECORD characters in several pieces.

    A byte that is no text is kept as a surrogate, so that it costs only its own record.
    """
    buffered = io.BufferedReader(file, _MB)  # type: ignore[type-var]
    encoding, before = encoding or _encoding(buffered.peek(), name), ""
    with io.TextIOWrapper(buffered, encoding, errors, newline="") as text:
        try:
            while piece := text.readline(MAX_RECORD + 1):
                if not before and piece.count("\0") > len(piece) // 3:
                    raise NotText(f"{name}: holds zero bytes, so it is not text in {encoding}. {REMEDY}")
                if (before, piece) != ("\r", "\r\n"):  # Python's csv module ends rows so on Windows
                    line = piece.lstrip("\ufeff")  # files that were joined keep their byte-order marks
                    yield line.rstrip("\r\n") + "\n" if "\r" in line[-2:] else line
                before = piece[-1]
        except UnicodeError:
            raise UserError(f"{name}: cut off, or not {encoding}. {REMEDY}") from None


def _encoding(start: bytes, name: str) -> str:
    """Told from a file's first megabyte."""
    if len(start) == _MB:  # it may end within a character
        start = start[: next((end for end in range(_MB, 0, -4) if start[end - 1] < 0x80), _MB)]
    # Judged by its looks, valid UTF-8 with `–` and `€` may lose to cp1252. With a chunk that is longer than the data,
    # only cp1252 is judged, and on all of it. The shorter a text is, the odder it may look.
    best = from_bytes(
        start,
        steps=1e-9,  # type: ignore[arg-type]
        chunk_size=2 * _MB,
        threshold=0.1 + 30 / (len(start) or 1),
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise NotText(f"{name}: not text in UTF-8, UTF-16 or Windows-1252. {REMEDY}")
    if best.encoding == "cp1252":
        _note_once(f"{name}: not UTF-8, so it is read as cp1252. Name another encoding with --encoding")
    return best.encoding
