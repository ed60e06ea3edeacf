"""Files without columns: one text a line, whole documents, and stories."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path

from copysum import documents
from copysum.corpus.entry import Entry
from copysum.corpus.fields import Field
from copysum.corpus.source import MAX_RECORD, Source, decode, too_large
from copysum.errors import UserError
from copysum.text.markup import BRACKETS

_BRACKET = re.compile("|".join(BRACKETS), re.I | re.ASCII)


def read_document(source: Source, fields: Sequence[Field]) -> Iterator[Entry]:
    """One text, with the summary in its target if it has one."""
    values = {"id": source.label, fields[0].role: _prose(source)}
    if source.target:
        values["summary"] = _prose(source.target)
    yield Entry(source.name, values=values)


def _prose(source: Source) -> str:
    with source.open() as file:
        data = file.read(documents.MAX_BYTES + 1)
    text = documents.read_document(
        source.name.removesuffix(".gz"), data, partial(decode, name=source.name, encoding=source.encoding)
    )
    if len(text) > MAX_RECORD:
        raise UserError(f"{source.name}: a text of over {MAX_RECORD:,} characters. Split it")
    return text


def read_lines(source: Source, fields: Sequence[Field]) -> Iterator[Entry]:
    """A text in each line, with its summary in the same line of the target."""
    if not (target := source.target):
        for number, line in enumerate(source.lines(), 1):
            yield Entry(f"{source.name}, line {number}", values={fields[0].role: _brackets(line.rstrip("\n"))})
        return
    for number, (document, summary) in enumerate(zip_longest(source.lines(), target.lines()), 1):
        if (document is None or summary is None) and (document or summary).strip():
            short, long = (source, target) if document is None else (target, source)
            raise UserError(f"{long.name}, line {number}: {short.name} ends before this line, so they are not aligned")
        values = {"document": _brackets(document or ""), "summary": _brackets(summary or "")}
        yield Entry(f"{source.name}, line {number}", values=values)


def read_story(source: Source, fields: Sequence[Field]) -> Iterator[Entry]:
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
    yield Entry(
        source.name, values={"id": name, "document": _brackets("".join(parts[0])), "summary": _brackets(summary)}
    )


def _brackets(text: str) -> str:
    """Undo the Penn Treebank's spelling of brackets."""
    return _BRACKET.sub(lambda match: BRACKETS[match[0].lower()], text)
