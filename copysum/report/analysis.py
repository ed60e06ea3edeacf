"""Which system is best, and which are tested against which. Only systems that were scored alike are compared."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from copysum.evaluation.evalset import Evalset
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.uncertainty import Difference, intervals
from copysum.report.comparisons import Against, Comparison, run_loss_tests, run_tests
from copysum.report.experiments import Experiment
from copysum.report.published import REFERENCES, Published, published
from copysum.report.settings import Earlier
from copysum.report.variants import FROM_SCRATCH, Variant, variants
from copysum.settings import differing

Pair = tuple[Against, Variant, Variant]
Gains = dict[str, dict[int, dict[str, np.ndarray]]]  # of each article, by subject, training pairs and system


@dataclass(frozen=True)
class Trend:
    """The thesis's hypothesis: the gain from pretraining on the smallest training set, less that on the largest."""

    subject: str
    smallest: int
    largest: int
    result: Difference


@dataclass
class Section:
    """All that was scored in one way on one set of articles."""

    evalset: Evalset
    measure: str
    variants: list[Variant]
    method: str = ""  # the parts of its signature that tell it from another section on the same articles
    comparisons: list[Comparison] = field(default_factory=list)
    trends: list[Trend] = field(default_factory=list)
    family: dict[Against, int] = field(default_factory=dict)  # how many tests a p-value is corrected for

    @property
    def corpus(self) -> str:
        return next((row.runs[0].local_corpus for row in self.variants), "") or self.evalset.corpus

    @property
    def title(self) -> str:
        articles = replace(self.evalset, corpus=self.corpus).describe()
        return f"{articles}, scored with {self.method}" if self.method else articles

    @cached_property
    def ranking(self) -> list[Variant]:
        """Best first, without the broken and the unranked."""
        return sorted((row for row in self.variants if not row.excluded), key=lambda row: -row.score(self.measure))

    def best_where(self, fits: Callable[[Variant], bool]) -> Variant | None:
        return next(filter(fits, self.ranking), None)

    @property
    def best(self) -> Variant | None:
        return self.best_where(lambda row: True)

    @property
    def best_baseline(self) -> Variant | None:
        return self.best_where(lambda row: row.about.role == "baseline")

    @property
    def best_from_scratch(self) -> Variant | None:
        return self.best_where(lambda row: row.rung == FROM_SCRATCH)

    @cached_property
    def contests(self) -> list[tuple[Variant, Variant]]:
        """The one or two pairs of a pretrained system and one from scratch that answer the project's question.

        The best pretrained system meets the best from scratch on as many pairs, and the best on more. Where there are
        no more, the second pair is that of the smallest training set. A rival that had fewer pairs is no fair one.
        """
        scratch = [row for row in self.ranking if row.rung == FROM_SCRATCH]
        pairs = [(row, rival) for row in self.ranking if row.pretrained for rival in scratch]
        if not (fair := [(row, rival) for row, rival in pairs if rival.train_pairs >= row.train_pairs]):
            return []
        top = fair[0][0]
        even = [(row, rival) for row, rival in fair if rival.train_pairs == row.train_pairs]
        same = [(row, rival) for row, rival in even if row is top]
        more = [(row, rival) for row, rival in fair if row is top and rival.train_pairs > top.train_pairs]
        fewer = [(row, rival) for row, rival in even if row.train_pairs < top.train_pairs]
        return same[:1] + (more or sorted(fewer, key=lambda pair: pair[0].train_pairs))[:1]

    def against(self, *kinds: Against) -> list[Comparison]:
        return [pair for pair in self.comparisons if pair.against in kinds]

    def between(self, row: Variant, other: Variant) -> Comparison:
        """The test of one of the `contests`, or of any system and the best."""
        pair = next(pair for pair in self.against("best", "scratch") if {pair.variant, pair.other} == {row, other})
        return pair if pair.variant is row else pair.reversed()

    @cached_property
    def tested(self) -> list[str]:
        """The measures that get intervals and tests, the chosen one first."""
        names = [name for name in MEASURES if MEASURES[name].tested and any(row.has(name) for row in self.variants)]
        return sorted(names, key=lambda name: name != self.measure)

    @cached_property
    def intervals(self) -> dict[tuple[Variant, str], tuple[float, float]]:
        cells = [(row, name) for row in self.variants for name in self.tested if row.has(name)]
        bounds = intervals(np.column_stack([row.articles(name) for row, name in cells])) if cells else []
        return dict(zip(cells, bounds, strict=True))

    @cached_property
    def references(self) -> dict[str, float]:
        """The measures that were also taken of the references, and their mean `count` for an article."""
        means = {name: value for row in self.variants for name, value in row.means().items()}
        return {name: means[f"reference_{name}"] for name in (*MEASURES, "count") if f"reference_{name}" in means}

    @property
    def published_references(self) -> Published | None:
        return published(REFERENCES, None, self.evalset, self.variants[0].runs[0].params)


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
        section = Section(group[0].evalset, measure, variants(group, len(experiments) > 1, measure), method)
        _compare(section, earlier)
        sections.append(section)
    return sections


def _compare(section: Section, earlier: Earlier) -> None:
    """Four families of tests. Only the first is also run in the other measures of likeness to the reference."""
    measure = section.measure
    own = [name for name in section.tested if name == measure or not MEASURES[name].needs_reference]
    planned = list(_planned_pairs(section, earlier))
    rivals = _rival_pairs(section, planned)
    for pairs, measures, gains in [
        (list(_best_pairs(section)), section.tested, {}),
        (planned, own, _gains(planned, "plain", measure, "{row.prefix}Pretraining")),
        (rivals, own, _gains(rivals, "rival", measure, "Over the best system from scratch, {row.prefix}{system}")),
        (list(_factor_pairs(section, planned)), own, {}),
    ]:
        family = [Comparison(*pair, measure) for pair in pairs]
        trends = dict(_trends(gains))
        results = run_tests(family, measure, list(trends.values()))
        for name in measures[1:]:
            run_tests(family, name)
        run_loss_tests(family)
        section.comparisons += family
        section.trends += [Trend(*key, result) for key, result in zip(trends, results, strict=True)]
        section.family |= {pair.against: len(family) + len(trends) for pair in family}


def _best_pairs(section: Section) -> Iterator[Pair]:
    if best := section.best:
        yield from (("best", row, best) for row in section.variants if row is not best)
        yield from (("scratch", *pair) for pair in section.contests if best not in pair)


def _planned_pairs(section: Section, earlier: Earlier) -> Iterator[Pair]:
    lead = section.best_where(lambda row: row.about.opening)
    systems = [row for row in section.variants if row.about.role != "baseline" and not row.about.unranked]
    for place, row in enumerate(systems):
        if row.fault:
            continue
        twins = [other for other in systems if other is not row and _is_control(other, row)]
        if twins:  # of several, the one that was run together with it
            yield "plain", row, max(twins, key=lambda twin: twin.runs[0].label == row.runs[0].label)
        if lead:
            yield "lead", row, lead
        if namesakes := [other for other in systems[:place] if other.name == row.name]:
            namesakes = namesakes if earlier == "first" else namesakes[::-1]
            near = (other for other in namesakes if len(differing([row.runs[0].settings, other.runs[0].settings])) <= 1)
            yield "experiment", row, next(near, namesakes[0])


def _is_control(other: Variant, row: Variant) -> bool:
    alike = other.experiment is row.experiment and other.about.family == row.about.family
    return alike and bool(row.about.control) and other.factors == row.factors | row.about.control


def _rival_pairs(section: Section, planned: list[Pair]) -> list[Pair]:
    """Each pretrained system against the best that learned from the same pairs alone.

    A large network from random weights is a weak control: it shows what the weights give, not that they are needed.
    """
    scratch = [row for row in section.ranking if row.rung == FROM_SCRATCH]
    pairs: list[Pair] = []
    for row in (row for row in section.variants if row.pretrained and not row.excluded):
        alike = (one for one in scratch if one.experiment is row.experiment and one.about.dataset == row.about.dataset)
        if rival := next(alike, None):
            pairs.append(("rival", row, rival))
    return [] if all(("plain", row, rival) in planned for _, row, rival in pairs) else pairs


def _factor_pairs(section: Section, planned: list[Pair]) -> Iterator[Pair]:
    """For each factor, a row against the first that differs in it alone. All pairs would be too many to read."""
    rows = [row for row in section.variants if not (row.excluded or row.about.opening)]
    controls = {row: twin for against, row, twin in planned if against == "plain"}
    for place, row in enumerate(rows):
        done = set(row.about.control) if row in controls else set()
        for other in rows[:place]:
            alike = other.experiment is row.experiment and other.about.kind == row.about.kind
            if alike and len(keys := differing([row.factors, other.factors])) == 1 and keys[0] not in done:
                done.add(keys[0])
                if controls.get(row) is not other and controls.get(other) is not row:
                    yield "factor", row, other


def _gains(pairs: list[Pair], kind: Against, measure: str, subject: str) -> Gains:
    """The gains of the pairs of one kind. Those of all systems for which `subject` reads the same make one trend."""
    gains: Gains = defaultdict(lambda: defaultdict(dict))
    for against, row, other in pairs:
        if against == kind and row.train_pairs:
            system = row.name.removeprefix(f"{row.about.dataset}-")
            by_size = gains[subject.format(row=row, system=system)]
            by_size[row.train_pairs][system] = row.articles(measure) - other.articles(measure)
    return gains


def _trends(gains: Gains) -> Iterator[tuple[tuple[str, int, int], np.ndarray]]:
    for subject, by_size in gains.items():
        small, large = by_size[min(by_size)], by_size[max(by_size)]
        if small is not large and (changes := [small[system] - large[system] for system in small if system in large]):
            yield (subject, min(by_size), max(by_size)), np.mean(changes, axis=0)
