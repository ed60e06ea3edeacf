"""Write the results that tests/test_allennlp_parity.py compares with: `make parity`.

For each kind of attention, AllenNLP trains a tiny CopyNet on made-up pairs, so that its beams copy, generate, end
early and write UNK. KIND.npz holds the weights and one batch's gradients; KIND.json that batch, its loss and its beams.
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

import numpy
import torch
from allennlp.models import load_archive

from reference import allennlp_copynet as copynet

# Words on both sides, on one side only, and on neither. Unequal widths show up a transposed matrix.
BOTH = ["the", "a", "cat", "dog", "sat", "ran", "on", "mat", "über", "."]
SOURCE_ONLY, TARGET_ONLY = ["very", "old", "then"], ["news", "today"]
UNKNOWN = ["zork", "blip", "quux", "frob", "xyzzy", "plugh"]
MODEL = {"word_width": 7, "target_width": 5, "width": 12}
TRAIN = {
    "optimizer": "adam",
    "learning_rate": 0.02,
    "batch_size": 32,
    "epochs": 6,
    "patience": None,
    "clip_value": 5,
    "clip_norm": 2,
}
SEARCHES = {
    "plain": {"beam": 4, "max_length": 9},
    "greedy": {"beam": 1, "max_length": 9},
    "constrained": {"beam": 3, "max_length": 12, "min_length": 6, "block_ngrams": 2},
}
# What chance may not bring: one word alone, a repeated unknown word, an unknown target word that cannot be copied.
CORNERS = [
    ("zork", "zork"),
    ("zork a zork blip zork", "zork blip zork zork"),
    ("the cat the cat the", "frob the cat frob news"),
    ("very old news very", "very news old today"),
]


def make_pair(chance: random.Random) -> tuple[str, str]:
    source = chance.choices(BOTH + SOURCE_ONLY + TARGET_ONLY + UNKNOWN, k=chance.randint(2, 12))
    target = source[: chance.randint(1, 4)]
    if chance.random() < 0.5:
        target.insert(chance.randrange(2), chance.choice([*TARGET_ONLY, "nowhere", "nowhere"]))
    return " ".join(source), " ".join(target)


def record(attention: str, batch: list[tuple[str, str]], archive_path: Path, out: Path) -> None:
    archive = load_archive(archive_path)
    model, reader = archive.model.train(), archive.dataset_reader
    loss = model(**copynet.make_batch(reader, model.vocab, batch))["loss"]
    loss.backward()
    arrays = {}
    for name, weight in model.named_parameters():
        arrays |= {f"weight/{name}": weight.detach().numpy(), f"gradient/{name}": weight.grad.numpy()}
    numpy.savez_compressed(out / f"{attention}.npz", **arrays)

    searches = {}
    for name, decode in SEARCHES.items():
        searcher = load_archive(archive_path, overrides={"model.beam_search": copynet.search_config(decode)}).model
        beams = copynet.search(searcher, reader, [source for source, _ in batch])
        searches[name] = {"beam_search": copynet.search_config(decode), "beams": beams}
    namespaces = {
        name: list(model.vocab.get_index_to_token_vocabulary(name).values())
        for name in ("source_tokens", "target_tokens")
    }
    results = {"config": archive.config.as_dict(quiet=True), "namespaces": namespaces, "batch": batch}
    results |= {"loss": loss.item(), "searches": searches}
    (out / f"{attention}.json").write_text(json.dumps(results) + "\n")


def main(out: Path) -> None:
    torch.set_num_threads(1)
    chance = random.Random(1)
    batch = [*CORNERS, *(make_pair(chance) for _ in range(12))]
    splits = {"train": [make_pair(chance) for _ in range(640)], "validation": batch}
    out.mkdir(parents=True, exist_ok=True)
    for attention in ("linear", "additive", "bilinear"):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for split, pairs in splits.items():
                Path(f"{split}.tsv").write_text("".join("\t".join(pair) + "\n" for pair in pairs), encoding="utf-8")
            recipe = {"model": {**MODEL, "attention": attention}, "train": TRAIN, "decode": SEARCHES["plain"]}
            # The two namespaces list their shared words in different orders.
            vocabulary = copynet.make_vocabulary(SOURCE_ONLY + BOTH[::-1], BOTH + TARGET_ONLY)
            archive = (out if attention == "linear" else Path(folder)) / "model.tar.gz"  # one is kept, for the import
            copynet.train(recipe, vocabulary, archive)
            record(attention, batch, archive, out)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
