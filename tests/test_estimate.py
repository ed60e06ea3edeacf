"""What a study would take. benchmarks/estimate.py holds the times to real ones."""

import os
from itertools import count
from pathlib import Path

import pytest

from copysum.estimate import inputs, study
from copysum.estimate.cached import restorable
from copysum.estimate.measured import Job, Measured
from copysum.estimate.probe import measure, typical
from copysum.estimate.study import Estimate, Piece, estimate_plans
from copysum.estimate.telling import told
from copysum.project.study import applied, plan_study
from copysum.storage.files import read_jsonl, write_jsonl
from tests import tiny_seq2seq
from tests.toys import toy_records
from tests.workspaces import RUN

ROOT = Path(__file__).parents[1]
TRAINED, SCORED, BASELINE = f"models/{RUN}/config.json", f"data/runs/{RUN}/scores.json", "data/runs/lead1/scores.json"


def test_the_cache_is_followed_through_params_code_and_corpus(workspace, tmp_path):
    def kept(*overrides):
        return restorable(workspace, applied(workspace, list(overrides))) & {TRAINED, SCORED, BASELINE}

    assert kept() == {TRAINED, SCORED, BASELINE}
    assert kept("recipes.demo.decode.beam=2") == {TRAINED, BASELINE}
    assert kept("recipe=tuned") == {BASELINE}
    corpus = Path(applied(workspace, [])["local"]["corpus"])
    for file in corpus.iterdir():
        write_jsonl(tmp_path / "other" / file.name, list(read_jsonl(file))[1:])
    assert kept(f"local.corpus='{tmp_path / 'other'}'") == set()
    with (workspace / "stages/predict.py").open("a") as code:
        code.write("# changed\n")
    assert kept() == {TRAINED, BASELINE}


def test_rates_are_multiplied_by_sizes_and_shared_work_counts_once(workspace, monkeypatch):
    rates = Measured(start=1000, first_epoch=300, later_epoch=100, summary=2000, model_bytes=10**6, memory=10**9)
    monkeypatch.setattr(study, "probe", lambda *_: rates)
    beams = "{a: {}, b: {recipes: {demo: {decode: {beam: 2}}}}}"
    (workspace / "studies/trial.yaml").write_text(f"set: {{matrix: {{seed: [1, 2]}}}}\nexperiments: {beams}")
    found = estimate_plans(workspace, plan_study(workspace, "trial"), jobs=1)
    assert found.cached == [f"a: {RUN}", "a: lead1", "b: lead1"]
    # The second seed learns 48 pairs twice, and after each epoch checks 12 pairs and summarizes 4 of them greedily.
    training = 1000 + 48 * (300 + 100) + 2 * (12 * 100 + 4 * 1000)
    assert found.seconds == pytest.approx(training + 3 * (1000 + 12 * 2000), abs=900)
    assert (found.memory, found.downloads) == (10**9, {})


def test_jobs_share_the_runs_and_add_up_their_memory(tmp_path):
    pieces = [Piece("", 60), Piece("a", 600, 0, 10**15), Piece("b", 300, 2e9, 10**9), Piece("c", 240, 0, 1)]
    found = Estimate(2, {"bert": 440_000_000, "glove": None}, dict(zip("1234", pieces, strict=True)))
    assert (found.seconds, found.memory, found.disk) == (660, 10**15 + 10**9, 2.44e9)
    text = "\n".join(told(found, tmp_path))
    assert "about 11 min, with 2 runs at a time" in text and "which is MORE than" in text
    assert "bert (440 MB), glove (size unknown)" in text


def test_a_published_corpus_is_not_downloaded_for_an_estimate(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "is_offline", lambda: True)
    plans = plan_study(ROOT, "mini-tuned")
    sample = inputs.sample_of(tmp_path, plans[0].params)
    assert sample.sizes["test"] == 11_500
    assert sum(len(pair["document"].split()) for pair in sample.pairs) / len(sample.pairs) == pytest.approx(
        740, rel=0.1
    )
    assert len(inputs.missing_downloads(tmp_path, plans)) == 5
    assert os.listdir(tmp_path) == []  # noqa: PTH208


def test_batches_are_taken_from_across_the_lengths():
    records = [{"document": "x" * length} for length in reversed(range(60))]
    assert [len(record["document"]) for record in typical(records, 3, 2)] == [9, 10, 29, 30, 49, 50]


@pytest.mark.parametrize("kind", ["copynet", "extractor", "seq2seq"])
def test_each_kind_is_timed_by_its_own_steps(kind, tmp_path):
    settings = {"kind": kind, "train": {"batch_size": 2}}
    if kind == "copynet":
        recipe = applied(ROOT, ["recipes.demo.train.batch_size=2"])["recipes"]["demo"]
        settings = {"recipe": recipe, "embedding": {}, "encoder": "bilstm"}
    elif kind == "seq2seq":
        settings["model"] = str(tiny_seq2seq.bart(tmp_path / "bart"))
    catalogue, sizes = "recipes" if kind == "copynet" else "models", {"corpus": 20, "train": 20, "articles": 4}
    job = Job(
        catalogue=catalogue,
        settings=settings,
        language="en",
        precision="fp32",
        records=toy_records(20),
        cpu_time=True,
        **sizes,
    )
    found = measure(job, tmp_path, count(1).__next__)  # so that each span takes one second
    assert (found.start, found.first_epoch, found.later_epoch, found.summary) == (1, 1 / 6, 1 / 6, 1 / 4)
    assert found.model_bytes > 10_000
