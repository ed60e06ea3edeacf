"""The commands that work on a workspace."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from copysum import __version__
from copysum.errors import UserError, note
from copysum.project import workspace


def run() -> None:
    """Run the pipeline as `dvc repro` does, with one line for each stage, and print the table of results.

    \b
    Example:
      copysum run
    """
    from copysum.project.following import Screen, follow, stage_names
    from copysum.project.params import read_yaml

    root = workspace.find(Path())
    follow(root, ["repro"], stage_names(root, read_yaml((root / "params.yaml").read_bytes())), "run", Screen())
    print("\n" + (root / "plots" / "results.md").read_text(encoding="utf-8"))
    print(f"Tables, figures and report.html are in {root / 'plots'}")


def upgrade(
    force: Annotated[bool, typer.Option("--force", help="Replace code that you have edited, and keep a copy.")] = False,
) -> None:
    """Bring a workspace up to the installed copysum. Your params, comments and results stay.

    \b
    Example:
      copysum upgrade
    """
    from copysum.project.upgrade import upgrade

    if not (changes := upgrade(workspace.find(Path()), force)):
        print(f"The workspace is up to date with copysum {__version__}.")
        return
    print(*changes, sep="\n")
    print(f"The workspace now has copysum {__version__}. See the changes with `git diff HEAD`, and commit them.")
    print("Your models and results are as they were. The next run repeats the stages whose code has changed.")


def clean(
    unfinished: Annotated[bool, typer.Option("--unfinished", help="Also delete stopped runs' checkpoints.")] = False,
) -> None:
    """Delete the stored frozen vectors, which a run computes again, and what interrupted experiments have left.

    \b
    Examples:
      copysum clean
      copysum clean --unfinished
    """
    from copysum.project.exps import COPIES, remove_copies

    root = workspace.find(Path())
    data = root / "data"
    for folder in [data / "features", data / "resume"] if unfinished else [data / "features"]:
        print(f"{folder}: freed {workspace.clear_cache(folder) / 1e6:,.0f} MB")
    print(f"{root / COPIES}: freed {remove_copies(root) / 1e6:,.0f} MB")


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
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", min=1, help="Runs at a time. By default, what suits this machine.")
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Time a few steps, and say what the study would take; run nothing.")
    ] = False,
) -> None:
    """Run a study and keep its results in results/NAME. Without a name, list the studies.

    \b
    Examples:
      copysum study
      copysum study table-6-8 -S 'matrix.dataset=[mini]' -S evaluate.size=500
      copysum study table-6-4 --only large
      copysum study pretraining --jobs 4
      copysum study best --estimate
    """
    from copysum.advice import best
    from copysum.project.exps import shown_name
    from copysum.project.jobs import run_plans
    from copysum.project.results import find_kept, keep_results
    from copysum.project.study import check_inputs, choose, list_studies, plan_study
    from copysum.report.experiments import run_names

    root = workspace.find(Path())
    if name is None:
        for key, entry in list_studies(root).items():
            print(f"{key:14} {entry.about}")
        return

    if name == best.NAME:
        everything = best.plan_best(root, overrides or [], only or [])
    else:
        everything = plan_study(root, name, overrides or [])
    plans = choose(everything, only or [])
    if dry:
        for plan in plans:
            print(shlex.join(["dvc", *plan.arguments(plan.name)]))
        return
    if estimate:
        from copysum.estimate.study import estimate_plans
        from copysum.estimate.telling import told

        print(*told(estimate_plans(root, plans, jobs), root), sep="\n")
        return
    others = [plan for plan in everything if plan not in plans]
    kept = find_kept(root, name, others)  # fails now, and not after the training
    check_inputs(root, plans)
    workspace.prepare_git(root)
    if added := workspace.track_new_code(root):
        note(f"Added to git's index, so that the experiments have them: {', '.join(added)}")
    problems = run_plans(root, plans, jobs)
    if finished := [plan for plan in plans if plan.name not in problems]:
        # What results/NAME holds of an experiment that has now failed stays there, and out of the report.
        results = keep_results(root, name, [plan for plan in everything if plan.name not in problems], finished)
        print("\n" + (results / "results.md").read_text(encoding="utf-8"))
        print(f"Tables, figures and report.html are in {results}")
    if missing := [plan.label for plan in others if plan.label not in kept]:
        note(f"Not run yet, and so not in the report: {', '.join(missing)}")
    for plan in finished:
        for trained in run_names(dict(plan.params.matrix), [], [], plan.params.systems)[:1]:
            print(f"To get a model out: dvc get . models/{trained} --rev {shown_name(root, plan.name)}")
    if finished and name == best.NAME:
        print("", *best.answer(root, [plan for plan in everything if plan.name not in problems]), sep="\n")
    if problems:
        note(f"Not finished: {', '.join(problems)}. What has run is kept, and the same command goes on from there.")
        raise UserError("\n".join(dict.fromkeys(problems.values())))
