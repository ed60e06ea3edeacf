"""An article as the extractor sees it: cues for each word, and what the reference says of its words and sentences.

Axes: S words, N sentences, U distinct stems.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from copysum.evaluation.rouge import stems
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.systems.baselines.oracle import greedy_oracle
from copysum.text.vocabulary import UNK, Clipped, Vocabulary
from copysum.training.trainable import Pairs

CUES, LAST_CUE = 9, 31  # each cue's values from the last up share a vector
MOST_REPEATS = 4  # how often a stem stands in the reference is learnt up to this count
KEPT_IN_MEMORY = 30_000  # articles


class Article(NamedTuple):
    record: Record
    ids: np.ndarray  # (S) in the vocabulary
    cues: np.ndarray  # (S, CUES)
    sentence: np.ndarray  # (S) each word's sentence
    stem: np.ndarray  # (S) each word's stem, and 0 for punctuation
    pairs: np.ndarray  # (P, 2) the positions of neighbouring words, as ROUGE-2 sees them
    in_oracle: np.ndarray  # (N)
    stem_counts: np.ndarray  # (U) in the reference
    pair_wanted: np.ndarray  # (P) whether the reference has the pair


class Batch(NamedTuple):
    documents: list[Article]

    @property
    def target_words(self) -> int:
        """The loss is told per sentence."""
        return sum(len(article.in_oracle) for article in self.documents)


class Articles(Pairs):
    def __init__(self, records: Sequence[Record], vocabulary: Vocabulary, language: Language, limit: int) -> None:
        self.records, self.limit = records, limit
        self._read = lru_cache(KEPT_IN_MEMORY)(lambda index: read(records[index], vocabulary, language, limit))

    @cached_property
    def lengths(self) -> list[tuple[int, int]]:  # type: ignore[override]
        return [(len(words), 0) for words in Clipped(self.records, "document", self.limit)]

    def batch(self, indices: Sequence[int]) -> Batch:
        return Batch([self._read(index) for index in indices])


def first_sentences(document: str, limit: int) -> list[list[str]]:
    """The sentences that start within the first `limit` words. Of the last, no more than as many again is read."""
    sentences, left = [], limit
    for line in document.split("\n", limit):
        if left > 0:
            sentences.append(line.split(maxsplit=limit)[:limit])
            left -= len(sentences[-1])
    return sentences


def read(record: Record, vocabulary: Vocabulary, language: Language, limit: int) -> Article:
    sentences = first_sentences(record["document"], limit)
    words = list(chain(*sentences))
    sentence = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    stemmed = [stem_of(word, language) for word in words]
    numbers = {stem: number for number, stem in enumerate(dict.fromkeys(["", *stemmed]))}
    real = [position for position, stem in enumerate(stemmed) if stem]
    pairs = [(a, b) for a, b in pairwise(real) if sentence[a] == sentence[b]]

    reference = [stem for word in record["summary"].split() if (stem := stem_of(word, language))]
    counts, wanted = Counter(reference), set(pairwise(reference))
    oracle = greedy_oracle(
        [[stem for word in line if (stem := stem_of(word, language))] for line in sentences], reference
    )
    ids = [vocabulary.ids.get(word, UNK) for word in vocabulary.fold(words)]
    return Article(
        record=record,
        ids=np.array(ids),
        cues=_cues(sentences, stemmed, ids),
        sentence=sentence,
        stem=np.array([numbers[stem] for stem in stemmed]),
        pairs=np.array(pairs, int).reshape(-1, 2),
        in_oracle=np.isin(np.arange(len(sentences)), oracle),
        stem_counts=np.array([counts[stem] for stem in numbers]),
        pair_wanted=np.array([(stemmed[a], stemmed[b]) in wanted for a, b in pairs], bool),
    )


@lru_cache(maxsize=200_000)
def stem_of(word: str, language: Language) -> str:
    """The word as ROUGE sees it, and nothing for punctuation."""
    return " ".join(stem for line in stems(word, language) for stem in line if isinstance(stem, str))


def _cues(sentences: list[list[str]], stemmed: list[str], ids: list[int]) -> np.ndarray:
    """What tells words apart where few pairs teach little of the words themselves: their places and their counts."""
    places = [(number, len(line), word) for number, line in enumerate(sentences) for word in line]
    pairs = list(pairwise([*stemmed, ""]))
    total, pair_total, seen, first, rows = Counter(stemmed), Counter(pairs), Counter[str](), dict[str, int](), []
    for position, ((number, length, word), stem, pair) in enumerate(zip(places, stemmed, pairs, strict=True)):
        where = (number, _log(position + 1), _log(length), first.setdefault(stem, number))
        counts = (min(seen[stem], 5), _log(total[stem]), min(pair_total[pair], 5), _log(ids[position]) * 2 // 3)
        rows.append((*where, *counts, word[0].isupper() + 2 * word[0].isdigit()))
        seen[stem] += 1
    return np.minimum(rows, LAST_CUE).astype(np.uint8)


def _log(count: int) -> int:
    """Three steps for each doubling."""
    return (count**3).bit_length()
