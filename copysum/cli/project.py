"""The commands that work on a workspace."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from copysum.errors import note
from copysum.project import workspace


def init(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Make a git and DVC workspace with its own copy of the pipeline.

    \b
    Example:
      copysum init my-study && cd my-study && dvc repro
    """
    workspace.create(folder)
    print(f"The workspace is ready. Next: cd {shlex.quote(str(folder))} && dvc repro")


def clean(
    unfinished: Annotated[bool, typer.Option("--unfinished", help="Also delete stopped runs' checkpoints.")] = False,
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


def study(
    name: Annotated[str | None, typer.Argument(help="A file of studies/, less its .yaml.")] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("-S", "--set-param", metavar="KEY=VALUE", help="A further override.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPERIMENT", help="Run this one, and take the others from results/NAME. Repeatable."),
    ] = None,
    dry: Annotated[bool, typer.Option("--dry", help="Check the params and print the commands; run nothing.")] = False,
) -> None:
    """Run a study and keep its results in results/NAME. Without a name, list the studies.

    \b
    Examples:
      copysum study
      copysum study table-6-8 -S 'matrix.dataset=[mini]' -S evaluate.size=500
      copysum study table-6-4 --only large
    """
    from copysum.project.results import find_kept, keep_results
    from copysum.project.study import check_inputs, choose, list_studies, plan_study, run_experiment
    from copysum.report.experiments import run_names

    root = workspace.find(Path())
    if name is None:
        for key, entry in list_studies(root).items():
            print(f"{key:14} {entry.about}")
        return

    everything = plan_study(root, name, overrides or [])
    plans = choose(everything, only or [])
    if dry:
        for plan in plans:
            print(shlex.join(["dvc", *plan.arguments(plan.name)]))
        return
    others = [plan for plan in everything if plan not in plans]
    kept = find_kept(root, name, others)  # fails now, and not after the training
    check_inputs(root, plans)
    workspace.prepare_git(root)
    for plan in plans:
        run_experiment(root, plan)
    results = keep_results(root, name, everything, plans)
    print((results / "results.md").read_text(encoding="utf-8"))
    print(f"Tables, figures and report.html are in {results}")
    if missing := [plan.label for plan in others if plan.label not in kept]:
        note(f"Not run yet, and so not in the report: {', '.join(missing)}")
    for plan in plans:
        for trained in run_names(dict(plan.params.matrix), [], [], plan.params.systems)[:1]:
            print(f"To get a model out: dvc get . models/{trained} --rev {plan.name}")
