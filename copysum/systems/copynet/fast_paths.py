"""Faster or leaner forms of three plain formulas. tests/test_fast_paths.py holds each to its formula."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from copysum.compute.linear import affine

# A piece of work of this many numbers stays in a CPU's cache between its passes.
VOCABULARY_CHUNK = 2_000_000
# Up to this many words, all the weights of a self-attention fit in memory with ease.
LONGEST_UNFUSED = 512


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """`F.scaled_dot_product_attention`, whose fused kernel gains less from bf16 on a CPU than two products do."""
    if not (query.is_cpu and query.dtype == torch.bfloat16 and key.shape[-2] <= LONGEST_UNFUSED):
        return F.scaled_dot_product_attention(query, key, value, mask)
    return _Attention.apply(query * query.shape[-1] ** -0.5, key, value, torch.where(mask, 0.0, -torch.inf).bfloat16())


class _Attention(torch.autograd.Function):
    """Takes one article at a time, whose weights stay in the cache."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, padding: Tensor) -> Tensor:
        weights = [(query[n] @ key[n].mT).add_(padding[n]).softmax(-1) for n in range(len(query))]
        output = torch.stack([weight @ value[n] for n, weight in enumerate(weights)])
        ctx.save_for_backward(query, key, value, output, *weights)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, output, *weights = ctx.saved_tensors
        grad_query, grad_key, grad_value = map(torch.empty_like, (query, key, value))
        for n, weight in enumerate(weights):
            # Softmax's gradient takes off the weighted mean of grad @ value.T, which equals grad times the output.
            mean = (grad[n].float() * output[n]).sum(-1, keepdim=True).to(grad.dtype)
            grad_scores = (grad[n] @ value[n].mT).sub_(mean).mul_(weight)
            grad_query[n], grad_key[n] = grad_scores @ key[n], grad_scores.mT @ query[n]
            grad_value[n] = weight.mT @ grad[n]
        return grad_query, grad_key, grad_value, None


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """`F.dropout`, with its rate rounded to 1/65,536. On a CPU, torch takes ten times as long to draw the mask."""
    dropped = round(rate * 2**16)
    if not (training and values.is_cpu and 0 < dropped < 2**16):
        return F.dropout(values, rate, training)
    # The seed is torch's, so that a recomputed layer or a resumed run draws the same mask.
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw((values.numel() + 3) // 4)
    kept = torch.from_numpy(bits.view(np.uint16)[: values.numel()] >= dropped).view(values.shape)
    return (values * kept.view(torch.uint8).to(values.dtype)).mul_(2**16 / (2**16 - dropped))


def generation_terms(states: Tensor, weight: Tensor, bias: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
    """For scores = states @ weight.T + bias (N, V): their logsumexp (N), and each row's score of its word (N)."""
    device = states.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else states.dtype
    with torch.autocast(device, enabled=False):
        return _GenerationTerms.apply(states, weight, bias, words, dtype, torch.is_grad_enabled())


class _GenerationTerms(torch.autograd.Function):
    """Works through the vocabulary in chunks, and keeps their exponentials: the gradient is a product with those.

    A chunk has a row for each word, like the weight, whose gradient then needs no transposed copy.
    """

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, words: Tensor, dtype: torch.dtype, for_backward: bool
    ) -> tuple[Tensor, Tensor]:
        size = max(1, VOCABULARY_CHUNK // len(states)) if states.is_cpu else 16_384
        columns = states.to(dtype).T.contiguous()
        peaks, sums, ctx.chunks = [], [], []
        for start in range(0, len(weight), size):
            chunk = slice(start, start + size)
            part = weight[chunk].to(dtype)
            scores = affine(part, columns.T).to(weight.dtype).add_(bias[chunk, None])
            peaks.append(scores.amax(0))
            exponentials = scores.sub_(peaks[-1]).exp_()
            sums.append(exponentials.sum(0))
            if for_backward:
                ctx.chunks.append((chunk, part, exponentials.to(dtype)))
        peak = torch.stack(peaks)
        total = (peak + torch.stack(sums).log()).logsumexp(0)
        ctx.save_for_backward(states, weight, words, (peak - total).exp())
        return total, (states * weight[words]).sum(1) + bias[words]

    @staticmethod
    def backward(ctx: Any, grad_total: Tensor, grad_word: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, words, to_softmax = ctx.saved_tensors
        columns = states.T.contiguous()
        grad_columns = torch.zeros_like(columns)
        grad_weight, grad_bias = torch.empty_like(weight), weight.new_empty(len(weight))
        for (chunk, part, exponentials), scale in zip(ctx.chunks, to_softmax * grad_total, strict=True):
            grad_columns.addcmul_(scale, affine(part.T, exponentials.T))
            grad_weight[chunk] = affine(exponentials, (scale * columns).to(part.dtype))
            grad_bias[chunk] = exponentials @ scale.to(part.dtype)
        ctx.chunks = None
        grad_weight.index_add_(0, words, grad_word[:, None] * states)
        grad_bias.index_add_(0, words, grad_word)
        return grad_word[:, None] * weight[words] + grad_columns.T, grad_weight, grad_bias, None, None, None
