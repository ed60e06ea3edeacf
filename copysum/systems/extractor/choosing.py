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
    tables = [_words(article, of_stems, candidates), _pairs(article, of_pairs, candidates)]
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


def fill(article: Article, chances: np.ndarray, budget: int) -> list[int]:
    """The numbers, in order, of the likeliest sentences that fit into `budget` words, and of one at least."""
    lengths, chosen = np.bincount(article.sentence, minlength=len(chances)), list[int]()
    for number in np.argsort(-chances, kind="stable").tolist():
        if lengths[number] and (lengths[number] <= budget or not chosen):
            chosen.append(number)
            budget -= lengths[number]
    return sorted(chosen)


def _words(article: Article, chances: np.ndarray, candidates: np.ndarray) -> Grams:
    real = article.stem > 0
    return _table(article.sentence[real], article.stem[real], chances, candidates)


def _pairs(article: Article, chances: np.ndarray, candidates: np.ndarray) -> Grams:
    first, second = article.stem[article.pairs].T
    _, pair, totals = np.unique(first * len(article.stem_counts) + second, return_inverse=True, return_counts=True)
    means = np.bincount(pair, chances, len(totals)) / totals
    return _table(article.sentence[article.pairs[:, 0]], pair, means[:, None], candidates)


def _table(sentences: np.ndarray, grams: np.ndarray, chances: np.ndarray, candidates: np.ndarray) -> Grams:
    """Of the n-grams that stand in a candidate, so that it does not grow with the document."""
    inside = np.isin(sentences, candidates)
    distinct, columns = np.unique(grams[inside], return_inverse=True)
    counts = np.zeros((len(candidates), len(distinct)), np.float32)
    np.add.at(counts, (np.searchsorted(candidates, sentences[inside]), columns), 1)
    return Grams(counts, np.pad(chances[distinct].cumsum(1), [(0, 0), (1, 0)]))
