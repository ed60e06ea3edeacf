"""What a judge is asked about each sentence of a summary: the claim, and the part of the document that bears on it.

A premise has a bounded length, so the judge's work is the same for a document of any length.
"""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from copysum.evaluation.conversation import Line, lines_of, spoken_lines, without_hashes
from copysum.evaluation.interface import Text
from copysum.evaluation.support import Sources, sentence_stems
from copysum.text.offsets import raw_sentences
from copysum.text.readable import readable

PASSAGES = 4  # that are picked as evidence for one claim, at most
PASSAGE_WORDS = 70  # a longer sentence is read in parts, so that a premise and its claim fit into 512 pieces
CONVERSATION_WORDS = 200  # a premise takes in the talk around its evidence up to this length

_ATTACHMENT = re.compile(r"< file ?_(\w+) >")  # how SAMSum marks a photo or a link


class Question(NamedTuple):
    sentence: str  # the summary's own tokens
    claim: str
    premise: str
    evidence: list[int]  # numbers of passages
    quoted: bool = False  # it repeats a whole sentence of the document, so no judge is needed


class Prose:
    """A premise is the evidence alone. Given more, an NLI model tends to accept a splice of two sentences."""

    def __init__(self, document: Text) -> None:
        self.document, self.language = document, document.language
        self.passages = [part for words in document.sentences for part in _parts(words)]
        self.sources = Sources([self._stems(words) for words in self.passages])

    def questions(self, summary: Text) -> Iterator[Question]:
        """One for each sentence that has words."""
        for words in chain(*map(_parts, summary.sentences)):
            if stems := self._stems(words):
                found = evidence(stems, self.sources)
                premise = " ".join(readable(self.passages[number], (), self.language) for number in found)
                claim = readable(words, (), self.language)
                if claim.casefold() == premise.casefold():
                    yield Question(" ".join(words), "", "", found, quoted=True)
                else:
                    yield Question(" ".join(words), claim, premise, found)

    def written(self) -> list[str]:
        """Each passage as it stands in the document."""
        return raw_sentences("\n".join(map(" ".join, self.passages)), self.document.raw)

    def _stems(self, words: Sequence[str]) -> list[Hashable]:
        return sentence_stems(" ".join(words), self.language)


class Conversation:
    """A premise keeps the speakers and the turns around the evidence, as a question and its answer make one fact."""

    def __init__(self, document: Text, lines: Sequence[Line]) -> None:
        self.document, self.language = document, document.language
        self.lines = [
            Line(speaker, "" if number else label, part)
            for speaker, label, words in lines
            for number, part in enumerate(_parts(words) or [[]])
        ]
        self.speakers = {line.speaker for line in lines} - {""}
        self.sources = Sources([self._stems([line.speaker, *line.words]) for line in self.lines])
        self.quotes: dict[tuple[str, str], int] = {}
        for number, line in enumerate(self.lines):
            self.quotes |= {(speaker, _plain(line.words)): number for speaker in (line.speaker.lower(), "")}
        lower = {word for line in lines for word in line.words if word.islower()}
        names = [word for line in lines for word in line.words[1:] if word.istitle() and word.lower() not in lower]
        self.names = {name.lower(): name for name in chain(names, *map(str.split, sorted(self.speakers)))}

    def questions(self, summary: Text) -> Iterator[Question]:
        """One for each sentence that has words. Its names get the document's capitals, whatever the system wrote."""
        for speaker, label, sentence in lines_of("\n".join(map(" ".join, summary.sentences)), self.speakers):
            for part in _parts([*label.split(), *sentence]):
                words = [self.names.get(word, word) for word in without_hashes(part)]
                quoted = self.quotes.get((speaker if label else "", _plain(sentence)))
                if quoted is not None and self._stems(words):
                    yield Question(" ".join(part), "", "", [quoted], quoted=True)
                elif stems := self._stems(words):
                    found = evidence(stems, self.sources)
                    yield Question(" ".join(part), readable(words, (), self.language), self._premise(found), found)

    def written(self) -> list[str]:
        """Each sentence as it stands in the document, with its speaker."""
        tokens = "\n".join(" ".join([line.label, *line.words]) for line in self.lines)
        return [
            f"{line.speaker}: {text}" if line.speaker and not line.label else text
            for line, text in zip(self.lines, raw_sentences(tokens, self.document.raw), strict=True)
        ]

    def _premise(self, found: Sequence[int]) -> str:
        """The evidence and the sentences nearest to it. That is all of a short chat."""
        chosen = set(found)
        room = CONVERSATION_WORDS - sum(len(self.lines[number].words) for number in found)
        for near in (number + side * step for step in range(1, room) for number in found for side in (1, -1)):
            if 0 <= near < len(self.lines) and near not in chosen:
                room -= len(self.lines[near].words) + 1
                if room < 0:
                    break
                chosen.add(near)
        turns = groupby((self.lines[number] for number in sorted(chosen)), key=lambda line: line.speaker)
        return " ".join(f"{speaker}: " * bool(speaker) + " ".join(map(self._said, lines)) for speaker, lines in turns)

    def _said(self, line: Line) -> str:
        words = without_hashes(_ATTACHMENT.sub(r"(\1)", " ".join(line.words)).split())
        return readable(words if words and words[-1][-1] in ".!?" else [*words, "."], (), self.language)

    def _stems(self, words: Sequence[str]) -> list[Hashable]:
        return sentence_stems(" ".join(words), self.language)


def read(document: Text) -> Prose | Conversation:
    lines = spoken_lines(document.tokenized)
    return Conversation(document, lines) if lines else Prose(document)


def evidence(claim: Sequence[Hashable], sources: Sources) -> list[int]:
    """The passages that hold the claim's words, in the document's order. The opening ones if none holds any.

    Each in turn is the one that adds most of the words still missing, where a rare word counts for more.
    """
    missing = [word for word in dict.fromkeys(claim) if word in sources.by_word]
    chosen: list[int] = []
    while missing and len(chosen) < PASSAGES:
        gains: dict[int, float] = defaultdict(float)
        for word in missing:
            holders = sources.by_word[word]
            for number in holders:
                gains[number] += math.log(1 + len(sources.sentences) / len(holders))
        chosen.append(max(sorted(gains), key=gains.__getitem__))
        missing = [word for word in missing if word not in sources.sentences[chosen[-1]]]
    return sorted(chosen) or list(range(min(PASSAGES, len(sources.sentences))))


def _parts(words: list[str]) -> list[list[str]]:
    """A long sentence in equal parts."""
    size = math.ceil(len(words) / math.ceil(len(words) / PASSAGE_WORDS)) if words else 1
    return [words[start : start + size] for start in range(0, len(words), size)]


def _plain(words: Sequence[str]) -> str:
    """Without case, spaces and marks, but for the question mark, which changes what is said."""
    return re.sub(r"[^\w?]", "", "".join(words).lower())
