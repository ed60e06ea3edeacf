"""No command deletes a file that the user has put among our outputs."""

import pytest

from copysum.storage.files import read_json, read_jsonl, write_jsonl
from tests.toys import toy_records
from tests.workspaces import RUN, call, edit, repro

NOT_MADE_YET = ["data/corpus", "data/features", "data/resume", "data/downloads", "results/trial/one/metrics"]


@pytest.mark.slow
def test_a_file_in_each_output_folder_outlives_every_command(workspace):
    made = [path for top in ("data", "models", "metrics", "plots") for path in (workspace / top).rglob("*")]
    made = [path for path in made if path.parent.parent.name != "resume"]  # a checkpoint's own folder is no output
    folders = {path.parent for path in made} | {workspace / name for name in NOT_MADE_YET}
    folders |= {workspace / "results/trial", workspace / "results/trial/one"}
    assert {workspace / name for name in ("data/pairs", "data/links", "data/logs", f"models/{RUN}")} <= folders
    mine = [folder / name for folder in folders for name in ("mine.csv", "notes/mine.txt")]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")

    def lost():
        return [path for path in mine if not path.exists()]

    study = "{about:One,set:['matrix.dataset=[]'],experiments:{one:[]}}"
    edit(workspace, "+corpora.local.limit=10", f"+studies.trial={study}")
    assert {"download", "tokenize", "subset@mini", "evalset", f"train@{RUN}", "plot"} <= repro(workspace)
    assert lost() == []
    # DVC first checks out the outputs, and then runs the stages up to the target.
    call(workspace, "dvc", "exp", "run", "-S", "corpora.local.limit=9", "evalset")
    assert lost() == []
    call(workspace, "copysum", "study", "trial")
    assert lost() == []
    call(workspace, "copysum", "clean", "--unfinished")
    assert lost() == []


@pytest.mark.slow
def test_a_corpus_in_data_corpus_is_read_and_left_as_it_is(workspace):
    write_jsonl(workspace / "data/corpus/train.jsonl", toy_records(20))
    call(workspace, "dvc", "exp", "run", "download", "-S", "local.corpus=data/corpus")
    assert list(read_jsonl(workspace / "data/corpus/train.jsonl")) == toy_records(20)
    assert read_json(workspace / "data/pairs/info.json")["train"] == 16
