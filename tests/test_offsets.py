"""Copied text comes out as it went in."""

import gzip
import json
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from copysum.text.offsets import offsets, raw_sentences
from copysum.text.readable import readable
from copysum.text.words import tokenize

AS_WRITTEN = [
    ("en", "Shares of AT&T and the S&P 500 rose 3.5%."),
    ("en", "Write to ann@example.org today."),
    ("en", "See https://example.org/a?id=3&x=1 for more."),
    ("en", "Follow @townhall now."),
    ("en", "In 2019 £5m was spent, and later US$5bn."),
    ("en", "#Person1# tells #Person2# that it is shut."),
    ("en", "The vote is on Mar. 3 or Jun. 4, not Feb. 2 as planned."),
    ("en", "“It’s ‘done’,” said McDonald… and left—for good."),
    ("en", '"Go home!" says the U.S.'),
    ("en", "i paid 5\u00a0km  for the cafe\u0301 :) <3"),
    ("de", "Er las „Die Ba\u0308ren“ und »Faust« am 3.\u202fMai."),
    ("fr", "« L’avion est parti ! » dit-il : jusqu'à 3,5 %."),
    ("zh", "他说：“iPhone 12 很贵！”然后走了。"),
    ("th", "ภาษาไทย ง่ายดี"),
]


def spelled(words, raw):
    return [raw[start:end] for start, end in offsets(words, raw)]


def test_offsets_see_through_all_that_tokenizing_changes():
    raw = "\x1b[32m“Cafe\u0301”\x1b[0m isn’t hy\u00adphen… in the U.S."
    expected = ["“", "Cafe\u0301", "”", "is", "n’t", "hy\u00adphen", "…", "in", "the", "U.S.", ""]
    assert spelled(tokenize(raw, "en").split(), raw) == expected


def test_words_that_cleaning_changed_or_cut_out_cost_no_others():
    raw = "A cafÃ© is a place <br> to sit."
    words = ["A", "café", "is", "a", "place", "to", "sit", "."]
    assert spelled(words, raw) == ["A", "", "is", "a", "place", "to", "sit", "."]


@given(st.text() | st.text("aB .'\"’“…é\u0301\u00ad\n好。"), st.sampled_from(["en", "de", "fr", "zh"]))
def test_spans_are_in_order_and_any_text_can_be_copied(raw, language):
    words = tokenize(raw, language).split()
    edges = [edge for span in offsets(words, raw) for edge in span]
    assert len(edges) == 2 * len(words)
    assert edges == sorted(edges) and max(edges, default=0) <= len(raw)
    assert bool(readable(words, words, language, raw)) == bool(words)


def test_raw_sentences():
    raw = "A heading\n“It is\nwrapped,” he said.It was in the U.S. The end"
    expected = ["A heading", "“It is wrapped,” he said.", "It was in the U.S.", "The end"]
    assert raw_sentences(tokenize(raw, "en"), raw) == expected
    assert raw_sentences("Not there .\nThe end", raw) == ["Not there .", "The end"]


@pytest.mark.parametrize("fold", [str, str.lower])
@pytest.mark.parametrize(("language", "line"), AS_WRITTEN)
def test_a_copied_sentence_comes_out_as_written(language, line, fold):
    raw = f"First, this.\n{line}\nLast, that."
    words = fold(tokenize(line, language)).split()
    assert readable(words, tokenize(raw, language).split(), language, raw) == line


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("at & t rose , and police said the firm 's boss left .", "AT&T rose, and police said the firm’s boss left."),
        ("boss of at & t left", "Boss of AT&T left"),
        ("ann @ example.org is his", "ann@example.org is his"),
        ('it is " a big win " for him', "It is “a big win” for him"),
        ("it is 2017 . the town paid .", "It is 2017.The town paid."),
        ("it is over . the town paid .", "It is over. The town paid."),
    ],
)
def test_phrases_are_joined_into_new_sentences(words, expected):
    raw = "The firm’s boss of AT&T, at ann@example.org, saw “a big loss” in 2017.The town paid."
    assert readable(words.split(), tokenize(raw, "en").split(), "en", raw) == expected


def test_a_source_that_came_tokenized_is_still_detokenized():
    raw = "he said , `` go . '' she did n't ."
    assert readable(raw.split(), raw.split(), "en", raw) == 'He said, "go." She didn\'t.'


@pytest.mark.parametrize(("path", "language"), [("cnndm-raw.jsonl.gz", "en"), ("orangesum/validation.jsonl.gz", "fr")])
def test_real_articles_come_out_whole(real_data, path, language):
    with gzip.open(real_data / path) as file:
        for raw in (json.loads(line)["document"] for line in islice(file, 20)):
            words = tokenize(raw, language).split()
            copied = readable([word.lower() for word in words], words, language, raw)
            assert "".join(copied.split()) == "".join(raw.split())
