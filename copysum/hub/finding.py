"""Finding a Hugging Face model, on the hub or in a folder, without loading it or torch."""

from pathlib import Path

from copysum.errors import UserError
from copysum.storage.downloads import http_status
from copysum.storage.files import fingerprint, sha256

# Only safetensors: the older .bin files are pickles.
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
MODEL_SUFFIXES = {".json", ".txt", ".model", ".safetensors"}
_NO_WEIGHTS = "has no model.safetensors: pickled weights are not read, so save it anew as safetensors"


def check_hub_model(name: str, revision: str | None = None) -> None:
    """Raise one line unless the model is a usable folder, in the cache, or to be had. Downloads only its config."""
    if not _is_folder(name):
        _commit(name, revision)
    elif not Path(name).is_dir():
        raise UserError(f"the model folder {name} does not exist")
    elif not Path(name, "config.json").is_file():
        raise UserError(f"{name} is not a Hugging Face model: it has no config.json")
    elif not any(Path(name, file).is_file() for file in WEIGHTS):
        raise UserError(f"{name} {_NO_WEIGHTS}")


def resolve_revision(name: str, revision: str | None = None) -> str:
    """The commit that `revision` stands for (by default the newest), or for a folder the hash of its files."""
    if not _is_folder(name):
        return _commit(name, revision)
    check_hub_model(name)
    files = sorted(path for path in Path(name).iterdir() if path.suffix in MODEL_SUFFIXES and path.is_file())
    digest = fingerprint([(path.name, sha256(path)) for path in files])
    if revision not in (None, digest):
        raise UserError(
            f"the files in {name} have changed (revision {digest}, not {revision}): "
            "put the old ones back, or embed and train again with `dvc repro -f embed`"
        )
    return digest


def _is_folder(name: str) -> bool:
    return Path(name).is_dir() or Path(name).is_absolute() or name.startswith(".")


def _commit(name: str, revision: str | None) -> str:
    """The hub's cache keeps each file in a folder named for its commit, and answers when the hub does not."""
    from huggingface_hub import file_exists, hf_hub_download, try_to_load_from_cache

    cached = []
    try:
        found = [try_to_load_from_cache(name, file, revision=revision) for file in WEIGHTS]
        cached = [Path(path).parent.name for path in found if isinstance(path, str)]
        if revision in cached:
            return revision
        # This fails at once without a network, where a download would keep trying.
        has_weights = any(file_exists(name, file, revision=revision) for file in WEIGHTS)
        commit = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    except Exception as error:  # the hub's client lets the errors of its HTTP library through
        if cached:
            return cached[0]
        raise _unavailable(name if revision is None else f"{name} at revision {revision}", error) from None
    if not has_weights:
        raise UserError(f"{name} {_NO_WEIGHTS}")
    return commit


def _unavailable(model: str, error: Exception) -> UserError:
    if http_status(error) in (401, 403, 404):
        return UserError(
            f"the Hugging Face hub has no model {model} that you may read (HTTP {http_status(error)}): "
            "check the name, or run `hf auth login` if it is private or gated"
        )
    if isinstance(error, ValueError) and not isinstance(error, OSError):
        return UserError(f"{model!r} is neither a folder nor the name of a Hugging Face model")
    if isinstance(error, OSError) and error.filename:  # the cache's disk, not the network
        return UserError(f"cannot fetch the model {model}: {error.filename}: {error.strerror}")
    return UserError(
        f"the model {model} is not in the cache and the Hugging Face hub cannot be reached: "
        "go online, or set `model` to a folder that holds its files"
    )
