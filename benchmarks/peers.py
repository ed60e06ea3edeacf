"""copysum beside AllenNLP and OpenNMT-py: `make bench`, with options in BENCH="...".

The work. Made-up pairs at the thesis's size: a vocabulary of 50,000, word vectors of 128, a biLSTM of 2 x 256,
batches of 32 articles of 400 words, and summaries of 26 to 86 words (56 on average). Words follow Zipf's law; 3% are
unknown, and 80% of a summary's are drawn from its article. Weights are random. Training is one step of Adagrad with
clipping. Search has a beam of 4, and no system may end a summary before step 100, which each run checks.

The pairing. AllenNLP runs the same model as our `linear`. OpenNMT-py runs its copy RNN, the nearest that it has to our
`additive`: the same encoder, decoder width and attention, but it copies by that attention and a switch. The peers
compute in fp32, their default on a CPU. `self-attention` is the thesis's other encoder, with linear attention.
`bert` is the embed stage: frozen BERT-base on 8 articles of 400 words in 444 pieces, written to a store.

The timing. Each measurement is a new process with the same number of threads, alone on the machine. It warms up on
two pairs of 8 words, then times the same batches as every other, from words to result: three, or as many as it
begins within 15 seconds. A round runs each of ours directly after its peer. A figure is the median over all rounds,
and memory is the process's highest resident size. A peer searches at the batch size at which it was fastest in a
trial of 6 steps; we search at the recipe's.

The limit is the time that the matrix products of our `linear` would take at the best rate that one large product
reaches here, at our precision. It leaves out all other work.

`tuned` is a training step of that recipe on 16 such pairs, each seen for the second time or later, as in all epochs
but the first. `busy` times that step again while other programs keep half of the threads' cores busy.
`--against COMMIT` also times the steps of `tuned` and `linear` with the code of that commit, in turn with today's.
`operators`, `seq2seq` and `jobs` are described in their modules, and run once, on the CPU.

The last line is JSON. A ratio is the peer's time over ours, or null if one of the two did not run.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks import jobs, operators, seq2seq
from benchmarks.worker import Job, Pairs
from benchmarks.workload import SIZES, TUNED, Size
from copysum import SHORT_SPINS
from copysum.compute.cores import usable_cores
from copysum.compute.hardware import Hardware
from copysum.errors import UserError, exit_on_user_error, note
from copysum.project.workspace import git

ROOT = Path(__file__).resolve().parents[1]
BATCHES, BUDGET_SECONDS, TURNS = 3, 15, 3
TRIAL_STEPS, TRIAL_BATCH_SIZES = 6, (2, 4, 8, 16, 32)
BERT, BERT_ARTICLES = "google-bert/bert-base-uncased", 8


class System(NamedTuple):
    label: str
    attention: str = "linear"
    encoder: str = "bilstm"
    tasks: tuple[str, ...] = ("train", "decode")


SYSTEMS = {
    "allennlp": System("AllenNLP, linear attention"),
    "linear": System("copysum, linear attention"),
    "opennmt": System("OpenNMT-py, additive attention", "additive"),
    "additive": System("copysum, additive attention", "additive"),
    "self-attention": System("copysum, self-attention encoder", encoder="attention"),
    "bert": System("copysum, frozen BERT-base", tasks=("embed",)),
}
OURS_BESIDE = {"allennlp": "linear", "opennmt": "additive"}
PARTS = {
    "tuned": ["tuned_train_vs_limit"],
    "busy": ["tuned_busy_vs_idle"],
    "operators": ["gpu_work"],
    "seq2seq": ["seq2seq_train_vs_trainer", "seq2seq_decode_vs_generate"],
    "jobs": ["jobs2_vs_jobs1"],
}


@dataclass
class Result:
    articles: int = 0  # in a batch
    timings: list[float] = field(default_factory=list)
    peak_gb: float = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.timings)

    @property
    def rate(self) -> float:
        return self.articles / self.seconds


Results = dict[str, dict[str, Result]]  # by system and task


class Bench:
    def __init__(self, size: Size, precision: str, threads: int) -> None:
        self.size, self.precision, self.threads = size, precision, threads
        self.batches = size.batches(BATCHES)
        self.best_batch_size: dict[str, int] = {}

    def measure(self, name: str, task: str, result: Result) -> None:
        result.articles = self._batch_size(name, task)
        answer = self._run(name, task, [batch[: result.articles] for batch in self.batches], budget=BUDGET_SECONDS)
        result.timings += answer["seconds"]
        result.peak_gb = max(result.peak_gb, answer["peak_gb"])
        timings = ", ".join(f"{seconds:.3g}" for seconds in answer["seconds"])
        note(f"{name}, {task}: {timings} s for {result.articles} articles, {answer['peak_gb']:.1f} GB")

    def gflops(self, precision: str | None = None) -> float:
        answer = self._run(
            "linear", "multiply", [[]] * 10, side=self.size.product, precision=precision or self.precision
        )
        return 2 * self.size.product**3 / min(answer["seconds"]) / 1e9

    def tuned_vs_limit(self) -> float:
        precision = "fp32" if self.precision == "auto" else self.precision  # what `auto` takes for so small a model
        seconds = self._tuned_seconds()
        limit = TUNED.train_gflop(bilinear=True) / self.gflops(precision=precision)
        note(f"tuned, train: {seconds:.3g} s a step in {precision}, and the limit is {limit:.3g} s")
        return seconds / limit

    def busy_vs_idle(self) -> float:
        idle = self._tuned_seconds()
        with ExitStack() as stack:
            for _ in range(max(1, self.threads // 2)):
                other = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
                stack.callback(other.kill)
            busy = self._tuned_seconds()
        note(f"tuned, train: {idle:.3g} s a step alone, and {busy:.3g} s beside other programs")
        return busy / idle

    def against(self, commit: str) -> dict[str, float]:
        found = {}
        with tempfile.TemporaryDirectory() as folder:
            git(Path(folder), "clone", str(ROOT), ".")
            git(Path(folder), "checkout", commit)
            for name, seconds in {"tuned": self._tuned_seconds, "linear": self._linear_seconds}.items():
                turns = [(seconds(Path(folder)), seconds(ROOT)) for _ in range(TURNS)]
                before, now = map(min, zip(*turns, strict=True))
                note(f"{name}, train: {before:.3g} s a step at {commit}, and {now:.3g} s now")
                found[f"{name}_train_vs_commit"] = round(before / now, 2)
        return found

    def _tuned_seconds(self, code: Path = ROOT) -> float:
        recipe = yaml.safe_load((ROOT / "params.yaml").read_bytes())["recipes"]["tuned"]
        answer = self._run("linear", "train", TUNED.batches(8) * 4, code, recipe=recipe, words=TUNED.words())
        return statistics.median(answer["seconds"][8:])

    def _linear_seconds(self, code: Path) -> float:
        return statistics.median(self._run("linear", "train", self.batches, code)["seconds"])

    def _batch_size(self, name: str, task: str) -> int:
        if task == "embed":
            return min(BERT_ARTICLES, self.size.batch)
        if task == "train" or name not in OURS_BESIDE:
            return self.size.batch
        if name not in self.best_batch_size:
            sizes = [size for size in TRIAL_BATCH_SIZES if size <= self.size.batch]
            recipe = self.size.recipe(SYSTEMS[name].attention, TRIAL_STEPS)
            answer = self._run(name, task, [self.batches[0][:size] for size in sizes], recipe=recipe)
            costs = {size: seconds / size for size, seconds in zip(sizes, answer["seconds"], strict=True)}
            note(f"{name}, trial: " + ", ".join(f"{cost:.3g} s an article at {size}" for size, cost in costs.items()))
            self.best_batch_size[name] = min(costs, key=costs.__getitem__)
        return self.best_batch_size[name]

    def _run(self, name: str, task: str, batches: list[Pairs], code: Path = ROOT, **changes: object) -> Job:
        system = SYSTEMS[name]
        job = {"task": task, "batches": batches, "budget": math.inf, "words": self.size.words(), "contextual": BERT}
        job |= {"recipe": self.size.recipe(system.attention), "encoder": system.encoder, "precision": self.precision}
        command = [sys.executable, "-m", "benchmarks.ours"]
        environment = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(self.threads))
        # Each system's threads wait in its own way.
        environment = {key: value for key, value in environment.items() if key not in SHORT_SPINS}
        if name in OURS_BESIDE:
            command = [str(ROOT / f".venv-{name}/bin/python"), "-m", f"reference.{name}_bench"]
            if not Path(command[0]).exists():
                raise UserError(f"{name} has no environment: `make bench` builds it")
        with tempfile.TemporaryDirectory() as folder:
            job_file, answer_file = Path(folder, "job.json"), Path(folder, "answer.json")
            job_file.write_text(json.dumps(job | changes))
            done = subprocess.run([*command, job_file, answer_file], cwd=code, env=environment, capture_output=True)
            if done.returncode == -9:
                raise UserError(f"{name} was killed in `{task}`, most likely for lack of memory: try --size medium")
            if done.returncode:
                raise UserError(f"{name} failed in `{task}`:\n{done.stderr.decode(errors='replace')[-1500:]}")
            return json.loads(answer_file.read_bytes())


def table(results: Results, size: Size, gflops: float) -> str:
    rows = [["", "s per training step", "peak GB", "articles per s", "at batch", "peak GB"], ["---"] * 6]
    for name in filter(results.__contains__, SYSTEMS):
        train, run = results[name].get("train"), results[name].get("decode") or results[name].get("embed")
        row = [SYSTEMS[name].label]
        row += [f"{train.seconds:.3g}", f"{train.peak_gb:.1f}"] if train else [""] * 2
        row += [f"{run.rate:.3g}", str(run.articles), f"{run.peak_gb:.1f}"] if run else [""] * 3
        rows.append(row)
    train_limit, decode_limit = size.train_gflop() / gflops, gflops / size.decode_gflop()
    rows.append([f"the limit at {gflops:.0f} GFLOP/s", f"{train_limit:.3g}", "", f"{decode_limit:.3g}", "", ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def figures(results: Results, size: Size, gflops: float) -> dict[str, float | None]:
    found: dict[str, float | None] = {}
    for peer, ours in OURS_BESIDE.items():
        for task in ("train", "decode"):
            theirs, mine = results.get(peer, {}).get(task), results.get(ours, {}).get(task)
            found[f"{task}_vs_{peer}"] = round(mine.rate / theirs.rate, 2) if mine and theirs else None
    train, decode = (results.get("linear", {}).get(task) for task in ("train", "decode"))
    over_limit = round(train.seconds * gflops / size.train_gflop(), 2) if train else None
    return found | {
        "train_peak_gb": round(train.peak_gb, 2) if train else None,
        "train_over_limit": over_limit,
        "train_vs_limit": over_limit,
        "decode_over_limit": round(gflops / decode.rate / size.decode_gflop(), 2) if decode else None,
        "gflops": round(gflops),
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tasks = ["train", "decode", "embed"]
    parser.add_argument("--systems", nargs="+", choices=[*SYSTEMS, *PARTS], default=[*SYSTEMS, *PARTS])
    parser.add_argument("--against", metavar="COMMIT", help="also time training with the code of this commit")
    parser.add_argument("--chats", type=Path, help="a corpus such as SAMSum for seq2seq, in place of invented chats")
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=tasks)
    parser.add_argument("--size", choices=SIZES, default="thesis")
    parser.add_argument("--rounds", type=int, default=1, help="more give steadier figures on a busy machine")
    parser.add_argument("--precision", choices=["auto", "fp32", "bf16"], default="auto", help="ours")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--gpu", action="store_true", help="let ours use a GPU; memory is still the host's")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.threads < 1:
        parser.error("--rounds and --threads must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if not arguments.gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    hardware, size = Hardware.choose(arguments.precision), SIZES[arguments.size]
    bench = Bench(size, arguments.precision, arguments.threads)
    plan = [
        (name, task)
        for task in arguments.tasks
        for name, system in SYSTEMS.items()
        if name in arguments.systems and task in system.tasks
    ]
    results: Results = defaultdict(dict)
    gflops, failed = 0.0, False
    for _ in range(arguments.rounds):
        gflops = max(gflops, bench.gflops())
        for name, task in plan:
            result = results[name].get(task, Result())
            try:
                bench.measure(name, task, result)
                results[name][task] = result
            except UserError as error:  # the other systems' minutes are not thrown away
                note(f"error: {error}")
                failed = True

    parts: dict[str, Callable[[], dict[str, Any]]] = {
        "tuned": lambda: {"tuned_train_vs_limit": round(bench.tuned_vs_limit(), 2)},
        "busy": lambda: {"tuned_busy_vs_idle": round(bench.busy_vs_idle(), 2)},
        "operators": lambda: {"gpu_work": operators.counts()},
        "seq2seq": lambda: seq2seq.measure(arguments.chats, arguments.precision, arguments.threads),
        "jobs": lambda: {"jobs2_vs_jobs1": round(jobs.jobs2_vs_jobs1(), 2)},
        "against": lambda: bench.against(arguments.against),
    }
    found = figures(results, size, gflops) | {key: None for keys in PARTS.values() for key in keys}
    chosen = [name for name in PARTS if name in arguments.systems] + (["against"] if arguments.against else [])
    for name in chosen:
        try:
            found |= parts[name]()
        except UserError as error:
            note(f"error: {error}")
            failed = True

    setting = {"size": arguments.size, "device": hardware.device.type, "threads": arguments.threads}
    setting |= {"precision": "bf16" if hardware.bf16 else "fp32", "rounds": arguments.rounds}
    print(table(results, size, gflops), end="\n\n")
    print(json.dumps(found | setting))
    sys.exit(failed)


if __name__ == "__main__":
    with exit_on_user_error():
        main()
