"""Every measure of one system: per article, and as corpus scores with intervals and a signature."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from copysum.evaluation.interface import Columns
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.uncertainty import intervals
from copysum.storage.files import read_json, write_text

LOSS = ("loss_sum", "loss_count")  # of a prediction's reference. They are stored for the paired test, and have no mean
_ROWS = 1_000  # articles whose scores are held as Python's own numbers at once


@dataclass(frozen=True)
class Scores:
    signature: str
    ids: list[str]
    articles: dict[str, np.ndarray]  # a value per article, NaN where a measure is undefined
    variety: float | None = None  # of the summaries: see `Variety`
    expected_variety: float | None = None  # of the references, or else of the documents' openings

    @property
    def fault(self) -> str:
        """Why the system is broken, as a phrase that follows its name. Empty if it is not."""
        if self.variety is None or self.variety >= (self.expected_variety or 0) / 2:
            return ""
        shared = f"two of its summaries share {100 - self.variety:.0f}% of their words"
        return f"writes nearly the same text for every document ({shared})"

    @property
    def broken(self) -> bool:
        return bool(self.fault)

    def means(self) -> dict[str, float | None]:
        return means(self.articles)

    def tested(self) -> list[str]:
        return [name for name, measure in MEASURES.items() if measure.tested and name in self.articles]

    def summary(self) -> dict[str, Any]:
        known = {name: self.articles[name][~np.isnan(self.articles[name]), None] for name in self.tested()}
        return {
            **{name: None if mean is None else round(mean, 4) for name, mean in self.means().items()},
            "intervals": {name: np.round(intervals(v)[0], 4).tolist() for name, v in known.items() if len(v)},
            "variety": self.variety,
            "expected_variety": self.expected_variety,
            "broken": self.broken,
            "articles": len(self.ids),
            "signature": self.signature,
        }

    def columns(self, part: slice = slice(None)) -> dict[str, list[Any]]:
        found = {name: values[part] for name, values in self.articles.items()}
        rounded = {name: np.where(np.isnan(v), np.array(None), v.round(4)).tolist() for name, v in found.items()}
        return {"id": self.ids[part], **rounded}

    def rows(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self.ids), _ROWS):
            columns = self.columns(slice(start, start + _ROWS))
            yield from (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))

    def save(self, path: Path) -> None:
        write_text(path, json.dumps({**self.summary(), "per_article": self.columns()}, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Scores":
        saved = read_json(path)
        ids = saved["per_article"].pop("id")
        articles = {name: np.array(values, dtype=float) for name, values in saved["per_article"].items()}
        return cls(saved["signature"], ids, articles, saved.get("variety"), saved.get("expected_variety"))


def means(articles: Columns) -> dict[str, float | None]:
    """The corpus score of each column: the measure's own, or else the mean over the articles that have a value."""

    def corpus_score(name: str) -> float | None:
        if np.isnan(articles[name]).all():
            return None
        own = MEASURES[name].corpus if name in MEASURES else None
        return float(own(articles) if own else np.nanmean(articles[name]))

    return {name: corpus_score(name) for name in articles if name not in LOSS}
