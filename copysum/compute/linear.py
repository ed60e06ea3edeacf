"""Affine maps through oneDNN, which on AMD processors is up to twice as fast in fp32 as torch's default."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Below this many multiplications, compiling a kernel for a new shape costs more than it saves.
SMALLEST_PRODUCT = 50_000_000


def affine(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, without a gradient."""
    if _suits_onednn(inputs, weight):
        if not weight.T.is_contiguous():
            weight = weight.contiguous()  # on a slice of columns, oneDNN is a thousand times slower
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return F.linear(inputs, weight, bias)


def transposed_product(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`, without a gradient. oneDNN needs a transposed copy of one, so it gets the narrower."""
    return affine(left.T, right.T) if left.shape[1] <= right.shape[1] else affine(right.T, left.T).T


class FastLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if _suits_onednn(input, self.weight):
            return _Affine.apply(input, self.weight, self.bias)
        return super().forward(input)


def use_fast_linear(module: nn.Module) -> None:
    """Turn the `nn.Linear` layers of someone else's model into ours, in place."""
    for layer in module.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = FastLinear


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return affine(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        rows = grad.reshape(-1, grad.shape[-1])
        return (
            affine(grad, weight.T) if for_inputs else None,
            transposed_product(rows, inputs.reshape(len(rows), -1)) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )


def _suits_onednn(inputs: Tensor, weight: Tensor) -> bool:
    return (
        inputs.numel() * len(weight) >= SMALLEST_PRODUCT
        and inputs.is_cpu
        and inputs.dtype == weight.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and _onednn_works()
    )


@cache
def _onednn_works() -> bool:
    """The operator is private to torch, so it is tried before it is trusted."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    weight = torch.arange(6.0).view(3, 2).T
    try:
        return torch.equal(torch.ops.mkldnn._linear_pointwise(torch.eye(3), weight, None, "none", [], ""), weight.T)
    except (AttributeError, RuntimeError, TypeError):
        return False
