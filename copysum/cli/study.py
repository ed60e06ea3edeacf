"""`copysum study`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def study(
    name: Annotated[str | None, typer.Argument(help="A key of `studies` in params.yaml.")] = None,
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
    from copysum import workspace
    from copysum.errors import note
    from copysum.study import check_inputs, choose, list_studies, plan_study, run_experiment
    from copysum.study_results import find_kept, keep_results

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
        if all(axis for _, axis in plan.params.matrix):
            trained = next(run for run in plan.runs if run.count("-") == 3)
            print(f"To get a model out: dvc get . models/{trained} --rev {plan.name}")
