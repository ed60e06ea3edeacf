"""The first experiment on a corpus: a summarizer that suits it and that a laptop can train, and the reasons."""

import math
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from copysum.advice.ladder import LADDER, is_english
from copysum.advice.survey import Shape, percentile
from copysum.settings import Language, Split

MINUTES = 20  # of training on one core
FEWEST, MOST = 300, 20_000  # pairs to train on, where there are as many
FEWEST_FOR_BART = 30
COPYING = 25  # percent of a summary's word pairs that stand in the document, below which extracts do badly
SHORT = 0.5  # a summary of less than this share of a sentence cannot be an extract


@dataclass(frozen=True)
class Choice:
    rung: str  # a key of LADDER
    run: str  # the name of the model's folder
    settings: dict[str, Any]  # by dotted key of params.yaml
    reasons: list[str]


def choose(shape: Shape, sizes: dict[Split, int], language: Language, memory_gb: float) -> Choice:
    rung, why = _kind(shape, sizes["train"], language, memory_gb)
    cost, name = LADDER[rung], {"extractor": "extractor", "bart": "bart_base", "copynet": "bilstm-plain"}[rung]
    settings: dict[str, Any] = {
        "recipe": "tuned",
        "matrix.dataset": ["mine"],
        "matrix.encoder": ["bilstm"],
        "matrix.embedding": ["plain"] if rung == "copynet" else [],
        "systems": [] if rung == "copynet" else [name],
    }
    source = min(max(_up(percentile(shape.reach, 90), 100), LADDER["extractor"].reads), 3000)
    target = min(_up(1.5 * percentile(shape.summaries, 95), 16), 512)  # a word is about 1.3 of BART's pieces
    settings |= {"models.extractor.source": source, "models.bart_base.clip": {"source": 512, "target": target}}
    settings["recipes.tuned.clip"] = {"source": 400, "target": target}
    if shape.copied_pairs < COPYING or _is_short(shape):
        settings["recipes.tuned.decode.min_length"] = "80%"
    lengths = {
        "extractor": f"It chooses among the sentences that start in the first {source:,} words of a document.",
        "bart": f"It reads 512 pieces of a document (about 400 words), and writes up to {target}.",
        "copynet": "It reads the first 400 words of a document, and takes its summaries' length from yours.",
    }[rung]

    seconds = (replace(cost, reads=source) if rung == "extractor" else cost).seconds_a_pair(
        shape.documents, shape.summaries
    )
    pairs = min(max(int(60 * MINUTES / seconds) // 100 * 100, FEWEST), MOST)
    checked, scored = (50, 300) if rung == "bart" else (500, 1000)
    held_out = sizes["validation"]
    settings["datasets.mine"] = {"train": _size(pairs, sizes["train"]), "validation": _size(checked, held_out)}
    settings["evaluate.size"] = _size(scored, held_out)
    minutes = math.ceil(min(pairs, sizes["train"]) * seconds / 60)
    size = (
        f"It trains on {_part(pairs, sizes['train'])} training pairs, in roughly {minutes} min on one core, "
        f"and is scored on {_part(scored, held_out)} validation pairs."
    )

    words = round(median(shape.summaries))
    sentences = max(1, round(words / shape.sentence))
    lead, first = f"lead{sentences}", f"first{words}"
    settings["baselines"] = [lead, first, "oracle"]
    settings[f"methods.{lead}"] = {"kind": "lead", "sentences": sentences}
    settings[f"methods.{first}"] = {"kind": "first", "words": words}
    baselines = (
        f"It has to beat {lead} and {first}: the document's first sentences and words, at your summaries' length. "
        "The baseline oracle shows the most that copying sentences can reach."
    )
    return Choice(rung, f"mine-{name}-1", settings, [why, lengths, size, baselines])


def _kind(shape: Shape, pairs: int, language: Language, memory_gb: float) -> tuple[str, str]:
    extractor = "the extractor, which picks whole sentences and needs no download"
    if _is_short(shape):
        need = f"Your summaries are much shorter than a sentence of the documents ({shape.sentence:.0f} words)"
    elif shape.copied_pairs < COPYING:
        need = f"Your summaries reword their documents (under {COPYING}% of their word pairs are copied)"
    else:
        return "extractor", f"Your summaries copy much of their wording, so the summarizer is {extractor}."
    if not is_english(language):
        obstacle = "it knows only English"
    elif memory_gb < LADDER["bart"].memory_gb:
        obstacle = f"it needs a machine with {LADDER['bart'].memory_gb} GB of memory"
    elif pairs < FEWEST_FOR_BART:
        obstacle = f"{pairs} pairs are too few to fine-tune it"
    else:
        return "bart", f"{need}, so the summarizer is BART-base, which writes its own sentences (a 0.6 GB download)."
    rung, other = ("copynet", "CopyNet, which copies word by word") if _is_short(shape) else ("extractor", extractor)
    return rung, f"{need}. BART-base would suit them, but {obstacle}. So the summarizer is {other}."


def _is_short(shape: Shape) -> bool:
    return median(shape.summaries) < SHORT * shape.sentence


def _up(number: float, step: int) -> int:
    return math.ceil(number / step) * step


def _size(wanted: int, total: int) -> int | str:
    return wanted if wanted < total else "all"


def _part(wanted: int, total: int) -> str:
    return f"{wanted:,} of the" if wanted < total else f"all {total:,}"
