"""What users stored with release 0.1.0 keeps working. released/make.py made the fixtures."""

import shutil
from pathlib import Path

import pandas
import pytest

from copysum import Summarizer
from copysum.evaluation.prediction_files import score_file
from copysum.project.params import parse_params, read_yaml
from copysum.project.results import find_kept, keep_results
from copysum.project.study import plan_study
from copysum.report.experiments import Experiment
from copysum.storage.files import read_json, read_jsonl
from copysum.systems.copynet.model import predict

RELEASED = Path(__file__).parent / "released"
MODELS = [f"mini-{encoder}-{embedding}-1" for encoder in ("bilstm", "attention") for embedding in ("plain", "bert")]


@pytest.fixture(autouse=True)
def among_the_fixtures(monkeypatch):
    monkeypatch.chdir(RELEASED)  # they name their corpus and their contextual model by relative paths


@pytest.mark.parametrize("run", MODELS)
def test_a_model_folder_writes_the_same_summaries_and_beams(run):
    summarizer, expected = Summarizer.load(f"models/{run}"), read_json(RELEASED / "summaries.json")
    assert summarizer.summarize(expected["texts"]) == expected["summaries"][run]

    articles = list(read_jsonl(RELEASED / "evalset/articles.jsonl"))
    examples = summarizer.model.examples(articles, summarizer.hardware)
    found = predict(summarizer.model, examples, range(len(articles)), summarizer.settings, summarizer.hardware)
    for record, stored in zip(found, read_jsonl(RELEASED / f"runs/{run}/predictions.jsonl"), strict=True):
        assert record["prediction"] == stored["prediction"]
        assert record["beams"][0]["log_probability"] == pytest.approx(stored["beams"][0]["log_probability"], abs=0.01)


@pytest.mark.parametrize("run", [*MODELS, "lead1"])
def test_predictions_get_the_same_scores(run):
    means = score_file(RELEASED / f"runs/{run}/predictions.jsonl", "en").scores.means()
    stored = read_json(RELEASED / f"metrics/{run}.json")
    for name in ("rouge1", "rouge2", "rougeL", "rougeLsum", "length"):
        assert round(means[name], 2) == stored[name]


def test_a_params_file_is_valid():
    params = parse_params(read_yaml((RELEASED / "params.yaml").read_bytes()))
    assert (params.matrix.embedding, params.recipes["demo"].model.width) == (["plain", "bert"], 16)
    assert params.studies["trial"].experiments == {"one": ["matrix.embedding=[plain]"], "two": []}


def test_the_runs_of_a_workspace_open():
    experiment = Experiment.load("demo", "demo", [*MODELS, "lead1"], RELEASED / "runs", RELEASED / "evalset")
    assert [len(run.predictions) for run in experiment.runs] == [12] * 5
    assert [bool(run.curve) for run in experiment.runs] == [True] * 4 + [False]


def test_a_study_folder_gives_the_same_report(tmp_path, monkeypatch):
    root = shutil.copytree(RELEASED, tmp_path / "workspace")
    monkeypatch.chdir(root)
    plans = plan_study(root, "trial")
    assert list(find_kept(root, "trial", plans)) == ["one", "two"]
    (root / "results/trial/results.csv").unlink()
    keep_results(root, "trial", plans, finished=[])

    stored, found = (pandas.read_csv(folder / "results/trial/results.csv") for folder in (RELEASED, root))
    kept = [column for column in stored if not column.startswith("published")]
    pandas.testing.assert_frame_equal(found[kept], stored[kept])
