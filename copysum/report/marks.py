"""Which words of a summary are copied, repeated, or not in the article."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from copysum.evaluation.interface import Text
from copysum.evaluation.measures import ngrams
from copysum.evaluation.support import SPLICED_BELOW, STUTTER_WINDOW, sentence_stems
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.text.markup import UNKNOWN, plain_tokens
from copysum.text.offsets import offsets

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
    sentences = (sentence for document in documents for sentence in document.split("\n"))
    counts = Counter(word for sentence in sentences for word in sentence.split()[1:])
    capitals = (word for word in counts if len(word) > 1 and word[0].isupper())
    return frozenset(word.lower() for word in capitals if counts[word] > 2 * counts[word.lower()])


class Part(NamedTuple):
    """Words in a row that are marked alike."""

    text: str
    kinds: str  # as `Article.doubts` names them
    source: tuple[int, int] | None  # the characters of the article that its span is copied from


class Sentence(NamedTuple):
    parts: list[Part]
    spliced: bool  # no one sentence of the article supports it


class Written:
    """A tokenized text, and where each of its words stands in the text as it was written."""

    def __init__(self, tokenized: str, raw: str | None) -> None:
        self.lines = [line for part in plain_tokens(tokenized).split("\n") if (line := " ".join(part.split()))]
        self.tokenized = "\n".join(self.lines)
        self.words = self.tokenized.lower().split()
        self.firsts = list(accumulate((len(line.split()) for line in self.lines), initial=0))
        self.raw = self.tokenized if raw is None else raw
        # A word takes the space after it along, so that all of the text is shown.
        self.cuts = [0, *(start for start, _ in offsets(self.tokenized.split(), self.raw)[1:]), len(self.raw)]


class Article(Written):
    def __init__(self, record: Record, language: Language, names: Container[str]) -> None:
        super().__init__(record["document"], record.get("raw_document"))
        self.language, self.names, self.sources = language, names, Text(self.tokenized, language).sources
        self.held = {*self.words, *(part for word in self.words for part in word.split("-"))}
        self.places: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, span in enumerate(ngrams(self.words, SPAN)):
            self.places[span].append(place)

    def marked(self, summary: Written, copier: bool) -> list[Sentence]:
        """Only a `copier` can splice: a sentence in other words has little support, however true it is."""
        kinds, sentences = [" ".join(sorted(found)) for found in self.doubts(summary)], []
        for line, (first, stop) in zip(summary.lines, pairwise(summary.firsts), strict=True):
            support, nearest = self.sources.support(sentence_stems(line.lower(), self.language))
            sources: dict[int, tuple[int, int]] = {}
            for start, source, length in self.copies(summary.words[first:stop], self.firsts[nearest]):
                place = self.cuts[source], self.cuts[source + length]
                sources |= dict.fromkeys(range(first + start, first + start + length), place)
            parts = []
            for marks, group in groupby(range(first, stop), key=lambda at: (kinds[at], sources.get(at))):
                places = list(group)
                parts.append(Part(summary.raw[summary.cuts[places[0]] : summary.cuts[places[-1] + 1]], *marks))
            sentences.append(Sentence(parts, copier and support < SPLICED_BELOW))
        return sentences

    def copies(self, words: list[str], near: int = 0) -> Iterator[tuple[int, int, int]]:
        """From left to right, the longest spans that the article holds: their start here and there, and their length.

        Of equal places in the article, it takes the first from `near` on.
        """
        start = 0
        while start < len(words):
            places, length = self.places.get(tuple(words[start : start + SPAN]), []), SPAN
            for word in words[start + SPAN :]:
                if not (longer := [at for at in places if self.words[at + length : at + length + 1] == [word]]):
                    break
                places, length = longer, length + 1
            if places:
                yield start, next((at for at in places if at >= near), places[0]), length
            start += length if places else 1

    def doubts(self, summary: Written) -> list[set[str]]:
        """For each word of the summary, whether it is repeated, and whether invented, new or unknown."""
        words = summary.words
        kinds: list[set[str]] = [set() for _ in words]
        seen = set[tuple[str, ...]]()
        for start, span in enumerate(ngrams(words, SPAN)):
            for found in kinds[start : start + SPAN] if span in seen else ():
                found.add("repeated")
            seen.add(span)
        capitals = _capitals(summary.lines)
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


def _capitals(sentences: list[str]) -> set[str]:
    """The words that a cased summary itself marks as names, unless it is in Title Case."""
    inner = [word for sentence in sentences for word in sentence.split()[1:] if word[0].isalpha()]
    capitals = [word.lower() for word in inner if len(word) > 1 and word[0].isupper()]
    return set(capitals) if len(capitals) <= len(inner) / 2 else set()
