"""A study's `KEY=VALUE` changes to params.yaml, which mean what they mean to DVC's `-S`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, cast

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from ruamel.yaml import YAML, YAMLError

from copysum.errors import UserError
from copysum.project import editing
from copysum.project.params import as_typed
from copysum.storage.files import Record


def overridden(stored: bytes, overrides: Sequence[str]) -> Record:
    """The values of a params file after the overrides. A change to an entry does not reach those based on it."""
    try:
        config = OmegaConf.create(_read(stored), flags={"struct": True, "allow_objects": True})
        for override in OverridesParser.create().parse_overrides(list(overrides)):
            _apply(config, override)
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(f"bad override: {str(error).splitlines()[0]}") from None
    return cast(Record, OmegaConf.to_container(config))


def rewritten(stored: bytes, values: Record) -> str:
    """The text of a params file that has these values, and the comments and layout of the `stored` one."""
    text = editing.text_of(stored)
    with suppress(UserError):  # ruamel.yaml garbles the key after a commented list that becomes empty
        for _ in range(2):  # the second time takes a change back from the entries that have inherited it
            editing.set_all(document := editing.load(text), values)
            if _read((text := editing.dump(document, text)).encode()) == values:
                return text
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=10**6)  # the values matter more


def quoted(override: str) -> str:
    """The grammar wants quotes around a value with `~`, an umlaut or brackets in it, as a path may have."""
    key, _, value = override.partition("=")
    is_plain = re.fullmatch(r"[\w/:.+*@%$?|, -]*|[\[{'\"].*", value, re.ASCII | re.DOTALL)
    return override if is_plain else f"{key}={as_typed(value)}"


def _apply(config: Any, override: Any) -> None:
    """`KEY=` changes a key that is there, `+KEY=` adds one, `++KEY=` does either, and `~KEY` deletes one."""
    typed, key = override.input_line, override.key_or_group
    if override.is_sweep_override():
        raise UserError(f"-S {typed}: a study takes one value; write a list as [a,b]")
    value, (section, _, last) = override.value(), key.rpartition(".")
    try:
        if override.is_delete():
            with open_dict(config):
                del OmegaConf.select(config, section)[last]
        elif override.is_add() and OmegaConf.select(config, key) is not None and not isinstance(value, dict | list):
            raise UserError(f"-S {typed}: params.yaml has that key already, so leave out the +")
        else:
            OmegaConf.update(config, key, value, force_add=override.is_add() or override.is_force_add())
    except (LookupError, AttributeError):
        raise UserError(f"-S {typed}: params.yaml has no such key; a + in front adds one") from None
    except (TypeError, ValueError):
        raise UserError(f"-S {typed}: params.yaml has something of another shape there") from None


@cache
def _read(stored: bytes) -> Any:
    """As YAML 1.2, like DVC."""
    try:
        return YAML(typ="safe").load(stored)
    except YAMLError as error:
        raise UserError(f"params.yaml is not valid YAML: {' '.join(str(error).split())}") from None
