"""The files of a corpus: found in folders and archives, and named by format and split."""

import errno
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, cast

from xopen import xopen

from copysum.corpus.encodings import decode_lines
from copysum.errors import UserError, note
from copysum.settings import Split

_FORMATS = {
    **dict.fromkeys(["json", "jsonl", "ndjson", "jsonlines"], "json"),
    **dict.fromkeys(["csv", "tsv", "tab"], "csv"),
    **dict.fromkeys(["xlsx", "xlsm"], "xlsx"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **{name: name for name in ("story", "xml")},
}
_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.I)
_SIDE = re.compile(r"(?<![a-z])(?:(src|source|articles?|documents?)|tgt|target|trg|summary|summaries|titles?)(?![a-z])")
_EXTENSION = re.compile(r"\.[a-z]+(\.tok|\.tokenized)?$")
_DEFLATE_64 = 9
_KNOWN = "JSON Lines, JSON, CSV, TSV, Parquet, xlsx, .story, line-aligned .src and .tgt, or a MediaWiki dump"


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # as the user knows it
    path: str  # differs from the name for the member of an archive; a Path is large when there are 300,000
    split: Split | None = None
    target: "Source | None" = None  # the summaries that are aligned with this file's lines
    sniffed: str | None = None  # the format, where the name gives none
    encoding: str | None = None

    @classmethod
    def at(cls, path: Path, encoding: str | None = None) -> "Source":
        """A file, or standard input for `-`."""
        return cls("standard input" if str(path) == "-" else str(path), str(path), encoding=encoding)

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
                yield stack.enter_context(xopen(file, "rb", threads=0))
        except Exception as error:
            if isinstance(error, UserError | MemoryError) or getattr(error, "errno", None) not in (None, errno.EINVAL):
                raise  # no fault of the file's
            raise UserError(f"{self.name}: damaged or cut off ({' '.join(str(error).split())})") from None

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            yield from decode_lines(file, self.name, self.encoding)


def split_called(name: str) -> Split | None:
    return _SPLITS.get(name.strip().lower())


def find_sources(path: Path, scratch: Path, split: Split | None = None) -> list[Source]:
    """The corpus files at `path`, in the order of their names. Archives are unpacked into `scratch`."""
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.is_dir():
        files = [file for file in _walk(path) if not _is_clutter(file.relative_to(path).as_posix())]
        found = [s for file in files for s in _unpack(file, file.relative_to(path).parts, scratch)]
    else:
        found = _unpack(path, (path.name,), scratch)
        if not _ARCHIVE.search(path.name) and not found[0].format:
            found = _alone(found[0])
    found.sort(key=lambda source: re.sub(r"\d+", lambda digits: digits[0].zfill(12), source.name))
    sources, others = _pair_aligned(found)
    if not sources:
        raise UserError(f"{path}: holds no corpus in a known format ({_KNOWN})")
    if split:
        sources = [replace(source, split=split) for source in sources]
    elif any(source.split for source in sources):
        unsplit = [source for source in sources if not source.split]
        if unsplit and not any(source.split == "train" for source in sources):
            named = next(source for source in sources if source.split)
            raise UserError(
                f"{named.name} is named as a {named.split} split, but no file as train. "
                f"Put `train` into the name of {unsplit[0].name}, or name one file as the corpus"
            )
        others += unsplit
        sources = [source for source in sources if source.split]
    _refuse_copies(sources)
    if others:
        names = ", ".join(source.name for source in others[:3]) + (", ..." if len(others) > 3 else "")
        note(f"Files not read, as their names give no known format or no split: {len(others):,} ({names})")
    return sources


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
    return hidden or not parts or parts[-1] in ("dataset_info.json", "dataset_infos.json", "dataset_dict.json")


def _split_in(parts: tuple[str, ...]) -> Split | None:
    """The split that a file's name gives, or else the nearest of its folders. A story's name is its title."""
    for part in reversed(parts):
        named = {_SPLITS[word] for word in re.findall("[a-z]+", part.lower()) if word in _SPLITS}
        if len(named) == 1 and ".story" not in part.lower():
            return named.pop()
    return None


def _unpack(path: Path, parts: tuple[str, ...], scratch: Path) -> list[Source]:
    if not _ARCHIVE.search(path.name):
        return [Source(str(path), str(path), _split_in(parts))]
    folder, sources = Path(tempfile.mkdtemp(dir=scratch)), list[Source]()
    with Source.at(path).open() as archive:
        for name, member in _members(archive, path):
            if not _is_clutter(name):
                copy = folder / str(len(sources))  # a member's own name never becomes a path
                with copy.open("wb") as file:
                    shutil.copyfileobj(member, file)
                sources.append(Source(f"{path}/{name}", str(copy), _split_in((*parts, *PurePosixPath(name).parts))))
    return sources


def _members(file: IO[bytes], path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """An archive's regular files. Links and devices are passed over."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                if entry.flag_bits & 1 or entry.compress_type == _DEFLATE_64:
                    raise UserError(f"{path}: is encrypted, or packed in a way of Windows' own. Unpack it first")
                if not entry.is_dir():
                    yield entry.filename, archive.open(entry)
        return
    with tarfile.open(fileobj=file, mode="r|") as tar:
        yield from ((item.name, cast(IO[bytes], tar.extractfile(item))) for item in tar if item.isfile())
    file.read()  # the checksum stands at the end, and only it tells a cut archive from a whole one


def _alone(source: Source) -> list[Source]:
    """A file that was named by itself, with no known extension: half of an aligned pair, or told by its content."""
    if side := _side(source):
        beside = (Source(str(file), str(file), source.split) for file in Path(source.path).parent.iterdir())
        pair = [other for other in beside if not other.format and (s := _side(other)) and s[0] == side[0]]
        if len(pair) > 1 or not source.plain_name.endswith(".txt"):
            return pair
    if source.plain_name.endswith((".xls", ".ods", ".numbers")):
        raise UserError(f"{source.name}: this kind of spreadsheet is not read. Save it as xlsx or CSV")
    if not source.plain_name.endswith(".txt") and "." in source.plain_name:
        return []
    with source.open() as file:
        is_json = re.match(rb"[\s\0\xbb-\xff]*[{[]", file.read(4096))  # after any byte-order mark
    return [replace(source, sniffed="json" if is_json else "csv")]


def _side(source: Source) -> tuple[str, bool] | None:
    """What the two files of an aligned pair share in their names, and whether this one holds the documents."""
    name = source.plain_name.replace(".tagged", "")
    if not (matches := list(_SIDE.finditer(name))):
        return None
    last = matches[-1]
    return f"{Path(source.name).parent}/{name[: last.start()]}*{name[last.end() :]}", bool(last[1])


def _pair_aligned(found: list[Source]) -> tuple[list[Source], list[Source]]:
    """The files to read, with each aligned pair as one, and the rest."""
    sources, others = [], []
    pairs: dict[str, tuple[list[Source], list[Source]]] = {}
    for source in found:
        if source.format:
            sources.append(source)
        elif side := _side(source):
            pairs.setdefault(side[0], ([], []))[not side[1]].append(source)
        else:
            others.append(source)
    for documents, summaries in pairs.values():
        # OpenNMT's download has both .tgt and .tgt.tagged, and only the second marks the sentences.
        summaries = [source for source in summaries if ".tagged" in source.plain_name] or summaries
        both = documents + summaries
        if len(documents) == len(summaries) == 1:
            sources.append(replace(documents[0], target=summaries[0]))
        elif len(both) == 1 and not both[0].split and sources:
            others += both
        else:
            names = ", ".join(source.name for source in both)
            raise UserError(f"{names}: line-aligned text needs one source and one target file, such as a.src and a.tgt")
    return sources, others


def _refuse_copies(sources: list[Source]) -> None:
    seen: dict[str, Source] = {}
    for source in sources:
        stem = f"{Path(source.name).parent}/{_EXTENSION.sub('', source.plain_name)}"
        if (first := seen.setdefault(stem, source)) is not source:
            raise UserError(f"{first.name} and {source.name} look like one file saved twice. Keep one, or name one")
