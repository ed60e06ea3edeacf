"""Giving an older params.yaml and catalogue.yaml the keys that they lack. Their values, and so their runs, stay."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import CommentedMap, YAMLError

from copysum.errors import UserError
from copysum.project import editing, workspace
from copysum.project.catalogue import CATALOGUE, USAGE, shipped_params
from copysum.project.params import CATALOGUES, parse_past_params, read_yaml
from copysum.settings import parse
from copysum.storage.files import fingerprint, read_json

PARAMS = "params.yaml"
# Release 0.1.0 left no manifest. This has the hashes of its files, and of the studies in its params.yaml.
FIRST_RELEASE = Path(__file__).with_name("release-0.1.0.json")
_USAGE_IN_0_2 = re.compile(r"To use one with .* `copysum upgrade` replaces this file\.")


def upgraded_settings(root: Path, shipped: str) -> tuple[dict[str, bytes], list[str]]:
    """The new contents of those two files where they change, by name, and what was done to them."""
    names = [PARAMS, CATALOGUE] if (root / CATALOGUE).exists() else [PARAMS]
    saved = {name: (root / name).read_bytes() for name in names}
    documents = {name: _load(saved[name], name) for name in names}
    is_before_0_3 = "extra" not in documents[PARAMS]
    files, said = {}, []
    for name, own in documents.items():
        new, added = shipped_params(shipped), list[str]()
        if is_before_0_3:
            added += _keep_published_splits(own, new)
            _comment_on_seeds(own)
        if name == CATALOGUE:
            editing.keep_only(new, CATALOGUES)
        elif CATALOGUE in names:  # the entries belong there, so that params.yaml stays short
            new.update({section: CommentedMap() for section in CATALOGUES})
        added = [*_add_missing(own, new), *added]
        moved = _drop_released_studies(own)
        said += [f"{name}: added {', '.join(added)}."] if added else []
        said += [f"{name}: removed {moved} studies that you had not edited. They are now in studies/."] if moved else []
        if added or moved:
            text = _USAGE_IN_0_2.sub(USAGE, editing.dump(own, editing.text_of(saved[name])))
            files[name] = text.replace("\n", "\r\n" if b"\r\n" in saved[name] else "\n").encode()
    parse_past_params(read_yaml((saved | files)[PARAMS]))
    return files, said


def _load(saved: bytes, name: str) -> CommentedMap:
    if not parse(dict, read_yaml(saved, name), name):
        return CommentedMap()
    try:
        return editing.load(editing.text_of(saved))
    except (YAMLError, UnicodeDecodeError) as error:  # PyYAML lets a repeated key and UTF-16 pass, and DVC does not
        raise UserError(f"{name} is not valid YAML in UTF-8: {getattr(error, 'problem', error)}") from None


def _add_missing(own: CommentedMap, shipped: CommentedMap, within: str = "") -> Iterator[str]:
    """An entry of a catalogue is the user's as a whole: a key that it lacks may have been taken out on purpose."""
    for key, value in shipped.items():
        if key not in own:
            editing.copy_key(shipped, own, key)
            yield within + key
        elif isinstance(value, CommentedMap) and isinstance(own[key], dict) and within.rstrip(".") not in CATALOGUES:
            yield from _add_missing(own[key], value, f"{within}{key}.")


def _keep_published_splits(own: CommentedMap, shipped: CommentedMap) -> Iterator[str]:
    """Before 0.3.0 no training pair was removed. The recipes of the two works now have a key that says so."""
    for name, recipe in shipped["recipes"].items():
        with suppress(KeyError, TypeError):  # the user has no such recipe
            if recipe["keep_overlap"] and "keep_overlap" not in own["recipes"][name]:
                editing.copy_key(recipe, own["recipes"][name], "keep_overlap")
                yield f"recipes.{name}.keep_overlap"


def _comment_on_seeds(own: CommentedMap) -> None:
    """Without a comment on this key, DVC garbles the file when `-S` empties the list above it."""
    matrix = own.get("matrix")
    if isinstance(matrix, CommentedMap) and not matrix.fa.flow_style() and "seed" in matrix.keys() - matrix.ca.items:
        matrix.yaml_add_eol_comment("a run for each", "seed")


def _drop_released_studies(own: CommentedMap) -> int:
    """Release 0.1.0 had its studies in params.yaml, where they would hide those of studies/."""
    if not isinstance(studies := own.get("studies"), CommentedMap):
        return 0
    released, shipped = read_json(FIRST_RELEASE)["studies"], workspace.shipped_files()
    unedited = [
        name
        for name in studies
        if f"studies/{name}.yaml" in shipped
        and released.get(name) == fingerprint(studies[name], editing.comments_of(studies, name))
    ]
    for name in unedited:
        del studies[name]
    if unedited and not studies:
        del own["studies"]
    return len(unedited)
