"""A study's folder under results/: what is kept of each experiment, and one report over all of them."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from copysum.errors import UserError
from copysum.project import exps
from copysum.project.local import path_keys
from copysum.project.params import CATALOGUES, Params, parse_past_params, read_yaml
from copysum.project.study import Plan
from copysum.report.experiments import Experiment
from copysum.storage.files import atomic_files, write_text

SCORES = "scores.zip"
# All that a report needs, but for the texts that its page quotes.
NUMBERS = ("evalset/info.json", "runs/*/system.json", "runs/*/scores.json", "runs/*/curve.csv")


def find_kept(root: Path, name: str, plans: Sequence[Plan]) -> dict[str, Experiment]:
    """By label, those of the experiments that results/NAME holds from earlier runs with the same settings."""
    folders = ((plan, root / "results" / name / plan.label) for plan in plans)
    return {plan.label: _read_kept(root, plan, folder) for plan, folder in folders if (folder / SCORES).exists()}


def keep_results(root: Path, name: str, plans: Sequence[Plan], finished: Sequence[Plan]) -> Path:
    """Write results/NAME from the experiments that have just `finished`, and from what it holds of the others."""
    from copysum.report.write import write_report

    results = root / "results" / name
    found = find_kept(root, name, [plan for plan in plans if plan not in finished])
    with atomic_files(results) as out:
        found |= {plan.label: _keep(root, plan, out / plan.label) for plan in finished}
        _check_articles(results, plans, finished, found)
        experiments = [found[plan.label] for plan in plans if plan.label in found]
        if plans[0].params.studies[name].merge:
            experiments = [Experiment.merged(name, experiments)]
        write_report(experiments, plans[0].params.report, out)
        for plan in finished:
            _drop_old_metrics(results / plan.label)
    return results


def _keep(root: Path, plan: Plan, out: Path) -> Experiment:
    from dvc.api import DVCFileSystem

    files = DVCFileSystem(str(root), rev=exps.commit_of(root, plan.name))
    # Paths inside the workspace become relative again, so that the params hold in another clone.
    write_text(out / "params.yaml", files.read_text("/params.yaml", "utf-8").replace(f"{root.resolve()}{os.sep}", ""))
    with exps.scratch_folder(root) as scratch, ZipFile(out / SCORES, "w") as archive:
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


def _read_kept(root: Path, plan: Plan, folder: Path) -> Experiment:
    remedy = f"run it again with `--only {plan.label}`, or delete the folder"
    try:
        past = parse_past_params(read_yaml((folder / "params.yaml").read_bytes()))
        then, now = _in_use(root, past), _in_use(root, plan.params)
        if changed := [key for key in now if then[key] != now[key]]:
            raise UserError(f"it was run with other settings of `{changed[0]}`")
        with tempfile.TemporaryDirectory() as scratch, ZipFile(folder / SCORES) as archive:
            archive.extractall(scratch)
            return plan.load(Path(scratch), texts=False)
    except (UserError, FileNotFoundError, BadZipFile) as error:
        raise UserError(f"{folder} cannot join the report ({error}): {remedy}") from None


def _in_use(root: Path, params: Params) -> dict[str, object]:
    """The settings that decide an experiment's runs, without the rest of the catalogue or the paths under `local`."""
    values = params.model_dump(exclude={"local", "features_gb", "report", "studies"})
    for _, section, key in path_keys(values):
        section[key] = os.path.normpath(section[key]).removeprefix(f"{root.resolve()}{os.sep}")
    for catalogue in CATALOGUES:
        values[catalogue] = [values[catalogue][name] for name in params.chosen_names(catalogue)]
    return values | {"distributed": params.distributed.processes * params.distributed.machines}


def _check_articles(
    results: Path, plans: Sequence[Plan], finished: Sequence[Plan], found: dict[str, Experiment]
) -> None:
    """A corpus may have moved since an experiment was kept, but it must not have changed."""

    def source(plan: Plan) -> list[object]:
        return [plan.params.local.corpus, plan.params.corpus, plan.params.chosen("corpora"), plan.params.evaluate]

    kept = [plan for plan in plans if plan.label in found and plan not in finished]
    for old, new in product(kept, finished):
        if source(old) == source(new) and found[old.label].evalset != found[new.label].evalset:
            problem = f"{results / old.label} was scored on other articles than {new.label}, so the corpus has changed"
            raise UserError(f"{problem}: add `--only {old.label}` to run it again, or delete the folder")
