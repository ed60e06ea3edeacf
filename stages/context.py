"""What every stage needs: its arguments, its sections of params.yaml, and the folders that experiments share."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import yaml

from copysum.errors import UserError, exit_on_user_error
from copysum.settings import parse

T = TypeVar("T")

UNSET = "stages/unset"


def run(main: Callable[..., None]) -> None:
    """Call a stage's `main` with the command line's arguments, each converted to its annotated type."""
    hints = get_type_hints(main)
    kinds = [hints[name] for name in inspect.signature(main).parameters]
    with exit_on_user_error():
        main(*(kind(argument) for kind, argument in zip(kinds, sys.argv[1:], strict=True)))


def param(key: str) -> Any:
    """The value at a dotted key. `{recipe}` and `{corpus}` in the key stand for the chosen ones."""
    value = _params()
    for part in key.format_map(_params()).split("."):
        if part not in value:
            raise UserError(f"params.yaml: missing key {key.format_map(_params())}")
        value = value[part]
    return value


def section(kind: type[T], key: str) -> T:
    return parse(kind, param(key), f"params.yaml, {key.format_map(_params())}")


def local(key: str) -> Path | None:
    """The user's own file under `local.KEY`, if one is given."""
    value = param(f"local.{key}")
    return None if value == UNSET else Path(value)


def shared(name: str) -> Path:
    """A folder under the workspace's data/, the same one for temporary and queued experiments."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve() / "data" / name


@cache
def _params() -> dict[str, Any]:
    return yaml.safe_load(Path("params.yaml").read_bytes())
