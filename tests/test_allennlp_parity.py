"""Our CopyNet against results of AllenNLP 2.10.1, which `make parity` writes."""

from pathlib import Path

import numpy
import pytest
import torch

from copysum.storage.files import read_json
from copysum.systems.allennlp.archive import Archive
from copysum.systems.allennlp.config import AllenNLPConfig
from copysum.systems.allennlp.importing import build_model, convert
from copysum.systems.copynet.model import Batch
from copysum.systems.copynet.search import beam_search

STORED = Path(__file__).parent / "allennlp"


@pytest.fixture(params=["linear", "additive", "bilinear"])
def stored(request):
    results = read_json(STORED / f"{request.param}.json")
    with numpy.load(STORED / f"{request.param}.npz", allow_pickle=False) as arrays:
        for key, array in arrays.items():
            kind, name = key.split("/")
            results.setdefault(kind, {})[name] = torch.from_numpy(array)
    results["archive"] = Archive(results["config"], results["namespaces"], results["weight"])
    results["batch"] = Batch(*([text.split() for text in column] for column in zip(*results["batch"], strict=True)))
    return results


def mean_loss(model, batch):
    return model(batch).words / len(batch.documents)


def test_loss_is_allennlps(stored):
    model, _ = build_model(stored["archive"])
    assert mean_loss(model, stored["batch"]).item() == pytest.approx(stored["loss"], abs=1e-4)


def test_gradients_are_allennlps(stored):
    model, _ = build_model(stored["archive"])
    mean_loss(model.train(), stored["batch"]).backward()

    # Our gradients go back through the import's renaming and reordering, to arrive in AllenNLP's layout.
    theirs = {name: weight.requires_grad_() for name, weight in stored["weight"].items()}
    ours = convert(AllenNLPConfig.model_validate(stored["config"]), stored["archive"]).weights
    torch.autograd.backward(list(ours.values()), [model.network.get_parameter(name).grad for name in ours])
    gradients = {name: torch.zeros_like(w) if w.grad is None else w.grad for name, w in theirs.items()}
    torch.testing.assert_close(gradients, stored["gradient"], atol=1e-5, rtol=0)


def found_beams(stored, search, **changes):
    stored["config"]["model"]["beam_search"] = stored["searches"][search]["beam_search"]
    model, decoding = build_model(stored["archive"])
    found = beam_search(model.network, model.sources(stored["batch"]), decoding.model_copy(update=changes))
    return [
        [{"words": model.words(ids, document), "score": pytest.approx(score, abs=1e-4)} for ids, score in beams]
        for document, beams in zip(stored["batch"].documents, found, strict=True)
    ]


@pytest.mark.parametrize("search", ["plain", "greedy", "constrained"])
def test_beams_are_allennlps(stored, search):
    assert found_beams(stored, search) == stored["searches"][search]["beams"]


def test_the_stored_beams_depend_on_the_read_after_an_unknown_word(stored):
    assert found_beams(stored, "plain", unknown_reads_source=False) != stored["searches"]["plain"]["beams"]
