"""`copysum import-allennlp`."""

from pathlib import Path
from typing import Annotated

import typer

from copysum.errors import note
from copysum.settings import Language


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
    from copysum.importing import allennlp

    model = allennlp.import_allennlp(archive, model_dir, language, source_words, lowercase)
    case = "lower-cased" if model.vocabulary.lowercase else "cased"
    note(f"Wrote {model_dir}: {model.config.network.attention} attention, {len(model.vocabulary.ids):,} {case} words.")
