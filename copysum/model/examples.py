"""Tokenized pairs, served in batches together with their frozen vectors."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from copysum.files import Record
from copysum.text.clipped import Clipped
from copysum.text.settings import ClipSettings


class Batch(NamedTuple):
    documents: Sequence[list[str]]  # words as written, none empty
    summaries: Sequence[list[str]]
    frozen: Tensor | None = None  # (B, S, layers, width)

    @property
    def target_words(self) -> int:
        """The words that the loss counts, each summary's end included."""
        return sum(len(summary) + 1 for summary in self.summaries)


class Examples:
    def __init__(
        self, records: Sequence[Record], clip: ClipSettings, frozen: Callable[[Sequence[int]], Tensor] | None = None
    ) -> None:
        self.records = records
        self.documents = Clipped(records, "document", clip.source)
        self.summaries = Clipped(records, "summary", clip.target)
        self.frozen = frozen

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def lengths(self) -> list[tuple[int, int]]:
        return [(len(source), len(target)) for source, target in zip(self.documents, self.summaries, strict=True)]

    def batch(self, indices: Sequence[int]) -> Batch:
        documents = [self.documents[index] for index in indices]
        summaries = [self.summaries[index] for index in indices]
        return Batch(documents, summaries, self.frozen(indices) if self.frozen else None)

    def by_length(self, indices: Sequence[int], size: int) -> list[list[int]]:
        """`indices` in groups of similar length, the longest first. Empty documents are left out."""
        ordered = sorted((i for i in indices if self.lengths[i][0]), key=self.lengths.__getitem__, reverse=True)
        return [ordered[start : start + size] for start in range(0, len(ordered), size)]
