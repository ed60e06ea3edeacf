"""Which sentences of a document may stand in a summary. docs/extractor.md gives the rules.

Most rules ask how a sentence differs from the rest of its document. So a line without a verb or a full stop is a
heading in an article, and is text in a list or a chat.
"""

import re
from collections import Counter
from collections.abc import Container, Sequence
from itertools import takewhile
from typing import NamedTuple

from copysum.settings import Language
from copysum.text import clauses
from copysum.text.clauses import CLOSERS, STOPS, Sentence
from copysum.text.grammar import Grammar
from copysum.text.languages import rules_of

Words = list[str]

FEWEST_WORDS = 6  # a shorter line tells nothing of a document's style
CHAIN = 10  # sentences: a longer run of `And ... So ...` is a speaker's habit
LABEL = 8  # words, within which stands the colon of `Near miss : the plane` or `Anna : hello`
_DATELINE = re.compile(
    r"(\S+ ){0,6}?((?i:\( (cnn\w*|ap|afp|dpa|reuters) \))( [-–—]+)?|\) [-–—]+|/\w+/) "  # `Perth ( CNN )`, `/TASS/`
    r"|([A-Z]\S* (, )?){1,4}[-–—]+ (?=[A-Z])"  # `Puntland , Somalia -- A week`
    r"|([A-Z.-]+ )+, \w+ \d+ \. $"  # `THE HAGUE , February 16 .`
)
_FURNITURE = re.compile(r"©| \| |^(\S+ : )?\d\d?:\d\d ([ap]\.?m\.? )?(utc|gmt|[a-z]{1,2}[sde]t)\b")
_CLOSING = "".join(CLOSERS.values()) + "’ "


class Candidate(NamedTuple):
    start: int = 0  # its first word after a dateline
    needs: tuple[int, ...] = ()  # the earlier sentences that say who `he` is, or what `however` answers
    content: frozenset[str] = frozenset()

    def repeats(self, other: "Candidate") -> bool:
        """Half the content of the shorter stands in the longer, and all its numbers do."""
        shorter, longer = sorted([self.content, other.content], key=len)
        new = shorter - longer
        return bool(shorter) and 2 * len(new) <= len(shorter) and not any(word[0].isdigit() for word in new)


def candidates(
    sentences: Sequence[Words], language: Language, written: Sequence[str] = (), trusted: Container[int] = ()
) -> dict[int, Candidate]:
    """The tokenized sentences that may stand in a summary, by their numbers: one at least, if there is a word.

    They may also be given as they were `written`, which shows more. Only furniture rules out a `trusted` one.
    """
    g = rules_of(language).grammar
    first = next((number for number, words in enumerate(sentences) if len(words) >= FEWEST_WORDS), 0)
    starts = [dateline(words) if number <= first + 3 else 0 for number, words in enumerate(sentences)]
    texts = [words[start:] for words, start in zip(sentences, starts, strict=True)]
    parsed = [clauses.read(words[:-1] if STOPS.intersection(words[-1:]) else words, g) for words in texts]
    faults = _faults(texts, parsed, _stopped(written or list(map(" ".join, texts))), g)

    found: dict[int, Candidate] = {}
    before = None  # the last sentence of the running text
    for number, (words, sentence, fault) in enumerate(zip(texts, parsed, faults, strict=True)):
        fits = not fault or (number in trusted and fault != "furniture")
        if fits and (before is None or not _leans(words, sentence, g)):
            found[number] = Candidate(starts[number], (), _content(words))
        elif fits and before in found:
            # In a run of `He ... He ...`, each needs only the sentence with the name.
            earlier = found[before].needs
            needs = earlier if earlier and _is_about_someone(sentence, g) else (*earlier, before)
            found[number] = Candidate(starts[number], needs if len(needs) <= CHAIN else (), _content(words))
        before = number if fits or fault == "quotation" else before
    if found:
        return found
    rest = [n for n, fault in enumerate(faults) if fault != "furniture"] or [n for n, s in enumerate(sentences) if s]
    return {number: Candidate(0, (), _content(sentences[number])) for number in rest}


def dateline(words: Words) -> int:
    """How many of the first words are one."""
    found = _DATELINE.match(" ".join(words) + " ")
    return found[0].count(" ") if found else 0


def _faults(sentences: Sequence[Words], parsed: Sequence[Sentence], stopped: Sequence[bool], g: Grammar) -> list[str]:
    """For each sentence the name of what keeps it out of a summary, or nothing."""
    texts = [" ".join(words).lower() for words in sentences]
    faults = ["furniture" if _is_furniture(text, g) else "" for text in texts]
    long = [number for number, words in enumerate(sentences) if len(words) >= FEWEST_WORDS and not faults[number]]
    labels = [_label(words, g) for words in sentences]
    if len(long) < 3 or min(sum(stopped[n] for n in long), sum(not labels[n] for n in long)) <= len(long) * 0.6:
        return faults  # a note, a list or a chat

    speakers = {label for label, count in Counter(labels).items() if count > 1}
    quoting = False
    for number, sentence in enumerate(parsed):
        if not faults[number]:
            goes_on = quoting and clauses.has_a_speaker(sentence, g)
            quoting = goes_on or not any(word.text.isalpha() for word in sentence)
            is_heading = not stopped[number] or labels[number] not in speakers
            faults[number] = "heading" if is_heading else "quotation" if quoting else ""

    text = [number for number, fault in enumerate(faults) if not fault]
    personal = sum(clauses.has_a_speaker(parsed[number], g) for number in text)
    if personal < len(text) / 4 and g.reports and re.search(g.reports, "\n".join(texts)):  # a news story
        for number in text:
            if _is_caption(sentences[number], parsed[number], g) and (number != text[0] or number not in long):
                faults[number] = "caption"
    return faults


def _is_furniture(text: str, g: Grammar) -> bool:
    """A byline, a timestamp, a link or a marked caption."""
    marked = _FURNITURE.search(text) or (g.furniture and re.search(g.furniture, text))
    return bool(marked) or not any(map(str.isalnum, text))


def _is_caption(words: Words, sentence: Sentence, g: Grammar) -> bool:
    """It is a fragment, a question, a scene in the present tense, or runs on after a quotation that has no stop."""
    if len(words) < FEWEST_WORDS or words[-1] == "?" or not clauses.is_statement(sentence, g):
        return True
    runs_on = any(
        last.written.isalpha() and not last.text and mark.written in CLOSERS.values() and word.text
        for last, mark, word in zip(sentence, sentence[1:], sentence[2:], strict=False)
        if word.written.istitle() and mark.written != ")"
    )
    return runs_on or clauses.shows_a_scene([word for word in sentence if word.text != ":"], g)


def _stopped(written: Sequence[str]) -> list[bool]:
    """Whether each ends in a stop. One that stands apart, where most do not, was added by a program."""
    spaced = 2 * sum(text.endswith(" .") for text in written) > sum(len(text) > 1 for text in written)
    return [text.rstrip(_CLOSING)[-1:] in STOPS and (spaced or not text.endswith(" .")) for text in written]


def _label(words: Words, g: Grammar) -> str:
    """What stands before an early colon, unless it is `Police said :`."""
    head = [word.lower() for word in takewhile(lambda word: word != ":", words[:LABEL])]
    return "" if len(head) == len(words[:LABEL]) or g.reporting.intersection(head) else " ".join(head)


def _leans(words: Words, sentence: Sentence, g: Grammar) -> bool:
    text = " ".join(words).lower()
    if g.present and re.match(g.present, text):
        return False
    linked = g.links and re.match(g.links, text)
    return bool(linked or (sentence and clauses.points_back(sentence, g))) or _is_about_someone(sentence, g)


def _is_about_someone(sentence: Sentence, g: Grammar) -> bool:
    """Its subject is `he`, `she` or `they`. The `we` of a paper or a talk needs no introduction."""
    subject = takewhile(lambda word: not word.verb, sentence)
    return any(word.text in g.subjects and word.text not in g.speakers and word.text != "you" for word in subject)


def _content(words: Words) -> frozenset[str]:
    """The beginnings of its longer words, and its numbers. In scripts without case, short words count too."""
    return frozenset(w[:5].lower() for w in words if w[0].isalnum() and (len(w) > 3 or w.lower() == w.upper()))
