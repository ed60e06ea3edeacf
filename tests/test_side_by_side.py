"""Recurrent layers side by side, against the same layers one after the other."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from copysum.compute import side_by_side as module
from copysum.compute.side_by_side import side_by_side


@pytest.fixture(autouse=True)
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


def lstms():
    return nn.ModuleList(nn.LSTM(3, 5, batch_first=True) for _ in range(2))


@pytest.mark.parametrize("bf16", [False, True])
def test_states_and_gradients_are_those_of_the_plain_layers(bf16):
    layers, words, direction = lstms(), torch.randn(2, 6, 3, requires_grad=True), torch.randn(2, 2, 6, 5)
    layers[1].weight_hh_l0.requires_grad_(False)
    leaves = [words, *(weight for weight in layers.parameters() if weight.requires_grad)]
    found = []
    for run in (side_by_side, lambda layers, inputs: [layers[n](inputs[n])[0] for n in range(2)]):
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            given = words.bfloat16() if bf16 else words
            states = torch.stack(run(layers, [given, given.flip(1)]))
        found.append([states, *torch.autograd.grad(states, leaves, direction.to(states.dtype))])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients_no_graph_is_kept(mode):
    layers, graphs = lstms(), []
    layers[0].register_forward_hook(lambda _, __, output: graphs.append(output[0].grad_fn))
    with mode():
        side_by_side(layers, torch.randn(2, 2, 6, 3))
    assert graphs == [None]


@pytest.mark.parametrize(("worth", "share"), [(1, 2), (10**9, 1)])
def test_each_layer_gets_its_share_of_the_threads_and_other_work_keeps_all(monkeypatch, worth, share):
    monkeypatch.setattr(module, "WORTH_A_THREAD", worth)
    module._workers.cache_clear()
    layers, threads = lstms(), []
    for layer in layers:
        layer.register_forward_hook(lambda *_: threads.append(torch.get_num_threads()))
    side_by_side(layers, torch.randn(2, 2, 6, 3))
    with ThreadPoolExecutor() as later:
        assert [*threads, torch.get_num_threads(), later.submit(torch.get_num_threads).result()] == [share, share, 4, 4]
