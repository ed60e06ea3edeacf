"""Repairs that a corpus asks for in its params, as they would harm a sound text."""

import re
from functools import partial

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
_ADDRESS = re.compile(r"://|\w\.[a-z]{2,6}(?:[/?]|:\d)|(?<!\S)/\w+[/?]")
_BYLINE = re.compile(r" ([A-Z][a-z]+) (?:[A-Z]\.? )?(?:[ae]l-)?([A-Z][a-z]+(?:-[A-Z][a-z]+)?)$")
_LEADS_TO_NAME = re.compile(
    r"(\b(a|an|the|and|or|of|to|in|on|at|by|for|from|with|as|is|vs|about|after|against|over|under|says)|'s|[-,:A-Z])$"
)
_LOWER_CASE_WORD = re.compile(r" [a-z]{4}")


def repair(text: str) -> str:
    """Mend text that went through the wrong encoding."""
    if not text.isascii():
        import ftfy

        text = ftfy.fix_encoding(text)
    for pattern, replacement in _REMAINS:
        text = pattern.sub(partial(_unless_in_address, replacement), text)
    return text


def _unless_in_address(replacement: str, match: re.Match[str]) -> str:
    """A question mark or a dash within an address is meant."""
    before = re.split(r"\s", match.string[max(0, match.start() - 300) : match.start()])[-1]
    return match[0] if match[0][0] in "?-" and _ADDRESS.search(before + match[0]) else replacement


def strip_byline(headline: str, document: str) -> str:
    """Cut a name from the end of a headline if nothing leads up to it and the article never mentions it."""
    if not (match := _BYLINE.search(headline)):
        return headline
    rest = headline[: match.start()]
    if _LEADS_TO_NAME.search(rest) or not _LOWER_CASE_WORD.search(rest):  # In Title Case, Any Two Words Look So
        return headline
    return headline if any(re.search(rf"\b{name}\b", document, re.I) for name in match.groups()) else rest
