"""`self_attention.form: allennlp` against results of AllenNLP's own encoder, which `make parity` writes."""

from pathlib import Path

import numpy
import pytest
import torch

from copysum.project.params import read_yaml
from copysum.systems.copynet import stacked_attention
from copysum.systems.copynet.encoders import build_encoder
from copysum.systems.copynet.settings import ModelSettings
from tests.toys import SHAPE

ROOT = Path(__file__).parents[1]
THEIR_NAMES = {
    "expand": "feedforward_{}._linear_layers.0",
    "contract": "feedforward_{}._linear_layers.1",
    "feedforward_norm": "feedforward_layer_norm_{}",
    "query_key_value": "self_attention_{}._combined_projection",
    "output": "self_attention_{}._output_projection",
    "attention_norm": "layer_norm_{}",
}


def their_name(ours):
    _, layer, part, kind = ours.split(".")
    kind = {"weight": "gamma", "bias": "beta"}[kind] if part.endswith("norm") else kind
    return f"{THEIR_NAMES[part].format(layer)}.{kind}"


@pytest.fixture(params=[6, 7, 8])
def stored(request):
    with numpy.load(ROOT / "tests/allennlp/encoder.npz", allow_pickle=False) as arrays:
        own = [key for key in arrays if key.startswith(f"{request.param}/")]
        return {key.partition("/")[2]: torch.from_numpy(arrays[key]) for key in own}


@pytest.fixture(params=[1024, 18], ids=["whole", "in groups"])
def encoder(request, stored, monkeypatch):
    """The shipped recipe's encoder at the stored size, so that its dropout rates are held to AllenNLP's too."""
    monkeypatch.setitem(stacked_attention.WORDS_PER_GROUP, "cpu", request.param)
    shipped = read_yaml((ROOT / "params.yaml").read_bytes())["recipes"]["thesis_allennlp"]["model"]["self_attention"]
    settings = ModelSettings(self_attention=shipped | SHAPE["self_attention"])
    built = build_encoder("attention", stored["words"].shape[-1], settings)
    built.load_state_dict({name: stored[f"weight/{their_name(name)}"] for name in built.state_dict()})
    return built


def test_states_are_allennlps(encoder, stored):
    states, final = encoder.eval()(stored["words"], stored["mask"])
    torch.testing.assert_close(states[stored["mask"]], stored["states"][stored["mask"]], atol=2e-5, rtol=0)
    torch.testing.assert_close(final, stored["states"][[0, 1, 2], [8, 0, 4]], atol=2e-5, rtol=0)


def test_dropout_and_gradients_are_allennlps(encoder, stored, monkeypatch):
    # The stand-in for dropout that reference/allennlp_encoder.py uses.
    monkeypatch.setattr(
        "copysum.systems.copynet.stacked_attention.dropout", lambda values, rate, *_: values * (1 + rate * values.cos())
    )
    words, mask = stored["words"].requires_grad_(), stored["mask"]
    states, _ = encoder.train()(words, mask)
    torch.testing.assert_close(states[mask], stored["bent_states"][mask], atol=2e-5, rtol=0)

    states.backward(stored["slopes"])
    found = {f"gradient/{their_name(name)}": weight.grad for name, weight in encoder.named_parameters()}
    expected = {key: stored[key] for key in stored if key.startswith("gradient/")}
    torch.testing.assert_close(found | {"gradient/words": words.grad}, expected, atol=1e-4, rtol=0)


def test_the_norm_adds_the_epsilon_of_0_8_to_the_deviation():
    # AllenNLP 2.10 has a smaller one. The deviation here is 1e-6, so the divisor is twice that.
    found = stacked_attention.DeviationNorm(2)(torch.tensor([1e-6, -1e-6]))
    torch.testing.assert_close(found, torch.tensor([0.5, -0.5]))
