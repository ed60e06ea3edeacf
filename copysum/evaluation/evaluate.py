"""Take every measure of the table on one system's summaries."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from statistics import fmean
from typing import Any

import numpy as np

from copysum import __version__
from copysum.errors import UserError
from copysum.evaluation.interface import Measure, Scorer, Text, Value
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.rouge import stems
from copysum.evaluation.scores import Scores
from copysum.evaluation.uncertainty import RESAMPLES, SEED
from copysum.evaluation.variety import Variety
from copysum.settings import Language
from copysum.text.languages import rules_of
from copysum.text.markup import plain_tokens

MAX_WORDS = 100_000  # of a prediction or a reference
MAX_BOTH = 10_000  # of both at once: ROUGE-L's work grows with the product of their lengths
_BATCH, _BATCH_CHARACTERS = 32, 200_000  # what a measure gets at once


@dataclass(frozen=True)
class Example:
    id: str
    prediction: str
    reference: str | None
    document: str | None = None
    references: Sequence[str] = ()  # all of them, where there are several
    carried: Mapping[str, float] = field(default_factory=dict)  # numbers to store beside its scores

    @property
    def alternatives(self) -> Sequence[str]:
        return self.references or ([] if self.reference is None else [self.reference])


@dataclass
class Article:
    """An example as the measures read it, and the values that they have given it so far."""

    summary: Text
    references: list[Text]
    document: Text | None
    opening: Text | None  # of the document, as long as the summary
    values: dict[str, float]

    @classmethod
    def of(cls, example: Example, language: Language, tokenize: Callable[[str], str]) -> "Article":
        texts = (example.prediction, *example.alternatives)
        summary, *references = (Text(plain_tokens(text), language, tokenize) for text in texts)
        document = None if example.document is None else Text(plain_tokens(example.document), language, tokenize)
        values = {"reference_count": float(len(references))} if references else {}
        opening = document.opening(len(summary.words)) if document else None
        return cls(summary, references, document, opening, values | dict(example.carried))


def start_scorers(models: Mapping[str, Any]) -> dict[str, Scorer]:
    """Every measure without a model, and those for which `models` holds true or the name of one."""
    return {
        name: measure.scorer(models[name] if isinstance(models.get(name), str) else "")
        for name, measure in MEASURES.items()
        if not measure.model or models.get(name)
    }


def measure_all(
    examples: Iterable[Example],
    language: Language,
    scorers: Mapping[str, Scorer] | None = None,
    tokenize: Callable[[str], str] = str,
    test_set: Callable[[], str] = str,
    split: str = "newline",
) -> Scores:
    """Each measure of each example that has what the measure needs. Texts are not kept.

    `tokenize` turns raw text into words. `test_set` names the articles, once all of them are read.
    """
    scorers = scorers or start_scorers({})
    ids: list[str] = []
    columns: dict[str, array[float]] = defaultdict(lambda: array("d", [math.nan] * len(ids)))
    written, expected = Variety(), Variety()
    for batch in _batches(examples):
        articles = [Article.of(example, language, tokenize) for example in batch]
        for name, scorer in scorers.items():
            _take(name, scorer, articles)
        for example, article in zip(batch, articles, strict=True):
            for name in columns | article.values:
                columns[name].append(article.values.get(name, math.nan))
            ids.append(example.id)
            written.add(article.summary)
            if usual := article.references[0] if article.references else article.opening:
                expected.add(usual)
    parts = [f"copysum:{__version__}", "tok:unicode", "case:folded", f"stem:{rules_of(language).stemmer}"]
    parts += [f"split:{split}", "refs:best" if any(count > 1 for count in columns.get("reference_count", ())) else ""]
    parts += [MEASURES[name].signature.format(model=scorer.name) for name, scorer in scorers.items()]
    parts += [f"bootstrap:{RESAMPLES}", f"seed:{SEED}", f"n:{len(ids)}", f"set:{test_set()}"]
    found = {name: np.array(values) for name, values in columns.items()}
    return Scores("|".join(filter(None, parts)), ids, found, written.percent(), expected.percent())


def _batches(examples: Iterable[Example]) -> Iterator[list[Example]]:
    batch, size = [], 0
    for example in examples:
        batch.append(example)
        size += sum(map(len, (example.prediction, example.document or "", *example.alternatives)))
        if len(batch) == _BATCH or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _take(name: str, scorer: Scorer, articles: Sequence[Article]) -> None:
    """Give each article one measure's value, with its parts and its control."""
    measure = MEASURES[name]
    for article, found in answers(measure, scorer, articles, lambda article: [article.summary]):
        best = max(found, key=score_of)
        parts = best if isinstance(best, Mapping) else {"score": best}
        article.values |= {name if part == "score" else f"{name}_{part}": value for part, value in parts.items()}
    if measure.control and measure.needs_reference:
        for article, found in answers(measure, scorer, articles, lambda article: filter(None, [article.opening])):
            article.values[f"opening_{name}"] = max(map(score_of, found))
    elif measure.control:
        for article, found in answers(measure, scorer, articles, lambda article: article.references):
            known = list(filterfalse(math.isnan, map(score_of, found)))
            article.values[f"reference_{name}"] = fmean(known or [math.nan])


def answers(
    measure: Measure, scorer: Scorer, articles: Sequence[Article], texts: Callable[[Article], Iterable[Text]]
) -> list[tuple[Article, list[Value]]]:
    """Each article that has what the measure needs, with the values of its `texts` in the summary's place."""
    asked = [
        [one for text in texts(article) for one in measure.reads(text, article.references, article.document)]
        for article in articles
    ]
    values = iter(scorer([one for own in asked for one in own]))
    return [(article, list(islice(values, len(own)))) for article, own in zip(articles, asked, strict=True) if own]


def score_of(value: Value) -> float:
    return value["score"] if isinstance(value, Mapping) else value


def check_size(example: Example, language: Language, where: str) -> None:
    """Refuse a record that would take minutes or gigabytes. A document may have any length."""
    texts = [example.prediction, *(example.alternatives or [""])]
    if max(map(len, texts)) <= MAX_BOTH:  # a text has no more words than characters
        return
    ours, *theirs = (sum(map(len, stems(text, language))) for text in texts)
    if ours * max(theirs) > MAX_BOTH**2:
        cause = f"a prediction of {ours:,} words and a reference of {max(theirs):,} are too long for ROUGE"
        limit = f"{MAX_BOTH:,} by {MAX_BOTH:,}"
    elif (longest := max(ours, *theirs)) > MAX_WORDS:
        cause, limit = f"a summary of {longest:,} words is too long", f"{MAX_WORDS:,}"
    else:
        return
    raise UserError(f"{where}: {cause}: the limit is {limit}. Does the record hold many summaries, or documents?")
