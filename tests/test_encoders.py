"""What the encoders recompute to save memory."""

import pytest
import torch

from copysum.systems.copynet import encoders
from tests.toys import batch_of, toy_model

RAGGED = batch_of("a Zork b Zork a Quux -> zork a Quux c", "b a -> a", "Blip c c d -> c c Blip")


def training_step(model, bf16):
    """The gradients, the random numbers that follow, and how many numbers were kept for the backward pass."""
    torch.manual_seed(1)
    model.train().zero_grad()
    kept = []
    with (
        torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(tensor.numel()) or tensor, lambda t: t),
        torch.autocast("cpu", torch.bfloat16, enabled=bf16),
    ):
        loss = model(RAGGED).words
    loss.backward()
    return [weight.grad for weight in model.parameters()], torch.rand(3), sum(kept)


@pytest.mark.parametrize("bf16", [False, True])
def test_recomputing_layers_keeps_less_and_changes_no_bit(monkeypatch, bf16):
    model = toy_model("attention")
    *found, kept = training_step(model, bf16)
    monkeypatch.setattr(encoders, "checkpoint", lambda function, *inputs, **_: function(*inputs))
    *expected, everything = training_step(model, bf16)
    torch.testing.assert_close(found, expected, atol=0, rtol=0)
    assert kept < everything
