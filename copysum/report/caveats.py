"""What a reader must know before trusting a score."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from copysum.evaluation.uncertainty import LEVEL, PERMUTATIONS
from copysum.report.analysis import Against, Section
from copysum.report.experiments import Variant
from copysum.report.phrases import listed, span

_FEW_ARTICLES = 30
# In percent of a system's summaries.
_MANY_BLANKS, _MANY_STUTTERS, _MANY_SPLICES = 5, 10, 10
_COPIES = 90  # percent of its words stand in the article, where a system does not write its own
_FAULTS = {
    "blank": ("blank_rate", "are blank, and score 0."),
    "stutters": ("stutter_rate", "repeat a word within three words."),
    "splices": (
        "splice_rate",
        "hold a sentence that no one sentence of the article supports. Copied pieces can join into a false claim, "
        "so read the samples.",
    ),
}


def faults(row: Variant, section: Section) -> list[str]:
    """A word for each thing that a system does often and that its ROUGE does not show."""
    found = {
        "blank": row.score("blank_rate") >= _MANY_BLANKS,
        "stutters": row.has("stutter_rate") and _stutters(row, section),
        "splices": row.has("splice_rate") and row.score("splice_rate") >= _MANY_SPLICES and not _rewords(row),
    }
    return [fault for fault in found if found[fault]]


def caveats(section: Section) -> Iterator[str]:
    articles = section.evalset.articles
    if count := section.evalset.also_in_train:
        yield (
            f"Warning: the training split also holds {count:,} of the {articles:,} scored documents, "
            "which may flatter a trained system."
        )
    if articles < _FEW_ARTICLES:
        count_text = "one article was" if articles == 1 else f"{articles} articles were"
        yield f"Warning: only {count_text} scored, so the intervals are too narrow and the tests can show little."
    if (tests := max(map(section.family, get_args(Against)))) >= LEVEL * PERMUTATIONS:
        yield f"Warning: corrected for {tests:,} tests, no p can fall below {LEVEL}. Compare fewer systems at once."
    found = {row: faults(row, section) for row in section.variants}
    for fault, (measure, sentence) in _FAULTS.items():
        if rows := [row for row in section.variants if fault in found[row]]:
            share, names = span([row.score(measure) for row in rows], "{:.0f}%"), listed([row.title for row in rows])
            usual = f" (references: {section.references[measure]:.0f}%)" if fault == "stutters" else ""
            yield f'Warning "{fault}": {share} of the summaries of {names}{usual} {sentence}'
    if own := [row.title for row in section.variants if _rewords(row) and row.has("support")]:
        yield (
            f"Support counts copied word pairs, so it cannot judge a system that writes its own words: {listed(own)}. "
            "Go by entailment and the samples."
        )
    reasons = {row.prefix + row.name: row.about.unranked.rstrip(".") for row in section.variants}
    groups = {reason: [name for name in reasons if reasons[name] == reason] for reason in reasons.values() if reason}
    if groups:
        told = "; ".join(f"{listed(names)} ({reason})" for reason, names in groups.items())
        yield f"Unranked, so neither tested nor called the best: {told}."


def _stutters(row: Variant, section: Section) -> bool:
    """People repeat words too. So a fully copied summary does not count, nor do as many as the references have."""
    own = [np.where(run.scores.articles["support"] < 100, run.scores.articles["stutter_rate"], 0) for run in row.runs]
    longer = max(row.score("length") / max(section.references["length"], 1), 1)
    return bool(np.mean(own) >= section.references["stutter_rate"] * longer + _MANY_STUTTERS)


def _rewords(row: Variant) -> bool:
    return (copied := row.mean("copy_rate_1")) is not None and copied < _COPIES
