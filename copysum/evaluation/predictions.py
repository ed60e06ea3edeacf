"""Read anyone's predictions: JSON Lines with `prediction`, `reference` and, if they are there, `document` and `id`."""

import json
import math
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from copysum.corpus.sources import Source
from copysum.errors import UserError
from copysum.evaluation.scores import Example

# The keys that are read for each part, surest first, without case and punctuation.
_KEYS = {
    "prediction": ("prediction", "predictions", "hypothesis", "candidate", "generatedsummary"),
    "reference": ("reference", "references", "summary", "highlights", "target"),
    "document": ("document", "article"),
    "id": ("id",),
}
_DECODER = json.JSONDecoder(strict=False)  # a tab typed into a text does no harm


def read_predictions(path: Path) -> Iterator[Example]:
    """The examples of a file, or of standard input for `-`. One without an id has an empty one."""
    chosen: dict[str, str] = {}
    with _source(path) as source:
        for where, record in _records(source):
            if not isinstance(record, dict):
                raise UserError(f'{where}: expected {{"prediction": ..., "reference": ...}}, not {record!r:.40}')
            if not record:
                continue
            fields = {re.sub(r"[\W_]+", "", key.casefold()): value for key, value in record.items()}
            # The first record decides, so that a later one never falls back on another key.
            chosen = chosen or {part: next((k for k in keys if k in fields), part) for part, keys in _KEYS.items()}
            for part in ("prediction", "reference"):
                if chosen[part] not in fields:
                    raise UserError(f"{where}: no key {chosen[part]!r} among {', '.join(map(repr, record)):.200}")
            texts = {part: _text(fields.get(key), part, where) for part, key in chosen.items()}
            yield Example(texts["id"].strip(), texts["prediction"], texts["reference"], texts["document"] or None)
        if not chosen:
            raise UserError(f"{source.name}: holds no predictions")


@contextmanager
def _source(path: Path) -> Iterator[Source]:
    if path.is_file() and str(path) != "-":
        yield Source(str(path), str(path))
        return
    piped = str(path) == "-"
    # A pipe can be read only once, and telling the compression takes a look at its start.
    with tempfile.TemporaryDirectory() as folder, nullcontext(sys.stdin.buffer) if piped else path.open("rb") as pipe:
        with (Path(folder) / "input").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield Source("standard input" if piped else str(path), copy.name)


def _records(source: Source) -> Iterator[tuple[str, Any]]:
    lines = enumerate((line.lstrip("\ufeff") for line in source.lines()), 1)
    first = True
    for number, line in lines:
        if not line.strip():
            continue
        if first and (line.strip() == "{" or line.lstrip().startswith("[")):  # a JSON list, or indented records
            rest = "".join(chain("\n" * (number - 1), [line], (text for _, text in lines)))
            for index, record in enumerate(_values(rest, source.name, 1), 1):
                yield f"{source.name}, record {index}", record
            return
        first = False
        for record in _values(line.rstrip(), source.name, number):
            yield f"{source.name}, line {number}", record


def _values(text: str, name: str, line: int) -> Iterator[Any]:
    """The JSON values in a text that starts at `line`, with a list standing for its items."""
    end = 0
    while start := re.compile(r"[^\s,\ufeff]").search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise UserError(f"{name}, line {line + error.lineno - 1}: not valid JSON Lines: {cause}") from None
        except (ValueError, RecursionError) as error:
            raise UserError(f"{name}, line {line}: not valid JSON Lines: {error}") from None
        yield from value if isinstance(value, list) else [value]


def _text(value: Any, part: str, where: str) -> str:
    match value:
        case None:
            return ""
        case str():
            return value.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
        case float():  # pandas' missing value, or a spreadsheet's whole number
            return "" if math.isnan(value) else str(value).removesuffix(".0")
        case int() if not isinstance(value, bool):
            return str(value)
        case [only]:
            return _text(only, part, where)
        case list() if part == "document" and all(isinstance(sentence, str) for sentence in value):
            return _text(("\n" if any(" " in item for item in value) else " ").join(value), part, where)
        case []:
            return ""
        case list():
            raise UserError(
                f"{where}: the {part} is a list, which could be sentences or alternatives. "
                "Give one text, with a line break between sentences"
            )
    raise UserError(f"{where}: the {part} is not text: {value!r:.60}")
