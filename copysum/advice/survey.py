"""A corpus's sizes, and a sample of its pairs that tells how long they are and how much the summaries copy."""

import heapq
import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean, median

from copysum.corpus.build import _complete_splits
from copysum.corpus.reading import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.corpus.sources import Source, find_sources, refuse_unwatched
from copysum.corpus.splits import SPLITS, rank
from copysum.errors import UserError
from copysum.evaluation.measures import Text, copied_share
from copysum.progress import Progress
from copysum.settings import Language, Split
from copysum.storage.downloads import fetch
from copysum.storage.files import Record
from copysum.systems.baselines.oracle import greedy_oracle
from copysum.text.words import tokenize

SAMPLE = 200  # pairs
LONGEST = 40_000  # characters of a text that are looked at


@dataclass(frozen=True)
class Sample:
    sizes: dict[Split, int]
    pairs: list[Record]  # as read. None is from a validation or test split that came with the corpus
    tally: Tally

    def tokenized(self, language: Language) -> list[Record]:
        """The pairs as a stage gets them."""
        raw = [{key: pair[key][:LONGEST] for key in ("document", "summary")} for pair in self.pairs]
        records = [
            {"id": str(number)}
            | {key: tokenize(text, language) for key, text in texts.items()}
            | {f"raw_{key}": text for key, text in texts.items()}
            for number, texts in enumerate(raw)
        ]
        if not (usable := [record for record in records if record["document"] and record["summary"]]):
            raise UserError("the corpus has no pair with words in both its document and its summary")
        return usable


def read_sample(settings: CorpusSettings, local: Path | None, downloads: Path) -> Sample:
    """Read the corpus as the stage `download` does, and fail where that would."""
    tally, given = Tally(), list[Split | None]()
    kept: dict[Split | None, list[tuple[int, int, Record]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        records = read_corpus(_sources(settings, local, downloads, Path(scratch), tally), settings, tally)
        for number, (split, record) in enumerate(Progress(records, "read", unit=" pairs")):
            given.append(split)
            heap = kept.setdefault(split, [])
            (heapq.heappush if len(heap) < SAMPLE else heapq.heappushpop)(heap, (rank(0, number), number, record))
    if lack := tally.lack_of_training():
        raise UserError(lack)
    splits = _complete_splits(given, tally, settings.split)
    pairs = [record for *_, record in sorted(kept.get("train") or kept[given[0]])]
    return Sample({split: splits.count(split) for split in SPLITS}, pairs, tally)


def _sources(
    settings: CorpusSettings, local: Path | None, downloads: Path, scratch: Path, tally: Tally
) -> Iterator[Source]:
    if local and not settings.files:
        sources = find_sources(local, scratch, None, settings.split_files)
        refuse_unwatched(local, sources)
        yield from sources
    for part, files in settings.files.items():
        split = None if part == "all" else part
        for download in files:
            if len(tally.keys.get(split, ())) != settings.limit:
                yield from find_sources(fetch(download, downloads), scratch, split, settings.split_files)


@dataclass(frozen=True)
class Shape:
    """Lengths count words and punctuation marks, as the keys of params.yaml do."""

    documents: list[int]
    summaries: list[int]
    sentence: float  # the median length of the sentences that match the summaries best
    reach: list[int]  # where in their documents those sentences start
    copied_words: float  # percent of a summary's words that stand in its document,
    copied_pairs: float  # and of its pairs of neighbouring words

    @classmethod
    def of(cls, records: Iterable[Record], language: Language) -> "Shape":
        pairs = [(Text(record["document"], language), Text(record["summary"], language)) for record in records]
        lengths, reach = [], []
        for document, summary in pairs:
            starts = [0, *accumulate(map(len, document.sentences))]
            for number in greedy_oracle(document.sentences, summary.words) or [0]:
                lengths.append(starts[number + 1] - starts[number])
                reach.append(starts[number])

        def copied(n: int) -> float:
            shares = [copied_share(summary.words, document.words, n) for document, summary in pairs]
            return fmean([share for share in shares if not math.isnan(share)] or [0])

        documents, summaries = ([len(pair[side].words) for pair in pairs] for side in (0, 1))
        return cls(documents, summaries, median(lengths), reach, copied(1), copied(2))


def percentile(values: Iterable[int], percent: int) -> int:
    """The least value that this many percent of the values do not exceed."""
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]
