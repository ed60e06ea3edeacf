"""The learned mix of a contextual model's layers."""

import torch
from torch import Tensor, nn


class ScalarMix(nn.Module):
    """`scale * sum(softmax(weights) * layers)`: equation 1 of Peters et al. 2018. A single layer passes through."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.depth = depth
        if depth > 1:
            self.weights = nn.Parameter(torch.zeros(depth))
            self.scale = nn.Parameter(torch.ones(()))

    def forward(self, layers: Tensor) -> Tensor:
        """(B, S, depth, W) of any float type to (B, S, W) in float32."""
        if self.depth == 1:
            return layers.squeeze(2).float()
        shares = self.scale * self.weights.softmax(0)
        return (layers.float() * shares[:, None]).sum(2)
