"""What is in a text but is no word of it: invisible characters, unknown words, bracket codes and sentence tags."""

import re
import unicodedata

UNKNOWN = "<unk>"
INVISIBLE = "\u00ad\u200b\u2060\ufeff"  # soft hyphen, zero-width space, word joiner, byte-order mark
PLAIN_MARKS = {**dict.fromkeys(["``", "''", *"“”„‟«»"], '"'), **dict.fromkeys("‘’‚‹›", "'"), "…": "..."}

_UNKNOWN = re.compile(r"(?i:<unk>|< unk >|\[unk\]|\[ unk \]|@@unknown@@)|(?<!\S)_?UNK(?!\S)")
_SENTENCE_TAG = re.compile(r"</?[tsqn]>", re.IGNORECASE)
_FILLER = re.compile(r"<pad>|\[(?:pad|cls|sep|start|stop)\]|@start@|@end@", re.IGNORECASE)
BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
_BRACKET = re.compile("|".join(BRACKETS), re.IGNORECASE | re.ASCII)
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # of a terminal
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")
_INVISIBLE = re.compile(f"[{INVISIBLE}]")


def normalize(text: str) -> str:
    """Composed accents, plain spaces for no-break ones, and no control characters or terminal colours."""
    if _CONTROL.search(text):
        text = _CONTROL.sub("", COLOUR_CODE.sub("", text))
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def clean(text: str) -> str:
    """The text with brackets for their codes, line breaks for sentence tags, and `<unk>` for every kind of UNK."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    text = COLOUR_CODE.sub("", text).replace("\0", " ")
    # Most articles hold none of these, and a plain search is far quicker than the patterns.
    if "unk" in text.lower():
        text = _UNKNOWN.sub(UNKNOWN, text)
    if "<" in text or "[" in text or "@" in text:
        text = _SENTENCE_TAG.sub("\n", _FILLER.sub(" ", text))
    return _BRACKET.sub(lambda code: BRACKETS[code[0].lower()], text)
