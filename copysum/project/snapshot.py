"""A workspace's files as they were at one moment, and clones of them in which the pipeline runs.

A clone shares the workspace's DVC cache, and with it the record of finished stages. So whatever one clone finishes,
every other restores, and a clone can be thrown away at any time.
"""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from copysum.errors import UserError
from copysum.project.study import Plan
from copysum.project.workspace import dvc, git, size_of

SCRATCH, CACHE = Path(".dvc", "tmp", "snapshots"), Path(".dvc", "cache")
CODE, OUTPUTS = ("copysum", "stages"), ("metrics", "plots")
# An untracked file or folder above this size is a corpus or an environment. Paths in the params reach it where it is.
MOST_UNTRACKED_BYTES = 50e6


@dataclass(frozen=True)
class Snapshot:
    root: Path  # the workspace
    scratch: Path  # holds the snapshot and its clones, and goes when the snapshot does
    head: str  # the commit that the workspace was on
    prefix: str  # the workspace's path in its git repository
    tracked: list[str]

    @classmethod
    @contextmanager
    def taken(cls, root: Path) -> Iterator["Snapshot"]:
        """It has every file that git does not ignore, byte for byte, committed or not. It changes nothing in git."""
        if not (head := git(root, "rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--")):
            raise UserError("the workspace has no commit yet: make one with `git add --all && git commit`")
        tracked, untracked = _files(root, "--cached"), _untracked(root)
        with _scratch(root) as scratch:
            files = scratch / "files"
            for name in [*tracked, *untracked, ".dvc/config", ".dvc/config.local"]:
                (files / name).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copy(root / name, files / name)
            dvc(files, "config", "--local", "core.no_scm", "true")
            # Through a link, as DVC cannot write a path with letters outside ASCII into its settings.
            (cache := Path(dvc(root, "cache", "dir"))).mkdir(parents=True, exist_ok=True)
            (files / CACHE).symlink_to(cache, target_is_directory=True)
            if cache != root / CACHE:
                dvc(files, "config", "--local", "cache.dir", str(CACHE))
            tracked = [name for name in tracked if not (root / name).is_symlink()]
            yield cls(root, scratch, head, git(root, "rev-parse", "--show-prefix"), tracked)

    @property
    def variables(self) -> dict[str, str]:
        """For DVC in a clone. By DVC_ROOT, the stages find the downloads, checkpoints and logs of the workspace."""
        return {"DVC_ROOT": str(self.root), "DVC_SITE_CACHE_DIR": str(self.scratch / "site")}

    @contextmanager
    def clone(self, plan: Plan) -> Iterator[Path]:
        """A copy of the snapshot with the plan's params."""
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as top:
            folder = Path(top, "clone", self.prefix)
            shutil.copytree(self.scratch / "files", folder, symlinks=True)
            (folder / "params.yaml").write_text(plan.text, encoding="utf-8", newline="\n")
            yield folder


def remove_abandoned(root: Path) -> int:
    """Delete the snapshots that killed studies have left, and return their size in bytes."""
    size = 0
    for lock in (root / SCRATCH).glob("*.lock"):
        with suppress(Timeout):
            with FileLock(lock, blocking=False):
                size += size_of([lock.with_suffix("")])
            _remove(lock.with_suffix(""))
    return size


@contextmanager
def _scratch(root: Path) -> Iterator[Path]:
    """A folder on the workspace's disk. Its lock tells other processes that it is in use."""
    remove_abandoned(root)
    folder = root / SCRATCH / uuid4().hex[:8]
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder.with_suffix(".lock")):
            folder.mkdir()
            yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    """The lock goes last, as a folder is found by it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)


def _files(root: Path, *which: str) -> list[str]:
    return [name for name in git(root, "ls-files", "-z", *which).split("\0") if (root / name).is_file()]


def _untracked(root: Path) -> list[str]:
    tops = {name: name.partition("/")[0] for name in _files(root, "--others", "--exclude-standard")}
    sizes = Counter[str]()
    for name, top in tops.items():
        sizes[top] += 0 if top in CODE else size_of([root / name])
    return [name for name, top in tops.items() if top not in OUTPUTS and sizes[top] <= MOST_UNTRACKED_BYTES]
