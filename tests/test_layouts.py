"""Published corpora, in the layouts that they come in. The texts are invented."""

import gzip
import hashlib
import io
import json
import zipfile
from pathlib import Path
from statistics import mean

import pyarrow
import pytest
import yaml

from copysum.corpus.build import build_corpus
from copysum.corpus.fields import UnclearColumns
from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.errors import UserError
from copysum.storage.files import read_json, read_jsonl
from copysum.text.repairs import repair
from tests.test_readers import as_csv, as_jsonl, as_parquet, as_xlsx, as_zip, save

CORPORA = yaml.safe_load((Path(__file__).parents[1] / "params.yaml").read_bytes())["corpora"]
TEXT, ONE, TWO = "The bridge closed. Repairs start soon.", "The bridge is shut.", "Repairs follow."
PAIR = {"text": TEXT, "summary": ONE}


@pytest.fixture
def read(tmp_path):
    """Saves the files and reads their folder: each record with its `split`. `read.said` holds the counts."""

    def read(files, **settings):
        for name, content in files.items():
            save(tmp_path / "corpus", name, as_jsonl(content) if isinstance(content, list) else content)
        read.tally = Tally()
        found = list(read_corpus(CorpusSettings(**settings), tmp_path / "corpus", tmp_path, read.tally))
        read.said = "\n".join(read.tally.lines())
        return [record | {"split": split} for split, record in found]

    return read


def as_arrow(records):
    data, table = io.BytesIO(), pyarrow.Table.from_pylist(records)
    with pyarrow.ipc.new_stream(data, table.schema) as stream:
        stream.write_table(table)
    return data.getvalue()


def every_format(record):
    rows = [list(record), [str(value) for value in record.values()]]
    return {
        "a.jsonl": [record],
        "b.json": json.dumps(record, indent=1),
        "c.parquet": as_parquet([record]),
        "d.arrow": as_arrow([record]),
        "e.csv": as_csv(rows),
        "f.xlsx": as_xlsx(sheet=rows),
    }


@pytest.mark.parametrize(
    "summaries",
    [
        {"target": [ONE, f"{TWO} "], "paper_id": "p"},  # SciTLDR
        {"summary1": ONE, "topic1": "x", "summary2": TWO, "summary3": ""},  # DialogSum
        {"Summary 2": TWO, "Summary": ONE},
        {"summaries": [ONE, TWO]},
        {"references": [ONE, TWO]},
    ],
)
def test_alternative_summaries_are_references(read, summaries):
    records = read(every_format({"source": TEXT} | summaries))
    assert [(record["summary"], record["references"]) for record in records] == [(ONE, [ONE, TWO])] * 6
    assert "read as alternatives: 6" in read.said


def test_a_key_decides_what_a_list_holds_and_a_default_is_told(read):
    files = every_format({"document": ["It closed.", 'It\'s "old".'], "summary": [ONE, TWO]})
    expected = ('It closed.\nIt\'s "old".', f"{ONE}\n{TWO}", None)
    assert [(r["document"], r["summary"], r.get("references")) for r in read(files)] == [expected] * 6
    assert "read as sentences: 6" in read.said and "lists: alternatives" in read.said
    assert [record["references"] for record in read(files, lists="alternatives")] == [[ONE, TWO]] * 6
    assert "Lists" not in read.said


@pytest.mark.parametrize(
    ("cell", "text"),
    [("['A b.'\n 'C d.']", "A b.\nC d."), ('["A \\ud83d\\ude00.", "C d."]', "A 😀.\nC d."), ("['A'] b", "['A'] b")],
)
def test_a_list_that_was_printed_into_a_cell(read, cell, text):
    assert read({"a.csv": as_csv([["text", "summary"], [cell, "s"]])})[0]["document"] == text


def test_numbered_summaries_in_only_some_records(read):
    records = read({"a.jsonl": [PAIR, {"text": "x", "summary1": ONE, "summary2": TWO}, PAIR]})
    assert [(r["summary"], r.get("references")) for r in records] == [(ONE, None), (ONE, [ONE, TWO]), (ONE, None)]
    named = read({"a.jsonl": [PAIR | {"summary2": TWO}]}, columns={"summary": "summary"})
    assert "references" not in named[0]


def test_what_convert_prints_reads_the_same_again(read):
    record = {"id": "a", "document": TEXT, "summary": ONE, "references": [ONE, TWO]}
    assert read({"a.jsonl": [record]}) == [record | {"split": None}]


def test_arxiv_is_json_lines_in_txt_files(read):
    record = {"article_id": "a", "article_text": ["we measure .", "it rises ."], "sections": [["x"]]}
    record["abstract_text"] = ["<S> loads rise . </S>", "<S> in winter . </S>"]
    found = read({"train.txt": [record], "val.txt": [record], "vocab": "the 9\n"})
    assert [(r["split"], r["document"], r["summary"]) for r in found] == [
        (split, "we measure .\nit rises .", "loads rise .\nin winter .") for split in ("train", "validation")
    ]


@pytest.mark.parametrize("marked", ["<s> a . </s> <s> b . </s>", "<T>a .</T><T>b .</T>", "a .<n>b .", "a . <Q> b ."])
def test_sentence_tags_are_breaks_in_every_format(read, marked):
    files = every_format({"text": "Use List<T> here.", "summary": marked})
    files |= {"g.src": "Use List<T> here.", "g.tgt": marked}
    assert [(r["document"], r["summary"]) for r in read(files)] == [("Use List<T> here.", "a .\nb .")] * 7


@pytest.mark.parametrize("name", ["train.src", "train.src.cleaned", "train.txt.src.tokenized"])
def test_multinews(read, name):
    source = "Shut NEWLINE_CHAR NEWLINE_CHAR It closed. ||||| It was old. story_separator_special_tag Yes. |||||\n"
    (record,) = read({name: source, name.partition("src")[0] + "tgt": f"– {ONE}\n"})
    assert (record["document"], record["summary"]) == ("Shut\nIt closed.\nIt was old.\nYes.", f"– {ONE}")


@pytest.mark.parametrize(
    "names",
    [("us_train_x.jsonl", "us_test_x.jsonl", "ca_test_x.jsonl"), ("train/a.jsonl", "test/a.jsonl", "ca_test/a.jsonl")],
)
def test_two_test_sets_are_not_pooled_unless_asked(read, names):
    files = {name: [PAIR | {"id": name}] for name in names}
    with pytest.raises(UserError, match=f"2 test sets: {names[2]}, {names[1]}.*split_files.test"):
        read(files)
    for pattern, expected in [(names[2], [names[2]]), ("*test*", [names[2], names[1]])]:
        assert [r["id"] for r in read(files, split_files={"test": pattern}) if r["split"] == "test"] == expected


def test_a_list_of_no_split_is_named(read, capsys):
    assert len(read({"a.json": json.dumps({"train": [PAIR], "test": [PAIR], "ca_test": [PAIR]})})) == 2
    assert "belong to no split: ca_test" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["dog-training.csv", "politics.csv"], [None, None]),
        (["dev-tools/a.csv", "sport/a.csv", "test-cricket/a.csv"], [None] * 3),
        (["contest.csv", "trains.csv"], [None, None]),
        (["news_test.csv", "news_train.csv"], ["test", "train"]),
        (["test-00000-of-00002.csv", "test-00001-of-00002.csv", "train.csv"], ["test", "test", "train"]),
    ],
)
def test_an_everyday_word_in_a_name_is_no_split(read, names, splits):
    assert [record["split"] for record in read(dict.fromkeys(names, "text,summary\na,b\n"))] == splits


@pytest.mark.parametrize(
    "address",
    ["example.com/a?id", "https://example.org/x?ref", "example.com?ref", "ann@example.org?subject", "a.de/no.-one"],
)
def test_repair_leaves_addresses_alone(address):
    assert repair(f"J?ger saw {address} today") == f"Jger saw {address} today"


def test_save_to_disk(read):
    files = {"dataset_dict.json": '{"splits": ["train", "test"]}'}
    for split in ("train", "test"):
        files |= {f"{split}/state.json": '{"_data_files": []}', f"{split}/dataset_info.json": "{}"}
        files[f"{split}/data-00000-of-00001.arrow"] = as_arrow([PAIR | {"id": split}])
    assert read(files) == [{"id": s, "document": TEXT, "summary": ONE, "split": s} for s in ("test", "train")]


def test_chats(read):
    turns = [("system", "Summarize."), ("user", TEXT), ("assistant", ONE)]
    chat = {"messages": [{"role": role, "content": text} for role, text in turns]}
    parts = {"messages": [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in turns]}
    shared = {"conversations": [{"from": "human", "value": TEXT}, {"from": "gpt", "value": ONE}]}
    files = {"a.jsonl": [chat, parts], "b.json": json.dumps(shared), "c.parquet": as_parquet([chat])}
    assert [(record["document"], record["summary"]) for record in read(files)] == [(TEXT, ONE)] * 4
    with pytest.raises(UserError, match="line 1: the document could be in several turns"):
        read({"a.jsonl": [{"messages": chat["messages"] * 2}]})


def test_raw_xsum_is_an_unknown_format(read):
    with pytest.raises(UserError, match="its format is unknown"):
        read({f"data/{n}.summary": "[SN]TITLE[SN]\nShut\n" for n in (1, 2)})


@pytest.mark.parametrize("other", ["dev.jsonl", "all.jsonl"])
def test_a_folder_without_a_training_file_lists_its_files(tmp_path, other):
    for name in (other, "test.jsonl"):
        save(tmp_path / "mine", name, as_jsonl([PAIR]))
    with pytest.raises(UserError, match=f"no training file was found among .*{other}, .*test.jsonl"):
        build_corpus("local", CorpusSettings(), tmp_path / "mine", tmp_path, tmp_path / "out")


def test_what_dvc_cannot_watch_is_refused(tmp_path):
    def build(path):
        build_corpus("local", CorpusSettings(), tmp_path / path, tmp_path, tmp_path / "out", watched=True)
        return read_json(tmp_path / "out/info.json")["train"]

    for side in ("src", "tgt"):
        save(tmp_path, f"aligned/news.{side}", "a\nb\nc\n")
    for half in ("aligned/news.src", "aligned/news.tgt"):
        with pytest.raises(UserError, match="Name a folder that holds both"):
            build(half)
    assert build("aligned") == 1


@pytest.mark.parametrize("depth", [101, 400, 950, 5000])
def test_deep_nesting_gets_one_line(read, depth):
    with pytest.raises(UserError, match=r"line 2: not valid JSON: it is nested too deeply$"):
        read({"a.jsonl": as_jsonl([PAIR]) + '{"summary": "s", "text": ' + "[" * depth + "]" * depth + "}"})


def test_the_columns_are_kept_for_the_caller_and_told_once(read, capsys):
    read({f"{n}.csv": "uid;Texte;Résumé\n1;a;b\n" for n in range(3)})
    assert read.tally.columns == {"document": "Texte", "summary": "Résumé", "id": "uid"}
    assert capsys.readouterr().err.count("documents from 'Texte', summaries from 'Résumé'") == 1
    with pytest.raises(UnclearColumns, match=r"among 'corps', 'chapeau'. Name it with --document"):
        read({"0.csv": "corps;chapeau\na;b\n"})


def test_scitldr_has_the_stated_checksums_and_three_references_of_21_words(tmp_path, real_data):
    settings = CorpusSettings(**CORPORA["scitldr"])
    for download in settings.downloads():
        data = gzip.decompress((real_data / "scitldr" / f"{download.name}.gz").read_bytes())
        assert hashlib.sha256(data).hexdigest() == download.sha256
        save(download.path(tmp_path).parent, download.name, data)
    build_corpus("scitldr", settings, None, tmp_path, tmp_path / "out", keep_overlap=True)
    assert [read_json(tmp_path / "out/info.json")[split] for split in settings.files] == [1992, 619, 618]
    references = [record.get("references", [record["summary"]]) for record in read_jsonl(tmp_path / "out/test.jsonl")]
    published = [json.loads(line)["target"] for line in data.splitlines()]
    assert [[text.split() for text in r] for r in references] == [[text.split() for text in r] for r in published]
    assert mean(map(len, references)) == pytest.approx(3, abs=0.3)
    assert mean(len(text.split()) for texts in references for text in texts) == pytest.approx(21, abs=1)


@pytest.mark.parametrize(("limit", "parts"), [(4, 1), (5, 2)])
def test_a_part_is_fetched_only_while_pairs_are_missing(tmp_path, monkeypatch, capsys, limit, parts):
    fetched = []

    def fetch(download, folder):
        fetched.append(download.name)
        return save(
            folder, "a.jsonl", as_jsonl([{"document": f"{download.name} {n}", "summary": "s"} for n in range(4)])
        )

    monkeypatch.setattr("copysum.corpus.pairs.fetch", fetch)
    build_corpus("dewiki", CorpusSettings(**CORPORA["dewiki"] | {"limit": limit}), None, tmp_path, tmp_path / "out")
    assert [name.partition(".")[0][-9:] for name in fetched] == ["articles1", "articles2"][:parts]
    assert capsys.readouterr().err == f"Pairs of dewiki: {limit - 2} train, 1 validation, 1 test\n"


@pytest.mark.parametrize(
    ("document", "summary", "name"),
    [
        ("articles/001.txt", "summaries/001.txt", "001.txt"),
        (
            "BBC News Summary/News Articles/tech/001.txt",
            "BBC News Summary/Summaries/tech/001.txt",
            "tech/001.txt",
        ),
        ("tech/Texts/001.md", "tech/Abstracts/001.TXT", "001.md"),
        ("abstracts/doc_001.txt", "gold-summaries/001_summary.txt", "doc_001.txt"),
    ],
)
def test_parallel_folders_are_paired_by_name(read, capsys, document, summary, name):
    files = {document: TEXT, summary: ONE, document.replace("001", "002"): "Alone.", summary.replace("001", "003"): TWO}
    assert read(files | {"README.md": "About"}) == [{"id": name, "document": TEXT, "summary": ONE, "split": None}]
    assert "Left out, no summary: 1" in read.said
    assert summary.replace("001", "003") in capsys.readouterr().err


@pytest.mark.parametrize("form", ["{split}/{side}/{name}", "{side}/{split}/{name}"])
def test_parallel_folders_take_their_split_from_a_folder_and_not_from_a_title(read, form):
    names = {"train": "test-cricket.txt", "val": "a.txt", "test": "dog-training.txt"}
    sides = ("ects", "gt_summaries")
    found = read(
        {form.format(split=split, side=side, name=name): split for split, name in names.items() for side in sides}
    )
    assert {r["document"]: r["split"] for r in found} == {"train": "train", "val": "validation", "test": "test"}


def test_a_file_for_each_split_in_parallel_folders_is_line_aligned(read):
    found = read({"source/train.txt": "A b.\nC d.\n", "target/train.txt": "a\nc\n"})
    assert [(r["id"], r["document"], r["summary"]) for r in found] == [
        ("train-1", "A b.", "a"),
        ("train-2", "C d.", "c"),
    ]


@pytest.mark.parametrize("form", ["{}/{}.txt", "{}_{}.txt"])
def test_a_file_for_each_article_beside_one_for_its_summary(read, form):
    texts = {"article": f"{ONE}\n{TWO}", "summary": f"{TWO}\n{ONE}"}
    found = read({form.format(number, side): text for number in range(3) for side, text in texts.items()})
    assert [(record["document"], record["summary"]) for record in found] == [tuple(texts.values())] * 3


def test_a_first_record_without_a_summary_is_left_out_as_any_other(read):
    assert [record["id"] for record in read({"a.jsonl": [{"text": TEXT}, PAIR, {"text": TEXT, "title": "x"}]})] == ["2"]
    assert "no summary: 2" in read.said


def test_two_folders_that_could_hold_the_summaries_are_named(read):
    with pytest.raises(UserError, match="articles with long_summaries or articles with short_summaries"):
        read({f"{folder}/1.txt": TEXT for folder in ("articles", "long_summaries", "short_summaries")})


def test_a_linked_folder_is_read_once_and_a_loop_ends(read, tmp_path):
    save(tmp_path, "elsewhere/b.jsonl", as_jsonl([PAIR | {"id": "b"}]))
    (tmp_path / "corpus").mkdir()
    links = {"corpus/one": "elsewhere", "corpus/two": "elsewhere", "elsewhere/back": "corpus", "corpus/up": "."}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert [record["id"] for record in read({"a.jsonl": [PAIR | {"id": "a"}]})] == ["a", "b"]


@pytest.mark.parametrize(
    ("key", "speaker", "text"),
    [("dialogue", "speaker", "text"), ("messages", "role", "content"), ("transcript", "Name", "Utterance")],
)
def test_a_list_of_turns_gives_a_line_for_each(read, key, speaker, text):
    turns = [{speaker: "Ann", text: "Is it\nshut?"}, {speaker: "Bob", text: "Yes."}]
    found = read(every_format({key: turns, "summary": ONE}))
    assert [(r["document"], r["summary"]) for r in found] == [("Ann: Is it shut?\nBob: Yes.", ONE)] * 6


@pytest.mark.parametrize(
    ("record", "columns"),
    [
        ({"article": {"text": TEXT, "author": {"id": 3}}, "labels": {"summary": ONE}}, {}),
        ({"article": {"text": TEXT, "title": "x"}, "summary": {"text": ONE}}, {}),
        ({"a": {"b": TEXT}, "c": [{"d": TWO}, {"d": ONE}], "title": "x"}, {"document": "a.b", "summary": "c.1.d"}),
    ],
)
def test_nested_keys(read, record, columns):
    files = {"a.jsonl": [record] * 2, "b.json": json.dumps(record), "c.parquet": as_parquet([record])}
    found = [(r["id"], r["document"], r["summary"]) for r in read(files, columns=columns)]
    assert found == [(name, TEXT, ONE) for name in ("a.jsonl:1", "a.jsonl:2", "b.json:1", "c.parquet:1")]


@pytest.mark.parametrize("name", ["a.csv", "b.tsv", "c.xlsx"])
def test_a_table_without_a_header_is_named_and_read_by_numbers(read, name):
    rows = [[TEXT, ONE], ["Work starts, at last.", "Summary"], ["It opens.", TWO]]
    files = {name: as_xlsx(sheet=rows) if name == "c.xlsx" else as_csv(rows, "," if name == "a.csv" else "\t")}
    with pytest.raises(UserError, match=r"has no header.*--document 0 --summary 1"):
        read(files)
    assert [[r["document"], r["summary"]] for r in read(files, columns={"document": 0, "summary": 1})] == rows


@pytest.mark.parametrize(
    "rows",
    [
        [['"It shut.', "a"], ["It opened.", "b"]],
        [['"It shut.', "a"], ["It opened.", "b"], ['A nail of 5"', "c"]],
        [["It shut.", '"a'], ["It opened.", 'b"']],
        [['"It shut.', 'a"'], ['"Go," he said.', "b"]],
    ],
)
def test_a_stray_quote_in_a_tsv_merges_no_rows(read, rows):
    found = read({"a.tsv": "".join("\t".join(row) + "\n" for row in [["text", "summary"], *rows])})
    assert [[record["document"], record["summary"]] for record in found] == rows


@pytest.mark.parametrize("missing", ["NULL", "NA", "nan", "N/A", " None", "\\N"])
def test_a_word_for_a_missing_value_is_no_summary(read, missing):
    kept = {"id": "NA", "text": TEXT, "summary": "NA beats SA"}
    assert read(every_format({"text": TEXT, "summary": missing}) | {"z.jsonl": [kept]})[0]["id"] == "NA"
    assert "Left out, no summary: 6 (first: " in read.said


def test_a_workbook_that_names_a_billion_empty_rows_is_refused(read, monkeypatch):
    monkeypatch.setattr("copysum.corpus.source.ALWAYS_UNPACKED", 1 << 20)
    with zipfile.ZipFile(io.BytesIO(as_xlsx(sheet=[["text", "summary"], [TEXT, ONE]]))) as book:
        members = {name: book.read(name).replace(b'<row r="2"', b'<row r="2000000000"') for name in book.namelist()}
    with pytest.raises(UserError, match="unpacks to over 200 times its size"):
        read({"a.xlsx": as_zip(members)})
