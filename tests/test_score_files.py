"""References and documents that stand apart, several references, and files at the limits."""

import gzip
import json
import os
import re
import tracemalloc

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats

from benchmarks import measures as benchmark
from copysum.errors import UserError
from copysum.evaluation.evaluate import Example, measure_all
from copysum.evaluation.prediction_files import score_file
from copysum.evaluation.rouge import ROUGE
from copysum.text.words import tokenize
from tests.test_score_commands import invoke, lines, scores
from tests.test_yardsticks import predictions

CANDIDATES = "the bridge closed on monday<q>repairs take a year\nthe school is shut\n"
GOLD = "repairs will take a year<q>the bridge closed\nthe school has closed\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="predictions.jsonl"):
        (tmp_path / name).write_bytes((lines(content) if isinstance(content, list) else content).encode())
        return tmp_path / name

    return save


def compared(*arguments):
    return json.loads(invoke("compare", *arguments, "--json").stdout)


@pytest.mark.parametrize("change", [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n"])
def test_line_aligned_files(save, change):
    result = scores(save(change(CANDIDATES), "test.candidate"), save(GOLD, "test.gold"))
    # 7 words are shared of 9 and 8, though only 4 of them in one order; then 2 of 4 and 4.
    assert (result["rouge1"], result["rougeLsum"]) == pytest.approx([(1400 / 17 + 50) / 2] * 2, abs=1e-4)
    assert (result["rougeL"], result["articles"]) == pytest.approx(((800 / 17 + 50) / 2, 2), abs=1e-4)


def test_a_line_may_open_with_a_bracket_or_be_empty(save):
    result = scores(save("[Video] It closed.\n\nc\n", "a.hypo"), save("video it closed\nb\nc\n", "a.gold"))
    assert (result["rouge1"], result["blank_rate"]) == pytest.approx((200 / 3, 100 / 3), abs=1e-4)


def test_lines_that_do_not_align_are_refused(save):
    with pytest.raises(UserError, match=r"test.gold holds 3 texts, and .*test.hypo 2"):
        scores(save(CANDIDATES, "test.hypo"), save(GOLD + "more\n", "test.gold"))
    with pytest.raises(UserError, match="name the file of references"):
        scores(save(CANDIDATES, "test.hypo"))


def test_records_are_joined_by_id(save):
    corpus = save([{"id": n, "document": f"a b w{n}", "summary": f"w{n}"} for n in range(3)], "test.jsonl")
    result = scores(save([{"id": "2", "prediction": "w2"}, {"id": "0", "prediction": "w0"}]), corpus)
    assert (result["rouge1"], result["support"], result["articles"]) == (100, 100, 2)
    with pytest.raises(UserError, match="lacks the id '7'"):
        scores(save([{"id": 7, "prediction": "a"}]), corpus)


def test_a_document_gives_support_and_needs_no_reference(save, tmp_path):
    record = {"prediction": "The mayor shut the school.", "document": "The mayor shut the bridge. The school is open."}
    result = scores(save([record]), "--per-article", tmp_path / "each")
    assert (result["support"], result["splice_rate"], "rouge1" in result) == (75, 100, False)
    assert json.loads((tmp_path / "each").read_text())["support"] == 75
    table = invoke("score", save(record["prediction"], "a"), "--documents", save(record["document"], "b")).stdout
    assert table.splitlines()[1].split() == ["support", "75.00", "75.00", "to", "75.00"]


def test_the_best_reference_counts(save):
    record = {"prediction": "The school is shut.", "references": ["A school has closed.", "The school is shut."]}
    result = scores(save([record]))
    assert [result[name] for name in ROUGE] == [100] * 4
    assert "|refs:best|" in result["signature"]
    assert "refs" not in scores(save([record | {"references": ["The school is shut."]}]))["signature"]
    other = record | {"prediction": "A school has opened.", "references": record["references"][::-1]}
    result = compared(save([record], "a"), save([other], "b"))
    assert (result["rouge1"]["difference"], "|refs:best|" in result["signature"]) == (25, True)


def test_each_kind_of_rouge_has_its_own_best_reference(save):
    result = scores(save([{"prediction": "a b c d", "references": ["d c b a", "a b"]}]))
    assert (result["rouge1"], result["rouge2"], result["rouge2_recall"]) == (100, 50, 100)
    assert result["reference_length"] == 3


def test_scitldr_scores_as_with_rouge_score(real_data, save):
    with gzip.open(real_data / "scitldr/test.jsonl.gz") as file:
        records = [{"prediction": r["source"][0], "references": r["target"]} for r in map(json.loads, file)]
    ours, stock = score_file(save(records), "en").scores.articles, RougeScorer(ROUGE, use_stemmer=True)
    # Five of these sentences are wrapped over several lines, which rouge-score would take for several sentences.
    theirs = [stock.score_multi(record["references"], record["prediction"].replace("\n", " ")) for record in records]
    # rouge-score takes a letter outside ASCII for a space, and one record has a Greek one.
    plain = np.array([not any(c.isalnum() and not c.isascii() for c in lines([record])) for record in records])
    assert (len(records), plain.sum()) == (618, 617)
    # For rougeLsum it takes a line for a sentence, so the two agree where no line holds a second one.
    single = np.array([not re.search(r"[.!?]\W* \w", "\n".join([r["prediction"], *r["references"]])) for r in records])
    assert single.sum() > 500
    for name in ROUGE:
        same = plain & single if name == "rougeLsum" else plain
        for key, part in ((name, "fmeasure"), (f"{name}_precision", "precision"), (f"{name}_recall", "recall")):
            expected = np.array([100 * getattr(score[name], part) for score in theirs])
            np.testing.assert_allclose(ours[key][same], expected[same])


@pytest.mark.parametrize("options", [[], ["--tokenize"]])
@pytest.mark.parametrize(
    ("prediction", "reference", "expected"),
    [
        ("市政府周一关闭了老桥。", "市政府周二关闭了老桥。", 90),
        ("市 政府 关闭", "市政府关闭", 100),
        ("iPhone 15发布", "iPad 15发布", 75),
        ("コーヒーをのむ", "コーヒーをかう", 500 / 7),
        ("ฉันกินปลา", "ฉันกินนก", 800 / 13),  # a mark stays with its letter: 4 of 7 and 6
        ("ກາມາ", "ກາລາ", 75),
        ("ကခဂဃ", "ကခဂင", 75),
        ("កខគឃ", "កខគង", 75),
        ("학교 문을 닫다", "학교 문을 열다", 200 / 3),  # Korean has spaces
    ],
    ids=["zh", "segmented", "mixed", "ja", "th", "lo", "my", "km", "ko"],
)
def test_scripts_without_spaces_go_by_characters(save, prediction, reference, expected, options):
    result = scores(save([{"prediction": prediction, "reference": reference}]), *options)
    assert result["rouge1"] == pytest.approx(expected, abs=1e-4)


def test_compare_takes_the_shared_ids_on_request(save):
    a = save([{"id": n, "prediction": f"a w{n}", "reference": f"a w{n}"} for n in range(5)], "a")
    b = save([{"id": n, "prediction": "a z", "reference": f"a w{n}"} for n in (9, 4, 3, 2)], "b")
    with pytest.raises(UserError, match=r"5 and 4 records, of whose ids 3 stand in both\. Pass --shared"):
        compared(a, b)
    result = compared(a, b, "--shared")
    assert (result["articles"], result["rouge1"]["difference"], result["rouge1"]["p_value"]) == (3, 50, 2 / 8)
    assert "|n:3|" in result["signature"]
    with pytest.raises(UserError, match="--shared needs an id"):
        compared(a, save([{"prediction": "a", "reference": "a"}], "b"), "--shared")


def test_a_file_scores_the_same_in_the_pipeline(save):
    prediction, reference = "Dogs bark. Cats sleep.\nIt rains. Birds fly.", "Birds fly. Cats sleep. Dogs run."
    article = {"id": "a", "summary": tokenize(reference, "en"), "document": ""}
    path = save([{"id": "a", "prediction": prediction, "reference": reference}])
    (words,) = predictions({"kind": "file", "path": str(path)}, [article])
    in_pipeline = measure_all([Example("a", words, article["summary"])], "en").means()
    # 5 of the 8 and 6 words stand in order within some pair of sentences.
    assert [scores(path)["rougeLsum"], in_pipeline["rougeLsum"]] == pytest.approx([1000 / 14] * 2, abs=1e-4)


def test_compare_tests_support(save):
    documents = save("a b c\n" * 4, "test.source")
    result = compared(save("a b c\n" * 4, "a"), save("a b x\n" * 4, "b"), "--documents", documents)
    assert (result["support"]["difference"], result["support"]["p_value"], "rouge1" in result) == (50, 2 / 16, False)


LONG = " ".join(f"w{n % 5_000}" for n in range(100_000))


def test_a_long_text_is_scored_in_little_memory():
    measure_all([Example("", "words", "words")], "en")  # imports the stemmer
    tracemalloc.start()
    found = measure_all([Example("", "w1 w2 w3 x", LONG)], "en").articles
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found["rougeL_precision"], found["rougeLsum_recall"]) == pytest.approx((75, 0.003))
    assert peak < 100e6


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"prediction": LONG, "reference": LONG}, "100,000 words and a reference of 100,000 are too long"),
        ({"prediction": f"{LONG} more", "document": "a"}, "a summary of 100,001 words is too long"),
    ],
    ids=["both", "one"],
)
def test_texts_past_the_limits_are_refused(save, record, message):
    with pytest.raises(UserError, match=f"predictions.jsonl, record 1: .*{message}"):
        scores(save([record]))


def test_per_article_scores_never_replace_a_pipe(save, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="name a plain file"):
        scores(save([{"prediction": "a", "reference": "a"}]), "--per-article", tmp_path / "pipe")


def test_auc_agrees_with_scipy():
    faithful, unfaithful = np.random.default_rng(0).integers([[7], [5]], size=(2, 40))
    assert benchmark.auc(faithful, unfaithful) == pytest.approx(stats.mannwhitneyu(faithful, unfaithful)[0] / 40**2)


def test_the_benchmark_prints_a_row_for_each_set(save, tmp_path, capsys):
    judged = [("a b c", 1), ("a b x", 1), ("a b y", 0), ("x y z", 0)]
    save([{"document": "a b c", "prediction": text, "label": label} for text, label in judged], "toy.jsonl")
    benchmark.main([str(tmp_path), "--no-entailment"])
    heading, _, row = (line.split(" | ") for line in capsys.readouterr().out.splitlines())
    assert (row[0], row[heading.index("support |")][:5]) == ("| toy", "0.875")  # three pairs of four, and a tie
