"""Train one run of the matrix."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import median

import safetensors.torch
import torch

from copysum.compute.hardware import Hardware
from copysum.embeddings.contextual import elmo_files
from copysum.embeddings.settings import EmbeddingSettings
from copysum.settings import parse
from copysum.storage.files import JsonLines, fingerprint, read_json, sha256
from copysum.systems.copynet.model import Model, ModelConfig
from copysum.systems.copynet.system import save_model
from copysum.text.vocabulary import Vocabulary
from copysum.training import distributed
from copysum.training.learner import Learner
from copysum.training.loop import train
from copysum.training.progress import log_to_tensorboard, write_curve
from copysum.training.settings import DistributedSettings, TrainSettings
from stages.context import local, param, resume_folder, run, section, shared


def main(
    encoder: str,
    embedding: str,
    seed: int,
    subset: Path,
    vocabulary: Path,
    vectors: Path,
    manifest: Path,
    out: Path,
    curve: Path,
) -> None:
    processes = section(DistributedSettings, "distributed")
    if distributed.needs_launch(processes):
        distributed.launch(processes, "stages.train", sys.argv[1:])
        return

    info = read_json(subset / "info.json")
    settings = section(TrainSettings, "recipes.{recipe}.train")
    chosen = section(EmbeddingSettings, f"embeddings.{embedding}")
    torch.manual_seed(seed)
    model = build_model(encoder, chosen, info["language"], Vocabulary.load(vocabulary), vectors, manifest)
    splits = [subset / "train.jsonl", subset / "validation.jsonl"]
    values = [model.config.model_dump(), chosen.model_dump(), settings.model_dump(), seed, param("precision")]
    key = fingerprint(*values, processes.model_dump(), *map(sha256, [*splits, vocabulary, vectors]))

    with distributed.team(), resume_folder(key) if distributed.rank() == 0 else nullcontext() as folder:
        hardware = Hardware.choose(param("precision"))
        model.to(hardware.device)
        training, validation = (
            model.examples(JsonLines(path), hardware, shared("features"), float(param("features_gb")))
            for path in splits
        )
        learner = Learner(model, settings, hardware, chosen.contextual.tune if chosen.contextual else None)
        log = partial(log_to_tensorboard, shared("tensorboard") / f"{out.name}-{key[:6]}")
        progress = train(learner, training, validation, seed, folder and folder / "checkpoint.safetensors", log)
        if distributed.is_first_on_machine():
            origin = {"corpus": info["corpus"], "dataset": info["dataset"], "train_pairs": len(training)}
            origin["summary_words"] = median(length for _, length in training.lengths)
            save_model(model, out, origin | {"embedding": embedding, "seed": seed, "epoch": progress.best_epoch})
            write_curve(curve, progress.curve)


def build_model(
    encoder: str, chosen: EmbeddingSettings, language: str, vocabulary: Vocabulary, vectors: Path, manifest: Path
) -> Model:
    contextual = chosen.contextual
    fields = {
        "language": language,
        "clip": param("recipes.{recipe}.clip"),
        "encoder": encoder,
        "network": param("recipes.{recipe}.model") | ({"word_width": chosen.vectors.width} if chosen.vectors else {}),
        "contextual": read_json(manifest)["contextual"],
        "fine_tuned": bool(contextual and contextual.tune),
    }
    elmo = (
        elmo_files(contextual.elmo, local("elmo"), shared("downloads"))[0] if contextual and contextual.elmo else None
    )
    model = Model(parse(ModelConfig, fields, "params.yaml"), vocabulary, elmo)
    if chosen.vectors:
        model.network.source_embedding.load_state_dict({"weight": safetensors.torch.load_file(vectors)["vectors"]})
    return model


if __name__ == "__main__":
    run(main)
