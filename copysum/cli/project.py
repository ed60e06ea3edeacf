"""The commands that work on a workspace."""

import shlex
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from copysum import __version__
from copysum.errors import UserError, note
from copysum.project import workspace

if TYPE_CHECKING:
    from copysum.project.study import Plan


def run() -> None:
    """Run the pipeline as `dvc repro` does, with a few lines on its progress, and print the results.

    \b
    Example:
      copysum run
    """
    from copysum.project.dag import stage_names
    from copysum.project.following import Repro, Screen
    from copysum.project.params import read_yaml

    root = workspace.find(Path())
    values = read_yaml((root / "params.yaml").read_bytes())
    stages = stage_names((root / "dvc.yaml").read_bytes(), values)
    if (root / "data" / "links" / "local.corpus").is_dir():
        # DVC cannot see that a subfolder has been linked into the corpus. This makes `check` look.
        (root / "data" / "links" / "index.json").unlink(missing_ok=True)
    Repro(root / "data" / "logs" / "run.log", Screen()).follow(root, [], {}, stages)
    report = root / "plots" / "report.txt"  # which a workspace of an earlier release does not write
    print("\n" + (report if report.exists() else report.with_name("results.md")).read_text(encoding="utf-8"), end="")


def results() -> None:
    """List the experiments so far, with their main scores and the params in which they differ.

    \b
    Example:
      copysum results
    """
    from copysum.project.history import find_rows, table

    rows = find_rows(workspace.find(Path()))
    print(table(rows) if rows else "Nothing has been scored yet. Run `dvc repro`, `dvc exp run` or a study.")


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
    """Delete the stored frozen vectors, which a run computes again, and the clones that killed studies have left.

    \b
    Examples:
      copysum clean
      copysum clean --unfinished
    """
    from copysum.project.snapshot import SCRATCH, remove_abandoned

    root = workspace.find(Path())
    data = root / "data"
    for folder in [data / "features", data / "resume"] if unfinished else [data / "features"]:
        print(f"{folder}: freed {workspace.clear_cache(folder) / 1e6:,.0f} MB")
    print(f"{root / SCRATCH}: freed {remove_abandoned(root) / 1e6:,.0f} MB")


def study(
    name: Annotated[str | None, typer.Argument(help="A file of studies/, less its .yaml.")] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("-S", "--set-param", metavar="KEY=VALUE", help="A further override.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPERIMENT", help="Run this one, and take the others from results/NAME. Repeatable."),
    ] = None,
    dry: Annotated[bool, typer.Option("--dry", help="Check the params and print them as DVC's commands.")] = False,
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
    from copysum.project.study import choose, list_studies, plan_study

    root = workspace.find(Path())
    if name is None:
        for key, entry in list_studies(root).items():
            print(f"{key:17} {entry.about}")
        return

    if name == best.NAME:
        everything = best.plan_best(root, overrides or [], only or [])
    else:
        everything = plan_study(root, name, overrides or [])
    plans = choose(everything, only or [])
    if dry:
        for plan in plans:
            settings = [word for override in plan.overrides for word in ("-S", override)]
            print(shlex.join(["dvc", "exp", "run", "--temp", "--name", plan.name, *settings]))
        return
    if estimate:
        from copysum.estimate.telling import told
        from copysum.estimate.totals import estimate_plans

        print(*told(estimate_plans(root, plans, jobs), root), sep="\n")
        return
    _run_study(root, name, everything, plans, jobs)


def _run_study(root: Path, name: str, everything: list["Plan"], plans: list["Plan"], jobs: int | None) -> None:
    """Until the last experiment has ended, nothing is written that git would see."""
    from copysum.advice import best
    from copysum.project.jobs import Runner
    from copysum.project.recording import commit_clone, name_experiment
    from copysum.project.results import find_kept, keep_results, pack
    from copysum.project.snapshot import Snapshot
    from copysum.project.study import check_inputs

    with Snapshot.taken(root) as snapshot:
        others = [plan for plan in everything if plan not in plans]
        kept = find_kept(root, name, others)  # fails now, and not after the training
        check_inputs(root, plans)
        runner, staged, packed, commits = Runner(snapshot), snapshot.scratch / "results", {}, []
        for plan, clone in runner.finish(plans, jobs):
            packed[plan.label] = pack(root, plan, clone, staged / plan.label)
            commits.append((plan, commit_clone(snapshot, clone, plan.name)))
        revisions = [(plan, name_experiment(snapshot, commit, plan.name)) for plan, commit in commits]
        # What results/NAME holds of an experiment that has now failed stays there, and out of the report.
        reported = [plan for plan in everything if plan.name not in runner.problems]
        if packed:
            print("\n" + keep_results(root, name, reported, packed, staged))
    if missing := [plan.label for plan in others if plan.label not in kept]:
        note(f"Not run yet, and so not in the report: {', '.join(missing)}")
    for plan, revision in revisions:
        if trained := [run.name for run in plan.params.runs() if run.role == "trained"]:
            print(f"To get a model out: dvc get . models/{trained[0]} --rev {revision}")
    if packed and name == best.NAME:
        print("", *best.answer(root, reported), sep="\n")
    if problems := runner.problems:
        note(f"Not finished: {', '.join(problems)}. What has run is kept, and the same command goes on from there.")
        raise UserError("\n".join(dict.fromkeys(chain(*problems.values()))))
