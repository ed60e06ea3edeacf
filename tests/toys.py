"""Tiny models and corpora."""

import random

import torch

from copysum.systems.copynet.model import Batch, Model, ModelConfig
from copysum.systems.copynet.settings import ModelSettings
from copysum.text.vocabulary import Vocabulary

ENCODERS = ["bilstm", "attention", "projection"]
ATTENTIONS = ["linear", "additive", "bilinear"]
SHAPE = {
    "word_width": 6,
    "target_width": 4,
    "width": 8,
    "self_attention": {"width": 8, "layers": 2, "heads": 2, "attention_width": 12, "feedforward_width": 10},
}


def toy_model(encoder="bilstm", words="a b c d", seed=0, config=None, elmo_weights=None, **network):
    torch.manual_seed(seed)
    settings = ModelSettings(**SHAPE | {"attention": "bilinear"} | network)
    config = ModelConfig(encoder=encoder, network=settings, **config or {})
    return Model(config, Vocabulary(words.split(), lowercase=True), elmo_weights).eval()


def sharpen(model, factor=4):
    """Freshly drawn weights give nearly uniform outputs, which would hide mistakes."""
    with torch.no_grad():
        for weight in model.network.parameters():
            weight.mul_(factor)
    return model


def batch_of(*pairs):
    """From "document -> summary" strings."""
    documents, summaries = zip(*(pair.split("->") for pair in pairs), strict=True)
    return Batch([text.split() for text in documents], [text.split() for text in summaries])


def toy_records(count, seed=0):
    """Tokenized pairs whose summary is the name in the document and the word after it."""
    rng = random.Random(seed)
    records = []
    for index in range(count):
        name, verb = "".join(rng.choices("klmnop", k=5)).capitalize(), rng.choice("cd")
        filler = " ".join(rng.choices("ab", k=rng.randint(1, 4)))
        records.append({"id": f"{seed}-{index}", "document": f"{filler} {name} {verb} .", "summary": f"{name} {verb}"})
    return records
