import re
from html import unescape

from copysum.report.analysis import analyse
from copysum.report.experiments import Experiment
from copysum.report.marks import Article, find_names, mark
from copysum.report.samples import Sample
from copysum.report.write import page
from tests.scored_runs import write_articles, write_run

RAW = "AT&T's boss, Ann Berg, quit on Monday.\n\nThe <b>board</b> hired Tom Lee  in May."
RECORD = {
    "document": "AT&T 's boss , Ann Berg , quit on Monday .\nThe < b > board < / b > hired Tom Lee in May .",
    "raw_document": RAW,
    "summary": "Berg goes .",
    "raw_summary": "Berg goes.",
    "references": ["Berg goes .", "Lee comes , at last ."],
}


def test_marks():
    document = "The mayor met Anna Berg on day 3 .\nThe well-known Mayor left the mayor ."
    names = find_names([document, "He saw Smith .", "Then it rained ."])
    assert names == {"anna", "berg", "smith"}
    assert mark("the mayor met smith on 47 known days <unk> the mayor met", document, names) == [
        ("the mayor met", "copied"),
        ("smith", "invented"),
        ("on", ""),
        ("47", "invented"),
        ("known", ""),
        ("days", "new"),
        ("<unk>", "unknown"),
        ("the mayor met", "copied repeated"),
    ]


def test_a_cased_summary_shows_its_own_names_unless_it_is_in_title_case():
    assert mark("He met Zork there", "he met us there", ())[1] == ("Zork", "invented")
    assert mark("He Met Zork There", "he met us there", ())[1] == ("Zork", "new")


def test_a_copied_span_is_the_longest_and_of_equal_ones_the_first_from_the_given_place_on():
    article = Article("a b c x a b c d y a b c", ())
    assert article.copies(["A", "b", "c", "d", "z", "a", "b", "c"]) == [(0, 4, 4), (5, 0, 3)]
    assert article.copies(["a", "b", "c"], near=5) == [(0, 9, 3)]
    assert article.copies(["a", "b"]) == []


def test_each_piece_of_a_splice_leads_to_its_place_in_the_raw_article():
    sample = Sample({"id": "a", **RECORD}, "en", ())
    whole, splice = sample.sentences(sample.written("at&t 's boss , ann berg , quit .\nann berg , hired tom lee ."))
    pieces = list(sample.pieces())
    assert "".join(piece.text for piece in pieces) == RAW
    copied = [phrase for phrase in whole.phrases + splice.phrases if phrase.span is not None]
    places = ["".join(piece.text for piece in pieces if phrase.span in piece.within) for phrase in copied]
    assert places == ["AT&T's boss, Ann Berg, quit ", "Ann Berg, ", "hired Tom Lee  "]
    assert [phrase.line for phrase in copied] == [1, 1, 2]
    assert "".join(text for text, _ in copied[0].words) == "AT&T's boss, Ann Berg, quit"
    assert (whole.support, splice.support) == (100, 50)  # the second sentence holds two of the four word pairs


def test_the_page_shows_raw_text_every_reference_and_unsupported_sentences(tmp_path):
    write_articles(tmp_path, [RECORD])
    found = {
        "prediction": "Ann Berg , hired Tom Lee .\nTom Lee in May .",
        "raw_prediction": "ANN BERG, hired Tom Lee. Tom Lee in May.",
    }
    write_run(tmp_path, "mine", {"kind": "file", "role": "baseline", "variant": "mine"}, [found])
    experiment = Experiment.load("x", "x", ["mine"], tmp_path / "runs", tmp_path / "evalset")
    html = page(analyse([experiment], "rouge1"), {}, 1)

    def texts(pattern):
        return [unescape(re.sub("<.*?>", "", part)).strip() for part in re.findall(pattern, html, re.S)]

    assert texts("<dt>(.*?)<") == ["Article", "Reference 1", "Reference 2", "mine"]
    assert texts("<dd.*?>(.*?)</dd>")[:3] == [RAW, "Berg goes.", "Lee comes, at last."]
    assert texts('<p class="unsupported" data-support="50">(.*?)</p>') == ["ANN BERG, hired Tom Lee."]
    assert html.count('<p class="unsupported"') == 1
    links = re.findall('class="copied" href="#(.*?)"', html)
    assert len(links) == 3
    assert sorted(links) == sorted(re.findall('<a id="(.*?)"', html))
    assert "An article has 2.0 references on average" in html
