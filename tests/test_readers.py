import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import tempfile
import unicodedata
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from copysum.cli.convert import convert
from copysum.corpus.folders import list_files
from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.corpus.source import MAX_RECORD, decode
from copysum.errors import UserError
from copysum.text.repairs import repair, strip_byline

RECORDS = [
    {"id": "1", "document": '"Hello," said Müller; he left.\nThe café closed.', "summary": "Müller left.\nIt shut."},
    {"id": "2", "document": "Prices rose – by €5 (or so).", "summary": "Up"},
]
ROWS = [["id", "document", "summary"], *(list(record.values()) for record in RECORDS)]


def read_splits(path, **settings):
    return list(read_corpus(CorpusSettings(**settings), path, Path(), Tally(), watched=False))


def read(path, **settings):
    return [record for _, record in read_splits(path, **settings)]


def save(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def as_csv(rows=ROWS, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_jsonl(records=RECORDS):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_xlsx(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def as_parquet(records=RECORDS):
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), data)
    return data.getvalue()


def as_zip(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def as_tgz(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content.encode())
            archive.addfile(entry, io.BytesIO(content.encode()))
    return data.getvalue()


STORIES = {
    f"stories/{r['id']}.story": "\n\n@highlight\n\n".join(
        [r["document"].replace("\n", "\n\n"), *r["summary"].split("\n")]
    )
    for r in RECORDS
}
ALIGNED = {
    "a.txt.src": '"Hello," said Müller; he left.<n>The café closed.\nPrices rose – by €5 (or so).\n',
    "a.txt.tgt.tagged": "<t> Müller left. </t> <t> It shut. </t>\n<t> Up </t>\n\n",
}
TEXT_FILES = {
    "a.jsonl": as_jsonl(),
    "blank-lines.jsonl": "\n" + as_jsonl().replace("}\n", "}\n\n"),
    "list.json": json.dumps(RECORDS, ensure_ascii=False, indent=2),
    "pasted.jsonl": f"```json\n// pairs\n# two\n{as_jsonl()}```\n",
    "pasted.csv": f"```csv\n{as_csv()}```\n",
    "lines.json": as_jsonl(),
    "list.jsonl": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "pandas.json": json.dumps({key: {str(i): r[key] for i, r in enumerate(RECORDS)} for key in ROWS[0]}),
    "columns.json": json.dumps({key: [r[key] for r in RECORDS] for key in ROWS[0]}),
    "by-id.json": json.dumps({r["id"]: {"text": r["document"], "summary": r["summary"].split("\n")} for r in RECORDS}),
    "a.csv": as_csv(),
    "a.tsv": as_csv(delimiter="\t"),
    "excel.txt": as_csv(delimiter="\t"),
    "semicolons.csv": "sep=;\n" + as_csv(delimiter=";"),
    "title.csv": as_csv([["My summary, 2024"], [], ROWS[0], ["", "", ""], *ROWS[1:], []]),
    "names.csv": as_csv([["Title", " ID", "Article ", "HIGHLIGHTS"], *(["x", *row] for row in ROWS[1:])]),
    "padded.csv": as_csv([[*ROWS[0], ""], [*ROWS[1], ""], [*ROWS[2][:2], "Up\0\0", ""]]),
    "joined.csv": as_csv(ROWS[:2]) + as_csv([ROWS[0], ROWS[2]]),
}
WAYS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "csv module on windows": lambda text: text.replace("\n", "\r\r\n").encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}
BINARY_FILES = {
    "a.xlsx": as_xlsx(
        notes=[["Read me"]], pairs=[["A title"], [], ROWS[0], [1, *ROWS[1][1:]], [], [2.0, *ROWS[2][1:]]]
    ),
    "a.parquet": as_parquet(),
    "a.parquet.gz": gzip.compress(as_parquet()),
    "a.jsonl.gz": gzip.compress(as_jsonl().encode()),
    "unpacked.jsonl.gz": as_jsonl(),
    "a.CSV.bz2": bz2.compress(as_csv().encode()),
    "a.csv.xz": lzma.compress(as_csv().encode()),
    "a.jsonl.zst": pyarrow.compress(as_jsonl().encode(), "zstd", asbytes=True),
    "a.zip": as_zip({"a.csv": as_csv(), "README.md": "hello", "__MACOSX/._a.csv": "\0"}),
    "aligned.zip": as_zip(ALIGNED),
    "stories.tgz": as_tgz(STORIES),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_text_format_saved_in_every_way(tmp_path, way):
    for name, text in TEXT_FILES.items():
        assert read(save(tmp_path, name, WAYS[way](text))) == RECORDS, name
    for folder, files in [("stories", STORIES), ("aligned", ALIGNED)]:
        for name, text in files.items():
            save(tmp_path / folder, name, WAYS[way](text))
        assert read(tmp_path / folder) == RECORDS, folder


@pytest.mark.parametrize("name", BINARY_FILES)
def test_binary_formats_and_archives(tmp_path, name):
    assert read(save(tmp_path, name, BINARY_FILES[name])) == RECORDS


lines = st.text("ab Zä€\",;|'\\{[\t", min_size=1, max_size=12).map(str.strip).filter(bool)
cells = st.lists(lines, min_size=1, max_size=3).map("\n".join)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t|"), st.sampled_from(list(WAYS)))
def test_what_is_saved_is_read_back(pairs, delimiter, way):
    records = [{"id": f"r{i}", "document": f"x{d}", "summary": s} for i, (d, s) in enumerate(pairs)]
    table = as_csv([ROWS[0], *(record.values() for record in records)], delimiter)
    texts = {"a.csv": table, "a.jsonl": as_jsonl(records), "a.json": json.dumps(records, indent=1)}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            assert read(save(Path(folder), name, WAYS[way](text))) == records


@given(st.sampled_from([*TEXT_FILES, *BINARY_FILES]), st.floats(0, 1), st.binary(max_size=3), st.booleans())
def test_damage_gives_records_or_one_line(name, place, junk, cut):
    content = (TEXT_FILES | BINARY_FILES)[name]
    data = content.encode() if isinstance(content, str) else content
    index = int(place * len(data))
    with tempfile.TemporaryDirectory() as folder:
        try:
            records = read(save(Path(folder), name, data[:index] + junk + (b"" if cut else data[index + 1 :])))
        except UserError as error:
            assert name in str(error) and "\n" not in str(error)
        else:
            assert all(record["document"] and record["summary"] for record in records)


BROKEN = [
    ("a.jsonl", as_jsonl() + '{"document": "cut', "a.jsonl, line 3: not valid JSON"),
    ("a.jsonl", as_jsonl() + "[1]", "line 3, record 1: expected a record"),
    ("a.jsonl", as_jsonl() + '{"x": 1}', "line 3: has neither"),
    ("a.jsonl", '{"text": {"a": 1}, "summary": "s"}', "line 1: no column for the document among 'summary', 'text.a'"),
    ("a.jsonl", '{"text": [{"a": 1}], "summary": "s"}', "line 1: the document is not text"),
    ("a.jsonl", '{"text": "' + "x" * (MAX_RECORD + 1) + '", "summary": "s"}', "line 1: a record of over 5,000,000"),
    ("a.json", '[\n{"text": "' + "x" * 3 * MAX_RECORD, "line 2, record 1: a record of over 5,000,000"),
    ("a.json", json.dumps(RECORDS, indent=1)[:-2], "line 11: not valid JSON"),
    ("a.json", "[" * 100_000, "not valid JSON"),
    ("a.csv", 'text,summary\na,b\n"open,c\nd,e\n', "line 3: a quote mark is never closed"),
    ("a.csv", 'text,summary\n"' + ("x" * 999 + "\n") * 5100, "line 2: a record of over"),
    ("a.csv", "text,summary\na, b,c\n", "line 2: 3 cells where the first row has 2"),
    ("a.csv", "text,body,summary\na,b,c\n", "line 1: the document could be in 'text' and 'body'"),
    ("a.csv", "Title of mine\nlang;kurz\na;b\n", "line 2: no column for the document among 'lang', 'kurz'"),
    ("a.csv", "text,summary,split\na,b,later\n", "line 2: the split is 'later'"),
    ("a.csv", as_csv().encode("utf-16-le"), "not text in .*--encoding"),
    ("a.csv", "text,summary\n", "holds no pair"),
    ("a.csv.gz", gzip.compress(as_csv().encode())[:-9], "damaged or cut off"),
    ("a.tgz", as_tgz(STORIES)[:-9], "damaged or cut off"),
    ("a.parquet", as_parquet()[:-9], "damaged or cut off .Parquet"),
    ("a.zip", as_zip({"a.src": "x\ny\n", "a.tgt": "x\n"}), "a.src, line 2: .*a.tgt ends before this line"),
    ("a.zip", as_zip({"a.csv": as_csv(), "a.jsonl": as_jsonl()}), "one file saved twice"),
    ("a.zip", as_zip({"all.csv": as_csv(), "test.csv": as_csv()}), "no training file was found"),
    ("a.src", "x\n", "needs one source and one target"),
    ("a.xls", "x", "Save it as xlsx"),
    ("a.pkl", "x", "no corpus in a known format"),
    ("a.xml", "<rss></rss>", "not a MediaWiki dump"),
    ("a.xml", "<mediawiki>\n<page>", "line 2: broken or cut-off XML"),
    ("a.xml", '<!DOCTYPE a [<!ENTITY a "b">]><mediawiki/>', "defines XML entities"),
]


@pytest.mark.parametrize(("name", "content", "message"), BROKEN, ids=[message for *_, message in BROKEN])
def test_broken_files_name_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(save(tmp_path, name, content))


def test_a_long_json_list_is_read_across_blocks(tmp_path):
    records = [{"id": str(i), "document": "ä" * 3000, "summary": "b"} for i in range(900)]
    assert read(save(tmp_path, "a.json", json.dumps(records))) == records


def test_tsv_without_quoting(tmp_path):
    path = save(tmp_path, "a.tsv", 'text\tsummary\n"Go," he said.\tA 5" nail\n')
    assert read(path) == [{"id": "1", "document": '"Go," he said.', "summary": 'A 5" nail'}]


def test_opennmt_tags_and_brackets_from_either_file(tmp_path):
    source = save(tmp_path, "val.txt.src", "-lrb- cnn -rrb- a b .\n")
    target = save(tmp_path, "val.txt.tgt.tagged", "<t> a . </t> <t> b . </t>\n")
    expected = [("validation", {"id": "validation-1", "document": "( cnn ) a b .", "summary": "a .\nb ."})]
    assert read_splits(source) == read_splits(target) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", as_zip({"x/Train-2.csv": as_csv(ROWS[:2]), "x/dev/y.jsonl": as_jsonl(RECORDS[1:]), "z.csv": "a"})),
        ("a.xlsx", as_xlsx(Train=ROWS[:2], val=[ROWS[0], ROWS[2]])),
        ("a.json", json.dumps({"train": RECORDS[:1], "valid": RECORDS[1:]})),
        ("a.csv", as_csv([[*row, split] for row, split in zip(ROWS, ["Split", "train", "dev"], strict=True)])),
    ],
    ids=["names", "sheets", "keys", "column"],
)
def test_given_splits(tmp_path, name, content):
    assert read_splits(save(tmp_path, name, content)) == [("train", RECORDS[0]), ("validation", RECORDS[1])]


def test_an_archive_writes_nothing_outside(tmp_path):
    scratch = tmp_path / "a" / "scratch"
    scratch.mkdir(parents=True)
    members = {"../../up.csv": as_csv(), str(tmp_path / "absolute.csv"): as_csv()}
    members = {name.replace(".csv", "-train.csv"): content for name, content in members.items()}
    archives = [save(tmp_path, "a.zip", as_zip(members)), save(tmp_path, "a.tgz", as_tgz(members))]
    assert [len(list_files(archive, scratch)) for archive in archives] == [2, 2]
    assert {path for path in tmp_path.rglob("*") if path.is_file() and scratch not in path.parents} == set(archives)


def test_what_unpacks_to_a_thousand_times_its_size_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("copysum.corpus.source.ALWAYS_UNPACKED", 1 << 20)
    blank, text = "\n" * (3 << 20), "a" * 100_000
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", blank)
    files = {"a.tgz": as_tgz({"a.csv": blank}), "a.jsonl.gz": gzip.compress(blank.encode())}
    pyarrow.parquet.write_table(pyarrow.table({"text": [text] * 40, "summary": ["s"] * 40}), tmp_path / "a.parquet")
    for name, content in files.items():
        save(tmp_path, name, content)
    for codec in ("zstd", "lz4"):  # in a column that is not read, so that only the stated size shows it
        table = pyarrow.table({"text": ["a"], "summary": ["s"], "more": [blank * 2]})
        pyarrow.feather.write_feather(table, tmp_path / f"{codec}.arrow", codec)
    for name in ("a.zip", "a.parquet", "zstd.arrow", "lz4.arrow", *files):
        with pytest.raises(UserError, match=f"{name}: unpacks to over 200 times its size"):
            read(tmp_path / name)


def test_ids_become_unique(tmp_path):
    path = save(tmp_path, "a.csv", "id,text,summary\nx,a,s\nx,b,s\nx#2,c,s\n,d,s\n")
    assert [record["id"] for record in read(path)] == ["x", "x#2", "x#2#2", "row-4"]


def test_a_whole_number_is_the_same_id_with_and_without_its_point(tmp_path):
    path = save(tmp_path, "a.csv", "id,text,summary\n1.0,a,s\n1.10,b,s\nv2.0,c,s\n")
    assert [record["id"] for record in read(path)] == ["1", "1.10", "v2.0"]


def test_decode_text():
    assert {unicodedata.normalize("NFC", decode(encode("„Groß“ ist\ndie Tür"), "a")) for encode in WAYS.values()} == {
        "„Groß“ ist\ndie Tür"
    }


@pytest.mark.parametrize(
    "text", ["Café", "£5", "½ cup at 180°C ©", "It’s “so” – €5…", "• ¿Qué?", "§ 5", "ÄÖÜ äöü ß", "É"]
)
def test_a_short_text_comes_out_right(text):
    assert {decode(text.encode(name), "a") for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")} == {text}


def test_a_character_across_the_end_of_the_first_megabyte():
    for text in (start + "桥😀, " * 150_000 for start in ("", "a", "aa", "aaa")):
        assert decode(text.encode(), "a") == decode(text.encode("utf-16"), "a") == text


def test_another_encoding_can_be_named_and_a_guess_is_told(tmp_path, capsys):
    path = save(tmp_path, "a.csv", "text;summary\nШкола закрыта сегодня утром;Школа закрыта\n".encode("cp1251"))
    assert read(path, encoding="cp1251")[0]["summary"] == "Школа закрыта"
    read(save(tmp_path, "b.csv", as_csv().encode("cp1252")))
    assert capsys.readouterr().err.count("b.csv: not UTF-8, so it is read as cp1252") == 1


@pytest.mark.parametrize(
    "data",
    [
        "Мост закрыли в понедельник. Ремонт займёт целый год.".encode("cp1251"),
        "Η γέφυρα έκλεισε τη Δευτέρα για επισκευές.".encode("cp1253"),
        "市政府周一关闭了老桥。维修将需要一年的时间。".encode("gbk"),
        "L’école a été fermée à cause des dégâts. ".encode() * 20 + b"\x92",
    ],
    ids=["Russian", "Greek", "Chinese", "UTF-8 with a stray byte"],
)
def test_what_would_be_nonsense_in_windows_1252_is_refused(data):
    with pytest.raises(UserError, match=r"a: not text in UTF-8.*--encoding"):
        decode(data, "a")


@pytest.mark.parametrize("kind", ["a.{}", "{}/1.txt"])
def test_a_named_encoding_holds_for_the_summaries_too(tmp_path, kind):
    for side, text in (("source", "Школа закрыта сегодня"), ("target", "Школа закрыта")):
        save(tmp_path, kind.format(side), text.encode("cp1251"))
    assert [record["summary"] for record in read(tmp_path, encoding="cp1251")] == ["Школа закрыта"]


def test_repairs():
    assert repair("cafÃ© ok") == "café ok"
    assert (
        repair('Our nation"\ufffds "plan"?is here "?now.- U.S.-led') == 'Our nation\'s "plan" is here - now. U.S.-led'
    )
    assert strip_byline("Why the river floods Jane Roe", "It rains.") == "Why the river floods"
    assert strip_byline("Voters choose Jane Roe", "Roe won.") == "Voters choose Jane Roe"
    assert strip_byline("Heavy rain in New York", "It rains.") == "Heavy rain in New York"


def test_convert_prints_records_and_counts(tmp_path):
    app = typer.Typer()
    app.command()(convert)
    path = save(tmp_path, "a.csv", "Nr;Lang;Kurz;text\n7;Bär;Tür;x\n8;;leer;x\n")
    result = CliRunner().invoke(app, [str(path), "--document", "lang", "--summary", "Kurz", "--id", "nr"])
    assert result.stdout == '{"id": "7", "document": "Bär", "summary": "Tür"}\n'
    assert f"Left out, no document: 1 (first: {path}, line 3)" in result.stderr


def test_real_samples(real_data):
    formats = real_data / "formats"
    assert len(read(formats / "story")) == 12
    assert [split for split, _ in read_splits(formats / "source-target")] == ["test", "test"]
    with (formats / "kaggle-csv" / "train.csv").open(newline="", encoding="utf-8") as file:
        expected = [(row["id"], row["article"].split()) for row in csv.DictReader(file)]
    assert [(record["id"], record["document"].split()) for record in read(formats / "kaggle-csv")] == expected
