"""What word lists can tell of a sentence without a parser: where its verbs are, and whether it can stand alone."""

import re
from itertools import takewhile
from typing import NamedTuple

from copysum.text.grammar import Grammar
from copysum.text.languages import OTHER_ENDS

STOPS = frozenset(".!?" + OTHER_ENDS)
PAUSES = frozenset([",", ";", "--", "---", "–", "—", "，", "；"])
PAIRS = {"(": ")", "[": "]", "-lrb-": "-rrb-", "-lsb-": "-rsb-", "（": "）"}
QUOTES = {'"': '"', "'": "'", "``": "''", "`": "'", "“": "”", "„": "“", "«": "»", "「": "」"}
CLOSERS = PAIRS | QUOTES


class Word(NamedTuple):
    written: str
    text: str  # in lower case; empty between brackets or quote marks, where no rule looks
    verb: bool  # it seems to be a clause's finite verb


Sentence = list[Word]


def read(words: list[str], grammar: Grammar) -> Sentence:
    """Nothing if a quote mark or a bracket lacks its partner."""
    texts = _outside_marks([word.lower() for word in words])
    return [Word(words[index], text, _is_verb(texts, index, grammar)) for index, text in enumerate(texts)]


def _outside_marks(words: list[str]) -> list[str]:
    awaited: list[str] = []
    texts = []
    for index, word in enumerate(words):
        # Of an odd number of apostrophes, one after an s is a possessive.
        spare = word == "'" and (words[index:].count("'") + awaited.count("'")) % 2 == 1
        if spare and index and words[index - 1].endswith("s"):
            word = "'s"
        texts.append("" if awaited or word in CLOSERS else word)
        if awaited and word == awaited[-1]:
            awaited.pop()
        elif word in CLOSERS:
            awaited.append(CLOSERS[word])
        elif word in CLOSERS.values():
            return []
    return [] if awaited else texts


def _is_verb(texts: list[str], index: int, g: Grammar) -> bool:
    word, after = texts[index], "".join(texts[index + 1 : index + 2])
    if not word or index == 0:
        return False
    before = next((text for text in reversed(texts[max(0, index - 3) : index]) if not g.is_adverb(text)), "")
    if before in g.before_no_verb:
        return False
    if word in g.auxiliaries:
        return not after.isdigit() or word != "may"
    if word in g.never_verbs or word in PAUSES:
        return False
    if before in g.subjects or (before, word) == ("it", "'s"):
        return not g.is_adverb(word)
    if before == "'s" or "-" in (before, after) or not word.isalpha():
        return False
    if word in g.verbs or word in g.reporting or g.is_past(word):
        # `a man accused of` and `Smith , based in` are participles.
        return after not in g.passives and not (before in PAUSES and after in g.prepositions)
    return g.is_present(word) and after in g.determiners


def main_clause(sentence: Sentence, g: Grammar) -> int:
    """Where the main clause starts: after the comma, if a sentence opens like `After the match ,`."""
    texts = [word.text for word in sentence]
    fronted = texts[0] in g.subordinators | g.joiners | g.prepositions | g.sourcing or texts[0].endswith("ing")
    return texts.index(",") + 1 if fronted and "," in texts[:-1] else 0


def verbs_owed(sentence: Sentence, g: Grammar) -> int:
    """How many of its clauses have had no verb yet."""
    owed = 1
    for index, word in enumerate(sentence):
        owed = max(0, owed - word.verb) + (word.text in g.subordinators)
        if word.text in g.reporting and index + 1 < len(sentence):  # `police say the man` has no `that`
            owed += sentence[index + 1].text not in g.subordinators | g.prepositions | PAUSES | {"", ":"}
    return owed


def is_statement(sentence: Sentence, g: Grammar) -> bool:
    """It is no caption, heading, list or bare quotation."""
    if g.captions and re.search(g.captions, " ".join(word.written for word in sentence).lower()):
        return False
    if {sentence[0].text, sentence[-1].text} & (PAUSES | STOPS | {":"}) or not any(word.text for word in sentence):
        return False
    verbs = [word.text for word in sentence[main_clause(sentence, g) :] if word.verb]
    return bool(verbs) or not g.auxiliaries


def shows_a_scene(sentence: Sentence, g: Grammar) -> bool:
    """It reads like a photo's caption: `Lee takes a catch`, or `Near miss : the plane that landed`."""
    verb = next((word.text for word in sentence if word.verb), "")
    guessed = g.is_present(verb) and verb not in g.verbs | g.reporting | g.auxiliaries
    return guessed or verb in g.actions or any(word.text == ":" for word in sentence[:4])


def has_a_speaker(sentence: Sentence, g: Grammar) -> bool:
    """It says `I` or `we` outside quote marks."""
    return any(word.text in g.speakers and word.written != "US" for word in sentence)


def leans(sentence: Sentence, g: Grammar) -> bool:
    """It needs an earlier sentence to say who `he`, `the striker` or, outside quote marks, `I` is."""
    if has_a_speaker(sentence, g):
        return True
    if any(word.text in g.subjects for word in takewhile(lambda word: not word.verb, sentence)):
        return True
    return points_back(sentence, g)


def points_back(sentence: Sentence, g: Grammar) -> bool:
    """It or its main clause opens like `he`, `this` or `the striker`."""
    for start in {0, main_clause(sentence, g)}:
        rest = [word for word in sentence[start:] if word.text]
        if g.pointers and re.match(g.pointers, " ".join(word.text for word in rest)):
            return True
        subject = [word.text for word in takewhile(lambda word: not word.verb and word.text != ",", rest)]
        if subject and subject[0] in g.definite and subject[-1] in g.roles:
            return True
    return False
