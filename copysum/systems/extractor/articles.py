"""An article as the extractor sees it: cues for each word, and what the reference says of its words and sentences.

Axes: S words, N sentences, U distinct stems.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from copysum.evaluation.rouge import stems
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.systems.baselines.oracle import greedy_oracle
from copysum.systems.extractor.settings import WORDS_AT_ONCE
from copysum.text.vocabulary import UNK, Clipped, Vocabulary
from copysum.training.trainable import Pairs

CUES, LAST_CUE = 12, 31  # each cue's values from the last up share a vector
RANKED_WORDS = 10_000  # a word's rank among these is one of its cues
MOST_REPEATS = 4  # how often a stem stands in the reference is learnt up to this count
KEPT_WORDS = 25_000_000  # of the articles that stay in memory, at about 60 bytes each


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
        self.records = records
        self.lengths = [(len(words), 0) for words in Clipped(records, "document", limit)]
        kept = KEPT_WORDS * len(records) // (1 + sum(length for length, _ in self.lengths))
        self._read = lru_cache(kept)(lambda index: read(records[index], vocabulary, language, limit))

    def by_length(self, indices: Sequence[int], size: int) -> list[list[int]]:
        """Long documents go in smaller groups."""
        groups = []
        for group in super().by_length(indices, size):
            step = max(1, WORDS_AT_ONCE // self.lengths[group[0]][0])
            groups += [group[start : start + step] for start in range(0, len(group), step)]
        return groups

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
    lines = [[stem for word in line if (stem := stem_of(word, language))] for line in sentences]
    ids = np.array([vocabulary.ids.get(word, UNK) for word in vocabulary.fold(words)])
    stem_numbers = np.array([numbers[stem] for stem in stemmed])
    return Article(
        record=record,
        ids=ids,
        cues=_cues(words, sentence, stem_numbers, ids),
        sentence=sentence,
        stem=stem_numbers,
        pairs=np.array(pairs, int).reshape(-1, 2),
        in_oracle=np.isin(np.arange(len(sentences)), greedy_oracle(lines, reference)),
        stem_counts=np.array([counts[stem] for stem in numbers]),
        pair_wanted=np.array([(stemmed[a], stemmed[b]) in wanted for a, b in pairs], bool),
    )


def copied_words(record: Record, language: Language) -> tuple[int, int]:
    """How many words its summary has, and how many of those the network can expect, as they stand in the document."""
    counts = Counter(stem for word in record["summary"].split() if (stem := stem_of(word, language)))
    known = {stem_of(word, language) for word in set(record["document"].split())}
    return counts.total(), sum(min(count, MOST_REPEATS) for stem, count in counts.items() if stem in known)


@lru_cache(maxsize=200_000)
def stem_of(word: str, language: Language) -> str:
    """The word as ROUGE sees it, and nothing for punctuation."""
    return " ".join(stem for line in stems(word, language) for stem in line if isinstance(stem, str))


def _cues(words: list[str], sentence: np.ndarray, stem: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """What tells words apart where few pairs teach little of the words themselves: their places and their counts."""
    _, first, total = np.unique(np.append(stem, 0), return_index=True, return_counts=True)  # 0 may be in no word
    _, pair, pair_total = np.unique(stem * len(first) + np.append(stem[1:], 0), return_inverse=True, return_counts=True)
    seen = np.empty_like(stem)
    seen[np.argsort(stem, kind="stable")] = np.arange(len(stem)) - np.searchsorted(np.sort(stem), np.sort(stem))
    cues = [
        sentence,
        _log(np.arange(len(words)) + 1),
        _log(np.bincount(sentence)[sentence]),  # the sentence's length
        sentence[first[stem]],  # where the stem first stands,
        np.minimum(seen, 5),  # how often it has stood so far,
        _log(total[stem]),  # how often in all,
        np.minimum(pair_total[pair], 5),  # and how often before the same next word
        _log(ids) * 2 // 3,  # how rare the word is in the corpus
        np.array([word[0].isupper() + 2 * word[0].isdigit() for word in words]),
        # The first cues tell places apart only in a document's opening. These do so all through a long one.
        (LAST_CUE + 1) * sentence // (sentence[-1] + 1),
        _log(sentence[-1] - sentence),
        _log(sentence[first[stem]]),
    ]
    return np.minimum(np.stack(cues, 1), LAST_CUE).astype(np.uint8)


def _log(counts: np.ndarray) -> np.ndarray:
    """Three steps for each doubling."""
    return np.frexp(counts.astype(float) ** 3)[1]
