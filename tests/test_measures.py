import math
from typing import ClassVar

import numpy as np
import pytest
from scipy import stats

from copysum.evaluation import measures
from copysum.evaluation.evaluate import Example, measure_all, start_scorers
from copysum.evaluation.length import at_equal_length
from copysum.evaluation.scores import Scores
from copysum.evaluation.uncertainty import holm, intervals, p_values, paired, paired_ratio
from copysum.storage.files import read_json, write_json, write_jsonl
from stages import score


def scored(*examples):
    return measure_all([Example(str(number), *texts) for number, texts in enumerate(examples)], "en")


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
    texts = summary.split(), ["a", "b", "c", "d", "<unk>"]
    assert (measures.copy_rate(*texts), measures.copied_share(*texts, 1)) == pytest.approx(expected, nan_ok=True)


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


class Longer:
    """A measure's model, in the shape of BERTScore: it reads batches of a summary and a reference, and has parts."""

    batches: ClassVar = []

    def __init__(self, model):
        self.name = f"{model}@1"

    def __call__(self, texts):
        self.batches.append(len(texts))
        return [{"score": len(ours.words) - len(theirs.words), "words": len(theirs.words)} for ours, theirs in texts]


def test_a_measure_with_a_model_is_taken_on_request_in_batches_with_the_best_reference(monkeypatch):
    needs = {"needs_reference": True, "model": "usual", "signature": "longer:{model}", "tested": True}
    monkeypatch.setitem(measures.MEASURES, "longer", measures.Measure("longer", "", f"{__name__}:Longer", **needs))
    examples = [Example("", "a b c d", None, "x y", ["a b c", "a"]), Example("", "a", None, "x"), Example("", "a", "a")]
    assert "longer" not in measure_all(examples, "en").articles
    assert "|longer:usual@1|" in measure_all([], "en", start_scorers({"longer": True})).signature
    scores = measure_all(examples, "en", start_scorers({"longer": "mine"}))
    columns = scores.columns()
    assert (columns["longer"], columns["longer_words"]) == ([3, None, 0], [1, None, 1])
    assert columns["opening_longer"] == [1, None, None]
    assert Longer.batches == [3, 2]
    assert "|refs:best|longer:mine@1|" in scores.signature


def test_a_measure_may_read_the_reference_and_the_document(monkeypatch):
    def words(*texts):
        return int("".join(str(len(text.words)) for text in texts))

    toy = measures.Measure("words", "", words, needs_reference=True, needs_document=True)
    monkeypatch.setitem(measures.MEASURES, "words", toy)
    assert scored(("a", "a b", "a b c"), ("a", "a b")).columns()["words"] == [123, None]


@pytest.mark.parametrize(
    ("summary", "reference", "variety", "broken"),
    [
        ("police arrest man", "a{0} b{0}", 0, True),
        ("police arrest man{0} today", "a{0} b{0}", 25, True),
        ("", "a{0} b{0}", 0, True),
        ("<unk> <unk>", "a{0} b{0}", 0, True),
        ("the a{0} b{0} c{0}", "a{0} b{0}", 75, False),
        ("share price rises {0}", "share price falls {0}", 25, False),  # the references follow a form too
    ],
)
def test_a_system_that_writes_one_text_for_all_is_broken(tmp_path, summary, reference, variety, broken):
    scored(*((summary.format(n), reference.format(n)) for n in range(6))).save(tmp_path / "scores.json")
    scores = Scores.load(tmp_path / "scores.json")
    assert (scores.variety, scores.broken) == (variety, broken)


def test_the_test_of_a_ratio_agrees_with_scipy():
    random = np.random.default_rng(0)
    counts = random.integers(1, 40, 22)
    sums = counts * random.normal(np.repeat([3, 2.7], 11), 0.4)

    def difference(a, b, axis=-1):  # of the places of the two systems' articles
        a, b = a.astype(int), b.astype(int)
        return sums[a].sum(axis) / counts[a].sum(axis) - sums[b].sum(axis) / counts[b].sum(axis)

    places = np.arange(11), np.arange(11, 22)
    expected = stats.permutation_test(places, difference, permutation_type="samples")
    bounds = stats.bootstrap(places, difference, paired=True, method="percentile", random_state=0).confidence_interval
    found = paired_ratio(sums[:11], counts[:11], sums[11:], counts[11:])
    assert (found.difference, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert found.interval == pytest.approx(tuple(bounds), abs=0.04)
    assert paired_ratio(sums, counts, sums, counts).p_value == 1


def test_the_gain_at_equal_length():
    ours, theirs, our_openings, their_openings = (np.full(8, score) for score in (30.0, 20.0, 28.0, 19.0))
    found = at_equal_length(ours, theirs, our_openings, their_openings)
    assert (found.gain, found.result.difference, found.share, found.mostly_length) == (10, 1, 0.9, True)
    assert not at_equal_length(ours, theirs, their_openings, our_openings).mostly_length


def test_the_stage_stores_each_articles_loss(tmp_path):
    info = {"corpus": "toy", "language": "en", "split": "test", "articles": 2, "of": 2, "fingerprint": "f"}
    write_json(tmp_path / "info.json", info)
    write_json(tmp_path / "system.json", {"loss": 2.25})
    write_jsonl(tmp_path / "articles.jsonl", [{"id": name, "document": "a b", "summary": "a"} for name in "xy"])
    losses = {"x": {"loss_sum": 1.5, "loss_count": 1}, "y": {"loss_sum": 7.5, "loss_count": 3}}
    write_jsonl(tmp_path / "predictions.jsonl", [{"id": name, "prediction": "a", **losses[name]} for name in "xy"])
    score.main(tmp_path, tmp_path, tmp_path / "metrics.json")
    columns, metrics = Scores.load(tmp_path / "scores.json").columns(), read_json(tmp_path / "metrics.json")
    assert (columns["loss_sum"], columns["loss_count"], metrics["loss"]) == ([1.5, 7.5], [1, 3], 2.25)
    assert set(metrics) == {
        *("rouge1", "rouge2", "rougeL", "rougeLsum", "opening_rouge1", "support", "length", "copy_rate", "copy_rate_1"),
        *("splice_rate", "stutter_rate", "repetition_rate", "oov_rate", "blank_rate", "loss", "scored_on"),
    }
