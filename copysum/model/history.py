"""What the summary so far means for each source position. Axes as in copysum.model.copynet."""

from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional as F

LONGEST_PHRASE = 3


def extend_phrases(phrases: Tensor, matches: Tensor) -> Tensor:
    """For each position (B, K, S), how many of the words before it are also the summary's last words.

    `phrases` is the same a word earlier, and `matches` marks the positions of the summary's new word.
    """
    return F.pad(((phrases + 1).clamp(max=LONGEST_PHRASE) * matches)[..., :-1], (1, 0))


def all_phrases(matches: Tensor) -> Tensor:
    """`extend_phrases` before each word of a summary whose `matches` (B, T, S) are known."""
    none = torch.zeros_like(matches[:, 0], dtype=torch.float32)
    return torch.stack(list(accumulate(matches.unbind(1)[:-1], extend_phrases, initial=none)), 1)


def copied_again(copied: Tensor) -> Tensor:
    """The coverage loss (See et al. 2017, equation 12) of the probabilities (B, T, S) of copying each position.

    Their model copies by its attention. CopyNet has scores of its own for that, so these take the attention's place.
    """
    return torch.minimum(copied, copied.cumsum(1) - copied).sum()
