"""Headlines of a wanted length: a sentence may be cut in more places, but only where a phrase is over."""

from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from copysum.settings import Language
from copysum.systems.copynet.trimming import FEWEST_WORDS, LONGEST_SENTENCE, Trimmer, Version, Words, opening
from copysum.text.clauses import PAUSES, Sentence, main_clause, read, verbs_owed
from copysum.text.languages import rules_of

LEEWAY = 1  # a version may be so many words further from the wanted length than the nearest of its sentence


def nearest(found: Sequence[Version], words: int) -> list[Version]:
    """Of each sentence's versions, those of about so many `words`."""
    kept = []
    for _, group in groupby(found, lambda version: version.sentence):
        misses = [(abs(len(version.words) - words), version) for version in group]
        kept += [version for miss, version in misses if miss <= min(miss for miss, _ in misses) + LEEWAY]
    return kept


def first_phrases(sentences: Sequence[Words], language: Language, max_length: int) -> list[Version]:
    """The last resort: the opening up to each place where a phrase is over, and if possible a clause."""
    g, whole = rules_of(language).grammar, opening(sentences, language, LONGEST_SENTENCE)
    trimmer, breaks = HeadlineTrimmer(g, headline=True), g.details | g.circumstances | g.joiners | PAUSES
    heads = [read(whole.words, g)] if len(whole.words) <= max_length else []
    for cut in range(FEWEST_WORDS, min(len(whole.words), max_length + 1)):
        head, tail = read(whole.words[:cut], g), read(whole.words[cut : cut + 1], g)
        if head and tail and tail[0].text in breaks and trimmer.is_over(head, tail):
            heads.append(head)
    heads = [head for head in heads if head]
    clauses = [head for head in heads if not verbs_owed(head, g)]
    with_verb = [head for head in heads if any(word.verb for word in head)]
    return [whole._replace(words=whole.words[: len(head)]) for head in clauses or with_verb or heads[-1:]]


class HeadlineTrimmer(Trimmer):
    def _as_headline(self, sentence: Sentence) -> Sentence:
        """One that repeats a word, as `as high as` does, keeps its articles."""
        return super()._as_headline(sentence) or sentence

    def _cuts(self, sentence: Sentence) -> Iterator[Sentence]:
        main = main_clause(sentence, self.g)
        usual = {len(version) for version in super()._cuts(sentence)}
        for cut in range(main + FEWEST_WORDS - 1, len(sentence) - 1):
            head, tail = sentence[main:cut], sentence[cut:]
            if (cut in usual or self._adds_to_a_claim(head, tail)) and self.is_over(head, tail):
                yield sentence[:cut]

    def _adds_to_a_claim(self, head: Sentence, tail: Sentence) -> bool:
        """The head is a clause, and the tail opens with a detail, a relative clause or a second claim."""
        g, opener = self.g, tail[0].text
        second_claim = opener in g.joiners and (tail[1].verb or tail[1].text in g.subjects)
        relative = opener in g.relatives and tail[1].verb  # unlike the `that` of `warned him that it rains`
        if not (second_claim or relative or opener in g.details | g.circumstances | PAUSES):
            return False
        if opener in PAUSES and not self._closed(head):
            return False
        # A verb in the tail's first phrase may be the true one, as in `the man killed in May was a pilot`.
        phrase = [tail[0], *takewhile(lambda word: word.text not in g.subordinators | g.joiners | PAUSES, tail[1:])]
        has_own_clause = relative or opener in g.circumstances | g.joiners
        if not has_own_clause and any(word.text in g.auxiliaries for word in phrase):
            return False
        if not relative and self._awaits(head):
            return False
        return self._may_end(head) and not (self._limited(head[-4:]) or self._qualifies(phrase))

    def is_over(self, head: Sentence, tail: Sentence) -> bool:
        """The head's last phrase needs nothing of the tail."""
        g, opener = self.g, tail[0].text
        texts = [word.text for word in head]
        if texts[-1] in g.leading_on or self._is_open(head[-1]):
            return False
        if g.is_past(texts[-1]) and not head[-1].verb and opener in g.prepositions:  # `risks compared to`
            return False
        # `renovated , ready` has only begun a new phrase, and `formed , with Ann Lee ,` has put off its object.
        last = list(takewhile(lambda word: word.text not in PAUSES, reversed(head)))
        if len(last) < len(head) and not any(word.verb for word in last):
            return False
        if opener not in PAUSES and any(word.text in g.relatives for word in head[-2:]):
            return False
        return not any(first in texts[-4:] and opener == second for first, second in g.pairs)
