"""A workspace whose studies need no model, and ways to watch it and its processes."""

import time

import psutil
import yaml

from copysum.project.workspace import create
from tests.workspaces import call, commit, edit, shrink


def bare_workspace(root):
    """Nothing has run in it. Its corpus lies beside it, and is named by a relative path."""
    create(root)
    shrink(root, root.parent / "corpus")
    edit(root, "local.corpus=../corpus", "matrix.dataset=[]", "matrix.encoder=[]")
    commit(root)
    return root


def write_study(root, **study):
    (root / "studies/trial.yaml").write_text(yaml.dump(study, sort_keys=False))


def starts(root, stage):
    """How often the stage has run in this workspace or a clone of it."""
    log = root / f"data/logs/{stage}.log"
    return log.read_text().count("started") if log.exists() else 0


def state_of(root):
    """The files that git sees, and its index, stash, HEAD, refs and settings."""
    names = call(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
    files = {name: (root / name).read_bytes() for name in [*names, ".git/index", ".git/HEAD", ".git/config"]}
    return files | {"refs": call(root, "git", "for-each-ref"), "stash": call(root, "git", "stash", "list")}


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
