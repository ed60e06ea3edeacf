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
    dry: Annotated[bool, typer.Option("--dry", help="Check the params and print the commands; run nothing.")] = False,
) -> None:
    """Run a study and keep its results in results/NAME. Without a name, list the studies.

    \b
    Examples:
      copysum study
      copysum study table-6-8 -S 'matrix.dataset=[mini]' -S evaluate.size=500
    """
    from copysum import workspace
    from copysum.study import check_inputs, keep_results, list_studies, plan_study, run_experiment

    root = workspace.find(Path())
    if name is None:
        for key, entry in list_studies(root).items():
            print(f"{key:14} {entry.about}")
        return

    plans = plan_study(root, name, overrides or [])
    if dry:
        for plan in plans:
            print(shlex.join(["dvc", *plan.arguments(plan.name)]))
        return
    check_inputs(root, plans)
    workspace.prepare_git(root)
    for plan in plans:
        run_experiment(root, plan)
    results = keep_results(root, name, plans)
    print((results / "results.md").read_text(encoding="utf-8"))
    print(f"Tables, figures and report.html are in {results}")
    for plan in plans:
        if all(axis for _, axis in plan.params.matrix):
            trained = next(run for run in plan.runs if run.count("-") == 3)
            print(f"To get a model out: dvc get . models/{trained} --rev {plan.name}")
