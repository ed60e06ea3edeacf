"""From a file to a workspace that fits it."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from copysum.advice import start as starting
from copysum.advice.choice import choose
from copysum.advice.recognising import recognise
from copysum.advice.survey import Shape
from copysum.cli.main import app
from copysum.errors import UserError
from copysum.project import workspace
from copysum.project.catalogue import with_value
from copysum.project.params import CATALOGUES, parse_params
from copysum.project.study import list_studies, plan_study
from copysum.project.upgrade import upgraded_params
from copysum.storage.files import write_jsonl, write_text
from tests.invented import NEWS, pairs, write_table
from tests.workspaces import call

ROOT = Path(__file__).parents[1]


@pytest.fixture
def init(tmp_path, monkeypatch):
    """The command, but for git, DVC and the copy of the code. It gives what was printed, and the params."""

    def create(folder, own):
        for name, text in own.items():
            write_text(folder / name, text)

    def run(corpus, *options):
        arguments = ["init", str(tmp_path / "made"), "--corpus", str(corpus), *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return " ".join(result.output.split()), parse_params(
            yaml.safe_load((tmp_path / "made/params.yaml").read_bytes())
        )

    monkeypatch.setattr(workspace, "create", create)
    return run


def test_a_french_table_goes_through_init_repro_and_summarize(tmp_path):
    write_table(tmp_path / "avis de l'été.csv", pairs(60, "fr"), ("Corps", "Chapô"), ";", "cp1252")
    new = list(pairs(3, "fr", seed=1))
    write_table(tmp_path / "suite.csv", [(n, text) for n, (text, _) in enumerate(new)], ("id", "Corps"), ";", "cp1252")
    copysum, root = [sys.executable, "-m", "copysum"], tmp_path / "étude"

    said = call(
        tmp_path, *copysum, "init", root, "--corpus", "avis de l'été.csv", "--document=Corps", "--summary=Chapô"
    )
    assert said.endswith("Then: copysum summarize models/mine-extractor-1 FILE --document Corps\n")
    assert call(root, "git", "status", "--porcelain") == ""
    call(root, "dvc", "repro")
    written = call(root, *copysum, "summarize", "models/mine-extractor-1", "../suite.csv", "--document", "Corps")
    rows = [json.loads(line) for line in written.splitlines() if line.startswith("{")]
    assert rows == [{"id": str(n), "prediction": summary} for n, (_, summary) in enumerate(new)]
    assert "avis de l'été.csv" in (root / "plots/results.md").read_text(encoding="utf-8").replace("\\", "")


def test_it_shows_what_it_found(init, tmp_path):
    rows = list(pairs(40))
    for split, part in {"train": rows[:30] + rows[:2], "dev": rows[29:35], "test": rows[35:]}.items():
        records = ({"paper_id": text[15:21], "source": [text], "target": [summary, "Other."]} for text, summary in part)
        write_jsonl(tmp_path / "papers" / f"{split}.jsonl", records)
    said, params = init(tmp_path / "papers")
    assert "Columns: document from 'source', summary from 'target', id from 'paper_id'" in said
    assert "Pairs read: 32 train, 6 validation, 5 test" in said
    assert "repeats an earlier document: 2" in said and "validation documents that also stand in train: 1" in said
    # Four sentences of 16 words and a full stop, but for the news, which has 15.
    assert "Documents: a median of 67 words" in said and "Summaries: a median of 16 words" in said
    assert "100% of a summary's words, and 100% of its word pairs" in said
    assert (params.systems, params.baselines) == (["extractor"], ["lead1", "first16", "oracle"])
    assert params.corpora["local"].columns.summary is None  # as another split may call it otherwise


@pytest.mark.parametrize(
    ("language", "summaries", "systems", "embeddings", "reason"),
    [
        ("en", "reworded", ["bart_base"], [], "reword their documents"),
        ("en", "short", ["bart_base"], [], "much shorter than a sentence"),
        ("fr", "reworded", ["extractor"], [], "it knows only English"),
        ("de", "short", [], ["plain"], "it knows only English"),
    ],
)
def test_the_kind_suits_the_summaries_and_the_language(
    init, tmp_path, language, summaries, systems, embeddings, reason
):
    said, params = init(write_table(tmp_path / "a.csv", pairs(50, language, summaries)))
    assert (params.corpora["local"].language, params.systems, params.matrix.embedding) == (
        language,
        systems,
        embeddings,
    )
    assert reason in said
    assert ("bart_base" in params.models) == ("minilm" in params.embeddings) == (language == "en")


def test_the_sizes_fit_a_laptop():
    sizes = {"train": 100_000, "validation": 5000, "test": 5000}
    news, chats = Shape([700], [50], 25, [30, 1210], 85, 45), Shape([80], [20], 10, [0], 60, 20)
    # 20 minutes are 1,200 s, and a pair takes 0.15 ms for each of its 750 words, or 22 ms for each of its 100.
    assert choose(news, sizes, "en", 16).settings["datasets.mine"] == {"train": 10_600, "validation": 500}
    assert choose(chats, sizes, "en", 16).settings["datasets.mine"] == {"train": 500, "validation": 50}
    assert choose(news, sizes, "en", 16).settings["models.extractor.source"] == 1300
    assert choose(news, sizes, "en", 16).settings["baselines"] == ["lead2", "first50", "oracle"]
    assert choose(chats, sizes, "en", 4).rung == choose(chats, sizes | {"train": 10}, "en", 16).rung == "extractor"


@pytest.mark.parametrize("language", ["en", "fr", "de", "es", "it", "nl"])
def test_only_the_languages_with_rules_are_recognised(language):
    assert recognise(text for text, _ in pairs(3, language)) == (language if language in ("en", "fr", "de") else "und")


def test_a_mixture_and_text_without_words_are_undetermined():
    assert recognise(NEWS.values()) == recognise(["12 34"]) == recognise(["桥梁关闭两周。"]) == "und"


def test_an_unknown_language_is_not_taken_for_english(init, tmp_path):
    said, params = init(write_table(tmp_path / "a.csv", pairs(50, "es", "reworded")))
    assert "Name its language with --language" in said
    assert (params.corpora["local"].language, params.systems) == ("und", ["extractor"])


def test_the_users_language_holds_and_is_doubted_aloud(init, tmp_path):
    said, params = init(write_table(tmp_path / "a.csv", pairs(20, "fr")), "--language", "no")
    assert "--language is no, but by its commonest words the text is in fr" in said
    assert params.corpora["local"].language == "no"  # and not YAML's false


def test_a_large_corpus_is_read_only_in_part(init, tmp_path, monkeypatch):
    monkeypatch.setattr(starting, "READ", 20)
    said, params = init(write_table(tmp_path / "a.csv", pairs(50)))
    assert "These counts are of the first 20 pairs of each split" in said
    assert params.corpora["local"].limit is None


@pytest.mark.parametrize(
    ("header", "count", "options", "message"),
    [
        (("Corps", "Chapô"), 9, [], "no column for the document among 'Corps', 'Chapô'"),
        (("text", "summary"), 9, ["--summary", "Teaser"], "no column 'Teaser'"),
        (("text", "summary"), 2, [], "too small to split"),
        (("text", "summary"), 9, ["--language", "French"], "'French' is not a language code"),
    ],
)
def test_a_refusal_leaves_nothing_behind(init, tmp_path, header, count, options, message):
    with pytest.raises(UserError, match=message):
        init(write_table(tmp_path / "a.csv", pairs(count), header), *options)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_the_workspace_may_not_lie_in_the_corpus(init, tmp_path):
    with pytest.raises(UserError, match="inside the corpus"):
        init(write_table(tmp_path / "a.csv", pairs(9)).parent)


def test_the_options_of_a_corpus_need_one(tmp_path):
    result = CliRunner().invoke(app, ["init", str(tmp_path / "made"), "--language", "fr"])
    assert result.exit_code == 2 and not (tmp_path / "made").exists()


def test_the_params_are_short_and_stay_so_and_studies_find_the_rest(init, tmp_path):
    init(write_table(tmp_path / "a.csv", pairs(20, "fr")))
    root, shipped = tmp_path / "made", (ROOT / "params.yaml").read_text(encoding="utf-8")
    shutil.copytree(ROOT / "studies", root / "studies")
    assert len((root / "params.yaml").read_text(encoding="utf-8").splitlines()) < 100
    assert upgraded_params(root, shipped)[1] == []
    assert list_studies(root).keys() == list_studies(ROOT).keys()
    assert ["bart_base"] in [plan.params.systems for plan in plan_study(root, "best")]
    for name in ("paper", "table-6-8"):
        for short, whole in zip(plan_study(root, name), plan_study(ROOT, name), strict=True):
            assert [short.params.chosen(key) for key in CATALOGUES] == [whole.params.chosen(key) for key in CATALOGUES]


@pytest.mark.parametrize("value", ["no", "a: b # c", "/tmp/${x}/été", "two\nlines", "1e3", ["a,b"], {"k": None}])
def test_a_value_is_written_as_it_reads_back(value):
    text = "a:\n  b: 1      # about b\n  c: {d: 2}\ne: 3\n"
    changed = with_value(with_value(with_value(text, "a.c.new", value), "a.b", value), "a.last", value)
    assert yaml.safe_load(changed) == {"a": {"b": value, "c": {"d": 2, "new": value}, "last": value}, "e": 3}
    assert "# about b" in changed
