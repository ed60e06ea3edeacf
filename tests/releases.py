"""What users stored with each release. The make.py in each folder of released/ says how it was made."""

import shutil
import tarfile
from pathlib import Path

from copysum.project import workspace

RELEASES = {folder.name: folder for folder in sorted((Path(__file__).parent / "released").glob("[0-9]*"))}


def old_workspace(release, root):
    """The release's workspace, committed: its code, params that `-S` has edited, its models and its study."""
    with tarfile.open(RELEASES[release] / "code.tar.xz") as archive:
        archive.extractall(root, filter="data")
    ours = shutil.ignore_patterns("code.tar.xz", "make.py", "summaries.json")
    shutil.copytree(RELEASES[release], root, ignore=ours, dirs_exist_ok=True)
    (root / ".dvc").mkdir()
    (root / ".dvc/config").write_text("[core]\n    analytics = false\n    check_update = false\n")
    (root / ".dvc/.gitignore").write_text("/config.local\n/tmp\n/cache\n")
    workspace.git(root, "init", "--quiet")
    workspace.make_first_commit(root)
    return root
