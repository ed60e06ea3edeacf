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


def run_stage(workspace, **variables):
    command = [sys.executable, "-m", "stages.reference", "subset", "vocabulary.json", "evalset", "run"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "DVC_ROOT": str(workspace), **variables}
    return subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)


def test_a_missing_environment_says_how_to_build_it(tmp_path):
    done = run_stage(tmp_path, COPYSUM_ALLENNLP="")
    assert done.returncode == 1
    assert str(tmp_path / ".venv-allennlp") in done.stderr
    assert "make reference" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not ENVIRONMENT.exists(), reason="needs `make reference`")
def test_allennlp_trains_on_our_words_and_answers_every_article(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    edit(tmp_path, "recipe=demo")
    words = ["the", "cat", "sat", "über"]
    Vocabulary(words, lowercase=True).save(tmp_path / "vocabulary.json")
    pairs = [{"id": str(n), "document": f"The cat{n} sat\nÜber @end@", "summary": f"Cat{n} sat"} for n in range(4)]
    for split in ("train", "validation"):
        write_jsonl(tmp_path / "subset" / f"{split}.jsonl", pairs)
    write_json(tmp_path / "subset" / "info.json", {"language": "en", "dataset": "few", "train": 4})
    write_jsonl(tmp_path / "evalset" / "articles.jsonl", [{"id": "empty", "document": "", "summary": "Lost"}, *pairs])

    done = run_stage(tmp_path, COPYSUM_ALLENNLP=str(ENVIRONMENT))
    assert done.returncode == 0, done.stderr
    empty, *found = read_jsonl(tmp_path / "run" / "predictions.jsonl")
    assert empty == {"id": "empty", "prediction": "", "reference": "Lost"}
    assert [record["id"] for record in found] == ["0", "1", "2", "3"]
    assert all(10 <= len(record["prediction"].split()) <= 20 for record in found)  # the demo recipe's lengths
    assert read_json(tmp_path / "run" / "system.json") == {
        "kind": "allennlp",
        "role": "reference",
        "variant": "run",
        "dataset": "few",
        "train_pairs": 4,
    }
    assert list(import_allennlp(tmp_path / "run" / "model.tar.gz", tmp_path / "model").vocabulary.ids) == words
