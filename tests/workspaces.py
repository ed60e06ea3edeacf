"""A workspace with a tiny corpus, driven through the real dvc."""

import os
import re
import subprocess
import sys
from pathlib import Path

from dvc.utils.hydra import apply_overrides

from copysum.storage.files import write_jsonl
from tests.toys import toy_records

RUN = "mini-bilstm-plain-1"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "PYTHONDONTWRITEBYTECODE": "",  # or else each of hundreds of processes compiles our code again
}


def shrink(root, corpus):
    """Point the workspace at a tiny corpus, written to the folder `corpus`, and at one tiny run."""
    for seed, (split, count) in enumerate({"train": 48, "validation": 12, "test": 12}.items()):
        write_jsonl(corpus / f"{split}.jsonl", toy_records(count, seed))
    recipe = ["vocabulary.size=5", "model.width=16", "train.epochs=2", "train.batch_size=8", "train.rouge_sample=4"]
    recipe += ["train.learning_rate=0.03", "train.patience=null", "decode.min_length=1", "decode.max_length=4"]
    chosen = ["recipe=demo", "matrix.encoder=[bilstm]", "matrix.embedding=[plain]", "baselines=[lead1]"]
    chosen += ["matrix.dataset=[mini]", "extra.system=[]"]
    edit(
        root,
        "recipe=demo",
        "corpus=local",
        f"local.corpus='{corpus}'",
        *chosen,
        *(f"recipes.demo.{key}" for key in recipe),
    )


def edit(root, *overrides):
    apply_overrides(root / "params.yaml", list(overrides))


def call(root, *command, fails=False, environment=ENVIRONMENT):
    """What the command printed, on both streams."""
    result = subprocess.run(
        command, cwd=root, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900
    )
    assert bool(result.returncode) == fails, result.stdout
    return result.stdout


def commit(root):
    call(root, "git", "add", "--all")
    call(root, "git", "commit", "--message", "Results")


def repro(root, *targets):
    """The stages that really ran."""
    return set(re.findall(r"Running stage '(.+)':", call(root, "dvc", "repro", *targets)))
