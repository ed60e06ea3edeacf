"""Readers for CNN/DailyMail's .story files and for line-aligned source and target files."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from copysum.corpus.encodings import MAX_RECORD, too_large
from copysum.corpus.pairs import Pair
from copysum.corpus.sources import Source
from copysum.errors import UserError

_BRACKETS = {"lrb": "(", "rrb": ")", "lsb": "[", "rsb": "]", "lcb": "{", "rcb": "}"}
_BRACKET = re.compile(r"-([lrLR][rscRSC][bB])-")
_SENTENCE_TAG = re.compile(r"</?[ts]>|<n>")


def read_story(source: Source) -> Iterator[Pair]:
    """The article, and then each highlight under a line `@highlight`."""
    parts: list[list[str]] = [[]]
    size = 0
    for number, line in enumerate(source.lines(), 1):
        if (size := size + len(line)) > MAX_RECORD:
            raise too_large(f"{source.name}, line {number}")
        if line.strip().lower() == "@highlight":
            parts.append([])
        else:
            parts[-1].append(line)
    summary = "\n".join(" ".join("".join(part).split()) for part in parts[1:])
    name = re.sub(r"(?i)\.story(\.\w+)?$", "", Path(source.name).name)
    yield Pair(source.name, _brackets("".join(parts[0])), _brackets(summary), name)


def read_aligned(source: Source, target: Source) -> Iterator[Pair]:
    for number, (document, summary) in enumerate(zip_longest(source.lines(), target.lines()), 1):
        if not (document or "").strip() and not (summary or "").strip():
            continue
        if document is None or summary is None:
            short, long = (source, target) if document is None else (target, source)
            raise UserError(f"{long.name}, line {number}: {short.name} ends before this line, so they are not aligned")
        yield Pair(f"{source.name}, line {number}", _untag(document), _untag(summary))


def _untag(line: str) -> str:
    return _brackets(_SENTENCE_TAG.sub("\n", line))


def _brackets(text: str) -> str:
    """Undo the Penn Treebank's spelling of brackets."""
    return _BRACKET.sub(lambda match: _BRACKETS[match[1].lower()], text)
