"""Whether summaries were paired with the wrong articles, judged by their words.

Numbers are no proof that two records belong together: one file may count from 0 and the other from 1.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

Articles = Sequence[tuple[int, str]]  # the place of each one's prediction, and its text

_SAMPLE = 40  # articles
_BEYOND_CHANCE = 10  # articles, of which a system that writes noise will not fit most neighbours
_CHARACTERS = 20_000  # of each text


def misfit(predictions: Sequence[str], articles: Articles) -> tuple[int, int] | None:
    """If most articles are clearly summarized by another prediction than their own: the places of one and the other.

    A system that is only bad fits no article better than its own.
    """
    sample = articles[:: max(len(articles) // _SAMPLE, 1)]
    return _shifted(predictions, sample, 1) or _shifted(predictions, sample, -1) or _scattered(predictions, sample)


def _shifted(predictions: Sequence[str], sample: Articles, step: int) -> tuple[int, int] | None:
    """Where one neighbour is the only rival, single words tell enough, even of a system that rewrites."""

    def share(place: int, article: set[str]) -> float:
        words = set(_words(predictions[place % len(predictions)]))
        return len(words & article) / max(len(words), 1)

    articles = [(own, set(_words(text))) for own, text in sample]
    found = [own for own, words in articles if share(own + step, words) > share(own, words) + 0.1]
    is_clear = len(sample) >= _BEYOND_CHANCE and len(found) > 0.7 * len(sample)
    return (found[0], (found[0] + step) % len(predictions)) if is_clear else None


def _scattered(predictions: Sequence[str], sample: Articles) -> tuple[int, int] | None:
    """Among all predictions, only a pair of words that one alone holds points to that one."""
    articles = [(own, set(pairwise(_words(text)))) for own, text in sample]
    wanted = set().union(*(pairs for _, pairs in articles))
    holders, sizes = defaultdict(list), []
    for place, prediction in enumerate(predictions):
        pairs = set(pairwise(_words(prediction)))
        sizes.append(len(pairs))
        for pair in pairs & wanted:
            holders[pair].append(place)
    found = []
    for own, pairs in articles:
        hits = Counter(holders[pair][0] for pair in sorted(pairs) if len(holders[pair]) == 1)
        for other, count in hits.most_common(1):
            if count >= max(2, sizes[other] / 4) and count > 3 * hits[own]:
                found.append((own, other))
    return found[0] if len({other for _, other in found}) > max(len(sample) / 2, 1) else None


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text[:_CHARACTERS].casefold())
