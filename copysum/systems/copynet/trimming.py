"""The versions of a document's sentences that can stand in a summary: each is whole, or trimmed without harm.

In doubt, the rules keep a sentence whole or leave it out.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from copysum.settings import Language
from copysum.text.candidates import dateline
from copysum.text.clauses import (
    PAUSES,
    STOPS,
    Sentence,
    Word,
    has_a_speaker,
    is_statement,
    leans,
    main_clause,
    read,
    shows_a_scene,
    verbs_owed,
)
from copysum.text.grammar import Grammar
from copysum.text.languages import rules_of

Words = list[str]

HEADLINE = 30  # a summary of at most this many words is a headline, which may lose more
FEWEST_WORDS = 6  # that a cut leaves
LONGEST_SENTENCE = 200  # what is longer is a list or a table


class Version(NamedTuple):
    sentence: int  # its number in the document
    words: Words  # without the full stop
    stop: Words  # the full stop, or nothing if the words end in one of their own, as a quotation may
    leaning: bool = False  # it may only follow the sentence before it, which says who `he` is


def versions(
    sentences: Sequence[Words],
    language: Language,
    max_length: int,
    strict: bool = True,
    trimmer: "Trimmer | None" = None,
) -> list[Version]:
    """The versions of at most `max_length` words. Unless `strict`, also those of sentences that cannot stand alone."""
    rules, found = rules_of(language), list[Version]()
    g, trimmer = rules.grammar, trimmer or Trimmer(rules.grammar, headline=max_length <= HEADLINE)
    for count, (number, written) in enumerate(_text(sentences)):
        words, stop = _split_stop(written)
        whole = read(_before_run_on(words, rules.starters), g) if len(words) <= LONGEST_SENTENCE else []
        if not (sentence := trimmer.plain(whole)):
            continue
        leaning = strict and count > 0 and leans(sentence, g)
        follows = found and found[-1].sentence == number - 1 and not (trimmer.headline or has_a_speaker(sentence, g))
        misplaced = count > 0 and ((leaning and not follows) or shows_a_scene(sentence, g))
        if strict and (misplaced or stop == ["?"] or not is_statement(whole, g)):
            continue
        for version in trimmer.trim(sentence):
            found.append(Version(number, version, [] if STOPS & set(version[-2:]) else stop or ["."], leaning))
    return [version for version in found if len(version.words) + len(version.stop) <= max_length]


def opening(sentences: Sequence[Words], language: Language, max_length: int) -> Version:
    """The last resort: as much as fits of the first sentence, if need be up to its last preposition."""
    number, words = next(_text(sentences), (0, sentences[0]))
    if len(words) > max_length:
        g = rules_of(language).grammar
        breaks = g.prepositions | g.joiners | g.subordinators | PAUSES
        ends = [
            end for end in range(FEWEST_WORDS, max_length + 1) if words[end] in breaks and words[end - 1] not in breaks
        ]
        words = words[: max(ends, default=max_length)]
    return Version(number, *_split_stop(words))


def _text(sentences: Sequence[Words]) -> Iterator[tuple[int, Words]]:
    """The sentences and their numbers, less fragments and the dateline."""
    opened = False
    for number, words in enumerate(sentences):
        if not opened:
            words = words[dateline(words) :]
        if len(words) >= FEWEST_WORDS:
            opened = True
            yield number, words


def _before_run_on(words: Words, starters: frozenset[str]) -> Words:
    """A web page's subheading often runs into its text with no full stop, as in `Prices fall When the market`."""
    for index in range(FEWEST_WORDS, len(words) - 1):
        before, word, after = words[index - 1 : index + 2]
        if word in starters and len(word) > 1 and before.isalpha() and after.islower():
            return words[:index]
    return words


def _split_stop(words: Words) -> tuple[Words, Words]:
    return (words[:-1], words[-1:]) if len(words) > 1 and words[-1] in STOPS else (words, [])


def _repeats(sentence: Sentence) -> bool:
    """A word stands twice within three, which reads like a slip once the articles are gone."""
    words = re.findall(r"[^\W_]+", " ".join(word.written for word in sentence).lower())
    return any(word in words[index + 1 : index + 3] and not word.isdigit() for index, word in enumerate(words))


class Trimmer(NamedTuple):
    g: Grammar
    headline: bool

    def plain(self, sentence: Sentence) -> Sentence:
        """Without a leading `however ,`, and without the round brackets that qualify nothing."""
        g, words = self.g, [word.written.lower() for word in sentence]
        dropped = set()
        if words[1:] and words[0] in g.connectives and (words[1] == "," or words[0] in g.joiners):
            dropped |= {0, 1} if words[1] == "," else {0}
        for start in (index for index, word in enumerate(words) if word == "(" and g.qualifiers):
            end = words.index(")", start)
            if not self._qualifies(sentence[start:end]) and "(" not in words[start + 1 : end]:
                dropped |= set(range(start, end + 1))
        kept = [word.written for index, word in enumerate(sentence) if index not in dropped]
        return read(kept, g)

    def trim(self, sentence: Sentence) -> list[Words]:
        claim, source = self._split_source(sentence)
        if self.headline:
            claim, source = self._undated(claim), []
        found = [version + source for start in self._starts(claim) for version in (start, *self._cuts(start))]
        if self.headline:
            found = list(map(self._as_headline, found))
        unique = dict.fromkeys(tuple(word.written for word in version) for version in found if version)
        return list(map(list, unique))

    def _as_headline(self, sentence: Sentence) -> Sentence:
        return [] if _repeats(terse := self._terse(sentence)) else terse

    def _split_source(self, sentence: Sentence) -> tuple[Sentence, Sentence]:
        """A claim, and its closing `, police said` or `, according to`."""
        g = self.g
        for comma in (index for index, word in enumerate(sentence[:-1]) if word.text == ","):
            claim, source = sentence[:comma], sentence[comma:]
            clause = list(takewhile(lambda word: word.text not in PAUSES, source[1:]))
            verb = next((word.text for word in clause if word.verb or word.text in g.reporting), "")
            speaker = takewhile(lambda word: not word.verb and word.text not in g.reporting, clause)
            opener = source[1].text
            named = verb in g.reporting and not any(word.text in g.subordinators for word in speaker)
            named &= opener not in g.joiners | g.afterthoughts and sum(word.verb for word in source) <= 1
            if (named or opener in g.sourcing) and comma >= FEWEST_WORDS and self._may_end(claim):
                return claim, source
        return sentence, []

    def _starts(self, sentence: Sentence) -> Iterator[Sentence]:
        """The sentence, and the same without `, 44 ,` or `, who lives in York ,` between its subject and its verb."""
        g, main = self.g, main_clause(sentence, self.g)
        if main and self.headline and sentence[0].text in g.details | g.circumstances:
            subject = list(takewhile(lambda word: not word.verb, sentence[main:]))
            simple = subject and not any(word.text in PAUSES | g.subordinators for word in subject)
            if simple and not self._qualifies(sentence[:main]) and not self._limited(sentence[main:]):
                sentence, main = sentence[main:], 0
        yield sentence
        commas = [index for index, word in enumerate(sentence[:-1]) if word.text == "," and index > main]
        for start, end in pairwise(commas):
            opener = sentence[start + 1].text
            if any(word.verb for word in sentence[main : commas[0]]) or not (opener in g.asides or opener.isdigit()):
                break
            if sentence[end + 1].verb and not self._qualifies(sentence[commas[0] : end]):
                yield sentence[: commas[0]] + sentence[end + 1 :]
                break

    def _cuts(self, sentence: Sentence) -> Iterator[Sentence]:
        """The sentence up to each place where it may end."""
        g, main = self.g, main_clause(sentence, self.g)
        for cut in range(main + FEWEST_WORDS - self.headline, len(sentence) - 1):
            head, tail = sentence[main:cut], sentence[cut:]
            if tail[0].text in PAUSES:
                opens = tail[0].text == ";" or tail[1].text in g.afterthoughts
                opens |= self.headline and self._closed(head)
                opens &= tail[1].text != "and" or not any(word.text == "," for word in head[-6:])  # a list
            else:
                opens = tail[0].text in g.circumstances or (self.headline and tail[0].text in g.details)
                opens &= not self._limited(head[-6:] if self.headline else head) and not self._awaits(head)
            if opens and self._may_end(head) and self._may_go(head, tail):
                yield sentence[:cut]

    def _undated(self, sentence: Sentence) -> Sentence:
        """Without `on Tuesday`."""
        found = self.g.dates and re.search(self.g.dates, " ".join(word.text or "_" for word in sentence) + " ")
        if not found or self._limited(sentence):
            return sentence
        start = found.string[: found.start()].count(" ")
        rest = sentence[start + found[0].count(" ") :]
        return sentence[:start] + (rest[1:] if not start and rest and rest[0].text == "," else rest) or sentence

    def _terse(self, sentence: Sentence) -> Sentence:
        """Without articles, but for those of `a few` and `twice a year`, and without the `has` of `has signed`."""
        g, following = self.g, [*(word.text for word in sentence[1:]), ""]
        return [
            word
            for word, after in zip(sentence, following, strict=True)
            if not (word.text in g.articles and after not in g.amounts)
            and not (word.verb and word.text in g.perfect and g.is_past(after))
        ]

    def _limited(self, words: Sentence) -> bool:
        """They say what may be true only of a certain time or place."""
        return any(word.text in self.g.qualifiers | self.g.extremes for word in words)

    def _closed(self, head: Sentence) -> bool:
        """A comma after it neither parts two adjectives nor follows a new subject, as in `after Smith ,`."""
        since_verb = takewhile(lambda word: not word.verb, reversed(head))
        return head[-2].text not in self.g.determiners and not any(word.text in self.g.joiners for word in since_verb)

    def _awaits(self, head: Sentence) -> bool:
        """It ends in a verb, or in the object of one like `urged`, to which the next words may belong."""
        g, last = self.g, head[-1].text
        if any(word.text in g.expecting for word in takewhile(lambda word: word.text not in g.details, reversed(head))):
            return True
        if head[-1].verb or head[-2].text in g.auxiliaries | g.nonfinite | g.infinitives or g.is_adverb(last):
            return True
        return last in g.verbs or g.is_past(last) or last.endswith("ing")

    def _may_end(self, head: Sentence) -> bool:
        return not self._is_open(head[-1]) and (not self.g.auxiliaries or verbs_owed(head, self.g) == 0)

    def _is_open(self, last: Word) -> bool:
        g = self.g
        open_ended = g.auxiliaries | g.reporting | g.subordinators | g.joiners | g.determiners | g.prepositions
        return last.text in open_ended | g.unfinished | g.nonfinite | g.subjects | PAUSES | {":", "-"}

    def _may_go(self, head: Sentence, tail: Sentence) -> bool:
        """Nothing in the tail qualifies the head, and none of its verbs can be the one that the head needs."""
        g, clauses = self.g, 0
        openers = g.subordinators | g.joiners | {";"}
        sure = any(
            word.verb and (not g.is_past(word.text) or after.text in g.determiners) for word, after in pairwise(head)
        )
        if self.headline and sure:  # what a later clause says does not change this one
            tail = list(takewhile(lambda word: word.text not in (openers | PAUSES) - g.qualifiers, tail))
        for word in tail:
            clauses = 0 if word.text in PAUSES else clauses
            clauses += (word.text in openers) - (word.verb and not (sure and g.is_past(word.text)))
            if clauses < 0:
                return False
        return not self._qualifies(tail)

    def _qualifies(self, words: Sentence) -> bool:
        return any(word.written.lower() in self.g.qualifiers | self.g.sourcing for word in words)
