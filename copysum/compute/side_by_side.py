"""Recurrent layers that run at the same time, each on its own share of a CPU's threads.

Within one layer, threads meet several times at every word. Waking them that often costs more than a narrow layer's
arithmetic, and on a busy machine all of them wait for the slowest. Layers side by side meet only at their end.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import Any

import torch
from torch import Tensor, nn

# At each word, a thread needs this many multiplications to be worth waking.
WORTH_A_THREAD = 3_000_000


def side_by_side(layers: Sequence[nn.RNNBase], inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """The states of each layer over its input (batch first)."""
    share = torch.get_num_threads() // len(layers)
    if not (share and inputs[0].is_cpu):
        return [layer(words)[0] for layer, words in zip(layers, inputs, strict=True)]
    at_each_word = len(inputs[0]) * sum(weight.numel() for weight in layers[0].parameters())
    workers = _workers(len(layers), min(share, at_each_word // WORTH_A_THREAD) or 1)
    weights = [weight for layer in layers for weight in _learning(layer)]
    return _SideBySide.apply(workers, layers, torch.is_grad_enabled(), *inputs, *weights)


class _SideBySide(torch.autograd.Function):
    """Autograd would go back through the layers one after the other, so each worker keeps a graph of its own."""

    @staticmethod
    def forward(
        ctx: Any, workers: ThreadPoolExecutor, layers: Sequence[nn.RNNBase], for_backward: bool, *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        mixed, dtype = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")

        def run(layer: nn.RNNBase, words: Tensor) -> Tensor:
            with torch.set_grad_enabled(for_backward), torch.autocast("cpu", dtype, enabled=mixed):
                return layer(words)[0]

        ctx.workers, ctx.layers = workers, layers
        ctx.inputs = [words.detach().requires_grad_(for_backward) for words in tensors[: len(layers)]]
        ctx.outputs = list(workers.map(run, layers, ctx.inputs))
        return tuple(states.detach() for states in ctx.outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        wanted = [[words, *_learning(layer)] for words, layer in zip(ctx.inputs, ctx.layers, strict=True)]
        found = list(ctx.workers.map(torch.autograd.grad, ctx.outputs, wanted, grads))
        return None, None, None, *(own[0] for own in found), *(grad for own in found for grad in own[1:])


def _learning(layer: nn.Module) -> list[Tensor]:
    return [weight for weight in layer.parameters() if weight.requires_grad]


@cache
def _workers(count: int, threads: int) -> ThreadPoolExecutor:
    """`count` workers, each of which computes with `threads` threads."""
    everything, all_started = torch.get_num_threads(), Barrier(count)

    def limit(_: int) -> None:
        torch.get_num_threads()  # at a thread's first call, torch resets its number
        torch.set_num_threads(threads)
        all_started.wait()  # so that no worker takes this task twice

    workers = ThreadPoolExecutor(count)
    list(workers.map(limit, range(count)))
    torch.set_num_threads(everything)  # the last number that was set is also that of threads yet to start
    return workers
