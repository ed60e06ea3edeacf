"""Bringing a workspace's pipeline and code up to the installed copysum."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from copysum import __version__
from copysum.errors import UserError, first_few
from copysum.project import workspace
from copysum.project.params import read_yaml
from copysum.project.params_upgrade import FIRST_RELEASE, PARAMS, upgraded_settings
from copysum.project.workspace import MANIFEST, digest
from copysum.settings import parse
from copysum.storage.files import read_json, remove, write_json

IGNORE_LISTS = (".gitignore", ".dvcignore")
ASIDE = "before-upgrade"


def upgrade(root: Path, force: bool = False) -> list[str]:
    """Return what has changed, in sentences. What the user has written is merged, or copied before it is replaced."""
    if (version := workspace.version_of(root)) is None:
        raise UserError(f"{root} has no copy of the library in copysum/, so `copysum init` did not make it")
    if _numbers(version) > _numbers(__version__):
        raise UserError(f"the workspace has copysum {version}, which is newer than the installed {__version__}")
    shipped, new = workspace.shipped_files(), workspace.manifest()
    if shipped[PARAMS].samefile(root / PARAMS):  # a checkout: git brings its code, and has the params that go with it
        merged, said = upgraded_settings(root, workspace.git(root, "show", f"HEAD:./{PARAMS}") + "\n")
        workspace.write_files(root, merged)
        return said

    old = _read_manifest(root)
    names = sorted((old.keys() | new.keys()) - {PARAMS, *IGNORE_LISTS})
    _refuse_obstacles(root, new)
    now = {name: digest(root / name) for name in names if (root / name).is_file()}
    edited = [name for name in now if now[name] not in (old.get(name), new.get(name))]
    kept = [name for name in edited if old.get(name) == new.get(name) or name.startswith("studies/")]
    aside = _free_name(root)
    if (clashes := [name for name in edited if name not in kept]) and not force:
        raise UserError(
            f"you have edited {first_few(clashes)}, which the upgrade would replace, so nothing was changed. "
            f"`copysum upgrade --force` goes ahead, and keeps your versions in {aside}/"
        )

    due = [name for name in names if now.get(name) != new.get(name) and name not in kept]
    code = {name: shipped[name].read_bytes() for name in due if name in new}
    gone, added = [name for name in due if name not in new], code.keys() - now.keys()
    claimed = _new_outputs(root, version, code["dvc.yaml"]) if "dvc.yaml" in code and "dvc.yaml" in now else []
    copies = {f"{aside}/{name}": (root / name).read_bytes() for name in clashes + claimed}
    merged, changes = upgraded_settings(root, shipped[PARAMS].read_text(encoding="utf-8"))
    lists = {name: text for name in IGNORE_LISTS if (text := _with_missing_lines(root / name, shipped[name]))}

    workspace.write_files(root, copies | code | lists | merged)
    _delete(root, gone)
    if old != new:
        write_json(root / MANIFEST, new)
        # `git commit --all` and `dvc exp run --temp` take only the files that git knows.
        workspace.git(root, "update-index", "--add", "--remove", "--", MANIFEST, *due)

    counts = f"{len(code) - len(added)} replaced, {len(added)} added and {len(gone)} removed"
    said = [f"Files of the pipeline and its code: {counts}."] if due else []
    said += [f"Your edits stay in {first_few(kept)}."] if kept and old != new else []
    said += [f"Your versions of {first_few(clashes)} are in {aside}/."] if clashes else []
    said += [f"The next run overwrites your {first_few(claimed)}. A copy is in {aside}/."] if claimed else []
    return said + [f"{name}: added the lines that it lacked." for name in lists] + changes


def _read_manifest(root: Path) -> dict[str, str]:
    if (root / MANIFEST).exists():
        return parse(dict[str, str], read_json(root / MANIFEST), MANIFEST)
    return read_json(FIRST_RELEASE)["files"]


def _refuse_obstacles(root: Path, names: Iterable[str]) -> None:
    """A folder in a file's place, or the reverse, would stop the upgrade halfway."""
    for name in names:
        files = [folder for folder in Path(name).parents if (root / folder).is_file()]
        if files or (root / name).is_dir():
            raise UserError(f"your {files[0] if files else name} is in the way of the new {name}: rename it first")


def _free_name(root: Path) -> str:
    names = (ASIDE if number == 1 else f"{ASIDE}-{number}" for number in count(1))
    return next(name for name in names if not (root / name).exists())


def _new_outputs(root: Path, version: str, pipeline: bytes) -> list[str]:
    """The user's files at paths that only the new dvc.yaml writes, as DVC deletes an output before its stage runs."""
    before, after = _outputs(root, (root / "dvc.yaml").read_bytes()), _outputs(root, pipeline)
    if _numbers(version) < [0, 3]:  # CopyNet had no model card, so one beside its weights is the user's
        before -= {weights.with_name("README.md") for weights in root.glob("models/*/weights.safetensors")}
    theirs = (path for path in after if path.is_file() and before.isdisjoint([path, *path.parents]))
    return sorted(path.relative_to(root).as_posix() for path in theirs)


def _outputs(root: Path, pipeline: bytes) -> set[Path]:
    """What exists of a pipeline's outputs, for any values of its `${...}`."""
    found: set[Path] = set()
    for stage in read_yaml(pipeline, "dvc.yaml").get("stages", {}).values():
        for output in [*stage.get("outs", []), *stage.get("metrics", []), *stage.get("plots", [])]:
            [path] = [output] if isinstance(output, str) else output
            if not Path(path).is_absolute():
                found.update(root.glob(re.sub(r"(\$\{.*?\})+", "*", path)))
    return found


def _with_missing_lines(path: Path, shipped: Path) -> bytes | None:
    """Ours go first, so that the user's lines, such as `!plots/report.html`, have the last word."""
    own = path.read_bytes() if path.exists() else b""
    missing = [line for line in shipped.read_bytes().splitlines() if line not in own.splitlines()]
    return b"\n".join([*missing, own.removeprefix(b"\xef\xbb\xbf")]) if missing else None


def _delete(root: Path, names: list[str]) -> None:
    for name in names:
        (root / name).unlink()
    for folder in sorted({(root / name).parent for name in names}, reverse=True):
        remove(folder / "__pycache__")
        with suppress(OSError):  # it holds other files
            folder.rmdir()


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
