"""Studies: named sets of overrides, run as DVC experiments."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from copysum.errors import UserError, note
from copysum.evaluation.measures import DEFAULT_NLI
from copysum.hub.finding import check_hub_model
from copysum.project import exps
from copysum.project.catalogue import borrowed
from copysum.project.following import Screen, follow, stage_names
from copysum.project.local import expand_home, path_keys
from copysum.project.params import FREE_IN_A_MERGE, Params, Study, as_typed, idle_changes, parse_params, read_yaml
from copysum.report.experiments import Experiment, run_names
from copysum.settings import parse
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
        params = self.params.model_dump(mode="json", exclude_unset=True)
        return Experiment.load(label, self.params.recipe, self.runs, data / "runs", data / "evalset", texts, params)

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
    study, plans, extra = studies[name], [], list(map(_quoted, extra))
    experiments = study.experiments or {"": []}
    # Every experiment gets the same entries, so that merged ones differ only in their own changes.
    entries = borrowed(root, [*study.set, *chain(*experiments.values()), *extra])
    for label, own in experiments.items():
        overrides = [*entries, *study.set, *own, *extra]
        values = applied(root, overrides)
        if paths := _absolute_paths(root, values, extra):
            values = applied(root, overrides := overrides + paths)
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
    entries = (entry for plan in plans for entry in plan.params.chosen("models") + plan.params.chosen("methods"))
    for path in (entry.path for entry in entries if getattr(entry, "path", None) and not Path(entry.path).exists()):
        raise UserError(f"{path} does not exist")
    downloads, models = inputs_of(plans)
    for download in downloads:
        check_reachable(download, root / "data" / "downloads")
    for model in models:
        check_hub_model(*model)


def inputs_of(plans: Sequence[Plan]) -> tuple[list[Download], list[tuple[str, str | None]]]:
    """The downloads that the experiments need, and their hub models, each with its revision."""
    downloads: list[Download] = []
    models: list[tuple[str, str | None]] = []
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
        if nli := params.evaluate.entailment:
            model, _, revision = (DEFAULT_NLI if nli is True else nli).partition("@")
            models.append((model, revision or None))
    models += [(entry.model, getattr(entry, "revision", None)) for entry in entries if getattr(entry, "model", "")]
    return list(dict.fromkeys(downloads)), list(dict.fromkeys(models))


def run_experiment(root: Path, plan: Plan, screen: Screen | None = None) -> None:
    """An earlier experiment of the same name is replaced, but only once this one has succeeded.

    After a failure, the stages that do not need the failed one still run, and DVC keeps their outputs.
    """
    name = f"{plan.name}-again" if exps.refs(root, plan.name) else plan.name
    exps.forget(root, name)
    stages = stage_names(root, plan.params.model_dump())
    follow(root, [*plan.arguments(name), "--keep-going"], stages, plan.name, screen or Screen())
    if name != plan.name:
        exps.rename(root, name, plan.name)


def _check_mergeable(name: str, plans: Sequence[Plan]) -> None:
    """Merged runs are compared as if only their names told them apart."""
    first, free = plans[0], FREE_IN_A_MERGE
    for plan in plans[1:]:
        if keys := [key for key, value in plan.params if key not in free and value != getattr(first.params, key)]:
            problem = f"study {name} has `merge`, but {first.label} and {plan.label} differ in `{keys[0]}`"
            raise UserError(f"{problem}: merged experiments may differ only in {', '.join(free)}")


def applied(root: Path, overrides: list[str]) -> dict:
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


def _quoted(override: str) -> str:
    """DVC's grammar wants quotes around a value with `~`, an umlaut or brackets in it, as a path may have."""
    key, _, value = override.partition("=")
    is_plain = re.fullmatch(r"[\w/:.+*@%$?|, -]*|[\[{'\"].*", value, re.ASCII | re.DOTALL)
    return override if is_plain else f"{key}={as_typed(value)}"


def _absolute_paths(root: Path, values: dict, typed: Sequence[str]) -> list[str]:
    """Overrides for relative paths, which a temporary experiment would look for in its own folder, and for `~`."""
    written = {name: section[key] for name, section, key in path_keys(values)}
    overrides = []
    for name, section, key in path_keys(expand_home(values)):
        was_typed = any(override.lstrip("+").startswith(f"{name}=") for override in typed)
        path = (Path.cwd() if was_typed else root) / section[key]
        is_local = path.exists() or name.startswith("local.") or written[name].startswith("~")  # or else of the hub
        if is_local and not Path(written[name]).is_absolute():
            overrides.append(f"{name}={as_typed(os.path.abspath(path))}")  # noqa: PTH100, as a link keeps its name
    return overrides
