import pytest

from copysum.errors import UserError
from copysum.settings import parse
from copysum.storage.files import write_jsonl
from copysum.systems.kinds import Method, system_class
from copysum.systems.system import Task

ARTICLES = [
    {"id": "1", "document": "It rained .\nCats chased mice .\nShops closed .", "summary": "A cat chases mice ."},
    {"id": "b", "document": "Owls hoot .\nFoxes run .", "summary": "x", "references": ["Owls nap", "Foxes run"]},
    {"id": "c", "document": "Nothing fits .", "summary": "Other words"},
    {"id": "d", "document": "", "summary": "None"},
]


def predictions(method, articles=ARTICLES):
    settings = parse(Method, method, "test").pinned()
    system = system_class(settings.kind).train(settings, Task("en"))
    return [found["prediction"] for found in system.summarize(articles, range(len(articles)))]


def from_file(path, records):
    write_jsonl(path, ({"id": name, "prediction": text} for name, text in records))
    return predictions({"kind": "file", "path": str(path)}, ARTICLES[:2])


def test_the_oracle_goes_by_stems_and_by_the_best_reference():
    assert predictions({"kind": "oracle"}) == ["Cats chased mice .", "Foxes run .", "", ""]


def test_no_article_gets_its_own_reference():
    assert predictions({"kind": "other_reference"}) == ["Other words", "None", "A cat chases mice .", "x"]
    with pytest.raises(UserError, match="at least two articles"):
        predictions({"kind": "other_reference"}, ARTICLES[:1])


def test_a_file_is_matched_by_id_and_tokenized_like_the_references(tmp_path):
    records = [("z", "Unused."), ("b", "owls hoot .\nfoxes run ."), (1, "It rained. Shops didn't open.")]
    assert from_file(tmp_path / "p.jsonl", records) == ["It rained .\nShops did n't open .", "owls hoot .\nfoxes run ."]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([("1", "a")], "no prediction for 1 of the 2 articles, such as 'b'. To score .* set evaluate.ids"),
        ([("test-1", "a")], "Its first id is 'test-1': check evaluate.split"),
        ([("1", "a"), ("b", "b"), ("1", "c")], "the id '1' has two different predictions"),
        ([(None, "a")], "line 1: has no id"),
    ],
)
def test_a_file_that_does_not_fit_the_articles_is_refused(tmp_path, records, message):
    with pytest.raises(UserError, match=message):
        from_file(tmp_path / "p.jsonl", records)


def test_a_missing_file_is_named():
    with pytest.raises(UserError, match="no file of predictions at nowhere/p"):
        predictions({"kind": "file", "path": "nowhere/p"})


@pytest.mark.parametrize(
    ("method", "ranked"),
    [
        ({"kind": "oracle"}, False),
        ({"kind": "file", "path": "bart-large-cnn-1000.jsonl.gz"}, False),
        ({"kind": "file", "path": "bart-large-cnn.jsonl", "unranked": ""}, True),
        ({"kind": "file", "path": "/cnn/mine.jsonl"}, True),
    ],
)
def test_what_is_no_fair_rival_is_not_ranked(method, ranked):
    assert (not parse(Method, method, "test").describe("cnndm")["unranked"]) == ranked


def test_a_file_may_be_a_table_or_the_output_of_a_batch(tmp_path):
    (tmp_path / "p.csv").write_text("id,prediction\nb,Owls hoot.\n1,<think>Rain?</think>It rained.\n")
    write_jsonl(tmp_path / "p.jsonl", [{"key": name, "choices": [{"text": f"On {name}"}]} for name in "b1"])
    table, batch = ({"kind": "file", "path": str(tmp_path / name)} for name in ("p.csv", "p.jsonl"))
    assert predictions(table, ARTICLES[:2]) == ["It rained .", "Owls hoot ."]
    assert predictions(batch | {"prediction": "choices.0.text", "id": "key"}, ARTICLES[:2]) == ["On 1", "On b"]
    with pytest.raises(UserError, match="Name it with the method's key `prediction`"):
        predictions(batch, ARTICLES[:2])


def test_a_file_that_counts_its_rows_from_another_number_is_refused(tmp_path):
    texts = [f"Then a{n} met b{n} at c{n} ." for n in range(8)]
    articles = [{"id": str(n + 1), "document": texts[n], "summary": "x"} for n in range(1, 6)]
    for first in (0, 1):
        write_jsonl(tmp_path / f"{first}.jsonl", ({"id": n, "prediction": text} for n, text in enumerate(texts, first)))
    assert predictions({"kind": "file", "path": str(tmp_path / "1.jsonl")}, articles) == texts[1:6]
    with pytest.raises(UserError, match=r"line 3 is summarized in .*line 2, and so it is for most"):
        predictions({"kind": "file", "path": str(tmp_path / "0.jsonl")}, articles)
