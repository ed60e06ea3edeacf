"""Which stages DVC would restore from its run cache. It cannot tell that without going through the stages before."""

import os
import re
import subprocess
import sys

from copysum.project import workspace
from copysum.project.snapshot import Snapshot
from copysum.project.study import Plan

# DVC runs a stage's command in $SHELL. This one lets only the stages through that look at the params and the code.
SHELL = """#!/bin/sh
case $DVC_STAGE in check|watch|settle*) exec /bin/sh "$@";; esac
exit 1
"""


def cached_stages(snapshot: Snapshot, plan: Plan) -> set[str]:
    """DVC itself decides, in a clone in which every stage fails that has real work to do."""
    if os.name == "nt":  # there it ignores $SHELL, and would run the study
        return set()
    with snapshot.clone(plan) as folder:
        (shell := folder / ".dvc" / "refusing-shell").write_text(SHELL, encoding="ascii")
        shell.chmod(0o700)
        workspace.dvc(folder, "config", "--local", "cache.type", "symlink")  # so that no model is copied
        said = subprocess.run(
            [sys.executable, "-m", "dvc", "repro", "--keep-going"],
            cwd=folder,
            env=workspace.environment() | snapshot.variables | {"SHELL": str(shell)},
            capture_output=True,
        )
    return set(re.findall(r"Stage '(.+)' (?:is cached|didn't change)", said.stdout.decode(errors="replace")))
