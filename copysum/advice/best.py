"""The study `best`: the summarizers that fit the corpus and the machine, and the answer in a few sentences."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from pathlib import Path

import psutil

from copysum.advice.fitting import is_english, machine_gb
from copysum.errors import UserError, note
from copysum.estimate.formulas import Corpus, cost_of, training
from copysum.estimate.rates import Rates, nominal
from copysum.estimate.totals import corpus_of
from copysum.project.following import duration
from copysum.project.joining import joined
from copysum.project.machine import Machine
from copysum.project.params import Params
from copysum.project.results import find_kept
from copysum.project.study import Plan, plan_study
from copysum.report.analysis import analyse
from copysum.report.findings import headline, ties

NAME = "best"
MINUTES, MOST_MINUTES = 30, 120  # of training for an experiment: as a rule, and at most on the smallest dataset
ENGLISH_ONLY, NOT_FOR_ENGLISH = ("frozen", "encoder", "bart"), ("frozen_multilingual", "encoder_multilingual")
EXPERIMENTS = ("extractor", "copynet", *ENGLISH_ONLY, *NOT_FOR_ENGLISH)  # of studies/best.yaml


def plan_best(root: Path, extra: Sequence[str], only: Sequence[str]) -> list[Plan]:
    """The experiments that fit, and those that the user asks for by name, each with its dataset."""
    plans = plan_study(root, NAME, extra)
    params, machine = plans[0].params, Machine.here()
    english, corpus = is_english(params.corpora[params.corpus].language), corpus_of(root, params)
    rates, memory_gb = nominal(machine.cores, bool(machine.gpus)), psutil.virtual_memory().total / 1e9

    # Of datasets that are as large, the workspace's own comes first: its runs may be in DVC's cache.
    is_given = any(re.match(r"\+*matrix(\.dataset)?=", override) for override in extra)
    names = params.matrix.dataset if is_given else [*params.matrix.dataset, *params.datasets]
    sizes = {name: corpus.size("train", params.datasets[name].train) for name in names}

    sized = cache(lambda dataset: plan_study(root, NAME, [*extra, f"matrix.dataset=[{dataset}]"]))
    fitting = []
    for plan in plans:
        if plan.label not in EXPERIMENTS or not sizes:  # an experiment of the user's
            fitting.append(plan)
            continue
        if english and plan.label in NOT_FOR_ENGLISH and plan.label not in only:
            continue
        minutes = {name: _training_minutes(plan.params, name, corpus, rates) for name in sizes}
        quick = [name for name in sizes if minutes[name] <= MINUTES]
        dataset = max(quick, key=sizes.__getitem__) if quick else min(sizes, key=sizes.__getitem__)
        problem = ""
        if not english and plan.label in ENGLISH_ONLY:
            problem = "its model knows only English"
        elif (needed := machine_gb(plan.params, corpus)) > memory_gb:
            problem = f"it needs a machine with {needed} GB of memory"
        elif minutes[dataset] > MOST_MINUTES:
            problem = f"it would train for roughly {duration(60 * minutes[dataset])} here"
        if problem and plan.label not in only:
            note(f"{plan.label} is left out: {problem}.")
        elif is_given or [dataset] == plan.params.matrix.dataset:
            fitting.append(plan)
        else:
            fitting += [other for other in sized(dataset) if other.label == plan.label]
    if not fitting:
        raise UserError("no summarizer fits this machine: name one with --only, or add a smaller entry to `datasets`")
    return fitting


def _training_minutes(params: Params, dataset: str, corpus: Corpus, rates: Rates) -> float:
    """Of the dearest of the runs, if it had this dataset."""
    sizes = params.datasets[dataset]
    pairs, validation = corpus.size("train", sizes.train), corpus.size("validation", sizes.validation)
    costs = [cost_of(run, corpus) for run in params.runs()]
    return max(rates.seconds(training(cost, pairs, validation)) for cost in costs) / 60


def answer(root: Path, plans: Sequence[Plan]) -> list[str]:
    """The report's best system, how true and how dear it is, and any rival that may be as good."""
    section, *_ = analyse(joined(NAME, plans, find_kept(root, NAME, plans)), plans[0].params.report.measure)
    if not (best := section.best):
        return [headline(section)]
    cost = f"training on {best.train_pairs:,} pairs" if best.train_pairs else "no training"
    runs = {run.name: run for plan in plans for run in plan.params.runs() if run.role == "trained"}
    if run := runs.get(best.runs[0].name):
        # The times come from the stages' logs, as DVC's outputs must be the same on every run.
        learning, writing = (logged_seconds(root / "data" / "logs" / f"{stage}.log") for stage in run.stages[:2])
        if learning and writing:
            cost = f"{duration(learning)} of {cost}, and {writing / section.evalset.articles:.2g} s a summary"
    support = "" if (mean := best.means.get("support")) is None else f" has a support of {mean:.1f} out of 100, and"
    return [f"The best system, {best.title},{support} took {cost}.", *filter(None, [ties(section)])]


def logged_seconds(log: Path) -> float:
    """How long the stage took when it last ran to its end, or 0 if it never did."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    marks = re.findall(r"(?m)^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (started|finished)\b", text)
    for (began, first), (ended, second) in reversed(list(pairwise(marks))):
        if (first, second) == ("started", "finished"):
            return max((datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds(), 1)
    return 0
