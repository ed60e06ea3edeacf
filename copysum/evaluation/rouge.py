"""ROUGE (Lin 2004) with rouge-score's results, for words of any alphabet.

Each text is stemmed once, and a column of the LCS table is one integer (Hyyrö 2004).
"""

import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from itertools import chain, filterfalse, pairwise
from statistics import fmean
from typing import NamedTuple

import regex

from copysum.settings import Language
from copysum.text.languages import stemmer
from copysum.text.markup import UNKNOWN, plain_tokens

ROUGE = ("rouge1", "rouge2", "rougeL", "rougeLsum")

Sentences = list[list[Hashable]]

# In a script that is written without spaces, each character counts as a word, with the marks on it.
_LETTER = r"[\p{L}\p{N}]"
_UNSPACED = r"[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Bopo}\p{Yi}\p{Java}\p{Bali}\p{lb=Complex_Context}]"
_SPACED = rf"[{_LETTER}--{_UNSPACED}]"
_WORD = regex.compile(rf"(?V1){UNKNOWN}|{_SPACED}[{_SPACED}\p{{M}}]*|{_LETTER}\p{{M}}*")
_ASCII_WORD = re.compile(rf"{UNKNOWN}|[a-z\d]+")  # the same, several times as fast


class Overlap(NamedTuple):
    precision: float
    recall: float
    fmeasure: float


def mean_rouge(predictions: Sequence[str], references: Sequence[str], language: Language) -> dict[str, float]:
    """Mean F1 × 100 of each kind of ROUGE. Texts hold one sentence a line."""
    scores = [rouge(stems(p, language), stems(r, language)) for p, r in zip(predictions, references, strict=True)]
    return {name: 100 * fmean(score[name].fmeasure for score in scores) for name in ROUGE}


def stems(text: str, language: Language) -> Sentences:
    """The stemmed words of each line. An unknown word takes up a place, but equals nothing else."""
    stem = stemmer(language)
    lines = map((_ASCII_WORD if text.isascii() else _WORD).findall, plain_tokens(text).casefold().split("\n"))
    return [[object() if word == UNKNOWN else stem(word) for word in line] for line in lines if line]


def rouge(prediction: Sentences, reference: Sentences) -> dict[str, Overlap]:
    kinds = rouge_1, rouge_2, rouge_l, rouge_lsum
    return {name: kind(prediction, reference) for name, kind in zip(ROUGE, kinds, strict=True)}


def rouge_1(prediction: Sentences, reference: Sentences) -> Overlap:
    return _overlap(_shared(Counter(chain(*prediction)), chain(*reference)), prediction, reference)


def rouge_2(prediction: Sentences, reference: Sentences) -> Overlap:
    hits = _shared(Counter(pairwise(chain(*prediction))), pairwise(chain(*reference)))
    return _overlap(hits, prediction, reference, n=2)


def rouge_l(prediction: Sentences, reference: Sentences) -> Overlap:
    return _overlap(_lcs_length(list(chain(*reference)), list(chain(*prediction))), prediction, reference)


def rouge_lsum(prediction: Sentences, reference: Sentences) -> Overlap:
    counts, distinct = Counter(chain(*prediction)), set(map(tuple, prediction))
    hits = _shared(counts, chain(*(_union_lcs(line, distinct, counts) for line in reference)))
    return _overlap(hits, prediction, reference)


def _overlap(hits: int, prediction: Sentences, reference: Sentences, n: int = 1) -> Overlap:
    precision = hits / max(sum(map(len, prediction)) - n + 1, 1)
    recall = hits / max(sum(map(len, reference)) - n + 1, 1)
    return Overlap(precision, recall, 2 * precision * recall / (precision + recall) if hits else 0.0)


def _shared(counts: Counter, items: Iterable[Hashable]) -> int:
    """How many of `items` are in `counts`, each at most as often as it stands there."""
    others = Counter(items)
    return sum(min(counts[item], others[item]) for item in counts.keys() & others.keys())


def _positions(words: Sequence[Hashable], among: Container[Hashable]) -> dict[Hashable, int]:
    """For each word that is `among` the predicted ones, an integer with a bit set wherever it stands."""
    positions: dict[Hashable, int] = {}
    for index, word in enumerate(words):
        if word in among:
            positions[word] = positions.get(word, 0) | 1 << index
    return positions


def _lcs_columns(matches: Iterable[int]) -> list[int]:
    """The LCS table, a column for each predicted word. Bit i is clear where the LCS grows with reference word i."""
    column = -1
    return [column := (column + (hit := column & match)) | (column - hit) for match in matches]


def _lcs_length(reference: Sequence[Hashable], prediction: Sequence[Hashable]) -> int:
    columns = _lcs_columns(filter(None, map(_positions(reference, set(prediction)).get, prediction)))
    return (~columns[-1]).bit_count() if columns else 0


def _union_lcs(
    reference: Sequence[Hashable], prediction: Iterable[Sequence[Hashable]], among: Container[Hashable]
) -> list[Hashable]:
    """The words of a reference sentence that lie on its LCS with any predicted sentence.

    Of several equally long subsequences this takes the one that rouge-score takes.
    """
    positions = _positions(reference, among)
    taken = 0
    for sentence in filterfalse(positions.keys().isdisjoint, prediction):
        matches = [positions.get(word, 0) for word in sentence]
        left = (1 << len(reference)) - 1  # the rows that the walk back through the table has not passed
        for match, column in zip(reversed(matches), reversed(_lcs_columns(matches)), strict=True):
            stops = (match | ~column) & left
            if not stops:
                break
            row = 1 << (stops.bit_length() - 1)
            taken |= match & row
            left = row - 1 if match & row else 2 * row - 1
    return [word for index, word in enumerate(reference) if taken >> index & 1]
