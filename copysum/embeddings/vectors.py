"""Pretrained word vectors for the words of a vocabulary."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from copysum.embeddings.vector_files import Entry, read_entries
from copysum.errors import UserError
from copysum.text.vocabulary import PAD, SPECIALS, Vocabulary

# How a word was found, best first.
EXACT, LOWER_CASE, ANY_CASE, MISSING = range(4)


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
    for entry in tqdm(read_entries(path, width, member), desc="vectors", unit=" words", unit_scale=True, delay=1):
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
