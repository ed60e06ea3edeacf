"""Bootstrap intervals and paired tests over articles. Each takes (articles, columns) and treats the columns alike."""

from collections.abc import Callable, Iterator, Sequence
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
    low, high = _bounds(_resampled_sums(values) / len(values))
    return list(zip(low.tolist(), high.tolist(), strict=True))


def p_values(differences: np.ndarray) -> list[float]:
    """Two-sided paired permutation test: how often swapping the systems' scores at random gives as large a mean."""
    # Sums that are equal but for rounding count as equal.
    observed = np.abs(differences.sum(axis=0)) - 1e-9 * np.abs(differences).sum(axis=0)
    return _share_as_large(lambda swaps: (1.0 - 2.0 * swaps) @ differences, observed, len(differences)).tolist()


def paired(differences: np.ndarray) -> list[Difference]:
    """Mean, interval and p-value of each column of per-article differences."""
    columns = zip(differences.mean(axis=0).tolist(), intervals(differences), p_values(differences), strict=True)
    return [Difference(*column) for column in columns]


def paired_ratio(sums_a: np.ndarray, counts_a: np.ndarray, sums_b: np.ndarray, counts_b: np.ndarray) -> Difference:
    """A less B for a ratio of sums, such as the loss per word, in which a long article counts for more.

    Each argument holds one value for each article. An article's sum and count are resampled and swapped together.
    """
    values = np.column_stack([sums_a, counts_a, sums_b, counts_b]).astype(float)
    totals, on_swap = values.sum(axis=0), np.roll(values, 2, axis=1) - values

    def difference(sums: np.ndarray) -> np.ndarray:
        return sums[..., 0] / np.maximum(sums[..., 1], 1) - sums[..., 2] / np.maximum(sums[..., 3], 1)

    low, high = _bounds(difference(_resampled_sums(values)))
    observed = np.abs(difference(totals)) - 1e-9
    p_value = _share_as_large(lambda swaps: difference(totals + swaps @ on_swap), observed, len(values))
    return Difference(float(difference(totals)), (float(low), float(high)), float(p_value))


def _resampled_sums(values: np.ndarray) -> np.ndarray:
    random, count = np.random.default_rng(SEED), len(values)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    return np.array([times @ values for times in draws])


def _bounds(resampled: np.ndarray) -> np.ndarray:
    return np.quantile(resampled, [LEVEL / 2, 1 - LEVEL / 2], axis=0)


def _share_as_large(statistic: Callable[[np.ndarray], np.ndarray], observed: np.ndarray, count: int) -> np.ndarray:
    """The p-value of a statistic of swaps, which are rows with a 1 for each article whose two systems change places."""
    exact = count <= np.log2(PERMUTATIONS)
    swaps = [np.arange(2**count)[:, None] >> np.arange(count) & 1] if exact else _random_swaps(count)
    as_large = sum((np.abs(statistic(block)) >= observed).sum(axis=0) for block in swaps)
    return np.asarray(as_large / 2**count if exact else (as_large + 1) / (PERMUTATIONS + 1))


def _random_swaps(count: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(SEED)
    for _ in range(PERMUTATIONS // _BLOCK):
        yield np.unpackbits(random.integers(256, size=(_BLOCK, count // 8 + 1), dtype=np.uint8), axis=1, count=count)


def holm(values: Sequence[float]) -> list[float]:
    """P-values corrected for their number (Holm 1979), in the order given."""
    corrected, floor = [1.0] * len(values), 0.0
    for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        floor = corrected[index] = max(floor, min(1.0, (len(values) - rank) * values[index]))
    return corrected
