"""Every measure of one system: per article, and as means with intervals and a signature."""

import json
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import numpy as np

from copysum import __version__
from copysum.errors import UserError
from copysum.evaluation.measures import MEASURES, Text, opening
from copysum.evaluation.rouge import best_rouge, stems
from copysum.evaluation.uncertainty import RESAMPLES, SEED, intervals
from copysum.settings import Language
from copysum.storage.files import read_json, write_text
from copysum.text.languages import rules_of
from copysum.text.markup import clean

MAX_WORDS = 100_000  # of a prediction or a reference
MAX_BOTH = 10_000  # of both at once: ROUGE-L's work grows with the product of their lengths
_ROWS = 1_000  # articles whose scores are held as Python's own numbers at once
_CHUNK = 32  # examples whose sentences an NLI model gets at once


class Judge(Protocol):
    """An NLI model, which this module does not import because it needs torch."""

    name: str

    def __call__(self, texts: Sequence[tuple[Text, Text]]) -> list[float]: ...


@dataclass(frozen=True)
class Example:
    id: str
    prediction: str
    reference: str | None
    document: str | None = None
    references: Sequence[str] = ()  # all of them, where there are several

    @property
    def alternatives(self) -> Sequence[str]:
        return self.references or ([] if self.reference is None else [self.reference])


@dataclass(frozen=True)
class Scores:
    signature: str
    ids: list[str]
    articles: dict[str, np.ndarray]  # a value per article, NaN where a measure is undefined

    def means(self) -> dict[str, float | None]:
        return means(self.articles)

    def tested(self) -> list[str]:
        return [name for name, measure in MEASURES.items() if measure.tested and name in self.articles]

    def summary(self) -> dict[str, Any]:
        known = {name: self.articles[name][~np.isnan(self.articles[name]), None] for name in self.tested()}
        return {
            **{name: None if mean is None else round(mean, 4) for name, mean in self.means().items()},
            "intervals": {name: np.round(intervals(values)[0], 4).tolist() for name, values in known.items()},
            "articles": len(self.ids),
            "signature": self.signature,
        }

    def columns(self) -> dict[str, list[Any]]:
        rounded = {
            name: np.where(np.isnan(v), np.array(None), v.round(4)).tolist() for name, v in self.articles.items()
        }
        return {"id": self.ids, **rounded}

    def rows(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self.ids), _ROWS):
            part = {name: values[start : start + _ROWS] for name, values in self.articles.items()}
            columns = Scores(self.signature, self.ids[start : start + _ROWS], part).columns()
            yield from (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))

    def save(self, path: Path) -> None:
        write_text(path, json.dumps({**self.summary(), "per_article": self.columns()}, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Scores":
        saved = read_json(path)
        columns = saved["per_article"]
        ids = columns.pop("id")
        return cls(saved["signature"], ids, {name: np.array(values, dtype=float) for name, values in columns.items()})


def means(articles: Mapping[str, np.ndarray]) -> dict[str, float | None]:
    """Each measure's mean over the articles that have it. `oov_rate` is a share of all words, not a mean of shares."""
    result = {name: None if np.isnan(v).all() else float(np.nanmean(v)) for name, v in articles.items()}
    result["oov_rate"] = float(articles["oov_rate"] @ articles["length"] / max(articles["length"].sum(), 1))
    return result


def signature(
    language: Language,
    articles: int,
    test_set: str,
    split: str = "newline",
    several: bool = False,
    judge: Judge | None = None,
) -> str:
    """All that two results must share to be comparable. `several` is whether any article has several references."""
    extras = ("|refs:best" if several else "") + (f"|nli:{judge.name}" if judge else "")
    return (
        f"copysum:{__version__}|tok:unicode|case:folded|stem:{rules_of(language).stemmer}|split:{split}{extras}"
        f"|bootstrap:{RESAMPLES}|seed:{SEED}|n:{articles}|set:{test_set}"
    )


def has_several(articles: Mapping[str, np.ndarray]) -> bool:
    return bool(np.any(articles.get("reference_count", np.ones(1)) > 1))


def measure_all(
    examples: Iterable[Example], language: Language, tokenize: Callable[[str], str] = str, judge: Judge | None = None
) -> tuple[list[str], dict[str, np.ndarray]]:
    """The ids, and each measure's value for each example. Those that need the article are there if any example has one.

    `tokenize` turns raw text into words for all measures but ROUGE, which finds its own.
    """

    def read(text: str) -> Text:
        return Text(tokenize(clean(text)), language)

    ids: list[str] = []
    columns: dict[str, array[float]] = defaultdict(lambda: array("d", [math.nan] * len(ids)))
    remaining = iter(examples)
    while chunk := list(islice(remaining, _CHUNK if judge else 1)):
        texts = [(read(example.prediction), read(example.document or "")) for example in chunk]
        judged = judge(texts) if judge else [None]
        for example, (summary, document), entailment in zip(chunk, texts, judged, strict=True):
            values = _rouge(example, summary, document)
            values |= _measure(summary, list(map(read, example.alternatives)), document, example.document is not None)
            if entailment is not None and example.document is not None:
                values["entailment"] = entailment
            for name in columns | values:
                columns[name].append(values.get(name, math.nan))
            ids.append(example.id)
    return ids, {name: np.array(values) for name, values in columns.items()}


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


def _rouge(example: Example, summary: Text, document: Text) -> dict[str, float]:
    if not example.alternatives:
        return {}
    predicted, *wanted = (stems(text, summary.language) for text in (example.prediction, *example.alternatives))
    values: dict[str, float] = {"reference_count": len(wanted)}
    for name, found in best_rouge(predicted, wanted).items():
        values[name] = 100 * found.fmeasure
        values[f"{name}_precision"], values[f"{name}_recall"] = 100 * found.precision, 100 * found.recall
    if example.document is not None:
        control = best_rouge(stems(opening(document.sentences, len(summary.words)), summary.language), wanted)
        values |= {f"opening_{name}": 100 * found.fmeasure for name, found in control.items()}
    return values


def _measure(summary: Text, references: Sequence[Text], document: Text, has_document: bool) -> dict[str, float]:
    values = {}
    for name, measure in MEASURES.items():
        if measure.of and (has_document or not measure.needs_document):
            values[name] = measure.of(summary, document)
            if measure.on_references and references:
                found = (measure.of(reference, document) for reference in references)
                values[f"reference_{name}"] = fmean(list(filterfalse(math.isnan, found)) or [math.nan])
    return values
