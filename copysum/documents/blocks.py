"""What every format is read into, which of it is prose, and the limits that all formats share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from copysum.errors import UserError

MAX_CHARACTERS = 5_000_000  # a long novel has fewer
MAX_TAGS = 500_000  # a parsed tag takes some hundred bytes
MAX_DEPTH = 200

Kind = Literal["paragraph", "item", "label"]

_SENTENCE_END = re.compile(r"""[.!。][)"'”’»]*$""")
_LONGEST_LABEL, _LONGEST_CELL = 20, 7  # words


class Block(NamedTuple):
    text: str
    kind: Kind = "paragraph"  # a label is a heading, or a table's row of names and numbers


def prose(blocks: Iterable[Block]) -> str:
    """Paragraphs with blank lines between them, and `- ` before a list's items. Labels count if there is no more."""
    found = [Block(text.strip(), kind) for text, kind in blocks if text.strip()]
    kept = [block for block in found if block.kind != "label"] or found
    is_list = sum(block.kind == "item" for block in kept) > 1
    return "\n\n".join(f"- {text}" if is_list and kind == "item" else text for text, kind in kept)


def heading(text: str) -> Block:
    """A heading is no prose, unless its writer put a sentence there."""
    return Block(text, "paragraph" if _is_sentence(text, _LONGEST_LABEL) else "label")


def row(cells: Sequence[str]) -> list[Block]:
    """The cells that hold sentences. A name beside one of them is its speaker, or says what it is about."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    if not (sentences := [cell for cell in cells if _is_sentence(cell, _LONGEST_CELL)]):
        return [Block(", ".join(cells), "label")]
    if sentences == cells[1:] and len(cells) == 2 and cells[0][0].isalpha() and "\n" not in cells[0]:
        return [Block(f"{cells[0].rstrip(':')}: {cells[1]}")]
    return list(map(Block, sentences))


def _is_sentence(text: str, longest_label: int) -> bool:
    words = text.split()
    return len(words) > longest_label or bool(words and _SENTENCE_END.search(words[-1][-6:]))


def check_length(characters: float) -> None:
    if characters > MAX_CHARACTERS:
        raise UserError(f"a text of over {MAX_CHARACTERS:,} characters. Split it")


def check_depth(levels: int, name: str) -> None:
    if levels > MAX_DEPTH:
        raise UserError(f"{name} that is nested over {MAX_DEPTH} levels deep, as no real document is. It is not read")


def check_tags(tags: int, name: str) -> None:
    if tags > MAX_TAGS:
        raise UserError(f"{name} with over {MAX_TAGS:,} tags. Split it")


@contextmanager
def parsing(name: str) -> Iterator[None]:
    """Each library fails on a damaged file in ways of its own."""
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise UserError(f"damaged, cut off, or no {name} file ({' '.join(str(error).split())[:200]})") from None
