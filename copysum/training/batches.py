"""The batches of an epoch."""

import random
from collections.abc import Sequence

# Examples are sorted within pools of this many, as in the thesis, so that batches differ between epochs.
POOL = 1024
NOISE = 0.2


def epoch_batches(lengths: Sequence[tuple[int, int]], size: int, seed: int, epoch: int) -> list[list[int]]:
    """Every index once, in shuffled batches of similar (source, target) `lengths`. The same for the same arguments."""
    rng = random.Random(f"{seed} {epoch}")
    order = rng.sample(range(len(lengths)), len(lengths))
    pool_size = size * max(1, POOL // size)
    batches = []
    for start in range(0, len(order), pool_size):
        # The noise keeps a batch from teaching one summary length alone.
        pool = sorted(
            order[start : start + pool_size],
            key=lambda index: (lengths[index][0], lengths[index][1] * rng.uniform(1 - NOISE, 1 + NOISE)),
        )
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches
