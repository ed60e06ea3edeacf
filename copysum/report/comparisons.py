"""Paired tests between two systems, each corrected for the other tests of its family."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from copysum.evaluation.length import Fair, at_equal_length
from copysum.evaluation.scores import LOSS
from copysum.evaluation.uncertainty import LEVEL, Difference, holm, paired, paired_ratio
from copysum.report.variants import Variant

# The best system; in the answer, a system from scratch that is not the best; its control; the best system without
# pretraining on the same pairs; the best opening; its namesake in another experiment; one that differs in one factor.
Against = Literal["best", "scratch", "plain", "rival", "lead", "experiment", "factor"]


@dataclass(eq=False)
class Comparison:
    against: Against
    variant: Variant
    other: Variant
    measure: str
    results: dict[str, Difference] = field(default_factory=dict)  # by measure, and under "loss": variant less other

    @property
    def result(self) -> Difference:
        return self.results[self.measure]

    def by_length(self, measure: str) -> float:
        """What length alone would give: the difference between the article's openings of the two lengths."""
        ours, theirs = (row.mean(f"opening_{measure}") for row in (self.variant, self.other))
        return 0.0 if ours is None or theirs is None else ours - theirs

    def fair(self) -> Fair:
        """The difference at equal length, with a test of its own."""
        columns = (self.measure, f"opening_{self.measure}")
        return at_equal_length(*(row.articles(column) for column in columns for row in (self.variant, self.other)))

    def mostly_length(self, measure: str) -> bool:
        """The test shows a difference, but most of it goes away at equal length. The means tell that."""
        found = self.results[measure]
        left = replace(found, difference=found.difference - self.by_length(measure))
        return bool(verdict(found)) and Fair(found.difference, left).mostly_length

    def holds(self, measure: str) -> bool:
        """The test shows a difference that is more than length."""
        return bool(verdict(self.results[measure])) and not self.mostly_length(measure)

    @property
    def outcome(self) -> str:
        word = {1: "better", 0: "unclear", -1: "worse"}[verdict(self.result)]
        return f"{word} by length" if self.mostly_length(self.measure) else word

    @property
    def seeds_overlap(self) -> bool:
        """Some seed of the one falls on the far side of some seed of the other."""
        ours, theirs = self.variant.seeds(self.measure), self.other.seeds(self.measure)
        return min(ours) < max(theirs) and min(theirs) < max(ours)

    def reversed(self) -> "Comparison":
        results = {
            name: Difference(0 - found.difference, (0 - found.interval[1], 0 - found.interval[0]), found.p_value)
            for name, found in self.results.items()
        }
        return replace(self, variant=self.other, other=self.variant, results=results)


def verdict(result: Difference) -> int:
    """1 for higher, -1 for lower, 0 where the test shows no difference."""
    return int(np.sign(result.difference)) if result.p_value < LEVEL else 0


def run_tests(family: Sequence[Comparison], measure: str, also: Sequence[np.ndarray] = ()) -> list[Difference]:
    """Test the pairs that have `measure`. `also` holds other differences of the family, whose results are returned."""
    pairs = [pair for pair in family if pair.variant.has(measure) and pair.other.has(measure)]
    columns = [*(pair.variant.articles(measure) - pair.other.articles(measure) for pair in pairs), *also]
    results = _corrected(paired(np.column_stack(columns))) if columns else []
    for pair, result in zip(pairs, results, strict=False):
        pair.results[measure] = result
    return results[len(pairs) :]


def run_loss_tests(family: Sequence[Comparison]) -> None:
    """Test the pairs whose held-out losses are on one scale."""

    def scale(row: Variant) -> str:
        return row.about.loss_scale if all(map(row.has, LOSS)) else ""

    pairs = [pair for pair in family if scale(pair.variant) == scale(pair.other) != ""]
    found = [paired_ratio(*map(pair.variant.articles, LOSS), *map(pair.other.articles, LOSS)) for pair in pairs]
    for pair, result in zip(pairs, _corrected(found), strict=True):
        pair.results["loss"] = result


def _corrected(results: Sequence[Difference]) -> list[Difference]:
    corrected = holm([result.p_value for result in results])
    return [replace(result, p_value=p_value) for result, p_value in zip(results, corrected, strict=True)]
