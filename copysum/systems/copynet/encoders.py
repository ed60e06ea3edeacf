"""Encoders: word vectors (B, S, E) and their mask (B, S) in; a state per word (B, S, H) and a final one (B, H) out."""

from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from copysum.compute.linear import FastLinear
from copysum.compute.side_by_side import side_by_side
from copysum.systems.copynet.fast_paths import attend
from copysum.systems.copynet.settings import EncoderKind, ModelSettings, SelfAttentionSettings
from copysum.systems.copynet.stacked_attention import StackedAttention


class ScalarMix(nn.Module):
    """`scale * sum(softmax(weights) * layers)`: equation 1 of Peters et al. 2018. A single layer passes through."""

    def __init__(self, depth: int, dropout: float = 0) -> None:
        super().__init__()
        self.depth = depth
        self.dropout = nn.Dropout(dropout)
        if depth > 1:
            self.weights = nn.Parameter(torch.zeros(depth))
            self.scale = nn.Parameter(torch.ones(()))

    def forward(self, layers: Tensor) -> Tensor:
        """(B, S, depth, W) of any float type to (B, S, W) in float32."""
        if self.depth == 1:
            return self.dropout(layers.squeeze(2).float())
        shares = self.scale * self.weights.softmax(0)
        # Layer by layer, because a batch of GPT's 13 layers takes 500 MB in float32.
        parts = (layer * share for layer, share in zip(layers.unbind(2), shares[:, None], strict=True))
        return self.dropout(reduce(torch.add, parts))


class BiLSTM(nn.Module):
    """Two one-way LSTMs. Reversing each row by hand is faster than packing the batch."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.forwards = nn.LSTM(input_width, width // 2, batch_first=True)
        self.backwards = nn.LSTM(input_width, width // 2, batch_first=True)

    def forward(self, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        if torch.is_autocast_enabled("cpu"):
            words = words.bfloat16()  # torch picks a kernel by the input's type, and this CPU may have none for bf16
        # cuDNN's mixed precision may be fp16, whose gradients would need scaling.
        with torch.autocast("cuda", enabled=False):
            forwards, backwards = side_by_side([self.forwards, self.backwards], [words, _reverse(words, mask)])
        final = torch.cat([_last(forwards, mask), _last(backwards, mask)], -1)
        return torch.cat([forwards, _reverse(backwards, mask)], -1), final


class SelfAttention(nn.Module):
    """The Transformer's encoder (Vaswani et al. 2017; thesis, section 6.3)."""

    def __init__(self, input_width: int, settings: SelfAttentionSettings) -> None:
        super().__init__()
        self.width = settings.width
        # Random and pretrained vectors differ a hundredfold in scale, which the norm evens out. It starts them well
        # below the positions, as copying a phrase is learnt sooner from those.
        norm = nn.LayerNorm(self.width)
        nn.init.constant_(norm.weight, 0.15)
        self.input = nn.Sequential(FastLinear(input_width, self.width), norm)
        self.layers = nn.ModuleList(_TransformerLayer(settings) for _ in range(settings.layers))

    def forward(self, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        states = self.input(words) + sinusoids(words.shape[1], self.width, words.device)
        *lower, top = self.layers
        for layer in lower:
            # The backward pass computes these again, so that only one layer's activations are in memory at a time.
            states = checkpoint(layer, states, mask, use_reentrant=False) if self.training else layer(states, mask)
        states = top(states, mask)
        return states, _last(states, mask)


class Projection(nn.Module):
    """One affine map, which leaves the encoding to a contextual model. The final state is the mean."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.projection = FastLinear(input_width, width)

    def forward(self, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        states = self.projection(words)
        return states, (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Marked(nn.Module):
    """An encoder that reads a learned mark before and after each source, as in AllenNLP 0.8.

    Only the final state stands at a mark. The marks' own states are dropped, so every word keeps its position.
    """

    def __init__(self, encoder: Any, input_width: int) -> None:
        super().__init__()
        self.inner, self.width = encoder, encoder.width
        self.marks = nn.Parameter(0.01 * torch.randn(2, input_width))  # about as small as random word vectors

    def forward(self, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        start, end = self.marks
        positions = torch.arange(mask.shape[1] + 2, device=mask.device)
        end_position = mask.sum(1, keepdim=True) + 1  # (B, 1)
        marked = torch.where((positions == 0)[:, None], start, F.pad(words, (0, 0, 1, 1)))
        marked = torch.where((positions == end_position)[..., None], end, marked)
        states, final = self.inner(marked, positions <= end_position)
        return states[:, 1:-1].contiguous(), final


def build_encoder(kind: EncoderKind, input_width: int, settings: ModelSettings) -> Any:
    attention = StackedAttention if settings.self_attention.form == "allennlp" else SelfAttention
    encoder = {
        "bilstm": lambda: BiLSTM(input_width, settings.width),
        "attention": lambda: attention(input_width, settings.self_attention),
        "projection": lambda: Projection(input_width, settings.width),
    }[kind]()
    return Marked(encoder, input_width) if settings.source_marks else encoder


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    rates = 10_000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class _TransformerLayer(nn.Module):
    """Unlike torch's own layer, its attention may be wider than its states, as the thesis's is."""

    def __init__(self, settings: SelfAttentionSettings) -> None:
        super().__init__()
        width, inner = settings.width, settings.feedforward_width
        self.heads = settings.heads
        self.query, self.key, self.value = (FastLinear(width, settings.attention_width) for _ in range(3))
        self.output = FastLinear(settings.attention_width, width)
        self.attention_norm = nn.LayerNorm(width)
        self.feedforward = nn.Sequential(FastLinear(width, inner), nn.ReLU(), FastLinear(inner, width))
        self.feedforward_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        parts = (part(states).unflatten(-1, (self.heads, -1)) for part in (self.query, self.key, self.value))
        query, key, value = (part.transpose(1, 2) for part in parts)  # (B, heads, S, head width)
        attended = attend(query, key, value, mask[:, None, None])
        states = self.attention_norm(states + self.dropout(self.output(attended.transpose(1, 2).flatten(2))))
        return self.feedforward_norm(states + self.dropout(self.feedforward(states)))


def _reverse(rows: Tensor, mask: Tensor) -> Tensor:
    """Each row's words back to front, its padding left at the end."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    return _pick(rows, torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions))


def _last(rows: Tensor, mask: Tensor) -> Tensor:
    return _pick(rows, mask.sum(1, keepdim=True) - 1).squeeze(1)


def _pick(rows: Tensor, positions: Tensor) -> Tensor:
    starts = torch.arange(len(rows), device=rows.device)[:, None] * rows.shape[1]
    return rows.flatten(0, 1).index_select(0, (starts + positions).flatten()).unflatten(0, positions.shape)
