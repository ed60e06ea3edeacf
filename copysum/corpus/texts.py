"""Documents to summarize, from texts, tables and folders. What is wrong with one of them does not stop the others."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from copysum.corpus.encodings import MAX_RECORD, damaged, decode_pieces, is_damaged, too_large
from copysum.corpus.files import OnFault, Source, is_archive, list_files, sniffed
from copysum.corpus.naming import listed
from copysum.corpus.pairs import Pair, tell_columns
from copysum.corpus.reading import read_source, texts_of
from copysum.corpus.records import json_values
from copysum.corpus.settings import CorpusSettings
from copysum.errors import UserError, note
from copysum.storage.files import Record

_TEXT = re.compile(r"[^.]*|.*\.(txt|text|md|rst|\d+)")
_ONE_A_LINE = re.compile(r".*\.(src|source)(\..*)?")


def is_one_text(path: Path) -> bool:
    source = Source.at(path)
    if path.is_dir() or is_archive(path) or _ONE_A_LINE.fullmatch(source.plain_name):
        return False
    return (sniffed(source) if path.is_file() else source).format in (None, "story", "xml")


def read_text(source: Source) -> str:
    pieces, size = [], 0
    with source.open() as file:
        for piece in decode_pieces(file, source.name, source.encoding):
            if (size := size + len(piece)) > MAX_RECORD:
                raise UserError(f"{source.name}: a text of over {MAX_RECORD:,} characters. Split it")
            pieces.append(piece)
    if not (text := "".join(pieces)).strip():
        raise UserError(f"{source.name} holds no text")
    return text


def read_records(source: Source, key: str) -> Iterator[Record]:
    """Whole JSON records that have a text under `key`."""
    for where, record in json_values(source):
        if not isinstance(record, dict) or not isinstance(record.get(key), str):
            source.fault(UserError(f"{where}: expected a record with text under `{key}`"))
        elif len(record[key]) > MAX_RECORD:
            source.fault(too_large(where))
        elif is_damaged(record[key]):
            source.fault(damaged(where))
        else:
            yield record


def read_documents(paths: Sequence[Path], settings: CorpusSettings, on_fault: OnFault) -> Iterator[Record]:
    """An `id` and a `document` for each text and each row. One without an id is called by its file and its number."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [file for path in paths for file in _files(path, Path(scratch), settings, len(paths) == 1)]
        told: list[Record] = []
        for name, source in files:
            try:
                yield from _documents(name, source, settings, on_fault, len(files) == 1, told)
            except (UserError, PermissionError) as error:
                if len(files) == 1:
                    raise
                on_fault(UserError(error))


def _files(path: Path, scratch: Path, settings: CorpusSettings, alone: bool) -> list[tuple[str, Source]]:
    """The files to read, each with its name for the output."""
    sources = [source if source.format else sniffed(source) for source in list_files(path, scratch)]
    if not path.is_dir() and not is_archive(path):
        is_table = settings.columns.document or settings.columns.id
        return [(sources[0].name, sniffed(sources[0], "csv") if is_table else sources[0])]
    wanted = [s for s in sources if s.format or _TEXT.fullmatch(s.plain_name) or _ONE_A_LINE.fullmatch(s.plain_name)]
    if others := sorted({source.name for source in sources} - {source.name for source in wanted}):
        note(f"Not read, as their format is unknown: {listed(others)}")
    return [(source.name.removeprefix(f"{path}/") if alone else source.name, source) for source in wanted]


def _documents(
    name: str, source: Source, settings: CorpusSettings, on_fault: OnFault, alone: bool, told: list[Record]
) -> Iterator[Record]:
    number = 0

    def fault(error: UserError) -> None:
        nonlocal number
        number += 1  # the rows after a bad one keep their numbers
        on_fault(error)

    source = replace(source, encoding=settings.encoding, on_fault=fault)
    if source.format:
        pairs = read_source(source, settings)
    elif _ONE_A_LINE.fullmatch(source.plain_name):
        pairs = (Pair(f"{source.name}, line {n}", line, "") for n, line in enumerate(source.lines(), 1))
    else:
        yield {"id": name, "document": read_text(source)}
        return
    for pair in (pair for pair in pairs if not pair.unfit):
        if pair.columns and not settings.columns.document:
            tell_columns(source.name, pair.columns, told)
        try:
            if is_damaged(pair.id + pair.document):
                raise damaged(pair.where)
            if not (document := texts_of(pair, settings)[0]):
                raise UserError(f"{pair.where}: holds no text")
        except UserError as error:
            fault(error)
        else:
            number += 1
            yield {"id": pair.id or (str(number) if alone else f"{name}:{number}"), "document": document}
