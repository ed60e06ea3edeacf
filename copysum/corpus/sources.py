"""The files of a corpus: found in folders and archives, and named by format and split."""

import errno
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast

from xopen import xopen

from copysum.corpus.encodings import decode_lines
from copysum.corpus.naming import assign_splits, listed, split_in
from copysum.corpus.naming import split_called as split_called
from copysum.corpus.settings import SplitFiles
from copysum.errors import UserError, note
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
_SIDE = re.compile(r"(?<![a-z])(?:(src|source|articles?|documents?)|tgt|target|trg|summary|summaries|titles?)(?![a-z])")
_EXTENSION = re.compile(r"\.[a-z]+(\.tok|\.tokenized)?$")
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_ABOUT = re.compile(r"readme|licen[cs]e|.*\.md$")
_DEFLATE_64 = 9
_MB = 1 << 20
# Text shrinks to about a third. What unpacks to more than both of these was made to fill a disk.
MAX_RATIO, ALWAYS_UNPACKED = 200, 50 * _MB
_KNOWN = "JSON Lines, JSON, CSV, TSV, Parquet, Arrow, xlsx, .story, line-aligned .src and .tgt, or a MediaWiki dump"


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # as the user knows it
    path: str  # differs from the name for the member of an archive; a Path is large when there are 300,000
    split: Split | None = None
    target: "Source | None" = None  # the summaries that are aligned with this file's lines
    sniffed: str | None = None  # the format, where the name gives none
    encoding: str | None = None
    on_fault: Callable[[UserError], None] | None = None  # gets what is wrong with one record, and reading goes on
    doubt: str = ""  # why it may be no part of the corpus

    @classmethod
    def at(
        cls, path: Path, encoding: str | None = None, on_fault: Callable[[UserError], None] | None = None
    ) -> "Source":
        """A file, or standard input for `-`."""
        name = "standard input" if str(path) == "-" else str(path)
        return cls(name, str(path), encoding=encoding, on_fault=on_fault)

    def fault(self, error: UserError) -> None:
        if not self.on_fault:
            raise error from None
        self.on_fault(error)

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
            yield from decode_lines(file, self.name, self.encoding)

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


def find_sources(
    path: Path, scratch: Path, split: Split | None = None, split_files: SplitFiles | None = None
) -> list[Source]:
    """The files of the corpus at `path`, each with `split` or else with the one that its name gives."""
    found = list_files(path, scratch)
    if not path.is_dir() and not is_archive(path) and not found[0].format:
        found = _alone(found[0])
    sources, unknown = _recognise(found)
    if not sources:
        raise UserError(f"{path}: its format is unknown: it holds no corpus in a known format ({_KNOWN})")
    if unknown:
        note(f"Not read, as their format is unknown: {listed(unknown)}")
    if len([name for name in unknown if not _ABOUT.match(Path(name).name.lower())]) >= len(sources):
        doubt = f"{path}: its format is unknown. {listed(unknown)} are in none of the known ones ({_KNOWN})"
        sources = [replace(source, doubt=doubt) for source in sources]
    within = f"{path if path.is_dir() else path.parent}/".replace("\\", "/")
    names = [source.name.replace("\\", "/").removeprefix(within) for source in sources]
    splits = dict.fromkeys(names, split) if split else assign_splits(names, split_files or SplitFiles())
    if others := [name for name in names if name not in splits]:
        note(f"Not read, as they belong to no split: {listed(others)}")
    sources = [replace(s, split=splits[name]) for s, name in zip(sources, names, strict=True) if name in splits]
    _refuse_copies(sources)
    return sources


def refuse_unwatched(path: Path, sources: list[Source]) -> None:
    """DVC hashes `path` alone and does not look behind a linked folder, so it would miss a change to these files."""
    if sources[0].target and not path.is_dir() and not is_archive(path):
        raise UserError(
            f"local.corpus names one half of {sources[0].name} and {sources[0].target.name}, so DVC would miss "
            "a change to the other. Name a folder that holds both"
        )
    folders = {folder for name in {Path(source.name).parent for source in sources} for folder in (name, *name.parents)}
    for folder in sorted(folders - {path, *path.parents}):
        if folder.is_symlink() and folder.is_dir():
            raise UserError(
                f"{folder} is a link to a folder, and DVC would miss a change behind it. "
                f"Copy the folder there, link its files one by one, or set local.corpus to {folder.resolve()}"
            )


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
        for name, member in _members(archive, path):
            if not _is_clutter(name):
                copy = folder / str(len(sources))  # a member's own name never becomes a path
                with copy.open("wb") as file:
                    while block := member.read(_MB):
                        check_unpacked(str(path), packed, size := size + file.write(block))
                sources.append(Source(f"{path}/{name}", str(copy)))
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


def sniffed(source: Source, otherwise: str | None = None) -> Source:
    """A text file whose name gives no format, as JSON if it starts like that."""
    if source.format or ("." in source.plain_name and not source.plain_name.endswith(".txt")):
        return source
    with suppress(UserError, PermissionError), source.open() as file:  # whoever reads the file will say so
        if _JSON.match(file.read(4096).lstrip(b"\0\xef\xbb\xbf\xfe\xff").replace(b"\0", b"")):  # in any encoding
            otherwise = "json"
    return replace(source, sniffed=otherwise)


def _alone(source: Source) -> list[Source]:
    """A file that was named by itself, with no known extension: half of an aligned pair, or told by its content."""
    beside = [Source.at(file) for file in Path(source.path).parent.iterdir()] if _side(source) else []
    halves = [other for other in beside if not other.format and _side(other)]
    pair = next((group for group in _halves(halves) if any(half.name == source.name for half in group)), [])
    if len(pair) > 1 or (pair and not source.plain_name.endswith(".txt")):
        return pair
    if source.plain_name.endswith((".xls", ".ods", ".numbers")):
        raise UserError(f"{source.name}: this kind of spreadsheet is not read. Save it as xlsx or CSV")
    return [sniffed(source, "csv")]


def _side(source: Source) -> tuple[str, str, bool] | None:
    """For half of an aligned pair: its name before and after the word for its side, and if it has the documents."""
    name = source.plain_name.replace(".tagged", "")
    if not (matches := list(_SIDE.finditer(name))):
        return None
    last = matches[-1]
    return f"{Path(source.name).parent}/{name[: last.start()]}", name[last.end() :], bool(last[1])


def _halves(sources: list[Source]) -> list[list[Source]]:
    """The files that belong together. Those without a twin may differ in their endings, as a.src.cleaned and a.tgt."""
    sides = [(source, side) for source in sources if (side := _side(source))]
    twins = Counter(side[:2] for _, side in sides)
    groups: dict[tuple[str, str], list[Source]] = {}
    for source, (before, after, _) in sides:
        groups.setdefault((before, after if twins[before, after] > 1 else after.split(".")[0] + "*"), []).append(source)
    return list(groups.values())


def _recognise(found: list[Source]) -> tuple[list[Source], list[str]]:
    """The files to read, with each aligned pair as one, and the names of the rest."""
    sources = [source for source in found if source.format]
    others = [source for source in found if not source.format and not _side(source)]
    for group in _halves([source for source in found if not source.format]):
        documents = [source for source in group if (side := _side(source)) and side[2]]
        summaries = [source for source in group if source not in documents]
        # OpenNMT's download has both .tgt and .tgt.tagged, and only the second marks the sentences.
        summaries = [source for source in summaries if ".tagged" in source.plain_name] or summaries
        if len(documents) == len(summaries) == 1:
            sources.append(replace(documents[0], target=summaries[0]))
        elif len(group) == 1 and (sniffed(group[0]).format or (sources and not split_in(group[0].plain_name)[0])):
            others += group
        else:
            names = ", ".join(source.name for source in documents + summaries)
            raise UserError(f"{names}: line-aligned text needs one source and one target file, such as a.src and a.tgt")
    unknown, has_corpus = [], bool(sources)
    for source in others:  # arXiv and PubMed keep JSON Lines in train.txt
        has_split = split_in(source.plain_name)[0]
        if has_split or not has_corpus:
            source = sniffed(source, "csv" if has_split and not has_corpus else None)
        if source.format:
            sources.append(source)
        else:
            unknown.append(source.name)
    return sources, unknown


def _refuse_copies(sources: list[Source]) -> None:
    seen: dict[str, Source] = {}
    for source in sources:
        stem = f"{Path(source.name).parent}/{_EXTENSION.sub('', source.plain_name)}"
        if (first := seen.setdefault(stem, source)) is not source:
            raise UserError(f"{first.name} and {source.name} look like one file saved twice. Keep one, or name one")
