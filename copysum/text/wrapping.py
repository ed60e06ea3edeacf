"""Joins the lines of a text that was broken at a fixed width, and leaves the lines that are units of their own."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from copysum.text.hyphens import Hyphens
from copysum.text.languages import LANGUAGES, OTHER_ENDS, UNSPACED
from copysum.text.numbering import BULLET

_WIDTHS = range(24, 161)
_NEARLY = 0.8  # of the width: in proportional type, full lines differ in their number of characters

_FINISHED = re.compile(rf"""[.!?:…{OTHER_ENDS}] ?["'”’»)\]]*$""")
_PERIOD = re.compile(rf"""[^\s.][.{OTHER_ENDS}]["'”’»)]*(\[\d+\])?$|\w[!?]$""")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_BROKEN_WORD = re.compile(r"[^\W_][-‐\u00ad]$")
_CLOSED_DASH = re.compile(r"\w(—|--)$")
# How an item or a speaker's turn starts.
_OWN_START = re.compile(
    rf"{BULLET}|[<\[]|#+ |\d+[.)] |\(\w{{1,3}}\) "
    r"|[\w.'#-]+(?: [A-Z\d][\w.'-]*){0,2} ?:(?!//|\d)"
)
_LEADING = frozenset().union(*(rules.leading for rules in LANGUAGES.values()))
_STARTERS = frozenset().union(*(rules.starters for rules in LANGUAGES.values()))
_TITLES = frozenset().union(*(rules.titles for rules in LANGUAGES.values()))


class _Break(NamedTuple):
    line: int  # the number of the line before it
    reach: int  # that line's length if it had taken the next word too
    finished: bool  # a sentence may end here
    lower: bool  # the next word is in lower case, in a text that has capitals
    dangling: bool  # the line ends in a comma or a word such as `the`, or the next only ends its sentence
    starter: bool  # the next word starts sentences


def unwrap(text: str) -> str:
    if "\n" not in text:
        return text
    lines = [line.rstrip() for line in text.split("\n")]
    cased = any(_opens_in_capital(line) for before, line in pairwise(["", *lines]) if not before)
    wrapped = _wrapped(lines, 0, len(lines), cased)
    # A paragraph may have a width of its own, as a quotation or a column has.
    blanks = [number for number, line in enumerate(lines) if not line]
    for start, end in pairwise([-1, *blanks, len(lines)] if blanks else []):
        wrapped |= _wrapped(lines, start + 1, end, cased)
    hyphens, pieces = Hyphens(text), []
    for number, (line, after) in enumerate(pairwise(line.strip() for line in lines)):
        if _BROKEN_WORD.search(line[-2:]) and after[:1].isalnum() and (number in wrapped or _goes_on(after)):
            pieces += [line[:-1], hyphens.between(line, after)]
        elif number in wrapped:
            closed = _CLOSED_DASH.search(line[-3:]) or (_UNSPACED.match(line[-1]) and _UNSPACED.match(after))
            pieces += [line, "" if closed else " "]
        else:
            pieces += [line, "\n"]
    return "".join([*pieces, lines[-1].strip()])


def _opens_in_capital(line: str) -> bool:
    return next(filter(str.isalpha, line), "").isupper()


def _goes_on(line: str) -> bool:
    return line[0].islower() and not _OWN_START.match(line)


def _wrapped(lines: list[str], start: int, end: int, cased: bool) -> set[int]:
    """Which of these lines run on into the next one."""
    lengths = sorted(len(line) for line in lines[start:end] if line)
    width = lengths[len(lengths) * 9 // 10] if lengths else 0  # a table or an address may stick out
    if width not in _WIDTHS:
        return set()
    breaks = _breaks(lines, start, end, width, cased)
    # A tokenized corpus has one sentence a line, though some lack their period.
    punctuated = any(_PERIOD.search(line[-6:]) for line in lines[start:end])
    if not _is_wrapped([found for found in breaks if not found.finished], width, cased, punctuated):
        return set()
    wrapped: set[int] = set()
    for found in breaks:
        nearly = found.reach > _NEARLY * width
        if found.finished:
            runs_on = found.reach > width or (nearly and (found.lower or found.dangling))
        else:
            is_heading = found.starter and not found.dangling and found.line - 1 not in wrapped
            runs_on = found.lower or (nearly and not is_heading)
        if runs_on:
            wrapped.add(found.line)
    return wrapped


def _is_wrapped(midway: list[_Break], width: int, cased: bool, punctuated: bool) -> bool:
    """Judges by the breaks within sentences. The fewer signs the words give, the more lines must be full."""
    nearly = [found for found in midway if found.reach > _NEARLY * width]
    if cased and 2 * len(nearly) >= len(midway) and any(b.lower or (b.dangling and punctuated) for b in nearly):
        return True
    full = sum(found.reach > width for found in midway)
    needed = 3 if punctuated else 10  # each line may be a heading, or a sentence that lacks its period
    if any(found.dangling for found in midway):
        needed //= 2
    return full >= max(needed, 0.9 * len(midway))


def _breaks(lines: list[str], start: int, end: int, width: int, cased: bool) -> list[_Break]:
    """The breaks that may come from wrapping: not those at a blank line, or before an item or a turn."""
    starts = {n: found[0] for n in range(start, end) if (found := _OWN_START.match(lines[n].lstrip()))}
    counts = Counter(starts.values())
    is_list = len(starts) > 1 and 4 * len(starts) >= end - start
    breaks = []
    for number in range(start, end - 1):
        line, after = lines[number], lines[number + 1].lstrip()
        if not line or not after:
            continue
        last, word = line.rpartition(" ")[2], after[0] if _UNSPACED.match(after) else after.partition(" ")[0]
        finished = bool(_FINISHED.search(line[-6:]))
        is_tail = not finished and after.count(" ") < 2 and after.endswith(".") and word not in _STARTERS
        is_title = last[-1] == "." and last[:-1].lower() in _TITLES
        end_of_line = _Break(
            number,
            reach=len(line) + 1 + len(word),
            finished=finished,
            lower=cased and word[0].islower() and word.islower(),
            dangling=last.lower() in _LEADING or last[-1] in ",-" or is_title or is_tail,
            starter=word in _STARTERS,
        )
        # Wrapping too may put a dash or `said:` at the start of a line, but seldom twice.
        if opening := starts.get(number + 1):
            recurs = is_list or (counts[opening] > 1 and not opening.islower() and opening not in ("– ", "["))
            if recurs or (end_of_line.finished and not end_of_line.lower) or end_of_line.reach <= _NEARLY * width:
                continue
        breaks.append(end_of_line)
    return breaks
