"""The study `best`: the rungs of the ladder that fit the corpus and the machine, and the answer in a sentence."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from pathlib import Path

import psutil

from copysum.advice.ladder import LADDER, is_english
from copysum.errors import UserError, note
from copysum.estimate.inputs import sample_of
from copysum.project.following import duration
from copysum.project.machine import Machine
from copysum.project.results import find_kept
from copysum.project.study import Plan, plan_study
from copysum.report.analysis import analyse
from copysum.report.experiments import Experiment, Variant
from copysum.report.findings import answers, headline

NAME = "best"
MINUTES, MOST_MINUTES = 30, 120  # of training for a rung: as a rule, and at most on the smallest dataset
GPU_IN_CORES, MOST_CORES = 30, 4  # a rule of thumb, as in the ladder


def plan_best(root: Path, extra: Sequence[str], only: Sequence[str]) -> list[Plan]:
    """The experiments that fit, and those that the user asks for by name, each with its dataset."""
    plans = plan_study(root, NAME, extra)
    params, machine = plans[0].params, Machine.here()
    language, sample = params.corpora[params.corpus].language, sample_of(root, params)
    records = sample.tokenized(language)
    documents, summaries = ([len(record[key].split()) for record in records] for key in ("document", "summary"))
    speed = GPU_IN_CORES if machine.gpus else min(machine.cores, MOST_CORES)
    total, memory_gb = sample.sizes["train"], psutil.virtual_memory().total / 1e9

    # Of datasets that are as large, the workspace's own comes first: its runs may be in DVC's cache.
    is_given = any(re.match(r"\+*matrix(\.dataset)?=", override) for override in extra)
    names = params.matrix.dataset if is_given else [*params.matrix.dataset, *params.datasets]
    sizes = {name: total if (size := params.datasets[name].train) == "all" else min(size, total) for name in names}

    sized = cache(lambda dataset: plan_study(root, NAME, [*extra, f"matrix.dataset=[{dataset}]"]))
    fitting = []
    for plan in plans:
        if not (rung := LADDER.get(plan.label)) or not sizes:  # an experiment of the user's
            fitting.append(plan)
            continue
        minutes = {name: size * rung.seconds_a_pair(documents, summaries) / speed / 60 for name, size in sizes.items()}
        quick = [name for name in sizes if minutes[name] <= MINUTES]
        dataset = max(quick, key=sizes.__getitem__) if quick else min(sizes, key=sizes.__getitem__)
        problem = ""
        if not rung.suits(language):
            problem = "its model knows only English" if not is_english(language) else "it is for other languages"
        elif rung.memory_gb > memory_gb:
            problem = f"it needs a machine with {rung.memory_gb} GB of memory"
        elif minutes[dataset] > MOST_MINUTES:
            problem = f"it would train for roughly {duration(60 * minutes[dataset])} here"
        if problem and plan.label not in only:
            if rung.suits(language) or rung.languages == "English":
                note(f"{plan.label} is left out: {problem}.")
        elif is_given or [dataset] == plan.params.matrix.dataset:
            fitting.append(plan)
        else:
            fitting += [other for other in sized(dataset) if other.label == plan.label]
    if not fitting:
        raise UserError("no summarizer fits this machine: name one with --only, or add a smaller entry to `datasets`")
    return fitting


def answer(root: Path, plans: Sequence[Plan]) -> list[str]:
    """The best of the runs that results/best holds, and then any rival that may be as good."""
    merged = Experiment.merged(NAME, list(find_kept(root, NAME, plans).values()))
    section, *_ = analyse([merged], plans[0].params.report.measure)
    if not section.ranking:
        return ["No system is ranked, so none is the best."]
    close = [sentence for sentence in answers(section) if sentence.startswith("The interval of")]
    return [headline(section, _cost(root / "data" / "logs", section.ranking[0], section.evalset.articles)), *close]


def _cost(logs: Path, best: Variant, articles: int) -> str:
    """The times come from the stages' logs, as DVC's outputs must be the same on every run."""
    if best.kind != "trained":
        return "no training"
    run, pairs = best.runs[0].name, f"training on {best.train_pairs:,} pairs"
    training, predicting = (logged_seconds(logs, stage, run) for stage in ("train", "predict"))
    if training is None or predicting is None:
        return pairs
    return f"{duration(training)} of {pairs} and {predicting / articles:.2g} s a summary"


def logged_seconds(logs: Path, stage: str, run: str) -> float | None:
    """How long the stage took when it last ran to its end."""
    for path in (logs / f"{stage}{ending}@{run}.log" for ending in ("", "_system")):
        text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        marks = re.findall(r"(?m)^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (started|finished)\b", text)
        for (began, first), (ended, second) in reversed(list(pairwise(marks))):
            if (first, second) == ("started", "finished"):
                return max((datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds(), 1)
    return None
