"""Pretrained vectors for the words of a vocabulary, from GloVe and word2vec text files."""

import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from copysum.corpus.source import NotText, Source, decode_lines
from copysum.errors import UserError
from copysum.progress import Progress
from copysum.text.vocabulary import PAD, SPECIALS, Vocabulary

LINES_TO_JUDGE_BY = 20
# How a word was found, best first.
EXACT, LOWER_CASE, ANY_CASE, MISSING = range(4)


class Entry(NamedTuple):
    line: int
    word: str
    numbers: str  # left as text, since few of a file's words are wanted


def read_entries(path: Path, width: int, member: str | None = None) -> Iterator[Entry]:
    """Every word of a file of vectors that are `width` wide. `member` picks a file from a zip."""
    if not path.is_file():
        raise UserError(f"{path} is not a file of word vectors: {'it is a folder' if path.is_dir() else 'not found'}")
    lines = _lines(path, _choose_member(path, width, member))
    stated, found, first = _opening(lines)
    if not found:
        raise UserError(f"{path} is not GloVe or word2vec text: each line should be a word and its numbers")
    if found != width:
        raise UserError(f"{path} holds vectors of width {found}, but the embedding's `width` is {width}")
    count = 0
    for number, line in chain(first, lines):
        word, _, numbers = line.partition(" ")
        if numbers.count(" ") != width - 1:  # the word holds a space, or the line is broken
            word, *fields = line.rsplit(" ", width)
            if len(fields) < width:
                raise UserError(f"{path}, line {number}: {len(fields)} numbers, not {width}: is the file cut short?")
            numbers = " ".join(fields)
        count += 1
        yield Entry(number, unicodedata.normalize("NFC", word), numbers)
    if stated is not None and count < stated:
        raise UserError(f"{path} is cut short, or its first line is wrong: it has {count} words, not {stated}")


def _opening(lines: Iterator[tuple[int, str]]) -> tuple[int | None, int, list[tuple[int, str]]]:
    """The count of words in word2vec's header if there is one, the width, and the lines read to tell it."""
    first = list(islice(lines, LINES_TO_JUDGE_BY))
    header = first[0][1].split() if first else []
    stated = None
    if len(header) == 2 and all(field.isdecimal() for field in header):
        stated, first = int(header[0]), first[1:]
    widths = [_trailing_numbers(line) for _, line in first]
    # A word may end in a number and a line may be broken, so go by the most common.
    return stated, max(widths, key=widths.count, default=0), first


def _trailing_numbers(line: str) -> int:
    count = 0
    with suppress(ValueError):
        for field in reversed(line.split(" ")[1:]):
            float(field)
            count += 1
    return count


def _lines(path: Path, member: str | None) -> Generator[tuple[int, str], None, None]:
    """The numbered lines that are not empty. word2vec cuts long words inside a character, which harms no other word."""
    with Source.at(path).open() as file:
        data = zipfile.Path(file, member).open("rb") if member else file
        try:
            for number, line in enumerate(decode_lines(data, str(path), errors="replace"), 1):
                if line := line.replace("\t", " ").rstrip(" \n"):
                    yield number, line
        except NotText:
            raise UserError(f"{path} is not GloVe or word2vec text: save binary vectors as text, in UTF-8") from None


def _choose_member(path: Path, width: int, member: str | None) -> str | None:
    """In a zip, the file named `member`, or else the only one, or else the only one of the right width."""
    with Source.at(path).open() as file:
        if file.read(4) != b"PK\x03\x04":
            return None
        names = [info.filename for info in zipfile.ZipFile(file).infolist() if not info.is_dir()]
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if member is not None:
        chosen = [name for name in names if member in (name, PurePosixPath(name).name)]
    else:
        chosen = [name for name in names if len(names) == 1 or _width(path, name) == width]
    if len(chosen) != 1:
        wanted = f"named {member}" if member else f"of width {width}"
        raise UserError(
            f"{path} has {len(chosen)} files {wanted}: set the embedding's `vectors.member` to one of "
            + ", ".join(names[:10])
        )
    return chosen[0]


def _width(path: Path, member: str) -> int:
    with closing(_lines(path, member)) as lines:
        return _opening(lines)[1]


@dataclass(frozen=True)
class Coverage:
    words: int
    exact: int
    other_case: int

    def __str__(self) -> str:
        found = self.exact + self.other_case
        return (
            f"{found:,} of {self.words:,} words have a vector ({found / self.words:.1%}), "
            f"{self.other_case:,} of them in another case"
        )


def vocabulary_vectors(
    path: Path, width: int, vocabulary: Vocabulary, member: str | None = None
) -> tuple[np.ndarray, Coverage]:
    """A float32 row for each entry of the vocabulary. Missing words are drawn at the scale of the found ones."""
    by_lower_case = defaultdict(list)
    for word, index in vocabulary.ids.items():
        by_lower_case[word.lower()].append(index)
    matrix = np.zeros((len(vocabulary), width), np.float32)
    match = np.full(len(vocabulary), MISSING)
    for entry in Progress(read_entries(path, width, member), "vectors", unit=" words", unit_scale=True):
        for index in by_lower_case.get(entry.word.lower(), ()):
            kind = _match(entry.word, vocabulary.words[index], vocabulary.lowercase)
            if kind < match[index]:  # of equals, the first in the file is the more frequent
                matrix[index], match[index] = _vector(path, entry), kind
    found = match != MISSING
    if not found.any():
        raise UserError(f"{path} has a vector for none of the vocabulary's {len(vocabulary.ids):,} words")
    known = matrix[found]
    matrix[~found] = np.random.default_rng(0).normal(known.mean(), known.std(), (len(matrix) - len(known), width))
    matrix[PAD] = 0
    exact = int((match == EXACT).sum())
    return matrix, Coverage(len(vocabulary) - len(SPECIALS), exact, len(known) - exact)


def _match(theirs: str, ours: str, lowercased: bool) -> int:
    if theirs == ours:
        return EXACT
    if theirs == ours.lower():
        return LOWER_CASE
    # Our `paris` may have been `Paris`; but where we keep case, `essen` is not `Essen`.
    return ANY_CASE if lowercased else MISSING


def _vector(path: Path, entry: Entry) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(entry.numbers.split(" "), np.float32)
        if np.isfinite(vector).all():
            return vector
    except ValueError:
        pass
    raise UserError(f"{path}, line {entry.line}: the vector of {entry.word!r} holds something that is no finite number")
