"""Which outputs DVC would restore from its run cache. DVC cannot tell that without running the stages before them."""

import tempfile
from contextlib import chdir
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from copysum.project.local import expand_home, write_links
from copysum.project.locks import hash_of, hashes, params_of, read_lock, within
from copysum.storage.files import Record

CHECKED, LINKS = "data/checked", "data/links"


def restorable(root: Path, values: Record) -> set[str]:
    """The outputs of the stages that have run before with these params, this code and the same inputs."""
    from dvc.dependency import Dependency
    from dvc.repo import Repo
    from dvc.stage import Stage

    with chdir(root), Repo() as repo, tempfile.TemporaryDirectory() as scratch:
        write_links(expand_home(deepcopy(values)), Path(scratch, LINKS, "index.json"))
        known: dict[str, str] = {}

        @cache
        def of_source(path: str) -> str | None:
            file = (Path(scratch) if path.startswith(LINKS) else root) / path
            return Dependency(Stage(repo), str(file), hash_name="md5").get_hash().value if file.exists() else None

        def is_same(path: str, md5: str) -> bool:
            if path.startswith(("data/", "models/")) and not path.startswith(LINKS):
                return path == CHECKED or (bool(within(path, known)) and hash_of(path, known) == md5)
            return of_source(path) == md5

        def is_ready(stage: Record) -> bool:
            outs = hashes(stage, "outs")
            return (
                not outs.keys() & known.keys()
                and all(is_same(*dep) for dep in hashes(stage, "deps").items())
                and all(map(repo.cache.local.exists, outs.values()))
            )

        files = sorted(Path(repo.stage_cache.cache_dir).glob("*/*/*"), key=lambda path: -path.stat().st_mtime)
        stages = [stage for path in files if _has_params(stage := read_lock(path.read_bytes()), values)]
        while stage := next(filter(is_ready, stages), None):
            stages.remove(stage)
            known |= hashes(stage, "outs")
    return set(known)


def _has_params(stage: Record, values: Record) -> bool:
    def now(key: str) -> Any:
        part: Any = values
        for name in key.split("."):
            part = part.get(name) if isinstance(part, dict) else None
        return part

    # A stage of another recipe or corpus would find its own entry unchanged.
    chosen = {"recipes": values["recipe"], "corpora": values["corpus"]}
    return all(
        now(key) == then and ((parts := key.split("."))[0] not in chosen or parts[1:2] == [chosen[parts[0]]])
        for key, then in params_of(stage).items()
    )
