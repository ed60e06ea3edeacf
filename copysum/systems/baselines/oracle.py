"""The best extract that a greedy search finds when it may look at the reference (Nallapati et al. 2017)."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise

Words = Sequence[Hashable]


def greedy_oracle(sentences: Sequence[Words], reference: Words) -> list[int]:
    """The numbers of the sentences, in order, that are added one by one while they raise ROUGE-1 plus ROUGE-2."""
    wanted = [Counter(reference), Counter(pairwise(reference))]
    shared = [[Counter(words) & wanted[0], Counter(pairwise(words)) & wanted[1]] for words in sentences]

    def score(numbers: list[int]) -> float:
        words, total = sum(len(sentences[number]) for number in numbers), 0.0
        for n, grams in enumerate(wanted):
            hits = sum((shared[number][n] for number in numbers), Counter[Hashable]()) & grams
            total += 2 * hits.total() / max(words - n * len(numbers) + grams.total(), 1)
        return total

    chosen: list[int] = []
    left = [number for number in range(len(sentences)) if shared[number][0]]
    while left and score([*chosen, best := max(left, key=lambda n: score([*chosen, n]))]) > score(chosen):
        chosen.append(best)
        left.remove(best)
    return sorted(chosen)
