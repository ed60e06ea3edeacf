import gzip
import json
import textwrap
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copysum.text.cleaning import clean
from copysum.text.markup import strip_generation
from copysum.text.words import tokenize

STORY = (
    "The harbour board voted on Monday to reopen the northern pier, which has been closed since the storm. Mr. Hale, "
    "a well-known builder from North Quay, said: the long-term repairs cost less than planned - about 4,000 pounds. "
    "The 30-year-old crane will go in 2031. Ferries from West Island are due to return in May."
)
GERMAN = (
    "Der Rat der Stadt hat am 3. Mai beschlossen, die Mole im Norden des Hafens wieder zu öffnen. Die Kosten für Bau "
    "und Planung trägt die EU-Kommission. Fähren und Boote legen ab Juni wieder an."
)
SPOKEN = "so we went down to the pier on monday and then the board told us that it would open again in may okay"


@pytest.mark.parametrize("width", range(40, 101, 3))
@pytest.mark.parametrize("text", [STORY, STORY.lower(), GERMAN, " ".join([SPOKEN] * 12)], ids=range(4))
def test_wrapped_text_comes_back(text, width):
    assert clean(textwrap.fill(text, width)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The harbour board voted on Monday to re-\nopen the northern pier, which has been\nclosed since the storm.",
            "The harbour board voted on Monday to reopen the northern pier, which has been closed since the storm.",
        ),
        (
            "The board votes to reopen the northern pier\nThe pier has been closed since the storm hit\nthe town.\n\n"
            "• Planks were bought from the yard at the\n  north end.\n• Nails too.",
            "The board votes to reopen the northern pier\nThe pier has been closed since the storm hit the town.\n"
            "• Planks were bought from the yard at the north end.\n• Nails too.",
        ),
        (
            "Ann: are you coming to the old bridge or to\nthe pier today\nBob: no, it is shut for repairs until May",
            "Ann: are you coming to the old bridge or to the pier today\nBob: no, it is shut for repairs until May",
        ),
        ("> The board voted to reopen the\n> northern pier, which has been\n> shut.", None),
        (
            "港口委员会周一投票决定重新开放北码头该码头自风暴以\n" * 3 + "来一直关闭。",
            "港口委员会周一投票决定重新开放北码头该码头自风暴以" * 3 + "来一直关闭。",
        ),
    ],
)
def test_only_the_breaks_of_wrapping_go(text, expected):
    assert clean(text) == (expected or "The board voted to reopen the northern pier, which has been shut.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the commit-\ntee of the har\u00ad\nbour", "the committee of the harbour"),
        ("a well-\nknown state-of-\nthe-art e-\nmail", "a well-known state-of-the-art e-mail"),
        ("the co-op and the co-\nop", "the co-op and the co-op"),
        ("the two-\nand three-day trips", "the two- and three-day trips"),
        ("the town of Quillam-\nbury", "the town of Quillambury"),
        ("die Hafen-\nbehörde und der Ein-\nund Ausgang wer-\nden", "die Hafenbehörde und der Ein- und Ausgang werden"),
        ("le gouver-\nnement et la ville peut-\nêtre", "le gouvernement et la ville peut-être"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_only_in_a_word_that_has_one(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Ann: are you coming to the old bridge today\nBob: no, it is shut for repairs until Friday\nAnn: fine.",
        "ann: Are you coming to the old bridge\nbob : no, it is shut for the repairs\nann: fine, see you on Friday.",
        "the board votes to reopen the northern pier\nrepairs cost less than the town had planned\nferries return",
        "the board voted to reopen the pier .\nrepairs cost less than was planned .\nferries return .",
        'the board voted for a pier named " hope "\nrepairs cost less than was planned .\nferries return .',
        "is the old pier safe for boats again ?\nthe board says so and sets a date for\nferries return in may !",
        "Board votes to reopen the northern pier\nRepairs cost less than Hale asked for\nFerries return in May",
        "We need these for the repairs of the\n- planks from the yard at the north end\n- nails and a long rope",
        "1. Mai ist ein Feiertag.\n2. Juni ist keiner.",
        "He came 1. She came 2. Both won.",
        "It takes values in [1, 5], as shown in [4]. Take rows[0] and rows[1] from x[2] [sic]. It has 5 m².",
        "10:00 Opening\n10:30 Talks\n11:00 Coffee",
        "# 1 in the charts is 2*3*4, <unk> and List<T> if a < b > c. AT&T said so. Use the <p> tag.",
    ],
)
def test_clean_text_stays_as_it_is(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("It opened in 1931.[4] It grew.[5][6] Tolls ended.", "It opened in 1931 .|It grew .|Tolls ended ."),
        ("It grew [1, 3–5]. It fell[2] too.[citation needed]Why?[a]", "It grew .|It fell too .|Why ?"),
        ("It opened.¹² It grew.", "It opened .|It grew ."),
        ("1. It opens in May.\n2. It cost less.", "It opens in May .|It cost less ."),
        ("Plan:\n1) buy planks\n   a) oak\n   b) ash\n2) fix it", "Plan :|buy planks|oak|ash|fix it"),
        ("In short: 1. It opens. 2. It cost less.", "In short : It opens .|It cost less ."),
        ("1. It opens.", "It opens ."),
        ("* It opens\n* it cost less", "It opens|it cost less"),
        ("[00:01] Ann: Hello\n[00:04] bob: hi", "Ann : Hello|bob : hi"),
        ("Larger boats, eg. barges, must wait.", "Larger boats , eg. barges , must wait ."),
        ("It ends at 5 p.m. Dinner follows.", "It ends at 5 p.m. .|Dinner follows ."),
        ("It ends at 5 p.m. Monday or 6 p.m. London time.", "It ends at 5 p.m. Monday or 6 p.m. London time ."),
        ("At 5 p.m. Hale left for 5 min. or so.", "At 5 p.m. Hale left for 5 min. or so ."),
        ("Bring rope etc. Dinner is free.", "Bring rope etc .|Dinner is free ."),
        ("He left the U.S. Later he came back.", "He left the U.S. .|Later he came back ."),
        ("The ﬁrst AT&amp;T ofﬁce", "The first AT & T office"),
    ],
)
def test_sentences_as_people_type_them(text, sentences):
    assert tokenize(clean(text), "en") == sentences.replace("|", "\n")


@pytest.mark.parametrize("text", [" ".join([SPOKEN] * times) + end for times, end in ((2, ""), (18, ""), (18, "."))])
@pytest.mark.parametrize("tokenized", [True, False])
def test_text_without_punctuation_is_cut_where_a_speaker_may_pause(text, tokenized):
    units = [unit.split() for unit in tokenize(text, "en", tokenized).split("\n")]
    assert all(10 <= len(unit) <= 30 and unit[-1] not in ("the", "to", "and") for unit in units)
    assert "".join(word for unit in units for word in unit) == text.replace(" ", "")


def test_a_long_sentence_with_punctuation_stays_whole():
    assert "\n" not in tokenize(", ".join([SPOKEN] * 5) + ".", "en")


PIECES = [
    *STORY.split()[:20],
    *"\n\n\n    .:-*#>[]<&\u00ad",
    "1. ",
    "2. ",
    "[4]",
    "<b>",
    "</b>",
    "**",
    "&lt;",
    "<n>",
    "-\n",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=80).map("".join), st.text()))
def test_cleaning_twice_changes_nothing(text):
    assert clean(cleaned := clean(text)) == cleaned


def test_real_articles_are_left_alone_and_come_back_from_wrapping(real_data):
    with gzip.open(real_data / "cnndm-raw.jsonl.gz") as file:
        texts = [" ".join(json.loads(line)["document"].split()) for line in islice(file, 40)]
    assert list(map(clean, texts)) == texts
    for number, text in enumerate(texts):  # some words are written both with and without a hyphen
        assert clean(textwrap.fill(text, 60 + number % 21)).replace("-", "") == text.replace("-", "")


@pytest.mark.parametrize(
    "text",
    [
        "<think>Is it May?</think>\nThe pier reopens.<|im_end|>",
        "<THINKING>a</THINKING>The pier <think>b</think>reopens.",
        "The prompt opened this.</think>The pier reopens.<|eot_id|>",
        "The pier reopens.<think>Wait, is it",
        "<pad> The pier reopens.</s><pad><pad>",
        "</s><s>The pier reopens.</s>",
        "<|im_start|>user\nSum up.<|im_end|>\n<|im_start|>assistant\nThe pier reopens.<|im_end|>",
        "The pier reopens.<|im_end|>\n<|im_start|>user\nMore?<|im_end|>\n<|im_start|>assistant\nNo.",
        "<|start_header_id|>assistant<|end_header_id|>\n\nThe pier reopens.<｜end▁of▁sentence｜>",
        "<s>[INST] Sum up. [/INST] The pier reopens.</s>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
        "<|channel|>final<|message|>The pier reopens.<|return|>",
        "[THINK]Hm.[/THINK]<answer>The pier reopens.</answer><end_of_turn>",
    ],
)
def test_only_a_models_answer_is_kept(text):
    assert strip_generation(text) == "The pier reopens."


@pytest.mark.parametrize("text", [" I think <unk> | a <b> [pad]\n", "a . </s> <s> b .", "", " "])
def test_a_plain_answer_is_unchanged(text):
    assert strip_generation(text) == text
