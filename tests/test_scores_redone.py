import pytest

from copysum import __version__
from copysum.storage.files import read_json
from tests.workspaces import RUN, repro

SCORING = {f"score@{RUN}", "score_baseline@lead1"}


def signatures(workspace):
    return {read_json(workspace / f"data/runs/{run}/scores.json")["signature"] for run in (RUN, "lead1")}


@pytest.mark.slow
def test_a_new_version_number_scores_every_run_again(workspace):
    file = workspace / "copysum/__init__.py"
    file.write_text(file.read_text().replace(f'"{__version__}"', '"99.0.0.1"'))
    ran = repro(workspace, "score", "score_baseline")
    assert {stage for stage in ran if not stage.startswith(("check", "settle"))} == SCORING
    assert [signature.partition("|")[0] for signature in signatures(workspace)] == ["copysum:99.0.0.1"]
