"""Every measure of one system: per article, and as means with intervals and a signature."""

import json
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from copysum import __version__
from copysum.evaluation.measures import MEASURES, Text, opening
from copysum.evaluation.rouge import rouge, stems
from copysum.evaluation.uncertainty import RESAMPLES, SEED, intervals
from copysum.settings import Language
from copysum.storage.files import read_json, write_text
from copysum.text.languages import rules_of
from copysum.text.markup import clean


@dataclass(frozen=True)
class Example:
    id: str
    prediction: str
    reference: str
    document: str | None = None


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
        bounds = intervals(np.column_stack([self.articles[name] for name in self.tested()]))
        return {
            **{name: None if mean is None else round(mean, 4) for name, mean in self.means().items()},
            "intervals": dict(zip(self.tested(), np.round(bounds, 4).tolist(), strict=True)),
            "articles": len(self.ids),
            "signature": self.signature,
        }

    def columns(self) -> dict[str, list[Any]]:
        rounded = {
            name: np.where(np.isnan(v), np.array(None), v.round(4)).tolist() for name, v in self.articles.items()
        }
        return {"id": self.ids, **rounded}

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


def signature(language: Language, articles: int, test_set: str, split: str = "newline") -> str:
    """All that two results must share to be comparable."""
    return (
        f"copysum:{__version__}|tok:unicode|case:folded|stem:{rules_of(language).stemmer}|split:{split}"
        f"|bootstrap:{RESAMPLES}|seed:{SEED}|n:{articles}|set:{test_set}"
    )


def measure_all(
    examples: Iterable[Example], language: Language, tokenize: Callable[[str], str] = str
) -> tuple[list[str], dict[str, np.ndarray]]:
    """The ids, and each measure's value for each example. Those that need the article are there if any example has one.

    `tokenize` turns raw text into words for all measures but ROUGE, which finds its own.
    """
    ids: list[str] = []
    columns: dict[str, array[float]] = defaultdict(lambda: array("d", [math.nan] * len(ids)))
    for example in examples:
        values = _measure(example, language, tokenize)
        for name in columns | values:
            columns[name].append(values.get(name, math.nan))
        ids.append(example.id)
    return ids, {name: np.array(values) for name, values in columns.items()}


def _measure(example: Example, language: Language, tokenize: Callable[[str], str]) -> dict[str, float]:
    wanted = stems(example.reference, language)
    values = {}
    for name, found in rouge(stems(example.prediction, language), wanted).items():
        values[name] = 100 * found.fmeasure
        values[f"{name}_precision"], values[f"{name}_recall"] = 100 * found.precision, 100 * found.recall
    texts = example.prediction, example.reference, example.document or ""
    summary, reference, document = (Text(tokenize(clean(text))) for text in texts)
    for name, measure in MEASURES.items():
        if measure.of and (example.document is not None or not measure.needs_document):
            values[name] = measure.of(summary, document)
            if measure.on_references:
                values[f"reference_{name}"] = measure.of(reference, document)
    if example.document is not None:
        control = rouge(stems(opening(document.sentences, len(summary.words)), language), wanted)
        values |= {f"opening_{name}": 100 * found.fmeasure for name, found in control.items()}
    return values
