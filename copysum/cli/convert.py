"""`copysum convert`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer


def convert(
    path: Annotated[Path, typer.Argument(help="A corpus: a file, a folder or an archive.")],
    document: Annotated[str | None, typer.Option(help="The column that holds the documents.")] = None,
    summary: Annotated[str | None, typer.Option(help="The column that holds the summaries.")] = None,
    id_column: Annotated[str | None, typer.Option("--id", help="The column that holds the ids.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many pairs of each split.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Mend text that went through the wrong encoding.")] = False,
) -> None:
    """Print a corpus as the pipeline would read it: JSON Lines with id, document and summary.

    Counts, and what was left out, go to standard error.

    \b
    Examples:
      copysum convert news.csv --limit 3
      copysum convert reports.xlsx --document Body --summary Teaser > reports.jsonl
      copysum convert cnn_stories.tgz > cnn.jsonl
    """
    from tqdm import tqdm

    from copysum.corpus.reading import Tally, read_corpus
    from copysum.corpus.settings import Columns, CorpusSettings
    from copysum.corpus.sources import find_sources
    from copysum.errors import note
    from copysum.files import json_line

    columns = Columns(document=document, summary=summary, id=id_column)
    settings, tally = CorpusSettings(columns=columns, limit=limit, repair=repair), Tally()
    with tempfile.TemporaryDirectory() as scratch:
        records = read_corpus(find_sources(path, Path(scratch)), settings, tally)
        for _, record in tqdm(records, "read", unit=" pairs", delay=2, disable=sys.stdout.isatty() or None):
            sys.stdout.buffer.write(json_line(record).encode())  # UTF-8 whatever the terminal's encoding
    sys.stdout.flush()
    for line in tally.lines():
        note(line)
