"""How well each measure tells the summaries that people judged faithful from those that they did not.

    python -m benchmarks.measures FOLDER [--model NAME | --no-entailment] [--limit N]

FOLDER holds a JSON Lines file for each judged set, or is one such file. A record has `document`, `prediction` and
`label`, which is 1 for faithful and 0 for not. The figure is the AUC, with its 95% bootstrap interval: how often a
faithful summary scores higher than an unfaithful one. 0.5 is chance.
"""

import argparse
import random
import re
from pathlib import Path

import numpy as np

from copysum.corpus.fields import DOCUMENT
from copysum.corpus.reader import read_file
from copysum.errors import UserError, exit_on_user_error
from copysum.evaluation.evaluate import Example, measure_all, start_scorers
from copysum.evaluation.interface import Scorer
from copysum.evaluation.measures import DEFAULT_NLI
from copysum.evaluation.uncertainty import LEVEL, RESAMPLES, SEED
from copysum.progress import Progress

JSON_LINES = re.compile(r"\.jsonl?(\.\w+)?$")


def auc(faithful: np.ndarray, unfaithful: np.ndarray) -> float:
    """The share of pairs in which the faithful summary scores higher. A tie counts half."""
    ordered = np.sort(unfaithful)
    below = np.searchsorted(ordered, faithful, "left") + np.searchsorted(ordered, faithful, "right")
    return float(below.mean() / 2 / len(ordered))


def cell(values: np.ndarray, labels: np.ndarray) -> str:
    groups, generator = (values[labels], values[~labels]), np.random.default_rng(SEED)
    drawn = [auc(*(generator.choice(group, len(group)) for group in groups)) for _ in range(RESAMPLES)]
    low, high = np.quantile(drawn, [LEVEL / 2, 1 - LEVEL / 2])
    return f"{auc(*groups):.3f} ({low:.2f} to {high:.2f})"


def read_judged(path: Path, limit: int | None = None) -> tuple[list[Example], np.ndarray]:
    """The examples and their labels. The document stands as the reference too, so that ROUGE is taken against it."""
    judged = []
    for entry in read_file(path, [DOCUMENT]):
        match entry.row:
            case {"prediction": str(prediction), "document": str(document), "label": label} if label in (0, 1):
                judged.append((Example("", prediction, document, document), label == 1))
            case _:
                raise UserError(
                    f"{entry.where}: expected the texts `document` and `prediction`, and a `label` of 0 or 1"
                )
    if limit and limit < len(judged):
        judged = random.Random(SEED).sample(judged, limit)
    if len({label for _, label in judged}) < 2:
        raise UserError(f"{path}: needs both faithful and unfaithful summaries")
    return [example for example, _ in judged], np.array([label for _, label in judged])


def measured(examples: list[Example], language: str, scorers: dict[str, Scorer]) -> dict[str, np.ndarray]:
    """Each measure's values, turned so that higher means more faithful."""
    found = measure_all(Progress(examples, "Scoring"), language, scorers, raw=True).articles
    columns = {"ROUGE-2 F1": found["rouge2"], "ROUGE-2 precision": found["rouge2_precision"]}
    columns |= {"not spliced": -found["splice_rate"], "support": found["support"]}
    return columns | ({"entailment": found["entailment"]} if "entailment" in found else {})


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=DEFAULT_NLI, help="the NLI model (default: %(default)s)")
    parser.add_argument("--no-entailment", action="store_true", help="leave out the NLI model, which takes longest")
    parser.add_argument("--limit", type=int, help="take a fixed random sample of each set")
    parser.add_argument("--language", default="en")
    options = parser.parse_args(arguments)
    paths = [options.folder] if options.folder.is_file() else sorted(options.folder.iterdir())
    sets = {path: read_judged(path, options.limit) for path in paths if JSON_LINES.search(path.name)}
    if not sets:
        raise UserError(f"{options.folder}: holds no .jsonl files")
    scorers = start_scorers({"entailment": not options.no_entailment and options.model})
    if "entailment" in scorers:
        print(f"entailment: {options.model}\n")
    for number, (path, (examples, labels)) in enumerate(sets.items()):
        columns = measured(examples, options.language, scorers)
        if number == 0:
            print(f"| set | summaries | faithful | {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) + 2)}")
        cells = " | ".join(cell(values, labels) for values in columns.values())
        print(f"| {JSON_LINES.sub('', path.name)} | {len(labels):,} | {labels.sum():,} | {cells} |", flush=True)


if __name__ == "__main__":
    with exit_on_user_error():
        main()
