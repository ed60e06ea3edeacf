"""The batches of an epoch."""

import random
from collections.abc import Sequence

# Examples are sorted within pools of this many, as in the thesis, so that batches differ between epochs.
POOL = 1024
NOISE = 0.2


def epoch_batches(
    lengths: Sequence[tuple[int, int]], size: int, seed: int, epoch: int, sort_by_summary: bool = True
) -> list[list[int]]:
    """Every index once, in shuffled batches of similar (source, target) `lengths`. The same for the same arguments."""
    rng = random.Random(f"{seed} {epoch}")

    def place(index: int) -> tuple[int, float]:
        source, target = lengths[index]
        # Like summaries save padding, but teach the model to end at one length. The noise softens that.
        return source, target * rng.uniform(1 - NOISE, 1 + NOISE) if sort_by_summary else 0

    order = rng.sample(range(len(lengths)), len(lengths))
    pool_size = size * max(1, POOL // size)
    batches = []
    for start in range(0, len(order), pool_size):
        pool = sorted(order[start : start + pool_size], key=place)
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches
