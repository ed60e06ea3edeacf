"""Intervals and paired tests. Only systems that were scored on the same articles are ever compared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from copysum.evaluation.evalset import Evalset
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.uncertainty import LEVEL, Difference, holm, intervals, paired
from copysum.report.experiments import Experiment, Variant, variants
from copysum.report.settings import Earlier

Against = Literal["plain", "lead", "experiment"]
Pair = tuple[Against, Variant, Variant]


@dataclass(frozen=True)
class Comparison:
    against: Against
    variant: Variant
    other: Variant
    result: Difference  # its p-value is corrected for all tests of the section
    by_length: float  # the difference between the two systems' length-matched openings
    seeds_overlap: bool  # some seed of the one falls on the far side of some seed of the other


@dataclass(frozen=True)
class Trend:
    """The thesis's hypothesis: pretraining's mean gain on the smallest training set, less that on the largest."""

    prefix: str
    smallest: int
    largest: int
    result: Difference


@dataclass(frozen=True)
class Section:
    """All that was scored on one set of articles."""

    evalset: Evalset
    measure: str
    experiments: list[Experiment]
    variants: list[Variant]
    intervals: dict[tuple[Variant, str], tuple[float, float]]
    comparisons: list[Comparison]
    trends: list[Trend]
    earlier: Earlier = "first"

    def against(self, kind: Against) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.against == kind]

    @property
    def controls(self) -> str:
        """What to call the twins without pretraining."""
        names = {comparison.other.about.series for comparison in self.against("plain")}
        return names.pop() if len(names) == 1 else "the controls"

    def of_kind(self, kind: str) -> list[Variant]:
        return [variant for variant in self.variants if variant.kind == kind]


def verdict(result: Difference) -> int:
    """1 for better, -1 for worse, 0 where the test shows no difference."""
    return int(np.sign(result.difference)) if result.p_value < LEVEL else 0


def analyse(experiments: Sequence[Experiment], measure: str, earlier: Earlier = "first") -> list[Section]:
    evalsets = dict.fromkeys(experiment.evalset for experiment in experiments)
    groups = ([experiment for experiment in experiments if experiment.evalset == evalset] for evalset in evalsets)
    return [_section(group, measure, earlier, labelled=len(experiments) > 1) for group in groups]


def lead_baseline(rows: Sequence[Variant], measure: str) -> Variant | None:
    """The strongest of the baselines that only copy the article's opening."""
    return max((row for row in rows if row.about.opening), key=lambda row: row.score(measure), default=None)


def _section(experiments: list[Experiment], measure: str, earlier: Earlier, labelled: bool) -> Section:
    rows = variants(experiments, labelled)
    cells = [(row, name) for row in rows for name in MEASURES if MEASURES[name].tested and row.seeds(name)]
    bounds = intervals(np.column_stack([row.articles(name) for row, name in cells])) if cells else []
    pairs = list(_pairs(rows, measure, earlier))
    trends = dict(_trends(pairs, measure))
    results = _tested([a.articles(measure) - b.articles(measure) for _, a, b in pairs] + list(trends.values()))
    comparisons = [_comparison(pair, result, measure) for pair, result in zip(pairs, results, strict=False)]
    slopes = [Trend(*key, result) for key, result in zip(trends, results[len(pairs) :], strict=True)]
    found = dict(zip(cells, bounds, strict=True))
    return Section(experiments[0].evalset, measure, experiments, rows, found, comparisons, slopes, earlier)


def _pairs(rows: list[Variant], measure: str, earlier: Earlier) -> Iterator[Pair]:
    lead = lead_baseline(rows, measure)
    systems = [row for row in rows if row.kind != "baseline"]
    for place, row in enumerate(systems):
        wanted = row.about.factors | row.about.control
        twins = (other for other in systems if other.group == row.group and other.about.factors == wanted)
        if (twin := next(twins, row)) is not row and row.about.control:
            yield "plain", row, twin
        if lead:
            yield "lead", row, lead
        if namesakes := [other for other in systems[:place] if other.name == row.name]:
            yield "experiment", row, namesakes[0 if earlier == "first" else -1]


def _trends(pairs: list[Pair], measure: str) -> Iterator[tuple[tuple[str, int, int], np.ndarray]]:
    gains: dict[str, dict[int, dict[tuple[str, str], np.ndarray]]] = defaultdict(lambda: defaultdict(dict))
    for against, row, twin in pairs:
        if against == "plain" and row.train_pairs:
            series = row.about.family, row.about.series
            gains[row.prefix][row.train_pairs][series] = row.articles(measure) - twin.articles(measure)
    for prefix, by_size in gains.items():
        small, large = by_size[min(by_size)], by_size[max(by_size)]
        if small is not large and (changes := [small[series] - large[series] for series in small if series in large]):
            yield (prefix, min(by_size), max(by_size)), np.mean(changes, axis=0)


def _tested(differences: list[np.ndarray]) -> list[Difference]:
    results = paired(np.column_stack(differences)) if differences else []
    return [replace(result, p_value=p) for result, p in zip(results, holm([r.p_value for r in results]), strict=True)]


def _comparison(pair: Pair, result: Difference, measure: str) -> Comparison:
    _, row, other = pair
    ours, theirs = row.seeds(measure), other.seeds(measure)
    by_length = row.score(f"opening_{measure}") - other.score(f"opening_{measure}")
    return Comparison(*pair, result, by_length, seeds_overlap=min(ours) < max(theirs) and min(theirs) < max(ours))
