"""DVC's records of stages that have run: the entries of dvc.lock and of the run cache."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import yaml

from copysum.storage.files import Record


def read_lock(text: bytes) -> Any:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}


def hashes(stage: Record, part: str) -> dict[str, str]:
    """Of a stage's `deps` or `outs`, by path."""
    return {entry["path"]: entry.get("md5", "") for entry in stage.get(part, [])}


def params_of(stage: Record) -> Record:
    """By dotted key."""
    return stage.get("params", {}).get("params.yaml", {})


def within(path: str, files: Mapping[str, str]) -> list[str]:
    return sorted(name for name in files if name == path or name.startswith(f"{path}/"))


def hash_of(path: str, files: Mapping[str, str]) -> str:
    """The hash that DVC gives one of these `files`, or a folder of them."""
    if path in files:
        return files[path]
    listing = [{"md5": files[name], "relpath": name.removeprefix(f"{path}/")} for name in within(path, files)]
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"
