"""`copysum summarize`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from copysum.cli.convert import EncodingOption
from copysum.errors import UserError
from copysum.storage.files import json_line

RECORDS_AT_A_TIME = 256


def summarize(
    model: Annotated[Path, typer.Argument(help="A model folder, such as models/mini-bilstm-plain-1.")],
    file: Annotated[Path | None, typer.Argument(help="The text. Standard input by default.")] = None,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Read records with `document`; write them with `prediction` added.")
    ] = False,
    encoding: EncodingOption = None,
) -> None:
    """Summarize raw text with a trained model.

    \b
    Examples:
      copysum summarize models/mini-bilstm-plain-1 article.txt
      copysum convert articles.csv | copysum summarize models/mini-bilstm-plain-1 --jsonl
    """
    from tqdm import tqdm

    from copysum.corpus.encodings import decode_pieces
    from copysum.corpus.records import json_values
    from copysum.corpus.sources import Source

    if not model.is_dir():
        raise UserError(f"{model} is not a folder")
    source = Source.at(file or Path("-"), encoding)
    records = []
    for where, record in json_values(source) if jsonl else ():
        if not isinstance(record, dict) or not isinstance(record.get("document"), str):
            raise UserError(f"{where}: expected a record with text under `document`")
        records.append(record)
    if not jsonl:
        with source.open() as opened:
            text = "".join(decode_pieces(opened, source.name, encoding))
    if not (records if jsonl else text.strip()):
        raise UserError(f"{source.name} holds no text")

    from copysum.summarizer import Summarizer

    summarizer = Summarizer.load(model)
    if not jsonl:
        print(summarizer.summarize(text))
    waiting = iter(tqdm(records, unit="article", delay=2, disable=None))
    while chunk := list(islice(waiting, RECORDS_AT_A_TIME)):
        for record, summary in zip(chunk, summarizer.summarize([item["document"] for item in chunk]), strict=True):
            sys.stdout.buffer.write(json_line(record | {"prediction": summary}).encode("utf-8", "backslashreplace"))
