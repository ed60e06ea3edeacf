import gzip
import json
import subprocess
import sys

import pytest
from rouge_score.rouge_scorer import RougeScorer
from typer.testing import CliRunner

from copysum.cli.main import app
from copysum.errors import UserError

RECORDS = [
    {"id": "x", "prediction": "die bären", "reference": "Die Büren", "document": "Die Bären schlafen."},
    {"id": "y", "prediction": "a b c d", "reference": "a b c d", "document": "a b c d e"},
]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


TEXT = lines(RECORDS)


def invoke(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def save(tmp_path):
    def save(content, name="predictions.jsonl"):
        content = lines(content) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def scores(*arguments, **options):
    return json.loads(invoke("score", *arguments, "--json", **options).stdout)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        gzip.compress(TEXT.encode(), mtime=0),
        TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("ä", "a\u0308").rstrip(),
        TEXT.replace('"reference"', '"Summary"'),
        "\n" + json.dumps(RECORDS, indent=2),
    ],
    ids=["plain", "gzip", "windows", "utf-16", "cp1252", "decomposed", "summary", "list"],
)
def test_files_as_people_save_them(save, content):
    result = scores(save(content), "--language", "de")
    expected = {"rouge1": 75, "rouge2": 50, "length": 3, "copy_rate": 100, "blank_rate": 0, "articles": 2}
    assert {key: result[key] for key in expected} == expected
    assert "stem:cistem" in result["signature"]


def test_standard_input_and_a_second_scoring_give_the_same(save):
    records = [{"prediction": "a b c d e"[: 1 + n % 9], "reference": "a c e"} for n in range(40)]
    result = scores(save(records))
    assert result == scores("-", input=lines(records))
    assert result["intervals"]["rouge1"][0] < result["rouge1"] < result["intervals"]["rouge1"][1]
    assert result["copy_rate"] is None


def test_raw_text_has_the_words_of_tokenized_text(save):
    raw = {"prediction": "Well, it's <unk>.", "reference": "x", "document": "Well, it's over."}
    result = scores(save([raw]))
    assert (result["length"], result["oov_rate"], result["copy_rate_1"]) == pytest.approx((6, 100 / 6, 500 / 6), 1e-4)


@pytest.mark.parametrize("form", [str, lambda text: text.lower().replace(".", " ."), "{}\nIt rains.".format])
def test_sentences_in_one_line_are_sentences(save, form):
    file = save([{"prediction": form("Cats sleep. Dogs bark."), "reference": form("Dogs bark. Cats sleep.")}])
    assert scores(file)["rougeLsum"] == 100 > scores(file)["rougeL"]


@pytest.mark.parametrize("form", ["- {}\n- It rains.", "Ann: {}\nAnn: It rains."])
def test_an_item_or_a_turn_stays_one_unit_as_in_rouge_score(save, form):
    prediction, reference = form.format("Cats sleep. Dogs bark."), form.format("Dogs bark. Cats sleep.")
    expected = 100 * RougeScorer(["rougeLsum"], use_stemmer=True).score(reference, prediction)["rougeLsum"].fmeasure
    found = scores(save([{"prediction": prediction, "reference": reference}]))
    assert found["rougeLsum"] == pytest.approx(expected, abs=1e-4)


def test_words_are_split_as_in_the_pipeline_only_on_request(save):
    file = save([{"prediction": "Cats don't. Dogs do.", "reference": "cats do n't . dogs do ."}])
    # cats, t, dogs and do are shared, of 5 and 6 words
    assert (scores(file)["rouge1"], scores(file, "--tokenize")["rouge1"]) == pytest.approx((800 / 11, 100), abs=1e-4)
    assert scores(file)["signature"] != scores(file, "--tokenize")["signature"]


def test_the_signature_names_the_references_in_any_order(save):
    signature = scores(save(RECORDS))["signature"]
    assert scores(save(RECORDS[::-1]))["signature"] == signature
    assert scores(save([RECORDS[0], RECORDS[1] | {"reference": "z"}]))["signature"] != signature


def test_table_and_per_article_scores(save, tmp_path):
    file = save(RECORDS)
    table = invoke("score", file, "--per-article", tmp_path / "each.jsonl").stdout
    assert table.splitlines()[1].split()[:2] == ["rouge1", "75.00"]
    each = map(json.loads, (tmp_path / "each.jsonl").read_text().splitlines())
    assert [(record["id"], record["rouge1"]) for record in each] == [("x", 50), ("y", 100)]
    with pytest.raises(UserError, match="other than the predictions"):
        invoke("score", file, "--per-article", file)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "holds no predictions"),
        (TEXT + '{"prediction": "a', "line 3: not valid JSON"),
        (TEXT + '{"reference": "a"}', "line 3: no key 'prediction'"),
        ('{"prediction": "a", "gold": "a"}', "line 1: no key 'reference' among 'prediction', 'gold'"),
        ('{"prediction": "a", "reference": ["a", "b"]}', "the reference is a list"),
        ('{"prediction": true, "reference": "a"}', "the prediction is not text"),
        ('"a summary"', "line 1: expected"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-20], "damaged or cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_files_are_refused_in_one_line(save, content, message):
    with pytest.raises(UserError, match=message):
        invoke("score", save(content))


def test_compare_pairs_the_articles_in_any_order(save):
    better = [{"id": n, "prediction": f"a w{n}", "reference": f"a w{n}"} for n in range(8)]
    worse = [record | {"prediction": "a z"} for record in reversed(better)]
    without_ids = [{"prediction": record["prediction"], "reference": record["reference"]} for record in worse]
    for other in (worse, without_ids):
        result = json.loads(invoke("compare", save(better, "a"), save(other, "b"), "--json").stdout)["rouge1"]
        # Only swapping none or all of the 8 articles gives as large a difference.
        assert (result["difference"], result["interval"]) == (50, [50, 50])
        assert (result["p_value"], result["p_corrected"]) == pytest.approx((2 / 256, 8 / 256), abs=1e-6)
    assert "B is better" in invoke("compare", save(worse, "a"), save(better, "b")).stdout


def test_a_system_does_not_differ_from_itself(save):
    result = json.loads(invoke("compare", save(RECORDS, "a"), save(RECORDS[::-1], "b"), "--json").stdout)["rouge1"]
    assert (result["difference"], result["interval"], result["p_value"]) == (0, [0, 0], 1)


@pytest.mark.parametrize(
    ("other", "message"), [(RECORDS[:1], "2 and 1 records"), ([RECORDS[0], RECORDS[1] | {"reference": "z"}], "id 'y'")]
)
def test_compare_refuses_other_articles(save, other, message):
    with pytest.raises(UserError, match=f"not on the same articles.*{message}"):
        invoke("compare", save(RECORDS, "a"), save(other, "b"))


def test_the_commands_do_not_load_torch(save):
    code = """
import sys
from copysum.cli.main import app
app(["score", sys.argv[1]], standalone_mode=False)
app(["compare", sys.argv[1], sys.argv[1]], standalone_mode=False)
assert not {"torch", "pandas", "matplotlib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code, save(RECORDS[1:])], check=True, capture_output=True)


@pytest.mark.slow
def test_see_et_al_score_as_with_rouge_score(real_data):
    result = scores(real_data / "see2017-pointer-gen-cov.jsonl.gz")
    assert [result[name] for name in ("rouge1", "rouge2", "rougeLsum")] == pytest.approx(
        [39.26, 17.23, 36.17], abs=0.05
    )
