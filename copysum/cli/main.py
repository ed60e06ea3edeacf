"""The `copysum` command: exit code 0 for success, 1 for bad input, 2 for bad usage."""

from typing import Annotated

import typer

from copysum import __version__
from copysum.cli.convert import convert, import_allennlp
from copysum.cli.project import clean, init, study
from copysum.cli.score import compare, score
from copysum.cli.summarize import summarize
from copysum.errors import exit_on_user_error

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (init, study, summarize, score, compare, convert, import_allennlp, clean):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"copysum {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train CopyNet summarizers over pretrained embeddings, compare them, and use them.

    \b
    Example:
      copysum init my-study && cd my-study && dvc repro
      copysum summarize models/mini-bilstm-plain-1 article.txt
    """


def main() -> None:
    with exit_on_user_error():
        app(prog_name="copysum")
