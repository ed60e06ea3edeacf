"""Score one run: every measure per article in scores.json, and the few to compare runs by in its metrics file."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from copysum.errors import UserError
from copysum.evaluation.evalset import Evalset
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.rouge import ROUGE
from copysum.evaluation.scores import Example, Judge, Scores, check_size, has_several, measure_all, signature
from copysum.progress import Progress
from copysum.settings import Language
from copysum.storage.files import read_json, read_jsonl, write_json
from stages.context import param, run


def stage(evalset: Path, folder: Path, metrics: Path) -> None:
    judge = None
    if model := param("evaluate").get("entailment"):
        from copysum.evaluation.entailment import Entailment

        judge = Entailment() if model is True else Entailment(model)
    main(evalset, folder, metrics, judge)


def main(evalset: Path, folder: Path, metrics: Path, judge: Judge | None = None) -> None:
    info = Evalset.load(evalset)
    read = _examples(evalset, folder, info.language)
    examples = Progress(read, f"Scoring {folder.name}", info.articles)
    ids, articles = measure_all(examples, info.language, judge=judge)
    signed = signature(info.language, len(ids), info.key, several=has_several(articles), judge=judge)
    scores = Scores(signed, ids, articles)
    scores.save(folder / "scores.json")
    means = scores.means() | {"loss": read_json(folder / "system.json").get("loss")}
    kept = {name: measure.stored_decimals for name, measure in MEASURES.items() if measure.in_metrics}
    decimals = dict.fromkeys([*ROUGE, "opening_rouge1"], 2) | kept | {"loss": 3}
    rounded = {name: round(mean, places) for name, places in decimals.items() if (mean := means.get(name)) is not None}
    write_json(metrics, {**rounded, "scored_on": info.key})


def _examples(evalset: Path, folder: Path, language: Language) -> Iterator[Example]:
    path = folder / "predictions.jsonl"
    for line, (article, found) in enumerate(zip_longest(read_jsonl(evalset / "articles.jsonl"), read_jsonl(path)), 1):
        if article is None or found is None or article["id"] != found["id"]:
            raise UserError(f"{path}, line {line}: not the articles of {evalset}; run `dvc repro` to predict again")
        references = article.get("references", ())
        example = Example(article["id"], found["prediction"], article["summary"], article["document"], references)
        check_size(example, language, f"{path}, line {line}")
        yield example


if __name__ == "__main__":
    run(stage)
