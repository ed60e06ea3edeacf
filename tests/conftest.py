import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """Third-party corpora and vectors, which are not part of the repository."""
    folder = Path(os.environ.get("COPYSUM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set COPYSUM_TEST_DATA")
    return folder
