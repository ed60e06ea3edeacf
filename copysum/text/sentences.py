"""Where sentences end in text that is tokenized already."""

from collections.abc import Sequence

from copysum.settings import Language
from copysum.text.languages import Rules, rules_of, word_set

_ENDS = word_set(". ! ?")
_CLOSERS = word_set(") ] } '' ” ’ -rrb- -RRB- -rsb- -RSB-")
_CONTINUES = word_set(", ; :")


def split_tokenized(words: Sequence[str], language: Language) -> list[list[str]]:
    """Sentences end after a `.`, `!` or `?` that stands alone, and the quote marks and brackets that close there."""
    sentences: list[list[str]] = []
    rules, start, quoted = rules_of(language), 0, False
    for index in [index for index, word in enumerate(words) if word in _ENDS]:
        if index < start or (index > start and _period_belongs_to_word(words, index, rules)):
            continue
        end = index + 1
        inside = quoted ^ (words[start:end].count('"') % 2 == 1)
        while end < len(words) and _closes(words, start, end, inside):
            inside ^= words[end] == '"'
            end += 1
        if end < len(words) and _goes_on(words, start, index, end):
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
    if before.lower() in rules.titles:
        return True
    short = (len(before) == 1 and before.isalpha()) or (len(before) < 3 and before.isdigit())
    return rules.inner_periods and short and words[index + 1] not in rules.starters


def _closes(words: Sequence[str], start: int, index: int, in_quotes: bool) -> bool:
    word = words[index]
    if word == "'":
        return words[start:index].count("'") % 2 == 1 or "`" in words[start:index]
    return word in _ENDS or word in _CLOSERS or (word == '"' and in_quotes)


def _goes_on(words: Sequence[str], start: int, mark: int, end: int) -> bool:
    """As in `" Why ? " he asked`, which only cased text can show."""
    if words[end] in _CONTINUES:
        return True
    return words[mark] != "." and words[end].islower() and any(word[:1].isupper() for word in words[start:mark])
