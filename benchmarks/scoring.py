"""Time `copysum score` against a plain rouge-score loop on the same file, each as a process of its own.

    python -m benchmarks.scoring PREDICTIONS.jsonl[.gz] [--limit N] [--repeats N]

The loop takes only the mean F1 of the four kinds of ROUGE. The command also takes intervals and its other measures.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

ROUGE = ("rouge1", "rouge2", "rougeL", "rougeLsum")
TARGET = 3

COPYSUM = "from copysum.cli.main import main; main()"
PLAIN_LOOP = f"""
import json, sys
from rouge_score.rouge_scorer import RougeScorer
scorer = RougeScorer({ROUGE}, use_stemmer=True)
records = map(json.loads, open(sys.argv[1], encoding="utf-8"))
scores = [scorer.score(record["reference"], record["prediction"]) for record in records]
print(json.dumps({{name: 100 * sum(s[name].fmeasure for s in scores) / len(scores) for name in {ROUGE}}}))
"""


def timed(arguments: list[str]) -> tuple[float, float, dict[str, float]]:
    """CPU seconds, wall seconds and the printed scores of one Python process, start-up included."""
    cpu, wall = _children_cpu(), time.perf_counter()
    output = subprocess.run([sys.executable, "-c", *arguments], check=True, stdout=subprocess.PIPE).stdout
    return _children_cpu() - cpu, time.perf_counter() - wall, json.loads(output)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("predictions", type=Path, help="JSON Lines with `prediction` and `reference`")
    parser.add_argument("--limit", type=int, help="take only the first records")
    parser.add_argument("--repeats", type=int, default=1, help="keep the fastest of this many")
    options = parser.parse_args()
    with (gzip.open if options.predictions.suffix == ".gz" else open)(options.predictions, "rb") as source:
        lines = list(islice(source, options.limit))

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "predictions.jsonl"
        file.write_bytes(b"".join(lines))
        commands = {
            "rouge-score loop": [PLAIN_LOOP, str(file)],
            "copysum score": [COPYSUM, "score", str(file), "--json"],
        }
        rounds = [[timed(command) for command in commands.values()] for _ in range(options.repeats)]
    best = [min(tries, key=lambda timing: timing[0]) for tries in zip(*rounds, strict=True)]

    print(f"{len(lines):,} summaries\n{'':18}{'CPU s':>8}{'wall s':>8}" + "".join(f"{name:>11}" for name in ROUGE))
    for name, (cpu, wall, scores) in zip(commands, best, strict=True):
        print(f"{name:18}{cpu:8.1f}{wall:8.1f}" + "".join(f"{scores[measure]:11.2f}" for measure in ROUGE))
    ratio = best[0][0] / best[1][0]
    print(f"copysum score is {ratio:.1f} times as fast by CPU time (target: {TARGET})")
    sys.exit(ratio < TARGET)


if __name__ == "__main__":
    main()
