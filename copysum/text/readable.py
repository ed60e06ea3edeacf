"""A model's words as text for people."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from copysum.settings import Language
from copysum.text.languages import UNSPACED, Rules, rules_of
from copysum.text.markup import BRACKETS, INVISIBLE
from copysum.text.offsets import offsets
from copysum.text.words import looks_tokenized, split_tokenized

_QUOTES = {"``": '"', "''": '"', "`": "'"}
_JOINS_LEFT = re.compile(r"[.,;:!?)\]}”’।॥،؛؟۔]+|''|n't|'(s|m|d|re|ve|ll)", re.I)
_JOINS_RIGHT = {"(", "[", "{", "``", "`", "„", "#"}
_CURRENCIES = {"$", "£", "€", "¥"}
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SPACES = re.compile(f"[ \u00a0\u2009\u202f\u3000{INVISIBLE}]*")
_ADDRESS = re.compile(r"\S*(@|://)|www\.")


class _Word(NamedTuple):
    token: str
    text: str  # as it will be written
    before: str | None = None  # the space on each side, where the source tells it
    after: str | None = None


def readable(words: Sequence[str], source_words: Sequence[str], language: Language, raw: str | None = None) -> str:
    """Detokenized, with the source's own capitals on copied words and a capital at the start of each sentence.

    With `raw`, the text that `source_words` came from, a copied phrase comes out as it stands there.
    """
    rules = rules_of(language)
    words = [BRACKETS.get(word.lower(), word) for word in words]
    sentences = split_tokenized(_restore_case(words, source_words, rules), language)
    if raw is None or looks_tokenized(raw, language=language):  # such a text has no spacing worth keeping
        return _join([_Word(word, word) for sentence in sentences for word in _capitalize(sentence)], rules)
    source = _Source(source_words, raw, language, cased=any(word != word.lower() for word in words))
    written: list[_Word] = []
    last = None
    for sentence in sentences:
        places = source.find(words[len(written) : len(written) + len(sentence)], last)
        written += source.write(sentence, places, last)
        last = places[-1]
    return _join(written, rules, source.quotes())


class _Source:
    """The text that was summarized, and where each of its words stands in it."""

    def __init__(self, words: Sequence[str], raw: str, language: Language, cased: bool) -> None:
        self.raw, self.spans, self.rules = raw, offsets(words, raw), rules_of(language)
        self.fold = str if cased else str.lower  # where the model chose the case, another case is no copy
        self.places: dict[str, set[int]] = defaultdict(set)
        self.spellings = {}
        for place, (word, (start, end)) in enumerate(zip(words, self.spans, strict=True)):
            if start < end:
                self.places[self.fold(word)].add(place)
                self.spellings[word] = raw[start:end]
        self.openings = {0, *accumulate(map(len, split_tokenized(words, language)))}
        self.openings |= {place + 1 for place in self.openings & self.places['"']}
        self.openings |= {place for place in range(1, len(words)) if "\n" in self._between(place - 1)}

    def find(self, words: Sequence[str], last: int | None) -> list[int | None]:
        """The place of each word that is part of a copied phrase, longest phrases first. `last` came before them."""
        found: list[int | None] = []
        while (first := len(found)) < len(words):
            ends, length = self.places[self.fold(words[first])], 1
            while first + length < len(words) and (
                longer := {end + 1 for end in ends} & self.places[self.fold(words[first + length])]
            ):
                ends, length = longer, length + 1
            if last is not None and last + length in ends:
                ends = {last + length}
            elif not ends or (length == 1 and len(words) > 1):
                found.append(last := None)
                continue
            last = min(ends)
            found += range(last - length + 1, last + 1)
        return found

    def write(self, sentence: list[str], places: list[int | None], last: int | None) -> list[_Word]:
        """A sentence of the summary, whose words have their likeliest case already."""
        first = next((index for index, word in enumerate(sentence) if any(map(str.isalnum, word))), 0)
        # A sentence that starts as in the source keeps its case. So does what only seems one, after `?` in an address.
        opens_alike = places[0] in self.openings or (last is not None and places[0] == last + 1)
        written = []
        for index, (word, place) in enumerate(zip(sentence, places, strict=True)):
            before = after = None
            if place is None:
                text, capital = word if word in ('"', "'") else self.spellings.get(word, word), index == first
            else:
                start, end = self.spans[place]
                text = self.raw[start:end]
                capital = index == first and not opens_alike and not _ADDRESS.match(self.raw[start : start + 80])
                if word in ('"', "'"):  # the source shows whether it opens or closes
                    before, after = self._gap(place - 1), self._gap(place)
                elif last == place - 1:
                    before = self._gap(place - 1)
                elif index > first and place in self.openings and word.islower():
                    text = text.lower()
            written.append(_Word(word, _capitalize([text])[0] if capital else text, before, after))
            last = place
        return written

    def quotes(self) -> tuple[str, str]:
        """How the source opens and closes a quotation, for the quote marks that were not copied."""
        if len(places := sorted(self.places['"'])) < 2:
            return '"', '"'
        opening, closing = (self.raw[slice(*self.spans[place])] for place in places[:2])
        space = self._gap(places[0]) if opening == "«" else ""
        return opening + space, space + closing

    def _between(self, place: int) -> str:
        return self.raw[self.spans[place][1] : self.spans[place + 1][0]] if 0 <= place < len(self.spans) - 1 else " "

    def _gap(self, place: int) -> str:
        """The space after a word. A line break, or whatever was cut out, gives a plain one."""
        return between if _SPACES.fullmatch(between := self._between(place)) else " "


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


def _join(written: Sequence[_Word], rules: Rules, quotes: tuple[str, str] = ('"', '"')) -> str:
    words = [word.token for word in written]
    text, space = "", ""
    is_open = {'"': False, "'": False}
    for index, (word, spelling, space_before, space_after) in enumerate(written):
        before, after = words[index - 1] if index else "", "".join(words[index + 1 : index + 2])
        left = bool(_JOINS_LEFT.fullmatch(word) or word == "%") and word not in rules.spaced_marks
        right = word in _JOINS_RIGHT or (word.endswith("'") and word[:-1].lower() in rules.elisions)
        if word in is_open:
            possessive = (
                word == "'" and not is_open[word] and before.endswith("s") and words[index:].count("'") % 2 == 1
            )
            left = is_open[word] or possessive or not after
            right = is_open[word] = not left
            spelling = quotes[left] if word == '"' and space_after is None else spelling
        elif word == "`":
            is_open["'"] = True
        elif word in _CURRENCIES:
            right = (after[:1].isdigit() and not before[-1:].isdigit()) or (word == "$" and after[:1].isdigit())
        elif word == "." and before.endswith(".") and space_before is None:  # an abbreviation's period ends it too
            continue
        elif _UNSPACED.match(word):
            left = right = True
        if text:
            text += space_before if space_before is not None else "" if left else space
        text += _QUOTES.get(spelling, spelling) if space_before is None else spelling
        space = space_after if space_after is not None else "" if right else " "
    return text
