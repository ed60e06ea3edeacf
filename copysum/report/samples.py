"""The sample articles, as the page's explorer gets them: each text as it was written, in the parts that it marks."""

from collections.abc import Container
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from copysum.evaluation.interface import Text
from copysum.evaluation.support import SPLICED_BELOW, sentence_stems
from copysum.report.analysis import Section
from copysum.report.marks import Article, find_names
from copysum.report.phrases import title_of
from copysum.report.variants import Variant
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.text.markup import plain_tokens
from copysum.text.offsets import offsets
from copysum.text.readable import readable


class Part(NamedTuple):
    """Words in a row that are marked alike."""

    text: str
    kinds: str  # as `Article.doubts` names them
    source: tuple[int, int] | None  # the characters of the article that its span is copied from


class Sentence(NamedTuple):
    parts: list[Part]
    spliced: bool  # no one sentence of the article supports it


class Written:
    """A tokenized text, and where each of its words stands in the text as it was written."""

    def __init__(self, tokenized: str, raw: str | None) -> None:
        self.lines = [line for part in plain_tokens(tokenized).split("\n") if (line := " ".join(part.split()))]
        self.tokenized = "\n".join(self.lines)
        self.words = self.tokenized.split()
        self.firsts = list(accumulate((len(line.split()) for line in self.lines), initial=0))
        self.raw = self.tokenized if raw is None else raw
        # A word takes the space after it along, so that all of the text is shown.
        self.cuts = [0, *(start for start, _ in offsets(self.words, self.raw)[1:]), len(self.raw)]


class Sample:
    def __init__(self, record: Record, language: Language, names: Container[str]) -> None:
        self.language, self.document = language, Written(record["document"], record.get("raw_document"))
        self.article = Article(self.document.words, names)
        self.sources = Text(self.document.tokenized, language).sources

    def marked(self, summary: Written, copier: bool) -> list[Sentence]:
        """Only a `copier` can splice: a sentence in other words has little support, however true it is."""
        kinds = [" ".join(sorted(found)) for found in self.article.doubts(summary.tokenized)]
        sentences = []
        for line, (first, stop) in zip(summary.lines, pairwise(summary.firsts), strict=True):
            support, nearest = self.sources.support(sentence_stems(line.lower(), self.language))
            sources: dict[int, tuple[int, int]] = {}
            for start, source, length in self.article.copies(summary.words[first:stop], self.document.firsts[nearest]):
                place = self.document.cuts[source], self.document.cuts[source + length]
                sources |= dict.fromkeys(range(first + start, first + start + length), place)
            parts = []
            for marks, group in groupby(range(first, stop), key=lambda at: (kinds[at], sources.get(at))):
                places = list(group)
                parts.append(Part(summary.raw[summary.cuts[places[0]] : summary.cuts[places[-1] + 1]], *marks))
            sentences.append(Sentence(parts, copier and support < SPLICED_BELOW))
        return sentences


def articles_of(section: Section) -> list[Record]:
    return max((row.experiment.samples for row in section.variants), key=len, default=[])


def featured(section: Section) -> list[Variant]:
    """The two systems to show first: the best, and its rival in the answer."""
    rows = [section.best, *(row for pair in section.contests for row in pair), section.best_baseline, *section.ranking]
    return [row for row in dict.fromkeys([*rows, *section.variants]) if row and row.runs[0].predictions][:2]


def summary_text(row: Variant, article: Record, section: Section) -> str:
    """What a system's first seed wrote."""
    found = row.runs[0].predictions[article["id"]]
    return _as_printed(found["prediction"], found.get("raw_prediction"), article, section.evalset.language)


def _as_printed(tokenized: str, raw: str | None, article: Record, language: Language) -> str:
    """A summary that was kept only in words is shown as `copysum summarize` would print it."""
    if raw is not None or "raw_document" not in article:
        return tokenized if raw is None else raw
    words, source = plain_tokens(tokenized).split(), article["document"].split()
    return readable(words, source, language, article["raw_document"])


def explored(section: Section, count: int) -> Record | None:
    """All that explorer.js shows of a section. None if it has no texts."""
    rows, articles = [row for row in section.variants if row.runs[0].predictions], articles_of(section)
    if not (rows and articles[:count]):
        return None
    names = find_names(article["document"] for article in articles)
    places = {key: place for place, key in enumerate(rows[0].runs[0].scores.ids)}
    return {
        "systems": [row.title for row in rows],
        "chosen": [rows.index(row) for row in featured(section)],
        "measure": title_of(section.measure),
        "articles": [_explored(article, places[article["id"]], rows, section, names) for article in articles[:count]],
    }


def _explored(article: Record, place: int, rows: list[Variant], section: Section, names: Container[str]) -> Record:
    language = section.evalset.language
    sample = Sample(article, language, names)
    known: dict[tuple[str, str | None, bool], list[Sentence]] = {}  # similar systems often write the same

    def marked(tokenized: str, raw: str | None, copier: bool) -> list[Sentence]:
        if (key := (tokenized, raw, copier)) not in known:
            known[key] = sample.marked(Written(tokenized, _as_printed(tokenized, raw, article, language)), copier)
        return known[key]

    first, *others = article.get("references") or [article["summary"]]
    found = [row.runs[0].predictions[article["id"]] for row in rows]
    return {
        "id": article["id"],
        "text": sample.document.raw,
        "references": [marked(first, article.get("raw_summary"), False), *(marked(one, None, False) for one in others)],
        "summaries": [
            marked(one["prediction"], one.get("raw_prediction"), not row.rewrites)
            for row, one in zip(rows, found, strict=True)
        ],
        "scores": [round(float(row.runs[0].scores.articles[section.measure][place]), 1) for row in rows],
    }
