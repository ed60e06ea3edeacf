"""What the search may not write, and how it ranks what it has written."""

from torch import Tensor

from copysum.decoding.settings import DecodeSettings
from copysum.text.vocabulary import COPY, END, PAD, START, UNK


def forbid(probabilities: Tensor, words: Tensor, settings: DecodeSettings) -> None:
    """Zero, in place, the `probabilities` (B, K, ids) of what may not follow `words` (B, K, t)."""
    written, n = words.shape[-1], settings.block_ngrams
    if written < settings.min_length:
        probabilities[..., END] = 0
    if settings.ban_unknown:
        for special in (UNK, PAD, START, COPY):
            probabilities[..., special] = 0
    if 0 < n <= written:
        ngrams = words.unfold(-1, n, 1)
        allowed = (ngrams[..., :-1] != words[..., None, written - n + 1 :]).any(-1)
        probabilities.scatter_reduce_(-1, ngrams[..., -1], allowed.to(probabilities.dtype), "amin")


def rank(log_probabilities: Tensor, lengths: Tensor, settings: DecodeSettings) -> Tensor:
    """The score by which hypotheses compete. `lengths` count the end token."""
    return log_probabilities / lengths**settings.length_penalty
