"""What every reader gives, and how the columns of a table or the keys of a record become one."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from copysum.corpus.settings import Columns
from copysum.corpus.sources import split_called
from copysum.errors import UserError, note
from copysum.settings import Split

# The usual names, surest first: `source` may name a newspaper, and `title` often stands beside a summary.
_USUAL = {
    "document": (
        "document documents article articles articletext dokument artikel dialogue",
        "text texts body content story fulltext maintext",
        "source sourcetext src input inputtext doc",
    ),
    "summary": (
        "summary summaries highlights highlight zusammenfassung",
        "abstract target targettext tgt reference tldr output",
        "headline headlines title titel",
    ),
    "id": ("id", "articleid docid documentid guid uid"),
    "split": ("split",),
}

Item = tuple[str, Any, Split | None]  # where it stands, the record, and the split that it stands under


class Pair(NamedTuple):
    where: str  # file and line, for messages
    document: str
    summary: str
    id: str = ""
    split: Split | None = None  # where the record itself says so
    unfit: str = ""  # why the reader leaves it out


def plain(name: Any) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find_columns(names: Sequence[Any], columns: Columns, where: str) -> dict[str, int]:
    """The positions of the document and the summary, and of the id and the split if they are there."""
    found = match_columns(names, columns)
    for role in _USUAL:
        wanted = getattr(columns, role, None)
        remedy = f"Name it with `columns.{role}` in params.yaml, or with --{role} for `copysum convert`"
        if len(found[role]) > 1:
            both = " and ".join(repr(names[index]) for index in found[role])
            remedy = remedy if len({plain(names[index]) for index in found[role]}) > 1 else "Rename one"
            raise UserError(f"{where}: the {role} could be in {both}. {remedy}")
        if not found[role] and (wanted or role in ("document", "summary")):
            shown = ", ".join(f"{name!r:.30}" for name in names[:12] if name not in (None, ""))
            raise UserError(
                f"{where}: no column {repr(wanted) if wanted else 'for the ' + role} among {shown}. {remedy}"
            )
    return {role: indices[0] for role, indices in found.items() if indices}


def match_columns(names: Sequence[Any], columns: Columns) -> dict[str, list[int]]:
    """For each role, the positions that fit it best."""
    plains = [plain(name) if isinstance(name, str | int) and len(str(name)) < 200 else None for name in names]
    found = {
        role: [i for i, name in enumerate(names) if name == wanted]
        or [i for i, name in enumerate(plains) if name and name == plain(wanted)]
        for role, wanted in columns
        if wanted
    }
    taken = {index for role, indices in found.items() if role != "id" for index in indices}
    for role, tiers in _USUAL.items():
        matches = ([i for i, name in enumerate(plains) if name in tier.split() and i not in taken] for tier in tiers)
        found.setdefault(role, next(filter(None, matches), []))
    return found


def make_pair(where: str, cells: dict[str, Any], split: Split | None = None) -> Pair:
    """A pair from the values of each role."""
    texts = {role: cell_text(value, f"{where}: the {role}") for role, value in cells.items()}
    if (label := texts.get("split", "").strip()) and not (split := split_called(label)):
        raise UserError(
            f"{where}: the split is {label!r:.30}, not train, validation or test. Mend it, or rename the column"
        )
    return Pair(where, texts["document"], texts["summary"], texts.get("id", ""), split)


def cell_text(value: Any, what: str) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case float():  # a spreadsheet's whole number, or pandas' missing value
            return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
        case bytes():
            try:
                return value.decode()
            except UnicodeDecodeError:
                raise UserError(f"{what} is not UTF-8 text") from None
        case list() if all(isinstance(part, str) for part in value):  # sentences, or else words
            return ("\n" if any(" " in part.strip() for part in value) else " ").join(value)
        case list() if all(isinstance(part, list) for part in value):
            return "\n".join(cell_text(part, what) for part in value)
        case list() | dict() | bool():
            raise UserError(f"{what} is not text: {value!r:.60}")
    return str(value)


def tell_columns(where: str, chosen: dict[str, Any]) -> None:
    """Say which columns are read, unless their names leave no doubt."""
    if (plain(chosen["document"]), plain(chosen["summary"])) != ("document", "summary"):
        note(f"{where}: documents from {chosen['document']!r}, summaries from {chosen['summary']!r}")


def record_pairs(items: Iterable[Item], columns: Columns) -> Iterator[Pair]:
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
