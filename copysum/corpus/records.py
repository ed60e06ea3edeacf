"""The one reader of users' JSON and JSON Lines: corpora, predictions, and texts to summarize."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from copysum.corpus.encodings import MAX_RECORD, decode_pieces, too_large
from copysum.corpus.files import Source
from copysum.corpus.naming import listed, split_called
from copysum.corpus.pairs import Item, Pair, chat_column, match_columns, record_pairs
from copysum.corpus.settings import Columns
from copysum.errors import UserError, note

MAX_OBJECT = 100_000_000  # characters of an object that wraps the records, which cannot be streamed as a list can
MAX_DEPTH = 100
_SENTENCES = 50  # a longer list of summaries is a column, and so is one beside a list of ids

# Streaming parsers refuse what Python and people write: NaN, and a tab or a line break typed into a text.
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"(?:[\s,\ufeff]+|```\w*|(?:#|//).*)*+")  # between records: also a Markdown fence, or a comment


def json_values(source: Source) -> Iterator[tuple[str, Any]]:
    """Each value of a file, and where it stands. A list stands for its items. Little more than one value is held."""
    for where, value in _values(source):
        if isinstance(value, UserError):
            source.fault(value)
        else:
            yield where, value


def _values(source: Source) -> Iterator[tuple[str, Any]]:
    """If the source goes on after a fault, the error stands in the place of its value."""
    with source.open() as file:
        pieces = decode_pieces(file, source.name, source.encoding, source.errors)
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
                invalid = UserError(f"{source.name}, line {line}: not valid JSON: {_cause(error, start, line)}")
                if not source.on_fault or (item and opened < line):  # only in JSON Lines is the next line a record
                    raise invalid from None
                yield where, invalid
                end, item = text.find("\n", start) + 1 or len(text), 0
            else:
                yield where, value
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


def read_json(source: Source, columns: Columns) -> Iterator[Pair]:
    """Only the one value of a file may wrap the records."""
    values = _values(source)
    first = list(islice(values, 2))
    items = _unwrap(*first[0], columns) if len(first) == 1 else ((*item, None) for item in chain(first, values))
    yield from record_pairs(items, columns, source)


read_jsonl = read_json


def _unwrap(where: str, value: Any, columns: Columns) -> list[Item]:
    """The records in an object: itself, its columns (as pandas writes them), or its lists of records."""
    parts = value if isinstance(value, dict) else {}
    found, chat = match_columns(list(parts), columns), chat_column(list(parts), columns)
    texts = [list(parts.values())[found[role][0]] for role in columns.needed if found[role]]
    tables = {key: part for key, part in parts.items() if isinstance(part, dict)}
    lists = {key: part for key, part in parts.items() if isinstance(part, list)}
    if len(texts) == len(columns.needed):
        if all(isinstance(text, dict) for text in texts):
            rows = texts[0] | texts[-1]
            return [(f"{where}, row {row}", {key: tables[key].get(row) for key in tables}, None) for row in rows]
        even = lists == parts and len(set(map(len, lists.values()))) == 1
        if even and (found["id"] or (found["summary"] and len(texts[0]) > _SENTENCES)):
            return [
                (f"{where}, row {n + 1}", {key: lists[key][n] for key in lists}, None) for n in range(len(texts[0]))
            ]
    elif keys := [key for key, part in lists.items() if part and isinstance(part[0], dict) and key != chat]:
        splits = list(filter(split_called, keys))
        if splits and (others := [key for key in keys if key not in splits]):
            note(f"{where}: not read, as they belong to no split: {listed(others)}")
        keys = splits or keys
        if len(keys) > 1 and not split_called(keys[0]):
            raise UserError(f"{where}: the records could be under {' or '.join(map(repr, keys))}. Keep one list")
        return [(f"{where}, record {n} of {k!r}", r, split_called(k)) for k in keys for n, r in enumerate(lists[k], 1)]
    elif parts and tables == parts:
        has_id = match_columns(list(next(iter(tables.values()))), Columns())["id"]
        return [(f"{where}, record {k!r}", r if has_id else {"id": k, **r}, None) for k, r in tables.items()]
    return [(where, value, None)]
