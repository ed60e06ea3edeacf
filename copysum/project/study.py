"""Studies: named sets of overrides, run as DVC experiments."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from copysum.errors import UserError, note
from copysum.hub.finding import check_hub_model
from copysum.project import workspace
from copysum.project.params import Params, Study, as_typed, idle_changes, parse_params, read_yaml
from copysum.report.experiments import Experiment, run_names
from copysum.settings import UNSET, parse
from copysum.storage.downloads import Download, check_reachable


@dataclass(frozen=True)
class Plan:
    """One experiment of a study."""

    label: str  # empty if the study has only this one
    name: str  # DVC's name for it
    overrides: list[str]
    params: Params

    @property
    def runs(self) -> list[str]:
        return run_names(dict(self.params.matrix), self.params.baselines, self.params.references, self.params.systems)

    def load(self, data: Path, texts: bool) -> Experiment:
        label = self.label or self.name
        return Experiment.load(label, self.params.recipe, self.runs, data / "runs", data / "evalset", texts)

    def arguments(self, name: str) -> list[str]:
        settings = [word for override in self.overrides for word in ("-S", override)]
        return ["exp", "run", "--temp", "--name", name, *settings]


def list_studies(root: Path) -> dict[str, Study]:
    """Those of studies/ and of params.yaml. A file whose name starts with `_` is only there to be extended."""
    files = {path.stem: f"studies/{path.name}" for path in sorted(root.glob("studies/[!.]*.yaml"))}
    found = {name: parse(Study, read_yaml((root / file).read_bytes(), file), file) for name, file in files.items()}
    found |= parse(dict[str, Study], read_yaml((root / "params.yaml").read_bytes()).get("studies", {}), "params.yaml")

    def settings(name: str, *heirs: str) -> list[str]:
        if name not in found or name in heirs:
            raise UserError(f"study {heirs[0]} extends {name}, which {'extends it' if name in heirs else 'is missing'}")
        return (settings(base, name, *heirs) if (base := found[name].extends) else []) + found[name].set

    return {name: found[name].model_copy(update={"set": settings(name)}) for name in found if name[0] != "_"}


def plan_study(root: Path, name: str, extra: Sequence[str] = ()) -> list[Plan]:
    """The study's experiments, each validated, with the `extra` overrides applied last."""
    studies = list_studies(root)
    if name not in studies:
        raise UserError(f"there is no study {name!r}; there are: {', '.join(studies)}")
    study, plans = studies[name], []
    for label, own in (study.experiments or {"": []}).items():
        overrides = [*study.set, *own, *extra]
        values = _apply(root, overrides)
        if paths := _absolute_paths(root, values, extra):
            values = _apply(root, overrides := overrides + paths)
        params = parse_params(values | {"studies": {name: dict(study) | values.get("studies", {}).get(name, {})}})
        for warning in idle_changes((root / "params.yaml").read_bytes(), values):
            note(f"warning: {warning}")
        plans.append(Plan(label, f"{name}-{label}" if label else name, overrides, params))
    if plans[0].params.studies[name].merge:
        _check_mergeable(name, plans)
    return plans


def choose(plans: Sequence[Plan], labels: Sequence[str]) -> list[Plan]:
    """The experiments with these labels, or all if none is named."""
    known = [plan.label for plan in plans if plan.label]
    for label in labels:
        if label not in known:
            raise UserError(f"--only {label}: the study has no such experiment; it has: {', '.join(known) or 'none'}")
    return [plan for plan in plans if plan.label in labels or not labels]


def check_inputs(root: Path, plans: Sequence[Plan]) -> None:
    """Fail now, and not after days of training, if a download or a hub model cannot be had."""
    downloads: list[Download] = []
    entries: list[Any] = []
    for params in (plan.params for plan in plans):
        local = params.local.given()
        downloads += params.corpora[params.corpus].downloads()
        entries += params.chosen("models") + params.chosen("methods")
        for vectors, contextual in ((entry.vectors, entry.contextual) for entry in params.chosen("embeddings")):
            if vectors and vectors.download and "vectors" not in local:
                downloads.append(vectors.download)
            if contextual and contextual.elmo and "elmo" not in local:
                downloads += [contextual.elmo.weights, contextual.elmo.options]
            entries.append(contextual)
    for download in dict.fromkeys(downloads):
        check_reachable(download, root / "data" / "downloads")
    for model in {(entry.model, getattr(entry, "revision", None)) for entry in entries if getattr(entry, "model", "")}:
        check_hub_model(*model)


def run_experiment(root: Path, plan: Plan) -> None:
    """An earlier experiment of the same name is replaced, but only once this one has succeeded."""
    taken = workspace.dvc(root, "exp", "list", "--all-commits", "--name-only").split()
    name = f"{plan.name}-again" if plan.name in taken else plan.name
    if name in taken:
        workspace.dvc(root, "exp", "remove", name)
    note(shlex.join(["dvc", *plan.arguments(name)]))
    workspace.dvc(root, *plan.arguments(name), show=True)
    if name != plan.name:
        workspace.dvc(root, "exp", "remove", plan.name)
        workspace.dvc(root, "exp", "rename", name, plan.name)


def _check_mergeable(name: str, plans: Sequence[Plan]) -> None:
    """Merged runs are compared as if only their names told them apart."""
    first, free = plans[0], ("matrix", "systems", "baselines", "references")
    for plan in plans[1:]:
        if keys := [key for key, value in plan.params if key not in free and value != getattr(first.params, key)]:
            problem = f"study {name} has `merge`, but {first.label} and {plan.label} differ in `{keys[0]}`"
            raise UserError(f"{problem}: merged experiments may differ only in {', '.join(free)}")


def _apply(root: Path, overrides: list[str]) -> dict:
    """The params as DVC will see them. DVC's own function does it, so that the two cannot disagree."""
    from dvc.exceptions import InvalidArgumentError
    from dvc.utils.hydra import apply_overrides, to_hydra_overrides
    from hydra.errors import HydraException

    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copy(root / "params.yaml", scratch))
        try:
            for override in to_hydra_overrides(overrides):
                if override.is_sweep_override():
                    raise UserError(f"-S {override.input_line}: a study takes one value; write a list as [a,b]")
            apply_overrides(copy, overrides)
        except (InvalidArgumentError, HydraException) as error:
            raise UserError(f"bad override: {str(error.__cause__ or error).splitlines()[0]}") from None
        return read_yaml(copy.read_bytes())


def _absolute_paths(root: Path, values: dict, typed: Sequence[str]) -> list[str]:
    """Overrides for relative local paths, which a temporary experiment would look for in its own folder."""
    overrides = []
    for key, value in values.get("local", {}).items():
        if isinstance(value, str) and value != UNSET and not Path(value).is_absolute():
            base = Path.cwd() if any(override.startswith(f"local.{key}=") for override in typed) else root
            overrides.append(f"local.{key}={as_typed((base / Path(value).expanduser()).resolve())}")
    return overrides
