"""Finding a Hugging Face model, on the hub or in a folder, without loading it or torch."""

from pathlib import Path

from copysum.errors import UserError
from copysum.storage.files import fingerprint, sha256

# Only safetensors: the older .bin files are pickles.
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
MODEL_SUFFIXES = {".json", ".txt", ".model", ".safetensors"}


def check_hub_model(name: str, revision: str | None = None) -> None:
    """Raise one line unless the model is a usable folder, in the cache, or to be had. Downloads only its config."""
    if _is_folder(name):
        _check_folder(Path(name))
    else:
        _check_weights(name, _commit(name, revision))


def resolve_revision(name: str, revision: str | None = None) -> str:
    """The commit that `revision` stands for (by default the newest), or for a folder the hash of its files."""
    if _is_folder(name):
        _check_folder(Path(name))
        files = sorted(path for path in Path(name).iterdir() if path.suffix in MODEL_SUFFIXES and path.is_file())
        digest = fingerprint([(path.name, sha256(path)) for path in files])
        if revision not in (None, digest):
            raise UserError(
                f"the files in {name} have changed (revision {digest}, not {revision}): "
                "put the old ones back, or embed and train again with `dvc repro -f embed`"
            )
        return digest
    commit = _commit(name, revision)
    _check_weights(name, commit)
    return commit


def _is_folder(name: str) -> bool:
    return Path(name).is_dir() or Path(name).is_absolute() or name.startswith(".")


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise UserError(f"the model folder {folder} does not exist")
    if not (folder / "config.json").is_file():
        raise UserError(f"{folder} is not a Hugging Face model: it has no config.json")
    if not any((folder / file).is_file() for file in WEIGHTS):
        raise _no_weights(str(folder))


def _commit(name: str, revision: str | None) -> str:
    """The hub's cache keeps each file in a folder named for its commit, and answers when the hub does not."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    cached = None
    try:
        url = hf_hub_url(name, "config.json", revision=revision)
        cached = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str) and Path(cached).parent.name == revision:
            return revision
        get_hf_file_metadata(url)  # fails at once, where a download would keep trying
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    except Exception as error:  # the hub's client lets the errors of its HTTP library through
        if isinstance(cached, str):
            return Path(cached).parent.name
        raise _unavailable(name if revision is None else f"{name} at revision {revision}", error) from None


def _check_weights(name: str, commit: str) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if any(isinstance(try_to_load_from_cache(name, file, revision=commit), str) for file in WEIGHTS):
        return
    for file in WEIGHTS:
        try:
            get_hf_file_metadata(hf_hub_url(name, file, revision=commit))
            return
        except Exception as error:
            if _status(error) != 404:
                raise _unavailable(name, error) from None
    raise _no_weights(name)


def _status(error: BaseException | None) -> int | None:
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return response.status_code
        error = error.__cause__
    return None


def _unavailable(model: str, error: Exception) -> UserError:
    if _status(error) in (401, 403, 404):
        return UserError(
            f"the Hugging Face hub has no model {model} that you may read (HTTP {_status(error)}): "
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


def _no_weights(model: str) -> UserError:
    return UserError(f"{model} has no model.safetensors: pickled weights are not read, so save it anew as safetensors")
