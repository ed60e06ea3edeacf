"""Which words of a summary are copied, repeated, or not in the article."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from copysum.evaluation.measures import ngrams
from copysum.evaluation.support import STUTTER_WINDOW
from copysum.text.markup import UNKNOWN

SPAN = 3  # words in a row that count as copied or repeated

# Without "one" and "ein", which are seldom numbers.
_NUMERALS = frozenset(
    """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen
    nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion
    zwei drei vier fünf sechs sieben acht neun zehn elf zwölf zwanzig hundert tausend millionen milliarden""".split()  # noqa: SIM905
)


def find_names(documents: Iterable[str]) -> frozenset[str]:
    """The words, lower-cased, that tokenized texts mostly write with a capital inside a sentence.

    Systems write lower case, so their own spelling does not tell a name. In German this finds nouns too.
    """
    counts: Counter[str] = Counter()
    for document in documents:
        for sentence in document.split("\n"):
            counts.update(sentence.split()[1:])
    capitals = (word for word in counts if len(word) > 1 and word[0].isupper())
    return frozenset(word.lower() for word in capitals if counts[word] > 2 * counts[word.lower()])


class Copy(NamedTuple):
    """Words in a row that a summary shares with its article."""

    start: int  # in the summary
    source: int  # in the article
    length: int


class Article:
    def __init__(self, words: Sequence[str], names: Container[str]) -> None:
        self.words, self.names = [word.lower() for word in words], names
        self.held = {*self.words, *(part for word in self.words for part in word.split("-"))}
        self.places: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, span in enumerate(ngrams(self.words, SPAN)):
            self.places[span].append(place)

    def copies(self, written: Sequence[str], near: int = 0) -> list[Copy]:
        """From left to right, the longest spans that the article holds. Of equal places, the first from `near` on."""
        words, found, start = [word.lower() for word in written], [], 0
        while start < len(words):
            places, length = self.places.get(tuple(words[start : start + SPAN])), SPAN
            if not places:
                start += 1
                continue
            for word in words[start + SPAN :]:
                if not (longer := [at for at in places if self.words[at + length : at + length + 1] == [word]]):
                    break
                places, length = longer, length + 1
            found.append(Copy(start, next((at for at in places if at >= near), places[0]), length))
            start += length
        return found

    def doubts(self, summary: str) -> list[set[str]]:
        """For each word of the tokenized summary, whether it is repeated, and whether invented, new or unknown."""
        words = summary.lower().split()
        kinds: list[set[str]] = [set() for _ in words]
        seen = set[tuple[str, ...]]()
        for start, span in enumerate(ngrams(words, SPAN)):
            for found in kinds[start : start + SPAN] if span in seen else ():
                found.add("repeated")
            seen.add(span)
        capitals = _capitals(summary)
        for index, word in enumerate(words):
            if word == UNKNOWN:
                kinds[index].add("unknown")
            elif any(map(str.isalnum, word)):
                if word in words[max(index + 1 - STUTTER_WINDOW, 0) : index] and not word.isdigit():
                    kinds[index].add("repeated")
                if not self.held.issuperset(word.split("-")) and word not in self.held:
                    factual = word in self.names or word in capitals or word in _NUMERALS or any(map(str.isdigit, word))
                    kinds[index].add("invented" if factual else "new")
        return kinds


def _capitals(summary: str) -> set[str]:
    """The words that a cased summary itself marks as names, unless it is in Title Case."""
    inner = [word for sentence in summary.split("\n") for word in sentence.split()[1:] if word[0].isalpha()]
    capitals = [word.lower() for word in inner if len(word) > 1 and word[0].isupper()]
    return set(capitals) if len(capitals) <= len(inner) / 2 else set()
