"""The text layer of a PDF, by pypdf, without running headers and page numbers."""

import io
import logging
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from copysum.documents.blocks import Block, check_length, heading, parsing, prose
from copysum.errors import UserError, note

MAX_PAGES = 5_000
MAX_STREAM = 10_000_000  # bytes that one stream may unpack to
# The instructions of all pages may take this many times the file's size. Text shrinks to about a fifth.
MAX_RATIO, ALWAYS_UNPACKED = 50, 2_000_000

_STREAM_LIMITS: dict[str, Any] = dict.fromkeys(
    [f"{name}_maximum_output_length" for name in ("zlib", "lzw", "run_length", "brotli", "array_based_stream")],
    MAX_STREAM,
)
_BOMB = "a PDF that unpacks to far more than any real document does. It is not read"
_PAGE_NUMBER = re.compile(r"(?i)[-–— ]*((page|seite|p\.) )?(\d{1,4}|[ivx]{1,5})( ?(of|von|sur|/) ?\d+)?[-–— ]*")
# What a browser prints above and below a page.
_PRINTED = re.compile(r"(?:https?|file)://\S+ \d+/\d+$|[\d/.]{6,10}, \d\d?:\d\d\b(?!.*\.$)")
_EDGE = 2  # lines at the top and at the bottom of a page that may be its header or footer


@dataclass(eq=False)
class _Line:
    text: str = ""
    y: float = 0
    size: float = 0  # of the type of its longest piece
    longest: int = 0


class _Reader:
    """Gathers each page's lines from pypdf's calls, and stops where the work outgrows the file."""

    def __init__(self, file_size: int) -> None:
        self.allowance = ALWAYS_UNPACKED + MAX_RATIO * file_size
        self.characters = 0
        self.pages: list[list[_Line]] = []
        self.pictured: set[int] = set()  # the pages, counted from 1, that show a picture or a drawing

    def spend(self, size: int) -> None:
        self.allowance -= size
        if self.allowance < 0:
            raise UserError(_BOMB)
        check_length(self.characters)

    def read(self, page: Any) -> None:
        self.pages.append([_Line()])
        page.extract_text(visitor_text=self._add, visitor_operand_before=self._count)
        self.spend(0)  # pypdf swallows what is raised within a drawing
        self.pages[-1] = [line for line in self.pages[-1] if line.text.strip()]

    def _count(self, instruction: bytes, *_: Any) -> None:
        self.spend(10)  # a page may call one drawing many times
        if instruction in (b"Do", b"INLINE IMAGE"):
            self.pictured.add(len(self.pages))

    def _add(self, text: str, page: Sequence[float], place: Sequence[float], _: Any, size: float) -> None:
        from pypdf import mult

        self.characters += len(text)
        matrix = mult(list(place), list(page))
        for number, piece in enumerate(text.split("\n")):
            if number:
                self.pages[-1].append(_Line())
            line = self.pages[-1][-1]
            line.text += piece
            if len(piece.strip()) > line.longest:
                line.longest, line.size = len(piece.strip()), round(size * math.hypot(*matrix[2:4]), 1)
                line.y = matrix[5] - number * line.size


def read_pdf(name: str, data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it can mend
    with parsing("PDF"), pypdf.apply_configuration(**_STREAM_LIMITS):
        try:
            reader = _read_pages(pypdf.PdfReader(io.BytesIO(data)), len(data))
        except pypdf.errors.LimitReachedError:
            raise UserError(_BOMB) from None
    running = _running_lines(reader.pages)
    if not (lines := [line for page in reader.pages for line in page if line not in running]):
        raise UserError("a PDF that has no text, as a scan has none. Run it through text recognition (OCR) first")
    if scans := [str(number) for number in sorted(reader.pictured) if running.issuperset(reader.pages[number - 1])]:
        numbers = textwrap.shorten(", ".join(scans), 60, placeholder=" ...")
        note(f"{name}: pages that are only a picture are not read: {numbers}. A scan needs text recognition (OCR).")
    return prose(_paragraphs(lines))


def _read_pages(file: Any, size: int) -> _Reader:
    if file.is_encrypted and not file.decrypt(""):
        raise UserError("an encrypted PDF. Save a copy without the password")
    if len(file.pages) > MAX_PAGES:
        raise UserError(f"a PDF of over {MAX_PAGES:,} pages. Split it")
    reader = _Reader(size)
    for page in file.pages:  # unpacking is quick, and parsing is not
        contents = page.get_contents()
        reader.spend(0 if contents is None else len(contents.get_data()))
    for page in file.pages:
        reader.read(page)
    return reader


def _running_lines(pages: list[list[_Line]]) -> set[_Line]:
    """The lines at a page's edge that hold its number, or that other pages repeat there and nowhere else."""
    edges: dict[_Line, set[tuple[int, str | int]]] = {}  # each with its height, and what would recur there
    numbers = set()
    for index, page in enumerate(pages):
        ordered, depth = sorted(page, key=lambda line: line.y), _EDGE if len(page) > 2 * _EDGE else 1
        for line in ordered[:1] + ordered[-1:]:
            if _PAGE_NUMBER.fullmatch(line.text.strip()[:40]) or _PRINTED.match(line.text.strip()):
                numbers.add(line)
        for line in ordered[:depth] + ordered[-depth:]:
            words = line.text.split()
            first_pages = [int(word) - index for word in (words[0], words[-1]) if word.isdecimal() and len(word) < 5]
            marks: list[str | int] = [_wording(line), *first_pages]
            edges[line] = {(round(line.y), sign) for sign in marks}
    inner = {_wording(line) for page in pages for line in page if line not in edges} - {""}
    counts = Counter(sign for signs in edges.values() for sign in signs)
    often = 2 if len(pages) < 6 else 3  # not on every page: left and right ones may differ, and so may chapters
    repeated = {
        line
        for line, signs in edges.items()
        if _wording(line) not in inner and any(counts[sign] >= often for sign in signs)
    }
    return numbers | (repeated if 2 * len(repeated - numbers) <= sum(map(len, pages)) else set())


def _wording(line: _Line) -> str:
    return re.sub(r"[\d\s]+", "", line.text)


def _paragraphs(lines: list[_Line]) -> Iterator[Block]:
    """A wider gap or another size of type parts paragraphs. Their lines are joined later, like those of any text."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    body = sizes.most_common(1)[0][0]
    gaps = sorted(gap for above, below in pairwise(lines) if (gap := above.y - below.y) > body / 2)
    leading = gaps[len(gaps) // 4] if gaps else 0

    def parted(above: _Line, below: _Line) -> bool:
        is_wide = (above.y - below.y) * body > 1.25 * leading * max(below.size, body)
        return is_wide or abs(above.size - below.size) > body / 10

    starts = [number for number, pair in enumerate(pairwise(lines), 1) if parted(*pair)]
    for start, end in pairwise([0, *starts, len(lines)]):
        text = "\n".join(" ".join(line.text.split()) for line in lines[start:end])
        yield heading(text) if lines[start].size > 1.15 * body else Block(text)
