"""A study's work, piece by piece: the measured rates times its sizes, less what DVC would restore."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from copysum.errors import note
from copysum.estimate.cached import restorable
from copysum.estimate.inputs import missing_downloads, sample_of
from copysum.estimate.measured import Job, Measured, probe
from copysum.evaluation.evaluate import Example, measure_all
from copysum.evaluation.measures import DEFAULT_NLI
from copysum.hub.finding import check_hub_model
from copysum.project.following import stage_names
from copysum.project.jobs import find_jobs, shares_of
from copysum.project.params import Params
from copysum.project.study import Plan, applied, inputs_of
from copysum.storage.files import Record, fingerprint, json_line
from copysum.training.settings import TrainSettings

# The share of its epochs that training with `patience` is taken to run: within a factor of 1.5 of half, and of all.
EARLY_STOP = 0.75
GREEDY = 0.5  # of a search's time, for the curves' quick summaries
# What does not grow with the data, in units of the time that Python takes here to import DVC and check the params.
STAGE, SCORE, RESTORE, EXPERIMENT, REPORT = 0.6, 2.0, 0.15, 3.0, 5.0


class Piece(NamedTuple):
    """Work that is done once, however many experiments need it."""

    run: str  # empty for what the runs share
    seconds: float
    disk: float = 0
    memory: int = 0
    gpu_memory: int = 0


class Wanted(NamedTuple):
    """A run of an experiment."""

    name: str
    catalogue: Any  # as in `Job`
    settings: Record
    dataset: str = ""
    train: TrainSettings | None = None


@dataclass
class Estimate:
    jobs: int
    downloads: dict[str, int | None]
    pieces: dict[str, Piece] = field(default_factory=dict)  # by a hash of all that decides them
    cached: list[str] = field(default_factory=list)  # runs
    remarks: list[str] = field(default_factory=list)

    def of_runs(self) -> dict[str, list[Piece]]:
        runs: dict[str, list[Piece]] = {}
        for piece in self.pieces.values():
            runs.setdefault(piece.run, []).append(piece)
        return runs

    @property
    def seconds(self) -> float:
        """Each run goes to the job that is free first."""
        ends, totals = [0.0] * self.jobs, {run: sum(p.seconds for p in own) for run, own in self.of_runs().items()}
        shared = totals.pop("", 0)
        for seconds in totals.values():
            ends[ends.index(min(ends))] += seconds
        return shared + max(ends)

    @property
    def memory(self) -> int:
        return sum(sorted(max(piece.memory for piece in own) for own in self.of_runs().values())[-self.jobs :])

    @property
    def disk(self) -> float:
        return sum(piece.disk for piece in self.pieces.values()) + sum(filter(None, self.downloads.values()))


@dataclass(frozen=True)
class Corpus:
    sizes: dict[Any, int]
    records: list[Record]
    reading: float  # seconds in all
    tokenizing: float  # seconds a pair
    scoring: float  # seconds an article

    def size(self, split: str, wanted: int | str) -> int:
        return self.sizes[split] if isinstance(wanted, str) else min(wanted, self.sizes[split])


def estimate_plans(root: Path, plans: Sequence[Plan], jobs: int | None = None, cpu_time: bool = False) -> Estimate:
    """With `cpu_time`, in CPU seconds, which other work on the machine does not change. That suits one job."""
    for model in inputs_of(plans)[1]:
        check_hub_model(*model)
    runs = len(find_jobs(plans))
    shares = shares_of(plans, runs, jobs) if runs > 1 and jobs != 1 else []
    found = Estimate(max(len(shares), 1), {})
    estimator = _Estimator(root, found, shares[0] if shares[1:] else {}, cpu_time)
    for plan in plans:
        estimator.add(plan)
    found.downloads = missing_downloads(root, plans)
    found.remarks = list(dict.fromkeys(found.remarks))
    return found


class _Estimator:
    def __init__(self, root: Path, found: Estimate, variables: dict[str, str], cpu_time: bool) -> None:
        self.root, self.found, self.variables, self.cpu_time = root, found, variables, cpu_time
        self.corpora: dict[str, Corpus] = {}
        self.probes: dict[str, Measured] = {}
        began = self.clock()
        subprocess.run([sys.executable, "-c", "import dvc.repo.experiments.run, stages.check"], cwd=root, check=False)
        self.unit = self.clock() - began
        self.put(Piece("", REPORT * self.unit), "report")

    def clock(self) -> float:
        return sum(os.times()[:4]) if self.cpu_time else time.monotonic()

    def put(self, piece: Piece, *key: Any) -> None:
        self.found.pieces.setdefault(fingerprint(*key), piece)

    def add(self, plan: Plan) -> None:
        params, values = plan.params, applied(self.root, plan.overrides)
        kept, stages = restorable(self.root, values), stage_names(self.root, values)
        passes = 1 if self.found.jobs == 1 else 3  # the shared stages and each job are experiments too
        self.put(Piece("", (passes * (EXPERIMENT + RESTORE * len(stages)) + REPORT) * self.unit), plan.name)
        if params.references:
            self.found.remarks.append("The runs of AllenNLP are not counted.")
        if params.distributed.processes * params.distributed.machines > 1:
            self.found.remarks.append("Training is counted as if one process did it, so it should take less.")
        for run in _runs(params, values):
            title = f"{plan.label}: {run.name}" if plan.label else run.name
            if f"data/runs/{run.name}/scores.json" in kept:
                self.found.cached.append(title)
                continue
            self.add_corpus(params, values, kept)
            self.add_run(params, values, kept, title, run)

    def corpus(self, params: Params) -> Corpus:
        if (key := _source(params)) not in self.corpora:
            language, began = params.corpora[params.corpus].language, self.clock()
            sample = sample_of(self.root, params)
            reading = self.clock() - began
            records = sample.tokenized(language)  # the first time pays for the imports
            began = self.clock()
            sample.tokenized(language)
            tokenizing = (self.clock() - began) / len(records)
            examples = [Example(r["id"], r["summary"], r["summary"], r["document"]) for r in records[:50]]
            began = self.clock()
            measure_all(examples, language)
            self.corpora[key] = Corpus(
                sample.sizes, records, reading, tokenizing, (self.clock() - began) / len(examples)
            )
        return self.corpora[key]

    def add_corpus(self, params: Params, values: Record, kept: set[str]) -> None:
        corpus, source = self.corpus(params), _source(params)
        pairs, size = sum(corpus.sizes.values()), fmean(len(json_line(record).encode()) for record in corpus.records)
        if "data/tokenized/info.json" not in kept:
            seconds = corpus.reading + corpus.tokenizing * pairs + (STAGE + SCORE) * self.unit
            self.put(Piece("", seconds, 2 * 1.5 * size * pairs), source)  # in DVC's cache and an experiment's copy
        small = {"data/vocabulary.json": params.recipe, "data/evalset/info.json": values["evaluate"]}
        small |= {f"data/subsets/{name}/info.json": params.pick for name in params.matrix.dataset}
        small |= {f"data/vectors/{name}.safetensors": params.recipe for name in params.matrix.embedding}
        small |= {f"data/systems/{name}/train.json": None for name in params.systems}
        for path in small.keys() - kept:
            self.put(Piece("", STAGE * self.unit), source, path, small[path])

    def add_run(self, params: Params, values: Record, kept: set[str], title: str, wanted: Wanted) -> None:
        run, catalogue, settings, dataset, train = wanted
        corpus, source = self.corpus(params), _source(params)
        articles = corpus.size(params.evaluate.split, params.evaluate.size)
        sizes = [corpus.size(split, size) for split, size in params.datasets[dataset]] if dataset else [1, 1]
        scoring = SCORE * self.unit + articles * corpus.scoring
        if nli := params.evaluate.entailment:
            judge = self.measure(params, "entailment", "entailment", {"model": DEFAULT_NLI if nli is True else nli})
            scoring += judge.start + articles * judge.summary
        whole = (
            source,
            run,
            settings,
            values["evaluate"],
            values["datasets"].get(dataset),
            params.pick,
            params.precision,
        )
        if f"data/runs/{run}/predictions.jsonl" in kept:
            return self.put(Piece(title, scoring), *whole)
        if not train and "model" not in settings:  # it follows a rule
            return self.put(Piece("", scoring + STAGE * self.unit + articles * corpus.scoring), *whole)
        if catalogue == "recipes" and self.lacks_elmo(params, settings):
            return self.found.remarks.append(
                f"{title} is not counted, as ELMo cannot be timed before it is downloaded."
            )

        rates = self.measure(params, title, catalogue, settings, sizes[0], articles)
        memory = rates.memory, rates.gpu_memory
        self.put(Piece(title, scoring + rates.start + articles * (rates.summary + rates.loss), 0, *memory), *whole)
        if dataset and f"models/{run}/config.json" not in kept:
            learning = source, run, _without_decode(settings), *whole[4:]
            seconds = rates.start + (self.training(rates, train, *sizes) if train else 0)
            self.put(Piece(title, seconds, 2 * rates.model_bytes, *memory), *learning)
            if rates.embed and f"data/embedded/{dataset}-{settings['name']}.json" not in kept:
                piece = Piece("", rates.start + sum(sizes) * rates.embed, sum(sizes) * rates.vector_bytes)
                self.put(piece, source, settings["embedding"], settings["recipe"]["clip"], *whole[4:])
        return None

    def training(self, rates: Measured, train: TrainSettings, pairs: int, validation: int) -> float:
        epochs: float = train.epochs
        if train.patience and train.patience + 1 < train.epochs:
            epochs = max(EARLY_STOP * train.epochs, train.patience + 1)
            self.found.remarks.append(f"Training that may stop early is counted with {EARLY_STOP:.0%} of its epochs.")
        checking = validation * rates.first_epoch / 3 + min(validation, train.rouge_sample) * GREEDY * rates.summary
        return pairs * (rates.first_epoch + (epochs - 1) * rates.later_epoch) + epochs * checking

    def lacks_elmo(self, params: Params, settings: Record) -> bool:
        contextual = params.embeddings[settings["name"]].contextual
        elmo = None if settings["elmo"] else contextual and contextual.elmo
        return bool(elmo and not elmo.weights.path(self.root / "data" / "downloads").exists())

    def measure(
        self, params: Params, title: str, catalogue: Any, settings: Record, train: int = 1, articles: int = 1
    ) -> Measured:
        """Runs that differ only in their seed or their dataset have the same rates."""
        if (key := fingerprint(_source(params), catalogue, settings, params.precision)) not in self.probes:
            corpus, language = self.corpus(params), params.corpora[params.corpus].language
            note(f"Timing a few steps of {title}")
            job = Job(
                catalogue=catalogue,
                settings=settings,
                language=language,
                precision=params.precision,
                records=corpus.records,
                corpus=corpus.sizes["train"],
                train=train,
                articles=articles,
                cpu_time=self.cpu_time,
            )
            self.probes[key] = probe(self.root, title, job, self.variables)
        return self.probes[key]


def _runs(params: Params, values: Record) -> Iterator[Wanted]:
    matrix, elmo = params.matrix, params.local.given().get("elmo")
    for dataset, encoder, name, seed in product(matrix.dataset, matrix.encoder, matrix.embedding, matrix.seed):
        settings = {"recipe": values["recipes"][params.recipe], "embedding": values["embeddings"][name]}
        settings |= {"encoder": encoder, "name": name, "elmo": elmo and str(elmo)}
        yield Wanted(
            f"{dataset}-{encoder}-{name}-{seed}", "recipes", settings, dataset, params.recipes[params.recipe].train
        )
    for dataset, name, seed in product(matrix.dataset, params.systems, matrix.seed):
        train = getattr(params.models[name], "train", None) if getattr(params.models[name], "learns", True) else None
        yield Wanted(f"{dataset}-{name}-{seed}", "models", values["models"][name], dataset, train)
    for name in params.baselines:
        yield Wanted(name, "methods", values["methods"][name])


def _source(params: Params) -> str:
    return fingerprint(params.corpora[params.corpus].model_dump(mode="json"), params.local.corpus)


def _without_decode(settings: Record) -> Record:
    inner = {key: _without_decode(value) for key, value in settings.items() if key == "recipe"}
    return {key: value for key, value in settings.items() if key != "decode"} | inner
