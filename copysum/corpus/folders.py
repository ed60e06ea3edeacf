"""The files in a folder, an archive or a pipe."""

import os
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, cast

from copysum.corpus.source import Source
from copysum.corpus.split_names import split_called
from copysum.errors import UserError

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.I)
# Hidden files, Excel's locks, and what macOS, Windows and the `datasets` library put beside the data.
_CLUTTER = re.compile(
    r"(^|/)(\.(?!\.?/)|~\$|__MACOSX|(Thumbs\.db|desktop\.ini|dataset_(infos?|dict)\.json|cache-\w+\.arrow)$)"
)
_DEFLATE_64 = 9


def holds_files(path: Path) -> bool:
    return path.is_dir() or bool(_ARCHIVE.search(path.name))


def list_files(path: Path, scratch: Path) -> list[Source]:
    """The files at `path`, in the order of their names. Archives are unpacked, and pipes copied, into `scratch`."""
    if not path.is_dir():
        found = _unpack(path, scratch) if holds_files(path) else [_rereadable(path, scratch)]
    else:
        files = [file for file in _walk(path, set()) if not _is_output(file)]
        found = [
            source for file in files for source in (_unpack(file, scratch) if holds_files(file) else [Source.at(file)])
        ]
    saved = {Path(source.name).parent for source in found if source.format == "arrow"}  # by the `datasets` library
    found = [s for s in found if s.plain_name != "state.json" or Path(s.name).parent not in saved]
    return sorted(found, key=lambda source: re.sub(r"\d+", lambda digits: digits[0].zfill(12), source.name))


def _rereadable(path: Path, scratch: Path) -> Source:
    """The file at `path`, or a copy of what a pipe or standard input (`-`) brings."""
    if str(path) != "-" and path.is_file():
        if _is_output(path):
            raise UserError(f"{path} is also where the output goes. Write to another file")
        return Source.at(path)
    is_stdin = str(path) == "-"
    pipe = nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb")
    with pipe as data, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        shutil.copyfileobj(data, copy)
    return Source.at(Path(copy.name), "standard input" if is_stdin else path.as_posix())


def _is_output(path: Path) -> bool:
    """With `> inbox/summaries.jsonl`, a command would read what it writes."""
    with suppress(OSError, ValueError):
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def _walk(folder: Path, seen: set[tuple[Path, str | None]]) -> Iterator[Path]:
    """Linked folders are read too. Each is read once for a split, however many links lead to it."""
    real = folder.resolve()
    seen.add((real, split_called(folder.name)))
    for entry in sorted(folder.iterdir(), key=lambda entry: (entry.is_symlink(), entry.name)):
        if _CLUTTER.search(entry.name):
            continue
        if not entry.is_dir():
            yield from [entry] if entry.is_file() or not entry.exists() else []  # a broken link is told when it is read
        elif (entry.resolve(), split_called(entry.name)) not in seen and not real.is_relative_to(entry.resolve()):
            yield from _walk(entry, seen)


def _unpack(path: Path, scratch: Path) -> list[Source]:
    archive, folder, sources, size = Source.at(path), Path(tempfile.mkdtemp(dir=scratch)), list[Source](), 0
    with archive.open() as packed:
        for name, length, member in _members(packed, path):
            archive.check_size(size := size + length)  # neither library reads past a stated length
            if not _CLUTTER.search(name):
                copy = folder / str(len(sources))  # a member's own name never becomes a path
                with copy.open("wb") as file:
                    shutil.copyfileobj(member, file)
                sources.append(Source.at(copy, f"{archive.name}/{name.removeprefix('./')}"))
    return sources


def _members(file: IO[bytes], path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """An archive's regular files. Links and devices are passed over."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                if entry.flag_bits & 1 or entry.compress_type == _DEFLATE_64:
                    raise UserError(f"{path}: is encrypted, or packed in a way of Windows' own. Unpack it first")
                if not entry.is_dir():
                    yield entry.filename.replace("\\", "/"), entry.file_size, archive.open(entry)
        return
    with tarfile.open(fileobj=file, mode="r|") as tar:
        yield from ((item.name, item.size, cast(IO[bytes], tar.extractfile(item))) for item in tar if item.isfile())
    file.read()  # the checksum stands at the end, and only it tells a cut archive from a whole one
