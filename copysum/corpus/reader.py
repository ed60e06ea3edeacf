"""The one reader of users' files. Every command reads through it, so a record has the same id everywhere."""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from copysum.corpus.entry import Entry
from copysum.corpus.fields import Field, fill_values, plain
from copysum.corpus.folders import holds_files
from copysum.corpus.json_rows import read_json
from copysum.corpus.layouts import find_texts
from copysum.corpus.settings import Encoding
from copysum.corpus.source import Source
from copysum.corpus.split_names import split_called
from copysum.corpus.table_rows import has_header, read_arrow, read_csv, read_parquet, read_xlsx
from copysum.corpus.text_rows import read_document, read_lines, read_story
from copysum.documents import is_document
from copysum.errors import UserError, note
from copysum.settings import Split, parse
from copysum.text.markup import normalize

_TABLES = {"json": read_json, "csv": read_csv, "xlsx": read_xlsx, "parquet": read_parquet, "arrow": read_arrow}
_TEXTS = {"document": read_document, "lines": read_lines, "story": read_story}
_PLURALS = {"document": "documents", "summary": "summaries"}
_WHOLE_NUMBER = re.compile(r"^(\d+)\.0$")  # pandas writes ids so once one of them is missing


class Reader:
    """Reads the files that belong together. An id that is repeated within its split gets `#2`."""

    def __init__(self, fields: Sequence[Field], encoding: str | None = None) -> None:
        self.fields, self.encoding = fields, encoding and parse(Encoding, encoding, "--encoding")
        self.columns: list[dict[str, str]] = []  # each way in which roles were matched to columns
        self._taken: dict[Split | None, Counter[str]] = defaultdict(Counter)

    def entries(self, source: Source) -> Iterator[Entry]:
        """Every row, line or document, with its id. One that cannot be read has a `fault`, and the others follow."""
        size, has_ids = 0, False
        target = source.target and replace(source.target, encoding=self.encoding)
        for entry in _numbered(self._unnumbered(replace(source, encoding=self.encoding, target=target))):
            # A table may store one text and refer to it a million times.
            source.check_size(size := size + sum(len(str(value)) for value in entry.values.values()))
            try:
                entry.given_id = _WHOLE_NUMBER.sub(r"\1", normalize(entry.text("id")).strip())
                entry.split = split_called(entry.text("split")) or entry.split or source.split
            except UserError as error:
                entry.fault = str(error)
            has_ids = has_ids or "id" in entry.keys  # then a bare number could be another row's id
            label = source.label or ("row-" if has_ids else "")
            entry.id = self._unique(entry.given_id, entry.split) if entry.given_id else f"{label}{entry.number}"
            if entry.keys and entry.keys not in self.columns:
                self._tell_columns(source.name, entry.keys)
            yield entry

    def _unnumbered(self, source: Source) -> Iterator[Entry]:
        if source.format == "xml":
            from copysum.corpus.mediawiki import read_dump

            return read_dump(source)
        if source.format in _TEXTS:
            return _TEXTS[source.format](source, self.fields)
        return fill_values(_TABLES[source.format](source, self.fields), self.fields)

    def _unique(self, wanted: str, split: Split | None) -> str:
        taken, name = self._taken[split], wanted
        while name in taken:
            taken[wanted] += 1
            name = f"{wanted}#{taken[wanted]}"
        taken[name] = 1
        return name

    def _tell_columns(self, name: str, keys: dict[str, str]) -> None:
        """Unless the user named them, or they leave no doubt."""
        self.columns.append(keys)
        texts = [field for field in self.fields if field.needed and field.role in _PLURALS and field.role in keys]
        if any(not field.key and plain(keys[field.role]) != field.role for field in texts):
            note(f"{name}: " + ", ".join(f"{_PLURALS[field.role]} from {keys[field.role]!r}" for field in texts))


def read_file(path: Path, fields: Sequence[Field], encoding: str | None = None) -> Iterator[Entry]:
    """The entries of a file, a pipe or a folder, up to the first fault.

    What is no table gives the first role: a text in each line, or in each file of a folder, or in a whole document.
    """
    is_whole = is_document(path.name) and path.suffix.lower() not in (".txt", ".text") and not holds_files(path)
    reader = Reader(fields, encoding)
    with tempfile.TemporaryDirectory() as scratch:
        for source in find_texts([path], Path(scratch), "document" if is_whole else "lines"):
            is_table = source.format == "lines" and has_header(replace(source, encoding=reader.encoding), fields)
            for entry in reader.entries(replace(source, format="csv") if is_table else source):
                if entry.fault:
                    raise UserError(entry.fault)
                yield replace(entry, given_id="") if is_whole else entry  # its name pairs it with no other file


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
