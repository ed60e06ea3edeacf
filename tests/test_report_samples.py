"""The marks in a sample, and the page's explorer in a browser."""

import shutil

import pytest

from copysum.report.marks import Article, Written, find_names
from copysum.report.samples import explored
from copysum.report.settings import ReportSettings
from copysum.report.write import write_report
from tests.scored_runs import (
    ARTICLES,
    SCRIPT,
    WRITER,
    baseline,
    experiment_of,
    hitting,
    section_of,
    trained,
    words,
    write_articles,
    write_run,
)

RAW = "AT&T's boss, Ann Berg, quit on Monday.\n\nThe <b>board</b> hired Tom Lee  in May."
RECORD = {
    "document": "AT&T 's boss , Ann Berg , quit on Monday .\nThe < b > board < / b > hired Tom Lee in May .",
    "raw_document": RAW,
    "summary": "Berg goes .",
    "raw_summary": "Berg goes.",
    "references": ["Berg goes .", "Lee comes , at last ."],
}


def marks(summary, document, names=()):
    (sentence,) = Article({"document": document}, "en", names).marked(Written(summary, None), copier=True)
    return [(part.text.strip(), part.kinds, bool(part.source)) for part in sentence.parts]


def text_of(sentences):
    return "".join(part.text for sentence in sentences for part in sentence.parts)


def test_marks():
    document = "The mayor met Anna Berg on day 3 .\nThe well-known Mayor left the mayor ."
    names = find_names([document, "He saw Smith .", "Then it rained ."])
    assert names == {"anna", "berg", "smith"}
    assert marks("the mayor met smith on 47 known days <unk> the mayor met", document, names) == [
        ("the mayor met", "", True),
        ("smith", "invented", False),
        ("on", "", False),
        ("47", "invented", False),
        ("known", "", False),
        ("days", "new", False),
        ("<unk>", "unknown", False),
        ("the mayor met", "repeated", True),
    ]


def test_a_cased_summary_shows_its_own_names_unless_it_is_in_title_case():
    assert marks("He met Zork there", "he met us there")[1] == ("Zork", "invented", False)
    assert marks("He Met Zork There", "he met us there")[1] == ("Zork", "new", False)


def test_a_copied_span_is_the_longest_and_of_equal_ones_the_first_from_the_given_place_on():
    article = Article({"document": " ".join("abcxabcdyabc")}, "en", ())
    assert list(article.copies(list("abcdzabc"))) == [(0, 4, 4), (5, 0, 3)]
    assert list(article.copies(list("abc"), near=5)) == [(0, 9, 3)]
    assert list(article.copies(list("ab"))) == []


def test_the_explorer_gets_texts_as_written_and_each_copied_piece_with_its_place(tmp_path):
    write_articles(tmp_path, [RECORD])
    tokenized = "at&t 's boss , ann berg , quit .\nann berg , hired tom lee ."
    raw = "AT&T'S BOSS, Ann Berg, quit. Ann Berg, hired Tom Lee."
    write_run(tmp_path, "copier", trained("mini-copier"), [tokenized])
    write_run(
        tmp_path, "writer", trained("mini-writer", rewrites=True), [{"prediction": tokenized, "raw_prediction": raw}]
    )
    (article,) = explored(section_of(tmp_path), 1)["articles"]
    assert (article["text"], [*map(text_of, article["references"])]) == (RAW, ["Berg goes.", "Lee comes, at last."])
    copier, writer = article["summaries"]
    assert text_of(copier).startswith("AT&T's boss, Ann Berg, quit")
    assert text_of(writer) == raw
    places = [RAW[slice(*part.source)] for sentence in copier for part in sentence.parts if part.source]
    assert places == ["AT&T's boss, Ann Berg, quit ", "Ann Berg, ", "hired Tom Lee  "]
    # The article's second sentence holds two of the four word pairs.
    assert [[sentence.spliced for sentence in one] for one in (copier, writer)] == [[False, True], [False, False]]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_works_offline_in_a_browser(tmp_path):
    from playwright.sync_api import sync_playwright

    references = [" ".join(words(n)) for n in range(ARTICLES)]
    documents = [f"😀 {SCRIPT} <!-- {text}" for text in references]
    write_articles(tmp_path, [{"document": d, "summary": r} for d, r in zip(documents, references, strict=True)])
    ahead = hitting(6)
    ahead[7], ahead[12] = hitting(9)[7], "nothing"  # against 5 hits on average: 40 more, and 60 less
    write_run(tmp_path, "a", trained("mini-writer", WRITER), ahead)
    write_run(tmp_path, "b", trained("mini-picker"), hitting(5))
    write_run(tmp_path, "c", baseline(f"<b>{SCRIPT}"), [f"{SCRIPT} {text}" for text in hitting(1)])
    write_report([experiment_of(tmp_path)], ReportSettings(), tmp_path)

    address, problems, requests = (tmp_path / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert (page.locator("img:visible").count(), page.locator("table:visible").count()) == (1, 0)
        for fold in page.locator("summary").all():
            fold.click()
        assert all(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)"))

        page.select_option(".order", "apart")
        assert page.locator(".reference p").inner_text() == references[12]
        page.get_by_role("button", name="Next").click()
        assert page.locator(".chosen h3").all_inner_texts() == ["mini-writer ROUGE-1 80.0", "mini-picker ROUGE-1 40.0"]
        assert page.locator(".chosen .invented").first.inner_text() == "x7n8 x7n9"
        page.locator(".chosen .copied").first.click()
        assert page.locator(".text mark").inner_text().strip() == " ".join(words(7)[:8])
        assert page.locator(".text").inner_text() == documents[7]
        assert page.locator(".summaries p").last.inner_text().startswith(SCRIPT)
        assert (page.evaluate("window.ran"), page.locator("b").count()) == (None, 0)

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (problems, [url for url in requests if not url.startswith("data:")]) == ([], [address])
