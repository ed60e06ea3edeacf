"""Rows that frame a table: the best extract, what style alone earns, and an outside system."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from copysum.errors import UserError
from copysum.evaluation.inputs import Inputs
from copysum.evaluation.interface import as_words
from copysum.evaluation.pairing import by_id, refuse_misfit
from copysum.evaluation.rouge import stems
from copysum.storage.files import Record
from copysum.systems.baselines.methods import File
from copysum.systems.baselines.oracle import greedy_oracle
from copysum.systems.system import System, Task


class ByOracle(System):
    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        return [{"prediction": self._extract(articles[index])} for index in indices]

    def _extract(self, article: Record) -> str:
        lines = article["document"].split("\n")
        references = map(self._stems, article.get("references") or [article["summary"]])
        return "\n".join(lines[number] for number in greedy_oracle(list(map(self._stems, lines)), *references))

    def _stems(self, text: str) -> list:
        return list(chain(*stems(text, self.language)))


class ByOtherReference(System):
    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        if len(articles) < 2:
            raise UserError("`other_reference` needs at least two articles to evaluate on")
        # Half the list away, since neighbours in a corpus often tell of the same event.
        return [{"prediction": articles[(index + len(articles) // 2) % len(articles)]["summary"]} for index in indices]


class FromFile(System):
    chunk = 10**9  # nothing here is slow enough to be worth resuming

    def __init__(self, settings: File, task: Task) -> None:
        super().__init__(settings, task)
        inputs = Inputs(encoding=settings.encoding, keys={"prediction": settings.prediction, "id": settings.id})
        try:
            self.by_id = by_id(inputs.rows(Path(settings.path).expanduser(), "prediction", alone=True))
            inputs.refuse_unused_keys()
        except UserError as error:
            raise UserError(re.sub(r"--(prediction|id)\b", r"the method's key `\1`", str(error))) from None
        if not self.by_id:
            raise UserError(f"{settings.path}: holds no predictions")

    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        ids = [articles[index]["id"] for index in indices]
        if missing := [name for name in ids if name not in self.by_id]:
            some = len(missing) < len(ids)
            raise UserError(
                f"{self.settings.path} has no prediction for {len(missing):,} of the {len(ids):,} articles, such as "
                f"{missing[0]!r}. "
                + (
                    "To score every run on the articles that it has, set evaluate.ids to its path"
                    if some
                    else f"Its first id is {next(iter(self.by_id))!r}: check evaluate.split, and the corpus's ids"
                )
            )
        rows = [self.by_id[name] for name in ids]
        if all(name[-1].isdigit() for name in ids):  # such ids may only count rows, and each file in its own way
            texts = ({role: [articles[index][role]] for role in ("summary", "document")} for index in indices)
            pairs = [(row, replace(row, texts=own)) for row, own in zip(rows, texts, strict=True)]
            remedy = "Its ids seem to number other rows. Summarize the corpus's own file, or give both ids"
            refuse_misfit(list(self.by_id.values()), pairs, remedy)
        written = [row.text("prediction") for row in rows]
        return [{"prediction": as_words(text, self.language), "raw_prediction": text} for text in written]
