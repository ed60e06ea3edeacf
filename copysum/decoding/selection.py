"""Which sentences of the source the decoder may use. Axes as in copysum.model.copynet."""

import torch
from torch import Tensor

from copysum.errors import UserError
from copysum.model.copynet import CopyNet, Memory, Sources
from copysum.text.vocabulary import PAD

# Counted into every sentence's length, so that a fragment of two likely words does not come first.
EXTRA_WORDS = 3


def select(network: CopyNet, sources: Sources, memory: Memory, words: int) -> Memory:
    """`memory`, with all but the tagger's best sentences hidden from attention and from copying."""
    if network.tagger is None or sources.cues is None:
        raise UserError("select_words needs a model that was trained with `tagger`")
    chances = network.tagger(memory.states).sigmoid()
    chosen = best_sentences(chances, sources.cues[..., 0], sources.ids != PAD, words)
    return memory._replace(padding=torch.where(chosen, 0.0, -torch.inf)[:, None])


def best_sentences(chances: Tensor, sentences: Tensor, real: Tensor, words: int) -> Tensor:
    """A mask (B, S) of the sentences with the best mean of `chances`, as many as it takes to have `words` words.

    `sentences` (B, S) numbers each word's sentence, and `real` is false at padding.
    """
    zeros = torch.zeros_like(chances)
    lengths = zeros.scatter_add(1, sentences, real.float())
    means = zeros.scatter_add(1, sentences, chances * real) / (lengths + EXTRA_WORDS)
    order = means.argsort(descending=True, stable=True)
    ranked = lengths.gather(1, order)
    words_before = zeros.scatter(1, order, ranked.cumsum(1) - ranked)
    return (words_before < words).gather(1, sentences) & real
