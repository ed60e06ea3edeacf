import warnings

import pytest
import torch

from copysum.compute.hardware import Hardware
from copysum.errors import UserError
from copysum.systems.copynet.encoders import BiLSTM
from copysum.systems.copynet.search import beam_search
from copysum.systems.copynet.settings import DecodeSettings
from copysum.text.vocabulary import END
from tests import test_extractor
from tests.test_copynet import RAGGED
from tests.test_search import prefer, search
from tests.test_training import fit
from tests.tiny_models import tiny_bert
from tests.toys import ATTENTIONS, ENCODERS, sharpen, toy_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.mark.parametrize("attention", ATTENTIONS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_the_gpu_computes_what_the_cpu_does(encoder, attention):
    network = {"attention": attention, "phrase_bonus": True, "tagger": True, "coverage_loss": 1}
    cpu, gpu = (sharpen(toy_model(encoder, **network), 2).to(device) for device in ("cpu", "cuda"))
    with torch.backends.cudnn.flags(enabled=False):  # cuDNN's LSTM rounds to TF32 and has no backward in eval mode
        found, expected = (
            [loss := sum(model(RAGGED)), *torch.autograd.grad(loss, list(model.parameters()))] for model in (gpu, cpu)
        )
        torch.testing.assert_close(found, expected, check_device=False, atol=1e-3, rtol=1e-3)
        beams = [[text for text, _ in search(model, "a Zork b", max_length=8)[0]] for model in (gpu, cpu)]
    assert beams[0] == beams[1]


@pytest.mark.parametrize("precision", ["auto", "fp32"])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_training_learns_on_the_gpu(tmp_path, encoder, precision):
    hardware = Hardware.choose(precision)
    model = toy_model(encoder).to(hardware.device)
    curve = fit(model, tmp_path / "checkpoint", hardware, epochs=5, rouge_sample=4).curve
    assert hardware.device.type == "cuda"
    assert curve[-1]["validation_loss"] < curve[0]["validation_loss"]


def test_search_does_not_wait_for_the_host_at_every_step():
    model = prefer(toy_model(), END, -30).cuda()
    sources = model.sources(RAGGED)
    with warnings.catch_warnings(record=True) as waits:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            beam_search(model.network, sources, DecodeSettings(max_length=100, min_length=5, block_ngrams=3))
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert 0 < len(waits) < 50


def test_fp32_is_not_rounded_to_tf32():
    torch.manual_seed(0)
    encoder, words, mask = BiLSTM(128, 512), torch.randn(32, 50, 128), torch.ones(32, 50, dtype=torch.bool)
    exact = encoder.double()(words.double(), mask)[0]

    def error(precision):
        device = Hardware.choose(precision).device
        found = encoder.float().to(device)(words.to(device), mask.to(device))[0]
        return ((found.cpu() - exact).norm() / exact.norm()).item()

    assert error("fp32") < 2e-5
    if torch.cuda.get_device_capability() >= (8, 0):  # older GPUs have no TF32
        assert error("bf16") > 1e-4


def test_the_decoders_state_stays_in_fp32_under_mixed_precision():
    model, states = toy_model().cuda(), []
    model.network.cell.register_forward_hook(lambda cell, inputs, state: states.extend(state))
    with Hardware.choose("bf16").autocast():
        model(RAGGED)
        beam_search(model.network, model.sources(RAGGED), DecodeSettings(max_length=3))
    assert {state.dtype for state in states} == {torch.float32}
    assert not any(torch.equal(state, state.bfloat16().float()) for state in states)


def test_running_out_of_gpu_memory_names_the_remedy(monkeypatch):
    model = toy_model().cuda()
    monkeypatch.setattr(model, "forward", lambda batch: torch.empty(2**40, device="cuda"))
    with pytest.raises(UserError, match=r"the GPU ran out of memory: lower train\.batch_size"):
        fit(model, hardware=Hardware.choose())


@pytest.mark.parametrize("keys", [None, {}, {"frozen": True}])
def test_an_extractor_learns_on_the_gpu(tmp_path, keys):
    keys = {} if keys is None else keys | {"model": str(tiny_bert(tmp_path / "bert", positions=48))}
    system = test_extractor.fit(pairs=80, precision="auto", train={"epochs": 4, "rouge_sample": 4}, **keys)
    assert system.hardware.device.type == "cuda"
    assert system.curve[-1]["rouge1"] > 80
