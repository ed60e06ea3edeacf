"""What a summary is made of: how much it copies and repeats. Words are lower-cased tokens, punctuation included."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from copysum.text.markup import UNKNOWN

ORDERS = (1, 2, 3, 4)
LEAD_SENTENCES = 3


def ngrams(words: Sequence[str], n: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(n)), strict=False)


def copied_share(summary: Sequence[str], document: Sequence[str], n: int) -> float:
    """Percent of the summary's distinct n-grams that stand in the document. The summary has at least n words."""
    distinct = set(ngrams(summary, n))
    return 100 * sum(UNKNOWN not in gram for gram in distinct.intersection(ngrams(document, n))) / len(distinct)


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
    return copied_share(summary, lead, min(2, len(summary))) if summary else math.nan


def opening(sentences: Sequence[Sequence[str]], length: int) -> str:
    """The article's first `length` words, one sentence a line."""
    lines = []
    for sentence in sentences:
        if length <= 0:
            break
        lines.append(" ".join(sentence[:length]))
        length -= len(sentence)
    return "\n".join(lines)
