"""What every reader gives, and how the columns of a table or the keys of a record become one."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from string import digits
from typing import Any, NamedTuple

from copysum.corpus.files import Source
from copysum.corpus.naming import split_called
from copysum.corpus.settings import Columns, Lists
from copysum.errors import UserError, note
from copysum.settings import Split

# The usual names, surest first: `source` may name a newspaper, and `title` often stands beside a summary.
_USUAL = {
    "document": (
        "document documents article articles articletext dokument artikel dialogue",
        "text texts body content story fulltext maintext",
        "source sourcetext src input inputtext doc",
        "texte contenu dialog prompt",
    ),
    "summary": (
        "summary summaries highlights highlight zusammenfassung",
        "abstract target targettext tgt reference tldr output",
        "abstracttext résumé resume",
        "headline headlines title titel",
        "references refs targets completion titre",
    ),
    "id": ("id", "articleid docid documentid guid uid", "paperid billid fname"),
    "split": ("split",),
}
_SEVERAL = ("summaries", "references", "refs", "targets", "headlines")
_CHAT = ("messages", "conversation", "conversations")
_UNCLEAR = 20  # records at the start of a file
_SPEAKERS = {"user": "document", "human": "document", "assistant": "summary", "gpt": "summary", "model": "summary"}

Item = tuple[str, Any, Split | None]  # where it stands, the record, and the split that it stands under


class Pair(NamedTuple):
    where: str  # file and line, for messages
    document: str
    summary: str
    id: str = ""
    split: Split | None = None  # where the record itself says so
    unfit: str = ""  # why the reader leaves it out
    parts: tuple[str, ...] = ()  # of a summary that is a list, or stands in numbered columns
    lists: Lists | None = None  # what those are, where the layout says so
    columns: dict[str, str] | None = None  # the name that each role was read from


class UnclearColumns(UserError):
    """No column fits a role, or several do."""


def plain(name: Any) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find_columns(names: Sequence[Any], columns: Columns, where: str) -> dict[str, int]:
    """The positions of the document and the summary, and of the id and the split if they are there.

    Further summaries in numbered columns are `summary2`, `summary3` and so on.
    """
    found = match_columns(names, columns)
    if "summary" not in columns.needed:
        del found["summary"], found["split"]
    elif _are_numbered([plain(names[index]) for index in found["summary"]]):
        found["summary"].sort(key=lambda index: (len(plain(names[index])), plain(names[index])))
        found |= {f"summary{number}": [index] for number, index in enumerate(found["summary"][1:], 2)}
        del found["summary"][1:]
    for role, indices in found.items():
        wanted = getattr(columns, role, None)
        remedy = f"Name it with --{role}, or with `columns.{role}` in params.yaml"
        if len(indices) > 1:
            both = " and ".join(repr(names[index]) for index in indices)
            remedy = remedy if len({plain(names[index]) for index in indices}) > 1 else "Rename one"
            raise UnclearColumns(f"{where}: the {role} could be in {both}. {remedy}")
        if not indices and (wanted or role in columns.needed):
            shown = ", ".join(f"{name!r:.30}" for name in names[:30] if name not in (None, ""))
            raise UnclearColumns(
                f"{where}: no column {repr(wanted) if wanted else 'for the ' + role} among {shown}. {remedy}"
            )
    return {role: indices[0] for role, indices in found.items() if indices}


def _are_numbered(names: list[str]) -> bool:
    return len(set(names)) == len(names) > 1 and len({name.rstrip(digits) for name in names}) == 1


def match_columns(names: Sequence[Any], columns: Columns) -> dict[str, list[int]]:
    """For each role, the positions that fit it best."""
    plains = [plain(name) if isinstance(name, str | int) and len(str(name)) < 200 else None for name in names]

    def called(choices: list[str], role: str) -> list[int]:
        exact = [i for i, name in enumerate(plains) if name and name in choices]
        if role != "summary" or (exact and columns.summary):
            return exact
        stems = [plains[i] for i in exact] or choices
        return [i for i, name in enumerate(plains) if name and name.rstrip(digits) in stems]

    found = {
        role: [i for i, name in enumerate(names) if name == wanted] or called([plain(wanted)], role)
        for role, wanted in columns
        if wanted
    }
    taken = {index for role, indices in found.items() if role != "id" for index in indices}
    for role, tiers in _USUAL.items():
        matches = ([i for i in called(tier.split(), role) if i not in taken] for tier in tiers)
        found.setdefault(role, next(filter(None, matches), []))
    return {role: found[role] for role in _USUAL}


def make_pair(where: str, cells: dict[str, Any], split: Split | None = None) -> Pair:
    """A pair from the values of each role."""
    texts = {role: cell_text(value, f"{where}: the {role}") for role, value in cells.items()}
    if (label := texts.get("split", "").strip()) and not (split := split_called(label)):
        raise UserError(
            f"{where}: the split is {label!r:.30}, not train, validation or test. Mend it, or rename the column"
        )
    parts = [text for role, text in texts.items() if role.startswith("summary")]
    summary = "\n".join(parts)
    if len(parts) == 1 and isinstance(cells["summary"], list):
        parts = [cell_text(part, where) for part in cells["summary"]]
    parts = [part for part in parts if part.strip()]
    return Pair(where, texts["document"], summary, texts.get("id", ""), split, parts=tuple(parts) if parts[1:] else ())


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


def tell_columns(where: str, chosen: dict[str, Any], told: list[dict[str, Any]] | None = None) -> None:
    """Say which columns are read, unless their names leave no doubt or they are among those `told`."""
    if told is not None:
        if chosen in told:
            return
        told.append(chosen)
    if any(plain(chosen.get(role, role)) != role for role in ("document", "summary")):
        summaries = " and ".join(repr(name) for role, name in chosen.items() if role.startswith("summary"))
        note(f"{where}: documents from {chosen['document']!r}" + (f", summaries from {summaries}" if summaries else ""))


def chat_column(names: Sequence[Any], columns: Columns) -> str | None:
    """The column of chat messages, in a table that has nothing else to read."""
    chat = next((name for name in names if name in _CHAT), None)
    found = match_columns(names, columns)
    return None if all(found[role] for role in columns.needed) or "summary" in map(plain, names) else chat


def _from_chat(turns: Any, where: str, columns: Columns) -> dict[str, str]:
    """The user's turn is the document, and the assistant's the summary."""
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise UserError(f"{where}: expected a list of chat messages, each with a `role` and its `content`")
    texts: dict[str, str] = {}
    for turn in turns:
        role = _SPEAKERS.get(str(turn.get("role") or turn.get("from")).lower())
        content = turn.get("content", turn.get("value"))
        if role in texts and role in columns.needed:
            raise UserError(
                f"{where}: the {role} could be in several turns of this chat. Keep one turn of each speaker"
            )
        if isinstance(content, list):
            content = [part.get("text") or "" if isinstance(part, dict) else part for part in content]
        if role:
            texts[role] = cell_text(content, f"{where}: the {role}")
    return {"document": "", "summary": ""} | texts


def record_pairs(items: Iterable[Item], columns: Columns, source: Source) -> Iterator[Pair]:
    """The first record decides the keys, so that one without a summary never falls back on its title."""
    chosen: dict[str, str] = {}
    chat, lists, unclear = None, None, list[UserError]()
    for where, record, split in items:
        try:
            if isinstance(record, UserError):
                raise record
            if not isinstance(record, dict):
                raise UserError(
                    f'{where}: expected a record such as {{"document": ..., "summary": ...}}, not {record!r:.40}'
                )
            if not record:
                continue
            if chat := chat if chosen else chat_column(list(record), columns):
                record = record | _from_chat(record.get(chat), where, columns)
            if not chosen or (not columns.summary and _is_renumbered(record, chosen)):
                keys = list(record)
                chosen = {role: keys[index] for role, index in find_columns(keys, columns, where).items()}
                while unclear:
                    source.fault(unclear.pop(0))
                lists = _lists_in(chosen, keys)
            pair = make_pair(where, _cells(record, chosen, where), split)._replace(lists=lists, columns=chosen)
        except UnclearColumns as error:  # the fault of this record, if a later one is clear
            unclear.append(error)
            if not source.on_fault or len(unclear) > _UNCLEAR:
                break
            continue
        except UserError as error:
            source.fault(error)
            continue
        own = record.get("references")  # as `copysum convert` writes them
        if isinstance(own, list) and own[:1] == [pair.summary] and own[1:]:
            pair = pair._replace(parts=tuple(cell_text(text, where) for text in own), lists="alternatives")
        yield pair
    if unclear:
        raise unclear[0]


def _is_renumbered(record: dict[str, Any], chosen: dict[str, str]) -> bool:
    """Whether a record has, say, `summary1` and `summary2` where earlier ones had `summary`."""
    known = {key for role, key in chosen.items() if role.startswith("summary")}
    stem = plain(chosen.get("summary", "")).rstrip(digits)
    own = {key for key in record if known and key[-1:].isdigit() and plain(key).rstrip(digits) == stem}
    return bool(own - known) or (bool(known) and not known & record.keys() and stem in map(plain, record))


def _cells(record: dict[str, Any], chosen: dict[str, str], where: str) -> dict[str, Any]:
    if not all(key in record for key in chosen.values()):
        by_plain = {plain(key): value for key, value in record.items()}
        texts = [chosen[role] for role in ("document", "summary") if role in chosen]
        if not any(plain(key) in by_plain for key in texts):
            raise UserError(f"{where}: has {'neither' if texts[1:] else 'no'} {' nor '.join(map(repr, texts))}")
        record = {key: by_plain.get(plain(key)) for key in chosen.values()}
    return {role: record[key] for role, key in chosen.items()}


def _lists_in(chosen: dict[str, str], keys: Sequence[str]) -> Lists | None:
    """What several summaries of a record are, as far as its keys tell."""
    name = plain(chosen.get("summary"))
    is_scitldr = name == "target" and ("paper_id" in keys or "source_labels" in keys)
    if name.startswith("highlight"):
        return "sentences"
    return "alternatives" if is_scitldr or "summary2" in chosen or name in _SEVERAL else None
