"""Attention scores of K decoder states s (B, K, H) over the encoder's states m (B, S, H), as (B, K, S).

`keys` is the part that depends on the source alone and is computed once per batch. `scorer` gives the function
that a decoder calls at each of its `steps`.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from copysum.compute.linear import FastLinear
from copysum.systems.copynet.fast_paths import additive_scorer, repeated_product

Scorer = Callable[[Tensor], Tensor]


class LinearAttention(nn.Module):
    """tanh(u·s + v·m + b), as in the thesis's Listing A.1. The state cannot change the order of the positions."""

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

    def scorer(self, keys: Tensor, steps: int) -> Scorer:
        return lambda state: torch.tanh(self.query(state) + keys)


class AdditiveAttention(nn.Module):
    """v·tanh(W s + U m) (Bahdanau et al. 2015)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias=False)
        self.key = FastLinear(width, width, bias=False)
        self.output = nn.Linear(width, 1, bias=False)
        for weight in self.parameters():
            nn.init.xavier_uniform_(weight)

    def keys(self, states: Tensor) -> Tensor:
        return self.key(states).float()

    def scorer(self, keys: Tensor, steps: int) -> Scorer:
        score = additive_scorer(keys, self.output.weight[0])
        return lambda state: score(self.query(state).float())


class BilinearAttention(nn.Module):
    """s·W m (Luong et al. 2015). W goes to the state's side, where it is cheaper."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias=False)
        nn.init.xavier_uniform_(self.query.weight)

    def keys(self, states: Tensor) -> Tensor:
        return states

    def scorer(self, keys: Tensor, steps: int) -> Scorer:
        times_keys = repeated_product(keys.mT, steps)
        return lambda state: times_keys(self.query(state))


ATTENTION = {"linear": LinearAttention, "additive": AdditiveAttention, "bilinear": BilinearAttention}
