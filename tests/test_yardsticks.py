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
        ([(None, "a")], "record 1 has no `id`"),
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
