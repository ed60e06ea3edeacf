"""CopyNet (Gu et al. 2016), as AllenNLP computes it, and options that go beyond it (docs/tuned.md).

Axes: B articles, S source words, T target words, K beams (1 in training), H the decoder's width, V the words
that the decoder can generate.

Output ids: a word that can be generated has its id in the vocabulary. Any other source word has V plus the position
at which it first stands in its own article. So equal words have equal ids, and V + S ids cover every output.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from copysum.compute.hardware import upload
from copysum.compute.linear import FastLinear
from copysum.systems.copynet.attention import ATTENTION
from copysum.systems.copynet.encoders import ScalarMix, build_encoder
from copysum.systems.copynet.fast_paths import dropout, generation_terms
from copysum.systems.copynet.recurrence import Inputs, Places, decoder_states
from copysum.systems.copynet.settings import EncoderKind, ModelSettings
from copysum.systems.copynet.tagger import Tagger, taken
from copysum.text.vocabulary import COPY, PAD, SPECIALS, START, UNK

LONGEST_PHRASE = 3


def all_phrases(matches: Tensor) -> Tensor:
    """`decoder.extend_phrases` before each word of a summary whose `matches` (B, T, S) are known."""
    lengths = torch.zeros_like(matches, dtype=torch.uint8)
    for _ in range(LONGEST_PHRASE):  # each round looks one word further back, in the summary and in the source
        lengths = F.pad(((lengths + 1) * matches)[:, :-1, :-1], (1, 0, 1, 0))
    return lengths.float()


def copied_again(copied: Tensor) -> Tensor:
    """The coverage loss (See et al. 2017, equation 12) of the probabilities (B, T, S) of copying each position.

    Their model copies by its attention. CopyNet has scores of its own for that, so these take the attention's place.
    """
    return torch.minimum(copied, copied.cumsum(1) - copied).sum()


def _places(mask: Tensor, device: torch.device) -> tuple[Tensor, ...]:
    """An index on `device` that picks what the host's `mask` would. With a mask, a GPU must first report its count."""
    return upload(mask.nonzero(), device).unbind(1)


class Sources(NamedTuple):
    ids: Tensor  # (B, S) in the vocabulary, padded with PAD
    output_ids: Tensor  # (B, S)
    contextual: Tensor | None = None  # (B, S, layers, width)
    cues: Tensor | None = None  # (B, S, 4) for the tagger

    def to(self, device: torch.device) -> "Sources":
        return Sources._make(part if part is None else upload(part, device) for part in self)


class Memory(NamedTuple):
    """What the decoder needs of the source, computed once per batch and shared by all steps and beams."""

    states: Tensor  # (B, S, H)
    attention_keys: Tensor
    copy_keys: Tensor  # (B, S, H)
    output_ids: Tensor  # (B, S)
    padding: Tensor  # (B, 1, S): 0 at a word and -inf after the end, to be added to scores


class CopyNet(nn.Module):
    def __init__(
        self,
        settings: ModelSettings,
        encoder: EncoderKind,
        words: int,
        contextual_shape: tuple[int, int] = (1, 0),
        contextual_dropout: float = 0,
    ) -> None:
        """`words` is the size of the vocabulary; `contextual_shape` the layers and width of contextual vectors."""
        super().__init__()
        layers, contextual_width = contextual_shape
        limit = settings.target_words
        self.target_size = words if limit == "all" else min(words, len(SPECIALS) + limit)
        self.source_embedding = nn.Embedding(words, settings.word_width)
        self.mix = ScalarMix(layers, contextual_dropout)
        self.encoder = build_encoder(encoder, settings.word_width + contextual_width, settings)
        width = self.encoder.width
        self.target_embedding = nn.Embedding(self.target_size, settings.target_width)
        self.attention: Any = ATTENTION[settings.attention](width)
        self.input_projection = FastLinear(settings.target_width + 2 * width, width)
        self.cell = nn.LSTMCell(width, width)
        self.generation = FastLinear(width, self.target_size)
        self.copying = FastLinear(width, width)
        self.dropout = settings.dropout
        nn.init.xavier_uniform_(self.source_embedding.weight)
        nn.init.xavier_uniform_(self.target_embedding.weight)
        self.tagger = Tagger(settings.word_width, width) if settings.tagger else None
        self.phrase_bonus = nn.Linear(width, 1) if settings.phrase_bonus else None
        if self.phrase_bonus:
            nn.init.constant_(self.phrase_bonus.bias, 1.5)  # it copies phrases from the start, and learns when not to
        self.coverage_loss = settings.coverage_loss

    @property
    def device(self) -> torch.device:
        return self.generation.weight.device

    def forward(self, sources: Sources, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability (B, T) of each target word, 0 at padding, and the sum of the other losses.

        `targets` are output ids ending in END. All ids come on the host, where every shape is worked out, so that
        nothing here waits for a GPU.
        """
        matches = (targets[..., None] == sources.output_ids[:, None]) & (targets != PAD)[..., None]  # (B, T, S)
        real = _places(targets != PAD, self.device)
        targets = upload(targets, self.device)
        memory, final = self.encode(sources.to(self.device))
        output = self._follow(targets, matches, memory, final)

        # Nothing in the loop needs the scores, so they are computed for all steps at once, and for real words only.
        output, matches = dropout(output, self.dropout, self.training), upload(matches, self.device)
        copy_scores = (output @ memory.copy_keys.mT + memory.padding)[real]
        if self.phrase_bonus:
            copy_scores = copy_scores + self.phrase_bonus(output[real]) * all_phrases(matches)[real]
        words = targets[real]
        copy_only = words >= self.target_size
        generation_total, generation_score = generation_terms(
            output[real], self.generation.weight, self.generation.bias, words.masked_fill(copy_only, UNK)
        )
        ways_to_write_the_word = torch.cat(
            [
                generation_score.masked_fill(copy_only, -torch.inf)[:, None],
                copy_scores.masked_fill(~matches[real], -torch.inf),
            ],
            dim=1,
        )
        total = generation_total.logaddexp(copy_scores.logsumexp(1))
        log_probabilities = ways_to_write_the_word.logsumexp(1) - total

        other_losses = total.new_zeros(())
        if self.coverage_loss:
            copied = total.new_zeros(matches.shape).index_put(real, (copy_scores - total[:, None]).exp())
            other_losses += self.coverage_loss * copied_again(copied)
        if self.tagger:
            read_words = _places(sources.ids != PAD, self.device)
            log_odds, tags = self.tagger(memory.states)[read_words], taken(matches)[read_words]
            other_losses += F.binary_cross_entropy_with_logits(log_odds, tags.float(), reduction="sum")
        return total.new_zeros(targets.shape).index_put(real, log_probabilities), other_losses

    def encode(self, sources: Sources) -> tuple[Memory, Tensor]:
        """Also gives the final state (B, H), from which the decoder starts."""
        mask = sources.ids != PAD
        words = self.source_embedding(sources.ids)
        if self.tagger and sources.cues is not None:
            words = words + self.tagger.embed(sources.cues)
        if sources.contextual is not None:
            words = torch.cat([words, self.mix(sources.contextual)], -1)
        states, final = self.encoder(dropout(words, self.dropout, self.training), mask)
        copy_keys = torch.tanh(self.copying(states))
        states = states.to(copy_keys.dtype)  # under mixed precision, cast once and not at every step
        padding = torch.where(mask, 0.0, -torch.inf)[:, None]
        return Memory(states, self.attention.keys(states), copy_keys, sources.output_ids, padding), final.float()

    def embed(self, output_ids: Tensor) -> Tensor:
        return self.target_embedding(output_ids.masked_fill(output_ids >= self.target_size, COPY))

    def _follow(self, targets: Tensor, matches: Tensor, memory: Memory, first: Tensor) -> Tensor:
        """The decoder's states (B, T, H) as it is given the `targets`, each before the word that it should write."""
        embedded = self.embed(F.pad(targets[:, :-1], (1, 0), value=START).T)
        sizes = [embedded.shape[-1], 2 * first.shape[-1]]
        word_weight, reads_weight = self.input_projection.weight.split(sizes, 1)
        inputs = Inputs(
            first=first,
            words=F.linear(embedded, word_weight, self.input_projection.bias),
            states=memory.states,
            copy_keys=memory.copy_keys,
            keys=memory.attention_keys,
            vector=self.attention.vector,
            query_weight=self.attention.query.weight,
            reads_weight=reads_weight,
            gates_weight=torch.cat([self.cell.weight_ih, self.cell.weight_hh], 1),
            gates_bias=self.cell.bias_ih + self.cell.bias_hh,
        )
        return decoder_states(inputs, self.attention.scorer, memory.padding, Places.of(matches, self.device))
