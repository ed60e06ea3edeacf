"""The pipeline under the real dvc."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
import yaml

from copysum import Summarizer
from copysum.storage.files import json_line, read_json, read_jsonl, sha256
from tests.tiny_models import tiny_bert
from tests.workspaces import ENVIRONMENT, RUN, call, edit, repro

pytestmark = pytest.mark.slow


def test_only_what_a_change_touches_runs_again(workspace, tmp_path):
    assert repro(workspace) == set()
    first_metrics = read_json(workspace / f"metrics/{RUN}.json")

    edit(workspace, "recipes.demo.decode.beam=2", "recipes.demo.decode.min_length=4")
    assert repro(workspace) == {"check", f"predict@{RUN}", f"score@{RUN}", "baselines", f"card@{RUN}", "plot"}
    assert {len(record["beams"]) for record in read_jsonl(workspace / f"data/runs/{RUN}/predictions.jsonl")} == {2}
    changed = json.loads(call(workspace, "dvc", "metrics", "diff", "--json"))
    assert changed[f"metrics/{RUN}.json"]["length"]["old"] == first_metrics["length"]

    edit(workspace, "matrix.embedding=[plain,bert]", f"embeddings.bert.contextual.model='{tiny_bert(tmp_path / 'b')}'")
    assert {stage for stage in repro(workspace) if "train" in stage} == {"train@mini-bilstm-bert-1"}
    assert len(list((workspace / "data/features").glob("*.f16"))) == 2  # the validation texts are embedded once

    call(workspace, "git", "checkout", "params.yaml")
    assert repro(workspace) <= {"check", "watch", "baselines", "plot"}
    assert read_json(workspace / f"metrics/{RUN}.json") == first_metrics
    assert "bert" not in (workspace / "plots/results.md").read_text()


def test_an_edit_to_one_kinds_code_or_defaults_reruns_that_kind_alone(workspace):
    edit(workspace, "extra={dataset:[tiny],system:[extractor]}", "+models.extractor.train.epochs=1")
    assert {stage for stage in repro(workspace) if "train" in stage} == {"train_extra@tiny-extractor-1"}
    card = (workspace / "models/tiny-extractor-1/README.md").read_text()
    assert f"{read_json(workspace / 'metrics/lead1.json')['rouge1']:.2f}" in card

    settings = workspace / "copysum/systems/extractor/settings.py"
    settings.write_text(settings.read_text().replace('"learning_rate": 0.003', '"learning_rate": 0.002'))
    due = {stage for stage in repro(workspace) if stage.startswith(("train", "predict", "baseline@"))}
    assert due == {"train_extra@tiny-extractor-1", "predict_extra@tiny-extractor-1"}
    assert read_json(workspace / "models/tiny-extractor-1/config.json")["settings"]["train"]["learning_rate"] == 0.002


def test_a_queued_sweep_gives_experiments_that_dvc_can_show(workspace):
    call(workspace, "dvc", "exp", "run", "--queue", "--name", "sweep", "-S", "recipes.demo.decode.min_length=3,4")
    output = call(workspace, "dvc", "exp", "run", "--run-all")
    assert f"Running stage 'train@{RUN}'" not in output
    names = sorted(call(workspace, "dvc", "exp", "list", "--name-only").split())
    assert names == ["sweep-1", "sweep-2"]

    length = json.loads(call(workspace, "dvc", "metrics", "diff", *names, "--json"))[f"metrics/{RUN}.json"]["length"]
    assert length["old"] < length["new"] == 4
    for command, revisions in ((["show"], ["workspace"]), (["diff", *names], names)):
        plots = json.loads(call(workspace, "dvc", "plots", *command, "--json"))
        assert not plots.get("errors")
        assert sorted(image["revisions"][0] for image in plots["data"]["plots/ladder.png"]) == revisions
        points = plots["data"]["Validation loss"][0]["content"]["data"]["values"]
        assert {(point["rev"], point["run"]) for point in points} == {(revision, RUN) for revision in revisions}


def test_a_misspelt_key_is_refused_before_any_work(workspace):
    output = call(workspace, "dvc", "exp", "run", "-S", "+recipes.demo.train.lerning_rate=1", fails=True)
    assert "error: params.yaml: unknown key recipes.demo.train.lerning_rate" in output
    assert output.count("Running stage") == 1
    assert "Traceback" not in output
    assert (workspace / f"models/{RUN}/weights.safetensors").exists()


def test_editing_a_local_corpus_reruns_the_pipeline(workspace, tmp_path):
    original = yaml.safe_load((workspace / "params.yaml").read_text())["local"]["corpus"]
    corpus = shutil.copytree(original, tmp_path / "corpus")
    edit(workspace, f"local.corpus='{corpus}'")
    assert repro(workspace, "subset") == {"check", "download"}
    with (corpus / "train.jsonl").open("a") as file:
        file.write(json_line({"id": "new", "document": "a b Zork c .", "summary": "Zork c"}))
    assert repro(workspace, "subset") == {"download", "tokenize", "subset@mini"}
    assert read_json(workspace / "data/subsets/mini/info.json")["train"] == 49


def test_a_new_size_is_not_restored_from_the_run_cache(workspace):
    edit(workspace, "evaluate.size=5", "recipes.demo.vocabulary.size=2")
    assert repro(workspace, "evalset", "vocab") == {"check", "evalset", "vocab"}
    assert read_json(workspace / "data/evalset/info.json")["articles"] == 5
    assert len(read_json(workspace / "data/vocabulary.json")["words"]) == 2


def test_the_tuned_recipe_takes_its_lengths_from_the_training_summaries(workspace):
    edit(workspace, "recipe=tuned", "recipes.tuned.train.epochs=1", "recipes.tuned.decode.min_length=150%")
    repro(workspace, f"predict@{RUN}")
    settings = Summarizer.load(workspace / "models" / RUN).settings
    assert (settings.min_length, settings.max_length, settings.select_words) == (3, 4, 4)  # every summary has 2 words
    predictions = read_jsonl(workspace / f"data/runs/{RUN}/predictions.jsonl")
    assert {len(record["prediction"].split()) for record in predictions} <= {3, 4}


def test_killed_training_resumes_to_the_same_weights_unless_its_params_changed(workspace):
    stage, weights = f"train@{RUN}", workspace / f"models/{RUN}/weights.safetensors"
    edit(workspace, "recipes.demo.train.epochs=12")
    process = subprocess.Popen(["dvc", "repro", stage], cwd=workspace, env=ENVIRONMENT, start_new_session=True)
    while not list(workspace.glob("data/resume/*/checkpoint.safetensors")):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert not weights.exists()

    edit(workspace, "recipes.demo.train.learning_rate=0.02")
    assert "Resuming" not in call(workspace, "dvc", "repro", stage)
    edit(workspace, "recipes.demo.train.learning_rate=0.03")
    assert "Resuming in epoch" in call(workspace, "dvc", "repro", stage)
    resumed = sha256(weights)
    shutil.rmtree(workspace / "data/resume")
    unbroken = call(workspace, "dvc", "repro", "--single-item", "--force", stage)
    assert "Running stage" in unbroken
    assert "Resuming" not in unbroken
    assert sha256(weights) == resumed


def test_pushed_models_are_pulled_into_another_clone_without_training(workspace, tmp_path):
    call(workspace, "dvc", "remote", "add", "--default", "shelf", tmp_path / "remote")
    call(workspace, "git", "commit", "--all", "--message", "Add a remote")
    call(workspace, "dvc", "push")
    call(tmp_path, "git", "clone", workspace, "clone")
    call(tmp_path / "clone", "dvc", "pull")
    assert repro(tmp_path / "clone") == {"check"}  # which links the local files
    assert Summarizer.load(tmp_path / "clone/models" / RUN).summarize("a b Zork c.")


def test_summarize_needs_only_the_folder_and_gives_the_predict_stages_words(finished_workspace, tmp_path):
    shutil.copytree(finished_workspace / "models" / RUN, tmp_path / "model")
    articles = finished_workspace / "data/pairs/validation.jsonl"
    lines = call(tmp_path, "copysum", "summarize", "model", articles, "--jsonl").splitlines()
    found = {record["id"]: record["prediction"] for record in (json.loads(line) for line in lines if line[:1] == "{")}
    staged = list(read_jsonl(finished_workspace / f"data/runs/{RUN}/predictions.jsonl"))
    assert len(found) == len(staged) == 12
    for record in staged:
        assert found[record["id"]].lower().replace(".", " . ").split() == record["prediction"].split()
