"""No command deletes a file that the user has put among our outputs."""

import shutil

from tests.workspaces import RUN, call, edit, repro

FOLDERS = ["corpus", "tokenized", "subsets", "subsets/mini", "evalset", "vectors", "embedded", "runs", f"runs/{RUN}"]
FOLDERS = [f"data/{name}" for name in [*FOLDERS, "features", "resume", "downloads"]]
FOLDERS += ["data", f"models/{RUN}", "metrics", "plots", "results/trial", "results/trial/metrics"]


def test_a_file_in_each_output_folder_outlives_every_command(workspace):
    mine = [workspace / folder / name for folder in FOLDERS for name in ("mine.csv", "notes/mine.txt")]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    edit(workspace, "+corpora.local.limit=10", "+studies.trial={about:One,set:['matrix.dataset=[]']}")
    assert {"download", "tokenize", "subset@mini", "evalset", f"train@{RUN}"} <= repro(workspace)
    call(workspace, "dvc", "exp", "run", "evalset", "-S", "corpora.local.limit=9")
    call(workspace, "copysum", "study", "trial")
    call(workspace, "copysum", "clean", "--unfinished")
    assert [path for path in mine if not path.exists()] == []


def test_a_file_with_an_outputs_name_is_moved_aside(workspace):
    (workspace / "data/corpus/train.jsonl").write_text("mine")
    edit(workspace, "evaluate.size=3")
    output = call(workspace, "dvc", "repro", "download")
    (kept,) = workspace.glob("data/mine/*/train.jsonl")
    assert kept.read_text() == "mine"
    assert f"is now {kept}" in output


def test_a_corpus_that_lies_where_the_outputs_go_is_refused(workspace):
    shutil.rmtree(workspace / ".dvc/cache")
    (workspace / "data/corpus/train.jsonl").write_text("mine")
    call(workspace, "dvc", "exp", "run", "-S", "local.corpus=data/corpus", fails=True)
    assert (workspace / "data/corpus/train.jsonl").read_text() == "mine"
