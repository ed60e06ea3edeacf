"""`copysum init`."""

import shlex
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from copysum.cli.convert import DocumentOption, EncodingOption, IdOption, ListsOption, SplitOption, SummaryOption
from copysum.project import workspace


def init(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    corpus: Annotated[Path | None, typer.Option(help="Your pairs: a file, a folder or an archive.")] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Such as es. By default it is told from the text.")
    ] = None,
    document: DocumentOption = None,
    summary: SummaryOption = None,
    id_column: IdOption = None,
    encoding: EncodingOption = None,
    lists: ListsOption = None,
    train: SplitOption = None,
    validation: SplitOption = None,
    test: SplitOption = None,
) -> None:
    """Make a git and DVC workspace with its own copy of the pipeline. With --corpus, fit its params to your data.

    \b
    Examples:
      copysum init my-study && cd my-study && dvc repro
      copysum init my-study --corpus tickets.csv --document Report --summary Subject
    """
    keys: dict[str, object] = {"language": language, "encoding": encoding, "lists": lists}
    given = {key: value for key, value in keys.items() if value is not None}
    columns = {"document": document, "summary": summary, "id": id_column}
    files = {"train": train, "validation": validation, "test": test}
    given |= {key: names for key, names in (("columns", columns), ("split_files", files)) if any(names.values())}
    ready = f"The workspace is ready. Next: cd {shlex.quote(str(folder))} && dvc repro"
    if corpus is None:
        if given:
            raise typer.BadParameter("the other options describe a corpus, so name one", param_hint="--corpus")
        workspace.create(folder)
        print(ready)
        return

    from copysum.advice.start import start

    found, choice = start(folder, corpus.expanduser(), given)
    _show(f"Found in {corpus}", found)
    _show("Chosen, and written to params.yaml", choice.reasons)
    reading = {"--document": document, "--id": id_column, "--encoding": encoding}
    options = "".join(f" {flag} {shlex.quote(value)}" for flag, value in reading.items() if value)
    print(f"{ready}\nThen: copysum summarize models/{choice.run} FILE{options}")


def _show(heading: str, lines: Iterable[str]) -> None:
    wrapper = textwrap.TextWrapper(100, "  ", "    ", break_long_words=False, break_on_hyphens=False)
    print(heading, *map(wrapper.fill, lines), "", sep="\n")
