"""Which words of a summary are copied, repeated, or not in the article."""

from collections import Counter
from collections.abc import Container, Iterable
from itertools import groupby

from copysum.evaluation.measures import ngrams
from copysum.text.markup import UNKNOWN, clean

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


def mark(summary: str, document: str, names: Container[str]) -> list[tuple[str, str]]:
    """The summary as (text, kinds) spans. The kinds, joined by spaces, are copied, repeated, invented, new, unknown."""
    written, source = clean(summary).split(), clean(document).lower().split()
    words = [word.lower() for word in written]
    kinds: list[set[str]] = [set() for _ in words]
    source_spans, seen = set(ngrams(source, SPAN)), set[tuple[str, ...]]()
    for start, span in enumerate(ngrams(words, SPAN)):
        for found in kinds[start : start + SPAN]:
            found.update(kind for kind, among in (("copied", source_spans), ("repeated", seen)) if span in among)
        seen.add(span)
    capitals = _capitals(summary)
    held = {*source, *(part for word in source for part in word.split("-"))}
    for index, word in enumerate(words):
        if word == UNKNOWN:
            kinds[index].add("unknown")
        elif any(map(str.isalnum, word)):
            if index and word == words[index - 1]:
                kinds[index].add("repeated")
            if not held.issuperset(word.split("-")) and word not in held:
                factual = word in names or word in capitals or word in _NUMERALS or any(map(str.isdigit, word))
                kinds[index].add("invented" if factual else "new")
    spans = groupby(zip(written, kinds, strict=True), key=lambda pair: " ".join(sorted(pair[1])))
    return [(" ".join(word for word, _ in group), found) for found, group in spans]


def _capitals(summary: str) -> set[str]:
    """The words that a cased summary itself marks as names, unless it is in Title Case."""
    inner = [word for sentence in summary.split("\n") for word in sentence.split()[1:] if word[0].isalpha()]
    capitals = [word.lower() for word in inner if len(word) > 1 and word[0].isupper()]
    return set(capitals) if len(capitals) <= len(inner) / 2 else set()
