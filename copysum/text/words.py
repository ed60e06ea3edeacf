"""Text as words and sentences: one space between words, and one sentence a line."""

import re
from collections.abc import Sequence

from copysum.settings import Language
from copysum.text.grammar import word_set
from copysum.text.languages import LANGUAGES, SENTENCE_ENDS, Rules, rules_of
from copysum.text.markup import normalize
from copysum.text.pauses import cut_run_ons

_CLOSERS = word_set(") ] } '' ” ’ 」 』 ） -rrb- -RRB- -rsb- -RSB-")
_CONTINUES = word_set(", ; : ， 、")
_LOOSE_MARK = re.compile(r" (?:[,.!?;:)，。、]|'s|n't)(?!\S)")
_ATTACHED_MARK = re.compile(r"""[,!?;:)"](?<=\w.)(?!\S)|[("](?<!\S.)\w|'(?<=\w')s\b|'(?<=\wn')t\b""")
_ATTACHED_WIDE_MARK = re.compile(r"[，。、](?<=\w.)")
_ATTACHED_PERIOD = re.compile(r"\.(?<=[^\W\d_]{2}\.)(?!\S)")
_LAST_WORD = re.compile(r"[\w.]*$")
_LOOK_BACK = 300  # words: the time then stays linear in a text whose sentences never end


def tokenize(text: str, language: Language, tokenized: bool | None = None) -> str:
    """Text that is `tokenized` already keeps its words, and only gains sentence breaks. None decides by its look."""
    text = normalize(text)
    if looks_tokenized(text, language=language) if tokenized is None else tokenized:
        sentences = [sentence for line in text.splitlines() for sentence in split_tokenized(line.split(), language)]
    else:
        from copysum.text.raw import split_raw  # NLTK takes over a second to import

        sentences = split_raw(text, language)
    return "\n".join(map(" ".join, cut_run_ons(sentences, rules_of(language))))


def looks_tokenized(text: str, default: bool = False, language: Language = "en") -> bool:
    """Whether punctuation stands apart from the words nearly everywhere. `default` is for text that has none."""
    spaced = rules_of(language).spaced_marks
    loose = sum(mark[1:] not in spaced for mark in _LOOSE_MARK.findall(text))
    attached = len(_ATTACHED_MARK.findall(text)) + (0 if text.isascii() else len(_ATTACHED_WIDE_MARK.findall(text)))
    if attached * 8 > loose:
        return False
    for period in _ATTACHED_PERIOD.finditer(text):
        word = _LAST_WORD.findall(text[max(0, period.start() - 12) : period.start()])[0]
        attached += not any(rules.abbreviates(word) for rules in LANGUAGES.values())
    return attached * 8 <= loose if loose or attached else default


def split_tokenized(words: Sequence[str], language: Language) -> list[list[str]]:
    """Sentences end after a `.`, `!` or `?` that stands alone, and the quote marks and brackets that close there."""
    sentences: list[list[str]] = []
    rules, start, quoted = rules_of(language), 0, False
    for index in [index for index, word in enumerate(words) if word in SENTENCE_ENDS]:
        if index < start or (index > start and _period_belongs_to_word(words, index, rules)):
            continue
        first, end = max(start, index - _LOOK_BACK), index + 1
        inside = quoted ^ (words[first:end].count('"') % 2 == 1)
        while end < min(len(words), index + _LOOK_BACK) and _closes(words, first, end, inside):
            inside ^= words[end] == '"'
            end += 1
        if end < len(words) and _goes_on(words, first, index, end):
            continue
        sentences.append(list(words[start:end]))
        start, quoted = end, inside and '"' not in words[end : end + 1]
    if start < len(words):
        sentences.append(list(words[start:]))
    return sentences


def _period_belongs_to_word(words: Sequence[str], index: int, rules: Rules) -> bool:
    """Some tokenizers split the period from `Mr.`, and from the German `3. Mai` and `z. B.`."""
    before = words[index - 1]
    if words[index] != "." or index + 1 == len(words):
        return False
    if rules.is_title(before) or rules.goes_on(before, words[index + 1]):
        return True
    short = (len(before) == 1 and before.isalpha()) or (len(before) < 3 and before.isdigit())
    return rules.ordinal_periods and short and words[index + 1] not in rules.starters


def _closes(words: Sequence[str], start: int, index: int, in_quotes: bool) -> bool:
    word = words[index]
    if word == "'":
        return words[start:index].count("'") % 2 == 1 or "`" in words[start:index]
    return word in SENTENCE_ENDS or word in _CLOSERS or (word == '"' and in_quotes)


def _goes_on(words: Sequence[str], start: int, mark: int, end: int) -> bool:
    """As in `" Why ? " he asked`, which only cased text can show."""
    if words[end] in _CONTINUES:
        return True
    return words[mark] != "." and words[end].islower() and any(word[:1].isupper() for word in words[start:mark])
