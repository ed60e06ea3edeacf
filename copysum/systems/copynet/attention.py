"""Attention scores of K decoder states s (B, K, H) over the encoder's states m (B, S, H), as (B, K, S).

Each kind has `keys`, the part that depends on the source alone, and `query`, the part that depends on the state alone.
Its `Scorer` joins the two. The decoder's backward pass is written by hand, so a scorer also knows its derivatives.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor, nn

from copysum.compute.linear import FastLinear

CHUNK = 200_000  # a piece of work of this many numbers stays in a CPU's cache between its passes


class Scorer:
    """The scores over one batch's `keys`. It runs without autograd, and its derivatives are for one state a row."""

    def __init__(self, keys: Tensor, vector: Tensor | None, padding: Tensor) -> None:
        self.keys, self.padding = keys, padding

    def attention(self, queries: Tensor) -> Tensor:
        return (self(queries) + self.padding).softmax(-1)

    def __call__(self, queries: Tensor) -> Tensor:
        raise NotImplementedError

    def backward(self, queries: Tensor, grad: Tensor) -> Tensor:
        """The gradient of one step's `queries`, given that of their scores."""
        raise NotImplementedError

    def gradients(self, queries: Tensor, grads: Tensor) -> tuple[Tensor, Tensor | None]:
        """Those of the keys and the vector, once `backward` has seen all T steps, which stand in the place of K."""
        raise NotImplementedError


class LinearScorer(Scorer):
    def __call__(self, queries: Tensor) -> Tensor:
        return (queries + self.keys).tanh_()

    def backward(self, queries: Tensor, grad: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(grad, self(queries)).sum(-1, keepdim=True)

    def gradients(self, queries: Tensor, grads: Tensor) -> tuple[Tensor, None]:
        return torch.ops.aten.tanh_backward(grads, self(queries)).sum(1, keepdim=True), None


class BilinearScorer(Scorer):
    def __init__(self, keys: Tensor, vector: None, padding: Tensor) -> None:
        super().__init__(keys, vector, padding)
        self.columns, self.offsets = keys.mT, padding.to(keys.dtype)

    def attention(self, queries: Tensor) -> Tensor:
        return self.offsets.baddbmm(queries, self.columns).softmax(-1, dtype=self.padding.dtype)

    def __call__(self, queries: Tensor) -> Tensor:
        return queries.bmm(self.columns)

    def backward(self, queries: Tensor, grad: Tensor) -> Tensor:
        return grad.to(self.keys.dtype).bmm(self.keys)

    def gradients(self, queries: Tensor, grads: Tensor) -> tuple[Tensor, None]:
        return grads.to(queries.dtype).mT @ queries, None


class AdditiveScorer(Scorer):
    """tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is the faster. The (B, K, S, H) in between is never kept."""

    def __init__(self, keys: Tensor, vector: Tensor, padding: Tensor) -> None:
        super().__init__(keys, vector, padding)
        self.doubled, self.offset = 2 * vector, vector.sum()
        self.grad_doubled = torch.zeros_like(vector)

    @cached_property
    def slopes(self) -> Tensor:
        """The sum over the steps of each score's gradient times the sigmoid's slope."""
        return torch.zeros_like(self.keys)

    def __call__(self, queries: Tensor) -> Tensor:
        with torch.autocast(self.keys.device.type, enabled=False):
            return torch.cat([hidden @ self.doubled for _, hidden in self._sigmoids(queries)]) - self.offset

    def backward(self, queries: Tensor, grad: Tensor) -> Tensor:
        parts = []
        for rows, hidden in self._sigmoids(queries):
            hidden, part = hidden.squeeze(1), grad[rows]
            self.grad_doubled += part.flatten() @ hidden.flatten(0, 1)
            slope = hidden.addcmul_(hidden, hidden, value=-1)
            self.slopes[rows].addcmul_(slope, part.mT)
            parts.append(part.bmm(slope))
        return torch.cat(parts) * (2 * self.doubled)

    def gradients(self, queries: Tensor, grads: Tensor) -> tuple[Tensor, Tensor]:
        return 2 * self.doubled * self.slopes, 2 * self.grad_doubled - grads.sum()

    def _sigmoids(self, queries: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """sigmoid(2 queries + 2 keys) as (b, K, S, H), for a few articles at a time."""
        queries, keys = 2 * queries.float(), self.keys
        size = max(1, CHUNK // (queries.shape[1] * keys.shape[1:].numel())) if keys.is_cpu else len(keys)
        for start in range(0, len(keys), size):
            rows = slice(start, start + size)
            yield rows, torch.add(queries[rows, :, None], keys[rows, None], alpha=2).sigmoid_()


class LinearAttention(nn.Module):
    """tanh(u·s + v·m + b), as in the thesis's Listing A.1. The state cannot change the order of the positions."""

    scorer, vector = LinearScorer, None

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, 1, bias=False)
        self.key = nn.Linear(width, 1)
        bound = math.sqrt(6 / (2 * width + 1))  # Glorot's, for u and v as one vector
        nn.init.uniform_(self.query.weight, -bound, bound)
        nn.init.uniform_(self.key.weight, -bound, bound)
        nn.init.zeros_(self.key.bias)

    def keys(self, states: Tensor) -> Tensor:
        return self.key(states).mT


class AdditiveAttention(nn.Module):
    """v·tanh(W s + U m) (Bahdanau et al. 2015)."""

    scorer = AdditiveScorer

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias=False)
        self.key = FastLinear(width, width, bias=False)
        self.output = nn.Linear(width, 1, bias=False)
        for weight in self.parameters():
            nn.init.xavier_uniform_(weight)

    @property
    def vector(self) -> Tensor:
        return self.output.weight[0]

    def keys(self, states: Tensor) -> Tensor:
        return self.key(states).float()


class BilinearAttention(nn.Module):
    """s·W m (Luong et al. 2015). W goes to the state's side, where it is cheaper."""

    scorer, vector = BilinearScorer, None

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias=False)
        nn.init.xavier_uniform_(self.query.weight)

    def keys(self, states: Tensor) -> Tensor:
        return states


ATTENTION = {"linear": LinearAttention, "additive": AdditiveAttention, "bilinear": BilinearAttention}
