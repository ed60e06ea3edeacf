"""One form for a text, however it was saved, and optional repairs."""

import re
from functools import partial
from itertools import pairwise

from copysum.text.markup import INVISIBLE, normalize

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
_ADDRESS = re.compile(r"://|\w\.[a-z]{2,6}(?:[/?]|:\d)|(?<!\S)/\w+[/?]")
# Sentence tags, and what Multi-News has for a line break and between its articles. `List<T>` holds no tag.
_BREAK_MARK = re.compile(r"</[stqSTQ]>|<[stnq]>|<(?<!\w<)[STNQ]>|NEWLINE_CHAR|\|{5}|story_separator_special_tag")
_FINISHED = re.compile(r"""[.!?:;…]["'”’»)\]]*\s*$""")
_OWN_LINE = re.compile(r"\s*([-*•–#<>\[]|\d+[.)]\s|\(\w{1,3}\)\s|[\w.'#-]+( \w+)? ?:(?!//))")  # an item, or a speaker
_WRAP_WIDTHS = range(30, 121)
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


def has_break_marks(text: str) -> bool:
    # Most texts have none, and a plain search is far quicker than the pattern.
    return any(start in text for start in ("<", "NEWLINE_", "|||||", "story_sep")) and bool(_BREAK_MARK.search(text))


def marks_to_breaks(text: str) -> str:
    return _BREAK_MARK.sub("\n", text) if has_break_marks(text) else text


def unwrap(text: str) -> str:
    """Join the lines of a text that was broken at a fixed width, as bills and e-mails are."""
    lines = text.splitlines()
    lengths = sorted(len(line.rstrip()) for line in lines if line.strip())
    width = lengths[len(lengths) * 9 // 10] if lengths else 0  # a table or an address may stick out
    if width not in _WRAP_WIDTHS or not any(map(_FINISHED.search, lines)):
        return text
    breaks = [
        n
        for n, (line, after) in enumerate(pairwise(lines))
        if line.strip() and after.strip() and not _OWN_LINE.match(after)
    ]
    full = {n for n in breaks if len(f"{lines[n].rstrip()} {lines[n + 1].split()[0]}") > width}
    midway = {n for n in breaks if not _FINISHED.search(lines[n])}  # of a sentence
    sure = {n for n in midway if lines[n].endswith(" ") or (lines[n + 1].lstrip()[0].islower() and not text.islower())}
    if not sure & full or len(midway & full) < max(2, len(midway) * 2 / 3):
        return text
    joined = lines[:1]
    for n, line in enumerate(lines[1:]):
        if n in full or n in sure:
            before = joined.pop().rstrip()
            joined += [before, "" if re.search(r"\w-$", before[-2:]) else " ", line.lstrip()]
        else:
            joined += ["\n", line]
    return "".join(joined)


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
