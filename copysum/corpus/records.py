"""Readers for JSON Lines and JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from copysum.corpus.encodings import MAX_RECORD, decode_pieces, too_large
from copysum.corpus.pairs import Pair, find_columns, make_pair, match_columns, plain, tell_columns
from copysum.corpus.settings import Columns
from copysum.corpus.sources import Source, split_called
from copysum.errors import UserError
from copysum.settings import Split

MAX_OBJECT = 100_000_000  # characters of an object that wraps the records, which cannot be streamed as a list can

_DECODER = json.JSONDecoder(strict=False)  # a tab or a line break typed into a text does no harm
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # files that were joined keep their byte-order marks

Item = tuple[str, Any, Split | None]  # where it stands, the record, and the split that it stands under


def read_jsonl(source: Source, columns: Columns) -> Iterator[Pair]:
    first = next((line.strip() for line in source.lines() if line.strip()), "")
    if first == "{" or first.startswith("["):  # JSON under the wrong name
        return read_json(source, columns)
    return _pairs(_lines(source), columns)


def read_json(source: Source, columns: Columns) -> Iterator[Pair]:
    return _pairs(_values(source, columns), columns)


def _lines(source: Source) -> Iterator[Item]:
    for number, line in enumerate(source.lines(), 1):
        if line := line.lstrip("\ufeff").strip():
            where = f"{source.name}, line {number}"
            try:
                yield where, _DECODER.decode(line), None
            except (ValueError, RecursionError) as error:
                raise _invalid(where, error) from None


def _invalid(where: str, error: Exception) -> UserError:
    cause = (
        f"{error.msg.removesuffix(' at')} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    )
    return UserError(f"{where}: not valid JSON: {cause}")


class _Scanner:
    """Takes one JSON value after another from a stream, and holds little more than that value."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self.pieces, self.name = pieces, name
        self.text, self.position, self.line = "", 0, 1

    @property
    def where(self) -> str:
        return f"{self.name}, line {self.line}"

    def peek(self) -> str:
        """The next character that is not white space, or none at the end."""
        while not (match := _NOT_SPACE.search(self.text, self.position)):
            self._advance(len(self.text))
            if not self._read_more():
                return ""
        self._advance(match.start())
        return match[0]

    def take(self, character: str) -> bool:
        if found := self.peek() == character:
            self.position += 1
        return found

    def value(self, limit: int) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or error.pos > len(self.text) - 16
                if unfinished and len(self.text) - self.position > limit:
                    if limit == MAX_RECORD:
                        raise too_large(self.where) from None
                    raise UserError(f"{self.where}: an object of over {limit:,} characters. Use JSON Lines") from None
                if not (unfinished and self._read_more()):
                    self._advance(error.pos)
                    raise _invalid(self.where, error) from None
            except (ValueError, RecursionError) as error:
                raise _invalid(self.where, error) from None
            else:
                self._advance(end)
                return value

    def _advance(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _read_more(self) -> bool:
        """At least doubles what is held, so that a long value is parsed only a few times."""
        parts = [self.text[self.position :]]
        wanted = max(len(parts[0]), 1 << 18)
        while wanted > 0 and (piece := next(self.pieces, "")):
            parts.append(piece)
            wanted -= len(piece)
        if len(parts) > 1:
            self.text, self.position = "".join(parts), 0
        return len(parts) > 1


def _values(source: Source, columns: Columns) -> Iterator[Item]:
    with source.open() as file:
        scanner = _Scanner(decode_pieces(file, source.name), source.name)
        while scanner.peek():
            if not scanner.take("["):
                yield from _unwrap(scanner.where, scanner.value(MAX_OBJECT), columns)
                continue
            number = 0
            while not scanner.take("]"):
                number += 1
                yield f"{scanner.where}, record {number}", scanner.value(MAX_RECORD), None
                if not scanner.take(",") and scanner.peek() != "]":
                    raise UserError(f"{scanner.where}: not valid JSON: a comma or ] is missing. Is the file cut off?")


def _unwrap(where: str, value: Any, columns: Columns) -> Iterator[Item]:
    """The records in an object: itself, its columns (as pandas writes them), or its lists of records."""
    if not isinstance(value, dict):
        yield where, value, None
        return
    found = match_columns(list(value), columns)
    parts = list(value.values())
    lists = {key: part for key, part in value.items() if isinstance(part, list) and part and isinstance(part[0], dict)}
    if found["document"] and found["summary"]:
        documents, summaries = parts[found["document"][0]], parts[found["summary"][0]]
        if isinstance(documents, dict) and isinstance(summaries, dict):
            for row in documents | summaries:
                record = {key: part.get(row) for key, part in value.items() if isinstance(part, dict)}
                yield f"{where}, row {row}", record, None
        elif _are_columns(parts):
            for number, cells in enumerate(zip(*parts, strict=True), 1):
                yield f"{where}, row {number}", dict(zip(value, cells, strict=True)), None
        else:
            yield where, value, None
    elif lists:
        keys = [key for key in lists if split_called(key)] or list(lists)
        if len(keys) > 1 and not split_called(keys[0]):
            raise UserError(f"{where}: the records could be under {' or '.join(map(repr, keys))}. Keep one list")
        for key in keys:
            for number, record in enumerate(lists[key], 1):
                yield f"{where}, record {number} of {key!r}", record, split_called(key)
    elif parts and all(isinstance(part, dict) for part in parts):
        for key, record in value.items():
            has_id = match_columns(list(record), Columns())["id"]
            yield f"{where}, record {key!r}", record if has_id else {"id": key, **record}, None
    else:
        yield where, value, None


def _are_columns(parts: list[Any]) -> bool:
    return all(isinstance(part, list) for part in parts) and len({len(part) for part in parts}) == 1


def _pairs(items: Iterable[Item], columns: Columns) -> Iterator[Pair]:
    """The first record decides the keys, so that one without a summary never falls back on its title."""
    chosen: dict[str, str] = {}
    for where, record, split in items:
        if not isinstance(record, dict):
            raise UserError(
                f'{where}: expected a record such as {{"document": ..., "summary": ...}}, not {record!r:.40}'
            )
        if not record:
            continue
        if not chosen:
            keys = list(record)
            chosen = {role: keys[index] for role, index in find_columns(keys, columns, where).items()}
            tell_columns(where, chosen)
        if not all(key in record for key in chosen.values()):
            by_plain = {plain(key): value for key, value in record.items()}
            if plain(chosen["document"]) not in by_plain and plain(chosen["summary"]) not in by_plain:
                raise UserError(f"{where}: has neither {chosen['document']!r} nor {chosen['summary']!r}")
            record = {key: by_plain.get(plain(key)) for key in chosen.values()}
        yield make_pair(where, {role: record[key] for role, key in chosen.items()}, split)
