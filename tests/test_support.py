import pytest

from copysum.evaluation.evaluate import Example, measure_all
from copysum.evaluation.interface import Text

DOCUMENT = "the mayor closed the old bridge on monday .\nthe school will open a new wing in may ."


def sentence_support(summary, document, language):
    return [Text(document, language).sources.support(words) for words in Text(summary, language).stems]


def scored(*examples):
    return measure_all([Example(str(number), *texts) for number, texts in enumerate(examples)], "en")


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("the school will open a new wing .", (100, 1)),
        ("The mayor closes the old bridge!", (100, 0)),  # case, endings and punctuation play no part
        ("the mayor closed the old wing in may", (100 * 4 / 7, 0)),  # a splice
        ("the mayor closed the bridge", (75, 0)),
        ("the old bridge the old bridge", (40, 0)),  # the document says it once
        ("the <unk> closed the old bridge", (60, 0)),
        ("may", (100, 1)),
        ("june", (0, 0)),
    ],
)
def test_support_of_a_sentence(sentence, expected):
    assert sentence_support(sentence, DOCUMENT, "en") == [pytest.approx(expected)]


@pytest.mark.parametrize("tokenized", ["she ca n't and can not go", "she ca n ’ t and cannot go"])
def test_support_is_the_same_for_raw_and_tokenized_text(tokenized):
    assert sentence_support(tokenized, "She can't and cannot go.", "en") == [(100, 0)]


def test_support_counts_characters_in_a_script_without_spaces():
    assert sentence_support("周二关闭了桥", "周一关闭了桥。", "zh") == [(60, 0)]


def test_a_summary_gets_the_mean_of_its_sentences_and_one_splice_marks_it():
    scores = scored(
        ("the school will open .\nthe mayor closed the bridge .", "the old bridge", DOCUMENT),
        ("the mayor closed the old school", "the old bridge", DOCUMENT),
        ("", "the old bridge", DOCUMENT),
        ("the mayor closed\n. . .", "a bridge", DOCUMENT),
    )
    assert scores.articles["support"].tolist() == [87.5, 80, 0, 100]
    assert scores.articles["splice_rate"].tolist() == [100, 0, 0, 0]
    summary = scores.summary()
    assert (summary["support"], summary["reference_support"], summary["splice_rate"]) == (66.875, 75, 25)
    assert summary["intervals"]["support"][0] < 66.875 < summary["intervals"]["support"][1]


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("police police arrest man", 100),
        ("Trump to trump 's rival", 100),
        ("the mayor of the town", 0),  # four words
        ("tom , ann , joe win 1 - 1", 0),
        ("they shut the school .\nthe school reopens .", 0),
    ],
)
def test_stutter(summary, expected):
    means = scored((summary, "a b"), ("a b", summary)).means()
    assert means["stutter_rate"] == means["reference_stutter_rate"] == expected / 2
