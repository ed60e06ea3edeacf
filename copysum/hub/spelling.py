"""Text as a hub model that writes is given it, and as it comes back.

A tokenizer may be unable to spell a word: T5's would drop two letters of `Łódź`. The model reads such a word in plain
letters (`Lodz`), and where it copies that, the document's spelling is put back.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import regex
from anyascii import anyascii

from copysum.errors import UserError
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.text.readable import readable

WORD = regex.compile(r"[\p{L}\p{Nd}\p{Sc}][\p{L}\p{M}\p{Nd}\p{Sc}]*")
LONGEST_NAME = 24  # a longer run of letters is a clause of a script without spaces
SHORTEST_SURE = 3  # a shorter word, like the `a` that stands for an alpha, may be the model's own
# A model cannot write a language in which it lacks this share of the words, names aside,
MOST_LACKING = 0.2
# or this share where the document does not have them either, so that no spelling can be put back.
MOST_LOST = 0.005


def plain_text(tokenized: str, language: Language) -> str:
    """The words joined again, on one line."""
    words = tokenized.split()
    return " ".join(readable(words, words, language).split())


class Spelling:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._written = lru_cache(100_000)(self._round_trip)

    def writable(self, text: str) -> str:
        """`text` with a stand-in for each word that the tokenizer would spoil."""
        return text if text.isascii() else WORD.sub(lambda word: self._stand_in(word[0]), text)

    def restore(self, summary: str, document: str) -> str:
        """What the model wrote for `writable(document)`, with the copied words spelt as in `document`."""
        source = [] if document.isascii() else WORD.findall(document)
        if not any(map(self._is_altered, source)):
            return summary
        plain = [_plain(self._written(self._stand_in(word)) if self._is_altered(word) else word) for word in source]
        spellings = defaultdict(list)
        for case in (str, _capitalized, str.title, str.upper):  # a headline may give a word capitals
            for place, word in enumerate(source):
                spellings[case(plain[place])].append((place, case(word)))
        for place, word in enumerate(source):  # and T5 writes some names without
            if len(plain[place]) > SHORTEST_SURE:
                spellings[plain[place].lower()].append((place, word))
        ours, theirs = (_neighbours(words) for words in (map(_plain, WORD.findall(summary)), plain))
        contexts = iter(ours)

        def respell(word: regex.Match[str]) -> str:
            context, key = next(contexts), _plain(word[0])
            if key not in spellings:
                return word[0]
            # `Michał` and `Michal` can stand in one document. Their neighbours tell which one was copied.
            place, spelling = max(spellings[key], key=lambda found: len(context & theirs[found[0]]))
            sure = len(key) >= SHORTEST_SURE or context & theirs[place]
            return spelling if sure and self._is_altered(source[place]) else word[0]

        return WORD.sub(respell, summary)

    def is_foreign(self, text: str) -> bool:
        """Whether `text` is in a language that the model cannot write."""
        return not text.isascii() and len(self._lacking(text)) > MOST_LACKING * len(WORD.findall(text))

    def refuse_foreign(self, pairs: Iterable[Record], model: str) -> None:
        """Raise if the summaries are in such a language."""
        words, lacking, lost = 0, [], []
        for pair in pairs:
            words += len(WORD.findall(pair["summary"]))
            lacking += (found := self._lacking(pair["summary"]))
            lost += [word for word in found if word not in pair["document"].lower()]
        if len(lacking) > MOST_LACKING * words or len(lost) > max(MOST_LOST * words, 2):
            examples = ", ".join(word[:LONGEST_NAME] for word in list(dict.fromkeys(lacking))[:3])
            raise UserError(
                f"{model} cannot write the language of this corpus: its tokenizer lacks letters of "
                f"{len(lacking) / words:.1%} of the summaries' words, such as {examples}. "
                "Take a model that was made for this language, or a multilingual one"
            )

    def _lacking(self, text: str) -> list[str]:
        """The words that need a stand-in, but for names and sums of money, which any language has."""
        words = [word for word in WORD.findall(text) if word[0].isalpha() and word == word.lower()]
        return [word for word in words if self._lacks(word)]

    def _stand_in(self, word: str) -> str:
        if not self._lacks(word):
            return word
        if len(word) <= LONGEST_NAME:
            return _plain(word)
        return "".join(_plain(letter) if self._lacks(letter) else letter for letter in word)

    def _lacks(self, word: str) -> bool:
        return not word.isascii() and _folded(self._written(word)) != _folded(word)

    def _is_altered(self, word: str) -> bool:
        """It lacks a letter, or loses its capitals or a ligature."""
        return not word.isascii() and self._written(word) != word

    def _round_trip(self, word: str) -> str:
        pieces = self.tokenizer.encode(word, add_special_tokens=False, verbose=False)
        return "".join(self.tokenizer.decode(pieces, skip_special_tokens=True).split())


def _plain(word: str) -> str:
    return "".join(WORD.findall(anyascii(word)))


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


def _capitalized(word: str) -> str:
    return word[:1].upper() + word[1:]


def _neighbours(words: Iterable[str]) -> list[set[tuple[str, str]]]:
    """For each word, the one before it and the one after it."""
    row = ["", *map(str.lower, words), ""]
    edges = {("before", ""), ("after", "")}
    return [{("before", before), ("after", after)} - edges for before, after in zip(row, row[2:], strict=False)]
