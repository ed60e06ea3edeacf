"""Bringing a workspace up to the installed copysum."""

import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

from copysum import __version__
from copysum.errors import UserError
from copysum.project import workspace
from copysum.project.catalogue import CATALOGUE, catalogue_of
from copysum.project.merging import add_key, drop_entries, missing_keys
from copysum.project.params import CATALOGUES, parse_past_params, read_yaml
from copysum.project.workspace import MANIFEST, digest
from copysum.settings import parse
from copysum.storage.files import fingerprint, read_json, remove, write_json

# Release 0.1.0 left no manifest. This has the hashes of its files, and of the studies in its params.yaml.
FIRST_RELEASE = Path(__file__).with_name("release-0.1.0.json")
PARAMS, IGNORE_LISTS = "params.yaml", (".gitignore", ".dvcignore")
ASIDE = "before-upgrade"


def upgrade(root: Path, force: bool = False) -> list[str]:
    """Return what has changed, in sentences. Every file is written in full before the first is replaced."""
    if (version := workspace.version_of(root)) is None:
        raise UserError(f"{root} has no copy of the library in copysum/, so `copysum init` did not make it")
    if _numbers(version) > _numbers(__version__):
        raise UserError(f"the workspace has copysum {version}, which is newer than the installed {__version__}")
    shipped, new = workspace.shipped_files(), workspace.manifest()
    if shipped[PARAMS].samefile(root / PARAMS):  # a checkout: git brings its code, and has the params that go with it
        params, said = upgraded_params(root, workspace.git(root, "show", f"HEAD:./{PARAMS}") + "\n")
        _install(root, {PARAMS: params} if said else {}, [])
        return said

    old = _read_manifest(root)
    names = sorted((old.keys() | new.keys()) - {PARAMS, *IGNORE_LISTS})
    now = {name: digest(root / name) for name in names if (root / name).is_file()}
    due = [name for name in names if now.get(name) != new.get(name)]
    edited = [name for name in due if name in now and now[name] != old.get(name)]
    kept = [name for name in edited if old.get(name) == new.get(name) or name.startswith("studies/")]
    if (clashes := [name for name in edited if name not in kept]) and not force:
        raise UserError(
            f"you have edited {_some(clashes)}, which the upgrade would replace, so nothing was changed. "
            f"`copysum upgrade --force` goes ahead, and keeps your versions in {ASIDE}/"
        )
    if taken := [f"{ASIDE}/{name}" for name in clashes if (root / ASIDE / name).exists()]:
        raise UserError(f"{_some(taken)} is there from an earlier upgrade: move it away first")

    files = {name: shipped[name].read_bytes() for name in due if name in new and name not in kept}
    gone = [name for name in due if name not in new and name not in kept]
    fresh = [name for name in files if name not in now]
    counts = f"{len(files) - len(fresh)} replaced, {len(fresh)} added and {len(gone)} removed"
    said = [f"Files of the pipeline and its code: {counts}."] if files or gone else []
    said += [f"Your edits stay in {_some(kept)}."] if kept and said else []
    said += [f"Your versions of {_some(clashes)} are in {ASIDE}/."] if clashes else []
    said += _unused_outputs(root, files.get("dvc.yaml"))
    code = [*files, *gone]

    for name in IGNORE_LISTS:
        own = (root / name).read_bytes() if (root / name).exists() else b""
        if lines := [line for line in shipped[name].read_bytes().splitlines() if line not in own.splitlines()]:
            files[name] = b"".join(line + b"\n" for line in [*own.splitlines(), *lines])
            said.append(f"{name}: added {_some(line.decode() for line in lines)}.")
    params, changes = upgraded_params(root, whole := shipped[PARAMS].read_text(encoding="utf-8"))
    if (root / CATALOGUE).exists() and old.get(PARAMS) != new[PARAMS]:
        files[CATALOGUE] = catalogue_of(whole).encode()
        said.append(f"{CATALOGUE}: replaced.")
    files = {f"{ASIDE}/{name}": (root / name).read_bytes() for name in clashes} | files
    _install(root, files | ({PARAMS: params} if changes else {}), gone)
    if old != new:
        write_json(root / MANIFEST, new)
        # An experiment's copy of the workspace has only the files that git knows.
        workspace.git(root, "update-index", "--add", "--remove", "--", MANIFEST, *code)
    return said + changes


def upgraded_params(root: Path, shipped: str) -> tuple[bytes, list[str]]:
    """The workspace's params.yaml with the keys that only `shipped` has, and what was done to it."""
    saved, new = (root / PARAMS).read_bytes(), read_yaml(shipped.encode())
    own = parse(dict, read_yaml(saved), PARAMS)
    text = saved.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n") + "\n"
    added, said = list(missing_keys(own, new)) if own else [], []
    if (root / CATALOGUE).exists():  # it holds the entries, so that params.yaml stays short
        added = [path for path in added if not (path[0] in CATALOGUES and path[1:])]
    for path in added:
        value = reduce(getitem, path, new)
        text = add_key(text, shipped, path, value)
        reduce(getitem, path[:-1], own)[path[-1]] = value
    if added:
        said.append(f"{PARAMS}: added {', '.join(map('.'.join, added))}.")

    if isinstance(studies := own.get("studies"), dict):
        released, files = read_json(FIRST_RELEASE)["studies"], workspace.shipped_files()

        def as_released(name: str, comments: list[str]) -> bool:
            return f"studies/{name}.yaml" in files and fingerprint(studies[name], comments) == released.get(name)

        text, moved = drop_entries(text, "studies", as_released)
        if moved:
            own["studies"] = {name: study for name, study in studies.items() if name not in moved}
            said.append(f"{PARAMS}: removed {len(moved)} studies that you had not edited. They are now in studies/.")
    if {"studies": {}} | read_yaml(text.encode()) != {"studies": {}} | own:
        raise UserError(f"{PARAMS} is laid out so that keys cannot be added safely: add {_some(map('.'.join, added))}")
    parse_past_params(own)
    return text.replace("\n", "\r\n" if b"\r\n" in saved else "\n").encode(), said


def _read_manifest(root: Path) -> dict[str, str]:
    if (root / MANIFEST).exists():
        return parse(dict[str, str], read_json(root / MANIFEST), MANIFEST)
    return read_json(FIRST_RELEASE)["files"]


def _install(root: Path, files: dict[str, bytes], gone: list[str]) -> None:
    with tempfile.TemporaryDirectory(".partial", ".upgrade.", root) as scratch:
        for number, (name, content) in enumerate(files.items()):
            try:
                Path(scratch, str(number)).write_bytes(content)
            except OSError as error:
                raise UserError(f"cannot write {name} ({error.strerror}), so nothing was changed") from None
        for number, name in enumerate(files):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, str(number)).replace(root / name)
    for name in gone:
        (root / name).unlink()
    for folder in sorted({(root / name).parent for name in gone}, reverse=True):
        remove(folder / "__pycache__")
        with suppress(OSError):  # it holds other files
            folder.rmdir()


def _unused_outputs(root: Path, pipeline: bytes | None) -> list[str]:
    if pipeline is None or not (root / "dvc.yaml").exists():
        return []
    texts = (root / "dvc.yaml").read_bytes(), pipeline
    before, after = (set(re.findall(rb"\bdata/\w+(?![\w.])", text)) for text in texts)
    unused = sorted(name.decode() for name in before - after if (root / name.decode()).exists())
    return [f"No stage uses {_some(unused)} any more. It is left as it is, and you may delete it."] if unused else []


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _some(names: Iterable[str], most: int = 8) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
