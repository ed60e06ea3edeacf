"""How runs share a machine, and what becomes of a killed study's processes and files."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from copysum.project import tether
from copysum.project.jobs import find_jobs
from copysum.project.machine import Machine
from copysum.project.snapshot import SCRATCH, remove_abandoned
from copysum.project.study import plan_study
from tests.studies import has_ended, until

ROOT = Path(__file__).parents[1]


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
        (Machine(32, 200, ["0"]), [], 1),
        (Machine(32, 200, list("012345")), ["distributed.processes=2"], 3),
    ],
)
def test_the_default_suits_the_cores_the_memory_and_the_gpus(monkeypatch, machine, overrides, jobs):
    monkeypatch.setattr("copysum.project.machine.peak_memory", lambda params: 2.5e9)
    assert machine.default_jobs(plan_study(ROOT, "mini-tuned", overrides)[0].params) == jobs


def test_jobs_share_the_cores_and_the_gpus():
    machine = Machine(16, 100, ["4", "5", "6", "7"])
    assert machine.share(1, 2, 2) == {"OMP_NUM_THREADS": "4", "MKL_NUM_THREADS": "4", "CUDA_VISIBLE_DEVICES": "6,7"}
    assert [machine.share(job, 5, 1)["CUDA_VISIBLE_DEVICES"] for job in range(5)] == ["4", "5", "6", "7", "4"]


def test_only_a_killed_studys_snapshot_is_removed(tmp_path):
    folders = [tmp_path / SCRATCH / name for name in ("killed", "running", "mine")]
    folders.append(tmp_path / ".dvc/tmp/exps/standalone/tmpabc")  # of the user's own `dvc exp run --temp`
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "file").write_text("12345")
    (tmp_path / SCRATCH / "killed.lock").touch()
    with FileLock(tmp_path / SCRATCH / "running.lock"):
        assert remove_abandoned(tmp_path) == 5
    assert [folder.exists() for folder in folders] == [False, True, True, True]


def test_a_tethered_command_ends_with_its_children_when_the_pipe_closes():
    child = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}], start_new_session=True)"
    command = [sys.executable, "-P", tether.__file__, sys.executable, "-c", parent]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        grandchild = psutil.Process(int(process.stdout.readline()))
        process.stdin.close()
        until(lambda: has_ended(grandchild))
    assert process.returncode
