import pytest

from copysum.errors import UserError
from copysum.text.grammar import word_set
from copysum.text.languages import GERMAN, LANGUAGES, NEUTRAL, Rules, lacks, rules_of, stemmer
from copysum.text.readable import readable
from copysum.text.vocabulary import VocabularySettings
from copysum.text.words import looks_tokenized, tokenize


def test_a_language_is_one_record_and_one_line(monkeypatch):
    text = "Zog. Blim runs. He hops."
    assert tokenize(text, "xx") == "Zog .\nBlim runs .\nHe hops ."
    toy = Rules(make_stemmer=lambda: lambda word: word[:4], titles=word_set("zog"), capital_nouns=True)
    monkeypatch.setitem(LANGUAGES, "xx", toy)
    assert tokenize(text, "xx") == "Zog. Blim runs .\nHe hops ."
    assert stemmer("xx")("hopping") == "hopp"
    assert not VocabularySettings(size=1).lowercases("xx")


def test_any_code_works_and_says_what_it_lacks():
    assert (rules_of("de-CH"), lacks("de_AT"), rules_of("pt-BR")) == (GERMAN, None, NEUTRAL)
    assert "does not stem" in lacks("es")
    assert stemmer("es")("corriendo") == "corriendo"


@pytest.mark.parametrize("code", ["French", "EN", "", "e n"])
def test_what_is_no_code_is_refused(code):
    with pytest.raises(UserError, match="is not a language code"):
        rules_of(code)


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("en", "It is on Mar. 3 or Jun. 4, not Feb. 2 now.", "It is on Mar . 3 or Jun . 4 , not Feb. 2 now ."),
        ("en", "See Sec. 2 by Sat. 3rd in Lee, Mass. today.", "See Sec . 2 by Sat . 3rd in Lee , Mass . today ."),
        ("en", "He was ill. 20 sat in Del Mar. Police came.", "He was ill .\n20 sat in Del Mar .\nPolice came ."),
        ("en", 'Shut in 2017.The "rebuild".Work starts.', 'Shut in 2017 .\nThe " rebuild " .\nWork starts .'),
        ("en", 'It ends."Go."He went!I did.', 'It ends .\n" Go . "\nHe went !\nI did .'),
        ("en", "Mr.Smith left the U.S.The end", "Mr. Smith left the U.S. .\nThe end"),
        ("en", "It rained.The game ended", "It rained .\nThe game ended"),
        ("en", "Pop.Up is a car and Pop.Up flies", None),
        ("en", "He left.Then she met Ann.Bob came", "He left .\nThen she met Ann .\nBob came"),
        ("en", "We ate 饺子 in the town", None),
        ("en", "我爱你", "我 爱 你"),
        ("en", "it is on mar . 3 , they say . go .", "it is on mar . 3 , they say .\ngo ."),
        ("en", "See java.lang.String at Amazon.Com or a.org/b.Html", None),
        ("de", "Am 3. Jan. 2020 kam er.Überall lag Schnee.", "Am 3. Jan . 2020 kam er .\nÜberall lag Schnee ."),
        ("fr", "M. Le Pen l’a vu à 275 m. Le reste ? Non.", "M. Le Pen l' a vu à 275 m .\nLe reste ?\nNon ."),
        ("fr", "Il part. « Qu'il aille ! » L'AFP.À voir", "Il part .\n\" Qu' il aille ! \"\nL' AFP .\nÀ voir"),
        ("fr", "Il part.M. Roy dort.Il rêve.FIN", "Il part .\nM. Roy dort .\nIl rêve .\nFIN"),
        ("en", "Open notes.TXT now", None),
        ("fr", "Venise : l'eau monte aujourd'hui", "Venise : l' eau monte aujourd'hui"),
        ("es", "Vino la Dra. y el Dr. Ruiz. Llovió.", "Vino la Dra. y el Dr. Ruiz .\nLlovió ."),
        ("zh", "他说：“好！”然后走了。iPhone 12很贵", '他 说 ： " 好 ！ "\n然 后 走 了 。\niPhone 12 很 贵'),
        ("zh", "我 爱 北京 。 你 呢 ？", "我 爱 北京 。\n你 呢 ？"),
        ("ja", "「行く。」と言った。雨だ。", "「 行 く 。 」 と 言 っ た 。\n雨 だ 。"),
        ("th", "ง่ายดี", "ง่ า ย ดี"),
        ("hi", "यह घर है। वह गया।", "यह घर है ।\nवह गया ।"),
    ],
)
def test_words_and_sentences(code, text, expected):
    assert tokenize(text, code) == (expected or text)


def test_one_lost_space_among_many_sentences_is_taken_for_a_name():
    assert tokenize("We go. " * 8 + "Try last.Fm now", "en").endswith("Try last.Fm now")
    assert tokenize("We go. " * 8 + "It ends.We stay.They go", "en").endswith("It ends .\nWe stay .\nThey go")


def test_french_spacing_is_not_taken_for_tokenizing():
    assert looks_tokenized("Quoi ? Oui !") and not looks_tokenized("Quoi ? Oui !", language="fr")


def test_french_stems():
    assert list(map(stemmer("fr"), ["continuation", "continuellement", "maintenait"])) == [
        "continu",
        "continuel",
        "mainten",
    ]


@pytest.mark.parametrize(
    ("code", "words", "expected"),
    [
        ("fr", "l' eau monte : 5 % de plus ! qu' il parte .", "L'eau monte : 5 % de plus ! Qu'il parte."),
        ("zh", "他 有 iPhone 12 。 好 ！", "他有iPhone 12。好！"),
    ],
)
def test_readable(code, words, expected):
    assert readable(words.split(), [], code) == expected
