"""`copysum summarize` on tables and folders. But for the last test, the model is one that repeats its text."""

import csv
import gzip
import io
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from copysum.cli import summarize as command
from copysum.cli.main import app
from copysum.storage.files import read_json
from tests.test_readers import as_csv, as_jsonl, as_parquet, as_xlsx, as_zip, save

RELEASED = Path(__file__).parent / "released/0.1.0"
ROWS = [["id", "text"], ["007", "Müller left, at last."], ["b", "It shut."]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
TABLES = {
    "a.csv": as_csv(ROWS),
    "french.csv": as_csv([["Mes textes"], *ROWS], ";").encode("cp1252"),
    "a.tsv.gz": gzip.compress(as_csv(ROWS, "\t").encode()),
    "a.xlsx": as_xlsx(sheet=ROWS),
    "a.parquet": as_parquet(RECORDS),
    "a.jsonl": as_jsonl(RECORDS),
    "a.json": json.dumps(RECORDS),
    "a.zip": as_zip({"a.csv": as_csv(ROWS)}),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(files, *arguments, stdin=None):
        for name, content in files.items():
            save(tmp_path, name, content)
        return CliRunner().invoke(app, ["summarize", ".", *arguments], input=stdin)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "_load", lambda model: SimpleNamespace(summarize=lambda texts: texts))
    return run


def rows(result):
    return [list(json.loads(line).values()) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gets_a_summary_for_each_row(run, name):
    result = run({name: TABLES[name]}, name)
    assert (result.exit_code, rows(result)) == (0, ROWS[1:])
    assert list(json.loads(result.stdout.splitlines()[0])) == ["id", "prediction"]


def test_named_columns_and_a_table_on_standard_input(run):
    table = "Nr;Corps\n7;Il pleut, ici.\n"
    assert rows(run({}, "--document", "corps", "--id", "nr", stdin=table)) == [["7", "Il pleut, ici."]]
    assert "among 'Nr', 'Corps'. Name it with --document" in str(run({"a.csv": table}, "a.csv").exception)


def test_a_folder_and_several_files(run):
    files = {"in/10.txt": "Ten.", "in/2.txt": "Two.", "in/deep/t.csv": "text\nOne, two.\n", "in/x.png": "x"}
    result = run(files, "in")
    assert rows(result) == [["2.txt", "Two."], ["10.txt", "Ten."], ["deep/t.csv:1", "One, two."]]
    assert "in/x.png" in result.stderr
    assert rows(run({}, "in/10.txt", "in/2.txt")) == [["in/10.txt", "Ten."], ["in/2.txt", "Two."]]


def test_one_text_and_jsonl_work_as_released(run):
    assert run({"a.txt": "a, b\nc, d"}, "a.txt").stdout == run({}, stdin="a, b\nc, d").stdout == "a, b\nc, d\n"
    record = {"id": 7, "document": "Text.", "more": [1]}
    assert json.loads(run({}, "--jsonl", stdin=json.dumps(record)).stdout) == record | {"prediction": "Text."}


def test_the_output_is_utf_8_in_any_locale(run, tmp_path):
    save(tmp_path, "a.txt", "Café.")
    assert CliRunner(charset="ascii").invoke(app, ["summarize", ".", "a.txt"]).stdout_bytes == "Café.\n".encode()


def test_a_cell_that_starts_like_a_formula_stays_text(run):
    texts = ["=SUM(A1)", "+1 for it", "-2 degrees", "@ann", "a=b", "-5", 'Say "hi",\nAnn']
    result = run({"a.jsonl": as_jsonl([{"id": text, "text": text} for text in texts])}, "a.jsonl", "--format", "csv")
    expected = [f"'{text}" for text in texts[:4]] + texts[4:]
    assert list(csv.reader(io.StringIO(result.stdout))) == [["id", "prediction"], *([text] * 2 for text in expected)]


BAD_LINES = {
    "jsonl": [b'{"text": "cut', b'{"text": ', b"oops", b'{"x": 1}', b'{"text": " "}', b'{"text": {}}', b"7"],
    "csv": [b'"open,x', b"a,b,c", b",x", b"\xff,x", b"a\0b,x"],
}
BAD_LINES["jsonl"] += [b'{"text": "\xff"}', b'{"text": ' + b"[" * 5000 + b"]" * 5000 + b"}"]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("kind", BAD_LINES)
def test_a_bad_row_is_named_and_the_others_keep_their_numbers(run, kind, place):
    header, good = ([b"text,more"], "Tür,x") if kind == "csv" else ([], '{"text": "Tür"}')
    for bad in BAD_LINES[kind]:
        lines = [bad if n == place else good.encode() for n in range(3)]
        result = run({f"a.{kind}": b"\n".join(header + lines) + b"\n"}, f"a.{kind}")
        assert rows(result) == [[str(n + 1), "Tür"] for n in range(3) if n != place], bad[:20]
        assert f"error: a.{kind}, line {len(header) + place + 1}" in result.stderr
        assert (result.exit_code, result.stderr.count("error")) == (1, 1)


def test_a_bad_file_does_not_cost_the_others(run):
    result = run({"in/a.xlsx": "no workbook", "in/b.txt": "", "in/c.txt": "Fine."}, "in")
    assert (rows(result), result.exit_code) == ([["c.txt", "Fine."]], 1)
    assert "in/a.xlsx: damaged" in result.stderr and "in/b.txt holds no text" in result.stderr


def test_nested_lists_get_one_line(run):
    result = run({}, "--jsonl", stdin="[" * 5000 + "]" * 5000)
    assert result.stderr.strip() == "error: standard input, line 1: not valid JSON: it is nested too deeply"


@pytest.mark.parametrize("flags", [[], ["--jsonl"]])
def test_the_first_summaries_come_before_the_file_is_read(run, monkeypatch, flags):
    def stop(texts):
        raise RuntimeError(len(texts))

    monkeypatch.setattr(command, "_load", lambda model: SimpleNamespace(summarize=stop))
    result = run({"a.jsonl": as_jsonl([{"document": "Text."}] * 1000) + "broken"}, "a.jsonl", *flags)
    assert (result.exception.args, result.stderr) == ((command.RECORDS_AT_A_TIME,), "")


def test_a_real_model_gives_each_row_the_summary_of_its_text(tmp_path):
    expected, model = read_json(RELEASED / "summaries.json"), "mini-bilstm-plain-1"
    table = save(tmp_path, "a.csv", as_csv([["text"], *([text] for text in expected["texts"])]))
    result = CliRunner().invoke(app, ["summarize", str(RELEASED / "models" / model), str(table)])
    assert [summary for _, summary in rows(result)] == expected["summaries"][model]
