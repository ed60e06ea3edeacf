"""Text as words and sentences: one space between words, and one sentence a line."""

import re

from copysum.settings import Language
from copysum.text.characters import normalize
from copysum.text.languages import LANGUAGES
from copysum.text.sentences import split_tokenized

_LOOSE_MARK = re.compile(r" (?:[,.!?;:)]|'s|n't)(?!\S)")
_ATTACHED_MARK = re.compile(r"""[,!?;:)"](?<=\w.)(?!\S)|[("](?<!\S.)\w|'(?<=\w')s\b|'(?<=\wn')t\b""")
_ATTACHED_PERIOD = re.compile(r"\.(?<=[^\W\d_]{2}\.)(?!\S)")
_LAST_WORD = re.compile(r"[\w.]*$")


def tokenize(text: str, language: Language, tokenized: bool | None = None) -> str:
    """Text that is `tokenized` already keeps its words, and only gains sentence breaks. None decides by its look."""
    text = normalize(text)
    if looks_tokenized(text) if tokenized is None else tokenized:
        sentences = [sentence for line in text.splitlines() for sentence in split_tokenized(line.split(), language)]
    else:
        from copysum.text.raw import split_raw  # NLTK takes over a second to import

        sentences = split_raw(text, language)
    return "\n".join(map(" ".join, sentences))


def looks_tokenized(text: str, default: bool = False) -> bool:
    """Whether punctuation stands apart from the words nearly everywhere. `default` is for text that has none."""
    loose = len(_LOOSE_MARK.findall(text))
    attached = len(_ATTACHED_MARK.findall(text))
    if attached * 8 > loose:
        return False
    for period in _ATTACHED_PERIOD.finditer(text):
        word = _LAST_WORD.findall(text[max(0, period.start() - 12) : period.start()])[0]
        attached += not any(rules.abbreviates(word) for rules in LANGUAGES.values())
    return attached * 8 <= loose if loose or attached else default
