"""The stages that DVC makes of dvc.yaml, and what dvc.lock records of those that have run."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import yaml

from copysum.project.params import read_yaml
from copysum.storage.files import Record

# The stages that make the data which runs share, from the downloaded pairs.
PREPARING = ("tokenize", "vocab", "vectors", "subset", "evalset", "embed")


def stage_names(pipeline: bytes, values: Record) -> list[str]:
    """Of the text of dvc.yaml and these params, such as train@mini-bilstm-plain-1."""

    def axis(given: Any) -> list[Any]:
        if not isinstance(given, str):
            return given
        found: Any = values
        for key in given.strip("${}").split("."):
            found = found.get(key, {})
        return found

    with suppress(AttributeError, KeyError, TypeError):  # what is wrong with the files is for DVC and `check` to say
        stages = read_yaml(pipeline, "dvc.yaml")["stages"]
        cells = {name: product(*map(axis, stage.get("matrix", {}).values())) for name, stage in stages.items()}
        return [f"{name}@{'-'.join(map(str, cell))}" if cell else name for name in cells for cell in cells[name]]
    return []


def group(stage: str) -> str:
    return stage.partition("@")[0]


def locked_stages(lock: bytes, names: list[str]) -> dict[str, Record]:
    """The records of the named stages. The lock also keeps those of stages that have left the pipeline."""
    stages = (yaml.load(lock, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}).get("stages", {})
    return {name: stages[name] for name in names if name in stages}


def hashes(stage: Record, part: str) -> dict[str, str]:
    """Of a stage's `deps` or `outs`, by path."""
    return {entry["path"]: entry.get("md5", "") for entry in stage.get(part, [])}


def params_behind(stages: Mapping[str, Record], last: str) -> Record | None:
    """By dotted key, the params of a stage and of all before it. None if one of those has run again since."""
    files = {path: md5 for stage in stages.values() for path, md5 in hashes(stage, "outs").items()}
    makers = {path: name for name, stage in stages.items() for path in hashes(stage, "outs")}
    params: Record = {}
    reached = [last]
    for name in reached:
        params |= stages[name].get("params", {}).get("params.yaml", {})
        for path, md5 in hashes(stages[name], "deps").items():
            made = {file: files[file] for file in sorted(files) if file == path or file.startswith(f"{path}/")}
            if made and md5 != made.get(path, _folder_hash(path, made)):
                return None
            reached += {makers[file] for file in made}.difference(reached)
    return params


def _folder_hash(folder: str, files: Mapping[str, str]) -> str:
    listing = [{"md5": md5, "relpath": name.removeprefix(f"{folder}/")} for name, md5 in files.items()]
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"
