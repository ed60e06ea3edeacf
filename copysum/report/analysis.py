"""Intervals and paired tests. Only systems that were scored alike, on the same articles, are ever compared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from copysum.evaluation.evalset import Evalset
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.rouge import ROUGE
from copysum.evaluation.uncertainty import LEVEL, Difference, holm, intervals, paired
from copysum.report.experiments import Experiment, Variant, variants
from copysum.report.published import REFERENCES, Published, published
from copysum.report.settings import Earlier, changed, changed_settings, local_name

# Its control, the best system without pretraining, the best opening, its namesake in another experiment, or a system
# that differs in one other factor.
Against = Literal["plain", "rival", "lead", "experiment", "factor"]
_CORRECTED_APART: tuple[Against, ...] = ("rival", "factor")
Pair = tuple[Against, Variant, Variant]
Sizes = tuple[str, int, int]  # a trend's prefix, and its smallest and largest training set


@dataclass(frozen=True)
class Comparison:
    against: Against
    variant: Variant
    other: Variant
    result: Difference  # its p-value is corrected for all tests of its family: see `Section.family`
    by_length: float  # the difference between the two systems' length-matched openings
    seeds_overlap: bool  # some seed of the one falls on the far side of some seed of the other
    others: dict[str, Difference] = field(default_factory=dict)  # in the tested measures that are no ROUGE


@dataclass(frozen=True)
class Trend:
    """The thesis's hypothesis: pretraining's mean gain on the smallest training set, less that on the largest."""

    prefix: str
    smallest: int
    largest: int
    result: Difference


@dataclass(frozen=True)
class Section:
    """All that was scored in one way on one set of articles."""

    evalset: Evalset
    measure: str
    experiments: list[Experiment]
    variants: list[Variant]
    intervals: dict[tuple[Variant, str], tuple[float, float]]
    comparisons: list[Comparison]
    trends: list[Trend]
    earlier: Earlier = "first"
    method: str = ""  # the parts of its signature that tell it from another section on the same articles
    rival_trends: list[Trend] = field(default_factory=list)  # one for each system, whose name ends the prefix

    @property
    def corpus(self) -> str:
        return local_name(next((row.params for row in self.variants), None)) or self.evalset.corpus

    @property
    def title(self) -> str:
        articles = replace(self.evalset, corpus=self.corpus).describe()
        return f"{articles}, scored with {self.method}" if self.method else articles

    @cached_property
    def ranking(self) -> list[Variant]:
        """Best first, without the unranked."""
        return sorted(
            (row for row in self.variants if not row.about.unranked), key=lambda row: -row.score(self.measure)
        )

    @cached_property
    def references(self) -> dict[str, float]:
        """The measures that were also taken of the references, and their mean `count` for an article."""
        means = {name: value for row in self.variants for name, value in row.means().items()}
        return {name: means[f"reference_{name}"] for name in (*MEASURES, "count") if f"reference_{name}" in means}

    @property
    def published_references(self) -> Published | None:
        return published(REFERENCES, None, self.evalset, self.variants[0].params)

    def family(self, kind: Against) -> int:
        """How many tests a p-value is corrected for."""
        if kind in _CORRECTED_APART:
            return len(self.against(kind)) + (len(self.rival_trends) if kind == "rival" else 0)
        return sum(pair.against not in _CORRECTED_APART for pair in self.comparisons) + len(self.trends)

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
    groups: dict[tuple[str, str], list[Experiment]] = defaultdict(list)
    for experiment in experiments:
        for signature in dict.fromkeys(run.scores.signature for run in experiment.runs) or [""]:
            runs = [run for run in experiment.runs if run.scores.signature == signature]
            groups[experiment.evalset.key, signature].append(replace(experiment, runs=runs))
    sections = []
    for (articles, signature), group in groups.items():
        others = [other.split("|") for key, other in groups if key == articles and other != signature]
        own = [part for part in signature.split("|") if any(part not in other for other in others)]
        method = " ".join(own) or ("the default method" if others else "")
        sections.append(replace(_section(group, measure, earlier, labelled=len(experiments) > 1), method=method))
    return sections


def lead_baseline(rows: Sequence[Variant], measure: str) -> Variant | None:
    """The strongest of the baselines that only copy the article's opening."""
    openings = (row for row in rows if row.about.opening and not row.about.unranked)
    return max(openings, key=lambda row: row.score(measure), default=None)


def differences(row: Variant, other: Variant) -> list[str]:
    """The factors in which two systems differ. The training set is one."""
    ours, theirs = ({"dataset": one.about.dataset, **one.about.factors} for one in (row, other))
    return list(changed(ours, theirs))


def _section(experiments: list[Experiment], measure: str, earlier: Earlier, labelled: bool) -> Section:
    rows = variants(experiments, labelled)
    cells = [(row, name) for row in rows for name in MEASURES if MEASURES[name].tested and row.has(name)]
    bounds = intervals(np.column_stack([row.articles(name) for row, name in cells])) if cells else []
    ranked = [row for row in rows if not row.about.unranked]
    pairs = list(_pairs(ranked, measure, earlier))
    comparisons, trends = _compare(pairs, measure, dict(_trends(pairs, measure)))
    rivals = _rival_pairs(ranked, pairs, measure)
    against_rivals, rival_trends = _compare(rivals, measure, dict(_rival_trends(rivals, measure)))
    comparisons += against_rivals + _compare(list(_factor_pairs(ranked, pairs)), measure, {})[0]
    found = dict(zip(cells, bounds, strict=True))
    section = Section(experiments[0].evalset, measure, experiments, rows, found, comparisons, trends, earlier)
    return replace(section, rival_trends=rival_trends)


def _pairs(rows: list[Variant], measure: str, earlier: Earlier) -> Iterator[Pair]:
    lead = lead_baseline(rows, measure)
    systems = [row for row in rows if row.kind != "baseline"]
    for place, row in enumerate(systems):
        wanted = row.about.factors | row.about.control
        twins = (other for other in systems if other.group == row.group and other.about.factors == wanted)
        if (twin := next(twins, row)) is not row:
            yield "plain", row, twin
        if lead:
            yield "lead", row, lead
        if namesakes := [other for other in systems[:place] if other.name == row.name]:
            namesakes = namesakes if earlier == "first" else namesakes[::-1]
            near = (other for other in namesakes if len(changed_settings(row.params, other.params)) <= 1)
            yield "experiment", row, next(near, namesakes[0])


def _rival_pairs(rows: list[Variant], tested: list[Pair], measure: str) -> list[Pair]:
    """Each pretrained system against the best that learned from the same pairs alone.

    A large network from random weights is a weak control: it shows what the weights give, not that they are needed.
    """
    plain = [row for row in rows if row.about.rung == "no pretraining"]
    pairs: list[Pair] = []
    for row in (row for row in rows if row.about.rung and row not in plain):
        alike = (one for one in plain if one.experiment is row.experiment and one.about.dataset == row.about.dataset)
        if rival := max(alike, key=lambda one: one.score(measure), default=None):
            pairs.append(("rival", row, rival))
    return [] if all(("plain", row, rival) in tested for _, row, rival in pairs) else pairs


def _factor_pairs(rows: list[Variant], tested: list[Pair]) -> Iterator[Pair]:
    """For each factor, a row against the first that differs in it alone. All pairs would be too many to read."""
    rows = [row for row in rows if not row.about.opening]
    twins = {frozenset([row, twin]) for against, row, twin in tested if against == "plain"}
    controlled = {row for against, row, _ in tested if against == "plain"}
    for place, row in enumerate(rows):
        done = set(row.about.control) if row in controlled else set()
        for other in rows[:place]:
            alike = other.experiment is row.experiment and (other.kind, other.about.kind) == (row.kind, row.about.kind)
            if alike and len(keys := differences(row, other)) == 1 and keys[0] not in done:
                done.add(keys[0])
                if {row, other} not in twins:
                    yield "factor", row, other


def _trends(pairs: list[Pair], measure: str) -> Iterator[tuple[Sizes, np.ndarray]]:
    gains: dict[str, dict[int, dict[tuple[str, str], np.ndarray]]] = defaultdict(lambda: defaultdict(dict))
    for against, row, twin in pairs:
        if against == "plain" and row.train_pairs:
            series = row.about.family, row.about.series
            gains[row.prefix][row.train_pairs][series] = row.articles(measure) - twin.articles(measure)
    for prefix, by_size in gains.items():
        small, large = by_size[min(by_size)], by_size[max(by_size)]
        if small is not large and (changes := [small[series] - large[series] for series in small if series in large]):
            yield (prefix, min(by_size), max(by_size)), np.mean(changes, axis=0)


def _rival_trends(pairs: list[Pair], measure: str) -> Iterator[tuple[Sizes, np.ndarray]]:
    gains: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for _, row, rival in pairs:
        system = row.prefix + row.name.removeprefix(f"{row.about.dataset}-")
        gains[system][row.train_pairs or 0] = row.articles(measure) - rival.articles(measure)
    for system, by_size in gains.items():
        if (small := min(by_size)) < (large := max(by_size)):
            yield (system, small, large), by_size[small] - by_size[large]


def _compare(pairs: list[Pair], measure: str, trends: dict[Sizes, np.ndarray]) -> tuple[list[Comparison], list[Trend]]:
    """One family of tests for each measure."""
    results = _tested([a.articles(measure) - b.articles(measure) for _, a, b in pairs] + list(trends.values()))
    comparisons = [_comparison(pair, result, measure) for pair, result in zip(pairs, results, strict=False)]
    for name in (name for name in MEASURES if MEASURES[name].tested and name not in ROUGE):
        both = [pair for pair in comparisons if pair.variant.has(name) and pair.other.has(name)]
        found = _tested([pair.variant.articles(name) - pair.other.articles(name) for pair in both])
        for pair, result in zip(both, found, strict=True):
            pair.others[name] = result
    return comparisons, [Trend(*key, result) for key, result in zip(trends, results[len(pairs) :], strict=True)]


def _tested(columns: list[np.ndarray]) -> list[Difference]:
    results = paired(np.column_stack(columns)) if columns else []
    return [replace(result, p_value=p) for result, p in zip(results, holm([r.p_value for r in results]), strict=True)]


def _comparison(pair: Pair, result: Difference, measure: str) -> Comparison:
    _, row, other = pair
    ours, theirs = row.seeds(measure), other.seeds(measure)
    by_length = row.score(f"opening_{measure}") - other.score(f"opening_{measure}")
    return Comparison(*pair, result, by_length, seeds_overlap=min(ours) < max(theirs) and min(theirs) < max(ours))
