"""Every measure of one system: per article, and as means with intervals and a signature."""

import json
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from copysum import __version__
from copysum.evaluation import measures
from copysum.evaluation.rouge import ROUGE, rouge, stems
from copysum.evaluation.uncertainty import RESAMPLES, SEED, intervals
from copysum.settings import Language
from copysum.storage.files import read_json, write_text
from copysum.text.languages import STEMMERS
from copysum.text.markup import UNKNOWN, clean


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

    def summary(self) -> dict[str, Any]:
        bounds = intervals(np.column_stack([self.articles[name] for name in ROUGE]))
        return {
            **{name: None if mean is None else round(mean, 4) for name, mean in self.means().items()},
            "intervals": dict(zip(ROUGE, np.round(bounds, 4).tolist(), strict=True)),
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
        f"copysum:{__version__}|tok:unicode|case:folded|stem:{STEMMERS[language]}|split:{split}"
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
    def sentences(text: str) -> list[list[str]]:
        lines = tokenize(clean(text)).lower().replace(UNKNOWN, f" {UNKNOWN} ").split("\n")
        return [words for line in lines if (words := line.split())]

    wanted = stems(example.reference, language)
    overlap = rouge(stems(example.prediction, language), wanted)
    summary, reference = list(chain(*sentences(example.prediction))), list(chain(*sentences(example.reference)))
    values = {name: 100 * found.fmeasure for name, found in overlap.items()}
    for name, found in overlap.items():
        values[f"{name}_precision"], values[f"{name}_recall"] = 100 * found.precision, 100 * found.recall
    values |= {
        "length": len(summary),
        "repetition_rate": measures.repetition_rate(summary),
        "oov_rate": 100 * summary.count(UNKNOWN) / max(len(summary), 1),
        "blank_rate": 0 if summary else 100,
        "reference_length": len(reference),
        "reference_repetition_rate": measures.repetition_rate(reference),
    }
    if example.document is not None:
        article = sentences(example.document)
        words = list(chain(*article))
        for prefix, text in (("", summary), ("reference_", reference)):
            values[f"{prefix}copy_rate"], values[f"{prefix}copy_rate_1"] = measures.copy_rates(text, words)
            values[f"{prefix}lead_overlap"] = measures.lead_overlap(text, article)
        control = rouge(stems(measures.opening(article, len(summary)), language), wanted)
        values |= {f"opening_{name}": 100 * found.fmeasure for name, found in control.items()}
    return values
