"""Articles as the pieces that an encoder-decoder reads and learns."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from copysum.hub.spelling import Spelling, plain_text
from copysum.progress import Progress
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.systems.seq2seq.settings import Seq2Seq
from copysum.text.numbering import without_bullets
from copysum.training.trainable import Pairs

IGNORED = -100  # a label that transformers leaves out of the loss
UNLIMITED = 10**9


class Batch(NamedTuple):
    documents: Tensor
    mask: Tensor
    labels: Tensor
    target_words: int


class PiecePairs(Pairs):
    def __init__(
        self,
        records: Sequence[Record],
        settings: Seq2Seq,
        language: Language,
        spelling: Spelling,
        room: tuple[int, int],
    ) -> None:
        """`room` is the most pieces of a document and of a summary."""
        self.records, self.settings, self.language = records, settings, language
        self.spelling, self.tokenizer, self.room = spelling, spelling.tokenizer, room
        # With room for one more piece, those that are too long show.
        sizes = [
            (len(self._source(record, room[0] + 1)), len(self._target(record, room[1] + 1)))
            for record in Progress(records, "counting pieces", unit="article")
        ]
        self.lengths = [(min(source, room[0]), min(target, room[1])) for source, target in sizes]
        self.cut_documents = {index for index, (source, _) in enumerate(sizes) if source > room[0]}
        self.cut_summaries = sum(target > room[1] for _, target in sizes)

    @property
    def foreign_documents(self) -> int:
        return sum(self.spelling.is_foreign(record["document"]) for record in self.records)

    def batch(self, indices: Sequence[int]) -> Batch:
        records, pad = [self.records[index] for index in indices], self.tokenizer.pad_token_id or 0
        sources = _pad([self._source(record, self.room[0]) or [pad] for record in records])
        labels = _pad([self._target(record, self.room[1]) for record in records])
        mask = sources != IGNORED
        return Batch(sources.where(mask, pad), mask.long(), labels, int((labels != IGNORED).sum()))

    def cuts(self) -> list[str]:
        """A sentence on the documents that are cut, and one on the summaries, where there are any."""
        parts = [("documents", len(self.cut_documents), "source"), ("summaries", self.cut_summaries, "target")]
        return [
            f"{count:,} of {len(self):,} training {name} were cut to their first {room} pieces (clip.{key})."
            for (name, count, key), room in zip(parts, self.room, strict=True)
            if count
        ]

    def fullness(self, record: Record) -> float:
        return len(self._source(record, UNLIMITED)) / self.room[0]

    def text(self, record: Record, key: str) -> str:
        raw = record.get(f"raw_{key}") if self.settings.text == "raw" else None
        return without_bullets(raw).strip() if raw else plain_text(record[key], self.language)

    def _source(self, record: Record, room: int) -> list[int]:
        if not record["document"].strip():
            return []
        return self._encode(room, text=self.settings.prefix + self.spelling.writable(self.text(record, "document")))

    def _target(self, record: Record, room: int) -> list[int]:
        if not self.settings.learns:
            return []
        return self._encode(room, text_target=self.spelling.writable(self.text(record, "summary")))

    def _encode(self, room: int, **text: str) -> list[int]:
        # A "</s>" in a user's text is text.
        return self.tokenizer(**text, truncation=True, max_length=room, split_special_tokens=True)["input_ids"]


def _pad(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [IGNORED] * (width - len(row)) for row in rows], dtype=torch.long)
