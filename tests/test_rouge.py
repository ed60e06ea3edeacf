import gzip
import json
import string
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from copysum.evaluation.rouge import ROUGE, mean_rouge, rouge, stems
from copysum.text.markup import plain_tokens

STOCK = RougeScorer(ROUGE, use_stemmer=True)

# Few words, so that subsequences tie; some share a stem, and some are cut by punctuation.
WORDS = ["a", "b", "c", "run", "runs", "Running", "dying", "dies", "it's", "x_1", "3.5", "U.S.", ".", "\n", "\n"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=90).map(" ".join)
ASCII = st.text(string.printable, max_size=60).filter(lambda text: plain_tokens(text) == text)


def assert_same_as_stock(prediction, reference):
    ours, theirs = rouge(stems(prediction, "en"), stems(reference, "en")), STOCK.score(reference, prediction)
    for name in ROUGE:
        assert tuple(ours[name]) == pytest.approx(tuple(theirs[name]), abs=1e-12), name


@settings(max_examples=200)
@given(TEXTS, TEXTS)
def test_equals_rouge_score_where_subsequences_tie(prediction, reference):
    assert_same_as_stock(prediction, reference)


@given(ASCII, ASCII, ASCII)
def test_equals_rouge_score_on_any_ascii(shared, prediction, reference):
    assert_same_as_stock(prediction + shared, shared + reference)


def test_equals_rouge_score_on_real_summaries(real_data):
    with gzip.open(real_data / "see2017-pointer-gen-cov.jsonl.gz") as file:
        pairs = [(record["prediction"], record["reference"]) for record in map(json.loads, islice(file, 150))]
    plain = [pair for pair in pairs if all(text.isascii() and plain_tokens(text) == text for text in pair)]
    assert len(plain) > 100
    for pair in plain:
        assert_same_as_stock(*pair)


@pytest.mark.parametrize(
    ("prediction", "reference", "language", "expected"),
    [
        ("die Bären", "die Büren", "de", {"rouge1": 50}),
        ("die Bären", "die Büren", "en", {"rouge1": 50}),
        ("c d\na b", "a b\nc d", "en", {"rougeL": 50, "rougeLsum": 100}),
        ("<t> c d </t> <t> a b </t>", "<t> a b </t> <t> c d </t>", "en", {"rougeL": 50, "rougeLsum": 100}),
        ("<t> -lrb- a -rrb- </t>", "<t> -LRB- b -RRB- </t>", "en", {"rouge1": 0}),
        ("-lrb- a b -rrb-", "( a b )", "en", {"rouge1": 100}),
        ("a <unk> b", "a <unk> b", "en", {"rouge1": 200 / 3, "rouge2": 0, "rougeLsum": 200 / 3}),
        ("a <unk> b", "a b", "en", {"rouge1": 80, "rouge2": 0}),
        ("[UNK] @@UNKNOWN@@ UNK <UNK>", "unk unknown [UNK] UNK", "en", {"rouge1": 0}),
        ("", "a b", "en", dict.fromkeys(ROUGE, 0)),
        ("kleinen häusern", "kleines Haus", "de", {"rouge1": 100}),
        ("kleinen häusern", "kleines Haus", "en", {"rouge1": 0}),
        ("STRASSE cafe\u0301 Donau\u00addampfer", "Straße café Donaudampfer", "de", {"rouge2": 100}),
        ("Москва река", "москва море", "en", {"rouge1": 50}),
        ("\x1b[31mred\x1b[0m", "red", "en", {"rouge1": 100}),
    ],
)
def test_scores_worked_by_hand(prediction, reference, language, expected):
    scores = mean_rouge([prediction], [reference], language)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
