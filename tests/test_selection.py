"""Select, then write. In these documents the summary is the sentence that starts with `Notably`, wherever it stands."""

import random
from pathlib import Path

import pytest
import yaml

from copysum import Summarizer
from copysum.errors import UserError
from copysum.settings import parse
from copysum.storage.files import read_json, write_json
from copysum.systems import selection
from copysum.systems.card import model_card
from copysum.systems.copynet.settings import CopyNetKind, Prepared
from copysum.systems.copynet.system import CopyNetSystem
from copysum.systems.kinds import Method, ModelEntry, train_system
from copysum.systems.system import Task
from copysum.text.vocabulary import Vocabulary
from copysum.text.words import tokenize
from copysum.training.learner import Learner
from tests.test_training import same_weights
from tests.tiny_seq2seq import bart

TUNED = yaml.safe_load((Path(__file__).parents[1] / "params.yaml").read_bytes())["recipes"]["tuned"]
WORDS = ["boat", "cloud", "field", "grain", "horse", "lamp", "mill", "pond", "road", "stone", "tower", "wheel"]
ORIGIN = {"corpus": "toy", "train_pairs": 96, "seed": 1, "embedding": "plain"}


def sentence(rng, opening="Also"):
    return f"{opening} {' '.join(rng.sample(WORDS, 3))}."


def pair(document, summary=""):
    raw = {"raw_document": document, "raw_summary": summary}
    return {"id": document, "document": tokenize(document, "en"), "summary": tokenize(summary, "en"), **raw}


def pairs(count, seed=0):
    """Each document has 40 words."""
    rng, found = random.Random(seed), []
    for _ in range(count):
        lines = [sentence(rng) for _ in range(7)]
        lines.insert(rng.randrange(8), fact := sentence(rng, "Notably"))
        found.append(pair(" ".join(lines), fact))
    return found


def copynet(folder, source=10, count=96, epochs=8, work=None):
    """The recipe `tuned`, made small and saved in `folder`."""
    Vocabulary(["also", "notably", "."], lowercase=True).save(folder / "words.json")
    changes = {
        "clip": TUNED["clip"] | {"source": source},
        "model": TUNED["model"] | {"width": 32, "word_width": 16, "dropout": 0},
        "train": TUNED["train"] | {"epochs": epochs, "batch_size": 8, "learning_rate": 0.02, "rouge_sample": 0},
        "decode": {"max_length": 8},
    }
    cell = {"kind": "copynet", "encoder": "bilstm", "embedding_name": "plain", "embedding": {}}
    settings = CopyNetKind(**TUNED | changes | cell, prepared=Prepared(vocabulary=folder / "words.json"))
    system = train_system(settings, Task("en", "fp32", pairs(count), pairs(8, seed=1), work=work))
    system.save(folder, ORIGIN)
    CopyNetSystem.load_for_scoring(folder, settings, "fp32")
    return system


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    copynet(folder := tmp_path_factory.mktemp("model"))
    return folder


def test_a_fact_in_the_last_paragraph_of_20_000_words_reaches_the_writers_summary(folder, caplog):
    rng, summarizer = random.Random(5), Summarizer.load(folder)
    paragraphs = [" ".join(sentence(rng) for _ in range(10)) for _ in range(500)]
    text = "\n\n".join([*paragraphs, "Notably dam wall broke. Also mill pond road."])
    assert len(text.split()) > 20_000
    assert summarizer.summarize(text) == "Notably dam wall broke."
    assert not caplog.messages
    assert "dam" not in Summarizer(summarizer.system.writer).summarize(text)
    assert "first 10 words" in caplog.text


def test_both_forms_of_a_long_document_are_its_chosen_sentences_in_order(folder):
    system = Summarizer.load(folder).system
    long = pair("Notably Bob’s boat. Also lamp mill pond. Also road stone tower. Notably horse grain cloud.")
    shorter = selection.fitted(long, system.selector, system.writer.fullness)
    assert shorter["raw_document"] == "Notably Bob’s boat.\nNotably horse grain cloud."
    assert shorter["document"].split("\n") == long["document"].split("\n")[::3]
    short = pair("Also lamp mill pond.  Also road stone tower.")
    assert selection.fitted(short, system.selector, system.writer.fullness) is short


def test_a_sentence_that_alone_overfills_the_window_is_told(folder, caplog):
    assert Summarizer.load(folder).summarize(["", "Notably " + "boat " * 20 + "sank."])[0] == ""
    assert "Clipped 1 of 2 texts" in caplog.text


def test_the_folder_says_that_it_has_a_selector(folder, tmp_path):
    config = read_json(folder / "config.json")
    assert config["format"] == 3  # release 0.2.0 refuses all above 2
    assert "10 words of a document that its extractor selects" in model_card("x", config, {"rouge1": 1}, {}, "3 texts")
    system = Summarizer.load(folder).system
    assert system.loss_scale not in ("", system.writer.loss_scale)
    system.save(tmp_path, ORIGIN)
    (tmp_path / "selector.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match=r"selector\.safetensors is damaged"):
        Summarizer.load(tmp_path)


def test_no_selector_is_trained_where_every_document_fits(tmp_path):
    assert isinstance(copynet(tmp_path, source=40, count=8, epochs=1), CopyNetSystem)
    assert read_json(tmp_path / "config.json")["format"] == 1


def test_training_goes_on_after_an_interruption_of_the_writer(tmp_path, monkeypatch):
    whole, steps, step = copynet(tmp_path / "whole", count=8, epochs=2), [], Learner.step

    def counted(learner, *arguments):
        steps.append(learner)
        if len(steps) == 4:  # after the selector's two epochs and the writer's first
            raise KeyboardInterrupt
        return step(learner, *arguments)

    monkeypatch.setattr(Learner, "step", counted)
    (work := tmp_path / "work").mkdir()
    with pytest.raises(KeyboardInterrupt):
        copynet(tmp_path / "resumed", count=8, epochs=2, work=work)
    resumed = copynet(tmp_path / "resumed", count=8, epochs=2, work=work)
    assert len(steps) == 5
    assert same_weights(whole.selector.model, resumed.selector.model)
    assert same_weights(whole.writer.model, resumed.writer.model)


def test_a_window_of_pieces_is_filled_and_never_overfilled(tmp_path):
    """This tokenizer makes a piece of each letter, so a budget in words is a poor guess."""
    entry = {"kind": "seq2seq", "model": str(bart(tmp_path / "bart")), "clip": {"source": 60, "target": 8}}
    settings = parse(ModelEntry, entry | {"train": {"epochs": 1, "rouge_sample": 0}}, "test")
    system = train_system(settings, Task("en", "fp32", pairs(8), pairs(2, seed=1)))
    assert system.writer.learned["documents_cut"] == 0
    system.save(tmp_path / "model", ORIGIN)
    write_json(tmp_path / "model/decoding.json", {"precision": "fp32"})
    loaded, articles = Summarizer.load(tmp_path / "model").system, pairs(10, seed=2)
    summaries = loaded.summarize(articles, range(10))
    assert summaries == system.summarize(articles, range(10))
    assert not any("document_cut" in summary for summary in summaries)
    for article in articles:
        assert 20 < len(selection.fitted(article, loaded.selector, loaded.writer.fullness)["raw_document"]) <= 58

    assert not parse(Method, entry, "test").selects
    with pytest.raises(UserError, match=r"clip\.select` needs pairs"):
        parse(Method, entry | {"clip": {"select": True}}, "test")
