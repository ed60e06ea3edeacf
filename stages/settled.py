"""The run that a stage is asked for, with what the earlier stages have settled for it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from copysum.embeddings.contextual import elmo_files
from copysum.project.params import parse_past_params
from copysum.project.run_spec import RunSpec
from copysum.settings import parse
from copysum.storage.files import Record, read_json
from copysum.systems.allennlp.system import AllenNLP
from copysum.systems.copynet.settings import CopyNetKind, Prepared, Store
from copysum.systems.kinds import KINDS
from stages.context import all_params, local, param, shared


def settled_run(name: str, inputs: Sequence[Path]) -> RunSpec:
    """`inputs` are what a `settle` stage wrote, and then the files that were prepared for a recipe."""
    run = {run.name: run for run in parse_past_params(all_params()).runs()}[name]
    settings = run.settings
    if isinstance(settings, CopyNetKind):
        settings = settings.model_copy(update={"prepared": _prepared(settings, *inputs[1:])})
    elif isinstance(settings, AllenNLP):
        settings = settings.model_copy(update={"vocabulary": inputs[0]})
    else:
        fields: Record = {}
        for path in inputs:
            fields |= read_json(path)["settings"]
        settings = parse(KINDS[settings.kind].settings, fields, str(inputs[0]))
    return replace(run, settings=settings)


def _prepared(
    settings: CopyNetKind, vocabulary: Path | None = None, vectors: Path | None = None, manifest: Path | None = None
) -> Prepared:
    """Only training is given these files: a trained model has all that it needs of them."""
    elmo = manifest and settings.embedding.contextual and settings.embedding.contextual.elmo
    return Prepared(
        vocabulary=vocabulary,
        vectors=vectors if settings.embedding.vectors else None,
        contextual=read_json(manifest)["contextual"] if manifest else None,
        elmo_weights=elmo_files(elmo, local("elmo"), shared("downloads"))[0] if elmo else None,
        store=Store(root=shared("features"), budget_gb=param("features_gb")),
    )
