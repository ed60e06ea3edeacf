"""A row of the report: the runs that differ only in their seed."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

import numpy as np

from copysum.report.experiment import Experiment, Run
from copysum.report.published import Published, published

PLAIN = "plain"
TITLES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeLsum": "ROUGE-Lsum"}


@dataclass(eq=False)
class Variant:
    experiment: Experiment
    name: str  # mini-bilstm-bert, lead3
    runs: list[Run]
    prefix: str = ""  # the experiment's label, where the name alone would be ambiguous

    @property
    def title(self) -> str:
        return self.prefix + self.name

    @property
    def kind(self) -> str:
        return self.runs[0].system["kind"]

    def setting(self, key: str) -> str:
        """Its dataset, encoder or embedding; empty where it has none."""
        return self.runs[0].system.get(key, "")

    @property
    def train_pairs(self) -> int | None:
        return self.runs[0].system.get("train_pairs")

    @property
    def group(self) -> str:
        """What it shares with its `plain` twin."""
        return f"{self.prefix}{self.setting('dataset')}-{self.setting('encoder')}"

    @property
    def published(self) -> Published | None:
        return published(
            self.name, None if self.kind == "baseline" else self.experiment.recipe, self.experiment.evalset
        )

    def articles(self, measure: str) -> np.ndarray:
        """Each article's score, averaged over the seeds."""
        return np.mean([run.scores.articles[measure] for run in self.runs], axis=0)

    def seeds(self, measure: str) -> list[float]:
        """Each seed's mean."""
        return [value for means in self._means if (value := means.get(measure)) is not None]

    def mean(self, measure: str) -> float | None:
        return fmean(values) if (values := self.seeds(measure)) else None

    def score(self, measure: str) -> float:
        """The mean of a measure that every system has."""
        return fmean(self.seeds(measure))

    def spread(self, measure: str) -> float | None:
        return stdev(values) if len(values := self.seeds(measure)) > 1 else None

    @cached_property
    def _means(self) -> list[dict[str, float | None]]:
        return [run.scores.means() | {"loss": run.system.get("loss")} for run in self.runs]


def variants(experiments: list[Experiment], labelled: bool) -> list[Variant]:
    """The rows of experiments that share their articles. A baseline that they all scored alike stands once, last."""
    systems: list[Variant] = []
    baselines: list[Variant] = []
    for experiment in experiments:
        seeds = defaultdict(list)
        for run in experiment.runs:
            seeds[run.name.rpartition("-")[0] if run.system["kind"] == "trained" else run.name].append(run)
        for name, runs in seeds.items():
            variant = Variant(experiment, name, runs, f"{experiment.label}: " if labelled else "")
            namesakes = [other for other in baselines if other.name == name]
            if variant.kind != "baseline":
                systems.append(variant)
            elif not any(np.array_equal(other.articles("rouge1"), variant.articles("rouge1")) for other in namesakes):
                baselines.append(variant if namesakes else Variant(experiment, name, runs))
    return systems + baselines
