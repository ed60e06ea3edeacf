"""A file or folder that params.yaml names is watched as the code and the params are."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from copysum.project.local import PATH_KEYS, behind_links, write_links
from copysum.project.study import plan_study
from copysum.storage.files import json_line, read_json, read_jsonl, write_jsonl
from copysum.systems.kinds import KINDS
from tests.tiny_models import tiny_bert
from tests.workspaces import ENVIRONMENT, call, edit, repro

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_replaced_weights_rerun_the_stages_that_pin_them(workspace, tmp_path):
    model = tiny_bert(tmp_path / "bert")
    entries = [f"embeddings.minilm_tuned.contextual.model='{model}'", f"models.extractor_minilm.model='{model}'"]
    edit(workspace, *entries, "matrix.embedding=[minilm_tuned]", "systems=[extractor_minilm]")
    repro(workspace, "embed", "settle")
    outputs = [
        workspace / "data/embedded/mini-minilm_tuned.json",
        workspace / "data/systems/extractor_minilm/train.json",
    ]
    before = [path.read_text() for path in outputs]

    weights = Path(model, "model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\x80?")  # the last weight is now 1
    assert repro(workspace, "embed", "settle") == {"embed@mini-minilm_tuned", "settle@extractor_minilm"}
    assert all(path.read_text() != old for path, old in zip(outputs, before, strict=True))


@pytest.mark.slow
def test_an_edited_file_of_summaries_is_scored_again_in_the_workspace_and_in_a_study(workspace):
    articles = list(read_jsonl(workspace / "data/evalset/articles.jsonl"))

    def write(summary):
        write_jsonl(workspace / "data/mine/mine.jsonl", ({"id": a["id"], "prediction": summary(a)} for a in articles))

    edit(workspace, "+methods.mine={kind:file,path:data/mine/mine.jsonl}", "baselines=[mine]", "matrix.dataset=[]")
    (workspace / "studies/trial.yaml").write_text("about: Mine")
    for summary, rouge in ((lambda article: article["summary"], 100), (lambda article: "nothing", 0)):
        write(summary)
        repro(workspace, "score_baseline")
        assert read_json(workspace / "metrics/mine.json")["rouge1"] == rouge
        call(workspace, "copysum", "study", "trial")
        assert read_json(workspace / "results/trial/metrics/mine.json")["rouge1"] == rouge


@pytest.mark.slow
def test_files_behind_a_linked_subfolder_are_part_of_the_corpus(workspace, tmp_path):
    corpus, shelf = shutil.copytree(workspace / "data/links/local.corpus", tmp_path / "corpus"), tmp_path / "shelf"
    shelf.mkdir()
    (corpus / "train.jsonl").rename(shelf / "first.jsonl")
    (corpus / "train").symlink_to(shelf)
    edit(workspace, f"local.corpus='{corpus}'")

    def training_pairs():
        repro(workspace, "watch", "download")
        return read_json(workspace / "data/pairs/info.json")["train"]

    before = training_pairs()
    with (shelf / "first.jsonl").open("a") as file:
        file.write(json_line({"id": "edited", "document": "a b Zork c .", "summary": "Zork c"}))
    assert training_pairs() == before + 1
    write_jsonl(shelf / "second.jsonl", [{"id": "added", "document": "a b Quux c .", "summary": "Quux c"}])
    assert training_pairs() == before + 2
    assert repro(workspace, "watch", "download") == {"check", "watch"}


def test_only_what_is_behind_a_link_is_hashed_and_a_circle_ends(tmp_path):
    corpus, shelf = tmp_path / "corpus", tmp_path / "shelf"
    for path in (corpus / "own/a.txt", shelf / "deep/b.txt"):
        path.parent.mkdir(parents=True)
        path.write_text("one")
    assert behind_links(corpus) is None
    (corpus / "own/linked").symlink_to(shelf)
    (shelf / "back").symlink_to(corpus)
    first = behind_links(corpus)
    (corpus / "own/a.txt").write_text("DVC sees this one")
    assert behind_links(corpus) == first is not None
    (shelf / "deep/b.txt").write_text("and not this one")
    assert behind_links(corpus) != first


def test_no_kind_has_two_paths_as_an_entry_has_one_link():
    assert all(len(entry.settings.model_fields.keys() & set(PATH_KEYS)) <= 1 for entry in KINDS.values())


@pytest.mark.slow
def test_a_path_may_have_a_tilde_and_umlauts(workspace, tmp_path):
    corpus = shutil.copytree(workspace / "data/links/local.corpus", tmp_path / "Meine Bücher")
    (corpus / "test.jsonl").write_text(json.dumps({"document": "a b", "summary": "a"}))
    home = ENVIRONMENT | {"HOME": str(tmp_path), "GIT_CONFIG_GLOBAL": str(Path.home() / ".gitconfig")}
    call(workspace, "git", "config", "user.name", "A")
    call(workspace, "git", "config", "user.email", "a@example.org")
    call(workspace, "dvc", "exp", "run", "download", "-S", "local.corpus='~/Meine Bücher'", environment=home)
    assert read_json(workspace / "data/pairs/info.json")["test"] == 1


@pytest.mark.parametrize("typed", ["~/Bücher (alt)", "'~/Bücher (alt)'", "Bücher (alt)", "{home}/Bücher (alt)"])
def test_a_study_takes_such_a_path_with_or_without_quotes(tmp_path, monkeypatch, typed):
    (tmp_path / "Bücher (alt)").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    keys = ("local.corpus", "methods.bart.model")
    (plan,) = plan_study(ROOT, "paper", ["corpus=local_de", *(f"{key}={typed.format(home=tmp_path)}" for key in keys)])
    assert plan.params.local.corpus == plan.params.methods["bart"].model == str(tmp_path / "Bücher (alt)")
    assert plan.params.methods["gpt2"].model == "openai-community/gpt2"


def test_a_folder_in_a_links_place_is_moved_and_a_linked_one_left_alone(tmp_path, capsys):
    for name in ("corpus", "links/local.corpus"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "mine.csv").write_text(name)
    values = yaml.safe_load((ROOT / "params.yaml").read_bytes())
    write_links(values | {"local": {"corpus": str(tmp_path / "corpus")}}, tmp_path / "links/index.json")
    assert (tmp_path / "links/local.corpus/mine.csv").read_text() == "corpus"
    assert Path(capsys.readouterr().err.split("moved to ")[1].strip(), "mine.csv").read_text() == "links/local.corpus"
    write_links(values, tmp_path / "links/index.json")
    assert (tmp_path / "links/local.corpus").is_file()
    assert (tmp_path / "corpus/mine.csv").exists()
