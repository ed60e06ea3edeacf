"""What a run says, and what it keeps for the log."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from copysum import progress
from copysum.errors import INTERRUPTED, note
from copysum.project import following
from copysum.project.dag import stage_names
from copysum.project.following import Repro, Screen, Tally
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


@pytest.mark.slow
def test_a_run_names_the_stages_that_ran_and_prints_the_report_or_one_message(workspace):
    edit(workspace, "baselines=[lead1,lead3,first20]")
    output = call(workspace, "copysum", "run")
    progress, _, report = output.partition("\n\n")
    assert all(names in progress for names in ("check", " baseline (2)", "score_baseline (2)", "plot"))
    assert "train" not in progress
    assert "WARNING" not in output
    assert report.strip() == (workspace / "plots/report.txt").read_text(encoding="utf-8").strip()
    assert "Running stage 'baseline@lead3'" in (workspace / "data/logs/run.log").read_text()

    edit(workspace, "+recipes.demo.train.lerning_rate=1")
    message = "error: check failed: params.yaml: unknown key recipes.demo.train.lerning_rate"
    assert call(workspace, "copysum", "run", fails=True) == f"{message} (log: {workspace}/data/logs/run.log)\n"


def test_the_stages_are_those_of_the_matrices():
    stages = stage_names((ROOT / "dvc.yaml").read_bytes(), yaml.safe_load((ROOT / "params.yaml").read_bytes()))
    assert {"check", "embed@mini-minilm", "train@mini-attention-minilm-1", "score_baseline@lead1"} <= set(stages)


def test_quick_stages_share_a_line_and_restored_ones_have_none(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(following, "monotonic", lambda: clock[0])
    seconds = {"check": 1, "download": 0, "vocab": 25, "train@a": 0, "train@b": 90, "train@c": 90, "plot": 3}
    tally = Tally(list(seconds), Screen(), SimpleNamespace(ran=lambda *_: None, left=lambda later: 60 * len(later)))
    for stage in seconds:
        tally.move_to(stage, running=bool(seconds[stage]))
        clock[0] += seconds[stage]
        if stage == "train@b":
            assert tally.status("5%") == "[5/7] train@b 5%; then up to about 2 min"
    tally.move_to("", running=False)
    assert capsys.readouterr().err.splitlines() == ["   26 s  check, vocab", "  3 min  train (2)", "    3 s  plot"]


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (["Traceback (most recent call last):", "  File", "KeyError: 'x'", "exited with 1"], "KeyError: 'x'"),
        (["error: too wide", "error: a training process failed", "exited with 1"], "too wide"),
        (["exited with -9"], "it was killed, as happens when the machine runs out of memory"),
    ],
)
def test_the_cause_of_a_failure_is_picked_from_the_output(tmp_path, output, cause):
    repro = Repro(tmp_path / "log", Screen())
    for line in ["Running stage 'train@a':", "> python", *output[:-1], f"WARNING: failed to run: python, {output[-1]}"]:
        repro.read(line)
    assert repro.problem() == f"train@a failed: {cause} (log: {tmp_path / 'log'})"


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
