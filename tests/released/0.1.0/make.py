"""Write this folder's fixtures from invented text. Run it from a checkout of the release, commit e0fbe5f:

PYTHONPATH=. python /path/to/tests/released/0.1.0/make.py

code.tar.xz is `git archive e0fbe5f copysum stages reference dvc.yaml params.yaml .gitignore .dvcignore`.
"""

import os
import random
import shutil
import tempfile
from pathlib import Path

from copysum.files import write_json, write_jsonl
from copysum.workspace import create

from copysum import Summarizer
from tests.tiny_models import tiny_bert
from tests.workspaces import call, commit, edit, repro

HERE = Path(__file__).parent
PLACES = ["bridge", "school", "library", "harbour", "market", "museum"]
EVENTS = ["closed", "opened", "flooded", "moved"]


def pair(number):
    rng = random.Random(number)
    town = "".join(rng.choices("bdklmn", k=2)).capitalize() + "ford"
    place, event = rng.choice(PLACES), rng.choice(EVENTS)
    sentences = [f"The {place} in {town} {event} on day {number}.", "People were told to wait."]
    rng.shuffle(sentences)
    return {"id": str(number), "document": " ".join(sentences), "summary": f"{town} {place} {event}."}


with tempfile.TemporaryDirectory() as scratch:
    root = Path(scratch) / "workspace"
    create(root)
    tiny_bert(root / "bert", positions=64)
    for split, numbers in {"train": range(96), "validation": range(100, 112), "test": range(200, 212)}.items():
        write_jsonl(root / "corpus" / f"{split}.jsonl", map(pair, numbers))
    recipe = ["vocabulary.size=20", "model.width=16", "model.word_width=8", "model.target_width=8"]
    recipe += ["model.self_attention={width:16,attention_width:16,feedforward_width:16}", "train.batch_size=8"]
    recipe += ["train.learning_rate=0.02", "train.rouge_sample=4", "decode.min_length=1", "decode.max_length=6"]
    study = "{about:Two,set:['matrix.encoder=[bilstm]'],experiments:{one:['matrix.embedding=[plain]'],two:[]}}"
    edit(root, "corpus=local", "local.corpus=corpus", "precision=fp32", "matrix.embedding=[plain,bert]")
    edit(root, "embeddings.bert.contextual.model=bert", f"+studies.trial={study}")
    edit(root, *(f"recipes.demo.{key}" for key in recipe))
    repro(root)
    commit(root)
    call(root, "copysum", "study", "trial")

    for name in ("bert", "corpus", "models", "metrics", "data/runs", "data/evalset", "results"):
        shutil.copytree(root / name, HERE / name, ignore=shutil.ignore_patterns("*.png", "*.html"))
    shutil.copy(root / "params.yaml", HERE)

texts = [pair(number)["document"] for number in range(300, 306)]
os.chdir(HERE)
summaries = {folder.name: Summarizer.load(folder).summarize(texts) for folder in sorted((HERE / "models").iterdir())}
write_json(HERE / "summaries.json", {"texts": texts, "summaries": summaries})
