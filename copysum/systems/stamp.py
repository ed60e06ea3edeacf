"""A hash of the code that one kind runs, so that an edit to it reruns that kind and no other."""

import ast
from collections.abc import Iterator
from pathlib import Path

from copysum.storage.files import code_fingerprint
from copysum.systems.kinds import KINDS, SELECTING

ROOT = Path(__file__).parents[2]
# These check, fetch, write and count what they are given, and cannot change it.
PLUMBING = (
    "copysum/errors.py",
    "copysum/progress.py",
    "copysum/settings.py",
    "copysum/storage/",
    "copysum/hub/lookup.py",
    "copysum/systems/card.py",
)


def code_stamp(kind: str, selects: bool = False) -> str:
    entry = KINDS[kind]
    names = [entry.system, entry.settings.__module__, *([SELECTING] if selects else [])]
    return code_fingerprint(ROOT / file for file in code_of(*(name.partition(":")[0] for name in names)))


def code_of(*modules: str) -> list[str]:
    """The files of `modules`, and of all that they import from this project."""
    found: set[str] = set()
    waiting = list(modules)
    while waiting:
        file = waiting.pop().replace(".", "/") + ".py"
        if file not in found and not file.startswith(PLUMBING) and (ROOT / file).is_file():
            found.add(file)
            waiting += imports(ROOT / file)
    return sorted(found)


def imports(path: Path) -> Iterator[str]:
    """Each name in the file's imports that may be a module, also inside functions."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            module = ".".join(filter(None, [*package, node.module]))
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
