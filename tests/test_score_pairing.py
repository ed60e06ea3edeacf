"""Files as other programs write them: each summary meets its own reference, or the cause is named."""

import json
import os
from pathlib import Path

import pytest
from rouge_score.rouge_scorer import RougeScorer

from copysum.errors import UserError
from copysum.evaluation.misfit import misfit
from copysum.evaluation.rouge import ROUGE
from tests.test_score_commands import invoke, lines, scores

TEXTS = [
    "The pier reopens in May.",
    "Repairs cost less than planned.",
    "Larger boats must wait outside.",
    "A storm closed both roads.",
    "Tolls ended after forty years.",
    "Nobody was hurt at school.",
]
SHUFFLED = [3, 0, 5, 1, 2, 4]
CONTENT = "response.body.choices.0.message.content"


@pytest.fixture
def save(tmp_path):
    def save(content, name="predictions.jsonl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(lines(content) if isinstance(content, list) else content, encoding="utf-8")
        return tmp_path / name

    return save


def records(role, key=None, name="a{}x".format, order=range(6)):
    return [({key: name(n)} if key else {}) | {role: TEXTS[n]} for n in order]


def answer(n):
    body = {"choices": [{"message": {"content": TEXTS[n]}}]}
    return {"id": f"batch_{9 - n}", "custom_id": f"a{n}x", "response": {"body": body}, "error": None}


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (records("prediction", "custom_id", order=SHUFFLED), records("summary", "article_id"), []),
        (records("prediction", "id", int, SHUFFLED), records("summary", "ID", str), []),
        (records("prediction", "qid", order=SHUFFLED), records("summary", "qid"), ["--id", "qid"]),
        (records("prediction", "qid", order=SHUFFLED), records("summary", "id"), ["--id", "qid"]),
        (records("prediction", "qid", order=SHUFFLED), records("summary", "url"), ["--id", "qid", "--id", "url"]),
        (list(map(answer, SHUFFLED)), records("summary", "id"), ["--prediction", CONTENT]),
        (records("summary", "id", order=SHUFFLED), records("gold", "id"), ["--prediction=summary", "--reference=gold"]),
        (
            records("prediction", "doc_id", order=SHUFFLED),
            [record | {"id": n} for n, record in enumerate(records("summary", "doc_id"))],
            [],
        ),
        (
            records("prediction", "id", order=SHUFFLED),
            [{"meta": {"key": f"a{n}x"}, "labels": {"gold": text}} for n, text in enumerate(TEXTS)],
            ["--id", "meta.key", "--reference", "labels.gold"],
        ),
        (records("prediction", "id", order=[*SHUFFLED, 0]), records("summary", "id"), []),  # one row written twice
        (records("prediction", "id", lambda n: "a"), records("summary", "id", lambda n: "a"), []),  # in step
        (
            records("prediction", "id", lambda n: f"a#{n + 1}" if n else "a"),
            records("summary", "id", lambda n: "a"),
            [],
        ),
        (records("prediction", "id", lambda n: n + 1), records("summary"), []),  # as `summarize` numbers rows
        (records("prediction", "id", lambda n: n + 1, SHUFFLED), records("summary"), []),
        (records("prediction", "id", int), records("summary"), []),
        (records("prediction"), records("summary", "id"), []),
    ],
)
def test_each_summary_meets_its_own_reference(save, ours, theirs, options):
    result = scores(save(ours), save(theirs, "gold.jsonl"), *options)
    assert (result["rouge1"], result["articles"]) == (100, 6)


def test_rows_that_summarize_named_after_their_split_are_paired_by_that_name(save):
    ours = records("prediction", "id", lambda n: f"test-{n + 1}", SHUFFLED[:3])
    assert scores(save(ours), save(records("summary"), "test.jsonl"))["rouge1"] == 100


FAILED = {"custom_id": "a2x", "response": None, "error": {"message": "rate limit"}}
REFUSED = {"custom_id": "a2x", "response": {"status_code": 400, "body": {"error": {"message": "rate limit"}}}}


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "message"),
    [
        (records("prediction", "qid", order=SHUFFLED), records("summary", "qid"), [], "different orders.*--id qid$"),
        (records("prediction", "id", order=SHUFFLED), records("summary", "url"), [], "--id id --id url"),
        (records("prediction", "custom_id", order=SHUFFLED), records("summary"), [], "any order.*--id"),
        (records("prediction", "id", "r-{}".format, SHUFFLED), records("summary"), [], "any order.*--id"),
        (records("prediction", "id", lambda n: n + 1), records("summary", "id"), [], "only row numbers.*--id"),
        (records("prediction", "id", lambda n: n + 1, range(5)), records("summary", "id", int), [], "do not belong"),
        (records("prediction", order=SHUFFLED), records("summary", "id"), [], "do not belong"),
        ([*records("prediction", "id"), {"prediction": "More."}], records("summary", "id"), [], "line 7: has no id"),
        (
            records("prediction", "id", lambda n: f"a{n % 5}x"),
            records("summary", "id"),
            [],
            "two different predictions",
        ),
        (records("prediction", "id", order=[0]), records("summary", "id", lambda n: "a0x"), [], "'a0x' stands twice"),
        ([answer(0), FAILED], records("summary", "id"), ["--prediction", CONTENT], "line 2: .*failed.*rate limit"),
        ([REFUSED, answer(0)], records("summary", "id"), ["--prediction", CONTENT], "line 1: .*failed.*rate limit"),
        (records("prediction", "id"), [], [], "test.jsonl: holds no references"),
        ([answer(0)], records("summary", "id"), [], "no key 'prediction'.*--prediction"),
        (records("prediction", "id"), records("gold", "id"), [], "test.jsonl, line 1: .*--reference"),
        (records("prediction", "id"), records("summary", "id"), ["--reference", "glod"], "--reference glod: no file"),
    ],
)
def test_what_cannot_be_paired_with_certainty_is_refused(save, ours, theirs, options, message):
    with pytest.raises(UserError, match=message):
        scores(save(ours), save(theirs, "test.jsonl"), *options)


def test_compare_takes_a_key_from_the_file_that_holds_it(save):
    a, b = save(list(map(answer, SHUFFLED)), "a.jsonl"), save(records("prediction", "id"), "b.jsonl")
    found = invoke("compare", a, b, save(records("summary", "id")), "--prediction", CONTENT, "--json").stdout
    assert (json.loads(found)["rouge1"]["a"], json.loads(found)["rouge1"]["b"]) == (100, 100)


@pytest.mark.parametrize(
    ("record", "count"),
    [
        ({"reference": TEXTS[0], "references": ["Smith, J. (2001). The Piers of Kent."]}, 1),
        ({"summary": TEXTS[0], "references": [{"author": "Smith"}]}, 1),
        ({"reference": TEXTS[0], "references": TEXTS[:2]}, 1),
        ({"summary": TEXTS[1], "references": TEXTS[:2]}, 2),  # as the pipeline writes alternatives
        ({"summary1": TEXTS[1], "summary2": TEXTS[0]}, 2),
    ],
)
def test_a_bibliography_is_no_reference(save, record, count):
    result = scores(save([record | {"prediction": TEXTS[0]}]))
    assert (result["rouge1"], result["reference_count"]) == (100, count)


def test_reasoning_and_special_tokens_are_not_scored(save):
    written = [f"<think>A pier.\nIs it May?</think>{TEXTS[0]}<|im_end|>", f"<pad> {TEXTS[0]}</s>", TEXTS[0]]
    found = invoke("score", save([{"prediction": text, "reference": TEXTS[0]} for text in written]), "--json")
    assert (json.loads(found.stdout)["rouge1"], json.loads(found.stdout)["length"]) == (100, 6)
    assert found.stderr.endswith("reasoning and special tokens are not scored. Predictions that had them: 2\n")


def test_a_table_is_scored_and_an_empty_row_shifts_nothing(save):
    corpus = save(f"Article;Summary\n{TEXTS[0]};{TEXTS[0]}\n;\n{TEXTS[1]};{TEXTS[1]}\n{TEXTS[2]};NULL\n", "news.csv")
    written = save(f"id,prediction\r\n1,{TEXTS[0]}\r\n2,\r\n3,'- {TEXTS[1]}\r\n4,{TEXTS[2]}\r\n", "summaries.csv")
    found = invoke("score", written, corpus, "--json")
    assert [json.loads(found.stdout)[name] for name in ("rouge1", "support", "articles")] == [100, 100, 3]
    assert "1 of 3 records have a blank reference or none (first: id '4')" in found.stderr


def test_folders_are_paired_by_the_names_of_their_files(save, tmp_path):
    for n in range(3):
        save(f"It rained.\n\n{TEXTS[n]}\n", f"articles/{n}.txt")
        save(TEXTS[n], f"summaries/{n}.txt")
    ours = save(records("prediction", "id", "{}.txt".format, [2, 0, 1]))
    result = scores(ours, tmp_path / "summaries", "--documents", tmp_path / "articles")
    assert (result["rouge1"], result["support"], result["articles"]) == (100, 100, 3)


WRAPPED = "The harbour board voted on Monday to re-\nopen the northern pier, which has been\nclosed since the storm."
WHOLE = "The harbour board voted on Monday to reopen the northern pier, which has been closed since the storm."


def test_wrapped_text_scores_as_unwrapped(save):
    summary = "The board voted to reopen the northern pier, which has been closed."
    expected = scores(save([{"prediction": summary, "reference": WHOLE, "document": WHOLE}]))
    assert scores(save([{"prediction": summary, "reference": WRAPPED, "document": WRAPPED}])) == expected
    # As `summarize MODEL article.txt > summary.txt` leaves it.
    assert (
        scores(save(summary, "summary.txt"), save(WRAPPED, "a.txt"), "--documents", save(WRAPPED, "b.txt")) == expected
    )
    assert scores(save([{"prediction": WRAPPED, "reference": WHOLE}]))["rougeLsum"] == 100


def test_a_numbered_list_has_the_support_of_its_sentences(save):
    assert (
        scores(save([{"prediction": f"1. {TEXTS[0]}\n2. {TEXTS[1]}", "document": " ".join(TEXTS)}]))["support"] == 100
    )


@pytest.mark.parametrize(
    "form", [str, lambda text: text.lower().replace(".", " ."), lambda text: text.replace(".", "")]
)
def test_one_sentence_a_line_scores_as_with_rouge_score(save, form):
    prediction, reference = form("\n".join(TEXTS[:4])), form("\n".join(TEXTS[:0:-1]))
    result = scores(save([{"prediction": prediction, "reference": reference}]))
    for name, expected in RougeScorer(ROUGE, use_stemmer=True).score(reference, prediction).items():
        assert result[name] == pytest.approx(100 * expected.fmeasure, abs=1e-4)


def test_a_system_that_writes_one_text_for_all_is_named_and_never_better(save):
    references = save([{"summary": f"Police arrest w{n} x{n} y{n}"} for n in range(12)], "references.jsonl")
    same, other = save("Police arrest\n" * 12, "same"), save("".join(f"z{n}\n" for n in range(12)), "other")
    assert "broken: this system writes nearly the same text" in invoke("score", same, references).stdout
    assert not scores(other, references)["broken"]
    table = invoke("compare", same, other, references).stdout
    assert "same is broken: it writes nearly" in table
    assert "A is ahead, but broken" in table
    assert "better" not in table


@pytest.mark.parametrize("with_documents", [True, False])
def test_a_win_that_is_only_length_is_not_credited(save, with_documents):
    def system(name, summary):
        texts = {"prediction": summary, "reference": "a# b# c# d#"} | (
            {"document": "a# b# x# c#"} if with_documents else {}
        )
        return save([{key: text.replace("#", str(n)) for key, text in texts.items()} for n in range(10)], name)

    short, long, good = system("short", "a#"), system("long", "a# b# x#"), system("good", "a# b# c#")
    found = json.loads(invoke("compare", long, short, "--json").stdout)["rouge1"]
    assert found["difference"] == pytest.approx(400 / 7 - 40, abs=1e-4)
    assert (found["at_equal_length"], found["mostly_length"]) == (0, True)
    assert "mostly length: +0.00 at equal length" in invoke("compare", long, short).stdout.splitlines()[4]
    assert "A is better" in invoke("compare", good, long).stdout.splitlines()[4]


def test_no_input_is_overwritten_under_another_name(save, tmp_path):
    ours, theirs = save(records("prediction", "id", "{}.txt".format, [0])), save(TEXTS[0], "summaries/0.txt")
    os.link(ours, tmp_path / "same.jsonl")
    for output in (tmp_path / "same.jsonl", theirs):
        with pytest.raises(UserError, match="other than the predictions"):
            scores(ours, theirs.parent, "--per-article", output)
    assert theirs.read_text() == TEXTS[0]


def test_a_shift_by_one_row_is_seen_in_a_system_that_rewrites_and_noise_is_no_shift():
    articles = [(n, f"the a{n} met the b{n} at c{n}") for n in range(12)]
    rewritten = [f"b{n} sees a{n}" for n in range(13)]
    assert misfit(rewritten, articles) is None
    assert misfit(rewritten[1:], articles) == (1, 0)
    assert misfit([f"the x{n} at" for n in range(12)], articles) is None


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_what_summarize_writes_is_scored_against_the_table_that_it_read(save, form):
    # Of an article of one sentence, the extractor can only take that sentence.
    corpus = save(f"article,summary\n{TEXTS[0]},{TEXTS[0]}\n,\n=5 {TEXTS[1]},5 {TEXTS[1]}\n", "news.csv")
    model = Path(__file__).parent / "released/0.2.0/models/mini-extractor-1"
    result = scores(save(invoke("summarize", model, corpus, "--format", form).stdout, f"out.{form}"), corpus)
    assert (result["rouge1"], result["support"], result["articles"]) == (100, 100, 2)
