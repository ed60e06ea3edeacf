"""Studies that really run: killed, side by side, in parts and on two machines."""

import csv
import os
import signal
import socket
import subprocess

import psutil
import pytest
import yaml

from copysum.errors import INTERRUPTED
from copysum.project.history import find_rows
from copysum.project.snapshot import SCRATCH
from copysum.storage.files import read_json, read_jsonl, write_jsonl
from tests.studies import bare_workspace, has_ended, starts, state_of, until, write_study
from tests.workspaces import ENVIRONMENT, call, commit, edit

pytestmark = pytest.mark.slow

# Imported by the stage that predicts, from a file that git does not know.
HOOK = """
import os, pathlib, sys, time
if gate := os.environ.get("GATE"):
    pathlib.Path(gate, str(os.getpid())).touch()
    time.sleep(600)
if os.environ["DVC_STAGE"].endswith(os.environ.get("FAIL", "never")):
    sys.exit("error: no luck")
"""


@pytest.fixture
def root(tmp_path):
    root = bare_workspace(tmp_path / "Übung 1" / "my study")
    (root / "stages/hook.py").write_text(HOOK)
    (root / "stages/predict.py").write_text("import stages.hook\n" + (root / "stages/predict.py").read_text())
    return root


def kill_study(root, moment, number, whole_group=False, options=()):
    """Start the study, edit the workspace at that moment and send the signal. Nothing else may have changed then."""
    gate = root.parent / f"gate {len(list(root.parent.iterdir()))}"
    gate.mkdir()
    with subprocess.Popen(
        ["copysum", "study", "trial", *options],
        cwd=root,
        env=ENVIRONMENT | {"GATE": str(gate)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGHUP)],
    ) as study:
        expected = state_of(root)
        expected |= {"params.yaml": expected["params.yaml"] + b"# an edit\n", f"{gate.name}.txt": b"a new file"}
        until(lambda: study.poll() is not None or moment(list(gate.iterdir())))
        assert study.poll() is None, study.stderr.read()
        for name in ("params.yaml", f"{gate.name}.txt"):
            (root / name).write_bytes(expected[name])
        started = psutil.Process(study.pid).children(recursive=True)
        (os.killpg if whole_group else os.kill)(study.pid, number)
        said = study.stderr.read()
    until(lambda: all(map(has_ended, started)))
    assert state_of(root) == expected
    assert "Traceback" not in said
    if number == signal.SIGINT:
        assert (study.returncode, said.splitlines()[-1]) == (130, INTERRUPTED)
        assert list((root / SCRATCH).iterdir()) == []


def experiments(root):
    listed = call(root, "git", "for-each-ref", "--format=%(refname:lstrip=4) %(objectname)", "refs/exps/??/*/*")
    return dict(line.split() for line in listed.splitlines())


def reported(root):
    with (root / "results/trial/results.csv").open(encoding="utf-8") as file:
        return [(row["experiment"], row["system"]) for row in csv.DictReader(file) if row["experiment"]]


def test_a_study_changes_nothing_of_the_users_however_it_ends(root):
    head = call(root, "git", "rev-parse", "HEAD").strip()
    call(root, "git", "update-ref", f"refs/exps/{head[:2]}/{head[2:]}/trial", head)  # an experiment of the same name
    (root / ".dvcignore").write_text("stashed\n")
    call(root, "git", "stash", "push", ".dvcignore")
    articles = read_jsonl(root / "../corpus/validation.jsonl")
    write_jsonl(root / "data/mine/mine.jsonl", ({"id": a["id"], "prediction": a["summary"]} for a in articles))
    edit(root, "+methods.mine={kind:file,path:data/mine/mine.jsonl}", "baselines=[lead1,mine]")  # never committed
    write_study(root, about="Mine")
    call(root, "git", "add", "studies/trial.yaml")
    mine = {"results/trial/results.md": b"my table", "results/trial/metrics/notes.json": b"{}", "secret.txt": b"mine"}
    for name, content in mine.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)

    kill_study(root, lambda _: any((root / SCRATCH).glob("*/files")), signal.SIGKILL)
    kill_study(root, lambda _: any((root / SCRATCH).glob("*/*/clone")), signal.SIGHUP, whole_group=True)
    kill_study(root, lambda _: starts(root, "download"), signal.SIGTERM)
    kill_study(root, lambda waiting: waiting, signal.SIGKILL)
    kill_study(root, lambda waiting: waiting, signal.SIGINT, whole_group=True)

    before = state_of(root)
    output = call(root / "stages", "copysum", "study", "trial")
    after = state_of(root)
    assert {name for name in before if before[name] != after[name]} == {"refs", "results/trial/results.md"}
    assert all(name.startswith("results/trial/") for name in after.keys() - before.keys())
    assert [path.read_bytes() for path in root.glob("data/replaced/*/*")] == [b"my table"]
    assert "data/replaced" in output
    assert list((root / SCRATCH).iterdir()) == []
    assert starts(root, "tokenize") == 1
    assert read_json(root / "results/trial/metrics/mine.json")["rouge1"] == 100
    params = yaml.safe_load((root / "results/trial/params.yaml").read_bytes())
    assert params["methods"]["mine"]["path"] == "data/mine/mine.jsonl"

    found = experiments(root)
    assert (set(found), found["trial"]) == ({"trial", "trial-2"}, head)
    files = call(root, "git", "ls-tree", "-r", "--name-only", found["trial-2"]).splitlines()
    assert {"stages/hook.py", "studies/trial.yaml", "metrics/mine.json", "dvc.lock"} <= set(files)
    assert not {"secret.txt", "plots/report.html", "plots/report.txt", ".dvc/config.local"} & set(files)
    assert {row.run for row in find_rows(root) if row.experiment == "trial-2"} == {"lead1", "mine"}


def test_seeds_run_side_by_side_and_in_parts_and_join_only_on_the_same_data(root, tmp_path):
    chosen = {"matrix.dataset": ["mini"], "models.rule": {"kind": "lead"}, "systems": ["rule"], "baselines": []}
    write_study(root, set=chosen, merge=True, experiments={"a": {"matrix.seed": [1]}, "b": {"matrix.seed": [2]}})
    call(root, "git", "branch", "trial-b")

    kill_study(root, lambda waiting: len(waiting) == 2, signal.SIGINT, options=["--jobs", "2"])
    output = call(root, "copysum", "study", "trial", "--jobs", "2", fails=True, environment=ENVIRONMENT | {"FAIL": "2"})
    assert "error: predict_system@mini-rule-2 failed: no luck" in output
    assert "dvc get . models/mini-rule-1 --rev trial-a" in output
    call(root, "dvc", "get", ".", "models/mini-rule-1", "--rev", "trial-a", "--out", tmp_path / "model")
    assert read_json(tmp_path / "model/config.json")["kind"] == "lead"

    moved = (root.parent / "corpus").rename(root.parent / "moved")
    edit(root, "local.corpus=../moved")
    output = call(root, "copysum", "study", "trial", "--only", "b")
    first = experiments(root)["trial-b"]
    assert f"--rev {first[:12]}" in output  # the branch hides the name
    assert reported(root) == [("trial", "mini-rule")]
    assert [starts(root, f"train_system@mini-rule-{seed}") for seed in (1, 2)] == [1, 1]
    # The first ran beside another job and the second alone, and a rule has no use for its seed.
    beside, alone = (read_json(path) for path in sorted(root.glob("results/trial/*/metrics/mini-rule-*.json")))
    assert beside["rouge1"] == alone["rouge1"]

    write_jsonl(moved / "train.jsonl", list(read_jsonl(moved / "train.jsonl"))[1:])
    assert "`--only a` runs it again" in call(root, "copysum", "study", "trial", "--only", "b")
    assert sorted(reported(root)) == [("a (other data)", "mini-rule"), ("b", "mini-rule")]
    assert experiments(root).keys() == {"trial-a", "trial-b", f"trial-b-{first[:7]}"}


def test_two_machines_share_a_study_through_a_remote(tmp_path):
    origin, second = bare_workspace(tmp_path / "origin"), tmp_path / "second"
    write_study(origin, merge=True, experiments={"a": {"baselines": ["lead1"]}, "b": {"baselines": ["first20"]}})
    call(origin, "dvc", "remote", "add", "--default", "shelf", tmp_path / "remote")
    commit(origin)
    for clone in ("first", "second"):
        call(tmp_path, "git", "clone", origin, clone)

    assert "not in the report: b" in call(tmp_path / "first", "copysum", "study", "trial", "--only", "a")
    call(tmp_path / "first", "dvc", "exp", "push", "--run-cache", "origin", "trial-a")
    call(second, "dvc", "exp", "pull", "--run-cache", "origin", "trial-a")
    call(second, "copysum", "study", "trial")
    assert [starts(second, stage) for stage in ("tokenize", "baseline@lead1", "baseline@first20")] == [0, 0, 1]
    assert sorted(reported(second)) == [("trial", "first20"), ("trial", "lead1")]
    scores = "results/trial/a/scores.zip"
    assert (tmp_path / "first" / scores).read_bytes() == (second / scores).read_bytes()

    assert "trial-b" in call(second, "dvc", "exp", "show", "--csv")
    call(second, "git", "config", "user.name", "A")
    call(second, "git", "config", "user.email", "a@example.org")
    call(second, "dvc", "exp", "apply", "trial-b")
    assert (second / "data/runs/first20/predictions.jsonl").exists()


def test_a_study_with_an_unreachable_input_trains_nothing(root):
    write_study(root, set={"matrix": {"dataset": ["mini"], "embedding": ["glove_de"]}})
    with socket.socket() as closed:  # bound but not listening, so it refuses
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/vectors.txt"
        output = call(
            root, "copysum", "study", "trial", f"-Sembeddings.glove_de.vectors.download.url={url}", fails=True
        )
    assert url in output
    assert not starts(root, "check")
