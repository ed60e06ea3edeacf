"""A study's folder under results/: what is kept of each experiment, and one report over all of them."""

import filecmp
import json
import os
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from copysum.errors import UserError, note
from copysum.project.dag import PREPARING, group, hashes, locked_stages, stage_names
from copysum.project.joining import Kept, joined
from copysum.project.params import Params, parse_past_params, read_yaml
from copysum.project.study import Plan
from copysum.report.experiments import Experiment
from copysum.storage.files import read_json, write_text

SCORES, INPUTS = "scores.zip", "inputs.json"
REPLACED = Path("data", "replaced")
# All that a report needs, but for the texts that its page quotes.
NUMBERS = ("evalset/info.json", "runs/*/system.json", "runs/*/scores.json", "runs/*/curve.csv")


def pack(root: Path, plan: Plan, clone: Path, out: Path) -> Kept:
    """Write into `out` what is kept of an experiment that has finished in `clone`."""
    # Paths inside the workspace become relative again, so that the params hold on another machine.
    write_text(out / "params.yaml", plan.text.replace(f"{root}{os.sep}", ""))
    for run in plan.runs:
        write_text(out / "metrics" / f"{run}.json", (clone / "metrics" / f"{run}.json").read_text(encoding="utf-8"))
    inputs, data = _inputs(plan, clone), clone / "data"
    with ZipFile(out / SCORES, "w") as archive:
        # Without dates, so that git sees no change where the scores are the same.
        for path in sorted(path for pattern in NUMBERS for path in data.glob(pattern)):
            archive.writestr(ZipInfo(path.relative_to(data).as_posix()), path.read_bytes(), ZIP_DEFLATED)
        archive.writestr(ZipInfo(INPUTS), json.dumps(inputs, indent=2, sort_keys=True), ZIP_DEFLATED)
    return Kept(root, plan, plan.params, inputs, _load(plan, plan.params, data, texts=True), is_new=True)


def _inputs(plan: Plan, clone: Path) -> dict[str, str]:
    """DVC's hash of the code and the data that the runs were made from, by path."""
    names = stage_names((clone / "dvc.yaml").read_bytes(), plan.values)
    # Not download and settle, which depend on where a file lies or on all the code. Later stages have their outputs.
    names = [name for name in names if group(name) in PREPARING]
    names += [stage for run in plan.params.runs() for stage in run.stages]
    stages = locked_stages((clone / "dvc.lock").read_bytes(), names)
    deps = {path: md5 for stage in stages.values() for path, md5 in hashes(stage, "deps").items()}
    return {path: md5 for path, md5 in deps.items() if not path.startswith(("models/", "data/runs"))}


def find_kept(root: Path, name: str, plans: Sequence[Plan]) -> dict[str, Kept]:
    """By label, those of the experiments that results/NAME holds from earlier runs."""
    folders = ((plan, root / "results" / name / plan.label) for plan in plans)
    return {plan.label: _unpack(root, plan, folder) for plan, folder in folders if (folder / SCORES).exists()}


def keep_results(root: Path, name: str, plans: Sequence[Plan], packed: Mapping[str, Kept], staged: Path) -> str:
    """Write results/NAME from the experiments just `packed` into `staged`, and from what it holds of the others.

    Returns the report for the terminal.
    """
    from copysum.report.terminal import terminal_report
    from copysum.report.write import write_report

    results = root / "results" / name
    kept = {**find_kept(root, name, [plan for plan in plans if plan.label not in packed]), **packed}
    sections = write_report(joined(name, plans, kept), plans[0].params.report, staged)
    outdated = [path for label in packed for path in _metrics_of(results / label)]
    _move_in(staged, results, outdated, root / REPLACED / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    return terminal_report(sections, Path(os.path.relpath(results)))


def _move_in(staged: Path, results: Path, outdated: list[Path], shelf: Path) -> None:
    """Nothing is overwritten, as the user may have written or edited any file: what must go moves to the `shelf`."""
    # An experiment counts once it has its scores, so those leave first and come last.
    new = sorted(filter(Path.is_file, staged.rglob("*")), key=lambda path: path.name == SCORES)
    sources = {results / path.relative_to(staged): path for path in new}
    leaving = [
        path
        for path in dict.fromkeys([*reversed(sources), *outdated])
        if path.exists() and not (path in sources and filecmp.cmp(path, sources[path], shallow=False))
    ]
    for path in leaving:
        _move(path, shelf / path.relative_to(results))
    for path, source in sources.items():
        if not path.exists():
            _move(source, path)
    if leaving:
        note(f"The {len(leaving)} file(s) that were replaced in {results} are now in {shelf}")


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def _metrics_of(folder: Path) -> list[Path]:
    """The metrics files of the runs that `folder` has held so far."""
    try:
        with ZipFile(folder / SCORES) as archive:
            runs = [path.parent.name for path in map(Path, archive.namelist()) if path.name == "scores.json"]
    except (FileNotFoundError, BadZipFile):
        return []
    return [folder / "metrics" / f"{run}.json" for run in runs]


def _unpack(root: Path, plan: Plan, folder: Path) -> Kept:
    try:
        params = parse_past_params(read_yaml((folder / "params.yaml").read_bytes()))
        with tempfile.TemporaryDirectory() as scratch, ZipFile(folder / SCORES) as archive:
            archive.extractall(data := Path(scratch))
            inputs = read_json(data / INPUTS) if (data / INPUTS).exists() else {}
            return Kept(root, plan, params, inputs, _load(plan, params, data, texts=False), is_new=False)
    except (UserError, FileNotFoundError, BadZipFile) as error:
        remedy = f"run it again with `--only {plan.label}`, or move the folder away"
        raise UserError(f"{folder} cannot join the report ({error}): {remedy}") from None


def _load(plan: Plan, params: Params, data: Path, texts: bool) -> Experiment:
    runs, values = [run.name for run in params.runs()], params.model_dump(mode="json", exclude_unset=True)
    return Experiment.load(plan.label or plan.name, params.recipe, runs, data / "runs", data / "evalset", texts, values)
