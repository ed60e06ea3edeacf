"""How much faster a study of four runs is with two jobs than with one job on both cores.

    python -m benchmarks.jobs CORPUS [KEY=VALUE ...]

CORPUS is a file or folder of pairs. Unless overridden, the study trains `tuned` on 1,000 pairs with four seeds.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import yaml

from copysum.project.workspace import create

STUDY = {
    "corpus": "local",
    "recipe": "tuned",
    "recipes.tuned.train.epochs": 3,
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


def jobs2_vs_jobs1(corpus: Path, overrides: Sequence[str] = ()) -> float:
    return study_seconds(corpus, 1, overrides) / study_seconds(corpus, 2, overrides)


if __name__ == "__main__":
    print(f"jobs2_vs_jobs1: {jobs2_vs_jobs1(Path(sys.argv[1]), sys.argv[2:]):.2f}")
