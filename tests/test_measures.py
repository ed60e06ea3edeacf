import math

import numpy as np
import pytest
from scipy import stats

from copysum.evaluation import measures
from copysum.evaluation.scores import Example, Scores, measure_all
from copysum.evaluation.uncertainty import holm, intervals, p_values, paired


def scored(*examples):
    return Scores("", *measure_all([Example(str(number), *texts) for number, texts in enumerate(examples)], "en"))


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("a b c d a b c d", (4 / 4 * 3 / 4 * 2 / 4 * 1 / 4) ** 0.25),  # 0.5533
        ("a a a a a", 1),
        ("a b c a b c", 0),  # no 4-gram twice
        ("a a", 0),
        ("", 0),
    ],
)
def test_repetition_rate(summary, expected):
    assert measures.repetition_rate(summary.split()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("a b c x", ((75 + 200 / 3 + 50 + 0) / 4, 75)),
        ("b a", (50, 100)),  # it has no 3-grams to count
        ("a a x", ((50 + 0 + 0) / 3, 50)),  # distinct words
        ("<unk>", (0, 0)),
        ("", (math.nan, math.nan)),
    ],
)
def test_copy_rates(summary, expected):
    assert measures.copy_rates(summary.split(), ["a", "b", "c", "d", "<unk>"]) == pytest.approx(expected, nan_ok=True)


def test_controls():
    means = scored(("b c g h", "a b c", "A b .\nc d\ne\nf g h")).means()
    # The opening `a b . c` holds just the reference's words. Of the pairs, only `g h` stands in the article, but late.
    assert means["opening_rouge1"] == 100
    assert means["lead_overlap"] == 0
    assert means["reference_lead_overlap"] == 50
    assert (means["rouge1_precision"], means["rouge1_recall"]) == pytest.approx((50, 200 / 3))
    assert (means["length"], means["reference_length"], means["reference_copy_rate_1"]) == (4, 3, 100)


def test_a_blank_scores_zero_and_counts():
    means = scored(("a b", "a b", "a b"), (" \n", "a b", "a b")).means()
    assert (means["rouge1"], means["blank_rate"], means["length"], means["copy_rate"]) == (50, 50, 1, 100)


def test_oov_rate_is_a_share_of_all_words():
    assert scored(("<unk>", "a"), ("a b [UNK]", "a"), ("a b c d", "a")).means()["oov_rate"] == pytest.approx(25)


def test_copy_rate_covers_the_examples_with_a_document(tmp_path):
    scores = scored(("a", "a"), ("a x", "a", "a b"), ("a", "a"))
    scores.save(tmp_path / "scores.json")
    for found in (scores, Scores.load(tmp_path / "scores.json")):
        np.testing.assert_array_equal(found.articles["copy_rate_1"], [math.nan, 50, math.nan])
        assert found.means()["copy_rate_1"] == 50


@pytest.mark.parametrize(("articles", "tolerance"), [(3, 1e-12), (10, 1e-12), (80, 0.02)])
def test_paired_test_agrees_with_scipy(articles, tolerance):
    random = np.random.default_rng(articles)
    a, b = random.normal(31, 5, articles).round(), random.normal(30, 5, articles).round()  # rounded, so with ties
    expected = stats.permutation_test(
        (a, b), lambda x, y, axis: (x - y).mean(axis), permutation_type="samples", n_resamples=20_000, random_state=0
    )
    assert p_values((a - b)[:, None]) == [pytest.approx(expected.pvalue, abs=tolerance)]


def test_interval_agrees_with_scipy():
    values = np.random.default_rng(0).gamma(2, 10, 400)
    expected = stats.bootstrap((values,), np.mean, method="percentile", random_state=0).confidence_interval
    assert intervals(values[:, None]) == [pytest.approx(tuple(expected), abs=0.15)]


def test_equal_systems_are_told_apart_one_time_in_twenty():
    random = np.random.default_rng(0)
    a, b = random.beta(2, 5, (2, 60, 2_000))  # 2,000 pairs of systems on 60 articles
    assert np.mean(np.array(p_values(a - b)) < 0.05) == pytest.approx(0.05, abs=0.015)
    assert np.mean(np.array(p_values(a - b + 0.1)) < 0.05) > 0.8


@pytest.mark.parametrize("articles", [1, 5, 300])
def test_identical_systems_give_p_of_one(articles):
    (result,) = paired(np.zeros((articles, 1)))
    assert (result.difference, result.interval, result.p_value) == (0, (0, 0), 1)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]


def test_a_new_measure_is_one_line(monkeypatch):
    toy = measures.Measure("commas", "Commas in a summary.", lambda summary, _: summary.words.count(","), tested=True)
    monkeypatch.setitem(measures.MEASURES, "commas", toy)
    found = scored(("a , b ,", "a ,"), ("a , c ,", "a")).summary()
    assert (found["commas"], found["intervals"]["commas"], found["reference_commas"]) == (2, [2, 2], 0.5)
