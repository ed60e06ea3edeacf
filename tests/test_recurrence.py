"""The decoder's hand-written loop against the plain formulas under autograd, in values and in gradients."""

import pytest
import torch
from torch.nn import functional as F

from copysum.systems.copynet import attention
from copysum.systems.copynet.recurrence import Inputs, Places, decoder_states

B, T, S, H = 3, 5, 6, 4
# Each kind's scorer, the shape of its keys, the width of its query, and its formula.
KINDS = {
    "linear": (attention.LinearScorer, (B, 1, S), 1, lambda query, keys, _: torch.tanh(query + keys)),
    "bilinear": (attention.BilinearScorer, (B, S, H), H, lambda query, keys, _: query @ keys.mT),
    "additive": (
        attention.AdditiveScorer,
        (B, S, H),
        H,
        lambda query, keys, vector: torch.tanh(query[:, :, None] + keys[:, None]) @ vector,
    ),
}
PADDING = torch.where(torch.arange(S) < torch.tensor([S, 4, 1])[:, None, None], 0.0, -torch.inf)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(attention, "CHUNK", 50)


def random_inputs(kind):
    _, keys, query, _ = KINDS[kind]
    shapes = [(B, H), (T, B, H), (B, S, H), (B, S, H), keys, H, (query, H), (H, 2 * H), (4 * H, 2 * H), 4 * H]
    given = Inputs._make((torch.randn(shape) / 2).requires_grad_() for shape in shapes)
    return given if kind == "additive" else given._replace(vector=None)


def plain_states(given, formula, matches):
    hidden, cell, outputs = given.first, torch.zeros(B, H), []
    for step in range(T):
        scores = formula(F.linear(hidden, given.query_weight)[:, None], given.keys, given.vector)
        attentive = (scores + PADDING).softmax(-1) @ given.states
        weights = (hidden[:, None] @ given.copy_keys.mT).exp() * matches[:, step - 1, None] * (step > 0)
        selective = weights / weights.sum(-1, keepdim=True).clamp(min=1e-10) @ given.states
        inputs = given.words[step] + F.linear(torch.cat([attentive, selective], -1)[:, 0], given.reads_weight)
        hidden, cell = torch.lstm_cell(inputs, (hidden, cell), *given.gates_weight.chunk(2, 1), given.gates_bias)
        outputs.append(hidden)
    return torch.stack(outputs, 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share_of_matches", [0, 0.5])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_states_and_gradients(kind, share_of_matches, dtype, tolerance):
    scorer, _, _, formula = KINDS[kind]
    given, direction = random_inputs(kind), torch.randn(B, T, H)
    matches = (torch.rand(B, T, S) < share_of_matches) & (PADDING == 0)
    matches[0, 1] = matches[:, 2] = False
    rounded = ["states", "copy_keys"] + ["keys"] * (kind != "additive")
    cast = given._replace(**{name: getattr(given, name).to(dtype) for name in rounded})

    fast = decoder_states(cast, scorer, PADDING, Places.of(matches, torch.device("cpu")))

    leaves = [tensor for tensor in given if tensor is not None]
    plain = plain_states(given, formula, matches)
    found, expected = ([states, *torch.autograd.grad(states, leaves, direction)] for states in (fast, plain))
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("kind", KINDS)
def test_scores_of_several_beams(kind):
    scorer, _, width, formula = KINDS[kind]
    given, queries = random_inputs(kind), torch.randn(B, 2, width)
    with torch.no_grad():
        torch.testing.assert_close(
            scorer(given.keys, given.vector, PADDING)(queries), formula(queries, given.keys, given.vector)
        )
