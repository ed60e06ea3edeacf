"""Hold `copysum study --estimate` to the real time of three small studies: a CopyNet, an extractor and a seq2seq.

    python -m benchmarks.estimate CORPUS [--cpu-time] [--pairs 1000] [--model facebook/bart-base]

CORPUS is an English corpus that `copysum init` reads as it is. On a machine that does other work, use --cpu-time with
OMP_NUM_THREADS=1. The exit code is 1 if an estimate is off by more than a factor of 1.5.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from copysum.advice.start import start
from copysum.estimate.study import estimate_plans
from copysum.project.study import plan_study
from copysum.project.workspace import environment
from copysum.storage.files import Record, write_text

FACTOR = 1.5


def studies(pairs: int, model: str) -> dict[str, Record]:
    """`pairs` is for the extractor. The dearer kinds get fewer."""

    def study(train: int, embedding: list[str], systems: list[str]) -> Record:
        sizes = {"train": train, "validation": max(train // 8, 4)}
        chosen = {"matrix": {"dataset": ["trial"], "embedding": embedding}, "systems": systems, "baselines": []}
        return chosen | {"datasets": {"trial": sizes}, "evaluate": {"size": max(train // 4, 8)}}

    return {
        "extractor": study(pairs, [], ["extractor"]),
        "copynet": study(pairs // 4, ["plain"], []),
        "seq2seq": study(pairs // 16, [], ["trial"]) | {"models": {"trial": {"kind": "seq2seq", "model": model}}},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cpu-time", action="store_true")
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--model", default="facebook/bart-base")
    parser.add_argument("--only", nargs="+", choices=list(studies(0, "")))
    given = parser.parse_args()
    clock = (lambda: sum(os.times()[:4])) if given.cpu_time else time.monotonic

    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        start(root := Path(scratch, "workspace"), given.corpus, {})
        for name, settings in studies(given.pairs, given.model).items():
            if name not in (given.only or [name]):
                continue
            write_text(root / "studies" / f"{name}.yaml", yaml.safe_dump({"set": settings}))
            found, began = estimate_plans(root, plan_study(root, name), 1, given.cpu_time), clock()
            command = [sys.executable, "-m", "copysum", "study", name, "--jobs", "1"]
            with subprocess.Popen(command, cwd=root, env=environment(), stdout=subprocess.DEVNULL) as study:
                _, status, usage = os.wait4(study.pid, 0)
            if status:
                sys.exit(f"the study {name} failed")
            ratios.append(found.seconds / (real := clock() - began))
            print(
                f"{name}: estimated {found.seconds:.0f} s, took {real:.0f} s, ratio {ratios[-1]:.2f}; "
                f"estimated {found.memory / 1e9:.2f} GB, took {usage.ru_maxrss * 1024 / 1e9:.2f} GB",
                flush=True,
            )
    sys.exit(not all(1 / FACTOR <= ratio <= FACTOR for ratio in ratios))


if __name__ == "__main__":
    main()
