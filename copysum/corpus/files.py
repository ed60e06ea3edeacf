"""Users' files: found in folders and archives, told by format, and opened."""

import errno
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast

from xopen import xopen

from copysum.corpus.encodings import KEEP_DAMAGE, decode_lines
from copysum.errors import UserError
from copysum.settings import Split

_FORMATS = {
    **dict.fromkeys(["json", "jsonl", "ndjson", "jsonlines"], "json"),
    **dict.fromkeys(["csv", "tsv", "tab"], "csv"),
    **dict.fromkeys(["xlsx", "xlsm"], "xlsx"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["arrow", "feather"], "arrow"),
    **{name: name for name in ("story", "xml")},
}
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.I)
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_DEFLATE_64 = 9
_MB = 1 << 20
# Text shrinks to about a third. What unpacks to more than both of these was made to fill a disk.
MAX_RATIO, ALWAYS_UNPACKED = 200, 50 * _MB

OnFault = Callable[[UserError], None]


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # as the user knows it
    path: str  # differs from the name for the member of an archive; a Path is large when there are 300,000
    split: Split | None = None
    target: "Source | None" = None  # the summaries that are aligned with this file's lines
    sniffed: str | None = None  # the format, where the name gives none
    encoding: str | None = None
    on_fault: OnFault | None = None  # gets what is wrong with one record, and reading goes on
    doubt: str = ""  # why it may be no part of the corpus

    @classmethod
    def at(cls, path: Path, encoding: str | None = None, on_fault: OnFault | None = None) -> "Source":
        """A file, or standard input for `-`."""
        name = "standard input" if str(path) == "-" else str(path)
        return cls(name, str(path), encoding=encoding, on_fault=on_fault)

    def fault(self, error: UserError) -> None:
        if not self.on_fault:
            raise error from None
        self.on_fault(error)

    @property
    def errors(self) -> str:
        """Where reading goes on after a fault, damaged bytes are kept, so that they cost only their own record."""
        return KEEP_DAMAGE if self.on_fault else "strict"

    @property
    def plain_name(self) -> str:
        return _COMPRESSED.sub("", self.name.replace("\\", "/").rpartition("/")[2].lower())

    @property
    def format(self) -> str | None:
        if self.target:
            return "aligned"
        extension = self.plain_name.rpartition(".")[2]
        return "xml" if extension.startswith("xml-p") else _FORMATS.get(extension, self.sniffed)  # a dump in parts

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed. Any library that reads them fails in its own way, and is explained here."""
        try:
            with ExitStack() as stack:
                file = sys.stdin.buffer
                if self.path != "-":
                    # Without its name, a file goes by its content: browsers unpack a download and leave the `.gz`.
                    named = stack.enter_context(Path(self.path).open("rb"))
                    file = stack.enter_context(open(named.fileno(), "rb", closefd=False))
                    self._refuse_bomb(file)
                yield stack.enter_context(xopen(file, "rb", threads=0))
        except Exception as error:
            if isinstance(error, UserError | MemoryError) or getattr(error, "errno", None) not in (None, errno.EINVAL):
                raise  # no fault of the file's
            raise UserError(f"{self.name}: damaged or cut off ({' '.join(str(error).split())})") from None

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            yield from decode_lines(file, self.name, self.encoding, self.errors)

    def _refuse_bomb(self, file: IO[bytes]) -> None:
        """Tries the first megabyte, so that the refusal is quick."""
        if not file.seekable() or (stream := xopen(file, "rb", threads=0)) is file:
            return
        packed, size = min(Path(self.path).stat().st_size, _MB), 0
        with stream, suppress(EOFError):  # what stands before a cut can be read
            while file.tell() <= _MB and (block := stream.read(_MB)):
                check_unpacked(self.name, packed, size := size + len(block))
        file.seek(0)


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_RATIO * packed):
        raise UserError(f"{name}: unpacks to over {MAX_RATIO} times its size, as no real text does. It is not read")


def is_archive(path: Path) -> bool:
    return bool(_ARCHIVE.search(path.name))


def list_files(path: Path, scratch: Path) -> list[Source]:
    """The files at `path`, in the order of their names. Archives are unpacked, and pipes copied, into `scratch`."""
    if str(path) != "-" and not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.is_dir():
        files = [file for file in _walk(path) if not _is_clutter(file.relative_to(path).as_posix())]
    elif path.is_file():
        files = [path]
    else:
        with Source.at(path).open() as pipe, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
            shutil.copyfileobj(pipe, copy)
        return [Source(Source.at(path).name, copy.name)]
    found = [source for file in files for source in _unpack(file, scratch)]
    saved = {Path(source.name).parent for source in found if source.format == "arrow"}  # by the `datasets` library
    found = [s for s in found if s.plain_name != "state.json" or Path(s.name).parent not in saved]
    return sorted(found, key=lambda source: re.sub(r"\d+", lambda digits: digits[0].zfill(12), source.name))


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) not in above:  # links may form a loop
        for entry in folder.iterdir():
            if entry.is_dir():
                yield from () if entry.name.startswith(".") else _walk(entry, (*above, real))
            else:
                yield entry


def _is_clutter(name: str) -> bool:
    """Hidden files, Excel's locks, and what macOS and the `datasets` library put beside the data."""
    parts = [part for part in name.split("/") if part not in (".", "..")]
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
    return hidden or not parts or bool(re.fullmatch(r"dataset_(infos?|dict)\.json|cache-\w+\.arrow", parts[-1]))


def _unpack(path: Path, scratch: Path) -> list[Source]:
    if not is_archive(path):
        return [Source(str(path), str(path))]
    folder, sources, packed, size = Path(tempfile.mkdtemp(dir=scratch)), list[Source](), path.stat().st_size, 0
    with Source.at(path).open() as archive:
        for name, length, member in _members(archive, path):
            check_unpacked(str(path), packed, size := size + length)  # neither library reads past a stated length
            if not _is_clutter(name):
                copy = folder / str(len(sources))  # a member's own name never becomes a path
                with copy.open("wb") as file:
                    shutil.copyfileobj(member, file)
                sources.append(Source(f"{path}/{name}", str(copy)))
    return sources


def _members(file: IO[bytes], path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """An archive's regular files. Links and devices are passed over."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                if entry.flag_bits & 1 or entry.compress_type == _DEFLATE_64:
                    raise UserError(f"{path}: is encrypted, or packed in a way of Windows' own. Unpack it first")
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, archive.open(entry)
        return
    with tarfile.open(fileobj=file, mode="r|") as tar:
        yield from ((item.name, item.size, cast(IO[bytes], tar.extractfile(item))) for item in tar if item.isfile())
    file.read()  # the checksum stands at the end, and only it tells a cut archive from a whole one


def sniffed(source: Source, otherwise: str | None = None) -> Source:
    """A text file whose name gives no format, as JSON if it starts like that."""
    if source.format or ("." in source.plain_name and not source.plain_name.endswith(".txt")):
        return source
    with suppress(UserError, PermissionError), source.open() as file:  # whoever reads the file will say so
        if _JSON.match(file.read(4096).lstrip(b"\0\xef\xbb\xbf\xfe\xff").replace(b"\0", b"")):  # in any encoding
            otherwise = "json"
    return replace(source, sniffed=otherwise)
