"""`copysum summarize`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from copysum.errors import UserError
from copysum.storage.files import Record, json_line

RECORDS_AT_A_TIME = 256


def summarize(
    model: Annotated[Path, typer.Argument(help="A model folder, such as models/mini-bilstm-plain-1.")],
    file: Annotated[Path | None, typer.Argument(help="The text. Standard input by default.")] = None,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Read records with `document`; write them with `prediction` added.")
    ] = False,
) -> None:
    """Summarize raw text with a trained model.

    \b
    Examples:
      copysum summarize models/mini-bilstm-plain-1 article.txt
      copysum convert articles.csv | copysum summarize models/mini-bilstm-plain-1 --jsonl
    """
    from tqdm import tqdm

    from copysum.corpus.encodings import decode_text

    if not model.is_dir():
        raise UserError(f"{model} is not a folder")
    if file is None or str(file) == "-":
        name, data = "standard input", sys.stdin.buffer.read()
    else:
        name, data = str(file), file.read_bytes()
    text = decode_text(data, name)
    if not text.strip():
        raise UserError(f"{name} holds no text")
    records = list(_records(text, name)) if jsonl else []

    from copysum.summarizer import Summarizer

    summarizer = Summarizer.load(model)
    if not jsonl:
        print(summarizer.summarize(text))
        return
    with tqdm(total=len(records), unit="article", delay=2) as progress:
        for start in range(0, len(records), RECORDS_AT_A_TIME):
            chunk = records[start : start + RECORDS_AT_A_TIME]
            summaries = summarizer.summarize([record["document"] for record in chunk])
            for record, summary in zip(chunk, summaries, strict=True):
                sys.stdout.buffer.write(json_line(record | {"prediction": summary}).encode("utf-8", "backslashreplace"))
            progress.update(len(chunk))


def _records(text: str, name: str) -> Iterator[Record]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            raise UserError(f"{name}, line {number}: not valid JSON: {error.msg}") from None
        if not isinstance(record, dict) or not isinstance(record.get("document"), str):
            raise UserError(f"{name}, line {number}: expected a record with text under `document`")
        yield record
