import unicodedata
from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from copysum.corpus.build import build_corpus, tokenize_corpus
from copysum.corpus.settings import CorpusSettings, DatasetSettings, EvaluateSettings, SplitSettings
from copysum.corpus.splits import SPLITS, copy_key, draw_splits
from copysum.corpus.subsets import choose, write_evalset, write_subset
from copysum.errors import UserError
from copysum.storage.files import read_json, read_jsonl, write_jsonl, write_text
from copysum.text.words import tokenize

DRAWN = ["validation", "test"]


def pairs(numbers, document="Text {}, isn't it? It is.", summary="Ann's text ."):
    return [{"id": str(n), "document": document.format(n), "summary": summary} for n in numbers]


def build(folder, files, keep_overlap=False, **settings):
    for name, records in files.items():
        write_jsonl(folder / "mine" / f"{name}.jsonl", records)
    build_corpus(
        "local", CorpusSettings(**settings), folder / "mine", folder, folder / "corpus", keep_overlap=keep_overlap
    )
    tokenize_corpus(folder / "corpus", folder / "tokenized")
    return {split: list(read_jsonl(folder / "tokenized" / f"{split}.jsonl")) for split in SPLITS}


def test_a_corpus_without_splits_is_split_by_seed():
    first, again, other = (draw_splits(range(100), DRAWN, SplitSettings(seed=seed)) for seed in (1, 1, 2))
    assert Counter(first) == Counter(other) == {"train": 80, "validation": 10, "test": 10}
    assert first == again != other
    assert draw_splits(range(99, -1, -1), DRAWN, SplitSettings()) == first[::-1]


@given(st.lists(st.integers(0, 12), min_size=3), st.integers(0, 99))
def test_duplicates_never_straddle_splits_and_no_split_is_empty(keys, seed):
    assume(len(set(keys)) >= 3)
    drawn = draw_splits(keys, DRAWN, SplitSettings(seed=seed))
    assert len(set(zip(keys, drawn, strict=True))) == len(set(keys))
    assert set(drawn) == set(SPLITS)


def test_case_spacing_and_punctuation_make_no_new_document():
    assert copy_key("The Bär, again.") == copy_key("the BÄR , again") != copy_key("The Bar, again.")


@pytest.mark.parametrize(
    ("files", "sizes"),
    [
        ({"all": pairs(range(20))}, [16, 2, 2]),
        ({"test": pairs(range(20))}, [16, 2, 2]),
        ({"train": pairs(range(20)), "test": pairs(range(20, 25))}, [18, 2, 5]),
        ({"train": pairs(range(20)), "dev": pairs(range(20, 25))}, [18, 5, 2]),
    ],
)
def test_missing_splits_are_drawn(tmp_path, files, sizes):
    corpus = build(tmp_path, files)
    info = read_json(tmp_path / "tokenized" / "info.json")
    assert [len(corpus[split]) for split in SPLITS] == [info[split] for split in SPLITS] == sizes
    assert len({record["id"] for records in corpus.values() for record in records}) == sum(sizes)
    assert len(list((tmp_path / "corpus").iterdir())) == 4


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"all": pairs([1])}, "needs 3 different documents, and has 1"),
        ({"all": pairs([1] * 50)}, "needs 3 different documents, and has 1"),
        ({"all": pairs(range(9), summary=" ")}, "holds no pair of a document and a summary; no summary: 9"),
        ({"train": pairs([0], summary=""), "dev": pairs([1]), "test": pairs([2])}, "none to train on; no summary: 1"),
    ],
)
def test_an_unusable_corpus_leaves_nothing(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        build(tmp_path, files)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


HELD_OUT = 'Zoë\'s café - it is "shut" (first floor).'
COPIES = [
    HELD_OUT,
    HELD_OUT.upper(),
    "Zoë’s café – it is “shut” (ﬁrst floor).",
    unicodedata.normalize("NFD", "Zoë´s\u00a0 café—it is «shut»\n(first floor) ."),
]


@pytest.mark.parametrize("split", ["dev", "test"])
def test_copies_of_a_held_out_document_are_removed_from_training(tmp_path, capsys, split):
    files = {"train": pairs([0]) + [pairs([n], text)[0] for n, text in enumerate(COPIES, 1)]}
    files |= {"dev": pairs([8]), "test": pairs([9])} | {split: pairs([7], HELD_OUT)}
    assert [record["id"] for record in build(tmp_path, files)["train"]] == ["0"]
    assert "removed, as their document is also in validation or test: 4\n" in capsys.readouterr().err
    assert read_json(tmp_path / "corpus/info.json")["removed_from_train"] == 4
    assert len(build(tmp_path, files, keep_overlap=True)["train"]) == 5
    assert "kept, though their document is also in validation or test: 4\n" in capsys.readouterr().err


def test_splits_that_are_drawn_share_no_document_with_training(tmp_path):
    corpus = build(tmp_path, {"all": pairs(range(30), "It's no. {}.") + pairs(range(30), "It’s no. {}.")})
    numbers = {split: {record["id"].partition("#")[0] for record in corpus[split]} for split in SPLITS}
    assert numbers["train"] and not numbers["train"] & (numbers["validation"] | numbers["test"])


def test_summaries_longer_than_their_documents_are_kept_with_a_warning(tmp_path, capsys):
    assert len(build(tmp_path, {"all": pairs(range(10), "No. {}", "A much longer text.")})["train"]) == 8
    assert "Are the columns swapped?" in capsys.readouterr().err


def test_a_full_disk_leaves_the_earlier_corpus_whole(tmp_path):
    resource = pytest.importorskip("resource")
    build(tmp_path, {"all": pairs(range(10))})
    write_jsonl(tmp_path / "mine/all.jsonl", pairs(range(500)))
    before, limits = {p: p.read_bytes() for p in tmp_path.rglob("*.json*")}, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large.*corpus"):
            build(tmp_path, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_story_without_an_article_is_left_out_of_training_but_kept_in_test(tmp_path, capsys):
    for split in SPLITS:
        write_text(tmp_path / "mine" / split / f"{split}-empty.story", "\n@highlight\n\nOnly this")
        write_text(tmp_path / "mine" / split / f"{split}-whole.story", f"A {split} article.\n\n@highlight\n\nIts point")
    corpus = build(tmp_path, {})
    assert [record["id"] for record in corpus["train"]] == ["train-whole"]
    assert [record["document"] for record in corpus["test"]] == ["", "A test article ."]
    info, shown = read_json(tmp_path / "corpus" / "info.json"), capsys.readouterr().err
    assert (info["left_out"], info["also_in_train"]) == ({"no document": 2}, {"validation": 0, "test": 0})
    assert "Left out, no document: 2 (first: " in shown and str(tmp_path) not in shown
    assert "test pair with no document: 1" in shown


def test_raw_text_is_tokenized_as_a_single_text_is(tmp_path):
    record = build(tmp_path, {"all": pairs(range(10))})["test"][0]
    assert record["document"] == f"Text {record['id']} , is n't it ?\nIt is ."
    assert record["document"] == tokenize(pairs([record["id"]])[0]["document"], "en")
    assert record["summary"] == "Ann 's text ."


def test_a_tokenized_corpus_keeps_its_words_unless_told_otherwise(tmp_path):
    files = {"all": pairs(range(10), "`` a&b '' , no {} . it is .", "a . b .\nc .")}
    record = build(tmp_path, files)["test"][0]
    assert (record["document"], record["summary"]) == (f"`` a&b '' , no {record['id']} .\nit is .", "a . b .\nc .")
    assert build(tmp_path, files, tokenized=False)["test"][0]["document"].startswith('" a & b "')


def test_workers_give_the_same_corpus(tmp_path, monkeypatch):
    files = {"all": pairs(range(700), "text {} . it is .", "a .")}
    alone = build(tmp_path, files)
    monkeypatch.setattr("copysum.corpus.build._WORTH_WORKERS", 1)
    assert build(tmp_path, files) == alone


@given(st.integers(1, 60), st.integers(1, 70), st.integers(0, 70), st.sampled_from(["sample", "head"]))
def test_subsets_are_nested(total, size, more, pick):
    assert len(choose(total, size, pick)) == min(size, total)
    assert choose(total, size, pick) <= choose(total, size + more, pick) <= choose(total, "all", pick)


def test_head_takes_the_first_and_sample_takes_from_everywhere():
    assert choose(1000, 3, "head") == {0, 1, 2}
    assert {index // 250 for index in choose(1000, 50, "sample")} == {0, 1, 2, 3}


def test_a_subset_records_its_ids_and_says_when_the_corpus_is_smaller(tmp_path, capsys):
    build(tmp_path, {"train": pairs(range(5)), "dev": pairs([5, 6]), "test": pairs([7])})
    write_subset("mini", DatasetSettings(train=3, validation=500), "head", tmp_path / "tokenized", tmp_path / "mini")
    assert read_json(tmp_path / "mini" / "ids.json") == {"train": ["0", "1", "2"], "validation": ["5", "6"]}
    about = {"corpus": "local", "language": "en", "dataset": "mini", "pick": "head"}
    assert read_json(tmp_path / "mini" / "info.json") == about | {"train": 3, "validation": 2}
    assert "asks for" not in capsys.readouterr().err
    write_subset("big", DatasetSettings(train=9, validation=1), "head", tmp_path / "tokenized", tmp_path / "big")
    assert "asks for 9 train pairs, but the corpus has only 5" in capsys.readouterr().err


def test_the_evalset_is_a_fixed_sample(tmp_path):
    build(tmp_path, {"train": pairs([0]), "dev": pairs([1]), "test": pairs(range(2, 22))})

    def info(**settings):
        write_evalset(EvaluateSettings(**{"size": "all"} | settings), tmp_path / "tokenized", tmp_path / "evalset")
        return read_json(tmp_path / "evalset" / "info.json")

    sample = info(split="test", size=5)
    assert (sample["split"], sample["articles"], sample["of"]) == ("test", 5, 20)
    assert info(split="test", size=5) == sample
    assert info(split="test")["fingerprint"] != sample["fingerprint"]
    assert (info()["split"], info()["articles"]) == ("validation", 1)


def test_the_evalset_takes_the_listed_ids(tmp_path, capsys):
    build(tmp_path, {"train": pairs([0]), "dev": pairs([1]), "test": pairs(range(2, 22))})
    listed = [record["id"] for record in read_jsonl(tmp_path / "tokenized/test.jsonl")][3:9]
    write_jsonl(tmp_path / "theirs.jsonl", [{"id": name, "prediction": "a"} for name in ["other", *listed[::-1]]])

    def ids(split, size, *methods):
        settings = EvaluateSettings(split=split, size=size, ids=str(tmp_path / "theirs.jsonl"))
        write_evalset(settings, tmp_path / "tokenized", tmp_path / "evalset", methods)
        return [record["id"] for record in read_jsonl(tmp_path / "evalset/articles.jsonl")]

    assert ids("test", "all") == listed
    assert "1 of the 7 ids" in capsys.readouterr().err
    assert len(sample := ids("test", 2)) == len(set(sample) & set(listed)) == 2
    with pytest.raises(UserError, match=r"no id of .* is in the validation split"):
        ids("validation", "all")
    write_jsonl(tmp_path / "theirs.jsonl", [{"id": "of the server", "key": listed[0], "prediction": "a"}])
    assert ids("test", "all", {"kind": "lead"}, {"path": str(tmp_path / "theirs.jsonl"), "id": "key"}) == listed[:1]


def test_raw_texts_and_references_reach_the_subsets_and_the_evalset(tmp_path):
    records = pairs(range(3), "AT&T's no. {}  shut.", ["It's shut.", "AT&T shut."])
    records[0]["summary"] = ["Only one."]
    build(tmp_path, {split: [record] for split, record in zip(SPLITS, records, strict=True)}, lists="alternatives")
    write_subset("all", DatasetSettings(train=1, validation=1), "head", tmp_path / "tokenized", tmp_path / "subset")
    write_evalset(EvaluateSettings(size="all"), tmp_path / "tokenized", tmp_path / "evalset")
    (train,), (scored,) = read_jsonl(tmp_path / "subset/train.jsonl"), read_jsonl(tmp_path / "evalset/articles.jsonl")
    assert (train["summary"], train["raw_summary"], "references" in train) == ("Only one .", "Only one.", False)
    assert (scored["raw_document"], scored["raw_summary"]) == ("AT&T's no. 1  shut.", "It's shut.")
    assert scored["references"] == [scored["summary"], tokenize("AT&T shut.", "en")]
    assert scored["summary"] == "It 's shut ."
    assert list(read_jsonl(tmp_path / "subset/validation.jsonl")) == [scored]


def test_the_evalset_counts_its_articles_that_also_stand_in_train(tmp_path):
    again = pairs([1], "TEXT {} isn't it? It is!")
    build(tmp_path, {"train": pairs([0, 1, 2]), "dev": [*pairs([2, 3]), *again], "test": pairs([4])}, keep_overlap=True)
    for split, size, expected in [("validation", "all", 2), ("validation", 1, None), ("test", "all", 0)]:
        write_evalset(EvaluateSettings(split=split, size=size), tmp_path / "tokenized", tmp_path / "evalset")
        repeated = sum(
            record["id"] in ("1#2", "2#2", "1", "2") for record in read_jsonl(tmp_path / "evalset/articles.jsonl")
        )
        assert read_json(tmp_path / "evalset/info.json")["also_in_train"] == (repeated if size == 1 else expected)
