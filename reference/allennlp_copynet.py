"""A recipe in AllenNLP's terms, and the few calls that train and run its CopyNet."""

import gzip
import io
import logging
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import allennlp_models.generation  # noqa: F401  (registers CopyNet; the other packages want downloads)
import torch
from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.data import Batch, DatasetReader, Vocabulary
from allennlp.models import Model

Json = dict[str, Any]

logging.disable(logging.INFO)  # hundreds of lines, one for each key and weight; the progress bars stay


def reader_config() -> Json:
    return {
        "type": "copynet_seq2seq",
        "source_tokenizer": {"type": "whitespace"},
        "source_token_indexers": {"tokens": {"type": "single_id", "namespace": "source_tokens"}},
        "target_namespace": "target_tokens",
    }


def model_config(model: Json, decode: Json) -> Json:
    width = model["width"]
    attention = {
        "linear": {"tensor_1_dim": width, "tensor_2_dim": width, "activation": "tanh"},
        "additive": {"vector_dim": width, "matrix_dim": width},
        "bilinear": {"vector_dim": width, "matrix_dim": width},
    }[model["attention"]]
    words = {"type": "embedding", "embedding_dim": model["word_width"], "vocab_namespace": "source_tokens"}
    return {
        "type": "copynet_seq2seq",
        "source_embedder": {"token_embedders": {"tokens": words}},
        "encoder": {
            "type": "lstm",
            "input_size": model["word_width"],
            "hidden_size": width // 2,
            "bidirectional": True,
        },
        "attention": {"type": model["attention"], **attention},
        "target_embedding_dim": model["target_width"],
        "beam_search": search_config(decode),
    }


def search_config(decode: Json) -> Json:
    search = {"beam_size": decode["beam"], "max_steps": decode["max_length"], "min_steps": decode.get("min_length", 0)}
    if penalty := decode.get("length_penalty"):
        search["final_sequence_scorer"] = {"type": "length-normalized-sequence-log-prob", "length_penalty": penalty}
    if size := decode.get("block_ngrams"):
        search["constraints"] = [{"type": "repeated-ngram-blocking", "ngram_size": size}]
    return search


def trainer_config(train: Json) -> Json:
    optimizer = {"type": train["optimizer"], "lr": train["learning_rate"]}
    if train["optimizer"] == "adagrad":
        optimizer["initial_accumulator_value"] = train["accumulator"]
    return {
        "optimizer": optimizer,
        "num_epochs": train["epochs"],
        "patience": train["patience"],
        "grad_clipping": train["clip_value"],
        "grad_norm": float(train["clip_norm"]) if train["clip_norm"] else False,
        "cuda_device": -1,
    }


def make_vocabulary(source_words: Sequence[str], target_words: Sequence[str]) -> Vocabulary:
    words = {"source_tokens": list(source_words), "target_tokens": ["@start@", "@end@", *target_words]}
    return Vocabulary(tokens_to_add=words)


def train(recipe: Json, vocabulary: Vocabulary, archive: Path) -> None:
    """`allennlp train` on train.tsv and validation.tsv of the current folder, going on from a checkpoint there."""
    vocabulary.save_to_files("vocabulary")
    batches = {"type": "bucket", "batch_size": recipe["train"]["batch_size"], "sorting_keys": ["source_tokens"]}
    config = {
        "dataset_reader": reader_config(),
        "train_data_path": "train.tsv",
        "validation_data_path": "validation.tsv",
        "vocabulary": {"type": "from_files", "directory": "vocabulary"},
        "model": model_config(recipe["model"], recipe["decode"]),
        "data_loader": {"batch_sampler": batches},
        "trainer": trainer_config(recipe["train"]),
        **dict.fromkeys(["random_seed", "numpy_seed", "pytorch_seed"], 1),
    }
    resume = any(Path("run").glob("training_state_*"))
    train_model(Params(config), "run", recover=resume, force=not resume)
    _repack(Path("run/model.tar.gz"), archive)


def _repack(source: Path, target: Path) -> None:
    """The same archive without dates and owners, so that the same weights give the same hash."""
    packed = io.BytesIO()
    with tarfile.open(source) as old, tarfile.open(fileobj=packed, mode="w") as new:
        for member in filter(tarfile.TarInfo.isfile, old):
            bare = tarfile.TarInfo(member.name)
            bare.size = member.size
            new.addfile(bare, old.extractfile(member))
    source.write_bytes(gzip.compress(packed.getvalue(), mtime=0))
    shutil.move(source, target)


def make_batch(reader: DatasetReader, vocabulary: Vocabulary, texts: Sequence[Sequence[str]]) -> Json:
    """The model's arguments for (source,) or (source, target) texts."""
    instances = [reader.text_to_instance(*text) for text in texts]
    for instance in instances:
        reader.apply_token_indexers(instance)
    batch = Batch(instances)
    batch.index_instances(vocabulary)
    return batch.as_tensor_dict()


@torch.no_grad()
def search(model: Model, reader: DatasetReader, sources: Sequence[str]) -> list[list[Json]]:
    """Each source's beams, best first, as {"words", "score"}."""
    batch = make_batch(reader, model.vocab, [(source,) for source in sources])
    output = model.make_output_human_readable(model.eval()(**batch))
    spelling = {"@@PADDING@@": "<pad>", "@@UNKNOWN@@": "<unk>", "@start@": "<s>", "@COPY@": "<copy>"}
    return [
        [
            {"words": [spelling.get(word, word) for word in words], "score": score}
            for words, score in zip(beams, scores, strict=True)
        ]
        for beams, scores in zip(output["predicted_tokens"], output["predicted_log_probs"].tolist(), strict=True)
    ]
