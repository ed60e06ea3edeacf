"""A short params.yaml, and catalogue.yaml beside it, from which a study takes the entries that params.yaml lacks."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import CommentedMap

from copysum.project import editing
from copysum.project.params import CATALOGUES, as_typed, read_yaml
from copysum.settings import parse

CATALOGUE = "catalogue.yaml"
USAGE = "To use one with `dvc repro`, copy it into params.yaml."


def shipped_params(shipped: str) -> CommentedMap:
    """The shipped params.yaml to take keys from: each entry stands alone, and `extra` asks for no run."""
    params = editing.written_out(editing.load(shipped))
    for axis in params.get("extra", ()):
        editing.set_value(params, f"extra.{axis}", [])
    return params


def short_params(shipped: str, settings: Mapping[str, Any], kept: Mapping[str, Collection[str]]) -> str:
    """params.yaml with the dotted keys of `settings`, and of each catalogue only the entries that `kept` names."""
    params = shipped_params(shipped)
    for key, value in settings.items():
        editing.set_value(params, key, value)
    for section, names in kept.items():
        editing.keep_only(params[section], names)
    first = next(key for key in params if key in CATALOGUES)
    editing.set_heading(params, first, f"The rest are the entries to choose from. {CATALOGUE} has more.")
    return editing.dump(params, shipped)


def catalogue_of(shipped: str) -> str:
    params = shipped_params(shipped)
    editing.keep_only(params, CATALOGUES)
    params.ca.comment = None
    heading = "Every entry that comes with copysum. A study finds them here by itself."
    editing.set_heading(params, next(iter(params)), f"{heading}\n# {USAGE}")
    return editing.dump(params, shipped).lstrip()


def borrowed(root: Path, overrides: Sequence[str]) -> list[str]:
    """Overrides that add the entries of catalogue.yaml which `overrides` name and params.yaml lacks."""
    if not (root / CATALOGUE).exists():
        return []
    known = parse(dict[str, dict[str, Any]], read_yaml((root / CATALOGUE).read_bytes(), CATALOGUE), CATALOGUE)
    own, named = read_yaml((root / "params.yaml").read_bytes()), set(re.findall(r"\w+", " ".join(overrides)))
    return [
        f"++{section}.{name}={as_typed(entry)}"
        for section, entries in known.items()
        for name, entry in entries.items()
        if name in named and name not in (own.get(section) or {})
    ]
