"""The one reader of users' files. Every command reads through it, so a record has the same id everywhere."""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from copysum.corpus.entry import Entry
from copysum.corpus.fields import Field, fill_values, fit, match_names
from copysum.corpus.folders import rereadable
from copysum.corpus.json_rows import read_json
from copysum.corpus.source import Source
from copysum.corpus.split_names import split_called, split_in
from copysum.corpus.table_rows import SEPARATORS, cells_of, read_arrow, read_csv, read_parquet, read_xlsx
from copysum.corpus.text_rows import read_document, read_lines, read_story
from copysum.errors import UserError
from copysum.settings import Split
from copysum.text.markup import normalize

_TABLES = {"json": read_json, "csv": read_csv, "xlsx": read_xlsx, "parquet": read_parquet, "arrow": read_arrow}
_TEXTS = {"document": read_document, "lines": read_lines, "story": read_story}
# A text may open with a bracket or a brace too, as in `[Video] The bridge closed.`
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*(\}|"[^"]*"\s*:)')


class Ids:
    """The ids that were given so far. One that is repeated within its split gets `#2`."""

    def __init__(self) -> None:
        self._taken: dict[Split | None, Counter[str]] = defaultdict(Counter)

    def unique(self, wanted: str, split: Split | None) -> str:
        taken, name = self._taken[split], wanted
        while name in taken:
            taken[wanted] += 1
            name = f"{wanted}#{taken[wanted]}"
        taken[name] = 1
        return name


def read_file(path: Path, fields: Sequence[Field], encoding: str | None = None) -> Iterator[Entry]:
    """The entries of a file or a pipe. One that is no table has a text in each line, which gets the first role."""
    with tempfile.TemporaryDirectory() as scratch:
        source = replace(rereadable(path, Path(scratch)), encoding=encoding)
        source = sniffed(source, "csv" if not source.format and _has_header(source, fields) else "lines")
        for entry in read_entries(labelled([source], [source.plain_name])[0], fields, Ids()):
            if entry.fault:
                raise UserError(entry.fault)
            yield entry


def _has_header(source: Source, fields: Sequence[Field]) -> bool:
    names = [cells_of(line[:1000].strip(), separator) for line in islice(source.lines(), 1) for separator in SEPARATORS]
    found = [match_names(cells, fields) for cells in names]
    return any(fit(match, fields) and sum(map(bool, match.values())) > 1 for match in found)


def sniffed(source: Source, otherwise: str) -> Source:
    """A file whose name gives no format, as JSON if it starts like that."""
    if source.format:
        return source
    with suppress(UserError, OSError), source.open() as file:  # whoever reads the file will say so
        if _JSON.match(file.read(4096).lstrip(b"\0\xef\xbb\xbf\xfe\xff").replace(b"\0", b"")):  # in any encoding
            otherwise = "json"
    return replace(source, format=otherwise)


def labelled(sources: Sequence[Source], names: Sequence[str]) -> list[Source]:
    """Say how each file's rows are called if they have no id: `17`, `test-17` or `sport.csv:17`.

    The one file of a split is called by it, so that its rows have the same ids alone as beside the other splits.
    """
    splits = [split_in(name)[0] for name in names]
    files = Counter(splits)

    def label(source: Source, name: str, split: Split | None) -> str:
        if source.format == "document":
            return source.label or name
        return f"{split}-" if split and files[split] == 1 else f"{name}:" if names[1:] else ""

    return [replace(s, label=label(s, name, split)) for s, name, split in zip(sources, names, splits, strict=True)]


def read_entries(source: Source, fields: Sequence[Field], ids: Ids) -> Iterator[Entry]:
    """Every row, line or document, with its id. One that cannot be read has a `fault`, and the others follow."""
    size, has_ids = 0, False
    for entry in _numbered(_entries(source, fields)):
        # A table may store one text and refer to it a million times.
        source.check_size(size := size + sum(len(str(value)) for value in entry.values.values()))
        try:
            entry.given_id = normalize(entry.text("id")).strip()
            entry.split = split_called(entry.text("split")) or entry.split or source.split
        except UserError as error:
            entry.fault = str(error)
        has_ids = has_ids or "id" in entry.keys  # then a bare number could be another row's id
        label = source.label or ("row-" if has_ids else "")
        entry.id = ids.unique(entry.given_id, entry.split) if entry.given_id else f"{label}{entry.number}"
        yield entry


def _entries(source: Source, fields: Sequence[Field]) -> Iterator[Entry]:
    if source.format == "xml":
        from copysum.corpus.mediawiki import read_dump

        yield from read_dump(source)
    elif source.format in _TEXTS:
        yield from _TEXTS[source.format](source, fields)
    else:
        yield from fill_values(_TABLES[source.format](source, fields), fields)


def _numbered(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Empty rows at the end of a table are none. A spreadsheet may have a million, so they are only counted."""
    last, first_blank = 0, ""
    for number, entry in enumerate(entries, 1):
        if entry.blank and not entry.values:
            first_blank = first_blank or entry.where
            continue
        yield from (Entry(first_blank, number=blank) for blank in range(last + 1, number))
        entry.number, last, first_blank = number, number, ""
        yield entry
