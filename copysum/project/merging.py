"""Adding the keys of a newer params.yaml to the user's, as text, so that their layout and comments stay."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from copysum.project.params import CATALOGUES


@dataclass(frozen=True)
class Entry:
    """Where a key and its value stand in a file: the lines from `start` to before `end`."""

    start: int
    end: int
    column: int
    node: Any  # PyYAML's, or None for an empty file

    def children(self, lines: list[str]) -> dict[str, "Entry"]:
        pairs, found = self.node.value if isinstance(self.node, yaml.MappingNode) else [], {}
        for number, (key, value) in enumerate(pairs, 1):
            start, column = key.start_mark.line, key.start_mark.column
            end = pairs[number][0].start_mark.line if number < len(pairs) else self.end
            while end > start + 1 and re.match(rf"\s*$| {{0,{column}}}#", lines[end - 1]):  # those are the next key's
                end -= 1
            found[key.value] = Entry(start, end, column, value)
        return found


def locate(text: str, *keys: str) -> tuple[list[str], Entry]:
    lines = text.splitlines(keepends=True)
    entry = Entry(0, len(lines), 0, yaml.compose(text))
    for key in keys:
        entry = entry.children(lines)[key]
    return lines, entry


def missing_keys(own: dict[str, Any], shipped: dict[str, Any], *path: str) -> Iterator[tuple[str, ...]]:
    """An entry of a catalogue is the user's as a whole: a key that it lacks may have been taken out on purpose."""
    for key, value in shipped.items():
        if key not in own:
            yield (*path, key)
        elif isinstance(value, dict) and isinstance(own[key], dict) and not (path and path[0] in CATALOGUES):
            yield from missing_keys(own[key], value, *path, key)


def add_key(text: str, shipped: str, path: tuple[str, ...], value: Any) -> str:
    """Copy the key at `path` with its comments, to stand after the key that it follows in `shipped`."""
    (lines, parent), (new_lines, new_parent) = locate(text, *path[:-1]), locate(shipped, *path[:-1])
    if getattr(parent.node, "flow_style", False):
        opening, comma = parent.node.start_mark.index, ", " if parent.node.value else ""
        opening = text.index("{", opening) + 1
        return f"{text[:opening]}{path[-1]}: {json.dumps(value, ensure_ascii=False)}{comma}{text[opening:]}"
    own, new = parent.children(lines), new_parent.children(new_lines)
    entry = new[path[-1]]
    block = "".join(line.removeprefix(" " * entry.column) for line in new_lines[entry.start : entry.end])
    if not _reads_as(block, {path[-1]: value}):  # it stands inside braces, or leans on an anchor
        block = yaml.safe_dump({path[-1]: value}, sort_keys=False, allow_unicode=True)
    before = [key for key in new if key in own and new[key].start < entry.start]
    after = own[(before or list(own))[-1]]
    gap = "\n" if not new_lines[entry.start - 1].strip() else ""
    lines.insert(after.end, gap + re.sub(r"(?m)^(?=.)", " " * after.column, block))
    return "".join(lines)


def drop_entries(text: str, section: str, unwanted: Callable[[str, list[str]], bool]) -> tuple[str, list[str]]:
    """The text without the entries that are `unwanted` by their key and comments, and their keys."""
    lines, parent = locate(text, section)
    entries = {} if getattr(parent.node, "flow_style", True) else parent.children(lines)
    keys = [key for key, entry in entries.items() if unwanted(key, comments(lines[entry.start : entry.end]))]
    gone = {line for key in keys for line in range(entries[key].start, entries[key].end)}
    if keys and len(keys) == len(entries):
        gone.add(parent.start)
    return "".join(line for number, line in enumerate(lines) if number not in gone).rstrip("\n") + "\n", keys


def comments(lines: list[str]) -> list[str]:
    return re.findall(r"#.*", "".join(lines))


def _reads_as(block: str, value: Any) -> bool:
    try:
        return yaml.safe_load(block) == value and not re.search(r"[ \[{]&\w", block)
    except yaml.YAMLError:
        return False
