"""A study's folder under results/: what is kept of each experiment, and one report over all of them."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from copysum.errors import UserError
from copysum.project.params import CATALOGUES, Params, parse_params, read_yaml
from copysum.project.study import Plan
from copysum.report.experiments import Experiment
from copysum.storage.files import atomic_files, write_text

SCORES = "scores.zip"
# All that a report needs, but for the texts that its page quotes.
NUMBERS = ("evalset/info.json", "runs/*/system.json", "runs/*/scores.json", "runs/*/curve.csv")


def find_kept(root: Path, name: str, plans: Sequence[Plan]) -> dict[str, Experiment]:
    """By label, those of the experiments that results/NAME holds from earlier runs with the same settings."""
    folders = ((plan, root / "results" / name / plan.label) for plan in plans)
    return {plan.label: _read_kept(plan, folder) for plan, folder in folders if (folder / SCORES).exists()}


def keep_results(root: Path, name: str, plans: Sequence[Plan], finished: Sequence[Plan]) -> Path:
    """Write results/NAME from the experiments that have just `finished`, and from what it holds of the others."""
    from copysum.report.write import write_report

    results = root / "results" / name
    found = find_kept(root, name, [plan for plan in plans if plan not in finished])
    with atomic_files(results) as out:
        found |= {plan.label: _keep(root, plan, out / plan.label) for plan in finished}
        experiments = [found[plan.label] for plan in plans if plan.label in found]
        if plans[0].params.studies[name].merge:
            experiments = [Experiment.merged(name, experiments)]
        write_report(experiments, plans[0].params.report, out)
        for plan in finished:
            _drop_old_metrics(results / plan.label)
    return results


def _keep(root: Path, plan: Plan, out: Path) -> Experiment:
    from dvc.api import DVCFileSystem

    files = DVCFileSystem(str(root), rev=plan.name)
    # Paths inside the workspace become relative again, so that the params hold in another clone.
    write_text(out / "params.yaml", files.read_text("/params.yaml", "utf-8").replace(f"{root.resolve()}{os.sep}", ""))
    with tempfile.TemporaryDirectory(dir=root / ".dvc" / "tmp") as scratch, ZipFile(out / SCORES, "w") as archive:
        fetched = Path(scratch)
        files.get("/data/evalset", str(fetched / "evalset"), recursive=True)
        for run in plan.runs:
            files.get(f"/data/runs/{run}", str(fetched / "runs" / run), recursive=True)
            write_text(out / "metrics" / f"{run}.json", files.read_text(f"/metrics/{run}.json", "utf-8"))
        for path in sorted(path for pattern in NUMBERS for path in fetched.glob(pattern)):
            # Without a date, so that git sees no change where the scores are the same.
            archive.writestr(ZipInfo(path.relative_to(fetched).as_posix()), path.read_bytes(), ZIP_DEFLATED)
        return plan.load(fetched, texts=True)


def _drop_old_metrics(folder: Path) -> None:
    """Remove the metrics of the runs that `folder` held so far, and nothing that the user has put there."""
    with suppress(FileNotFoundError, BadZipFile), ZipFile(folder / SCORES) as archive:
        for path in map(Path, archive.namelist()):
            if path.name == "scores.json":
                (folder / "metrics" / f"{path.parent.name}.json").unlink(missing_ok=True)


def _read_kept(plan: Plan, folder: Path) -> Experiment:
    remedy = f"run it again with `--only {plan.label}`, or delete the folder"
    try:
        then, now = _in_use(parse_params(read_yaml((folder / "params.yaml").read_bytes()))), _in_use(plan.params)
        if changed := [key for key in now if then[key] != now[key]]:
            raise UserError(f"it was run with other settings of `{changed[0]}`")
        with tempfile.TemporaryDirectory() as scratch, ZipFile(folder / SCORES) as archive:
            archive.extractall(scratch)
            return plan.load(Path(scratch), texts=False)
    except (UserError, FileNotFoundError, BadZipFile) as error:
        raise UserError(f"{folder} cannot join the report ({error}): {remedy}") from None


def _in_use(params: Params) -> dict[str, object]:
    """The settings that decide an experiment's runs, without the rest of the catalogue or a machine's paths."""
    keys = {"corpus", "recipe", "matrix", "systems", "baselines", "references", "pick", "evaluate"}
    return params.model_dump(include=keys) | {catalogue: params.chosen(catalogue) for catalogue in CATALOGUES}
