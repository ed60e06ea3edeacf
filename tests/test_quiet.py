"""What a run says, and what it keeps for the log."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from copysum import progress
from copysum.errors import INTERRUPTED, note
from copysum.project import following
from copysum.project.following import Follower, Screen, Tally, stage_names
from tests.workspaces import ENVIRONMENT, call, edit

ROOT = Path(__file__).parents[1]
NOISY_STAGE = """
import logging, warnings
from copysum.errors import detail, note
from stages.context import run

def main() -> None:
    warnings.warn("old-fashioned")
    logging.getLogger("matplotlib").warning("no such font")
    detail("epoch 1")
    note("3 pairs left out")

run(main)
"""


def test_a_run_has_a_line_for_each_stage_that_ran_and_then_the_table(workspace):
    edit(workspace, "baselines=[lead1,lead3,first20]")
    output = call(workspace, "copysum", "run")
    lines = [line.split()[:-2] for line in output.partition("\n\n")[0].splitlines()]
    assert lines == [["check"], ["baseline", "2", "of", "3"], ["score_baseline", "2", "of", "3"], ["plot"]]
    assert (workspace / "plots/results.md").read_text(encoding="utf-8") in output
    assert "Running stage 'baseline@lead3'" in (workspace / "data/logs/run.log").read_text()


def test_a_failure_is_one_message(workspace):
    edit(workspace, "+recipes.demo.train.lerning_rate=1")
    message = "error: check failed: params.yaml: unknown key recipes.demo.train.lerning_rate"
    assert call(workspace, "copysum", "run", fails=True) == f"{message} (log: {workspace}/data/logs/run.log)\n"


def test_the_default_run_is_told_in_few_lines(capsys):
    stages = stage_names(ROOT, yaml.safe_load((ROOT / "params.yaml").read_bytes()))
    assert {"check", "embed@mini-minilm", "train@mini-attention-minilm-1", "score_baseline@lead1"} <= set(stages)
    tally = Tally(stages, Screen())
    for stage in [*stages, ""]:
        tally.move_to(stage, running=True)
    assert 13 <= len(capsys.readouterr().err.splitlines()) <= 20


def test_the_status_says_how_long_the_rest_of_a_matrix_takes(monkeypatch):
    clock = [0]
    monkeypatch.setattr(following, "monotonic", lambda: clock[0])
    tally = Tally(["vocab", *(f"train@{n}" for n in "abcde")], Screen())
    for stage, running, seconds in (("vocab", True, 7), ("train@a", False, 1), ("train@b", True, 90)):
        tally.move_to(stage, running)
        clock[0] += seconds
    tally.move_to("train@c", True)
    assert tally.status("5%") == "[4/6] train@c 5%; then about 3 min for 2 more"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (["Traceback (most recent call last):", "  File", "KeyError: 'x'", "exited with 1"], "KeyError: 'x'"),
        (["error: too wide", "error: a training process failed", "exited with 1"], "too wide"),
        (["exited with -9"], "it was killed, as happens when the machine runs out of memory"),
    ],
)
def test_the_cause_of_a_failure_is_picked_from_the_output(tmp_path, output, cause):
    follower = Follower(tmp_path / "log", Screen())
    for line in ["Running stage 'train@a':", "> python", *output[:-1], f"WARNING: failed to run: python, {output[-1]}"]:
        follower.read(line)
    assert follower.problem() == f"train@a failed: {cause} (log: {tmp_path / 'log'})"


def test_details_and_the_libraries_warnings_go_to_the_stages_log(tmp_path):
    variables = ENVIRONMENT | {"DVC_STAGE": "train@a", "DVC_ROOT": str(tmp_path)}
    assert call(ROOT, "python", "-c", NOISY_STAGE, environment=variables) == "3 pairs left out\n"
    log = (tmp_path / "data/logs/train@a.log").read_text()
    assert all(text in log for text in ("old-fashioned", "no such font", "epoch 1", "3 pairs left out"))


def test_progress_off_a_terminal_is_a_line_every_five_minutes(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    with progress.Progress(None, "train", 10, delay=0, mininterval=0) as bar:
        for _ in range(10):
            clock[0] += 70
            bar.update()
        note("done")
    lines = capsys.readouterr().err.split("\n")
    assert lines == ["train: 50% (5 of 10), 00:00 left", "train: 100% (10 of 10), 00:00 left", "done", ""]


def test_ctrl_c_in_a_stage_gives_one_line_also_during_its_imports():
    program = "import stages, time; print(flush=True); time.sleep(60)"
    with subprocess.Popen(
        [sys.executable, "-c", program],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGINT)
        assert process.stderr.read() == f"{INTERRUPTED}\n"
    assert process.returncode
