"""Whether summaries were paired with the wrong articles, judged by their words.

Numbers are no proof that two records belong together: one file may count from 0 and the other from 1.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

_SAMPLE = 40  # articles
_CHARACTERS = 20_000  # of each text


def misfit(predictions: Sequence[str], articles: Sequence[tuple[int, str]]) -> tuple[int, int] | None:
    """If most articles are clearly summarized by another prediction than their own: the places of one and the other.

    Each article is the place of its prediction, and its text. A system that is only bad fits no article better.
    """
    sample = [(own, _pairs(text)) for own, text in articles[:: max(len(articles) // _SAMPLE, 1)]]
    wanted = set().union(*(pairs for _, pairs in sample))
    holders, sizes = defaultdict(list), []
    for place, pairs in enumerate(map(_pairs, predictions)):
        sizes.append(len(pairs))
        for pair in pairs & wanted:
            holders[pair].append(place)
    found = []
    for own, pairs in sample:
        # Only a pair of words that one prediction alone holds points to that prediction.
        hits = Counter(holders[pair][0] for pair in pairs if len(holders[pair]) == 1)
        for other, count in hits.most_common(1):
            if count >= max(2, sizes[other] / 4) and count > 3 * hits[own]:
                found.append((own, other))
    return found[0] if len({other for _, other in found}) > len(sample) / 2 else None


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(re.findall(r"\w+", text[:_CHARACTERS].casefold())))
