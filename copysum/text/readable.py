"""A model's words as text for people."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from copysum.settings import Language
from copysum.text.languages import Rules, rules_of
from copysum.text.markup import BRACKETS
from copysum.text.words import split_tokenized

_QUOTES = {"``": '"', "''": '"', "`": "'"}
_JOINS_LEFT = re.compile(r"[.,;:!?)\]}”’]+|''|n't|'(s|m|d|re|ve|ll)", re.I)
_JOINS_RIGHT = {"(", "[", "{", "``", "`", "„", "#"}
_CURRENCIES = {"$", "£", "€", "¥"}


def readable(words: Sequence[str], source_words: Sequence[str], language: Language) -> str:
    """Detokenized, with the source's own capitals on copied words and a capital at the start of each sentence."""
    words = _restore_case([BRACKETS.get(word.lower(), word) for word in words], source_words, rules_of(language))
    capitalized = [word for sentence in split_tokenized(words, language) for word in _capitalize(sentence)]
    return _join(capitalized, rules_of(language))


def _restore_case(words: list[str], source: Sequence[str], rules: Rules) -> list[str]:
    """Each word as the source spells it where it has the same neighbours, or else as it mostly does.

    A capital at the start of a sentence tells nothing, so those places count last.
    """
    if rules.capital_nouns and any(word != word.lower() for word in words):  # the model chose the case itself
        return words
    folded = [word.lower() for word in source]
    places = defaultdict(list)
    for index, word in enumerate(folded):
        places[word].append(index)

    def opens(index: int) -> bool:
        return index == 0 or source[index - 1] in (".", "!", "?", '"', "``", "--", ":")

    def spell(position: int, word: str) -> str:
        if word != word.lower() or word not in places:
            return word.title() if word in rules.always_capital else word
        inner = [index for index in places[word] if not opens(index)]
        if not inner and source[places[word][0]] in rules.starters:
            return word
        shared = {
            index: (position > 0 and index > 0 and folded[index - 1] == words[position - 1].lower())
            + (folded[index + 1 : index + 2] == [following.lower() for following in words[position + 1 : position + 2]])
            for index in inner or places[word]
        }
        best = max(shared.values())
        spelling = Counter(source[index] for index in shared if shared[index] == best).most_common(1)[0][0]
        return spelling.title() if spelling in rules.always_capital else spelling

    return [spell(position, word) for position, word in enumerate(words)]


def _capitalize(sentence: list[str]) -> list[str]:
    for index, word in enumerate(sentence):
        if any(character.isalnum() for character in word):
            first = word[0].title() + word[1:] if word.islower() else word  # not `iPhone`
            return [*sentence[:index], first, *sentence[index + 1 :]]
    return sentence


def _join(words: Sequence[str], rules: Rules) -> str:
    text, glued = "", True
    is_open = {'"': False, "'": False}
    for index, word in enumerate(words):
        before, after = words[index - 1] if index else "", "".join(words[index + 1 : index + 2])
        left, right = bool(_JOINS_LEFT.fullmatch(word)), word in _JOINS_RIGHT
        if word in is_open:
            possessive = (
                word == "'" and not is_open[word] and before.endswith("s") and words[index:].count("'") % 2 == 1
            )
            left = is_open[word] or possessive or not after
            right = is_open[word] = not left
        elif word == "`":
            is_open["'"] = True
        elif word in _CURRENCIES:
            right = (after[:1].isdigit() and not before[-1:].isdigit()) or (word == "$" and after[:1].isdigit())
        elif word == "." and before.endswith("."):  # an abbreviation's period also ends the sentence
            continue
        elif word == "%":
            left = word not in rules.spaced_marks
        text += ("" if glued or left else " ") + _QUOTES.get(word, word)
        glued = right
    return text
