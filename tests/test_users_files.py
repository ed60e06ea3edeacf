"""No command deletes a file that the user has put among our outputs."""

from copysum.storage.files import read_json, read_jsonl, write_jsonl
from tests.toys import toy_records
from tests.workspaces import RUN, call, edit, repro

FOLDERS = [
    "corpus",
    "pairs",
    "tokenized",
    "subsets",
    "subsets/mini",
    "evalset",
    "vectors",
    "embedded",
    "runs",
    f"runs/{RUN}",
]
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


def test_a_corpus_in_data_corpus_is_read_and_left_as_it_is(workspace):
    write_jsonl(workspace / "data/corpus/train.jsonl", toy_records(20))
    call(workspace, "dvc", "exp", "run", "download", "-S", "local.corpus=data/corpus")
    assert list(read_jsonl(workspace / "data/corpus/train.jsonl")) == toy_records(20)
    assert read_json(workspace / "data/pairs/info.json")["train"] == 16
