"""The table of measures. Outside ROUGE, words are lower-cased tokens, punctuation included."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from copysum.text.markup import UNKNOWN

ORDERS = (1, 2, 3, 4)
LEAD_SENTENCES = 3


class Text:
    def __init__(self, tokenized: str) -> None:
        lines = tokenized.lower().replace(UNKNOWN, f" {UNKNOWN} ").split("\n")
        self.sentences = [words for line in lines if (words := line.split())]
        self.words = list(chain(*self.sentences))


@dataclass(frozen=True)
class Measure:
    title: str
    about: str
    of: Callable[[Text, Text], float] | None = None  # of a summary and its document; None if it takes more than these
    needs_document: bool = False
    on_references: bool = True  # it is also taken of the reference, as `reference_NAME`
    tested: bool = False  # it gets intervals and paired tests
    in_metrics: bool = True
    decimals: int = 1  # in the report
    stored_decimals: int = 2  # in metrics/ and `copysum score`


def ngrams(words: Sequence[str], n: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(n)), strict=False)


def copied_share(summary: Sequence[str], document: Sequence[str], n: int) -> float:
    """Percent of the summary's distinct n-grams that stand in the document. NaN if it has none."""
    distinct = set(ngrams(summary, n))
    copied = sum(UNKNOWN not in gram for gram in distinct.intersection(ngrams(document, n)))
    return 100 * copied / len(distinct) if distinct else math.nan


def copy_rates(summary: Sequence[str], document: Sequence[str]) -> tuple[float, float]:
    """The thesis's rate, over n = 1..4 as far as the summary reaches, and the paper's, for n = 1. NaN for a blank."""
    shares = [copied_share(summary, document, n) for n in ORDERS if n <= len(summary)]
    return (sum(shares) / len(shares), shares[0]) if shares else (math.nan, math.nan)


def repetition_rate(summary: Sequence[str]) -> float:
    """RR-4: the geometric mean over n = 1..4 of the share of distinct n-grams that occur more than once."""
    product = 1.0
    for n in reversed(ORDERS):
        counts = Counter(ngrams(summary, n))
        if len(counts) == counts.total():
            return 0.0
        product *= sum(count > 1 for count in counts.values()) / len(counts)
    return product ** (1 / len(ORDERS))


def lead_overlap(summary: Sequence[str], sentences: Sequence[Sequence[str]]) -> float:
    """Percent of the summary's distinct word pairs that stand in the article's first three sentences."""
    lead = [word for sentence in sentences[:LEAD_SENTENCES] for word in sentence]
    return copied_share(summary, lead, min(2, len(summary)))


def opening(sentences: Sequence[Sequence[str]], length: int) -> str:
    """The article's first `length` words, one sentence a line."""
    lines = []
    for sentence in sentences:
        if length <= 0:
            break
        lines.append(" ".join(sentence[:length]))
        length -= len(sentence)
    return "\n".join(lines)


MEASURES = {
    "rouge1": Measure("ROUGE-1", "F1 of the words shared with the reference.", tested=True, decimals=2),
    "rouge2": Measure("ROUGE-2", "F1 of the word pairs shared with the reference.", tested=True, decimals=2),
    "rougeL": Measure("ROUGE-L", "F1 of the longest subsequence shared with the reference.", tested=True, decimals=2),
    "rougeLsum": Measure("ROUGE-Lsum", "ROUGE-L, taken sentence by sentence.", tested=True, decimals=2),
    "length": Measure("length", "Words in a summary.", lambda summary, _: len(summary.words)),
    "copy_rate": Measure(
        "copy",
        "Percent of the 1- to 4-grams that stand in the article.",
        lambda summary, document: copy_rates(summary.words, document.words)[0],
        needs_document=True,
    ),
    "copy_rate_1": Measure(
        "copy-1",
        "Percent of the words that stand in the article.",
        lambda summary, document: copied_share(summary.words, document.words, 1),
        needs_document=True,
    ),
    "lead_overlap": Measure(
        "lead",
        "Percent of the word pairs that stand in the article's first three sentences.",
        lambda summary, document: lead_overlap(summary.words, document.sentences),
        needs_document=True,
        in_metrics=False,
    ),
    "repetition_rate": Measure(
        "RR-4",
        "Share of the 1- to 4-grams that occur more than once.",
        lambda summary, _: repetition_rate(summary.words),
        decimals=2,
        stored_decimals=3,
    ),
    "oov_rate": Measure(
        "OOV",
        "Percent of all words that are UNK.",
        lambda summary, _: 100 * summary.words.count(UNKNOWN) / max(len(summary.words), 1),
        on_references=False,
    ),
    "blank_rate": Measure(
        "blank",
        "Percent of summaries without a word.",
        lambda summary, _: 100 * (not summary.words),
        on_references=False,
    ),
}
