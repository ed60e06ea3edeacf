"""The study `best`."""

import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from copysum.advice import best
from copysum.estimate.rates import Work
from copysum.project.machine import Machine
from tests.invented import pairs, write_table
from tests.workspaces import call

ROOT = Path(__file__).parents[1]


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """The dataset of each rung, for 500 pairs of 83 words."""
    shutil.copytree(ROOT / "studies", tmp_path / "studies")
    params = yaml.safe_load((ROOT / "params.yaml").read_bytes())
    params["local"]["corpus"] = str(write_table(tmp_path / "a.csv", pairs(500)))
    small = {
        key: {name: params[key][name]}
        for key, name in (("corpora", "local"), ("embeddings", "plain"), ("recipes", "tuned"))
    }
    (tmp_path / "params.yaml").write_text(yaml.dump(params | small | {"corpus": "local", "recipe": "tuned"}))
    monkeypatch.setattr(Machine, "here", lambda: Machine(1, 8, []))

    def run(*overrides, memory=16e9, only=()):
        monkeypatch.setattr(best.psutil, "virtual_memory", lambda: SimpleNamespace(total=memory))
        return {each.label: each.params.matrix.dataset[0] for each in best.plan_best(tmp_path, overrides, only)}

    return run


def test_every_experiment_of_the_study_is_fitted():
    assert yaml.safe_load((ROOT / "studies/best.yaml").read_bytes())["experiments"].keys() == set(best.EXPERIMENTS)


def test_a_dear_summarizer_gets_a_smaller_dataset(plan, monkeypatch):
    # At 5 s a pair, BART learns 300 pairs in 25 minutes, and all 400 in 33.
    monkeypatch.setattr(best, "training", lambda cost, pairs, _: Work(python=5 * pairs * (cost.weights > 1e8)))
    assert plan() == dict.fromkeys(["extractor", "copynet", "frozen", "encoder"], "mini") | {"bart": "micro"}


def test_english_models_are_left_out_for_another_language(plan, capsys):
    found = plan("corpora.local.language=fr", "matrix.dataset=[tiny]")
    assert found == dict.fromkeys(["extractor", "copynet", "frozen_multilingual", "encoder_multilingual"], "tiny")
    assert "bart is left out: its model knows only English." in capsys.readouterr().err


def test_what_does_not_fit_the_memory_runs_only_when_asked_for(plan, capsys):
    assert list(plan("matrix.dataset=[tiny]", memory=2e9, only=["frozen"])) == ["frozen"]
    assert re.search(r"bart is left out: it needs a machine with [56] GB of memory\.", capsys.readouterr().err)


def test_the_cost_is_that_of_the_last_whole_run(tmp_path):
    times = [
        "09:00:00 started in a",
        "09:00:10 finished",
        "10:00:00 started in b",
        "10:02:05 finished",
        "11:00:00 started in c",
    ]
    (tmp_path / "train_system@x.log").write_text("".join(f"2025-01-01 {line}\n" for line in times))
    assert [best.logged_seconds(tmp_path / name) for name in ("train_system@x.log", "other.log")] == [125, 0]


@pytest.mark.slow
def test_the_study_ends_with_the_best_systems_support_and_cost(tmp_path):
    copysum = [sys.executable, "-m", "copysum"]
    call(tmp_path, *copysum, "init", "made", "--corpus", write_table(tmp_path / "a.csv", pairs(60)))
    said = call(tmp_path / "made", *copysum, "study", "best", "--only", "extractor")
    wanted = (
        r"mine-extractor, has a support of 100.0 out of 100, and took \d+ s of training on 48 pairs, and [\d.]+ s a"
    )
    assert "the best system is mine-extractor, with a ROUGE-1 of 100.00" in said and re.search(wanted, said)
