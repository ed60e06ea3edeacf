"""Anyone's files of predictions, references and documents, as records or as lines, joined into examples."""

import re
import shutil
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from copysum.corpus.pairs import cell_text, plain
from copysum.corpus.records import json_values
from copysum.corpus.sources import Source
from copysum.errors import UserError, note
from copysum.evaluation.evaluate import Example

# The keys that are read for each part, surest first, without case and punctuation.
_KEYS = {
    "prediction": ("prediction", "predictions", "hypothesis", "candidate", "generatedsummary"),
    "reference": ("reference", "references", "summary", "highlights", "target"),
    "document": ("document", "article"),
    "id": ("id",),
}
_TABLES = ("csv", "xlsx", "parquet")
# A summary may open with a bracket or a brace too, as in `[Video] The bridge closed.`
_JSON_START = re.compile(r'\s*(\[\s*$|(\[\s*)?\{\s*($|\}|"[^"]*"\s*:))')


@dataclass(frozen=True)
class _Entry:
    where: str
    id: str = ""
    parts: dict[str, list[str]] = field(default_factory=dict)  # only a reference can have several texts

    @property
    def blank(self) -> bool:
        return not self.id and not any(text.strip() for text in chain(*self.parts.values()))


def read_predictions(
    path: Path,
    references: Path | None = None,
    documents: Path | None = None,
    encoding: str | None = None,
    bare: bool = False,
) -> Iterator[Example]:
    """The examples of a file, or of standard input for `-`. One without an id has an empty one.

    What the files `references` and `documents` hold takes the place of the predictions' own.
    With `bare`, only the ids and the predictions are read.
    """
    source = Source.at(path, encoding)
    others = {part: Source.at(at, encoding) for part, at in (("reference", references), ("document", documents)) if at}
    entries = _records(source, ["prediction", "id"]) if bare else _entries(source, "prediction", alone=not others)
    for part, other in others.items():
        entries = _join(entries, _entries(other, part), source.name, other.name)
    found = False
    for entry in entries:
        if not (others and entry.blank):  # an empty line in all files
            wanted, document = entry.parts.get("reference", []), entry.parts.get("document", [""])[0]
            first, several = wanted[0] if wanted else None, wanted if len(wanted) > 1 else ()
            yield Example(entry.id, entry.parts["prediction"][0], first, document or None, several)
            found = True
    if not found:
        raise UserError(f"{source.name}: holds no predictions")


def _entries(source: Source, part: str, alone: bool = False) -> Iterator[_Entry]:
    """A file that is read for `part`: its records, or its lines if it is not JSON and does not stand alone."""
    if source.format in _TABLES:
        raise UserError(
            f"{source.name}: a table cannot be scored. Save it as JSON Lines, as `copysum convert` does for a corpus"
        )
    names = list(_KEYS)[list(_KEYS).index(part) :]  # it may hold the later parts as well
    if alone:
        yield from _records(source, names, alone)
        return
    with tempfile.TemporaryDirectory() as folder:
        if source.path == "-" or not Path(source.path).is_file():  # a pipe cannot be read twice
            with source.open() as pipe, (Path(folder) / "input").open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
            source = replace(source, path=copy.name)
        if source.format in ("json", "jsonl") or _JSON_START.match(next(filter(str.strip, source.lines()), "")):
            yield from _records(source, names)
        else:
            for number, line in enumerate(source.lines(), 1):
                yield _Entry(f"{source.name}, line {number}", parts={part: [line.rstrip("\n")]})


def _records(source: Source, names: list[str], alone: bool = False) -> Iterator[_Entry]:
    """The parts `names` of each record, which must hold the first. A file that stands `alone` needs one more."""
    part = names[0]
    chosen: dict[str, str] = {}
    needed: list[str] = []
    for where, record in _values(source, alone):
        if not isinstance(record, dict):
            raise UserError(f'{where}: expected a record such as {{"{part}": ...}}, not {record!r:.40}')
        if not (fields := {plain(key): value for key, value in record.items()}):
            continue
        if not chosen:  # the first record decides, so that a later one never falls back on another key
            chosen = {name: next((key for key in _KEYS[name] if key in fields), name) for name in names}
            needs_reference = "reference" in chosen and (
                chosen["reference"] in fields or (chosen["document"] not in fields and (alone or part == "reference"))
            )
            needed = [name for name in chosen if (needs_reference if name == "reference" else name == part)]
        for name in needed:
            if chosen[name] not in fields and not (name == "reference" and "references" in fields):
                raise UserError(f"{where}: no key {chosen[name]!r} among {', '.join(map(repr, record)):.200}")
        if "reference" in chosen and "reference" not in needed and fields.keys() & set(_KEYS["reference"]):
            raise UserError(f"{where}: has a reference, but the first record has none")
        parts = {name: [_text(fields.get(chosen[name]), name, where)] for name in chosen if name != "reference"}
        if "reference" in needed:
            parts["reference"] = _references(fields, chosen["reference"], where)
        yield _Entry(where, parts.pop("id")[0].strip(), parts)


def _values(source: Source, alone: bool) -> Iterator[tuple[str, Any]]:
    read = False
    try:
        for value in json_values(source):
            read = True
            yield value
    except UserError as error:
        if read or not alone or source.format or "not valid JSON" not in str(error):
            raise
        raise UserError(f"{error}. If it holds one summary a line, name the file of references after it") from None


def _references(fields: dict[str, Any], key: str, where: str) -> list[str]:
    listed = fields.get("references")
    texts = [cell_text(item, f"{where}: a reference") for item in listed] if isinstance(listed, list) else []
    if alternatives := [_text(text, "reference", where) for text in texts if text.strip()]:
        return alternatives
    return [_text(None if fields.get(key) is listed and texts else fields.get(key, listed), "reference", where)]


def _text(value: Any, part: str, where: str) -> str:
    if isinstance(value, list) and len(value) > 1 and part != "document":
        raise UserError(
            f"{where}: the {part} is a list, which could be sentences or alternatives. Join sentences with line breaks"
            + (", and put alternatives under the key `references`" if part == "reference" else "")
        )
    return re.sub(r"\r\n?", "\n", cell_text(value, f"{where}: the {part}").encode(errors="replace").decode())


def _join(ours: Iterator[_Entry], theirs: Iterator[_Entry], name: str, other_name: str) -> Iterator[_Entry]:
    """Each of our entries with the parts of theirs: by id where both files have ids, and else by place."""
    first, other_first = next(ours, None), next(theirs, None)
    if first is None:
        return
    ours, theirs = chain([first], ours), chain([other_first] if other_first else [], theirs)
    by_id = first.id and other_first and other_first.id
    for entry, other in _by_id(ours, theirs, other_name) if by_id else _by_place(ours, theirs, name, other_name):
        given = {part: texts for part, texts in other.parts.items() if part != "document" or any(texts)}
        yield _Entry(entry.where, entry.id or other.id, entry.parts | given)


def _by_id(ours: Iterator[_Entry], theirs: Iterator[_Entry], other_name: str) -> Iterator[tuple[_Entry, _Entry]]:
    """Files in the same order are streamed. Only what stands earlier in theirs than in ours is held."""
    waiting: dict[str, deque[_Entry]] = defaultdict(deque)
    for entry in ours:
        while entry.id not in waiting:
            if (other := next(theirs, None)) is None:
                raise UserError(f"{entry.where}: {other_name} lacks the id {entry.id!r}, or has it less often")
            waiting[other.id].append(other)
        yield entry, waiting[entry.id].popleft()
        if not waiting[entry.id]:
            del waiting[entry.id]
    if left := sum(map(len, waiting.values())) + sum(1 for _ in theirs):
        note(f"{other_name}: records that have no prediction, and are not scored: {left:,}")


def _by_place(
    ours: Iterator[_Entry], theirs: Iterator[_Entry], name: str, other_name: str
) -> Iterator[tuple[_Entry, _Entry]]:
    paired = 0
    for count, (entry, other) in enumerate(zip_longest(ours, theirs)):
        if entry and other:
            paired += 1
            yield entry, other
        elif not (entry or other).blank:  # empty lines at the end of a file do no harm
            total = count + 1 + sum(1 for _ in chain(ours, theirs))
            longer, shorter = (name, other_name) if entry else (other_name, name)
            raise UserError(
                f"{longer} holds {total:,} texts, and {shorter} {paired:,}. They are paired line by line, "
                "so each text must stand in one line, with <q> between its sentences"
            )
