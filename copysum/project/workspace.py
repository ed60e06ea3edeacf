"""A folder in which the pipeline runs: a git and DVC repository with its own copy of the code."""

import hashlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from copysum.errors import UserError
from copysum.storage.files import remove, write_json, write_text

PACKAGE = Path(__file__).parents[1]
PIPELINE = ("stages", "studies", "reference", "dvc.yaml", "params.yaml", ".gitignore", ".dvcignore")
MANIFEST = ".copysum.json"  # the files as they were shipped, by which `copysum upgrade` knows the user's edits


def shipped_files() -> dict[str, Path]:
    """The files of a new workspace, by their path in it."""
    # A wheel carries the pipeline inside the package; in a checkout it lies beside it.
    template = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
    files = {}
    for source in (PACKAGE, *(template / name for name in PIPELINE)):
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            name = path.relative_to(source.parent)
            if path.is_file() and not {"__pycache__", "template"} & set(name.parts):
                files[name.as_posix()] = path
    return files


def digest(path: Path) -> str:
    """A file's hash, whatever line ends git has given it."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def manifest() -> dict[str, str]:
    return {name: digest(path) for name, path in shipped_files().items()}


def version_of(root: Path) -> str | None:
    """That of the workspace's own copy of the library, if it has one."""
    source = root / "copysum" / "__init__.py"
    found = re.search(rb'__version__ = "(.+?)"', source.read_bytes()) if source.is_file() else None
    return found[1].decode() if found else None


def refuse_used(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder")


def create(folder: Path, own: dict[str, str] | None = None) -> None:
    """`own` holds the texts, by name, of files that replace shipped ones or are added to them."""
    refuse_used(folder)
    try:
        for name, source in shipped_files().items():
            copy_file(source, folder / name)
        for name, text in (own or {}).items():
            write_text(folder / name, text)
        write_json(folder / MANIFEST, manifest())
        git(folder, "init", "--quiet")
        dvc(folder, "init", "--quiet")
        write_text(folder / ".dvc" / "config", "[core]\n    analytics = false\n    check_update = false\n")
        prepare_git(folder)
    except BaseException:
        for made in folder.glob("*"):
            remove(made)
        raise


def copy_file(source: Path, target: Path) -> None:
    """Without its permissions, as the install may be read-only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.write_bytes(source.read_bytes())
    except OSError as error:
        error.filename = error.filename or str(target)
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
    size = size_of(ours)
    for path in ours:
        remove(path)
    return size


def size_of(paths: Iterable[Path]) -> int:
    return sum(file.lstat().st_size for path in paths for file in [path, *path.rglob("*")] if file.is_file())


def track_new_code(root: Path) -> list[str]:
    """Add new modules to git's index, as an experiment's copy of the workspace has only the files that git knows."""
    if new := git(root, "ls-files", "-z", "--others", "--exclude-standard", "copysum", "stages").split("\0")[:-1]:
        git(root, "--literal-pathspecs", "add", *new)
    return new


def environment() -> dict[str, str]:
    """The stages call `python`, which must be this one even if its environment is not activated."""
    return os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])}


def git(root: Path, *arguments: str) -> str:
    return _run(root, "git", ["git", *arguments])


def dvc(root: Path, *arguments: str, show: bool = False) -> str:
    """DVC's output, unless `show` lets it through to the user."""
    return _run(root, "dvc", [sys.executable, "-m", "dvc", *arguments], show)


def _run(root: Path, program: str, command: list[str], show: bool = False) -> str:
    result = subprocess.run(command, cwd=root, env=environment(), capture_output=not show, text=True)
    if result.returncode:
        raise UserError(f"{program} failed: {'its message is above' if show else _cause(result)}")
    return "" if show else result.stdout.strip()


def _cause(result: "subprocess.CompletedProcess[str]") -> str:
    if result.returncode < 0:
        return signal.strsignal(-result.returncode) or "it was killed"
    return " ".join(result.stderr.partition("Having any troubles")[0].split())
