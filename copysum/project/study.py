"""Studies: named sets of overrides, each of which plans one or more experiments."""

import os
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from copysum.errors import UserError, note
from copysum.evaluation.measures import asked_models, conversation_judge, split_revision
from copysum.hub.lookup import check_hub_model
from copysum.project.catalogue import borrowed
from copysum.project.local import expand_home, path_keys
from copysum.project.overrides import overridden, quoted, rewritten
from copysum.project.params import FREE_IN_A_MERGE, Params, Study, as_typed, idle_changes, parse_params, read_yaml
from copysum.settings import parse
from copysum.storage.downloads import Download, check_reachable


@dataclass(frozen=True)
class Plan:
    """One experiment of a study."""

    label: str  # empty if the study has only this one
    name: str  # DVC's name for it
    overrides: list[str]
    stored: bytes  # params.yaml as it was when the study was planned
    values: dict[str, Any]  # after the overrides
    params: Params

    @cached_property
    def text(self) -> str:
        """Its own params.yaml."""
        return rewritten(self.stored, self.values)

    @property
    def runs(self) -> list[str]:
        return [run.name for run in self.params.runs()]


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
    study, plans, extra = studies[name], [], list(map(quoted, extra))
    experiments, stored = study.experiments or {"": []}, (root / "params.yaml").read_bytes()
    # A study says for itself which systems it runs, and on which sizes.
    start = ["extra.system=[]"] if read_yaml(stored).get("extra") else []
    # Every experiment gets the same entries, so that merged ones differ only in their own changes.
    start += borrowed(root, [*study.set, *chain(*experiments.values()), *extra])
    for label, own in experiments.items():
        overrides = [*start, *study.set, *own, *extra]
        values = overridden(stored, overrides)
        if paths := _absolute_paths(root, deepcopy(values), extra):
            values = overridden(stored, overrides := overrides + paths)
        params = parse_params(values | {"studies": {name: dict(study) | values.get("studies", {}).get(name, {})}})
        for warning in idle_changes(stored, values):
            note(f"warning: {warning}")
        plans.append(Plan(label, f"{name}-{label}" if label else name, overrides, stored, values, params))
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
        asked = asked_models(params.evaluate.model_dump(), params.corpora[params.corpus].language)
        models += map(split_revision, asked.values())
    models += filter(None, map(conversation_judge, dict(models)))  # any document may be a conversation
    entries = [entry for entry in entries if not getattr(entry, "endpoint", None)]  # a server's model is not the hub's
    models += [(entry.model, getattr(entry, "revision", None)) for entry in entries if getattr(entry, "model", "")]
    return list(dict.fromkeys(downloads)), list(dict.fromkeys(models))


def _check_mergeable(name: str, plans: Sequence[Plan]) -> None:
    """Merged runs are compared as if only their names told them apart."""
    first, free = plans[0], FREE_IN_A_MERGE
    for plan in plans[1:]:
        if keys := [key for key, value in plan.params if key not in free and value != getattr(first.params, key)]:
            problem = f"study {name} has `merge`, but {first.label} and {plan.label} differ in `{keys[0]}`"
            raise UserError(f"{problem}: merged experiments may differ only in {', '.join(free)}")


def _absolute_paths(root: Path, values: dict, typed: Sequence[str]) -> list[str]:
    """Overrides for relative paths, which a clone would look for in its own folder, and for `~`."""
    written = {name: section[key] for name, section, key in path_keys(values)}
    overrides = []
    for name, section, key in path_keys(expand_home(values)):
        was_typed = any(override.lstrip("+").startswith(f"{name}=") for override in typed)
        path = (Path.cwd() if was_typed else root) / section[key]
        is_local = path.exists() or name.startswith("local.") or written[name].startswith("~")  # or else of the hub
        if is_local and not Path(written[name]).is_absolute():
            overrides.append(f"{name}={as_typed(os.path.abspath(path))}")  # noqa: PTH100, as a link keeps its name
    return overrides
