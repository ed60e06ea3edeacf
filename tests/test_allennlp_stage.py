"""The reference stage. Training needs AllenNLP's environment, so that test is slow and may be skipped."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from copysum.storage.files import read_json, read_jsonl, write_json, write_jsonl
from copysum.systems.allennlp.importing import import_allennlp
from copysum.text.vocabulary import Vocabulary
from tests.workspaces import edit

ROOT = Path(__file__).parents[1]
ENVIRONMENT = Path(os.environ.get("COPYSUM_ALLENNLP", ROOT / ".venv-allennlp"))
WORDS = ["the", "cat", "sat", "über"]


@pytest.fixture
def run_stage(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    edit(tmp_path, "recipe=demo", "references=[allennlp]")
    Vocabulary(WORDS, lowercase=True).save(tmp_path / "vocabulary.json")
    pairs = [{"id": str(n), "document": f"The cat{n} sat\nÜber @end@", "summary": f"Cat{n} sat"} for n in range(4)]
    for split in ("train", "validation"):
        write_jsonl(tmp_path / "subset" / f"{split}.jsonl", pairs)
    write_jsonl(tmp_path / "evalset" / "articles.jsonl", [{"id": "empty", "document": "", "summary": "Lost"}, *pairs])
    for folder in ("subset", "evalset"):
        write_json(tmp_path / folder / "info.json", {"language": "en", "corpus": "cats"})

    def run(stage, data, allennlp):
        command = [sys.executable, "-m", f"stages.{stage}", "mini-allennlp", data, "run", "run", "vocabulary.json"]
        variables = {"PYTHONPATH": str(ROOT), "DVC_ROOT": str(tmp_path), "COPYSUM_ALLENNLP": str(allennlp)}
        return subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)

    return run


def test_a_missing_environment_says_how_to_build_it(run_stage, tmp_path):
    done = run_stage("train", "subset", "")
    assert done.returncode == 1
    assert str(tmp_path / ".venv-allennlp") in done.stderr
    assert "make reference" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_toolkit_gets_the_recipe_in_words_and_its_summaries_become_the_runs(run_stage, tmp_path):
    """A stand-in for AllenNLP's Python answers each source with its first word and the longest length allowed."""
    stand_in = tmp_path / "stand-in/bin/python"
    stand_in.parent.mkdir(parents=True)
    stand_in.write_text(f"""#!{sys.executable}
import json, pathlib, sys
longest = json.load(open("recipe.json"))["decode"]["max_length"]
if sys.argv[-1] == "train":
    pathlib.Path("model.tar.gz").write_text("trained")
else:
    state = pathlib.Path("model.tar.gz").read_text()
    answers = [[source.split()[0], state, str(longest)] for source in json.load(open("sources.json"))]
    json.dump(answers, open("summaries.json", "w"))
""")
    stand_in.chmod(0o755)
    edit(tmp_path, "recipes.demo.decode.min_length=1", "recipes.demo.decode.max_length=150%")  # of 2 words
    for stage, data in (("train", "subset"), ("predict", "evalset")):
        done = run_stage(stage, data, stand_in.parents[1])
        assert done.returncode == 0, done.stderr
    found = [record["prediction"] for record in read_jsonl(tmp_path / "run/predictions.jsonl")]
    assert found == ["", *["the trained 3"] * 4]


@pytest.mark.slow
@pytest.mark.skipif(not ENVIRONMENT.exists(), reason="needs `make reference`")
def test_allennlp_trains_on_our_words_and_answers_every_article(run_stage, tmp_path):
    for stage, data in (("train", "subset"), ("predict", "evalset")):
        done = run_stage(stage, data, ENVIRONMENT)
        assert done.returncode == 0, done.stderr
    empty, *found = read_jsonl(tmp_path / "run" / "predictions.jsonl")
    assert empty == {"id": "empty", "prediction": "", "reference": "Lost"}
    assert [record["id"] for record in found] == ["0", "1", "2", "3"]
    assert all(10 <= len(record["prediction"].split()) <= 20 for record in found)  # the demo recipe's lengths
    assert read_json(tmp_path / "run" / "system.json") == {
        "kind": "allennlp",
        "role": "reference",
        "variant": "mini-allennlp",
        "dataset": "mini",
        "train_pairs": 4,
    }
    assert list(import_allennlp(tmp_path / "run" / "model.tar.gz", tmp_path / "model").vocabulary.ids) == WORDS
