"""Train or run AllenNLP on the files of the current folder. `AllenNLPSystem` writes them and reads the answer.

train    recipe.json, words.json, train.tsv, validation.tsv -> model.tar.gz
predict  recipe.json, model.tar.gz, sources.json            -> summaries.json
"""

import json
import sys
from pathlib import Path

from allennlp.models import load_archive
from tqdm import tqdm

from reference import allennlp_copynet as copynet

ARCHIVE = Path("model.tar.gz")


def train(recipe: copynet.Json) -> None:
    words = json.loads(Path("words.json").read_bytes())
    copynet.train(recipe, copynet.make_vocabulary(**words), ARCHIVE)


def predict(recipe: copynet.Json) -> None:
    archive = load_archive(ARCHIVE, overrides={"model.beam_search": copynet.search_config(recipe["decode"])})
    sources = json.loads(Path("sources.json").read_bytes())
    size = recipe["decode"]["batch_size"]
    summaries = []
    for start in tqdm(range(0, len(sources), size), desc="AllenNLP's beam search", unit="batch"):
        found = copynet.search(archive.model, archive.dataset_reader, sources[start : start + size])
        summaries += [beams[0]["words"] for beams in found]
    Path("summaries.json").write_text(json.dumps(summaries))


if __name__ == "__main__":
    {"train": train, "predict": predict}[sys.argv[1]](json.loads(Path("recipe.json").read_bytes()))
