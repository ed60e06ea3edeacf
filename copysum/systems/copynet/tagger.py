"""Content selection (Gehrmann et al. 2018): a tagger learns which source words the summary takes.

Axes as in copysum.systems.copynet.network.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from copysum.settings import Language
from copysum.text.words import split_tokenized

# Each cue's values from this one up share a vector.
LAST_CUE = 31


def cues(words: Sequence[str], language: Language) -> list[tuple[int, int, int, int]]:
    """For each word: its sentence's number, its position's logarithm, how often it stood before, and how often in all.

    Most content words are unknown to a small vocabulary, and these are what still tells them apart.
    """
    numbers = [number for number, sentence in enumerate(split_tokenized(words, language)) for _ in sentence]
    total, seen, rows = Counter(words), Counter[str](), []
    for position, (word, number) in enumerate(zip(words, numbers, strict=True), 1):
        rows.append((number, (position**3).bit_length(), min(seen[word], 3), min(total[word], 7)))
        seen[word] += 1
    return rows


class Tagger(nn.Module):
    """It shares the summarizer's encoder: the cues go into that, and the tags are read off its states."""

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.cue_vectors = nn.ModuleList(nn.Embedding(LAST_CUE + 1, word_width) for _ in range(4))
        self.output = nn.Linear(width, 1)
        for weight in self.cue_vectors.parameters():
            nn.init.normal_(weight, std=0.03)

    def embed(self, cues: Tensor) -> Tensor:
        columns = cues.clamp(max=LAST_CUE).unbind(-1)
        return torch.stack([table(column) for table, column in zip(self.cue_vectors, columns, strict=True)]).sum(0)

    def forward(self, states: Tensor) -> Tensor:
        """The log-odds (B, S) that the summary takes each word."""
        return self.output(states).squeeze(-1).float()


def taken(matches: Tensor) -> Tensor:
    """The tags (B, S) to learn, from `matches` (B, T, S): the words of each pair that the summary has too."""
    pairs = (matches[:, :-1, :-1] & matches[:, 1:, 1:]).any(1)
    return F.pad(pairs, (0, 1)) | F.pad(pairs, (1, 0))
