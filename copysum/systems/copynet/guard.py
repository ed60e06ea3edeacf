"""The guarded search: a beam may only spell out versions of the source's sentences (trimming.py), one after another.

All that the steps need is put into tensors beforehand. Axes as in network.py, and C versions of at most L words.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count, dropwhile
from typing import NamedTuple, Self

import torch
from torch import Tensor

from copysum.compute.hardware import upload
from copysum.settings import Language
from copysum.systems.copynet.headlines import HeadlineTrimmer, first_phrases, nearest
from copysum.systems.copynet.settings import DecodeSettings
from copysum.systems.copynet.trimming import HEADLINE, Version, Words, opening, versions
from copysum.text.candidates import candidates
from copysum.text.languages import rules_of
from copysum.text.vocabulary import END, PAD, UNK

# The least probability of an allowed word, so that a beam never dies in the middle of a sentence.
FLOOR = 1e-20
# A word is weighted by its sentence's mean tag to this power. It was chosen on validation articles.
TAG_POWER = 8
# One repeated n-gram rules out a whole sentence, so the search is given this many times `select_words` to choose from.
MORE_SELECTED = 1.5


class Plan(NamedTuple):
    """One article's part of a `Guard`, as lists."""

    words: list[list[int]]
    claims: list[list[int]]
    sentences: list[int]
    leaning: list[bool]

    def lines(self, ids: list[int]) -> list[list[int]]:
        """A summary's sentences in the article's order, in which a name comes before what refers to it."""
        found = []
        while ids:
            fitting = [n for n, words in enumerate(self.words) if ids[: len(words)] == words]
            version = fitting[0] if fitting else None
            length = len(ids) if version is None else len(self.words[version])
            found.append((version or 0, ids[:length]))
            ids = ids[length:]
        return [words for _, words in sorted(found)]


def plan(
    document: str, read: int, output_ids: Callable[[Words], list[int]], language: Language, settings: DecodeSettings
) -> Plan:
    """What may be written of a tokenized `document`, of which the model has `read` so many words."""
    lines = filter(None, map(str.split, document.splitlines()))
    sentences: list[Words] = []
    numbers: list[int] = []
    # The last sentence is judged whole, since what the model has not read of it may deny the rest.
    while len(numbers) < read:
        sentences.append(next(lines))
        numbers += [len(sentences) - 1] * len(sentences[-1])

    aim = settings.headline_words if settings.max_length <= HEADLINE else 0
    trimmer = HeadlineTrimmer(rules_of(language).grammar, headline=True) if aim else None
    allowed = candidates(sentences, language) if settings.standalone else range(len(sentences))

    def writable(strict: bool) -> list[Version]:
        found = versions(sentences, language, settings.max_length, strict, trimmer)
        found = [v for v in found if (v.sentence in allowed or not strict) and UNK not in output_ids(v.words)]
        return list(dropwhile(lambda version: version.leaning, found))  # so the first can open a summary

    seen = [*sentences[:-1], sentences[-1][: read - len(numbers) or None]]
    found = writable(strict=True) or writable(strict=False)
    if aim:
        found = nearest(found or first_phrases(seen, language, settings.max_length), aim)
    found = found or [opening(seen, language, settings.max_length)]
    if settings.max_length <= HEADLINE:
        # One sentence with no full stop. Too short a version is kept where its sentence has no longer one.
        longest = {version.sentence: len(version.words) for version in sorted(found, key=lambda v: len(v.words))}
        found = [
            version for version in found if len(version.words) >= min(settings.min_length, longest[version.sentence])
        ]
        words = [[*output_ids(version.words), END] for version in found]
    else:
        words = [[word for word in output_ids(version.words + version.stop) if word != UNK] for version in found]

    ngram_numbers: defaultdict[tuple[int, ...], int] = defaultdict(count(len(sentences)).__next__)
    claims = [
        [version.sentence, *(ngram_numbers[ngram] for ngram in _ngrams(ids, settings.block_ngrams))]
        for version, ids in zip(found, words, strict=True)
    ]
    return Plan(words, claims, numbers[:read], [version.leaning for version in found])


def _ngrams(ids: list[int], n: int) -> Iterator[tuple[int, ...]]:
    return zip(*(ids[start:] for start in range(n)), strict=False)


class Walk(NamedTuple):
    """Where each beam stands."""

    matching: Tensor  # (B, K, C): the versions that start with the words of its unfinished sentence
    position: Tensor  # (B, K, 1): how many words that has
    claimed: Tensor  # (B, K, claims)


class Guard(NamedTuple):
    words: Tensor  # (B, C, L + 1) output ids
    lengths: Tensor  # (B, 1, C); 0 where there is no version
    claims: Tensor  # (B, C, n): its sentence's number, then numbers for its n-grams. A summary has none twice.
    sentences: Tensor  # (B, S): the number of each source word's sentence
    merits: Tensor  # (B, 1, C): a factor on the probability of each of its words
    leaning: Tensor  # (B, 1, C): it may be begun only once the sentence before it has been written

    @classmethod
    def of(cls, plans: Sequence[Plan], device: torch.device) -> Self:
        words, claims, sentences, leaning = zip(*plans, strict=True)
        table = _stack([_stack([torch.tensor([*ids, PAD]) for ids in rows], PAD) for rows in words], PAD)
        width = max(len(row) for rows in claims for row in rows)
        parts = (
            table,
            (table != PAD).sum(-1)[:, None],
            _stack([torch.tensor([row + row[:1] * (width - len(row)) for row in rows]) for rows in claims], 0),
            _stack([*map(torch.tensor, sentences)], 0),
            torch.ones(len(table), 1, table.shape[1]),
            _stack([*map(torch.tensor, leaning)], False)[:, None],
        )
        return cls(*(upload(part, device) for part in parts))

    def usable(self) -> Tensor:
        """A mask (B, S) of the words whose sentence has a version."""
        counts = torch.zeros_like(self.sentences).scatter_add(1, self.claims[..., 0], self.lengths[:, 0])
        return counts.gather(1, self.sentences) > 0

    def within(self, chosen: Tensor, chances: Tensor) -> Self:
        """Only the versions of the sentences whose words (B, S) are `chosen`, weighted by the tagger's `chances`.

        The decoder finds any sentence likely once it has begun it, so alone it would choose by the first word.
        """
        counts = torch.zeros_like(chances).scatter_add(1, self.sentences, chosen.float())
        means = torch.zeros_like(chances).scatter_add(1, self.sentences, chances * chosen) / counts.clamp(min=1)
        merits = (means / means.amax(1, keepdim=True)).gather(1, self.claims[..., 0])[:, None]
        kept = (counts.gather(1, self.claims[..., 0]) > 0)[:, None] & (self.lengths > 0)
        kept[..., 0] |= ~(kept & ~self.leaning).any(-1)  # some version has to open the summary
        return self._replace(lengths=self.lengths * kept, merits=merits**TAG_POWER)

    def start(self, beams: int) -> Walk:
        position = torch.zeros_like(self.lengths[..., :1]).repeat(1, beams, 1)
        openings = ((self.lengths > 0) & ~self.leaning).repeat(1, beams, 1)
        return Walk(openings, position, position.bool().repeat(1, 1, int(self.claims.max()) + 1))

    def allow(self, probabilities: Tensor, walk: Walk, written: int, settings: DecodeSettings) -> Tensor:
        """`probabilities` (B, K, ids), with 0 for what may not follow."""
        merits = self.merits.clamp(min=1e-6) * walk.matching
        allowed = torch.zeros_like(probabilities).scatter_reduce(-1, self._next_words(walk), merits, "amax")
        long_enough = written >= max(1, settings.min_length)
        allowed[..., END].masked_fill_(((walk.position[..., 0] == 0) & long_enough) | ~walk.matching.any(-1), 1)
        return probabilities.clamp(min=FLOOR) * allowed

    def advance(self, walk: Walk, word: Tensor, room: int) -> Walk:
        """The walk after each beam's `word` (B, K), with `room` for so many more."""
        matching = walk.matching & (self._next_words(walk) == word[..., None])
        position = walk.position + 1
        ended, version = (matching & (self.lengths == position)).max(-1, keepdim=True)
        claimed = walk.claimed | (ended & walk.claimed.scatter(-1, self.claims.take_along_dim(version, 1), True))
        taken = claimed[:, :, None].take_along_dim(self.claims[:, None], -1).any(-1)
        follows = claimed.take_along_dim((self.claims[:, None, :, 0] - 1).clamp(min=0), -1)
        fresh = ~taken & (follows | ~self.leaning) & (self.lengths > 0) & (self.lengths <= room)
        return Walk(torch.where(ended, fresh, matching), position.masked_fill(ended, 0), claimed)

    def _next_words(self, walk: Walk) -> Tensor:
        return self.words.mT.take_along_dim(walk.position.clamp(max=self.words.shape[-1] - 1), 1)


def _stack(parts: list[Tensor], padding: int) -> Tensor:
    """Stacked, with each axis padded to its longest."""
    stacked = torch.full([len(parts), *map(max, zip(*(part.shape for part in parts), strict=True))], padding)
    for row, part in zip(stacked, parts, strict=True):
        row[tuple(map(slice, part.shape))] = part
    return stacked
