"""Write this folder's fixtures from invented text. Run it from a checkout of the release, commit 43732ae:

PYTHONPATH=. python /path/to/tests/released/0.2.0/make.py
"""

import os
import random
import shutil
import tarfile
import tempfile
from pathlib import Path

from copysum import Summarizer
from copysum.project.workspace import MANIFEST, create, shipped_files
from copysum.storage.files import write_json, write_jsonl
from tests.tiny_models import tiny_bert
from tests.tiny_seq2seq import t5
from tests.workspaces import call, commit, edit, repro

HERE = Path(__file__).parent
PLACES = ["bridge", "school", "library", "harbour", "market", "museum"]
EVENTS = ["closed", "opened", "flooded", "moved"]
ENDS = ["", ", the mayor said", " after a storm that lasted a week", ", and the road to the coast was shut for hours"]


def pair(number):
    rng = random.Random(number)
    town = "".join(rng.choices("bdklmn", k=2)).capitalize() + "ford"
    place, event = rng.choice(PLACES), rng.choice(EVENTS)
    sentences = [f"The {place} in {town} {event} on day {number}{rng.choice(ENDS)}.", "People were told to wait."]
    rng.shuffle(sentences)
    return {"id": str(number), "document": " ".join(sentences), "summary": f"The {place} in {town} {event}."}


with tempfile.TemporaryDirectory() as scratch:
    root = Path(scratch) / "workspace"
    create(root)
    with tarfile.open(HERE / "code.tar.xz", "w:xz") as archive:
        for name in [MANIFEST, *shipped_files()]:
            archive.add(root / name, name, filter=lambda file: file.replace(uname="", gname="", deep=False))
    tiny_bert(root / "bert", positions=64)
    t5(root / "t5")
    for split, numbers in {"train": range(96), "validation": range(100, 112), "test": range(200, 212)}.items():
        write_jsonl(root / "corpus" / f"{split}.jsonl", map(pair, numbers))
    recipe = ["vocabulary.size=20", "model.width=16", "model.word_width=8", "model.target_width=8"]
    recipe += ["train.batch_size=8", "train.learning_rate=0.02", "train.rouge_sample=4"]
    recipe += ["decode.min_length=4", "decode.max_length=14"]
    training = "{learning_rate:0.03,batch_size:16,epochs:50,rouge_sample:1}"
    models = {
        "extractor": "{width:8}",
        "extractor_bert": "{kind:extractor,model:bert,width:8}",
        "t5": f"{{kind:seq2seq,model:t5,freeze_words:false,train:{training},decode:{{beam:2,max_tokens:40}}}}",
    }
    study = "{about:Two,experiments:{one:['matrix.embedding=[plain]','systems=[]'],two:[]}}"
    edit(root, "corpus=local", "local.corpus=corpus", "precision=fp32", f"systems=[{','.join(models)}]")
    edit(root, "matrix.encoder=[bilstm]", "matrix.embedding=[plain,bert]", "embeddings.bert.contextual.model=bert")
    edit(root, f"+studies.trial={study}", *(f"++models.{name}={entry}" for name, entry in models.items()))
    edit(root, *(f"recipes.headline.{key}" for key in recipe))
    repro(root)
    commit(root)
    call(root, "copysum", "study", "trial", "--jobs", "1")

    for name in ("bert", "t5", "corpus", "models", "metrics", "data/runs", "data/evalset", "results"):
        shutil.copytree(root / name, HERE / name, ignore=shutil.ignore_patterns("*.png", "*.html"))
    shutil.copy(root / "params.yaml", HERE)

texts = [pair(number)["document"] for number in range(300, 312)]
os.chdir(HERE)
summaries = {folder.name: Summarizer.load(folder).summarize(texts) for folder in sorted((HERE / "models").iterdir())}
write_json(HERE / "summaries.json", {"texts": texts, "summaries": summaries})
