"""Sentences and words of raw text, by NLTK's Punkt and Treebank tokenizers. Neither needs a download here."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktSentenceTokenizer

from copysum.settings import Language
from copysum.text.languages import Rules, rules_of
from copysum.text.markup import INVISIBLE

_PLAIN = {
    **dict.fromkeys(["``", "''", *"“”„‟«»"], '"'),
    **dict.fromkeys("‘’‚‹›", "'"),
    **dict.fromkeys(INVISIBLE, ""),
    "…": "...",
}
_FANCY = re.compile("|".join(_PLAIN))
_WRAPPED = re.compile(r"\n(?<=[\w,]\n)(?=[a-zäöü]+\b)")
_FINAL_PERIOD = re.compile(r"""(?<!\.)\.(?=["')\]}\s]*$)""")
_CANDIDATE = re.compile(r"""[("'\[]*(\S*)([.?!])["')\]]*\s*[("'\[]*([^\W_]*)(\.?)""")
_INITIALS = re.compile(r"(?:.*-)?(?:[^\W\d_]\.)*[^\W\d_]")
_ORDINAL = re.compile(r"(?:.*[^\d.,:])?\d{1,3}|(?:\d\d?\.)\d\d?|[IVX]+")
# A word or number between brackets and commas: nearly every piece, and NLTK takes 50 times as long to agree.
_SIMPLE = re.compile(r"""([("]*)(\w+(?:[-/.]\w+|,\d+)*[-.]?)((?<=\w)'s)?([)"]*[,;:!?]?"?)""")
_ALWAYS_APART = re.compile(r'(["£€¥])')
_LONGEST_WORD = 500  # characters: what is longer is no language, and is left in one piece


class _Treebank(NLTKWordTokenizer):
    CONTRACTIONS2 = CONTRACTIONS3 = ()  # `cannot` and `gonna` stay whole, so that a summary can copy them


_TREEBANK = _Treebank()


class _Punkt(PunktSentenceTokenizer):
    """Untrained Punkt ends a sentence after `Mr.` and inside `3. Mai`. This one knows better."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules

    def text_contains_sentbreak(self, text: str) -> bool:
        """`text` is a word that ends in a mark, and what follows it."""
        if not (match := _CANDIDATE.match(text[-_LONGEST_WORD:])):
            return super().text_contains_sentbreak(text)
        word, mark, following, period = match.groups()
        if mark != "." or word.endswith("."):
            return not following.islower()
        if word.lower() in self.rules.titles and not (word.isupper() and len(word) > 1):
            return False
        if _keeps_period(word, self.rules):
            return (following in self.rules.starters and not period) or text.endswith('"')
        return not (word.lower() == "no" and following.isdigit())


_punkt = cache(_Punkt)


def _keeps_period(word: str, rules: Rules) -> bool:
    if rules.abbreviates(word.rpartition("-")[2]) or _INITIALS.fullmatch(word):
        return True
    return rules.inner_periods and bool(_ORDINAL.fullmatch(word))


def split_raw(text: str, language: Language) -> list[list[str]]:
    """A line break ends a sentence, unless it seems to come from wrapping: the next line starts in lower case."""
    text = _FANCY.sub(lambda match: _PLAIN[match[0]], text)
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
    cased = not text.islower()
    lines = (_WRAPPED.sub(" ", text) if cased else text).splitlines()
    return [_words(sentence) for line in lines for sentence in _sentences(line, rules_of(language), cased)]


def _sentences(line: str, rules: Rules, cased: bool) -> Iterator[str]:
    """Punkt does not look past a closing quote mark or bracket, as in `"Why?" he asked`."""
    start = 0
    for _, end in _punkt(rules).span_tokenize(line):
        following = "".join(line[end : end + 30].split()[:1])
        # In German, lower case after a period shows an abbreviation that is not on our list.
        lower = following[:1].islower() and following.islower() and (line[end - 1] != "." or rules.inner_periods)
        if not (cased and lower) and not following.startswith((",", ";", ":", ")")):
            yield line[start:end].strip()
            start = end
    if rest := line[start:].strip():
        yield rest


def _words(sentence: str) -> list[str]:
    """NLTK's rules look no further than the next space, so each distinct piece goes through them just once."""
    if period := _FINAL_PERIOD.search(sentence, max(0, len(sentence) - 10)):
        before = sentence[: period.start()]
        last = before.rpartition(" ")[2]
        dotted = "." in last and _INITIALS.fullmatch(last)  # `U.S.` is one word wherever it stands
        sentence = f"{before}{'.' if dotted else ''} {sentence[period.start() :].replace('.', '. ', 1)}"
    words = []
    for piece in sentence.split():
        if piece.isalpha() or len(piece) > _LONGEST_WORD:
            words.append(piece)
        else:
            words += _split_piece(piece)
    return words


@lru_cache(maxsize=200_000)
def _split_piece(piece: str) -> tuple[str, ...]:
    if simple := _SIMPLE.fullmatch(piece):
        return (*simple[1], simple[2], *filter(None, [simple[3]]), *simple[4])
    return treebank_words(piece)


def treebank_words(piece: str) -> tuple[str, ...]:
    words: list[str] = []
    for part in filter(None, _ALWAYS_APART.split(piece)):
        if part == '"' or part.isalnum():  # NLTK would write `` and ''
            words.append(part)
        else:
            # The last word keeps NLTK from taking this piece for the end of a sentence.
            words += _TREEBANK.tokenize(f"{part} x")[:-1]
    return tuple(words)
