"""Which stored experiments a study's report takes for seeds of each other."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from copysum.errors import UserError
from copysum.project.joining import joined
from copysum.project.results import find_kept
from copysum.project.study import choose, plan_study
from copysum.report.variants import variants

ROOT = Path(__file__).parents[1]
STUDY = "transfer-cnndm"  # whose experiment `plain` has seed 1 of micro-extractor, and `seeds_300` seeds 2 and 3
INPUTS = {"data/pairs": "1", "data/systems/extractor/train.json": "2", "copysum/text": "3"}


@pytest.fixture(scope="module")
def plans():
    return choose(plan_study(ROOT, STUDY), ["plain", "seeds_300"])


@pytest.fixture(scope="module")
def kept(plans):
    return find_kept(ROOT, STUDY, plans)


def seeds(plans, old, new):
    """Of micro-extractor, by the label of each row of the report."""
    rows = variants(joined(STUDY, plans, {"plain": old, "seeds_300": replace(new, is_new=True)}), True, "rouge1")
    return {row.experiment.label: len(row.runs) for row in rows if row.name == "micro-extractor"}


def test_the_experiments_of_an_earlier_release_stay_joined(plans, kept):
    assert seeds(plans, *kept.values()) == {STUDY: 3}


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (INPUTS | {"data/subsets/tiny": "4"}, {STUDY: 3}),
        (INPUTS | {"data/pairs": "0"}, {"seeds_300": 2, "plain (other data)": 1}),
        (INPUTS | {"copysum/text": "0"}, {"seeds_300": 2, "plain (other code)": 1}),
        (INPUTS | {"data/systems/extractor/train.json": "0"}, {"seeds_300": 2, "plain (other files or code)": 1}),
        ({}, {"seeds_300": 2, "plain (an earlier release)": 1}),
    ],
)
def test_only_runs_from_the_same_code_and_data_are_seeds(plans, kept, inputs, expected):
    old, new = kept.values()
    assert seeds(plans, replace(old, inputs=inputs), replace(new, inputs=INPUTS)) == expected


def test_only_settings_in_use_set_runs_apart(plans, kept):
    old, new = kept.values()

    def with_params(**changes):
        return seeds(plans, replace(old, params=old.params.model_copy(update=changes)), new)

    datasets = old.params.datasets
    assert with_params(datasets=datasets | {"small": datasets["tiny"]}, features_gb=1) == {STUDY: 3}
    for changes in ({"datasets": datasets | {"micro": datasets["tiny"]}}, {"precision": "fp32"}, {"pick": "head"}):
        assert with_params(**changes) == {"seeds_300": 2, "plain (other settings)": 1}


def test_in_a_study_that_is_not_merged_an_outdated_experiment_is_marked():
    plans = plan_study(ROOT, "mini-faithful")
    kept = find_kept(ROOT, "mini-faithful", plans)
    old, new = (replace(part, params=part.plan.params, inputs=INPUTS) for part in kept.values())

    def labels(old):
        both = {"tuned": old, "faithful": replace(new, is_new=True)}
        return [experiment.label for experiment in joined("mini-faithful", plans, both)]

    assert labels(old) == ["tuned", "faithful"]
    assert labels(replace(old, inputs=INPUTS | {"data/pairs": "0"})) == ["tuned (other data)", "faithful"]
    assert labels(replace(old, params=new.params)) == ["tuned (other settings)", "faithful"]


def test_a_damaged_experiment_is_named(tmp_path, plans):
    folder = shutil.copytree(ROOT / "results" / STUDY / "plain", tmp_path / "results" / STUDY / "plain")
    (folder / "scores.zip").write_bytes(b"cut off")
    with pytest.raises(UserError, match=r"not a zip file.*--only plain"):
        find_kept(tmp_path, STUDY, plans)
