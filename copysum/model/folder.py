"""The model folder: JSON and safetensors, so that opening one runs no code. docs/model-folder.md has the format."""

from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError

from copysum.errors import UserError
from copysum.files import Record, atomic, read_json, write_json
from copysum.model.model import Model, ModelConfig
from copysum.settings import parse
from copysum.text.vocabulary import Vocabulary

FORMAT = 1
CONFIG, VOCABULARY, WEIGHTS, DECODING = "config.json", "vocabulary.json", "weights.safetensors", "decoding.json"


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
