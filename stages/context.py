"""What every stage needs: its arguments, its sections of params.yaml, and the folders that experiments share."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import yaml

from copysum.errors import UserError, detail, details, exit_on_user_error, note, quiet_libraries
from copysum.project.local import expand_home
from copysum.settings import UNSET, parse
from copysum.storage.files import code_fingerprint, fingerprint, remove, sha256

T = TypeVar("T")

FINISHED = "finished"


def run(main: Callable[..., None]) -> None:
    """Call a stage's `main` with the command line's arguments: text where it asks for that, and else paths."""
    kinds = chain(get_type_hints(main).values(), repeat(Path))
    with exit_on_user_error():
        _start_log()
        main(
            *(argument if kind is str else Path(argument) for argument, kind in zip(sys.argv[1:], kinds, strict=False))
        )
        detail("finished")


def all_params() -> dict[str, Any]:
    return _params()


def param(key: str) -> Any:
    """The value at a dotted key. `{recipe}` and `{corpus}` in the key stand for the chosen ones."""
    value = _params()
    for part in key.format_map(_params()).split("."):
        if part not in value:
            hint = "if the file is from an earlier copysum, `copysum upgrade` adds it"
            raise UserError(f"params.yaml: missing key {key.format_map(_params())}; {hint}")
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


@contextmanager
def resume_folder(*key: Any) -> Iterator[Path]:
    """A folder for unfinished work, found again by a rerun with the same `key` (values and files) and code.

    It lies outside the stage's outputs, which DVC deletes before a run. It outlives the stage, as `dvc` may be killed
    before it has recorded the outputs; the next stage that asks for a folder removes it.
    """
    from filelock import FileLock, Timeout

    folder = shared("resume") / fingerprint(
        _code(), *(sha256(part) if isinstance(part, Path) else part for part in key)
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:  # killing `dvc` alone leaves its stage running
        note(f"Waiting for another process that does the same work ({lock.lock_file})")
        lock.acquire()
    try:
        folder.mkdir(exist_ok=True)
        (folder / FINISHED).unlink(missing_ok=True)
        for marker in folder.parent.glob(f"*/{FINISHED}"):
            if re.fullmatch("[0-9a-f]{20}", marker.parent.name):  # or else it is the user's
                with suppress(Timeout), FileLock(marker.parent.with_suffix(".lock"), blocking=False):
                    remove(marker.parent)
        yield folder
        (folder / FINISHED).touch()
    finally:
        lock.release()


def _start_log() -> None:
    """Under DVC, a stage adds its details and the libraries' warnings to data/logs/STAGE.log."""
    if stage := os.environ.get("DVC_STAGE"):
        shared("logs").mkdir(parents=True, exist_ok=True)
        handler = logging.FileHandler(shared("logs") / f"{stage.rpartition(':')[2]}.log", encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        logging.raiseExceptions = False  # a full disk is told once, by the output that does not fit
        details.setLevel(logging.DEBUG)
        quiet_libraries(handler)
        detail(f"started in {os.environ.get('DVC_EXP_NAME', 'the workspace')}")


def _code() -> str:
    """A hash of the code that dvc.yaml names for this stage, or outside DVC for all stages."""
    root, running = Path(__file__).parents[1], os.environ.get("DVC_STAGE", "").partition("@")[0]
    stages = yaml.safe_load((root / "dvc.yaml").read_bytes())["stages"]
    deps = {dep for name in ([running] if running in stages else stages) for dep in stages[name].get("deps", [])}
    return code_fingerprint(root / dep for dep in sorted(deps) if dep.startswith(("copysum", "stages", "reference")))


@cache
def _params() -> dict[str, Any]:
    return expand_home(yaml.safe_load(Path("params.yaml").read_bytes()))
