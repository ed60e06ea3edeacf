"""The sample articles of the page: each text as it was written, cut into the pieces that the page marks."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from copysum.evaluation.measures import MEASURES
from copysum.evaluation.support import sentence_support
from copysum.report.analysis import Section
from copysum.report.experiments import FAITHFULNESS, Variant, with_texts
from copysum.report.marks import Article
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.text.markup import clean
from copysum.text.offsets import offsets
from copysum.text.readable import readable


class Phrase(NamedTuple):
    """A part of a summary's sentence: one copied span, or what lies between two."""

    words: list[tuple[str, str]]  # text, and its kinds as `Article.doubts` names them
    span: int | None  # its number in `Sample.spans`, if it is copied
    line: int | None  # the article's sentence in which that span starts, from 1


class Sentence(NamedTuple):
    phrases: list[Phrase]
    support: float


class Piece(NamedTuple):
    """A part of the article in which no sentence and no copied span starts or ends."""

    text: str
    line: int | None  # the sentence that starts here
    opens: list[int]  # the spans that start here,
    within: list[int]  # and all that hold it


@dataclass(frozen=True)
class Output:
    name: str
    scores: str
    sentences: list[Sentence]


class Written:
    """A tokenized text, and where each of its words stands in the text as it was written."""

    def __init__(self, tokenized: str, raw: str | None) -> None:
        self.lines = [words for line in clean(tokenized).split("\n") if (words := line.split())]
        self.tokenized = "\n".join(map(" ".join, self.lines))
        self.words = self.tokenized.split()
        self.firsts = list(accumulate(map(len, self.lines), initial=0))
        self.raw = self.tokenized if raw is None else raw
        # A word takes the space after it along, so that all of the text is shown.
        self.cuts = [0, *(start for start, _ in offsets(self.words, self.raw)[1:]), len(self.raw)]

    def between(self, first: int, stop: int) -> str:
        return self.raw[self.cuts[first] : self.cuts[stop]]


class Sample:
    def __init__(self, record: Record, language: Language, names: Container[str]) -> None:
        self.id, self.language, self.raw = record["id"], language, record.get("raw_document")
        self.document, self.article = Written(record["document"], self.raw), Article(record["document"], names)
        self.spans: dict[tuple[int, int], int] = {}  # the article's words that are copied, from and to, numbered
        first, *others = record.get("references") or [record["summary"]]
        written = [self.written(first, record.get("raw_summary")), *map(self.written, others)]
        self.title = written[0].raw
        self.references = [self.sentences(reference) for reference in written]
        self.outputs: list[Output] = []

    def written(self, summary: str, raw: str | None = None) -> Written:
        """A summary that was kept only in words is shown as `copysum summarize` would print it."""
        if raw is None and self.raw is not None:
            raw = readable(clean(summary).split(), self.document.words, self.language, self.raw)
        return Written(summary, raw)

    def sentences(self, summary: Written) -> list[Sentence]:
        kinds = [" ".join(sorted(found)) for found in self.article.doubts(summary.tokenized)]
        supports = sentence_support(summary.tokenized, self.document.tokenized, self.language)
        sentences = []
        for (first, stop), (support, line) in zip(pairwise(summary.firsts), supports, strict=True):
            sources: dict[int, tuple[int, int, int]] = {}  # by word: its span's start here, and its place there
            for start, source, length in self.article.copies(summary.words[first:stop], self.document.firsts[line]):
                sources |= dict.fromkeys(range(first + start, first + start + length), (start, source, source + length))
            phrases = [
                self._phrase([(summary.between(at, at + 1), kinds[at]) for at in places], found and found[1:])
                for found, places in groupby(range(first, stop), key=sources.get)
            ]
            sentences.append(Sentence(phrases, support))
        return sentences

    def _phrase(self, words: list[tuple[str, str]], source: tuple[int, int] | None) -> Phrase:
        if source is None:
            return Phrase(words, None, None)
        number = self.spans.setdefault(source, len(self.spans))
        return Phrase(words, number, bisect_right(self.document.firsts, source[0]))

    def pieces(self) -> Iterator[Piece]:
        lines = {first: line for line, first in enumerate(self.document.firsts, 1)}
        opening = defaultdict(list)
        for (first, stop), number in self.spans.items():
            opening[first].append((stop, number))
        within: list[tuple[int, int]] = []
        for first, stop in pairwise(sorted({*lines, *(end for span in self.spans for end in span)})):
            within = [span for span in within if span[0] > first] + opening[first]
            opens, holds = ([number for _, number in spans] for spans in (opening[first], within))
            yield Piece(self.document.between(first, stop), lines.get(first), opens, holds)


def samples_of(section: Section, count: int) -> list[Sample]:
    texts = with_texts(section.experiments)
    samples = [Sample(record, section.evalset.language, texts.proper_names) for record in texts.samples[:count]]
    for sample in samples:
        sample.outputs = [_output(row, sample, section.measure) for row in section.variants if row.runs[0].predictions]
    return samples


def _output(row: Variant, sample: Sample, measure: str) -> Output:
    run = row.runs[0]
    place = run.scores.ids.index(sample.id)
    names = [name for name in (measure, *FAITHFULNESS) if row.has(name)]
    scores = ", ".join(f"{MEASURES[name].title} {run.scores.articles[name][place]:.1f}" for name in names)
    summary = sample.written(run.predictions[sample.id], run.raw_predictions.get(sample.id))
    return Output(row.marked(row.prefix + run.name), scores, sample.sentences(summary))
