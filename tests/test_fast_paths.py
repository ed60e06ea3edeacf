"""Each fast path against the plain formula, in values and in gradients."""

from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F

from copysum.compute import linear
from copysum.systems.copynet import fast_paths
from copysum.systems.copynet.beams import top_k


@pytest.fixture(autouse=True)
def small_thresholds(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(linear, "SMALLEST_PRODUCT", 0)
    monkeypatch.setattr(fast_paths, "VOCABULARY_CHUNK", 35)


def inputs(*shapes):
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def assert_same(fast, plain, leaves, tolerance=1e-4):
    direction = torch.randn_like(plain)
    found, expected = ([value, *torch.autograd.grad(value, leaves, direction)] for value in (fast, plain))
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("outputs", [2, 7])
def test_fast_linear(outputs):
    layer, (x,) = linear.FastLinear(5, outputs), inputs((2, 3, 5))
    assert_same(layer(x), F.linear(x, layer.weight, layer.bias), [x, layer.weight, layer.bias])


def test_onednn_never_gets_a_slice_of_columns(monkeypatch):
    given = []
    monkeypatch.setattr(linear, "_onednn_works", lambda: True)
    monkeypatch.setattr(
        torch.ops, "mkldnn", SimpleNamespace(_linear_pointwise=lambda _, weight, *__: given.append(weight))
    )
    weight = torch.randn(4, 6)
    linear.affine(torch.randn(2, 3), weight[:, :3])
    linear.affine(torch.randn(2, 4), weight[:, :3].T)
    linear.affine(torch.randn(2, 4), weight.T)
    assert [one.stride() for one in given] == [(3, 1), (4, 1), (1, 6)]


def test_affine_falls_back_where_torch_lacks_the_operator(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    monkeypatch.setattr(linear, "_onednn_works", linear._onednn_works.__wrapped__)
    assert linear.affine(torch.tensor([[1.0, 2]]), torch.tensor([[3.0, 4]])).item() == 11


@pytest.mark.parametrize(("bf16", "scale", "tolerance"), [(False, 1, 1e-4), (False, 50, 1e-3), (True, 1, 0.05)])
def test_generation_terms(bf16, scale, tolerance):
    states, weight, bias = leaves = inputs((5, 4), (23, 4), 23)
    words = torch.tensor([0, 22, 7, 7, 13])
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        fast = torch.stack(fast_paths.generation_terms(states * scale, weight, bias, words))
    scores = (states * scale) @ weight.T + bias
    assert_same(fast, torch.stack([scores.logsumexp(1), scores[range(5), words]]), leaves, tolerance)


@pytest.mark.parametrize("size", [5, 128 * 9, 128 * 20 + 37])
def test_top_k(size):
    values = torch.rand(2, 3, size)
    values[0, 0, -1], values[1, 1, :4] = 2, torch.tensor([2, 3, 4, 5])
    torch.testing.assert_close(top_k(values, 4), tuple(values.topk(4)))


def test_attention_in_bf16_leaves_out_the_padding():
    query, key, value = leaves = inputs(*[(2, 3, 7, 4)] * 3)
    mask = (torch.arange(7) < torch.tensor([[7], [2]]))[:, None, None]
    fast = fast_paths.attend(query.bfloat16(), key.bfloat16(), value.bfloat16(), mask)
    assert_same(fast.float(), F.scaled_dot_product_attention(query, key, value, mask), leaves, tolerance=0.03)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_zeroes_its_share_and_scales_the_rest(rate):
    torch.manual_seed(0)
    values = torch.ones(333, 301, requires_grad=True)
    found = fast_paths.dropout(values, rate, training=True)
    assert found.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], abs=1e-4)
    # The share of 100,233 draws has a deviation of 0.0016 at most. Neighbours are drawn independently.
    zero = found == 0
    assert zero.float().mean().item() == pytest.approx(rate, abs=0.005)
    assert (zero[:, 1:] & zero[:, :-1]).float().mean().item() == pytest.approx(rate**2, abs=0.005)
    assert torch.equal(torch.autograd.grad(found.sum(), values)[0], found)
    assert not torch.equal(fast_paths.dropout(values, rate, training=True), found)
    torch.manual_seed(0)
    assert torch.equal(fast_paths.dropout(values, rate, training=True), found)
    assert torch.equal(fast_paths.dropout(values, rate, training=False), values)
