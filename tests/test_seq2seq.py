import shutil
import sys
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
import yaml
from tokenizers import Tokenizer
from transformers import AutoModelForSeq2SeqLM, modeling_utils

from copysum import Summarizer
from copysum.errors import UserError
from copysum.settings import parse
from copysum.storage.files import read_json, write_json
from copysum.systems.contamination import trained_on
from copysum.systems.kinds import Method, ModelEntry
from copysum.systems.seq2seq import system as system_module
from copysum.systems.seq2seq.engine import CTranslate2
from copysum.text.words import tokenize
from copysum.training import loop
from copysum.training.learner import Learner
from stages.train import ENTRY_FILES
from tests.seq2seq_runs import TEXTS, TRAINING, changed, entry, fit, saved, stock, weights
from tests.tiny_models import tiny_bert, tiny_gpt2
from tests.tiny_seq2seq import FAMILIES, bart

SEARCH = {"num_beams": 2, "no_repeat_ngram_size": 3, "early_stopping": True, "max_new_tokens": 12}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return cache(lambda family: FAMILIES[family](tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="module")
def without_dropout(tmp_path_factory):
    return bart(tmp_path_factory.mktemp("plain"), dropout=0.0)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fine_tuned_folder_writes_the_same_here_and_in_transformers(tiny, tmp_path, family):
    system = fit(tiny(family), prefix="sum: ", train={"rouge_sample": 2})
    assert system.curve[1]["validation_loss"] < system.curve[0]["validation_loss"] and "rouge1" in system.curve[0]
    ours, prefixed = Summarizer(system).summarize(TEXTS), [f"sum: {text}" for text in TEXTS]
    folder = saved(system, tmp_path)
    assert all(ours) and ours == Summarizer.load(folder).summarize(TEXTS)
    assert ours == stock(folder, prefixed) == stock(folder, prefixed, **SEARCH)
    assert not changed(weights(system), weights(folder))
    assert {path.name for path in folder.iterdir()} == {"config.json", "decoding.json", *ENTRY_FILES}
    assert Tokenizer.from_file(str(folder / "tokenizer.json")).truncation is None


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_the_search_keys_are_those_of_generate(tiny, tmp_path, family):
    folder = saved(fit(tiny(family), fine_tune="none"), tmp_path)
    assert not changed(weights(folder), weights(tiny(family)))
    ours = Summarizer.load(folder, beam=4, min_tokens=6, max_tokens=15, length_penalty=2, block_ngrams=2)
    theirs = {"num_beams": 4, "min_new_tokens": 6, "max_new_tokens": 15, "length_penalty": 2.0}
    expected = stock(tiny(family), TEXTS, no_repeat_ngram_size=2, **theirs)
    assert ours.summarize([*TEXTS, " "]) == [*expected, ""]
    assert expected != stock(tiny(family), TEXTS, **theirs)


@pytest.mark.parametrize(
    ("family", "beam", "block"), [("bart", 1, 2), *((family, 3, 0) for family in FAMILIES)]
)  # in a beam, its blocking of repeats is not quite that of `generate`
def test_ctranslate2_writes_what_generate_does(tiny, tmp_path, family, beam, block):
    pytest.importorskip("ctranslate2")
    folder = saved(fit(tiny(family), train={"epochs": 1}), tmp_path)
    fast = Summarizer.load(folder, engine="ctranslate2", beam=beam, block_ngrams=block).summarize(TEXTS)
    assert all(fast) and fast == stock(folder, TEXTS, num_beams=beam, no_repeat_ngram_size=block)


def test_a_search_in_int8_leaves_the_weights_as_they_were(tiny):
    pytest.importorskip("ctranslate2")
    system = fit(tiny("bart"), train={"epochs": 1}, decode={"engine": "ctranslate2", "int8": True})
    before = {name: weight.clone() for name, weight in system.model.state_dict().items()}
    system.summarize([{"document": tokenize(TEXTS[0], "en"), "summary": "late"}], [0])
    torch.testing.assert_close(dict(system.model.state_dict()), before, atol=0, rtol=0)


class OnAGpu:
    """Stands in for a network of which nothing can be read until it is brought to the CPU."""

    def __init__(self, network):
        self._network = network

    def cpu(self):
        return self._network.cpu()


@pytest.mark.parametrize(("supported", "taken"), [({"float32", "int8"}, "int8"), ({"float32"}, "float32")])
def test_ctranslate2_gets_a_device_and_a_type_that_it_supports(tiny, monkeypatch, supported, taken):
    ctranslate2 = pytest.importorskip("ctranslate2")
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda device: supported)
    model = fit(tiny("t5"), fine_tune="none").model
    translator = CTranslate2(OnAGpu(model.network), model.tokenizer, int8=True).translator
    assert (translator.device, translator.compute_type.split("_")[0]) == ("cpu", taken)


@pytest.mark.parametrize("keys", [{}, {"pretrained": False}])
def test_no_kernels_are_fetched_even_if_the_config_names_one(tiny, tmp_path, monkeypatch, keys):
    folder = shutil.copytree(tiny("bart"), tmp_path / "model")
    write_json(folder / "config.json", read_json(folder / "config.json") | {"attn_implementation": "some/kernel"})
    fetch = Mock(side_effect=AssertionError("a kernel was asked for"))
    for name in ("kernelize", "lazy_import_flash_attention"):
        monkeypatch.setattr(modeling_utils, name, fetch)
    monkeypatch.setattr(modeling_utils, "is_kernels_available", lambda: True)
    assert not fit(folder, train={"epochs": 1}, **keys).model.network.use_kernels
    assert not fetch.called


def test_int8_needs_its_engine_and_the_engine_its_package(tiny, tmp_path, monkeypatch):
    folder = saved(fit(tiny("bart"), fine_tune="none"), tmp_path)
    with pytest.raises(UserError, match="`int8` needs `engine: ctranslate2`"):
        Summarizer.load(folder, int8=True)
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(UserError, match="pip install ctranslate2"):
        Summarizer.load(folder, engine="ctranslate2").summarize(TEXTS)


def test_transformers_can_save_the_folder_again(tiny, tmp_path):
    AutoModelForSeq2SeqLM.from_pretrained(saved(fit(tiny("bart")), tmp_path / "ours")).save_pretrained(tmp_path)
    assert read_json(tmp_path / "generation_config.json")["num_beams"] == 2


def test_the_loss_is_that_of_transformers_on_the_raw_text(tiny):
    pairs = list(zip(TEXTS, ["Ann's late.", "A", "Rain."], strict=True))
    articles = [
        {"document": tokenize(text, "en"), "summary": tokenize(short, "en"), "raw_document": text, "raw_summary": short}
        for text, short in pairs
    ]
    system = fit(tiny("t5"), clip={"target": 20})
    encoded = [system.model.tokenizer(text, text_target=short, return_tensors="pt") for text, short in pairs]
    sizes, network = [pair["labels"].numel() for pair in encoded], system.model.network
    totals = [network(**pair.to(network.device)).loss.item() * n for pair, n in zip(encoded, sizes, strict=True)]
    found = system.summarize(articles, range(3))
    assert [record["loss_sum"] for record in found] == pytest.approx(totals, rel=1e-4)
    assert [record["loss_count"] for record in found] == sizes
    bare = system.summarize([article | {"summary": ""} for article in articles], range(3))
    assert bare == [{key: record[key] for key in record if not key.startswith("loss")} for record in found]


@pytest.mark.parametrize(
    ("family", "keys"), [("bart", {}), ("t5", {}), ("bart", {"fine_tune": "lora"}), ("t5", {"pretrained": False})]
)
def test_an_interrupted_run_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch, capsys, family, keys):
    unbroken = fit(tiny(family), **keys)

    def schedule(self, step, steps, own=Learner.schedule):
        if step == 4:
            raise KeyboardInterrupt
        own(self, step, steps)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", -1)
        patch.setattr(Learner, "schedule", schedule)
        fit(tiny(family), tmp_path, **keys)
    resumed = fit(tiny(family), tmp_path, **keys)
    assert "Resuming in epoch 2, after 1 batches" in capsys.readouterr().err
    assert resumed.curve == unbroken.curve and not changed(weights(resumed), weights(unbroken))


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_lora_leaves_the_base_weights_alone_and_saves_their_sum(tiny, tmp_path, monkeypatch, family):
    base, file, seen = weights(tiny(family)), (tiny(family) / "model.safetensors").read_bytes(), {}

    def train(learner, *arguments):
        progress = loop.train(learner, *arguments)
        for name, weight in learner.model.network.get_base_model().state_dict().items():
            seen[name.replace(".base_layer", "")] = weight.cpu().clone()
        return progress

    monkeypatch.setattr(system_module, "train", train)
    merged = weights(saved(fit(tiny(family), fine_tune="lora", lora={"rank": 2, "alpha": 6}), tmp_path))
    assert not changed(base, {name: weight for name, weight in seen.items() if "lora_" not in name})
    assert (tiny(family) / "model.safetensors").read_bytes() == file
    layers = {name.partition(".lora_")[0] for name in seen if "lora_" in name}
    assert layers and changed(base, merged) == {f"{layer}.weight" for layer in layers}
    for layer in layers:
        update = 3 * seen[f"{layer}.lora_B.default.weight"] @ seen[f"{layer}.lora_A.default.weight"]
        torch.testing.assert_close(merged[f"{layer}.weight"], base[f"{layer}.weight"] + update)


@pytest.mark.parametrize(
    ("keys", "learns"), [({}, False), ({"freeze_words": False}, True), ({"pretrained": False}, True)]
)
def test_the_word_table_learns_when_asked_or_random(tiny, keys, learns):
    network = fit(tiny("mt5"), **keys).model.network
    assert network.lm_head.weight is not network.shared.weight
    assert network.lm_head.weight.requires_grad == network.shared.weight.requires_grad == learns


@pytest.mark.parametrize(
    ("family", "depth", "layers"), [("t5", "num_layers", "encoder.block"), ("bart", "encoder_layers", "encoder.layers")]
)
def test_the_lowest_layers_can_stay_as_they_are(tmp_path, family, depth, layers):
    folder = FAMILIES[family](tmp_path, **{depth: 2})
    moved = changed(weights(fit(folder, freeze_layers=1, train={"epochs": 1})), weights(folder))
    in_encoder = {name for name in moved if "encoder." in name}
    assert in_encoder and all(f"{layers}.1." in name for name in in_encoder) and moved - in_encoder


def test_the_control_reads_no_weights_and_follows_its_seed(tiny, tmp_path):
    folder = shutil.copytree(tiny("bart"), tmp_path / "bare")
    (folder / "model.safetensors").unlink()
    one, again, other = (weights(fit(folder, pretrained=False, seed=seed)) for seed in (1, 1, 2))
    assert not changed(one, again) and "model.shared.weight" in changed(one, other)
    assert sum(map(torch.numel, one.values())) == sum(map(torch.numel, weights(tiny("bart")).values()))


@pytest.mark.parametrize("fine_tune", ["whole", "lora"])
def test_accumulation_and_checkpointing_change_no_loss(without_dropout, fine_tune):
    plain = fit(without_dropout, fine_tune=fine_tune)
    lean = fit(without_dropout, fine_tune=fine_tune, gradient_checkpointing=True, train={"accumulate": 2})
    assert any(getattr(layer, "gradient_checkpointing", False) for layer in lean.model.modules())
    assert lean.curve == [pytest.approx(row, rel=1e-4) for row in plain.curve]


def test_bf16_stays_close_to_fp32(without_dropout):
    systems = [fit(without_dropout, precision=name, train={"epochs": 1}) for name in ("fp32", "bf16")]
    exact, rounded = (system.curve[0]["validation_loss"] for system in systems)
    assert exact != rounded == pytest.approx(exact, rel=0.02)
    assert Summarizer(systems[1]).summarize(TEXTS[0])


def test_what_is_cut_is_counted_and_told(tiny, tmp_path, capsys, caplog):
    # Each character is a piece, and BART adds two. With one filler word a document has 10 characters, with two 12.
    system = fit(tiny("bart"), clip={"source": 14, "target": 8}, decode={"min_tokens": 4, "max_tokens": 4})
    long = sum(len(record["document"].split()) > 5 for record in TRAINING)
    told = [f"{long} of 10 training documents were cut to their first 14 pieces", "10 of 10 training summaries"]
    printed = capsys.readouterr().err
    assert 0 < long < 10 and all(sentence in printed for sentence in told)
    assert read_json(saved(system, tmp_path) / "config.json")["origin"]["documents_cut"] == long
    found = system.summarize([{"document": "x" * size, "summary": ""} for size in (12, 13)], range(2))
    assert ["document_cut" in record for record in found] == [False, True]
    assert caplog.messages == ["2 of 2 summaries were cut off at decode.max_tokens."]


def test_a_special_piece_in_a_document_is_text(tiny):
    model = fit(tiny("bart"), fine_tune="none").model
    ids = model.pairs([{"document": "x", "raw_document": "a </s> b", "summary": ""}]).batch([0]).documents[0].tolist()
    assert model.tokenizer.decode(ids, skip_special_tokens=True) == "a </s> b"


@pytest.mark.parametrize("make", [tiny_bert, tiny_gpt2])
def test_a_model_of_another_kind_is_refused(tmp_path, make):
    with pytest.raises(UserError, match=r"is a (bert|gpt2) model, and seq2seq needs an encoder-decoder"):
        fit(make(tmp_path))


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(UserError, match="nowhere does not exist"):
        parse(ModelEntry, entry(tmp_path / "nowhere"), "test").pinned()


def test_a_model_that_cannot_fit_is_refused_before_it_is_read(tiny, tmp_path):
    write_json(tmp_path / "config.json", read_json(tiny("bart") / "config.json") | {"d_model": 2**20})
    with pytest.raises(UserError, match=r"needs at least [\d,.]+ GB .* is free: .*`fine_tune: lora`"):
        fit(tmp_path)


def test_a_damaged_folder_gets_one_line_and_runs_no_code(tiny, tmp_path):
    whole = saved(fit(tiny("bart"), fine_tune="none"), tmp_path / "whole")
    for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        file = shutil.copytree(whole, tmp_path / name) / name
        for damage in (lambda path: path.write_bytes(path.read_bytes()[:40]), Path.unlink):
            damage(file)
            with pytest.raises(UserError, match=r"\A[^\n]+\Z"):
                Summarizer.load(file.parent)
    (whole / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.A", "AutoModelForSeq2SeqLM": "own.B", "AutoTokenizer": ["own.C", "own.C"]}
    for name in ("config.json", "tokenizer_config.json"):
        write_json(whole / name, read_json(whole / name) | {"auto_map": classes})
    Summarizer.load(whole).summarize(TEXTS[1])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("catalogue", "keys", "message"),
    [
        (Method, {"fine_tune": "whole"}, "move the entry to `models`"),
        (Method, {"train": {"epochs": 3}}, "move the entry to `models`"),
        (Method, {"pretrained": False}, "needs training"),
        (ModelEntry, {"lora": {"rank": 4}}, "need `fine_tune: lora`"),
    ],
)
def test_keys_without_an_effect_are_refused(catalogue, keys, message):
    with pytest.raises(UserError, match=message):
        parse(catalogue, {"kind": "seq2seq", "model": "a/b"} | keys, "test")


def test_the_shipped_control_is_the_twin_of_bart_base():
    models = yaml.safe_load((Path(__file__).parents[1] / "params.yaml").read_bytes())["models"]
    tuned, control = (parse(ModelEntry, models[key], key).describe("x") for key in ("bart_base", "bart_base_random"))
    assert tuned["factors"] | tuned["control"] == control["factors"] != tuned["factors"]
    assert (tuned["rung"], control["rung"]) == ("fine-tuned encoder and decoder", "no pretraining")


def test_a_released_baseline_is_not_trained_and_is_unranked_on_its_own_corpus():
    method = parse(Method, {"kind": "seq2seq", "model": "facebook/bart-large-cnn", "beam": 3}, "test")
    assert (method.decode.beam, method.learns, method.text) == (3, False, "detokenized")
    assert method.describe("cnndm")["unranked"] == "facebook/bart-large-cnn was trained on CNN/DailyMail"
    assert not method.describe("headlines")["unranked"]


@pytest.mark.parametrize(
    ("model", "corpora"),
    [
        ("facebook/bart-base", []),
        ("google-t5/t5-small", ["cnndm"]),
        ("google/t5-v1_1-small", []),
        ("google/t5-small-lm-adapt", []),
        ("google/long-t5-tglobal-base", []),
        ("google/mt5-small", []),
        ("google/flan-t5-base", ["cnndm", "my_SAMSum", "xsum"]),
        ("bigscience/T0_3B", ["cnndm", "my_SAMSum", "xsum"]),
        ("/cnn/models/pegasus-xsum/", ["xsum"]),
    ],
)
def test_which_corpora_a_model_has_seen(model, corpora):
    assert [corpus for corpus in ("cnndm", "my_SAMSum", "xsum", "local") if trained_on(model, corpus)] == corpora
