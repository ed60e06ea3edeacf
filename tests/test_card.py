"""The cards of the folders that earlier releases wrote, which have all that a new one has."""

from pathlib import Path

import pytest
import yaml

from copysum.systems.card import model_card
from copysum.systems.system import read_config

CONFIGS = [read_config(path.parent) for path in sorted(Path(__file__).parent.glob("released/**/decoding.json"))]
SCORES = {"rouge1": 31.25, "rouge2": 12.5, "length": 9.0, "scored_on": "toy"}
BASELINES = {"lead1": SCORES | {"rouge1": 20.0}, "first20": SCORES | {"rouge1": 25.5}}


def config_of(kind):
    return next(config for config in CONFIGS if config.get("kind", "copynet") == kind)


@pytest.mark.parametrize(
    ("kind", "what"), [("copynet", "A CopyNet"), ("extractor", "An extractor"), ("seq2seq", "The encoder-decoder")]
)
def test_a_card_says_what_the_model_is_how_it_scored_and_how_to_load_it(kind, what):
    config = config_of(kind)
    _, header, text = model_card("mini-x-1", config, SCORES, BASELINES, "40 test articles").split("---\n", 2)
    assert yaml.safe_load(header)["pipeline_tag"] == "summarization"
    assert text.startswith(f"\n# mini-x-1\n\n{what}")
    assert f"{config['origin']['train_pairs']} pairs of the corpus `{config['origin']['corpus']}`" in text
    assert "On 40 test articles, its ROUGE-1 is 31.25, 5.75 above the best baseline, `first20`." in text
    assert ["lead1", "20.00", "12.50", "9.00"] in [line.replace("|", " ").split() for line in text.splitlines()]
    assert 'Summarizer.load("models/mini-x-1")' in text


def test_a_loss_to_the_baseline_and_a_corpus_that_the_model_has_seen_are_told():
    config = config_of("seq2seq")
    config = config | {
        "settings": config["settings"] | {"model": "google-t5/t5-small"},
        "origin": config["origin"] | {"corpus": "cnndm"},
    }
    card = model_card("x", config, SCORES | {"rouge1": 25.0}, BASELINES, "40 test articles")
    assert "0.50 below the best baseline" in card and "base_model: google-t5/t5-small" in card
    assert "was trained on CNN/DailyMail, so its scores there flatter it" in card


def test_a_new_kind_without_baselines_gets_a_card():
    config = {"kind": "closing", "language": "en", "origin": {"corpus": "toy", "train_pairs": 3, "seed": 1}}
    card = model_card("x", config, SCORES, {}, "3 test articles")
    assert "of the kind `closing`" in card and "its ROUGE-1 is 31.25.\n" in card
