"""A study's `KEY=VALUE` changes to params.yaml, which mean what they mean to DVC's `-S`."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from ruamel.yaml import YAML, CommentedMap, YAMLError

from copysum.errors import UserError
from copysum.project.params import as_typed
from copysum.storage.files import Record


def overridden(stored: bytes, overrides: Sequence[str]) -> Record:
    """The values of a params file after the overrides. A change to an entry does not reach those based on it."""
    values = _unshared(_read(stored))
    try:
        for override in OverridesParser.create().parse_overrides(list(overrides)):
            _apply(values, override)
    except HydraException as error:
        raise UserError(f"bad override: {str(error).splitlines()[0]}") from None
    return values


def rewritten(stored: bytes, values: Record) -> str:
    """The text of a params file that has these values, and the comments and layout of the `stored` one."""
    yaml = YAML()
    yaml.width = 10**6  # so that no path is broken at a space

    def dumped(document: Record) -> str:
        yaml.dump(document, written := io.StringIO())
        return written.getvalue()

    text = stored.decode()
    with suppress(UserError):  # ruamel.yaml garbles the key after a commented list that becomes empty
        for _ in range(2):  # the second time takes a change back from the entries that have inherited it
            _update(document := yaml.load(text), values)
            if _read((text := dumped(document)).encode()) == values:
                return text
    return dumped(values)  # the values matter more than the layout


def quoted(override: str) -> str:
    """The grammar wants quotes around a value with `~`, an umlaut or brackets in it, as a path may have."""
    key, _, value = override.partition("=")
    is_plain = re.fullmatch(r"[\w/:.+*@%$?|, -]*|[\[{'\"].*", value, re.ASCII | re.DOTALL)
    return override if is_plain else f"{key}={as_typed(value)}"


def _apply(document: Any, override: Any) -> None:
    """`KEY=` changes a key that is there, `+KEY=` adds one, `++KEY=` does either, and `~KEY` deletes one."""
    typed, path = override.input_line, override.key_or_group.split(".")
    if override.is_sweep_override():
        raise UserError(f"-S {typed}: a study takes one value; write a list as [a,b]")
    value, may_add = override.value(), override.is_add() or override.is_force_add()
    section = document
    for key in path[:-1]:
        if _held(section, key, may_add, typed) is None:
            section[_index(section, key)] = {}
        section = section[_index(section, key)]
    held = _held(section, path[-1], may_add, typed)
    if override.is_delete():
        del section[_index(section, path[-1])]
    elif override.is_add() and held is not None and not isinstance(value, dict | list):
        raise UserError(f"-S {typed}: params.yaml has that key already, so leave out the +")
    else:
        _merge(section, path[-1], value, may_add, typed)


def _merge(section: Any, key: str, value: Any, may_add: bool, typed: str) -> None:
    held = _held(section, key, may_add, typed)
    if isinstance(held, dict) and isinstance(value, dict):
        for inner, item in value.items():
            _merge(held, inner, item, may_add, typed)
    else:
        section[_index(section, key)] = value


def _held(section: Any, key: str, may_add: bool, typed: str) -> Any:
    """The value under `key`, or None for a key that may be added."""
    try:
        return section[_index(section, key)]
    except (LookupError, TypeError):
        if may_add and isinstance(section, dict):
            return None
        raise UserError(f"-S {typed}: params.yaml has no key {key} there; a + in front adds a key") from None


def _index(section: Any, key: str) -> str | int:
    return int(key) if isinstance(section, list) and key.isdigit() else key


@cache
def _read(stored: bytes) -> Any:
    """As YAML 1.2, like DVC."""
    try:
        return YAML(typ="safe").load(stored)
    except YAMLError as error:
        raise UserError(f"params.yaml is not valid YAML: {' '.join(str(error).split())}") from None


def _unshared(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value


def _update(section: Any, values: Record) -> None:
    for key in [key for key in section if key not in values]:
        del section[key]
    for key, value in values.items():
        held = section.get(key)
        # An entry cannot drop a key that it inherits, so it is then written out in full.
        if isinstance(value, dict) and isinstance(held, CommentedMap) and not (held.merge and set(held) - set(value)):
            _update(held, value)
        elif key not in section or held != value:
            section[key] = value
