"""How much faster a study of four runs is with two jobs than with one job on both cores.

    python -m benchmarks.jobs [CORPUS [KEY=VALUE ...]]

CORPUS is a file or folder of pairs; without one, they are made up. Unless overridden, the study trains `tuned` for
six epochs on 1,000 pairs, with four seeds.
"""

import os
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path

import yaml

from benchmarks.workload import TUNED
from copysum.errors import note
from copysum.project.workspace import create
from copysum.storage.files import write_jsonl

STUDY = {
    "corpus": "local",
    "recipe": "tuned",
    "recipes.tuned.train": {"epochs": 6, "patience": None},
    "matrix": {"dataset": ["tiny"], "encoder": ["bilstm"], "embedding": ["plain"], "seed": [1, 2, 3, 4]},
    "systems": [],
    "baselines": ["lead3"],
    "evaluate.size": 200,
}


def study_seconds(corpus: Path, jobs: int, overrides: Sequence[str] = ()) -> float:
    """The whole command in a new workspace, from the corpus to the report, on two threads in all and no GPU."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace")
        create(root)
        (root / "studies/bench.yaml").write_text(yaml.dump({"set": STUDY | {"local.corpus": str(corpus.resolve())}}))
        command = [sys.executable, "-m", "copysum", "study", "bench", f"--jobs={jobs}", *(f"-S{o}" for o in overrides)]
        variables = os.environ | {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "CUDA_VISIBLE_DEVICES": ""}
        start = time.perf_counter()
        subprocess.run(command, cwd=root, env=variables, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def jobs2_vs_jobs1(corpus: Path | None = None, overrides: Sequence[str] = ()) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        if corpus is None:
            pairs = [pair for batch in TUNED.batches(100) for pair in batch]
            records = ({"document": _sentences(source), "summary": _sentences(target)} for source, target in pairs)
            write_jsonl(corpus := Path(scratch, "pairs.jsonl"), records)
        one, two = (study_seconds(corpus, jobs, overrides) for jobs in (1, 2))
    note(f"a study of four runs: {one:.0f} s with one job, {two:.0f} s with two")
    return one / two


def _sentences(words: str) -> str:
    return " ".join(line.capitalize() + "." for line in textwrap.wrap(words, 90))


if __name__ == "__main__":
    print(f"jobs2_vs_jobs1: {jobs2_vs_jobs1(Path(sys.argv[1]) if sys.argv[1:] else None, sys.argv[2:]):.2f}")
