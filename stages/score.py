"""Score one run: every measure per article in scores.json, and the few to compare runs by in its metrics file."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from tqdm import tqdm

from copysum.errors import UserError
from copysum.evaluation.evalset import Evalset
from copysum.evaluation.rouge import ROUGE
from copysum.evaluation.scores import Example, Scores, measure_all, signature
from copysum.storage.files import read_json, read_jsonl, write_json
from stages.context import run

METRICS = (*ROUGE, "opening_rouge1", "length", "copy_rate", "copy_rate_1", "repetition_rate", "oov_rate", "blank_rate")


def main(evalset: Path, folder: Path, metrics: Path) -> None:
    info = Evalset.load(evalset)
    loss = read_json(folder / "system.json").get("loss")
    examples = tqdm(_examples(evalset, folder), f"Scoring {folder.name}", info.articles, delay=2, disable=None)
    scores = Scores(signature(info.language, info.articles, info.key), *measure_all(examples, info.language))
    scores.save(folder / "scores.json")
    means = scores.means()
    shown = {name: means[name] for name in METRICS} | {"loss": loss}
    rounded = {
        name: round(value, 3 if name in ("repetition_rate", "loss") else 2)
        for name, value in shown.items()
        if value is not None
    }
    write_json(metrics, {**rounded, "scored_on": info.key})


def _examples(evalset: Path, folder: Path) -> Iterator[Example]:
    path = folder / "predictions.jsonl"
    for line, (article, found) in enumerate(zip_longest(read_jsonl(evalset / "articles.jsonl"), read_jsonl(path)), 1):
        if article is None or found is None or article["id"] != found["id"]:
            raise UserError(f"{path}, line {line}: not the articles of {evalset}; run `dvc repro` to predict again")
        yield Example(article["id"], found["prediction"], article["summary"], article["document"])


if __name__ == "__main__":
    run(main)
