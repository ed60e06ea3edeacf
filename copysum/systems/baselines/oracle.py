"""The best extract that a greedy search finds when it may look at the reference (Nallapati et al. 2017)."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np

Words = Sequence[Hashable]


def greedy_oracle(sentences: Sequence[Words], *references: Words) -> list[int]:
    """The numbers of the sentences, in order, that are added one by one while they raise ROUGE-1 plus ROUGE-2.

    Of several references, the one that can be matched best counts.
    """
    return max(_extract(sentences, reference) for reference in references)[1]


def _extract(sentences: Sequence[Words], reference: Words) -> tuple[float, list[int]]:
    tables = [_counts(sentences, reference), _counts([list(pairwise(s)) for s in sentences], pairwise(reference))]
    chosen: list[int] = []
    best = 0.0
    while reference and len(chosen) < len(sentences):
        scores = np.zeros(len(sentences))  # of the extract with each sentence added
        for counts, sizes, wanted in tables:
            hits = np.minimum(counts + counts[chosen].sum(0), wanted).sum(1)
            scores += 2 * hits / np.maximum(sizes + sizes[chosen].sum() + wanted.sum(), 1)
        scores[chosen] = 0
        if scores.max() <= best:
            break
        best = scores.max()
        chosen.append(int(scores.argmax()))
    return best, sorted(chosen)


def _counts(sentences: Sequence[Words], reference: Iterable[Hashable]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How often each sentence has each of the reference's items, its number of items, and the reference's counts."""
    wanted = Counter(reference)
    columns = {item: column for column, item in enumerate(wanted)}
    counts = np.zeros((len(sentences), len(wanted)), int)
    for row, items in enumerate(sentences):
        for item in filter(columns.__contains__, items):
            counts[row, columns[item]] += 1
    return counts, np.array(list(map(len, sentences)), int), np.array(list(wanted.values()), int)
