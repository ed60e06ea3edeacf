"""The options that go beyond the published CopyNet. With all weights at zero, every score is 0."""

import math

import pytest
import torch

from copysum.errors import UserError
from copysum.systems.copynet.decoder import Decoder
from copysum.systems.copynet.network import all_phrases
from copysum.systems.copynet.search import best_sentences
from copysum.systems.copynet.settings import DecodeSettings, in_words
from copysum.systems.copynet.tagger import cues, taken
from copysum.text.vocabulary import START
from tests.test_search import prefer, search
from tests.test_training import fit
from tests.toys import batch_of, toy_model


def zeroed(**network):
    model = toy_model(**network)
    for weight in model.parameters():
        weight.detach().zero_()
    return model


def matches_of(document, summary):
    return torch.tensor([[[word == other for other in document] for word in summary]])


def test_a_phrase_counts_the_words_before_a_position_that_end_the_summary():
    assert all_phrases(matches_of("abcdeb", "abcde"))[0].tolist() == [
        [0, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 2, 0, 0, 0],
        [0, 0, 0, 3, 0, 0],
        [0, 0, 0, 0, 3, 0],
    ]


def test_the_phrase_bonus_favours_the_next_word_of_the_source():
    model, batch = zeroed(phrase_bonus=True), batch_of("x y z -> x y z")
    model.network.phrase_bonus.bias.data.fill_(math.log(2))
    # 9 vocabulary entries and 3 positions weigh 1 each, but y weighs 2 after "x", and z 4 after "x y".
    found = model.network(model.sources(batch), model.targets(batch))[0].exp()
    torch.testing.assert_close(found, torch.tensor([[1 / 12, 2 / 13, 4 / 15, 1 / 12]]))


def test_the_coverage_loss_charges_each_step_for_what_earlier_steps_copied():
    # Each of 3 positions has 1/12 at each of 3 steps, and the first step is free.
    loss = zeroed(coverage_loss=0.5)(batch_of("x y z -> x y"))
    assert loss.other.item() == pytest.approx(0.5 * 2 * 3 / 12)
    assert loss.words.item() == pytest.approx(3 * math.log(12))


def test_the_coverage_penalty_falls_on_the_positions_that_were_copied():
    model = zeroed()
    memory, final = model.network.encode(model.sources(batch_of("x y y z ->")))
    decoder = Decoder(model.network, memory, DecodeSettings(beam=1, coverage_penalty=math.log(4)))
    state, x, y = decoder.start(final), 9, 10
    for previous in (START, x, x, y):
        probabilities, state = decoder.step(torch.tensor([[previous]]), state)
    # x is used up, however often; the two positions of y have half of one y each.
    torch.testing.assert_close(probabilities[0, x:] * 13, torch.tensor([1 / 4, 2 / 2, 0, 1]))


def test_the_search_applies_the_coverage_penalty():
    model = prefer(zeroed(), slice(None), -30)
    assert search(model, "x x x y y z", beam=1, max_length=4)[0][0][0] == "x x x x"
    assert set(search(model, "x x x y y z", beam=1, max_length=4, coverage_penalty=9)[0][0][0].split()) == set("xyz")


def test_cues():
    # Three times the binary logarithm of 1, 2, 3, 4 and 5, rounded down, plus 1.
    expected = [(0, 1, 0, 2), (0, 4, 0, 1), (0, 5, 0, 1), (1, 7, 1, 2), (1, 7, 0, 1)]
    assert cues(["rain", "fell", ".", "rain", "again"], "en") == expected


def test_the_tagger_learns_the_word_pairs_that_the_summary_shares():
    assert taken(matches_of("abcadef", "abxfde"))[0].int().tolist() == [1, 1, 0, 0, 1, 1, 0]
    assert zeroed(tagger=True)(batch_of("x y z -> x y", "x -> y")).other.item() == pytest.approx(4 * math.log(2))


def test_a_trained_tagger_marks_the_name_and_its_verb():
    model = toy_model(width=16, tagger=True)
    fit(model, epochs=8)
    memory, _ = model.network.encode(model.sources(batch_of("a b a Zork c . ->")))
    assert (model.network.tagger(memory.states)[0] > 0).tolist() == [False, False, False, True, True, False]


@pytest.mark.parametrize(("words", "expected"), [(1, "0001110"), (3, "0001110"), (4, "1101110"), (99, "1111110")])
def test_sentences_are_taken_best_first_until_they_hold_enough_words(words, expected):
    # Their scores are 1.2 / 5, 0.9 / 4 and 1.8 / 6. The last position is padding.
    chances, sentences = torch.tensor([[0.6, 0.6, 0.9, 0.6, 0.6, 0.6, 1]]), torch.tensor([[0, 0, 1, 2, 2, 2, 0]])
    chosen = best_sentences(chances, sentences, torch.arange(7)[None] < 6, words)
    assert "".join(map(str, chosen[0].int().tolist())) == expected


def test_only_selected_sentences_are_copied():
    model = prefer(zeroed(tagger=True), slice(None), -30)  # all chances are equal, so the longest sentence is best

    def copied(**settings):
        beams = search(model, "x . y z w . v", "u", beam=8, max_length=1, **settings)[0]
        return {text for text, total in beams if total > -10}

    assert copied() == set("xyzwv.")
    assert copied(select_words=2) == set("yzw.")
    with pytest.raises(UserError, match="trained with `tagger`"):
        search(toy_model(), "x", select_words=2)


@pytest.mark.parametrize(
    ("section", "median", "expected"),
    [
        ({"min_length": "110%", "max_length": "200%"}, 50, {"min_length": 55, "max_length": 100}),
        ({"select_words": "12.5 %", "min_length": 3}, 16, {"select_words": 2, "min_length": 3}),
        ({"max_length": "10%"}, 2, {"max_length": 1}),
        ({"min_length": "110%", "max_length": 30}, 50, {"min_length": 30, "max_length": 30}),
        ({"min_length": 30, "max_length": "200%"}, 5, {"min_length": 30, "max_length": 30}),
    ],
)
def test_lengths_in_percent_are_of_the_median_summary(section, median, expected):
    assert in_words(section, median) == expected
