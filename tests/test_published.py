"""A published figure stands only beside the corpus and the settings that it was published for."""

from functools import cache, reduce
from pathlib import Path

import pytest

from copysum.evaluation.evalset import Evalset
from copysum.project.study import plan_study
from copysum.report.published import published, published_for_others

ROOT = Path(__file__).parents[1]
TEST_SPLITS = {"cnndm": 11_490, "swisstext": 10_000}


@cache
def planned(study):
    return plan_study(ROOT, study)


def shown(study, key="", value=None, size=None):
    """The study's systems that get a published figure, and those that get none, with one setting changed."""
    found = {}
    for plan in planned(study):
        params = plan.params.model_dump(mode="json", exclude_unset=True)
        *path, last = key.split(".")
        reduce(dict.get, path, params)[last] = value
        corpus, split = params["corpus"], params["evaluate"]["split"]
        evalset = Evalset(corpus, "en", split, 9, size or TEST_SPLITS[corpus], "")
        for run in plan.runs:
            name, recipe = (run, None) if run in params["baselines"] else (run.rpartition("-")[0], params["recipe"])
            found[f"{plan.label}/{name}".lstrip("/")] = published(name, recipe, evalset, params)
    return [name for name in found if found[name]], [name for name in found if not found[name]]


@pytest.mark.parametrize("study", ["table-6-1", "table-6-9", "table-6-12", "table-6-13", "paper"])
def test_the_published_settings_get_their_figures(study):
    with_figures, without = shown(study)
    assert with_figures
    assert without == []


@pytest.mark.parametrize("study", ["reproduction", "reproduction-0-1"])
def test_the_figures_stand_beside_either_reading_of_the_thesis(study):
    assert [name.partition("/")[0] for name in shown(study)[1]] == ["bert"]  # none was printed for it on MINI


def test_an_entry_that_only_ends_like_ours_gets_none():
    params = planned("table-6-8")[0].params.model_dump(mode="json", exclude_unset=True)
    evalset = Evalset("cnndm", "en", "test", 9, TEST_SPLITS["cnndm"], "")
    assert published("mini-bilstm-glove_allennlp", "thesis_allennlp", evalset, params) is None


def test_an_altered_recipe_gets_none():
    assert [name for name in shown("ablation")[0] if "lead3" not in name] == ["thesis/mini-bilstm-plain"]


@pytest.mark.parametrize(
    ("key", "value", "without"),
    [
        ("recipes.thesis_large_allennlp.train.epochs", 2, ["large-bilstm-plain"]),
        ("datasets.large.train", 50, ["large-bilstm-plain"]),
        ("methods.lead3.sentences", 2, ["lead3"]),
        ("evaluate.split", "validation", ["large-bilstm-plain", "lead3"]),
        ("recipes.thesis_large_allennlp.decode.batch_size", 8, []),
    ],
)
def test_a_changed_setting_takes_the_figure_away(key, value, without):
    assert shown("table-6-1", key, value)[1] == without


def test_other_systems_figures_are_told_for_their_test_split_alone():
    assert "LED 45.0 / 27.1" in published_for_others(Evalset("ectsum", "en", "test", 495, 495, ""))[0]
    assert published_for_others(Evalset("ectsum", "en", "validation", 495, 495, "")) == []
    assert published_for_others(Evalset("ectsum", "en", "test", 30, 30, "")) == []


def test_other_articles_get_none():
    assert shown("table-6-1", size=819)[0] == []  # a file of dialogues under the corpus's name
    assert published("lead3", None, Evalset("local", "en", "test", 819, 819, "")) is None
    assert published("lead3", None, Evalset("dewiki", "de", "test", 9, 9, "")) is None
