"""How likely a sentence of a news story is to be a photo's caption that bears no mark.

A caption tells again what the story has told, in one plain clause, and stands beside other captions.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from copysum.text import clauses
from copysum.text.clauses import CLOSERS, Sentence
from copysum.text.grammar import Grammar

NEAR = 25  # lines: in a long story, every word has stood somewhere
OPENING = 3  # sentences


class Line(NamedTuple):
    text: str  # tokenized, in lower case
    sentence: Sentence
    content: frozenset[str]
    marked: bool  # as a caption, a heading or a link
    scene: bool


class Cues(NamedTuple):
    told_before: float  # the share of its content that the lines before it have,
    told_nearby: float  # and that those before or after it have
    scene: float
    no_comma: float
    length: float  # tens of words beyond twenty
    tied: float  # it opens with a pronoun, a connective or a phrase before the main clause
    reports: float  # it has a verb like `said`
    opens_story: float
    after_mark: float  # the line before it is marked, or shows a scene
    announced: float  # the line before it points to a picture


# A logistic regression on 991 sentences of raw news, nearly all from the Daily Mail and most of them model-labelled.
# In cross-validation it finds 61% of the captions, and mistakes 5% of the other sentences for one.
WEIGHTS = Cues(
    told_before=1.1,
    told_nearby=3.1,
    scene=1.5,
    no_comma=1.0,
    length=-1.0,
    tied=-1.8,
    reports=-1.2,
    opens_story=-2.4,
    after_mark=0.8,
    announced=2.7,
)
BIAS = -3.6


def caption_chances(lines: Sequence[Line], g: Grammar) -> list[float]:
    odds = (BIAS + sum(w * cue for w, cue in zip(WEIGHTS, cues, strict=True)) for cues in _cues(lines, g))
    return [1 / (1 + math.exp(-value)) for value in odds]


def _cues(lines: Sequence[Line], g: Grammar) -> Iterator[Cues]:
    earlier, later = _told(lines), _told(reversed(lines))[::-1]
    ties = g.subjects | g.joiners | g.subordinators | g.prepositions | g.connectives | {"it", "there"}
    unmarked = 0
    for number, line in enumerate(lines):
        words, size = line.text.split(), max(len(line.content), 1)
        yield Cues(
            told_before=len(earlier[number]) / size,
            told_nearby=len(earlier[number] | later[number]) / size,
            scene=line.scene,
            no_comma="," not in words,
            length=min(max(len(words) - 20, 0), 30) / 10,
            tied=words[0] in ties or (bool(line.sentence) and clauses.main_clause(line.sentence, g) > 0),
            reports=not g.reporting.isdisjoint(words),
            opens_story=unmarked < OPENING and number < 2 * OPENING,
            after_mark=number > 0 and (lines[number - 1].marked or lines[number - 1].scene),
            announced=number > 0 and bool(re.search(g.announces, lines[number - 1].text)),
        )
        unmarked += not line.marked


def _told(lines: Iterable[Line]) -> list[set[str]]:
    """Of each line's content, what stands in one of the lines shortly before it."""
    last: dict[str, int] = {}
    told = []
    for number, line in enumerate(lines):
        told.append({word for word in line.content if word in last and number - last[word] <= NEAR})
        last |= dict.fromkeys(line.content, number)
    return told


def is_scene(sentence: Sentence, g: Grammar) -> bool:
    """It has no verb or one in the present tense, or runs on after a quotation that has no stop."""
    runs_on = any(
        last.written.isalpha() and not last.text and mark.written in CLOSERS.values() and word.text
        for last, mark, word in zip(sentence, sentence[1:], sentence[2:], strict=False)
        if word.written.istitle() and mark.written != ")"
    )
    return runs_on or not clauses.is_statement(sentence, g) or clauses.shows_a_scene(sentence, g)
