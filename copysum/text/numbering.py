"""Numbers that are no words of a text: those of a list, of citations, and a transcript's times."""

import re

BULLET = "[-*+–] +|[•◦▪‣●■·\uf0b7] *"
_BULLET = re.compile(rf"^(?:{BULLET})(?=\S)(?!.* -$)", re.M)  # a heading may stand between two dashes

_MONTHS = "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember|Jahrhundert"
_NUMBER = rf"(\(?)(\d{{1,3}}|[a-z])([.)])[ \t]+(?!(?:{_MONTHS})\b(?! [a-z]+s\b))(?=\S)"
_AT_LINE_START = re.compile(rf"^[ \t]*+{_NUMBER}", re.M)
_WITHIN_LINE = re.compile(rf"(?:^|(?<=[^\d\s][.!?:] )|(?<=\d{{4}}\. )){_NUMBER}(?=[^\W\d_a-z])", re.M)

_SOURCE = r"[1-9]\d{0,2}"
_CITATION = re.compile(
    rf"(?:\[(?:\^?{_SOURCE}(?:[,;–-] ?{_SOURCE}){{0,20}}|(?:[Nn]ote|nb|Anm\.) \d+|(?<=[.,!?\]]\[)[a-z]"
    r"|(?:citation|clarification) needed|edit|who\?|when\?|réf\. nécessaire|Bearbeiten)\](?: (?=\[\d))?)++"
)
_RAISED = re.compile(r"[⁰¹²³⁴-⁹](?<=[^\W\d]{2}[.,;!?].)[⁰¹²³⁴-⁹]*|[⁰¹²³⁴-⁹](?<=\d{4}\..)[⁰¹²³⁴-⁹]*")
# After these words, numbers in brackets are a part of the sentence: `as shown in [4]`.
_NEEDS_OBJECT = re.compile(r"(?i)(\b(in|of|by|to|from|and|see|is|are|like|ref\.?|interval|range|list|array)|[=∈]) $")
_INDEXING = re.compile(r"\[(?<=\w\[)[0ijk]\]|\] ?=")  # of a program, where `rows[1]` cites nothing

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_TIMESTAMP = re.compile(rf"^[ \t]*+(?:[\[(]{_CLOCK}[\])]:?|{_CLOCK}[ \t]*(?:\n|\Z)|00:\d\d:\d\d(?:[.,]\d+)?) *", re.M)


def numbers_to_bullets(text: str) -> str:
    """Numbered lines start with `- ` instead, and so stay units. Numbers of a list within a line are dropped."""
    if "\n" in text:
        text = _replace_counted(_AT_LINE_START, "- ", text)
    return _replace_counted(_WITHIN_LINE, "", text) if "2. " in text or "2) " in text else text


def _replace_counted(pattern: re.Pattern[str], replacement: str, text: str) -> str:
    """Only numbers that count up from 1 are a list's: a line may also start with a day, or with the end of a sum."""
    lists: dict[tuple[str, bool, str], list[re.Match[str]]] = {}
    for number in pattern.finditer(text):
        lists.setdefault((number[1], number[2].isdigit(), number[3]), []).append(number)
    counted: set[int] = set()
    for numbers in lists.values():
        last = None
        for number in numbers:
            if last and (_value(number) == _value(last) + 1 or _value(number) == _value(last) == 1):
                counted |= {last.start(), number.start()}
                last = number
            elif _value(number) == 1:
                last = number
    return pattern.sub(lambda number: replacement if number.start() in counted else number[0], text)


def _value(number: re.Match[str]) -> int:
    return int(number[2]) if number[2].isdigit() else ord(number[2]) - ord("a") + 1


def without_bullets(text: str) -> str:
    """One dash alone makes no list."""
    stripped, count = _BULLET.subn("", text)
    return stripped if count > 1 else text


def without_citations(text: str) -> str:
    """Without marks such as `[4]`, `[5, 6]` and `[citation needed]`, and raised numbers after a sentence."""
    if not text.isascii():
        text = _RAISED.sub("", text)
    if "[" not in text:
        return text
    is_code, kept, start = bool(_INDEXING.search(text)), [], 0
    for mark in _CITATION.finditer(text):
        before, after = text[max(0, mark.start() - 12) : mark.start()], text[mark.end() : mark.end() + 1]
        indexes = before[-1:].isalnum() and (is_code or not before[-2:].isalnum())
        if not indexes and not _NEEDS_OBJECT.search(before):
            kept += [text[start : mark.start()].rstrip(" "), " " if after.isalnum() else ""]
            start = mark.end()
    return "".join([*kept, text[start:]])


def without_timestamps(text: str) -> str:
    """A transcript's lines without their times. A timetable's `10:00 Opening` has another form, and stays."""
    if "\n" not in text:
        return text
    stripped, count = _TIMESTAMP.subn("", text)
    return stripped if count > 1 and stripped.strip() else text
