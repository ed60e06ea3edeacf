"""The first experiment on a corpus: a summarizer that suits it and that a laptop can train, and the reasons."""

import json
import math
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from statistics import fmean, median
from typing import Any

from copysum.advice.fitting import is_english, machine_gb
from copysum.advice.shape import Shape, percentile
from copysum.estimate.formulas import Corpus, cost_of, training
from copysum.estimate.rates import REFERENCE
from copysum.project.params import Params, parse_params
from copysum.settings import Language, Split
from copysum.storage.files import Record

MINUTES = 20  # of training on one core
FEWEST, MOST = 300, 20_000  # pairs to train on, where there are as many
FEWEST_FOR_BART = 30
WINDOW = 400  # words that CopyNet reads, and about as many as BART's 512 pieces hold
COPYING = 25  # percent of a summary's word pairs that stand in the document, below which extracts do badly
SHORT = 0.5  # a summary of less than this share of a sentence cannot be an extract
SYSTEMS = {
    "extractor": {"matrix.embedding": [], "systems": ["extractor"]},
    "bart": {"matrix.embedding": [], "systems": ["bart_base"]},
    "copynet": {"matrix.embedding": ["plain"], "systems": []},
}


@dataclass(frozen=True)
class Survey:
    """What the choice goes by."""

    shape: Shape
    language: Language
    sizes: dict[Split, int]
    is_whole: bool  # False if the corpus has more pairs than were counted
    memory_gb: float

    def size(self, split: Split, wanted: int) -> int | str:
        """As written to params.yaml. `all` would take the pairs that were not counted too."""
        return "all" if self.is_whole and wanted >= self.sizes[split] else min(wanted, self.sizes[split])

    def part(self, split: Split, wanted: int) -> str:
        size, total = self.size(split, wanted), self.sizes[split]
        return f"all {total:,}" if size == "all" else f"{size:,} of the {total:,}" if self.is_whole else f"{size:,}"


@dataclass(frozen=True)
class Choice:
    run: str  # the name of the model's folder
    settings: dict[str, Any]  # by dotted key of params.yaml
    reasons: list[str]


def choose(survey: Survey, shipped: Record) -> Choice:
    """`shipped` holds the values of the params.yaml that comes with copysum."""
    shape, corpus = survey.shape, Corpus(survey.sizes, survey.shape.documents, survey.shape.summaries)
    target = min(_up(1.5 * percentile(shape.summaries, 95), 16), 512)  # a word is about 1.3 of BART's pieces
    words = round(median(shape.summaries))
    sentences = max(1, round(words / shape.sentence))
    lead, first = f"lead{sentences}", f"first{words}"
    settings: dict[str, Any] = {
        "recipe": "tuned",
        "matrix.dataset": ["mine"],
        "matrix.encoder": ["bilstm"],
        "extra.dataset": [],
        "extra.system": [],
        "datasets.mine": {"train": "all", "validation": "all"},
        "baselines": [lead, first, "oracle"],
        f"methods.{lead}": {"kind": "lead", "sentences": sentences},
        f"methods.{first}": {"kind": "first", "words": words},
        "models.bart_base.clip": {"source": 512, "target": target, "select": True},
        "recipes.tuned.clip": {"source": WINDOW, "target": target, "select": True},
    }
    if shape.copied_pairs < COPYING or _is_short(shape):
        settings["recipes.tuned.decode.min_length"] = "80%"
    kind, why = _kind(survey, machine_gb(_params(shipped, settings | SYSTEMS["bart"]), corpus))
    settings |= SYSTEMS[kind]
    run = _params(shipped, settings).runs()[0]

    cost, (checked, scored) = cost_of(run, corpus), (50, 300) if kind == "bart" else (500, 1000)

    def minutes(pairs: int) -> float:
        return REFERENCE.seconds(training(cost, corpus.size("train", pairs), corpus.size("validation", checked))) / 60

    pairs = max((count for count in range(FEWEST, MOST + 1, 100) if minutes(count) <= MINUTES), default=FEWEST)
    settings["datasets.mine"] = {"train": survey.size("train", pairs), "validation": survey.size("validation", checked)}
    settings["evaluate.size"] = survey.size("validation", scored)

    lengths = {
        "extractor": "It chooses among all the sentences of a document.",
        "bart": f"It reads 512 pieces of a document (about 400 words), and writes up to {target}.",
        "copynet": f"It reads {WINDOW} words of a document, and takes its summaries' length from yours.",
    }[kind]
    if kind != "extractor" and (longer := fmean(length > WINDOW for length in shape.documents)):
        lengths += (
            f" {math.ceil(100 * longer)}% of your documents are longer, so an extractor selects the sentences that it "
            "reads. `copysum study selection` compares that with reading their start."
        )
    size = (
        f"It trains on {survey.part('train', pairs)} training pairs, in roughly {math.ceil(minutes(pairs))} min on "
        f"one core, and is scored on {survey.part('validation', scored)} validation pairs."
    )
    baselines = (
        f"It has to beat {lead} and {first}: the document's first sentences and words, at your summaries' length. "
        "The baseline oracle shows the most that copying sentences can reach."
    )
    return Choice(run.name, settings, [why, lengths, size, baselines])


def _params(shipped: Record, settings: dict[str, Any]) -> Params:
    values = json.loads(json.dumps(shipped))  # a copy in which no two entries share a section
    for dotted, value in settings.items():
        *path, key = dotted.split(".")
        reduce(getitem, path, values)[key] = value
    return parse_params(values)


def _kind(survey: Survey, bart_gb: int) -> tuple[str, str]:
    shape, pairs = survey.shape, survey.sizes["train"]
    extractor = "the extractor, which picks whole sentences and needs no download"
    if _is_short(shape):
        need = f"Your summaries are much shorter than a sentence of the documents ({shape.sentence:.0f} words)"
    elif shape.copied_pairs < COPYING:
        need = f"Your summaries reword their documents (under {COPYING}% of their word pairs are copied)"
    else:
        return "extractor", f"Your summaries copy much of their wording, so the summarizer is {extractor}."
    if not is_english(survey.language):
        obstacle = "it knows only English"
    elif survey.memory_gb < bart_gb:
        obstacle = f"it needs a machine with {bart_gb} GB of memory"
    elif pairs < FEWEST_FOR_BART:
        obstacle = f"{pairs} pairs are too few to fine-tune it"
    else:
        return "bart", f"{need}, so the summarizer is BART-base, which writes its own sentences (a 0.6 GB download)."
    kind, other = ("copynet", "CopyNet, which copies word by word") if _is_short(shape) else ("extractor", extractor)
    return kind, f"{need}. BART-base would suit them, but {obstacle}. So the summarizer is {other}."


def _is_short(shape: Shape) -> bool:
    return median(shape.summaries) < SHORT * shape.sentence


def _up(number: float, step: int) -> int:
    return math.ceil(number / step) * step
