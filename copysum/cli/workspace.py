"""`copysum init` and `copysum clean`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from copysum import workspace


def init(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Make a git and DVC workspace with its own copy of the pipeline.

    \b
    Example:
      copysum init my-study && cd my-study && dvc repro
    """
    workspace.create(folder)
    print(f"The workspace is ready. Next: cd {shlex.quote(str(folder))} && dvc repro")


def clean(
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Also delete interrupted runs' checkpoints.")
    ] = False,
) -> None:
    """Delete the stored frozen vectors. A run that needs them computes them again.

    \b
    Examples:
      copysum clean
      copysum clean --unfinished
    """
    data = workspace.find(Path()) / "data"
    for folder in [data / "features", data / "resume"] if unfinished else [data / "features"]:
        print(f"{folder}: freed {workspace.clear_cache(folder) / 1e6:,.0f} MB")
