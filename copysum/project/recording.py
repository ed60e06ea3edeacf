"""A finished clone as one of DVC's experiments: a commit on the workspace's HEAD, and a ref under refs/exps."""

from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from copysum.project.snapshot import CODE, OUTPUTS, Snapshot
from copysum.project.workspace import git

_AUTHOR = {"GIT_AUTHOR_NAME": "copysum", "GIT_AUTHOR_EMAIL": "copysum@localhost"}
_COMMITTER = {"GIT_COMMITTER_NAME": "copysum", "GIT_COMMITTER_EMAIL": "copysum@localhost"}


class Ref(NamedTuple):
    path: str
    commit: str
    subject: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def experiment_refs(root: Path) -> list[Ref]:
    listed = git(root, "for-each-ref", "--format=%(refname) %(objectname) %(subject)", "refs/exps/??/*/*")
    return [Ref(*line.split(" ", 2)) for line in listed.split("\n") if line]


def commit_clone(snapshot: Snapshot, clone: Path, name: str) -> str:
    """Of the untracked files, only code and outputs go in: `dvc exp push` would publish the others."""
    top = clone.parents[len(Path(snapshot.prefix).parts)]
    variables = _AUTHOR | _COMMITTER | {"GIT_INDEX_FILE": str(top / "index"), "GIT_WORK_TREE": str(top / "clone")}
    variables["GIT_DIR"] = git(snapshot.root, "rev-parse", "--absolute-git-dir")
    git(clone, "read-tree", snapshot.head, variables=variables)
    tracked = [*snapshot.tracked, "dvc.yaml", "params.yaml", "dvc.lock"]
    new = git(
        clone, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *CODE, *OUTPUTS, variables=variables
    )
    paths = "\0".join(tracked) + "\0" + new
    git(clone, "update-index", "--add", "--remove", "-z", "--stdin", variables=variables, stdin=paths)
    tree = git(clone, "write-tree", variables=variables)
    return git(clone, "commit-tree", tree, "-p", snapshot.head, "-m", _subject(name), variables=variables)


def name_experiment(snapshot: Snapshot, commit: str, name: str) -> str:
    """Make the commit an experiment, and return what the user can give to DVC's `--rev`.

    It gets `name`, or `name-2` if the user has an experiment called so. The study's own earlier experiment hands the
    name on, and stays as `name-HASH` unless it had the same outcome.
    """
    root, refs = snapshot.root, experiment_refs(snapshot.root)
    others = {ref.name for ref in refs if ref.subject != _subject(name)}
    free = next(each for each in chain([name], (f"{name}-{n}" for n in count(2))) if each not in others)
    changes = {}
    for earlier in (ref for ref in refs if ref.name == free):
        changes[earlier.path] = f"delete {earlier.path} {earlier.commit}"
        if git(root, "diff-tree", earlier.commit, commit, "--", "dvc.lock"):
            kept = f"{earlier.path}-{earlier.commit[:7]}"
            changes[kept] = f"update {kept} {earlier.commit}"
    path = f"refs/exps/{snapshot.head[:2]}/{snapshot.head[2:]}/{free}"
    changes[path] = f"update {path} {commit}"
    git(root, "update-ref", "--stdin", stdin="".join(f"{change}\n" for change in changes.values()))
    # By name, DVC would take a branch or a tag before the experiment.
    shadowed = git(root, "for-each-ref", f"refs/heads/{free}", f"refs/tags/{free}", f"refs/remotes/*/{free}")
    return commit[:12] if shadowed else free


def _subject(name: str) -> str:
    return f"copysum study: {name}"
