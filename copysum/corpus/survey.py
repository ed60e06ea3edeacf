"""A corpus's sizes and a sample of its training pairs, without writing anything."""

import heapq
from dataclasses import dataclass
from pathlib import Path

from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.corpus.splits import SPLITS, final_splits, rank
from copysum.errors import UserError
from copysum.progress import Progress
from copysum.settings import Language, Split
from copysum.storage.files import Record
from copysum.text.words import tokenize

SAMPLE = 200  # pairs
LONGEST = 40_000  # characters of a text that are looked at


@dataclass(frozen=True)
class Sample:
    sizes: dict[Split, int]  # as the pipeline gets them, so without the training pairs that it removes
    pairs: list[Record]  # as read
    tally: Tally

    def tokenized(self, language: Language) -> list[Record]:
        keys = ("document", "summary")
        records = [{key: tokenize(pair[key][:LONGEST], language) for key in keys} for pair in self.pairs]
        if not (usable := [record for record in records if all(record.values())]):
            raise UserError("the corpus has no training pair with words in both its document and its summary")
        return usable


def read_sample(settings: CorpusSettings, local: Path | None, downloads: Path) -> Sample:
    """Read the corpus as the stage `download` does, and fail where that would."""
    tally, records = Tally(), dict[Split | None, list[tuple[int, int, Record]]]()
    read = Progress(read_corpus(settings, local, downloads, tally), "read", unit=" pairs")
    for number, (split, record) in enumerate(read):
        heap = records.setdefault(split, [])
        # Which pairs are for training is known only at the end, so more are kept than are needed.
        (heapq.heappush if len(heap) < 5 * SAMPLE else heapq.heappushpop)(heap, (rank(0, number), number, record))
    splits = final_splits(tally.pairs, settings.split)
    pairs = [record for heap in records.values() for _, number, record in sorted(heap) if splits[number] == "train"]
    return Sample({split: splits.count(split) for split in SPLITS}, pairs[:SAMPLE], tally)
