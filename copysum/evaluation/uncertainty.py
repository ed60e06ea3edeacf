"""Bootstrap intervals and paired tests over articles. Each takes (articles, columns) and treats the columns alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

SEED = 1
RESAMPLES = 1_000
PERMUTATIONS = 10_000
LEVEL = 0.05
_BLOCK = 100  # draws held in memory at once


@dataclass(frozen=True)
class Difference:
    difference: float
    interval: tuple[float, float]
    p_value: float


def intervals(values: np.ndarray) -> list[tuple[float, float]]:
    """The 95% percentile-bootstrap interval of each column's mean."""
    random, count = np.random.default_rng(SEED), len(values)
    means = [np.bincount(random.integers(count, size=count), minlength=count) @ values for _ in range(RESAMPLES)]
    low, high = np.quantile(np.array(means) / count, [LEVEL / 2, 1 - LEVEL / 2], axis=0)
    return list(zip(low.tolist(), high.tolist(), strict=True))


def p_values(differences: np.ndarray) -> list[float]:
    """Two-sided paired permutation test: how often swapping the systems' scores at random gives as large a mean."""
    count = len(differences)
    exact = count <= np.log2(PERMUTATIONS)
    # Sums that are equal but for rounding count as equal.
    observed = np.abs(differences.sum(axis=0)) - 1e-9 * np.abs(differences).sum(axis=0)
    swaps = [np.arange(2**count)[:, None] >> np.arange(count) & 1] if exact else _random_swaps(count)
    as_large = sum((np.abs((1.0 - 2.0 * block) @ differences) >= observed).sum(axis=0) for block in swaps)
    return np.asarray(as_large / 2**count if exact else (as_large + 1) / (PERMUTATIONS + 1)).tolist()


def _random_swaps(count: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(SEED)
    for _ in range(PERMUTATIONS // _BLOCK):
        yield np.unpackbits(random.integers(256, size=(_BLOCK, count // 8 + 1), dtype=np.uint8), axis=1, count=count)


def paired(differences: np.ndarray) -> list[Difference]:
    """Mean, interval and p-value of each column of per-article differences."""
    columns = zip(differences.mean(axis=0).tolist(), intervals(differences), p_values(differences), strict=True)
    return [Difference(*column) for column in columns]


def holm(values: Sequence[float]) -> list[float]:
    """P-values corrected for their number (Holm 1979), in the order given."""
    corrected, floor = [1.0] * len(values), 0.0
    for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        floor = corrected[index] = max(floor, min(1.0, (len(values) - rank) * values[index]))
    return corrected
