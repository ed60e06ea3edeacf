"""Whether a hyphen at the end of a line belongs to its word, as in `well-known`, or only broke it, as in `re-open`."""

import re
from collections import Counter
from collections.abc import Container
from functools import cache, cached_property

from copysum.text.languages import LANGUAGES

_WORD = re.compile(r"\w+(?:-\w+)*")
_SUSPENDING = ("and ", "or ", "to ", "und ", "oder ", "bis ", "sowie ", "bzw. ", "et ", "ou ")  # `two- and three-day`
_HYPHENATED = ("non", "self", "well")  # most writers keep their hyphen, and the dictionary does not
_DICTIONARIES = ("en", "de", "fr")
_LONGEST = 60  # characters of a word


class Hyphens:
    """Decides by how the text spells the word elsewhere, and then by a dictionary of the text's language."""

    def __init__(self, text: str) -> None:
        self.text = text

    def between(self, line: str, after: str) -> str:
        """What stands in place of the hyphen that ends `line`, once the next line is joined to it."""
        left, right = _WORD.findall(line[-_LONGEST:])[-1], _WORD.findall(after[:_LONGEST])[0]
        start, end = left.rpartition("-")[2], right.partition("-")[0]
        whole, hyphenated = f"{start}{end}".lower(), f"{start}-{end}".lower()
        if line[-1] == "\u00ad":
            return ""
        if not whole.isalpha() or (end[0].isupper() and not (start + end).isupper()):
            return "-"
        if self._words[whole] != self._words[hyphenated]:
            return "" if self._words[whole] > self._words[hyphenated] else "-"
        known = _dictionary(self._language)
        if after.startswith(_SUSPENDING) and whole not in known:
            return "- "
        # Typesetters break a word that has a hyphen only at one, and leave two letters on each side.
        if "-" in left + right or min(len(start), len(end)) < 2 or (start.isupper() and end.islower()):
            return "-"
        if start.lower() in _HYPHENATED and len(end) > 5:
            return "-"
        if whole in known or (LANGUAGES[self._language].capital_nouns and start.istitle()):
            return ""
        are_words = end.lower() in known and (start.lower() in known or len(end) > 4)
        return "-" if are_words or min(len(start), len(end)) > 7 else ""

    @cached_property
    def _words(self) -> Counter[str]:
        return Counter(_WORD.findall(self.text.lower()))

    @cached_property
    def _language(self) -> str:
        return max(_DICTIONARIES, key=lambda code: sum(self._words[word] for word in LANGUAGES[code].leading))


@cache
def _dictionary(language: str) -> Container[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker(language).word_frequency.dictionary)
