"""The runs of an experiment, read into memory, and the rows of the report that they make."""

import csv
import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from itertools import islice, product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from copysum.errors import UserError
from copysum.evaluation.evalset import Evalset
from copysum.evaluation.scores import Scores
from copysum.report.marks import find_names
from copysum.report.published import Published, published
from copysum.report.settings import MAX_SAMPLES, local_name
from copysum.storage.files import Record, read_json, read_jsonl
from copysum.systems.contamination import trained_on
from copysum.systems.system import Run

_READ_FOR_NAMES = 2_000  # articles
ROUGES = ("rouge1", "rouge2", "rougeLsum")  # those that papers print
FAITHFULNESS = ("support", "entailment")


def run_names(
    matrix: Mapping[str, Sequence[Any]],
    baselines: Sequence[str],
    references: Sequence[str],
    systems: Sequence[str] = (),
) -> list[str]:
    """The names that DVC gives the runs: trained ones, then references, then baselines."""
    trained = [*product(*(matrix[axis] for axis in ("dataset", "encoder", "embedding", "seed")))]
    trained += product(matrix["dataset"], systems, matrix["seed"])
    return ["-".join(map(str, parts)) for parts in (*trained, *product(matrix["dataset"], references))] + [*baselines]


@dataclass(frozen=True)
class ScoredRun:
    name: str
    system: Record
    scores: Scores
    curve: list[dict[str, str]]
    predictions: dict[str, str]  # of the sample articles, by id
    params: Record | None = None  # of its experiment, as params.yaml has them
    raw_predictions: dict[str, str] = field(default_factory=dict)  # as written, where the system kept that

    @cached_property
    def about(self) -> Run:
        run, params = Run.of(self.system, self.name), self.params or {}
        chosen = params.get("methods", {}).get(self.name, {}).get("unranked") is not None
        if run.unranked or chosen or run.factors.get("pretrained") == "False":
            return run
        # The stages know a user's copy of a public corpus only as `local`.
        model = run.factors.get("model") or run.factors.get("file", "")
        return run.model_copy(update={"unranked": trained_on(model, local_name(params))})

    @classmethod
    def load(cls, folder: Path, evalset: Evalset, samples: set[str], params: Record | None = None) -> "ScoredRun":
        def needed(name: str) -> Path:
            if not (folder / name).is_file():
                raise UserError(f"run {folder.name} has no {name} in {folder}: run `dvc repro` to make it")
            return folder / name

        read = read_jsonl(needed("predictions.jsonl")) if samples else []
        records = {record["id"]: record for record in read if record["id"] in samples}
        predictions = {key: record["prediction"] for key, record in records.items()}
        raw = {key: record["raw_prediction"] for key, record in records.items() if "raw_prediction" in record}
        system, scores = read_json(needed("system.json")), Scores.load(needed("scores.json"))
        if not scores.signature.endswith(f"|set:{evalset.key}") or predictions.keys() != samples:
            raise UserError(f"run {folder.name} was scored on other articles than {evalset.key}: run `dvc repro`")
        trained = Run.of(system, folder.name).role == "trained"
        lines = needed("curve.csv").read_text(encoding="utf-8").splitlines() if trained else []
        return cls(folder.name, system, scores, list(csv.DictReader(lines)), predictions, params, raw)


@dataclass(frozen=True)
class Experiment:
    label: str
    recipe: str
    evalset: Evalset
    runs: list[ScoredRun]
    samples: list[Record]
    proper_names: frozenset[str]

    @classmethod
    def load(
        cls,
        label: str,
        recipe: str,
        names: Sequence[str],
        runs: Path,
        evalset: Path,
        texts: bool = True,
        params: Record | None = None,
    ) -> "Experiment":
        """Without `texts` it reads neither articles nor predictions, and has no samples."""
        info, articles = Evalset.load(evalset), evalset / "articles.jsonl"
        # The samples go by the ids alone, so that no score has a say in which articles are shown.
        read = read_jsonl(articles) if texts else []
        samples = heapq.nsmallest(MAX_SAMPLES, read, key=lambda article: sha256(article["id"].encode()).digest())
        loaded = [ScoredRun.load(runs / name, info, {article["id"] for article in samples}, params) for name in names]
        documents = (article["document"] for article in islice(read_jsonl(articles), _READ_FOR_NAMES if texts else 0))
        return cls(label, recipe, info, loaded, samples, find_names(documents))

    @staticmethod
    def merged(label: str, parts: Sequence["Experiment"]) -> "Experiment":
        """Experiments that differ only in which runs they hold, as one. A run that several hold counts once."""
        for part in parts:
            if part.evalset.key != parts[0].evalset.key:
                raise UserError(
                    f"{parts[0].label} and {part.label} were scored on different articles "
                    f"({parts[0].evalset.key}, {part.evalset.key}): run both on one copy of the corpus"
                )
        runs = {run.name: run for part in parts for run in part.runs}
        return replace(with_texts(parts), label=label, runs=list(runs.values()))


def with_texts(experiments: Sequence[Experiment]) -> Experiment:
    """The first that has sample articles, or else the first."""
    return max(experiments, key=lambda experiment: bool(experiment.samples))


@dataclass(eq=False)
class Variant:
    """A row of the report: the runs of an experiment that differ only in their seed."""

    experiment: Experiment
    name: str  # mini-bilstm-bert, lead3
    runs: list[ScoredRun]
    prefix: str = ""  # the experiment's label, where the name alone would be ambiguous

    @property
    def title(self) -> str:
        return self.marked(self.prefix + self.name)

    @property
    def series(self) -> str:
        """Its name in a figure's legend."""
        return self.marked(self.about.series)

    def marked(self, name: str) -> str:
        return f"{name} (unranked)" if self.about.unranked else name

    @property
    def about(self) -> Run:
        return self.runs[0].about

    @property
    def kind(self) -> str:
        return self.about.role

    def setting(self, key: str) -> str:
        """Its dataset or one of its factors; empty where it has none."""
        return {"dataset": self.about.dataset, **self.about.factors}.get(key, "")

    @property
    def params(self) -> Record | None:
        return self.runs[0].params

    @property
    def train_pairs(self) -> int | None:
        return self.about.train_pairs

    @property
    def group(self) -> str:
        """The title of its panel in a figure."""
        return f"{self.prefix}{self.about.dataset}-{self.about.family}"

    @property
    def published(self) -> Published | None:
        recipe = None if self.kind == "baseline" else self.experiment.recipe
        return published(self.name, recipe, self.experiment.evalset, self.params)

    def has(self, measure: str) -> bool:
        """Whether each seed has it for every article. Scores from an earlier release lack the later measures."""
        return all(measure in run.scores.articles for run in self.runs) and not np.isnan(self.articles(measure)).any()

    def articles(self, measure: str) -> np.ndarray:
        """Each article's score, averaged over the seeds."""
        return np.mean([run.scores.articles[measure] for run in self.runs], axis=0)

    def seeds(self, measure: str) -> list[float]:
        """Each seed's mean."""
        return [value for means in self._means if (value := means.get(measure)) is not None]

    def means(self) -> dict[str, float]:
        return {name: self.score(name) for name in self._means[0] if self.seeds(name)}

    def mean(self, measure: str) -> float | None:
        return fmean(values) if (values := self.seeds(measure)) else None

    def score(self, measure: str) -> float:
        """The mean of a measure that every system has."""
        return fmean(self.seeds(measure))

    def spread(self, measure: str) -> float | None:
        return stdev(values) if len(values := self.seeds(measure)) > 1 else None

    @cached_property
    def _means(self) -> list[dict[str, float | None]]:
        return [run.scores.means() | {"loss": run.about.loss} for run in self.runs]


def variants(experiments: list[Experiment], labelled: bool) -> list[Variant]:
    """The rows of experiments that share their articles. A baseline that they all scored alike stands once, last."""
    systems: list[Variant] = []
    baselines: list[Variant] = []
    for experiment in experiments:
        seeds = defaultdict(list)
        for run in experiment.runs:
            seeds[run.about.variant].append(run)
        for name, runs in seeds.items():
            variant = Variant(experiment, name, runs, f"{experiment.label}: " if labelled else "")
            namesakes = [other for other in baselines if other.name == name]
            if variant.kind != "baseline":
                systems.append(variant)
            elif not any(np.array_equal(other.articles("rouge1"), variant.articles("rouge1")) for other in namesakes):
                baselines.append(variant if namesakes else Variant(experiment, name, runs))
    return systems + baselines
