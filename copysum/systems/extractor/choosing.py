"""Which sentences to write: the set with the best expected ROUGE, which also settles how many there are.

A word adds nothing once the set has it as often as the reference is likely to, so a repetitive sentence loses.
Axes: N sentences, G distinct n-grams.
"""

from typing import NamedTuple

import numpy as np

from copysum.systems.extractor.articles import Article
from copysum.systems.extractor.settings import Choosing

BEAM = 4
CANDIDATES = 60  # sentences, the likeliest to be the oracle's


class Grams(NamedTuple):
    counts: np.ndarray  # (N, G)
    hits: np.ndarray  # (G, k + 1): how many of 0, 1, ... k copies are expected to match the reference

    def f1(self, counts: np.ndarray, reference_words: float) -> np.ndarray:
        """The expected F1 of sets with these `counts` (sets, G)."""
        hits = self.hits[np.arange(len(self.hits)), np.minimum(counts, self.hits.shape[1] - 1)]
        return 2 * hits.sum(1) / (counts.sum(1) + reference_words)


def choose(article: Article, chances: tuple[np.ndarray, ...], reference_words: float, settings: Choosing) -> list[int]:
    """The sentences' numbers, in order. `chances` are the network's for this article's sentences, stems and pairs."""
    of_sentences, of_stems, of_pairs = chances
    candidates = np.sort(np.argsort(-of_sentences, kind="stable")[:CANDIDATES])
    tables = [_words(article, of_stems), _pairs(article, of_pairs)]
    tables = [Grams(table.counts[candidates], table.hits) for table in tables]
    weights, words = settings.oracle_weight * of_sentences[candidates], max(settings.length * reference_words, 1)

    beam = [frozenset[int]()]
    best, best_score = beam[0], -np.inf
    for size in range(1, min(settings.max_sentences or CANDIDATES, len(candidates)) + 1):
        grown = list(dict.fromkeys(old | {new} for old in beam for new in range(len(candidates)) if new not in old))
        sets = np.zeros((len(grown), len(candidates)), np.float32)  # a row marks the sentences of one set
        np.put_along_axis(sets, np.array(list(map(list, grown))), 1, axis=1)
        scores = sum(table.f1((sets @ table.counts).astype(int), words) for table in tables) + sets @ weights / size
        order = np.argsort(-scores, kind="stable")[:BEAM]
        if scores[order[0]] <= best_score:
            break
        beam = [grown[row] for row in order]
        best, best_score = beam[0], scores[order[0]]
    return candidates[sorted(best)].tolist()


def _words(article: Article, chances: np.ndarray) -> Grams:
    counts = _counts(article, article.sentence, article.stem, len(chances))
    return Grams(counts[:, 1:], np.pad(chances[1:].cumsum(1), [(0, 0), (1, 0)]))  # stem 0 is punctuation


def _pairs(article: Article, chances: np.ndarray) -> Grams:
    first, second = article.stem[article.pairs].T
    distinct, pair = np.unique(first * len(article.stem_counts) + second, return_inverse=True)
    means = np.bincount(pair, chances, len(distinct)) / np.bincount(pair, minlength=len(distinct))
    counts = _counts(article, article.sentence[article.pairs[:, 0]], pair, len(distinct))
    return Grams(counts, np.pad(means[:, None], [(0, 0), (1, 0)]))


def _counts(article: Article, sentences: np.ndarray, grams: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros((len(article.in_oracle), size), np.float32)
    np.add.at(counts, (sentences, grams), 1)
    return counts
