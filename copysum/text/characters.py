"""One spelling for characters that look alike, and none for those that are no text."""

import re
import unicodedata

INVISIBLE = "\u00ad\u200b\u2060\ufeff"  # soft hyphen, zero-width space, word joiner, byte-order mark

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")


def normalize(text: str) -> str:
    """Composed accents, plain spaces for no-break ones, and no control characters or terminal colours."""
    if _CONTROL.search(text):
        text = _CONTROL.sub("", _COLOUR_CODE.sub("", text))
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")
