import gzip
import json
import subprocess
import sys
from itertools import islice

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from copysum.text import raw
from copysum.text.markup import INVISIBLE
from copysum.text.readable import readable
from copysum.text.words import looks_tokenized, split_tokenized, tokenize

languages = st.sampled_from(["en", "de"])
WORDS = ["Mr.", "U.S.", "z.", "B.", "3.", "Mai", "Der", "The", "cat", "Bär", "isn't", "'s", "1,000", "3.5", "a-b", "x"]
pieces = st.sampled_from([*WORDS, *".,!?;:()\"'$%-   \n"])
texts = st.lists(pieces, max_size=40).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mr. Smith isn't here. He left.", "Mr. Smith is n't here .\nHe left ."),
        ('"Why?" he asked. "Go home." She went.', '" Why ? " he asked .\n" Go home . "\nShe went .'),
        ("“It’s Ann’s,” he said…", "\" It 's Ann 's , \" he said ..."),
        ("It cost $3.88 (or £1,000), up 5%.", "It cost $ 3.88 ( or £ 1,000 ) , up 5 % ."),
        ("The U.S. Senate met J. R. Ewing.", "The U.S. Senate met J. R. Ewing ."),
        ("He left the U.S. The rest stayed.", "He left the U.S. .\nThe rest stayed ."),
        ("He said no. No. 5 won in 2017. It rained.", "He said no .\nNo. 5 won in 2017 .\nIt rained ."),
        ("A heading\nThis line is\nwrapped here.", "A heading\nThis line is wrapped here ."),
        ("It is a well-known fact, and cannot change.", "It is a well-known fact , and cannot change ."),
        ("\x1b[32mGreen\x1b[0m\u00a0tea\x00, hy\u00adphen", "Green tea , hyphen"),
        (" \n ", ""),
    ],
)
def test_raw_english(text, expected):
    assert tokenize(text, "en") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Am 3. Mai kam z. B. der Bär. Er aß.", "Am 3. Mai kam z. B. der Bär .\nEr aß ."),
        ("Im 19. Jahrhundert, d.h. vor 1900. Bären kamen.", "Im 19. Jahrhundert , d.h. vor 1900 .\nBären kamen ."),
        ("Homer (8. Jh. v. Chr.) schrieb „Ilias“.", 'Homer ( 8. Jh. v. Chr. ) schrieb " Ilias " .'),
        ("Sie wurde 85. Danach kam Karl V. nach Rom.", "Sie wurde 85 .\nDanach kam Karl V. nach Rom ."),
        ("Die Ba\u0308ren, von mhd. ber.", "Die Bären , von mhd. ber ."),
    ],
)
def test_raw_german(text, expected):
    assert tokenize(text, "de") == expected


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "-lrb- cnn -rrb- mr. o'brien ca n't go .\n`` no , u.s. aid ! ''\nhe said ."),
        ("en", 'he said : " go . "\n" why not ? "\nit is a-lifetime ... or not .'),
        ("en", '" Why ? " he asked .\nMr . Smith left'),
        ("de", "Am 3 . Mai kam z . B . der Bär .\nEr war 85 .\nDann ging er ."),
    ],
)
def test_tokenized_text_keeps_its_words_and_gains_sentences(language, expected):
    assert tokenize(expected.replace("\n", " "), language) == expected


def test_a_few_loose_marks_do_not_make_text_tokenized():
    assert not looks_tokenized("By . Associated Press . The bishop, who is ill, left. He's back .")


def test_tokenized_text_needs_no_nltk():
    code = "import sys, copysum.text.readable, copysum.text.words as w; w.tokenize('a , b .', 'en'); "
    subprocess.run([sys.executable, "-c", code + "assert 'nltk' not in sys.modules"], check=True)


@given(texts, languages)
def test_no_character_is_lost_or_added(text, language):
    def letters(text):
        return "".join(text.split()).replace(".", "")  # a sentence that ends in `U.S.` gains a period

    assume("''" not in text)
    assert letters(tokenize(text, language)) == letters(text)


@given(st.one_of(texts, st.text()), languages)
def test_any_text_gives_single_spaces_and_no_empty_line(text, language):
    result = tokenize(text, language)
    assert result == "\n".join(" ".join(line.split()) for line in result.splitlines() if line.strip())
    if any(character.isalnum() for character in text.strip(INVISIBLE)) and "\x1b" not in text:
        assert result


@given(st.lists(pieces.filter(str.strip)), languages)
def test_sentences_hold_every_word_in_order(words, language):
    sentences = split_tokenized(words, language)
    assert all(sentences)
    assert [word for sentence in sentences for word in sentence] == words
    assert tokenize(" ".join(words), language, tokenized=True).split() == words


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'(")-/.,;:!?', "'s", "ab", "Ü", "12"]), min_size=1, max_size=6).map("".join))
def test_the_shortcut_agrees_with_nltk(piece):
    assert raw._split_piece(piece) == raw.treebank_words(piece)


@pytest.mark.parametrize(
    "text", ["." * 20_000, "ab." * 20_000, "(" * 20_000 + ". A", "a" * 200_000 + ". B", "a. " * 5000]
)
def test_text_that_is_no_language_is_no_trouble(text):
    assert "".join(tokenize(text, "en").split()) == "".join(text.split())


def test_real_text_is_told_apart(real_data):
    for path, expected in [("cnndm/test.jsonl.gz", True), ("dewiki/pairs.jsonl.gz", False)]:
        with gzip.open(real_data / path) as file:
            assert {looks_tokenized(json.loads(line)["document"]) for line in islice(file, 300)} == {expected}


@pytest.mark.parametrize(
    ("words", "source", "expected"),
    [
        ("nasa 's chief did n't go . he left", "The NASA chief left .", "NASA's chief didn't go. He left"),
        ('he said : " i paid $ 5 ( 3 % ) . "', "", 'He said: "I paid $5 (3%)."'),
        ("`` go , '' he said -lrb- twice -rrb-", "", '"Go," he said (twice)'),
        ("the players ' union said ' no ' today", "", "The players' union said 'no' today"),
        ("iphone sales beat the plan", "The iPhone won .", "iPhone sales beat the plan"),
        ("police told us about the us army", "They told us about the US Army .", "Police told us about the US Army"),
        ("they met obama", "Obama spoke .", "They met Obama"),
        ("he left the u.s. .", "in the U.S. now", "He left the U.S."),
        ("<unk> won", "", "<unk> won"),
        ("", "A b", ""),
    ],
)
def test_readable_english(words, source, expected):
    assert readable(words.split(), source.split(), "en") == expected


def test_readable_german_keeps_the_case_that_the_model_chose():
    words = "sie essen am 3. Mai 5 % mehr . das Essen kostet 3 € ."
    expected = "Sie essen am 3. Mai 5 % mehr. Das Essen kostet 3 €."
    assert readable(words.split(), ["das", "Essen"], "de") == expected
