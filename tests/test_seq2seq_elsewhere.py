"""An encoder-decoder on a GPU, in other processes, and in the pipeline."""

import os
import signal
import subprocess
import sys

import pytest
import torch
import yaml

from copysum import Summarizer
from copysum.storage.files import read_json
from tests.seq2seq_runs import TEXTS, changed, entry, fit, saved, stock, weights
from tests.tiny_seq2seq import FAMILIES, bart
from tests.workspaces import call, edit, repro


@pytest.fixture
def tiny(tmp_path_factory):
    return bart(tmp_path_factory.mktemp("bart"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("fine_tune", ["whole", "lora"])
@pytest.mark.parametrize("family", ["bart", "t5"])
def test_it_learns_on_a_gpu_and_its_folder_opens_on_a_cpu(tmp_path, tmp_path_factory, family, fine_tune, precision):
    keys = {"fine_tune": fine_tune, "gradient_checkpointing": True, "train": {"epochs": 4, "rouge_sample": 2}}
    system = fit(FAMILIES[family](tmp_path_factory.mktemp(family)), tmp_path, precision, **keys)
    assert system.model.network.device.type == "cuda"
    assert system.curve[-1]["validation_loss"] < system.curve[0]["validation_loss"]
    folder = saved(system, tmp_path / "model")
    assert Summarizer.load(folder).summarize(TEXTS) == stock(folder, TEXTS)


def in_another_process(tmp_path, worker, start="import worker"):
    (tmp_path / "worker.py").write_text(f"from tests.seq2seq_runs import *\n{worker}\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([sys.executable, "-c", start], env=environment, timeout=600).returncode


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="the two runs must be on one kind of device")
def test_a_killed_process_resumes_to_the_same_weights(tiny, tmp_path, capsys):
    worker = f"""
import signal
from copysum.training import loop
from copysum.training.learner import Learner
loop.CHECKPOINT_SECONDS, own = -1, Learner.schedule
Learner.schedule = lambda self, step, steps: own(self, step, steps) if step < 5 else signal.raise_signal(signal.SIGKILL)
fit({str(tiny)!r}, Path({str(tmp_path)!r}))"""
    assert in_another_process(tmp_path, worker) == -signal.SIGKILL
    assert not changed(weights(fit(tiny, tmp_path)), weights(fit(tiny)))
    assert "Resuming in epoch 2, after 2 batches" in capsys.readouterr().err


@pytest.mark.slow
def test_two_processes_match_one(tmp_path, tmp_path_factory):
    without_dropout = bart(tmp_path_factory.mktemp("plain"), dropout=0.0)
    # Adam would blow the rounding errors of gradients that are truly zero up to whole steps.
    train = {"optimizer": "adagrad", "learning_rate": 0.05, "batch_size": 3, "accumulate": 2, "rouge_sample": 1}
    worker = f"""
from copysum.training import distributed
with distributed.team():
    for fine_tune in ("whole", "lora"):
        system = fit({str(without_dropout)!r}, fine_tune=fine_tune, train={train}, gradient_checkpointing=True)
        saved(system, Path({str(tmp_path)!r}, f"{{fine_tune}}-{{distributed.rank()}}"))"""
    start = "from copysum.training.distributed import *; launch(DistributedSettings(processes=2), 'worker', [])"
    assert in_another_process(tmp_path, worker, start) == 0
    for fine_tune in ("whole", "lora"):
        alone = weights(fit(without_dropout, fine_tune=fine_tune, train=train))
        for rank in range(2):
            torch.testing.assert_close(weights(tmp_path / f"{fine_tune}-{rank}"), alone, atol=1e-5, rtol=1e-4)


@pytest.mark.slow
def test_the_pipeline_trains_pairs_and_reports_it(workspace, tiny):
    params = yaml.safe_load((workspace / "params.yaml").read_bytes())
    variants = {"tuned": {}, "random": {"pretrained": False}, "as_is": {"fine_tune": "none"}}
    params["models"] = {name: entry(tiny, decode={"max_tokens": 8}, **own) for name, own in variants.items()}
    (workspace / "params.yaml").write_text(yaml.safe_dump(params | {"systems": list(variants)}))
    repro(workspace)
    assert "mini-tuned is broken" in (workspace / "plots" / "results.md").read_text()  # so tiny a model repeats itself
    assert read_json(workspace / "data/runs/mini-tuned-1/system.json")["control"] == {"pretrained": "False"}
    assert all((workspace / "metrics" / f"mini-{name}-1.json").is_file() for name in variants)
    edit(workspace, "models.tuned.decode.max_tokens=6")
    assert {stage for stage in repro(workspace) if "_system" in stage} - {"card_system@mini-tuned-1"} == {
        "predict_system@mini-tuned-1",
        "score_system@mini-tuned-1",
    }
    (workspace / "text.txt").write_text(TEXTS[0])
    folder = workspace / "models" / "mini-tuned-1"
    printed = call(workspace, sys.executable, "-m", "copysum", "summarize", folder, "text.txt")
    assert stock(folder, TEXTS[:1], max_new_tokens=6)[0] in printed
