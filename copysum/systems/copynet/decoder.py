"""The decoder as a search uses it, one word at a time. Axes as in network.py, and N = B x K.

A step sends a GPU many small operators, so whatever all steps share is prepared once, and each beam is one row.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from copysum.systems.copynet.network import LONGEST_PHRASE, CopyNet, Memory
from copysum.systems.copynet.settings import DecodeSettings
from copysum.text.vocabulary import UNK


class State(NamedTuple):
    hidden: Tensor  # (N, H)
    cell: Tensor  # (N, H)
    copy_scores: Tensor  # (N, S)
    phrases: Tensor | None  # (N, S), see `extend_phrases`
    coverage: Tensor | None  # (N, S): each word written so far, shared among the positions that hold it, up to 1

    def rows(self, numbers: Tensor) -> "State":
        return State._make(part if part is None else part.index_select(0, numbers) for part in self)


def extend_phrases(phrases: Tensor, matches: Tensor) -> Tensor:
    """For each position (N, S), how many of the words before it are also the summary's last words.

    `phrases` is the same a word earlier, and `matches` marks the positions of the summary's new word.
    """
    extended = matches.addcmul(matches, phrases.clamp(max=LONGEST_PHRASE - 1))
    return F.pad(extended, (1, -1))


class Decoder:
    """For `settings.beam` summaries of each article in `memory`."""

    @torch.no_grad()
    def __init__(self, network: CopyNet, memory: Memory, settings: DecodeSettings) -> None:
        self.network, self.memory, self.settings = network, memory, settings
        self.output_ids = memory.output_ids.repeat_interleave(settings.beam, 0)
        self.unknown_ids = self.output_ids.masked_fill(self.output_ids >= network.target_size, UNK)
        self.word_vectors = network.embed(
            torch.arange(network.target_size + memory.states.shape[1], device=network.device)
        )
        self.score = network.attention.scorer(memory.attention_keys, network.attention.vector, memory.padding)
        self.to_query = network.attention.query.weight.T.to(memory.states.dtype)
        self.copy_columns = memory.copy_keys.mT
        self.never = memory.padding.new_full((), -torch.inf)

    def start(self, final: Tensor) -> State:
        """The state before the first word, from the encoder's `final` one (B, H)."""
        hidden = final.repeat_interleave(self.settings.beam, 0)
        zeros = torch.zeros_like(self.output_ids, dtype=hidden.dtype)
        phrases = zeros if self.network.phrase_bonus else None
        coverage = zeros if self.settings.coverage_penalty else None
        return State(hidden, torch.zeros_like(hidden), zeros, phrases, coverage)

    @torch.no_grad()
    def step(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        """Given the `previous` output ids (N, 1), the probability of each output id (N, V + S) and the new state.

        What the coverage penalty takes from the positions that were copied before goes to no other word.
        """
        network = self.network
        matches = previous == self.output_ids
        if self.settings.unknown_reads_source:
            matches |= previous == self.unknown_ids
        selection = state.copy_scores.where(matches, self.never).softmax(-1).nan_to_num_()
        word = F.embedding(previous.squeeze(1), self.word_vectors)
        hidden, cell = self._advance(torch.cat([word, self._reads(state.hidden, selection)], 1), state)

        copy_scores = self.memory.padding.baddbmm(self._by_article(hidden), self.copy_columns).float().flatten(0, 1)
        phrases, with_bonus = state.phrases, copy_scores
        if network.phrase_bonus and phrases is not None:
            phrases = extend_phrases(phrases, matches)
            with_bonus = copy_scores.addcmul(network.phrase_bonus(hidden), phrases)
        scores = torch.cat([network.generation(hidden), with_bonus], 1)
        probabilities = torch.softmax(scores, 1, out=scores)

        # Each position hands its share to the id of the word that stands there.
        by_position, coverage = probabilities[:, network.target_size :], state.coverage
        if coverage is None:
            copied = by_position.clone()
        else:
            coverage = (coverage + selection).clamp_(max=1)
            copied = by_position * torch.pow(math.exp(-self.settings.coverage_penalty), coverage)
        by_position.zero_()
        probabilities.scatter_add_(1, self.output_ids, copied)
        return probabilities, State(hidden, cell, copy_scores, phrases, coverage)

    def _reads(self, hidden: Tensor, selection: Tensor) -> Tensor:
        """The attentive and the selective read (N, 2H), in one pass over the source."""
        attention = self.score.attention(self._by_article(hidden.mm(self.to_query)))
        shares = torch.cat([attention.flatten(0, 1), selection], 1)
        return shares.view(len(attention), -1, selection.shape[1]).bmm(self.memory.states).view(len(hidden), -1)

    def _advance(self, inputs: Tensor, state: State) -> tuple[Tensor, Tensor]:
        inputs = self.network.input_projection(inputs)
        if torch.is_autocast_enabled("cuda"):
            # Unlike the CPU's, CUDA's mixed precision would round the cell's state to bf16 at every step.
            with torch.autocast("cuda", enabled=False):
                return self.network.cell(inputs.float(), (state.hidden, state.cell))
        hidden, cell = self.network.cell(inputs, (state.hidden, state.cell))
        return hidden.float(), cell.float()

    def _by_article(self, rows: Tensor) -> Tensor:
        """(N, n) as (B, K, n)."""
        return rows.view(-1, self.settings.beam, rows.shape[1])
