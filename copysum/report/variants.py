"""The rows of the report. A row is one system: the runs that differ only in their seed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import get_args

import numpy as np

from copysum.evaluation.scores import LOSS
from copysum.report.experiments import Experiment, ScoredRun
from copysum.report.published import Published, published
from copysum.systems.runs import Run, Rung

FROM_SCRATCH, *_PRETRAINED = get_args(Rung)
RUNGS = (FROM_SCRATCH, "pretrained", *_PRETRAINED)  # release 0.1.0 did not record what kind of pretraining a run had
# A copier has at least this percent of its words from the article. Only its words tell what an outside system is.
_COPIES, _OUTSIDE_COPIES = 90, 99


@dataclass(eq=False)
class Variant:
    experiment: Experiment
    name: str  # mini-bilstm-bert, lead3
    runs: list[ScoredRun]
    prefix: str = ""  # the experiment's label, in a report on several
    origin: str = ""  # where it is from, if its experiment holds another system of this name

    @property
    def title(self) -> str:
        notes = ", ".join(filter(None, [self.origin, self.excluded]))
        return f"{self.prefix}{self.name} ({notes})" if notes else self.prefix + self.name

    @property
    def about(self) -> Run:
        return self.runs[0].about

    @property
    def fault(self) -> str:
        """Why it is broken, as a phrase. One broken seed is enough."""
        return next((run.scores.fault for run in self.runs if run.scores.broken), "")

    @property
    def excluded(self) -> str:
        """A word for why it is never called the best."""
        return "broken" if self.fault else "unranked" if self.about.unranked else ""

    @property
    def rung(self) -> str:
        """One of `RUNGS`. A baseline has none."""
        if self.about.rung or self.about.role != "trained":
            return self.about.rung or ""
        return RUNGS[bool(self.about.control)]

    @property
    def pretrained(self) -> bool:
        return self.rung not in ("", FROM_SCRATCH)

    @property
    def rewrites(self) -> bool:
        least = _OUTSIDE_COPIES if self.about.role == "baseline" else _COPIES
        return self.about.rewrites or self.means.get("copy_rate_1", 100) < least

    @property
    def factors(self) -> dict[str, str]:
        return {"dataset": self.about.dataset, **self.about.factors}

    @property
    def train_pairs(self) -> int:
        return self.about.train_pairs or 0

    @property
    def loss_scale(self) -> str:
        return self.about.loss_scale if all(map(self.has, LOSS)) else ""

    @property
    def published(self) -> Published | None:
        recipe = None if self.about.role == "baseline" else self.experiment.recipe
        return published(self.name, recipe, self.experiment.evalset, self.runs[0].params)

    def has(self, column: str) -> bool:
        """Whether each seed has it for every article. Scores from an earlier release lack the later measures."""
        return all(column in run.scores.articles for run in self.runs) and not np.isnan(self.articles(column)).any()

    def articles(self, column: str) -> np.ndarray:
        """Each article's score, averaged over the seeds."""
        return np.mean([run.scores.articles[column] for run in self.runs], axis=0)

    @cached_property
    def seeds(self) -> dict[str, list[float]]:
        """For each column, the mean of each seed that has one."""
        found = defaultdict(list)
        for run in self.runs:
            for column, mean in (run.scores.means() | {"loss": run.about.loss}).items():
                if mean is not None:
                    found[column].append(mean)
        return dict(found)

    @cached_property
    def means(self) -> dict[str, float]:
        return {column: fmean(values) for column, values in self.seeds.items()}

    def spread(self, column: str) -> float | None:
        return stdev(values) if len(values := self.seeds[column]) > 1 else None


def variants(experiments: Sequence[Experiment], labelled: bool, measure: str) -> list[Variant]:
    """The rows of experiments that share their articles. A baseline that they all scored alike stands once, last."""
    systems: list[Variant] = []
    baselines: list[Variant] = []
    for experiment in experiments:
        seeds = defaultdict(list)
        for run in experiment.runs:
            seeds[run.identity].append(run)
        for runs in seeds.values():
            row = Variant(experiment, runs[0].about.variant, runs, f"{experiment.label}: " if labelled else "")
            namesakes = [other for other in baselines if other.name == row.name]
            if row.about.role != "baseline":
                systems.append(row)
            elif not any(np.array_equal(other.articles(measure), row.articles(measure)) for other in namesakes):
                baselines.append(row if namesakes else Variant(experiment, row.name, runs))
    rows = systems + baselines
    for row in rows:
        labels = [other.runs[0].label for other in rows if (other.prefix, other.name) == (row.prefix, row.name)]
        if len(labels) > 1:
            row.origin = row.runs[0].label + ("" if len(set(labels)) == len(labels) else f", seed {row.about.seed}")
    return rows
