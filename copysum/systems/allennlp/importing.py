"""A CopyNet of AllenNLP 2, as one of ours."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from copysum.errors import UserError, note
from copysum.settings import Language, parse
from copysum.storage.files import atomic, sha256, write_json
from copysum.systems.allennlp.archive import PADDING, Archive, read_archive
from copysum.systems.allennlp.config import AllenNLPConfig
from copysum.systems.copynet.model import Model, ModelConfig
from copysum.systems.copynet.settings import AttentionKind, DecodeSettings, ModelSettings
from copysum.systems.copynet.system import save_model
from copysum.systems.system import DECODING
from copysum.text.vocabulary import SPECIALS, ClipSettings, Vocabulary

UNKNOWN = "@@UNKNOWN@@"
LSTM_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class Converted(NamedTuple):
    network: ModelSettings
    words: list[str]  # without the special tokens
    weights: dict[str, Tensor]  # of a CopyNet


def import_allennlp(
    path: Path, folder: Path, language: Language = "en", source_words: int = 400, lowercase: bool | None = None
) -> Model:
    """Write the archive's model to `folder`. The last three arguments are what an archive does not record."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists: name a new or empty folder")
    try:
        model, decoding = build_model(read_archive(path), language, source_words, lowercase)
    except UserError as error:
        raise UserError(f"cannot import {path}: {error}") from None
    with atomic(folder.resolve()) as temporary:
        save_model(model, temporary, {"toolkit": "allennlp", "archive_sha256": sha256(path)})
        write_json(temporary / DECODING, decoding.model_dump() | {"precision": "fp32"})  # as AllenNLP computes
    if decoding.length_penalty:
        note("The length penalty will steer the whole search, while AllenNLP only ranks the final beams by it.")
    return model


def build_model(
    archive: Archive, language: Language = "en", source_words: int = 400, lowercase: bool | None = None
) -> tuple[Model, DecodeSettings]:
    config = parse(AllenNLPConfig, archive.config, "unsupported config.json")
    network, words, weights = convert(config, archive)
    if lowercase is None:
        lowercase = all(word == word.lower() for word in words)
    if config.source_indexer.lowercase_tokens and not lowercase:
        raise UserError("it reads lower case but copies and writes capitals, and our models have one case for all")
    model_config = ModelConfig(language=language, clip=ClipSettings(source=source_words), network=network)
    model = Model(model_config, Vocabulary(words, lowercase))
    model.network.load_state_dict(weights)
    return model.eval(), config.model.decoding()


def convert(config: AllenNLPConfig, archive: Archive) -> Converted:
    """One vocabulary for the two namespaces, the target's words first, and the weights in our names and order."""
    specials = [PADDING, UNKNOWN, "@start@", "@end@", config.model.copy_token]  # in the order of SPECIALS
    source = _namespace(archive, config.source_indexer.namespace, specials[:2])
    target = _namespace(archive, config.model.target_namespace, specials[:4])
    target.setdefault(config.model.copy_token, len(target))  # AllenNLP adds it when it builds the model
    generated = list(dict.fromkeys([*specials, *target]))
    words = list(dict.fromkeys([*generated, *source]))
    if len(generated) == len(specials):
        raise UserError("its target vocabulary holds no words")

    theirs = _Weights(archive.weights)
    source_table = theirs.take(f"_source_embedder.token_embedder_{config.source_key}.weight", len(source), None)
    target_table = theirs.take("_target_embedder.weight", len(target), None)
    generation = theirs.take("_output_generation_layer.weight", len(target), None)
    word_width, target_width, width = source_table.shape[1], target_table.shape[1], generation.shape[1]
    rows = [target[word] for word in generated]
    ours = {
        "source_embedding.weight": source_table[[source.get(word, source[UNKNOWN]) for word in words]],
        "target_embedding.weight": target_table[rows],
        "generation.weight": generation[rows],
        "generation.bias": theirs.take("_output_generation_layer.bias", len(target))[rows],
        "input_projection.weight": theirs.take("_input_projection_layer.weight", width, target_width + 2 * width),
        "input_projection.bias": theirs.take("_input_projection_layer.bias", width),
        "copying.weight": theirs.take("_output_copying_layer.weight", width, width),
        "copying.bias": theirs.take("_output_copying_layer.bias", width),
        **_lstm(theirs, "_decoder_cell.{}", "cell.{}", width, width),
        **_lstm(theirs, "_encoder._module.{}_l0", "encoder.forwards.{}_l0", word_width, width // 2),
        **_lstm(theirs, "_encoder._module.{}_l0_reverse", "encoder.backwards.{}_l0", word_width, width // 2),
        **_attention(theirs, config.model.attention.type, width),
    }
    if theirs.left:
        raise UserError(f"it has weights that our CopyNet has no place for, such as {next(iter(theirs.left))}")
    sizes = {"word_width": word_width, "target_width": target_width, "width": width}
    fields = {**sizes, "attention": config.model.attention.type, "target_words": len(generated) - len(SPECIALS)}
    return Converted(parse(ModelSettings, fields, "its sizes"), words[len(SPECIALS) :], ours)


class _Weights:
    def __init__(self, weights: dict[str, Tensor]) -> None:
        self.left = dict(weights)

    def take(self, name: str, *shape: int | None) -> Tensor:
        """None in `shape` stands for any size."""
        if name not in self.left:
            raise UserError(f"its weights.th lacks {name}")
        weight = self.left.pop(name)
        fits = weight.dim() == len(shape) and all(n in (None, m) for n, m in zip(shape, weight.shape, strict=True))
        if not fits:
            wanted = ", ".join("any" if size is None else str(size) for size in shape)
            raise UserError(f"{name} has the shape {list(weight.shape)}, and the rest of the archive asks [{wanted}]")
        if weight.layout != torch.strided or not weight.is_floating_point() or not weight.isfinite().all():
            raise UserError(f"{name} is not a plain table of finite numbers")
        return weight.float()


def _namespace(archive: Archive, name: str, needed: list[str]) -> dict[str, int]:
    if name not in archive.namespaces:
        raise UserError(f"it has no vocabulary/{name}.txt")
    ids = {word: index for index, word in enumerate(archive.namespaces[name])}
    if len(ids) < len(archive.namespaces[name]):
        raise UserError(f"its vocabulary/{name}.txt lists a word twice")
    if missing := [word for word in needed if word not in ids]:
        raise UserError(f"its vocabulary/{name}.txt lacks {missing[0]}")
    return ids


def _lstm(theirs: _Weights, their_name: str, our_name: str, inputs: int, width: int) -> dict[str, Tensor]:
    shapes = [(4 * width, inputs), (4 * width, width), (4 * width,), (4 * width,)]
    return {
        our_name.format(part): theirs.take(their_name.format(part), *shape)
        for part, shape in zip(LSTM_WEIGHTS, shapes, strict=True)
    }


def _attention(theirs: _Weights, kind: AttentionKind, width: int) -> dict[str, Tensor]:
    if kind == "linear":
        query, key = theirs.take("_attention._weight_vector", 2 * width)[None].chunk(2, dim=1)
        bias = theirs.take("_attention._bias", 1)
        return {"attention.query.weight": query, "attention.key.weight": key, "attention.key.bias": bias}
    if kind == "additive":
        return {
            "attention.query.weight": theirs.take("_attention._w_matrix", width, width).T,
            "attention.key.weight": theirs.take("_attention._u_matrix", width, width).T,
            "attention.output.weight": theirs.take("_attention._v_vector", width, 1).T,
        }
    theirs.take("_attention._bias", 1)  # the same for every position, so the softmax takes no notice
    return {"attention.query.weight": theirs.take("_attention._weight_matrix", width, width).T}
