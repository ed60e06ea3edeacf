"""What DVC keeps of a study's experiments: a git ref for each, and a copy of the workspace while it runs."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psutil
from filelock import FileLock, Timeout

from copysum.errors import UserError
from copysum.project.workspace import git, size_of
from copysum.storage.files import remove

COPIES = Path(".dvc", "tmp", "exps")
LOCKS = Path(".dvc", "tmp", "studies")


def refs(root: Path, name: str) -> list[str]:
    """The experiments whose name fits the pattern, newest first."""
    return git(root, "for-each-ref", "--sort=-committerdate", "--format=%(refname)", f"refs/exps/??/*/{name}").split()


def commit_of(root: Path, name: str) -> str:
    """By name, DVC would take a branch or tag before the experiment."""
    if not (found := refs(root, name)):
        raise UserError(f"DVC has no experiment named {name}")
    return git(root, "rev-parse", found[0])


def shown_name(root: Path, name: str) -> str:
    """What the user can give to DVC's `--rev`."""
    shadowed = git(root, "for-each-ref", f"refs/heads/{name}", f"refs/tags/{name}", f"refs/remotes/*/{name}")
    return commit_of(root, name)[:12] if shadowed else name


def forget(root: Path, name: str) -> None:
    for ref in refs(root, name):
        git(root, "update-ref", "-d", ref)


def rename(root: Path, old: str, new: str) -> None:
    """The experiment `old` takes the place of all that are named `new`."""
    ref, commit = refs(root, old)[0], commit_of(root, old)
    forget(root, new)
    git(root, "update-ref", ref.removesuffix(old) + new, commit)
    forget(root, old)


def scratch_folder(root: Path) -> "tempfile.TemporaryDirectory[str]":
    """On the workspace's disk, and where `remove_copies` finds it after a crash."""
    (root / COPIES).mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=root / COPIES)


@contextmanager
def studying(root: Path) -> Iterator[None]:
    """Tell other processes that copies are in use. This study's go when it ends, or else when the next starts."""
    (root / LOCKS).mkdir(parents=True, exist_ok=True)
    if any((root / LOCKS).iterdir()):
        remove_copies(root)
    lock = root / LOCKS / uuid4().hex
    try:
        with FileLock(lock):
            yield
    except KeyboardInterrupt:
        remove_copies(root)
        raise
    finally:
        lock.unlink(missing_ok=True)


def remove_copies(root: Path) -> int:
    """Delete the copies that interrupted experiments have left, and return their size in bytes."""
    root, locks = root.resolve(), list((root / LOCKS).glob("*"))
    seen = [process.info for process in psutil.process_iter(["cwd", "cmdline"])]
    here = {Path(info["cwd"]) for info in seen if info["cwd"] and Path(info["cwd"]).is_relative_to(root)}
    words = [word for info in seen if info["cwd"] and Path(info["cwd"]) in here for word in (info["cmdline"] or [])[:3]]
    if any(map(_is_held, locks)) or any(Path(word).stem == "dvc" for word in words):
        return 0
    copies = [*(root / COPIES).glob("tmp*"), *(root / COPIES).glob("standalone/tmp*")]
    left = [copy for copy in copies if not any(folder.is_relative_to(copy) for folder in here)]
    size = size_of(left)
    for path in left + (locks if left == copies else []):
        remove(path)
    return size


def _is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True
