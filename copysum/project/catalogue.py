"""A short params.yaml, and catalogue.yaml beside it, from which a study takes the entries that params.yaml lacks."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import yaml

from copysum.project.merging import drop_entries, locate
from copysum.project.params import CATALOGUES, as_typed, read_yaml
from copysum.settings import parse

CATALOGUE = "catalogue.yaml"
_HEAD = """\
# Every entry that comes with copysum. A study finds them here by itself.
# To use one with `dvc repro`, or to change it, copy it into params.yaml: `copysum upgrade` replaces this file.
"""


def catalogue_of(shipped: str) -> str:
    """The text of catalogue.yaml, from that of the whole params.yaml."""
    lines, top = locate(shipped)
    entries = [entry for key, entry in top.children(lines).items() if key in CATALOGUES]
    return "\n".join([_HEAD, *("".join(lines[entry.start : entry.end]) for entry in entries)])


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


def with_only(text: str, section: str, names: Collection[str]) -> str:
    return drop_entries(text, section, lambda name, _: name not in names)[0]


def with_value(text: str, dotted: str, value: Any) -> str:
    """The text with a key set or added, on one line. The comment on that line stays where it stood."""
    *path, key = dotted.split(".")
    lines, parent = locate(text, *path)
    if getattr(parent.node, "flow_style", False):
        old = yaml.safe_load(text[parent.node.start_mark.index : parent.node.end_mark.index])
        return with_value(text, ".".join(path), old | {key: value})
    entries = parent.children(lines)
    last = list(entries.values())[-1]
    written = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9)
    line = f"{' ' * last.column}{key}: {written.strip()[1:-1]}"
    if not (entry := entries.get(key)):
        lines.insert(last.end, f"{line}\n")
        return "".join(lines)
    comment = re.search(r" #.*", lines[entry.start])
    lines[entry.start : entry.end] = [f"{line:{comment.start()}}{comment[0]}\n" if comment else f"{line}\n"]
    return "".join(lines)
