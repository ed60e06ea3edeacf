"""The records in JSON and JSON Lines, read as a stream."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from copysum.corpus.entry import Entry
from copysum.corpus.fields import ID, Field, fit, is_chat, match_names, match_record
from copysum.corpus.source import MAX_RECORD, Source, decode_pieces, too_large
from copysum.corpus.split_names import split_called
from copysum.errors import UserError, first_few, note

MAX_OBJECT = 100_000_000  # characters of an object that wraps the records, which cannot be streamed as a list can
MAX_DEPTH = 100
_SENTENCES = 50  # a longer list of summaries is a column, and so is one beside a list of ids

# Streaming parsers refuse what Python and people write: NaN, and a tab or a line break typed into a text.
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"(?:[\s,\ufeff]+|```\w*|(?:#|//).*)*+")  # between records: also a Markdown fence, or a comment


def read_json(source: Source, fields: Sequence[Field]) -> Iterator[Entry]:
    """Only the one value of a file may wrap the records."""
    values = _values(source)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0].row, dict):
        return iter(_unwrap(first[0].where, first[0].row, fields) or first)
    return chain(first, values)


def _unwrap(where: str, parts: dict[str, Any], fields: Sequence[Field]) -> list[Entry]:
    """The records in an object that is none itself: in its columns as pandas writes them, in its lists, or by id."""
    tables = {key: part for key, part in parts.items() if isinstance(part, dict)}
    lists = {key: part for key, part in parts.items() if isinstance(part, list)}
    columns, inner = match_names(list(parts), fields), next(iter(tables.values()), {})
    if tables == parts and fit(match_record(inner, fields), fields) and not fit(columns, fields):
        has_id = match_names(list(inner), [ID])["id"]
        return [Entry(f"{where}, record {key!r}", row if has_id else {"id": key, **row}) for key, row in tables.items()]
    if tables == parts and fit(columns, fields) and not {"text", "content", "body"} & inner.keys():
        rows = dict.fromkeys(row for table in tables.values() for row in table)
        return [Entry(f"{where}, row {row}", {key: tables[key].get(row) for key in tables}) for row in rows]
    lengths = set(map(len, lists.values()))
    are_columns = columns.get("id") or (len(lists) > 1 and max(lengths) > _SENTENCES)
    if lists == parts and fit(columns, fields) and len(lengths) == 1 and are_columns:
        cells = enumerate(zip(*lists.values(), strict=True), 1)
        return [Entry(f"{where}, row {number}", dict(zip(lists, row, strict=True))) for number, row in cells]
    texts = [field for field in fields if field.role not in ("id", "split")] or fields
    keys = [key for key, part in lists.items() if part and isinstance(part[0], dict) and not is_chat([key])]
    wrappers = {"articles", "documents", "texts", "predictions"}.intersection(keys)  # these hold records, not turns
    if fit(match_record({key: parts[key] for key in parts if key not in wrappers}, texts), texts):
        return []
    if splits := list(filter(split_called, keys)):
        if others := [key for key in keys if key not in splits]:
            note(f"{where}: not read, as they belong to no split: {first_few(others)}")
    elif len(keys) > 1:
        raise UserError(f"{where}: the records could be under {' or '.join(map(repr, keys))}. Keep one list")
    return [
        Entry(f"{where}, record {number} of {key!r}", row, split=split_called(key))
        for key in splits or keys
        for number, row in enumerate(lists[key], 1)
    ]


def _values(source: Source) -> Iterator[Entry]:
    """Each value of a file. A list stands for its items. Little more than one value is held."""
    with source.open() as file:
        pieces = decode_pieces(file, source.name, source.encoding)
        text, start, line = "", 0, 1
        item = opened = 0  # within a list: the number of its next item, and the line that it starts in
        while True:
            end = _GAP.match(text, start).end()  # type: ignore[union-attr]
            line += text.count("\n", start, end)
            where = f"{source.name}, line {line}" + (f", record {item}" if item else "")
            if text.startswith("]" if item else "[", start := end):
                start, item, opened = start + 1, 0 if item else 1, line
                continue
            try:
                value, end = _DECODER.raw_decode(text, start)
                if text.count("[", start, end) + text.count("{", start, end) > MAX_DEPTH:
                    _refuse_depth(value)
            except (ValueError, RecursionError) as error:
                if _wants_more(error) and (more := _more(pieces, len(text) - start, bool(item), where)):
                    text, start = text[start:] + more, 0
                    continue
                if start == len(text) and not item:
                    return
                fault = f"{source.name}, line {line}: not valid JSON: {_cause(error, start, line)}"
                if item and opened < line:  # only in JSON Lines is the next line a record
                    raise UserError(fault) from None
                yield Entry(where, fault=fault)
                end, item = text.find("\n", start) + 1 or len(text), 0
            else:
                yield Entry(where, value)
            line, start, item = line + text.count("\n", start, end), end, item and item + 1


def _refuse_depth(value: Any) -> None:
    """The parser takes more levels than the code that then reads or prints the value."""
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_DEPTH):
        nests = (part.values() if isinstance(part, dict) else part for part in level)
        level = [part for nest in nests for part in nest if isinstance(part, list | dict)]
    if level:
        raise RecursionError


def _wants_more(error: Exception) -> bool:
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or error.pos > len(error.doc) - len("-Infinity")


def _cause(error: Exception, start: int, line: int) -> str:
    """What is wrong with the value that starts at `start`, in `line`."""
    if not isinstance(error, json.JSONDecodeError):
        return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    if error.pos == len(error.doc):
        return "it is cut off"
    line += error.doc.count("\n", start, error.pos)
    return f"{error.msg.removesuffix(' at')} at line {line}, column {error.colno}"


def _more(pieces: Iterator[str], held: int, in_list: bool, where: str) -> str:
    """At least as much text again as is held, so that a long value is parsed only a few times."""
    if held > MAX_RECORD and in_list:
        raise too_large(where)
    if held > MAX_OBJECT:
        raise UserError(f"{where}: an object of over {MAX_OBJECT:,} characters. Use JSON Lines")
    parts = []
    while held >= 0 and (piece := next(pieces, "")):
        parts.append(piece)
        held -= len(piece)
    return "".join(parts)
