"""What the reader gives for each row, line or document of a user's file, and how a value becomes text."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from copysum.corpus.source import DAMAGE, MAX_RECORD, REMEDY, too_large
from copysum.errors import UserError
from copysum.settings import Split
from copysum.text.cleaning import clean

# What databases, R, pandas and spreadsheets write into an empty cell.
_MISSING = re.compile(r"\s*(null|none|nan|na|#?n/a|<na>|\\N)\s*", re.I)
_SPEAKER_KEYS = ("speaker", "speaker_name", "speaker_id", "speakers", "name", "author", "from", "user", "role")
_SPEECH_KEYS = ("text", "content", "utterance", "value", "message", "sentence", "line")


@dataclass(slots=True)
class Entry:
    where: str  # file and line, for messages
    row: Any = None  # the whole record, as the file has it
    values: dict[str, Any] = field(default_factory=dict)  # by role; one that the record lacks is absent
    keys: dict[str, str] = field(default_factory=dict)  # the column or key that each role is read from
    numbered: bool = False  # whether its summaries stand in numbered columns
    split: Split | None = None  # where the record, its sheet or its list says so
    fault: str = ""  # why it cannot be read: a whole message
    unfit: str = ""  # why the rules of its format leave it out
    number: int = 0  # in its file, from 1. Empty and faulty rows count
    id: str = ""  # the same wherever it is read
    given_id: str = ""  # as the file has it

    @property
    def blank(self) -> bool:
        """Whether it is an empty row or line."""
        return not (self.row or self.fault or self.unfit or any(str(value).strip() for value in self.values.values()))

    def text(self, role: str) -> str:
        """Empty if it is missing. A list gives a line for each sentence or turn. The text is not yet cleaned."""
        return self._checked(self.values.get(role), role)

    def parts(self, role: str) -> list[str]:
        """The texts in a list or in numbered columns, or else the one text. None is empty."""
        value = self.values.get(role)
        texts = [self._checked(part, role) for part in (value if isinstance(value, list) else [value])]
        return [text for text in texts if text.strip()]

    def cleaned(self, text: str) -> str:
        """One of its texts after the cleaning step, whose refusals name no file."""
        try:
            return clean(text)
        except UserError as error:
            raise UserError(f"{self.where}: {error}") from None

    def _checked(self, value: Any, role: str) -> str:
        try:
            text = _as_text(value)
        except ValueError:
            raise UserError(f"{self.where}: the {role} is not text: {value!r:.60}") from None
        if len(text) > MAX_RECORD:
            raise too_large(self.where)
        if "\0" in text or not text.isascii():
            if DAMAGE.search(text):
                raise UserError(f"{self.where}: is damaged, or in another encoding than the file's start. {REMEDY}")
            text = text.encode(errors="ignore").decode()  # half of an emoji, where a text was cut
        return "" if role in self.keys and role != "id" and _MISSING.fullmatch(text) else text


def _as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case float():  # a spreadsheet's whole number, or pandas' missing value
            return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
        case bytes():
            return value.decode()
        case list() if all(isinstance(part, str) and " " not in part.strip() for part in value):  # words
            return " ".join(value)
        case list():
            return "\n".join(_turn(part) if isinstance(part, dict) else _as_text(part) for part in value)
        case dict() | bool():
            raise ValueError
    return str(value)


def _turn(turn: dict[str, Any]) -> str:
    """One line, with its speaker if it has one."""
    parts = {key.lower(): value for key, value in turn.items()}
    if not (said := [parts[key] for key in _SPEECH_KEYS if key in parts]):
        raise ValueError
    speaker = next((_as_text(parts[key]) for key in _SPEAKER_KEYS if parts.get(key) not in (None, "")), "")
    text = " ".join(_as_text(said[0]).split())
    return f"{speaker.strip().rstrip(':')}: {text}" if speaker and text else text
