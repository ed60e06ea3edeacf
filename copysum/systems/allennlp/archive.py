"""AllenNLP's model.tar.gz, read in memory and without running anything from it."""

import gzip
import io
import json
import lzma
import pickle
import re
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import torch
from torch import Tensor

from copysum.errors import UserError

PADDING = "@@PADDING@@"


class Archive(NamedTuple):
    config: Any
    namespaces: dict[str, list[str]]  # the words by id
    weights: dict[str, Tensor]


def read_archive(path: Path) -> Archive:
    files = _read_files(path)
    for name in ("config.json", "weights.th"):
        if name not in files:
            raise UserError(f"it is not an AllenNLP archive: it has no {name}")
    try:
        config = json.loads(files["config.json"])
    except ValueError as error:
        raise UserError(f"its config.json is not valid JSON: {error}") from None
    namespaces = {
        PurePosixPath(name).stem: _read_words(name, data) for name, data in files.items() if name.endswith(".txt")
    }
    return Archive(config, namespaces, _read_weights(files["weights.th"]))


def _read_files(path: Path) -> dict[str, bytes]:
    if path.is_dir():
        raise UserError("it is a folder: name the model.tar.gz in it")
    files = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = member.name.removeprefix("./")
                wanted = re.fullmatch(r"config\.json|weights\.th|vocabulary/[^./][^/]*\.txt", name)
                if wanted and member.isfile() and (file := archive.extractfile(member)):
                    files[name] = file.read()
            # The checksum stands at the very end, and tarfile stops short of it.
            while archive.fileobj.read(1 << 20):
                pass
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError):
        raise UserError("it is not a tar archive, or is damaged or cut short") from None
    return files


def _read_words(name: str, data: bytes) -> list[str]:
    try:
        lines = re.split(r"\r?\n", data.decode())  # not splitlines: a word may hold U+2028
    except UnicodeDecodeError:
        raise UserError(f"its {name} is not UTF-8") from None
    return [PADDING, *(lines if lines[-1] else lines[:-1])]


def _read_weights(data: bytes) -> dict[str, Tensor]:
    try:
        weights = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError("its weights.th holds more than tensors, and loading the rest could run code") from None
    except Exception as error:  # torch's readers fail in many ways
        raise UserError(f"its weights.th is damaged ({type(error).__name__})") from None
    if not isinstance(weights, dict) or not all(isinstance(weight, Tensor) for weight in weights.values()):
        raise UserError("its weights.th is not a table of tensors")
    return weights
