"""Fine-tuning a tiny encoder-decoder, and looking at what comes of it."""

from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from copysum.settings import parse
from copysum.storage.files import write_json
from copysum.systems.kinds import ModelEntry
from copysum.systems.seq2seq.system import Seq2SeqSystem
from copysum.systems.system import Task
from tests.toys import toy_records

TEXTS = ["Ann: I'm  late!\nBob: OK", "Go.", "It rained, so we stayed in all day."]
TRAINING, VALIDATION = toy_records(10), toy_records(3, seed=1)


def entry(model, train=None, **keys):
    train = {"learning_rate": 0.003, "rouge_sample": 0} | (train or {})
    return {"kind": "seq2seq", "model": str(model), "clip": {"target": 12}, "train": train} | keys


def fit(model, work=None, precision="fp32", seed=1, **keys):
    task = Task("en", precision, TRAINING, VALIDATION, seed, work)
    return Seq2SeqSystem.train(parse(ModelEntry, entry(model, **keys), "test"), task)


def saved(system, folder):
    system.save(folder, {"corpus": "toy", "train_pairs": len(TRAINING), "seed": 1})
    write_json(folder / "decoding.json", {"precision": "fp32"})
    return folder


def weights(source):
    network = AutoModelForSeq2SeqLM.from_pretrained(source) if isinstance(source, Path) else source.model.network
    return {name: weight.cpu() for name, weight in network.state_dict().items()}


def changed(one, other):
    assert one.keys() == other.keys()
    return {name for name in one if not torch.equal(one[name], other[name])}


def stock(folder, texts, **search):
    """What transformers alone writes, for one text at a time."""
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    written = [model.generate(**tokenizer(text, return_tensors="pt"), **search)[0] for text in texts]
    return [tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in written]
