"""What users stored with each release opens, and gives the same summaries and scores."""

import shutil

import pandas
import pytest

from copysum import Summarizer
from copysum.evaluation.prediction_files import score_file
from copysum.project.params import parse_params, read_yaml
from copysum.project.results import find_kept, keep_results
from copysum.project.study import plan_study
from copysum.report.records import article_scores
from copysum.storage.files import read_json, read_jsonl
from tests.releases import RELEASES

ROUGE = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def each(folder):
    """Every release with every run that it has in this folder."""
    runs = [(name, run.stem) for name, root in RELEASES.items() for run in sorted((root / folder).iterdir())]
    return pytest.mark.parametrize(("stored", "run"), runs, indirect=["stored"])


every_release = pytest.mark.parametrize("stored", RELEASES, indirect=True)


@pytest.fixture
def stored(request, monkeypatch):
    monkeypatch.chdir(RELEASES[request.param])  # the files name their corpus and pretrained models by relative paths
    return RELEASES[request.param]


@each("models")
def test_a_model_folder_writes_the_same_summaries_and_predictions(stored, run):
    summarizer, expected = Summarizer.load(f"models/{run}"), read_json(stored / "summaries.json")
    assert summarizer.summarize(expected["texts"]) == expected["summaries"][run]

    articles = list(read_jsonl(stored / "data/evalset/articles.jsonl"))
    found = summarizer.system.summarize(articles, range(len(articles)))
    for now, then in zip(found, read_jsonl(stored / f"data/runs/{run}/predictions.jsonl"), strict=True):
        assert now["prediction"] == then["prediction"]
        if "beams" in then:
            assert now["beams"][0]["log_probability"] == pytest.approx(then["beams"][0]["log_probability"], abs=0.01)


@each("metrics")
def test_predictions_get_the_same_scores(stored, run):
    means = score_file(stored / f"data/runs/{run}/predictions.jsonl", "en").scores.means()
    metrics = read_json(stored / f"metrics/{run}.json")
    for name in [*ROUGE, "length"]:
        assert round(means[name], 2) == metrics[name]


@every_release
def test_a_params_file_asks_for_the_same_runs(stored):
    params = parse_params(read_yaml((stored / "params.yaml").read_bytes()))
    assert {run.name for run in params.runs()} == {path.stem for path in (stored / "metrics").iterdir()}


@every_release
@pytest.mark.parametrize("folder", ["data/runs", "results/trial"])
def test_the_stored_scores_of_each_article_open(stored, folder):
    means = article_scores(folder).groupby("run")["rouge1"].mean()
    assert {"lead1", "mini-bilstm-plain-1", "mini-bilstm-bert-1"} <= set(means.index)
    for run, mean in means.items():
        assert round(mean, 2) == read_json(stored / f"metrics/{run}.json")["rouge1"]


@every_release
def test_a_study_folder_gives_the_same_scores_and_intervals(stored, tmp_path, monkeypatch):
    root = shutil.copytree(stored, tmp_path / "workspace")
    monkeypatch.chdir(root)
    plans = plan_study(root, "trial")
    assert list(find_kept(root, "trial", plans)) == ["one", "two"]
    (root / "results/trial/results.csv").unlink()
    keep_results(root, "trial", plans, {}, root / "staged")

    columns = [*ROUGE, "rouge1_low", "rouge1_high", "rouge2_low", "rouge2_high", "length", "copy_rate", "train_pairs"]
    then, now = (
        pandas.read_csv(folder / "results/trial/results.csv", index_col=["experiment", "system"]).sort_index()
        for folder in (stored, root)
    )
    pandas.testing.assert_frame_equal(now[columns], then[columns])
