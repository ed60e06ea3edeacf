"""Which of a study's experiments belong together. Only those are merged, so that their runs count as seeds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from copysum.errors import note
from copysum.project.local import path_keys
from copysum.project.params import CATALOGUES, FREE_IN_A_MERGE, Params
from copysum.project.study import Plan
from copysum.report.experiments import Experiment
from copysum.settings import differing
from copysum.storage.files import Record

_CHANGE_NO_RUN = ("local", "features_gb", "report", "studies", *FREE_IN_A_MERGE)


@dataclass(frozen=True)
class Kept:
    """An experiment's results, and what they came from."""

    root: Path
    plan: Plan  # what the study asks for now
    params: Params  # what it was run with
    inputs: dict[str, str]  # DVC's hash of the code and the data, by path; releases up to 0.2 kept none
    experiment: Experiment
    is_new: bool  # it has only just run

    @cached_property
    def settings(self) -> Record:
        return _in_use(self.root, self.params)

    @cached_property
    def is_outdated(self) -> bool:
        return bool(_clashes(self.settings, _in_use(self.root, self.plan.params)))


def joined(name: str, plans: Sequence[Plan], kept: Mapping[str, Kept]) -> list[Experiment]:
    """The experiments of the study's report. One that does not fit the newest says why in its label."""
    parts = [kept[plan.label] for plan in plans if plan.label in kept]
    newest = max(parts, key=lambda part: (part.is_new, bool(part.inputs), not part.is_outdated))
    if not plans[0].params.studies[name].merge:
        reasons = ["other settings" if part.is_outdated else _other_inputs(part, newest) for part in parts]
        return [_marked(part.experiment, [part], reason) for part, reason in zip(parts, reasons, strict=True)]
    groups = [[newest]]
    for part in (part for part in parts if part is not newest):
        fitting = next((group for group in groups if not _apart(part, group)), None)
        if fitting is None:
            groups.append(fitting := [])
        fitting.append(part)
    experiments = []
    for number, group in enumerate(groups):
        label = ", ".join(part.plan.label for part in group) if groups[1:] else name
        merged = Experiment.merged(label, [part.experiment for part in sorted(group, key=parts.index)])
        experiments.append(_marked(merged, group, _apart(group[0], groups[0]) if number else ""))
    return experiments


def _marked(experiment: Experiment, parts: Sequence[Kept], reason: str) -> Experiment:
    if not reason:
        return experiment
    again = " ".join(f"--only {part.plan.label}" for part in parts)
    note(f"{experiment.label} came from {reason}, and stands apart in the report. `{again}` runs it again.")
    return replace(experiment, label=f"{experiment.label} ({reason})")


def _apart(part: Kept, group: Sequence[Kept]) -> str:
    """Why `part` cannot be merged with the `group`, or else nothing."""
    for other in group:
        if reason := "other settings" if _clashes(part.settings, other.settings) else _other_inputs(part, other):
            return reason
    return ""


def _other_inputs(one: Kept, other: Kept) -> str:
    """What has changed between two experiments, beyond that which follows from their settings."""
    if bool(one.inputs) != bool(other.inputs):
        return "an earlier release"
    changed = _clashes(one.inputs, other.inputs)
    if any(not path.startswith("data/") for path in changed):
        return "other code"
    if _corpus(one.plan.params) != _corpus(other.plan.params):
        return ""
    if "data/pairs" in changed:
        return "other data"
    if _clashes(one.settings, other.settings):
        return ""
    if one.experiment.evalset != other.experiment.evalset:
        return "other data"
    return "other files or code" if changed else ""  # such as vectors, a model's weights, or the stamp of a kind


def _corpus(params: Params) -> list[object]:
    return [params.local.corpus, params.corpus, params.chosen("corpora")]


def _clashes(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """What differs under the keys that both have. A key that only one has concerns only its own runs."""
    shared = one.keys() & other.keys()
    return list(differing([{key: side[key] for key in shared} for side in (one, other)]))


def _in_use(root: Path, params: Params) -> Record:
    """The settings that decide an experiment's runs. Of each catalogue, those are the entries in use."""
    values = params.model_dump(mode="json", exclude={*_CHANGE_NO_RUN})
    for _, section, key in path_keys(values):
        section[key] = os.path.normpath(section[key]).removeprefix(f"{root}{os.sep}")
    for catalogue in CATALOGUES:
        entries = values.pop(catalogue)
        values |= {f"{catalogue}.{name}": entries[name] for name in params.chosen_names(catalogue)}
    return values | {"distributed": params.distributed.processes * params.distributed.machines}
