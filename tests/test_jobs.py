"""Runs side by side, interruptions, and a study that two machines share."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

from copysum.errors import INTERRUPTED
from copysum.project import exps
from copysum.project.jobs import find_jobs
from copysum.project.machine import Machine
from copysum.project.study import plan_study
from tests.workspaces import ENVIRONMENT, call, commit, edit

ROOT = Path(__file__).parents[1]
ONE_THREAD = ENVIRONMENT | {"OMP_NUM_THREADS": "1"}


def write_study(root, **study):
    (root / "studies/trial.yaml").write_text(yaml.dump({"about": "A trial"} | study))


def starts(root, stage):
    """How often the stage has run in this workspace or a copy of it."""
    log = root / f"data/logs/{stage}.log"
    return log.read_text().count("started") if log.exists() else 0


def test_a_run_that_several_experiments_hold_is_one_job():
    plans = plan_study(
        ROOT, "pretraining", ["matrix.dataset=[mini]", "matrix.embedding=[plain]", "baselines=[lead3,gpt2]"]
    )
    assert {job.title: len(job.needed_by) for job in find_jobs(plans)} == {
        "sizes: mini-bilstm-plain-1": 2,
        "sizes: gpt2": 2,
        "seeds: mini-bilstm-plain-2": 1,
        "seeds: mini-bilstm-plain-3": 1,
    }
    assert len(find_jobs(plan_study(ROOT, "ablation"))) == 6  # one name, under six settings


@pytest.mark.parametrize(
    ("machine", "overrides", "jobs"),
    [
        (Machine(2, 16, []), [], 2),
        (Machine(32, 200, []), [], 4),
        (Machine(8, 9, []), [], 2),
        (Machine(8, 3, []), [], 1),
        (Machine(8, 25, []), ["systems=[extractor_minilm]"], 2),
        (Machine(32, 200, ["0"]), [], 1),
        (Machine(32, 200, list("012345")), ["distributed.processes=2"], 3),
    ],
)
def test_the_default_suits_the_cores_the_memory_and_the_gpus(machine, overrides, jobs):
    assert machine.default_jobs(plan_study(ROOT, "mini-tuned", overrides)[0].params) == jobs


def test_jobs_share_the_cores_and_the_gpus():
    machine = Machine(16, 100, ["4", "5", "6", "7"])
    assert machine.share(1, 2, 2) == {"OMP_NUM_THREADS": "4", "MKL_NUM_THREADS": "4", "CUDA_VISIBLE_DEVICES": "6,7"}
    assert [machine.share(job, 5, 1)["CUDA_VISIBLE_DEVICES"] for job in range(5)] == ["4", "5", "6", "7", "4"]


def test_a_killed_studys_copy_goes_with_the_next_study_unless_it_is_in_use(tmp_path):
    copies = [tmp_path / exps.COPIES / name for name in ("tmpqueued", "standalone/tmpalone", "standalone/tmpbusy")]
    for folder in [*copies, tmp_path / exps.COPIES / "celery", tmp_path / exps.LOCKS]:
        folder.mkdir(parents=True)
    with FileLock(tmp_path / exps.LOCKS / "running"):
        assert exps.remove_copies(tmp_path) == 0
        assert all(copy.exists() for copy in copies)
    (tmp_path / exps.LOCKS / "killed").touch()
    with subprocess.Popen([sys.executable, "-c", "input()"], cwd=copies[2], stdin=subprocess.PIPE) as stage:
        with exps.studying(tmp_path):
            assert [copy.exists() for copy in copies] == [False, False, True]
        stage.communicate(b"\n")
    with exps.studying(tmp_path):
        assert sorted(path.name for path in (tmp_path / exps.COPIES).rglob("*")) == ["celery", "standalone"]


def interrupt(root, arguments, stage):
    """Press Ctrl-C once the stage has started, and return the output."""
    with subprocess.Popen(
        ["copysum", *arguments],
        cwd=root,
        env=ONE_THREAD,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not starts(root, stage):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        output = process.stderr.read()
    assert process.returncode == 130, output
    assert output.endswith(f"{INTERRUPTED}\n")
    assert "Traceback" not in output
    assert list((root / exps.COPIES).glob("**/tmp*")) == []


def test_ctrl_c_ends_a_study_with_one_line_and_leaves_no_copy(workspace):
    edit(workspace, "baselines=[lead3,first20]", "matrix.dataset=[]")
    write_study(workspace)
    before = (workspace / "params.yaml").read_text()
    interrupt(workspace, ["study", "trial"], "baseline@lead3")
    assert (workspace / "params.yaml").read_text() == before
    assert not starts(workspace, "score_baseline@first20")


@pytest.mark.slow
def test_two_jobs_outlast_an_interruption_and_a_failure_and_give_the_results_of_one(
    workspace, finished_workspace, tmp_path
):
    alone = tmp_path / "alone"
    call(tmp_path, "cp", "-a", finished_workspace, alone)
    for root in (workspace, alone):
        write_study(root, set={"matrix.seed": [2, 3, 4], "evaluate.size": 8})
    command = ["study", "trial", "--jobs", "2"]
    stage = workspace / "stages/predict.py"
    broken = 'import os, sys\nif os.environ["DVC_STAGE"][-1] == os.environ.get("FAIL"): sys.exit("error: no luck")\n'
    stage.write_text(broken + stage.read_text())

    interrupt(workspace, command, "train@mini-bilstm-plain-2")
    assert "No experiment" in call(workspace, "dvc", "queue", "status")
    output = call(workspace, "copysum", *command, fails=True, environment=ONE_THREAD | {"FAIL": "2"})
    assert "error: predict@mini-bilstm-plain-2 failed: no luck" in output
    call(workspace, "copysum", *command, environment=ONE_THREAD)
    assert [starts(workspace, f"score@mini-bilstm-plain-{seed}") for seed in (2, 3, 4)] == [1, 1, 1]
    assert starts(workspace, "train@mini-bilstm-plain-4") == 1
    assert starts(workspace, "evalset") == starts(finished_workspace, "evalset") + 1
    assert call(workspace, "dvc", "exp", "list", "--name-only").split() == ["trial"]

    call(alone, "copysum", "study", "trial", "--jobs", "1", environment=ONE_THREAD)
    for name in ("scores.zip", "results.csv"):
        assert (workspace / "results/trial" / name).read_bytes() == (alone / "results/trial" / name).read_bytes()


@pytest.mark.slow
def test_two_clones_share_a_study_through_a_remote(workspace, tmp_path):
    write_study(workspace, merge=True, experiments={"a": {"matrix.seed": [2]}, "b": {"matrix.seed": [3]}})
    call(workspace, "dvc", "remote", "add", "--default", "shelf", tmp_path / "remote")
    commit(workspace)
    call(tmp_path, "git", "clone", "--bare", workspace, "origin.git")
    first, second = tmp_path / "first", tmp_path / "second"
    for clone in (first, second):
        call(tmp_path, "git", "clone", "origin.git", clone)

    call(first, "copysum", "study", "trial", "--only", "a")
    call(first, "dvc", "exp", "push", "--run-cache", "origin", "trial-a")
    call(second, "dvc", "exp", "pull", "--run-cache", "origin", "trial-a")
    call(second, "copysum", "study", "trial", "--only", "b")
    call(second, "copysum", "study", "trial", "--jobs", "1")
    stages = ("tokenize", "train@mini-bilstm-plain-2", "predict@mini-bilstm-plain-2", "train@mini-bilstm-plain-3")
    assert [starts(second, stage) for stage in stages] == [0, 0, 0, 1]
    for name in ("a/scores.zip", "a/metrics/mini-bilstm-plain-2.json"):
        assert (first / "results/trial" / name).read_bytes() == (second / "results/trial" / name).read_bytes()
    assert (second / "results/trial/b/metrics/mini-bilstm-plain-3.json").exists()
