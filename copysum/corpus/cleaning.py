"""One form for a text, however it was saved, and optional repairs."""

import re

from copysum.text.characters import INVISIBLE, normalize

_LINE_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
# What a lossy export leaves of curly quotes, accents, dashes and no-break spaces. ftfy cannot undo these.
# Each pattern starts with a plain character, which makes the search many times faster.
_REMAINS = [
    (re.compile(r'"(?<=\w")\ufffd(?=(?:s|t|d|m|re|ve|ll)\b)'), "'"),
    (re.compile("\ufffd"), ""),
    (re.compile(r"\?(?<=[A-Za-z]\?)(?=[a-z]+\b(?!=))"), ""),  # `J?ger` stays one word
    (re.compile(r'"\?(?<= "\?)(?=\w| )'), "- "),
    (re.compile(r'"\?(?=\w)'), '" '),
    (re.compile(r"-(?<=[a-z\d]{2}[.,:]-)-*(?![\d-]) ?"), " "),
]
_BYLINE = re.compile(r" ([A-Z][a-z]+) (?:[A-Z]\.? )?(?:[ae]l-)?([A-Z][a-z]+(?:-[A-Z][a-z]+)?)$")
_LEADS_TO_NAME = re.compile(
    r"(\b(a|an|the|and|or|of|to|in|on|at|by|for|from|with|as|is|vs|about|after|against|over|under|says)|'s|[-,:A-Z])$"
)
_LOWER_CASE_WORD = re.compile(r" [a-z]{4}")


def clean(text: str) -> str:
    """Normalized characters, `\\n` between lines, no blank lines, and no space around a line."""
    text = normalize(text)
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
    if not (match := _BYLINE.search(headline)):
        return headline
    rest = headline[: match.start()]
    if _LEADS_TO_NAME.search(rest) or not _LOWER_CASE_WORD.search(rest):  # In Title Case, Any Two Words Look So
        return headline
    return headline if any(re.search(rf"\b{name}\b", document, re.I) for name in match.groups()) else rest
