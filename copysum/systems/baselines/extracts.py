"""Summaries that are cut from a tokenized document: its start, or its most central sentences."""

from collections import defaultdict

import numpy as np

DAMPING = 0.85
MOST_SENTENCES = 2000  # the graph grows with the square; later sentences are not ranked


def textrank(document: str, budget: int) -> str:
    """The best sentences in the document's order, `budget` words in all: the last one chosen is cut to fit."""
    lines = dict.fromkeys(line for line in document.split("\n") if line.strip())  # a repeat would vote for itself
    sentences = [line.split() for line in lines][:MOST_SENTENCES]
    chosen = {}
    # Rounded, so that ties go to the earlier sentence on every machine.
    for index in np.argsort(-rank_sentences(sentences).round(9), kind="stable"):
        if budget > 0:
            chosen[index] = sentences[index][:budget]
            budget -= len(chosen[index])
    return "\n".join(" ".join(chosen[index]) for index in sorted(chosen))


def rank_sentences(sentences: list[list[str]]) -> np.ndarray:
    """The fixed point of weighted PageRank. Two sentences are linked by shared words / (log length + log length)."""
    words = [[word.lower() for word in sentence if any(map(str.isalnum, word))] for sentence in sentences]
    holders = defaultdict(list)
    for index, sentence in enumerate(words):
        for word in set(sentence):
            holders[word].append(index)
    shared = np.zeros((len(words), len(words)))
    for indices in holders.values():
        if len(indices) > 1:
            shared[np.ix_(indices, indices)] += 1
    np.fill_diagonal(shared, 0)
    logs = np.log([max(len(sentence), 1) for sentence in words])
    links = _divide(shared, logs[:, None] + logs)
    votes = _divide(links, links.sum(axis=0))  # column j: how sentence j spreads its score
    return np.linalg.solve(np.eye(len(words)) - DAMPING * votes, np.full(len(words), 1 - DAMPING))


def _divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


def first_sentences(document: str, count: int) -> str:
    return "\n".join([line for line in document.split("\n") if line.strip()][:count])


def first_words(document: str, count: int) -> str:
    """The first `count` words, still one sentence a line."""
    sentences = []
    for line in document.split("\n"):
        if words := line.split()[:count]:
            sentences.append(" ".join(words))
            count -= len(words)
    return "\n".join(sentences)
