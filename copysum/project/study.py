"""Studies: named sets of overrides, run as DVC experiments."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from copysum.errors import UserError, note
from copysum.hub.finding import check_hub_model
from copysum.project import workspace
from copysum.project.params import Params, Study, idle_changes, parse_params, read_yaml
from copysum.report.experiments import run_names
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
        return run_names(
            self.params.matrix.model_dump(), self.params.baselines, self.params.references, self.params.systems
        )

    def arguments(self, name: str) -> list[str]:
        settings = [word for override in self.overrides for word in ("-S", override)]
        return ["exp", "run", "--temp", "--name", name, *settings]


def list_studies(root: Path) -> dict[str, Study]:
    return parse(dict[str, Study], read_yaml((root / "params.yaml").read_bytes()).get("studies", {}), "params.yaml")


def plan_study(root: Path, name: str, extra: Sequence[str] = ()) -> list[Plan]:
    """The study's experiments, each validated, with the `extra` overrides applied last."""
    studies = list_studies(root)
    if name not in studies:
        raise UserError(f"there is no study {name!r}; there are: {', '.join(studies)}")
    study, plans = studies[name], []
    for label, own in (study.experiments or {"": []}).items():
        overrides = [*study.set, *own, *extra]
        overrides += _absolute_paths(root, _apply(root, overrides), extra)
        values = _apply(root, overrides)
        params = parse_params(values)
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
    models: list[tuple[str, str | None]] = []
    for params in (plan.params for plan in plans):
        local = params.local.given()
        downloads += params.corpora[params.corpus].downloads()
        for embedding in (params.embeddings[name] for name in params.matrix.embedding):
            vectors, contextual = embedding.vectors, embedding.contextual
            if vectors and vectors.download and "vectors" not in local:
                downloads.append(vectors.download)
            if contextual and contextual.elmo and "elmo" not in local:
                downloads += [contextual.elmo.weights, contextual.elmo.options]
            if contextual and contextual.model:
                models.append((contextual.model, contextual.revision))
        methods = [params.methods[name].model_dump() for name in params.baselines]
        models += [(method["model"], method.get("revision")) for method in methods if "model" in method]
    for download in dict.fromkeys(downloads):
        check_reachable(download, root / "data" / "downloads")
    for model in dict.fromkeys(models):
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
    first = dict(plans[0].params)
    for plan in plans[1:]:
        for key, value in plan.params:
            if value != first[key] and key not in ("matrix", "baselines", "references"):
                raise UserError(
                    f"study {name} has `merge`, but {plans[0].label} and {plan.label} differ in `{key}`: "
                    "merged experiments may differ only in matrix, baselines and references"
                )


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
            path = str((base / Path(value).expanduser()).resolve()).replace("'", "\\'")
            overrides.append(f"local.{key}='{path}'")
    return overrides
