import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

# The tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The long tests that drive DVC go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: "finished_workspace" not in item.fixturenames)


@pytest.fixture(scope="session")
def real_data():
    """Third-party corpora and vectors, which are not part of the repository."""
    folder = Path(os.environ.get("COPYSUM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set COPYSUM_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def finished_workspace(tmp_path_factory, worker_id):
    """Made once for all of pytest's workers."""
    from copysum.project.workspace import create
    from tests.workspaces import commit, repro, shrink

    shared = tmp_path_factory.getbasetemp() / ("finished" if worker_id == "master" else "../finished")
    root, done = shared.resolve() / "workspace", shared.resolve() / "done"
    with FileLock(root.with_suffix(".lock")):
        if not done.exists():
            create(root)
            shrink(root, root.parent / "my corpus")
            repro(root)
            commit(root)
            done.touch()
    return root


@pytest.fixture
def workspace(finished_workspace, tmp_path):
    """A workspace of this test's own, in which the pipeline has run on a tiny corpus and been committed."""
    return shutil.copytree(finished_workspace, tmp_path / "workspace", symlinks=True)
