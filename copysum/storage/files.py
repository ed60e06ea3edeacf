"""Atomic writes, hashes, and the JSON files that the stages hand to each other."""

import glob
import hashlib
import json
import os
import shutil
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import psutil

from copysum.errors import UserError

Record = dict[str, Any]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path at which to create a file or folder. It becomes `path` only if the block succeeds.

    A folder takes the place only of an empty one, as another may hold a user's files: see `atomic_files`.
    """
    with _partial(path) as temporary:
        yield temporary
        for written in filter(Path.is_file, [temporary, *temporary.rglob("*")]):
            with written.open("rb+") as file:
                os.fsync(file.fileno())  # a full disk may show only now
        if temporary.is_dir() and path.exists():
            path.rmdir()
        temporary.replace(path)


@contextmanager
def atomic_files(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` if the block succeeds. Other files in `folder` stay."""
    with _partial(folder) as temporary:
        temporary.mkdir()
        yield temporary
        for path in sorted(filter(Path.is_file, temporary.rglob("*"))):
            with atomic(folder / path.relative_to(temporary)) as target:
                shutil.move(path, target)


@contextmanager
def _partial(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`. What killed processes left under such names is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        writer = leftover.suffixes[-2][1:]
        # In a container, a restarted process often gets the same number again.
        if writer.isdigit() and (int(writer) == os.getpid() or not psutil.pid_exists(int(writer))):
            remove(leftover)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield temporary
    except OSError as error:
        error.filename = error.filename or (str(path) if error.strerror else None)
        raise
    finally:
        remove(temporary)


def remove(path: Path) -> None:
    """Delete a file or folder. Of a link, only the link goes."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}") from None


def json_line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"


def write_jsonl(path: Path, records: Iterable[Record]) -> None:
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(map(json_line, records))


def read_jsonl(path: Path) -> Iterator[Record]:
    """The records of a file that we wrote. Users' files go through `copysum.corpus`."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield json.loads(line)
            except ValueError as error:
                raise UserError(f"{path}, line {number}: not valid JSON: {error}") from None


class JsonLines(Sequence[Record]):
    """Random access to a JSON Lines file that we wrote, holding only its line offsets in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self._offsets = array("q", accumulate(map(len, file), initial=0))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> Record:  # type: ignore[override]
        with self.path.open("rb") as file:
            file.seek(self._offsets[range(len(self))[index]])
            return json.loads(file.readline())

    def __iter__(self) -> Iterator[Record]:
        return read_jsonl(self.path)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*values: Any) -> str:
    """A short, stable hash of JSON values, for naming cached work."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def code_fingerprint(paths: Iterable[Path]) -> str:
    """A hash of the Python files at or under `paths`, for naming what they have computed."""
    return fingerprint([sha256(file) for path in paths for file in sorted(path.rglob("*.py")) or [path]])
