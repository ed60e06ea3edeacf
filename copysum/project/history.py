"""The runs that commits, experiments and the workspace hold, as one narrow table.

A run's params are those that dvc.lock records for its stages, as params.yaml may have been edited since it ran.
"""

import json
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from copysum.errors import note
from copysum.project.locks import hash_of, hashes, params_of, read_lock, within
from copysum.project.workspace import git
from copysum.report.experiments import run_names
from copysum.storage.files import Record, fingerprint

SCORES = {"rouge1": "R-1", "rouge2": "R-2", "rougeLsum": "R-Lsum", "support": "support"}
WIDTH, LEAST_FOR_PARAMS = 100, 30
_CHOSEN_BY = {"recipes": "recipe", "corpora": "corpus"}


@dataclass(frozen=True)
class Row:
    experiment: str
    run: str
    params: Record  # by the dotted keys that its stages depend on
    metrics: Record


def find_rows(root: Path) -> list[Row]:
    """Oldest first. A run stands under the first that had it, but every named experiment keeps a row."""
    rows, seen = list[Row](), set[str]()
    for name, is_experiment, read in _versions(root):
        try:
            found = list(_rows(name, read))
        except FileNotFoundError:
            continue
        except (yaml.YAMLError, ValueError, AttributeError, KeyError, TypeError):
            note(f"warning: {name} is left out, as its dvc.lock or one of its metrics is damaged")
            continue
        keyed = {fingerprint(row.run, row.params, row.metrics): row for row in found}
        rows += [row for key, row in keyed.items() if key not in seen] or found[:is_experiment]
        seen |= keyed.keys()
    return rows


def _versions(root: Path) -> Iterator[tuple[str, bool, Callable[[str], bytes]]]:
    """Each one's name, whether it is an experiment, and a function that reads a file of it."""
    from dvc.scm import SCM

    refs = git(
        root, "for-each-ref", "--format=%(committerdate:unix) %(objectname) %(refname:lstrip=4)", "refs/exps/??/*/*"
    )
    commits = git(root, "log", "--ignore-missing", "--reverse", "--format=%ct %H", "HEAD", "--", "dvc.lock")
    versions = sorted((line.split() for line in f"{refs}\n{commits}".split("\n") if line), key=lambda v: int(v[0]))
    scm, prefix = SCM(str(root), search_parent_directories=True), git(root, "rev-parse", "--show-prefix")
    for _, commit, *name in versions:
        files = scm.get_fs(commit)
        yield (name or [commit[:7]])[0], bool(name), lambda path, files=files: files.read_bytes(f"/{prefix}{path}")  # type: ignore[misc]
    yield "workspace", False, lambda path: (root / path).read_bytes()


def _rows(experiment: str, read: Callable[[str], bytes]) -> Iterator[Row]:
    stages = read_lock(read("dvc.lock")).get("stages", {})
    scoring = {name.partition("@")[2]: name for name in stages if name.startswith("score")}
    files = {path: md5 for stage in stages.values() for path, md5 in hashes(stage, "outs").items()}
    makers = {path: name for name, stage in stages.items() for path in hashes(stage, "outs")}

    def params(name: str) -> Record | None:
        """Of the stage and all before it, or None if one of those has run again since."""
        found = dict(params_of(stages[name]))
        for path, md5 in hashes(stages[name], "deps").items():
            if (made := within(path, files)) and md5 != hash_of(path, files):
                return None
            for maker in {makers[file] for file in made}:
                if (earlier := params(maker)) is None:
                    return None
                found |= earlier
        return found

    # dvc.lock keeps the stages of runs that have left the matrix.
    asked = params_of(stages.get("plot", {}))
    lists = (asked.get(key, []) for key in ("baselines", "references", "systems"))
    for run in run_names(asked["matrix"], *lists) if asked else scoring:
        if run in scoring and (found := params(scoring[run])) is not None:
            yield Row(experiment, run, found, json.loads(read(f"metrics/{run}.json")))


def differing(rows: Sequence[Row]) -> list[Record]:
    """For each row, its params that have another value in some row. Two recipes differ only by their names."""
    flat = [dict(_leaves(row.params)) for row in rows]
    for leaves in flat:
        chosen = (key.split(".")[:2] for key in list(leaves))
        leaves |= {_CHOSEN_BY[parts[0]]: parts[1] for parts in chosen if parts[0] in _CHOSEN_BY}
    varied = set()
    for key in {key for leaves in flat for key in leaves}:
        # A key that is left out of a section has its default there, which counts as another value.
        concerned = (
            leaves
            for row, leaves in zip(rows, flat, strict=True)
            if key in leaves or any(key.startswith(f"{section}.") for section in row.params)
        )
        if len({repr(leaves.get(key)) for leaves in concerned}) > 1:
            varied.add(key)
    return [{key: leaves[key] for key in sorted(varied & leaves.keys())} for leaves in flat]


def _leaves(section: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        yield from _leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def table(rows: Sequence[Row]) -> str:
    """A block for each set of articles, as only scores on the same articles compare."""
    differences = differing(rows)
    keys = {key for found in differences for key in found}
    scores = {key: title for key, title in SCORES.items() if any(key in row.metrics for row in rows)}
    names = max(len(name) for name in ["experiment", *(row.experiment for row in rows)])
    runs = max(len(row.run) for row in rows)

    def line(experiment: str, run: str, cells: Sequence[str], params: Sequence[str]) -> str:
        start = f"{experiment:{names}}  {run:{runs}}{''.join(f'{cell:>8}' for cell in cells)}  "
        room = max(WIDTH - len(start), LEAST_FOR_PARAMS)
        parts = textwrap.wrap(" ".join(params), room, break_long_words=False, break_on_hyphens=False)
        return (start + f"\n{' ' * len(start)}".join(parts)).rstrip()

    blocks: dict[str, list[str]] = {}
    for row, found in zip(rows, differences, strict=True):
        cells = [f"{row.metrics[key]:.2f}" if key in row.metrics else "" for key in scores]
        told = [f"{_short(key, keys)}={_shown(value)}" for key, value in found.items()]
        blocks.setdefault(row.metrics.get("scored_on", ""), []).append(line(row.experiment, row.run, cells, told))
    head = line("experiment", "run", list(scores.values()), ["params"] if keys else [])
    return "\n\n".join("\n".join([f"Scored on {articles}", head, *lines]) for articles, lines in blocks.items())


def _short(key: str, keys: set[str]) -> str:
    """The last two parts of a dotted key, if no other key ends so."""
    end = ".".join(key.split(".")[-2:])
    return end if sum(f".{other}".endswith(f".{end}") for other in keys) == 1 else key


def _shown(value: Any) -> str:
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value, separators=(",", ":"))
