"""One form for a text, however it was saved, and optional repairs."""

import re
import unicodedata

from copysum.text.sentences import INVISIBLE

_LINE_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
# What a lossy export leaves of curly quotes, dashes and no-break spaces. ftfy cannot undo these.
_REMAINS = [
    (re.compile(r"(?<=\w)\ufffd+(?=(?:s|t|d|m|re|ve|ll)\b)"), "'"),
    (re.compile(r"\ufffd+"), " "),
    (re.compile(r' "\?(?=\w| )'), " - "),
    (re.compile(r'"\?(?=\w)'), '" '),
    (re.compile(r"(?<=[a-z\d]{2}[.,:])-+(?!\d)"), " "),
]
_BYLINE = re.compile(r"(?<=[a-z?!'\"]) ([A-Z][a-z]+(?: [A-Z]\.?)? (?:al-)?[A-Z][a-z]+(?:-[A-Z][a-z]+)?)$")
_LEADS_TO_NAME = re.compile(r"(?:\b(?:[a-z]{1,4}|about|against|after|under|between|across|[A-Z]\S*)|'s)$")


def clean(text: str) -> str:
    """Composed accents, `\\n` between lines, no blank lines, and no space around a line."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if "\n" in text or any(character in text for character in _LINE_BREAKS):
        text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    text = text.strip()
    return "" if text[:1] in INVISIBLE and not text.translate(dict.fromkeys(map(ord, INVISIBLE))).strip() else text


def repair(text: str) -> str:
    """Mend text that went through the wrong encoding."""
    if not text.isascii():
        import ftfy

        text = ftfy.fix_encoding(text)
    for pattern, replacement in _REMAINS:
        text = pattern.sub(replacement, text)
    return text


def strip_byline(headline: str, document: str) -> str:
    """Cut a name from the end of a headline if nothing leads up to it and the article never mentions it."""
    match = _BYLINE.search(headline)
    if not match or _LEADS_TO_NAME.search(rest := headline[: match.start()]):
        return headline
    names = match[1].split()
    return headline if any(re.search(rf"\b{name}\b", document, re.I) for name in (names[0], names[-1])) else rest
