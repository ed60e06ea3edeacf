"""How far a summary's sentences stand in its document, without a model.

Words are ROUGE's stems, so case, punctuation and the spaces around it play no part.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise

from copysum.evaluation.rouge import stems
from copysum.settings import Language

SPLICED_BELOW = 80
STUTTER_WINDOW = 3

# The only spaces that tokenizers put between two letters.
_SPLIT_WORD = re.compile(
    r"(?i) (?:(?=n ?['’] ?t\b)|(?<=\bcan )(?=not\b)|(?<=\b(?:gon|wan) )(?=na\b)|(?<=\bgot )(?=ta\b))"
)


def sentence_stems(sentence: str, language: Language) -> list[Hashable]:
    return list(chain(*stems(_SPLIT_WORD.sub("", sentence), language)))


class Sources:
    """A document's sentences, found by the words and word pairs that they hold."""

    def __init__(self, sentences: Sequence[Sequence[Hashable]]) -> None:
        self.sentences = sentences
        self._known: dict[tuple[Hashable, ...], tuple[float, int]] = {}

    @cached_property
    def by_word(self) -> dict[Hashable, list[int]]:
        return _index(self.sentences)

    @cached_property
    def by_pair(self) -> dict[Hashable, list[int]]:
        return _index(map(pairwise, self.sentences))

    def support(self, words: Sequence[Hashable]) -> tuple[float, int]:
        """The largest percent of a sentence's word pairs that one source sentence holds, and the first that does."""
        if not words:
            return 100.0, 0  # it claims nothing
        if (key := tuple(words)) not in self._known:
            self._known[key] = self._best(words)
        return self._known[key]

    def _best(self, words: Sequence[Hashable]) -> tuple[float, int]:
        wanted, index = (_numbered(pairwise(words)), self.by_pair) if len(words) > 1 else (words, self.by_word)
        held = Counter(chain.from_iterable(index.get(item, ()) for item in wanted))
        best = max(sorted(held), key=held.__getitem__, default=0)
        return 100 * held[best] / len(wanted), best


def _numbered(items: Iterable[Hashable]) -> list[Hashable]:
    """The items with each repeat made distinct, so that a repeat is matched only by a repeat."""
    counts = Counter(items)
    return [*counts, *((item, n) for item, count in counts.items() if count > 1 for n in range(1, count))]


def _index(sentences: Iterable[Iterable[Hashable]]) -> dict[Hashable, list[int]]:
    index = defaultdict(list)
    for number, items in enumerate(sentences):
        for item in _numbered(items):
            index[item].append(number)
    return index


def stutters(words: Sequence[Hashable]) -> bool:
    """Whether three words in a row hold one twice. Numbers may repeat, as in `1-1` and `2,000,000`."""
    return any(
        word in words[index + 1 : index + STUTTER_WINDOW] and not str(word).isdigit()
        for index, word in enumerate(words)
    )
