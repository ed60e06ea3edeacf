"""`copysum summarize`."""

import csv
import io
import logging
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from copysum.cli.convert import DocumentOption, EncodingOption, IdOption
from copysum.errors import UserError, note
from copysum.progress import Progress
from copysum.settings import parse
from copysum.storage.files import Record, json_line

RECORDS_AT_A_TIME = 256
_CHARACTERS_AT_A_TIME = 5_000_000
_FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)(\s*[-+=@＋－＝＠]|[\t\r])")  # a signed number is none


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def summarize(
    model: Annotated[Path, typer.Argument(help="A model folder, such as models/mini-bilstm-plain-1.")],
    file: Annotated[Path | None, typer.Argument(help="A text, a table or a folder. Standard input by default.")] = None,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Read records with `document`; write them with `prediction` added.")
    ] = False,
    more: Annotated[list[Path] | None, typer.Argument(help="Further files and folders.", show_default=False)] = None,
    document: DocumentOption = None,
    id_column: IdOption = None,
    output: Annotated[Format | None, typer.Option("--format", help="How rows are written.")] = None,
    encoding: EncodingOption = None,
) -> None:
    """Summarize raw text with a trained model.

    One text gives its summary. A table, a folder or several files give JSON Lines with `id` and `prediction`.
    A row that cannot be read is named and left out, and the exit status is then 1.

    \b
    Examples:
      copysum summarize models/mini-bilstm-plain-1 article.txt
      copysum summarize models/mini-bilstm-plain-1 reports.xlsx --document Body --format csv > summaries.csv
      copysum convert articles.csv | copysum summarize models/mini-bilstm-plain-1 --jsonl
    """
    from copysum.corpus.files import Source
    from copysum.corpus.settings import CorpusSettings, DocumentColumns
    from copysum.corpus.texts import is_one_text, read_documents, read_records, read_text

    if not model.is_dir():
        raise UserError(f"{model} is not a folder")
    given = {"columns": DocumentColumns(document=document, id=id_column), "encoding": encoding}
    settings, paths, faults = parse(CorpusSettings, given, "summarize"), [file or Path("-"), *(more or ())], 0
    if not (jsonl or more or document or id_column or output) and is_one_text(paths[0]):
        text = read_text(Source.at(paths[0], encoding))
        _write(_load(model).summarize(text) + "\n")
        return

    def on_fault(error: UserError) -> None:
        nonlocal faults
        faults += 1
        note(f"error: {error}")

    key = document if jsonl and document else "document"
    if jsonl:
        records = chain.from_iterable(read_records(Source.at(path, encoding, on_fault), key) for path in paths)
    else:
        records = chain(read_documents(paths, settings, on_fault))
    done = 0
    for done, (record, summary) in enumerate(_summarized(model, records, key), 1):
        name = record.get(id_column or "id", "") if jsonl else record["id"]
        if output == Format.csv:
            line = (_csv_line(["id", "prediction"]) if done == 1 else "") + _csv_line([str(name), summary])
        else:
            line = json_line((record if jsonl else {"id": name}) | {"prediction": summary})
        _write(line)
    if faults and done:
        note(f"Summaries written: {done:,}. Left out, as named above: {faults:,}")
    if faults:
        sys.exit(1)
    if not done:
        raise UserError(f"{Source.at(paths[0]).name} holds no text")


def _write(text: str) -> None:
    """In UTF-8, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    print(text, end="", flush=True)


def _load(model: Path) -> Any:
    from copysum.summarizer import Summarizer

    return Summarizer.load(model)


def _summarized(model: Path, records: Iterable[Record], key: str) -> Iterator[tuple[Record, str]]:
    counted = Progress(records, "summarize", unit=" texts", disable=sys.stdout.isatty())
    summarizer, logger, once = None, logging.getLogger("copysum"), _Once()
    logger.addFilter(once)
    try:
        for chunk in _chunks(counted, key):
            summarizer = summarizer or _load(model)  # late, so that bad input is told at once
            yield from zip(chunk, summarizer.summarize([record[key] for record in chunk]), strict=True)
    finally:
        logger.removeFilter(once)


def _chunks(records: Iterable[Record], key: str) -> Iterator[list[Record]]:
    """Where a file breaks off, what came before is still summarized."""
    chunk, size = list[Record](), 0
    try:
        for record in records:
            chunk.append(record)
            if len(chunk) == RECORDS_AT_A_TIME or (size := size + len(record[key])) > _CHARACTERS_AT_A_TIME:
                yield chunk
                chunk, size = [], 0
    except UserError:
        yield from [chunk] if chunk else []
        raise
    yield from [chunk] if chunk else []


class _Once(logging.Filter):
    """Every chunk would repeat a warning, with its own counts."""

    def __init__(self) -> None:
        self.seen: Counter[object] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        self.seen[record.msg] += 1
        if (times := self.seen[record.msg]) == 2:
            record.msg, record.args = "Likewise for later texts, which are not counted.", ()
        return times <= 2


def _csv_line(cells: list[str]) -> str:
    """A spreadsheet would run a cell that starts like a formula, and shows it as text after an apostrophe."""
    line = io.StringIO()
    csv.writer(line).writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    return line.getvalue()
