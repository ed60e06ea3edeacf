"""The sample articles, and what each system wrote for them."""

from collections.abc import Container

from copysum.report.analysis import Section
from copysum.report.marks import Article, Written, find_names
from copysum.report.phrases import title_of
from copysum.report.variants import Variant
from copysum.settings import Language
from copysum.storage.files import Record
from copysum.text.markup import plain_tokens
from copysum.text.readable import readable


def articles_of(section: Section) -> list[Record]:
    return max((row.experiment.samples for row in section.variants), key=len, default=[])


def featured(section: Section) -> list[Variant]:
    """The two systems to show first: the best, and its rival in the answer."""
    rows = [section.best, *(row for pair in section.contests for row in pair), section.best_baseline, *section.ranking]
    return [row for row in dict.fromkeys([*rows, *section.variants]) if row and row.runs[0].predictions][:2]


def summary_of(row: Variant, record: Record) -> Written:
    """What a system's first seed wrote."""
    found = row.runs[0].predictions[record["id"]]
    return _as_printed(found["prediction"], found.get("raw_prediction"), record, row.experiment.evalset.language)


def _as_printed(tokenized: str, raw: str | None, record: Record, language: Language) -> Written:
    """A summary that was kept only in words is shown as `copysum summarize` would print it."""
    if raw is None and "raw_document" in record:
        raw = readable(plain_tokens(tokenized).split(), record["document"].split(), language, record["raw_document"])
    return Written(tokenized, raw)


def explored(section: Section, count: int) -> Record | None:
    """All that explorer.js shows of a section. None if it has no texts."""
    rows, records = [row for row in section.variants if row.runs[0].predictions], articles_of(section)
    if not (rows and records[:count]):
        return None
    names = find_names(record["document"] for record in records)
    return {
        "systems": [row.title for row in rows],
        "chosen": [rows.index(row) for row in featured(section)],
        "measure": title_of(section.measure),
        "articles": [_explored(record, rows, section, names) for record in records[:count]],
    }


def _explored(record: Record, rows: list[Variant], section: Section, names: Container[str]) -> Record:
    language = section.evalset.language
    article, place = Article(record, language, names), rows[0].runs[0].scores.ids.index(record["id"])
    first, *others = record.get("references") or [record["summary"]]
    references = [(first, record.get("raw_summary")), *((other, None) for other in others)]
    return {
        "id": record["id"],
        "text": article.raw,
        "references": [article.marked(_as_printed(*texts, record, language), copier=False) for texts in references],
        "summaries": [article.marked(summary_of(row, record), copier=not row.rewrites) for row in rows],
        "scores": [round(float(row.runs[0].scores.articles[section.measure][place]), 1) for row in rows],
    }
