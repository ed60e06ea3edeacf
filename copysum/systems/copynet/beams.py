"""How beams compete, and what they may not write. Axes as in decoder.py."""

from typing import NamedTuple

import torch
from torch import Tensor

from copysum.compute.hardware import upload
from copysum.systems.copynet.settings import DecodeSettings
from copysum.text.vocabulary import COPY, END, PAD, START, UNK

BLOCK = 128


class Beams(NamedTuple):
    words: Tensor  # (N, t); a beam that has ended goes on with END
    last: Tensor  # (N, 1), the last of those, or START
    log_probabilities: Tensor  # (N, 1); -inf where a beam only fills the width
    divisors: Tensor  # (N, 1), the length with END, to the power of the length penalty

    @classmethod
    def start(cls, articles: int, width: int, device: torch.device) -> "Beams":
        rows = torch.arange(articles * width, device=device)[:, None]
        last, totals = torch.full_like(rows, START), torch.where(rows % width == 0, 0.0, -torch.inf)
        return cls(last[:, :0], last, totals, torch.ones_like(totals))

    def rows(self, numbers: Tensor) -> "Beams":
        return Beams(*(part[numbers] for part in self))


class Race:
    """The rules for the beams of so many `articles`, which choose among so many output `ids`."""

    def __init__(self, articles: int, ids: int, settings: DecodeSettings, device: torch.device) -> None:
        self.settings, self.choices = settings, min(settings.beam, ids)
        self.first_candidates = settings.beam * self.choices * torch.arange(articles, device=device)[:, None]
        self.only_first = (torch.arange(self.choices, device=device) == 0).float()
        self.end = torch.full((), END, device=device)
        self.banned_at_first = upload(
            torch.tensor([END, UNK, PAD, START, COPY] if settings.ban_unknown else [END]), device
        )
        self.banned = self.banned_at_first[1:]

    def forbid(self, probabilities: Tensor, words: Tensor) -> None:
        """Zero, in place, the `probabilities` (N, ids) of what may not follow `words` (N, t)."""
        written, n = words.shape[1], self.settings.block_ngrams
        probabilities.index_fill_(1, self.banned_at_first if written < self.settings.min_length else self.banned, 0)
        if 0 < n <= written:
            earlier, latest = words.unfold(1, n - 1, 1).split([written - n + 1, 1], 1)
            differences = (earlier != latest).sum(2, dtype=probabilities.dtype)
            probabilities.scatter_reduce_(1, words[:, n - 1 :], differences, "amin")

    def extend(self, beams: Beams, probabilities: Tensor) -> tuple[Beams, Tensor]:
        """The best continuations by one word, and the row (N) that each grew from."""
        best, words = top_k(probabilities, self.choices)
        # A beam that has ended stays in the race with one continuation, at no cost.
        goes_on = beams.last != END
        words = words.where(goes_on, self.end)
        totals = beams.log_probabilities + best.where(goes_on, self.only_first).log()
        length = torch.tensor(beams.words.shape[1] + 1.0)  # a Python number's power could overflow
        divisors = beams.divisors.masked_fill(goes_on, float(length**self.settings.length_penalty))

        scores = (totals / divisors).view(len(self.first_candidates), -1)
        chosen = (scores.topk(self.settings.beam).indices + self.first_candidates).view(-1, 1)
        parents, last = chosen.view(-1) // self.choices, words.take(chosen)
        history = torch.cat([beams.words[parents], last], 1)
        return Beams(history, last, totals.take(chosen), divisors[parents]), parents

    def is_over(self, beams: Beams) -> Tensor:
        """For each article (B), whether none of its beams can go on."""
        return ((beams.last == END) | beams.log_probabilities.isneginf()).view(-1, self.settings.beam).all(1)


def top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`values.topk(k)`. The k largest lie in the k blocks with the largest maxima, and maxima are cheap to find."""
    size = values.shape[-1]
    blocks = size // BLOCK
    if blocks <= 2 * k:
        return values.topk(k)
    best_blocks = values[..., : blocks * BLOCK].unflatten(-1, (blocks, BLOCK)).amax(-1).topk(k).indices
    in_blocks = (best_blocks[..., None] * BLOCK + torch.arange(BLOCK, device=values.device)).flatten(-2)
    remainder = torch.arange(blocks * BLOCK, size, device=values.device).expand(*values.shape[:-1], -1)
    candidates = torch.cat([in_blocks, remainder], -1)
    best, where = values.gather(-1, candidates).topk(k)
    return best, candidates.gather(-1, where)
