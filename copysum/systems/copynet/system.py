"""CopyNet as a system: trained, saved, loaded, and asked for summaries."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from copysum.compute.hardware import Hardware, explain_out_of_memory
from copysum.errors import UserError
from copysum.settings import parse
from copysum.storage.files import Record, atomic, read_json, write_json
from copysum.systems.copynet.model import Examples, Model, ModelConfig
from copysum.systems.copynet.search import beam_search
from copysum.systems.copynet.settings import DecodeSettings
from copysum.text.sentences import split_tokenized
from copysum.text.vocabulary import Vocabulary

FORMAT = 1
CONFIG, VOCABULARY, WEIGHTS, DECODING = "config.json", "vocabulary.json", "weights.safetensors", "decoding.json"


@torch.no_grad()
def predict(
    model: Model, examples: Examples, indices: Sequence[int], settings: DecodeSettings, hardware: Hardware
) -> list[Record]:
    """For each index, the `prediction`, one sentence a line, and all its `beams`. An empty article gets none."""
    model.eval()
    beams: dict[int, list[Record]] = {}
    for group in examples.by_length(indices, settings.batch_size):
        with explain_out_of_memory("lower decode.batch_size or decode.beam"):
            batch = examples.batch(group)
            with hardware.autocast():
                found = beam_search(model.network, model.sources(batch), settings)
        for index, document, hypotheses in zip(group, batch.documents, found, strict=True):
            beams[index] = [
                {"text": _lines(model, model.words(ids, document)), "log_probability": round(total, 4)}
                for ids, total in hypotheses
            ]
    return [{"prediction": beams[i][0]["text"] if beams.get(i) else "", "beams": beams.get(i, [])} for i in indices]


@torch.no_grad()
def summed_loss(model: Model, examples: Examples, indices: Sequence[int], size: int, hardware: Hardware) -> list[float]:
    """The references' negative log-likelihood, and the number of words that it is summed over."""
    model.eval()
    loss, words = 0.0, 0
    for group in examples.by_length(indices, size):
        with explain_out_of_memory("lower the batch size"):
            batch = examples.batch(group)
            with hardware.autocast():
                loss += model(batch).words.item()
        words += batch.target_words
    return [loss, words]


def _lines(model: Model, words: list[str]) -> str:
    return "\n".join(" ".join(sentence) for sentence in split_tokenized(words, model.config.language))


def save_model(model: Model, folder: Path, origin: Record) -> None:
    """`origin` tells where the model came from; loading does not use it."""
    # The config goes first and comes back last, so that a folder with a config is whole.
    (folder / CONFIG).unlink(missing_ok=True)
    with atomic(folder / WEIGHTS) as temporary:
        save_tensors({name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}, temporary)
    model.vocabulary.save(folder / VOCABULARY)
    write_json(folder / CONFIG, {"format": FORMAT, **model.config.model_dump(mode="json"), "origin": origin})


def save_tensors(tensors: dict, path: Path, metadata: dict[str, str] | None = None) -> None:
    try:
        safetensors.torch.save_file(tensors, path, metadata)
    except SafetensorError as error:
        raise UserError(f"could not write to {path.parent}: {error}") from None
    path.chmod(path.parent.stat().st_mode & 0o666)  # safetensors makes its files private


def load_model(folder: Path) -> Model:
    """The model on the CPU, in evaluation mode."""
    fields = {key: value for key, value in _read_config(folder).items() if key not in ("format", "origin")}
    model = Model(parse(ModelConfig, fields, str(folder / CONFIG)), Vocabulary.load(folder / VOCABULARY))
    try:
        model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    except SafetensorError as error:
        raise UserError(f"{folder / WEIGHTS} is damaged or cut short: {error}") from None
    except RuntimeError as error:
        detail = str(error).splitlines()[-1].strip()
        raise UserError(f"{folder / WEIGHTS} does not fit {CONFIG} and {VOCABULARY}: {detail:.200}") from None
    return model.eval()


def read_origin(folder: Path) -> Record:
    return _read_config(folder).get("origin", {})


def _read_config(folder: Path) -> Record:
    for name in (CONFIG, VOCABULARY, WEIGHTS):
        if not (folder / name).is_file():
            raise UserError(f"{folder} is not a model folder: it has no {name}")
    config = read_json(folder / CONFIG)
    if not isinstance(config, dict) or not isinstance(config.get("format"), int):
        raise UserError(f"{folder} is not a copysum model: its {CONFIG} has no format version")
    if config["format"] > FORMAT:
        raise UserError(f"{folder} has format {config['format']}, and this copysum reads up to {FORMAT}: upgrade it")
    return config
