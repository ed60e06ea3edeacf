"""A folder in which the pipeline runs: a git and DVC repository with its own copy of the code."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from copysum.errors import UserError
from copysum.storage.files import remove, write_text

PACKAGE = Path(__file__).parents[1]
PIPELINE = ("stages", "studies", "reference", "dvc.yaml", "params.yaml", ".gitignore", ".dvcignore")


def create(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder")
    # A wheel carries the pipeline inside the package; in a checkout it lies beside it.
    template = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
    try:
        copy_tree = partial(shutil.copytree, ignore=shutil.ignore_patterns("__pycache__", "template"))
        for source in (PACKAGE, *(template / name for name in PIPELINE)):
            (copy_tree if source.is_dir() else shutil.copyfile)(source, folder / source.name)
        git(folder, "init", "--quiet")
        dvc(folder, "init", "--quiet")
        write_text(folder / ".dvc" / "config", "[core]\n    analytics = false\n    check_update = false\n")
        prepare_git(folder)
    except BaseException:
        for made in folder.glob("*"):
            remove(made)
        raise


def find(start: Path) -> Path:
    for folder in (start.resolve(), *start.resolve().parents):
        if (folder / "dvc.yaml").is_file() and (folder / "params.yaml").is_file():
            return folder
    raise UserError(f"{start.resolve()} is not in a copysum workspace: make one with `copysum init DIR`")


def prepare_git(root: Path) -> None:
    """DVC's experiments need a git user and a first commit. A missing user is set for this repository alone."""
    for key, fallback in (("user.name", "copysum"), ("user.email", "copysum@localhost")):
        if not git(root, "config", "--default", "", "--get", key):
            git(root, "config", key, fallback)
    if not git(root, "rev-list", "--all", "--max-count=1"):
        git(root, "add", "--all")
        git(root, "commit", "--quiet", "--message", "Start a copysum workspace")


def clear_cache(folder: Path) -> int:
    """Delete what we keep in `folder`, all of it named by a fingerprint, and return its size in bytes."""
    ours = [path for path in folder.glob("*") if re.fullmatch(r"[0-9a-f]{20}(\.[\w.]+)?", path.name)]
    size = sum(file.stat().st_size for path in ours for file in [path, *path.rglob("*")] if file.is_file())
    for path in ours:
        remove(path)
    return size


def git(root: Path, *arguments: str) -> str:
    return _run(root, "git", ["git", *arguments])


def dvc(root: Path, *arguments: str, show: bool = False) -> str:
    """DVC's output, unless `show` lets it through to the user."""
    return _run(root, "dvc", [sys.executable, "-m", "dvc", *arguments], show)


def _run(root: Path, program: str, command: list[str], show: bool = False) -> str:
    # The stages call `python`, which must be this one even if its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    result = subprocess.run(command, cwd=root, env=os.environ | {"PATH": path}, capture_output=not show, text=True)
    if result.returncode:
        raise UserError(f"{program} failed: {'its message is above' if show else result.stderr.strip()}")
    return "" if show else result.stdout.strip()
