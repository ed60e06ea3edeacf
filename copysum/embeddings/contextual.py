"""From an embedding's settings to the exact contextual model. Imports torch only to build one."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from copysum.embeddings.settings import ContextualSettings, ContextualSpec, ElmoOptions, ElmoSettings
from copysum.errors import UserError
from copysum.hub.lookup import resolve_revision
from copysum.settings import parse
from copysum.storage.downloads import fetch
from copysum.storage.files import read_json, sha256

if TYPE_CHECKING:
    from copysum.embeddings.elmo import Elmo
    from copysum.embeddings.transformer import HubModel

# Both map texts to (B, S, depth, width), and group their parameters in `blocks()`.
Contextual: TypeAlias = "HubModel | Elmo"


def hub_spec(settings: ContextualSettings) -> ContextualSpec:
    assert settings.model is not None
    revision = resolve_revision(settings.model, settings.revision)

    from copysum.hub.loading import load_config

    config = load_config(settings.model, revision)
    if not (hasattr(config, "num_hidden_layers") and hasattr(config, "hidden_size") and hasattr(config, "vocab_size")):
        raise UserError(f"{settings.model} is a {config.model_type} model, not an encoder or decoder of text")
    return ContextualSpec(
        kind="hub",
        model=settings.model,
        revision=revision,
        layers=_from_bottom(settings.layers or [-1], config.num_hidden_layers, settings.model),
        pooling=settings.pooling,
        width=config.hidden_size,
        dropout=settings.dropout,
    )


def elmo_spec(settings: ContextualSettings, weights: Path, options: Path) -> ContextualSpec:
    parsed = parse(ElmoOptions, read_json(options), str(options))
    top = parsed.lstm.n_layers
    return ContextualSpec(
        kind="elmo",
        revision=sha256(weights),
        layers=_from_bottom(settings.layers or list(range(top + 1)), top, "ELMo"),
        options=parsed,
        width=2 * parsed.lstm.projection_dim,
        dropout=settings.dropout,
    )


def elmo_files(settings: ElmoSettings, local: Path | None, downloads: Path) -> tuple[Path, Path]:
    """ELMo's weights and options: those in the folder `local`, or else the downloads."""
    if local is None:
        options = fetch(settings.options, downloads)  # the small one first
        return fetch(settings.weights, downloads), options
    if not local.is_dir():
        raise UserError(f"local.elmo: {local} is not a folder")
    options = local / "options.json"
    return _only(local, "*weights.hdf5"), options if options.is_file() else _only(local, "*options.json")


def load_contextual(spec: ContextualSpec, elmo_weights: Path | None = None) -> Contextual:
    """The pretrained model, in eval mode. ELMo without a weights file is left for `load_state_dict` to fill."""
    if spec.kind == "hub":
        assert spec.model is not None
        resolve_revision(spec.model, spec.revision)  # a missing or changed model fails here, in one line

        from copysum.embeddings.transformer import HubModel

        return HubModel(spec).eval()

    from copysum.compute.linear import use_fast_linear
    from copysum.embeddings.elmo import Elmo, load_weights

    assert spec.options is not None
    elmo = Elmo(spec.options, spec.layers)
    if elmo_weights is not None:
        load_weights(elmo, elmo_weights)
    use_fast_linear(elmo)
    return elmo.eval()


def _from_bottom(layers: list[int], top: int, model: str) -> list[int]:
    for layer in layers:
        if not -top - 1 <= layer <= top:
            raise UserError(f"layers: {model} has no layer {layer}, only 0 to {top} (or -1 for the last)")
    return [layer % (top + 1) for layer in layers]


def _only(folder: Path, pattern: str) -> Path:
    found = sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
    if len(found) != 1:
        raise UserError(f"local.elmo: {folder} should hold one {pattern}, and holds {len(found)}")
    return found[0]
