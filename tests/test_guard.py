"""The guarded search, and the versions of a sentence that it may write. All texts are invented."""

import pytest
import yaml

from copysum.compute.hardware import CPU
from copysum.systems.copynet.model import predict
from copysum.systems.copynet.settings import DecodeSettings
from copysum.systems.copynet.trimming import versions
from tests.test_params import SHIPPED
from tests.toys import sharpen, toy_model

LEAD = "the council has closed the bridge ."


def written(text, max_length=100, language="en"):
    found = versions([line.split() for line in text.split("\n")], language, max_length)
    return {" ".join(version.words) for version in found if not version.leaning}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("leeds ( cnn ) the mayor has opened a new bridge .", ["the mayor has opened a new bridge"]),
        (
            "the mayor was paid a large bribe , with cash , according to a rival .",
            [
                "the mayor was paid a large bribe , according to a rival",
                "the mayor was paid a large bribe , with cash , according to a rival",
            ],
        ),
        ("however , the mayor ( 44 ) has opened a bridge .", ["the mayor has opened a bridge"]),
        (
            "the mayor has opened a new bridge , which cost millions .",
            ["the mayor has opened a new bridge", "the mayor has opened a new bridge , which cost millions"],
        ),
        (
            "ann lee , 44 , has opened a bridge .",
            ["ann lee has opened a bridge", "ann lee , 44 , has opened a bridge"],
        ),
        (
            "the driver was drunk on the bridge after a party , police said .",
            [
                "the driver was drunk on the bridge , police said",
                "the driver was drunk on the bridge after a party , police said",
            ],
        ),
    ],
)
def test_a_sentence_is_trimmed(sentence, expected):
    assert written(sentence) == set(expected)


@pytest.mark.parametrize(
    "sentence",
    [
        "the mayor has sold the old bridge , but that is not true",
        "the mayor has bought red apples , green pears , and plums",
        "the man who crossed the old bridge after dark was fined",
        "police say the driver of the bus after the crash was drunk",
        'the mayor said " we will open it , but only in spring " today',
        "this was the worst flood in the town after the war",
    ],
)
def test_no_cut_changes_the_meaning_or_leaves_a_fragment(sentence):
    assert written(f"{sentence} .") == {sentence}


@pytest.mark.parametrize(
    "sentence",
    [
        "ann lee ( right ) has opened the bridge .",
        "ann lee celebrates after she has opened the bridge .",
        "scroll down for a video that was made there .",
        '" the bridge will be open in spring .',
        'the bridge will be open in spring , " ann lee said .',
        "he has opened a new bridge .",
        "after the storm , she has opened a new bridge .",
        "ever the optimist , he has opened a new bridge .",
        "ann lee takes a catch during a match .",
        "near miss : the bridge that has cracked twice .",
        "the 37 - year - old has opened a new bridge .",
        "the former leeds striker has opened a new bridge .",
        "the bridge is too narrow for my lorry .",
        "why is the bridge still closed today ?",
        "a history of the bridge in pictures .",
    ],
)
def test_captions_open_quotes_and_sentences_that_lean_are_left_out(sentence):
    assert written(f"{LEAD}\n{sentence}") == {LEAD[:-2]}


def test_a_headline_loses_articles_the_day_and_details():
    text = "OSLO , May 3 .\n/NTB/ The mayor has opened a new ring road on Monday in a few hills , officials said ."
    assert written(text, 20) == {"mayor opened new ring road", "mayor opened new ring road in a few hills"}


def test_other_languages():
    german = "Die Stadt hat die alte Brücke gesperrt , weil sie Risse hat .\nSie wird im Mai wieder geöffnet ."
    whole = "Die Stadt hat die alte Brücke gesperrt"
    assert written(german, language="de") == {whole, f"{whole} , weil sie Risse hat"}
    finnish = "Kaupunki sulki vanhan sillan eilen illalla , koska se halkeili"
    assert written(f"{finnish} .", language="fi") == {finnish}


DOCUMENTS = [
    f"{LEAD}\nhe is sad about all that .\nthe mayor has opened a new road , which cost millions .\n"
    "some drivers are glad about it .",
    "a ferry will run in spring .\ntickets are cheap for all pupils .",
]
ALLOWED = [
    [
        LEAD,
        "he is sad about all that .",
        "the mayor has opened a new road .",
        "the mayor has opened a new road , which cost millions .",
        "some drivers are glad about it .",
    ],
    DOCUMENTS[1].split("\n"),
]


def beams(documents, seed=0, tagger=False, config=None, marks=False, **settings):
    model = sharpen(toy_model(words="the a . has", seed=seed, tagger=tagger, config=config, source_marks=marks), 2)
    examples = model.examples([{"document": document, "summary": ""} for document in documents], CPU)
    found = predict(model, examples, range(len(documents)), DecodeSettings(guard=True, **settings), CPU)
    return [[beam["text"] for beam in record["beams"]] for record in found]


@pytest.mark.parametrize("seed", range(3))
def test_every_beam_is_whole_versions_in_the_documents_order(seed):
    together = beams(DOCUMENTS, seed, min_length=12, max_length=40)
    for document, allowed, texts in zip(DOCUMENTS, ALLOWED, together, strict=True):
        assert texts == beams([document], seed, min_length=12, max_length=40)[0]
        for text in texts:
            lines = text.split("\n")
            assert lines == [line for line in allowed if line in lines]
            assert text.count("mayor") <= 1
            assert len(text.split()) >= 12


def test_the_guard_and_the_tagger_work_with_source_marks():
    found = beams(DOCUMENTS, tagger=True, marks=True, select_words=8, max_length=40)
    for allowed, texts in zip(ALLOWED, found, strict=True):
        assert texts and {line for text in texts for line in text.split("\n")} <= set(allowed)


def test_the_guard_keeps_to_the_sentences_that_can_stand_in_a_summary():
    lines = ["the red team has won the cup .", "the blue team , pictured , has lost a medal ."]
    assert set(beams(["\n".join(lines)], beam=20)[0]) == {lines[0]}
    assert lines[1] in beams(["\n".join(lines)], beam=20, standalone=False)[0]


def test_a_wide_beam_finds_all_that_is_allowed():
    first, second = ALLOWED[1]
    assert set(beams(DOCUMENTS[1:], beam=20)[0]) == {first, second, f"{first}\n{second}"}


def test_no_sentence_is_begun_that_cannot_be_finished():
    document = "\n".join(f"the {name} team has won all its games ." for name in "uvwxyz")
    assert {len(text.split()) for text in beams([document], min_length=35, max_length=35)[0]} == {27}


def test_sentences_that_share_an_ngram_exclude_each_other():
    document = "the red team has won the cup .\nthe blue team has won a medal ."
    assert set(beams([document], beam=20, block_ngrams=3)[0]) == set(document.split("\n"))


def test_a_pronoun_stands_only_after_the_sentence_that_it_leans_on():
    named, leaning, own = (
        "mayor lee has resigned after ten years .",
        "she is tired of all politics .",
        "i am sad about it .",
    )
    found = set(beams([f"{LEAD}\n{named}\n{leaning}\n{own}"], beam=30)[0])
    assert found == {LEAD, named, f"{LEAD}\n{named}", f"{named}\n{leaning}", f"{LEAD}\n{named}\n{leaning}"}


@pytest.mark.parametrize("pronoun", ["he is", "we are"])
def test_selection_passes_over_sentences_that_cannot_be_written_alone(pronoun):
    document = f"{LEAD}\n{pronoun} very very very very very very very sad about all that ."
    assert {text.split("\n")[0] for text in beams([document], tagger=True, select_words=1)[0]} == {LEAD}


def test_a_headline_is_one_sentence_with_no_full_stop():
    assert set(beams(DOCUMENTS[1:], beam=20, min_length=12, max_length=20)[0]) == {
        "ferry will run in spring",
        "tickets are cheap for all pupils",
    }


@pytest.mark.parametrize(
    ("document", "words", "expected"),
    [
        (
            "the mayor has opened a new bridge in york on the ring road for buses .",
            6,
            {"mayor opened new bridge in york"},
        ),
        ("the council has sold a painting that stood in the hall for years .", 3, {"council has sold painting"}),
        ("the town has bought a new bus and will run it at night .", 4, {"town has bought new bus"}),
        # Each of these has a tempting cut before its last phrase.
        (
            "the old mill house is being renovated , ready for visitors in may .",
            7,
            {"old mill house is being renovated"},
        ),
        ("the final bill may go as high as ten million .", 6, {"the final bill may go as high as ten million"}),
        ("the gallery will sell old photos taken by pupils .", 6, {"gallery will sell old photos taken by pupils"}),
        (
            "the price of bread has risen from two euros to three euros .",
            8,
            {"price of bread has risen from two euros to three euros"},
        ),
        (
            "the old port board has warned the town that the pier may fall .",
            5,
            {"old port board warned town that pier may fall"},
        ),
    ],
)
def test_a_headline_is_near_the_wanted_length_and_ends_with_a_phrase(document, words, expected):
    assert set(beams([document], beam=20, max_length=20, headline_words=words)[0]) == expected


@pytest.mark.parametrize(
    ("document", "settings", "expected"),
    [
        ("", {}, []),
        ("hello", {}, ["hello"]),
        ('" one two three four five six', {}, ['" one two three four five six']),
        (LEAD, {"max_length": 2}, ["the council"]),
        (LEAD, {"config": {"clip": {"source": 3}}}, ["the council has"]),
    ],
)
def test_a_text_without_a_sound_sentence_gets_its_opening(document, settings, expected):
    assert beams([document], **settings) == [expected]


def test_faithful_is_tuned_with_the_guard():
    recipes = yaml.safe_load(SHIPPED.read_bytes())["recipes"]
    assert recipes["faithful"] == recipes["tuned"] | {"decode": recipes["tuned"]["decode"] | {"guard": True}}
