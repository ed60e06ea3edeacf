"""`copysum convert` and `copysum import-allennlp`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.errors import note
from copysum.progress import Progress
from copysum.settings import Language, parse
from copysum.storage.files import json_line

DocumentOption = Annotated[str | None, typer.Option(help="The column or dotted key that holds the documents.")]
SummaryOption = Annotated[str | None, typer.Option(help="The column or dotted key that holds the summaries.")]
IdOption = Annotated[str | None, typer.Option("--id", help="The column or dotted key that holds the ids.")]
SplitOption = Annotated[str | None, typer.Option(metavar="NAME", help="This split's file, or a pattern with *.")]
ListsOption = Annotated[
    str | None, typer.Option(metavar="sentences|alternatives", help="What a list of summaries holds.")
]
EncodingOption = Annotated[str | None, typer.Option(help="Of text that is not UTF-8, UTF-16 or Windows-1252.")]


def convert(
    path: Annotated[Path, typer.Argument(help="A corpus: a file, a folder or an archive.")],
    document: DocumentOption = None,
    summary: SummaryOption = None,
    id_column: IdOption = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many pairs of each split.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Mend text that went through the wrong encoding.")] = False,
    encoding: EncodingOption = None,
    lists: ListsOption = None,
    train: SplitOption = None,
    validation: SplitOption = None,
    test: SplitOption = None,
) -> None:
    """Print a corpus as the pipeline would read it: JSON Lines with id, document, summary and any references.

    Counts, and what was left out, go to standard error.

    \b
    Examples:
      copysum convert news.csv --limit 3
      copysum convert reports.xlsx --document Body --summary Teaser > reports.jsonl
      copysum convert papers.jsonl --document paper.body --summary labels.0.text > pairs.jsonl
      copysum convert cnn_stories.tgz > cnn.jsonl
    """
    columns = {"document": document, "summary": summary, "id": id_column}
    files = {"train": train, "validation": validation, "test": test}
    given = {"columns": columns, "limit": limit, "repair": repair, "encoding": encoding, "lists": lists}
    settings, tally = parse(CorpusSettings, given | {"split_files": files}, "convert"), Tally()
    records = read_corpus(settings, path, Path(), tally, watched=False)
    for _, record in Progress(records, "read", unit=" pairs", disable=sys.stdout.isatty()):
        sys.stdout.buffer.write(json_line(record).encode())  # UTF-8 whatever the terminal's encoding
    sys.stdout.flush()
    for line in tally.lines():
        note(line)


def import_allennlp(
    archive: Annotated[Path, typer.Argument(help="The model.tar.gz that `allennlp train` wrote.")],
    model_dir: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    language: Annotated[Language, typer.Option(help="How raw text is split into words and sentences.")] = "en",
    source_words: Annotated[int, typer.Option(min=1, help="Clip articles to this many words, as in training.")] = 400,
    lowercase: Annotated[
        bool | None,
        typer.Option(
            "--lowercase/--keep-case", help="Default: lower-case if the vocabulary has no capitals.", show_default=False
        ),
    ] = None,
) -> None:
    """Convert a CopyNet that AllenNLP trained into a model folder. AllenNLP is not needed.

    It must have word vectors, a one-layer biLSTM, and linear, additive or bilinear attention.

    Examples:

        copysum import-allennlp model.tar.gz models/imported

        copysum import-allennlp data/runs/mini-allennlp/model.tar.gz models/imported --source-words 60
    """
    from copysum.systems.allennlp import importing as allennlp

    model = allennlp.import_allennlp(archive, model_dir, language, source_words, lowercase)
    case = "lower-cased" if model.vocabulary.lowercase else "cased"
    note(f"Wrote {model_dir}: {model.config.network.attention} attention, {len(model.vocabulary.ids):,} {case} words.")
