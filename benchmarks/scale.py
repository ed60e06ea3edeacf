"""Time and peak memory of each stage from download to the first training step, for corpora of several sizes.

    python -m benchmarks.scale CORPUS [SIZE ...]

CORPUS is repeated, with changes, to each SIZE. Memory is that of a stage and its workers together (Linux only).
"""

import argparse
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import yaml

from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.errors import exit_on_user_error
from copysum.storage.files import Record, write_jsonl

ROOT = Path(__file__).parents[1]
RUN = {"dataset": "large", "encoder": "bilstm", "embedding": "plain", "seed": 1}
STAGES = ("download", "tokenize", "vocab", "vectors", "subset", "evalset", "embed", "train")
FIRST_STEP = b"the first step is done"  # in the log of the stage
MOST_ORIGINALS = 30_000


def changed(record: Record, number: int) -> Record:
    """A copy with a word of its own, so that it is no duplicate and the vocabulary keeps growing."""
    return {"id": str(number), "document": f"item{number} {record['document']}", "summary": record["summary"]}


def prepare(folder: Path, originals: list[Record], size: int) -> None:
    corpus = folder / "corpus.jsonl"
    write_jsonl(corpus, (changed(originals[number % len(originals)], number) for number in range(size)))
    params = yaml.safe_load((ROOT / "params.yaml").read_bytes())
    params |= {"corpus": "local", "recipe": "thesis", "matrix": {axis: [value] for axis, value in RUN.items()}}
    params["local"]["corpus"] = str(corpus)
    params["corpora"]["local"]["split"] = {"validation": 0.02, "test": 0.02}  # so that nearly all is trained on
    (folder / "params.yaml").write_text(yaml.safe_dump(params))


def command(name: str) -> list[str]:
    """The stage's command in dvc.yaml, for the one run."""
    stage = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"][name]
    values = {f"item.{axis}": value for axis, value in RUN.items()}
    values["key"] = "-".join(str(RUN[axis]) for axis in stage.get("matrix", ()))
    words = shlex.split(re.sub(r"\$\{(.+?)\}", lambda match: str(values[match[1]]), stage["cmd"]))
    return [sys.executable, *words[1:]]


def peak_memory(pid: int) -> int:
    """The sum of the peaks, in bytes, of a process and its living descendants."""
    total = 0
    with suppress(OSError):  # it may end at any moment
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            total += int(peak[1]) * 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(peak_memory(int(child)) for child in children.read_text().split())
    return total


def measure(name: str, folder: Path) -> tuple[float, int]:
    """Seconds and peak bytes. Training is stopped after its first step."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("TQDM_", "DVC_"))}
    log, start, peak = folder / f"{name}.log", time.monotonic(), 0
    with log.open("wb") as output:
        process = subprocess.Popen(
            command(name),
            cwd=folder,
            env=environment | {"PYTHONPATH": str(ROOT), "DVC_STAGE": name},  # as under DVC, so that it keeps a log
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        while process.poll() is None:
            peak = max(peak, peak_memory(process.pid))
            if name == "train" and any(FIRST_STEP in path.read_bytes() for path in folder.glob("data/logs/*.log")):
                return time.monotonic() - start, peak
            time.sleep(0.05)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if process.returncode or name == "train":
        sys.exit(f"{name} ended early, with code {process.returncode}:\n{log.read_text()[-2000:]}")
    return time.monotonic() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="an English corpus in any format that copysum reads")
    parser.add_argument("sizes", type=int, nargs="*", default=[30_000, 300_000], help="articles")
    arguments = parser.parse_args()
    records = read_corpus(CorpusSettings(), arguments.corpus, Path(), Tally(), watched=False)
    originals = [record for _, record in islice(records, min(*arguments.sizes, MOST_ORIGINALS))]
    print("| articles | stage | seconds | peak MB |\n| ---: | --- | ---: | ---: |")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            prepare(Path(scratch), originals, size)
            results = {}
            for name in STAGES:
                seconds, peak = results[name] = measure(name, Path(scratch))
                print(f"| {size:,} | {name} | {seconds:.1f} | {peak / 1e6:,.0f} |", flush=True)
        times, peaks = zip(*results.values(), strict=True)
        print(f"| {size:,} | all | {sum(times):.1f} | {max(peaks) / 1e6:,.0f} |", flush=True)


if __name__ == "__main__":
    with exit_on_user_error():
        main()
