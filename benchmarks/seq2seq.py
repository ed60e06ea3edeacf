"""BART-base on chats, beside transformers' own training and search: a part of `make bench`.

    python -m benchmarks.seq2seq [--chats SAMSUM] [--summaries 96] [--model FOLDER]

Training is one epoch over the same pairs, from text on. The peer is `Seq2SeqTrainer` at our precision, with the
settings of transformers' summarization example: batches of 4 padded to their longest, and AdamW on every weight.

Search uses the model that our side has just trained, or `--model`, with a beam of 2. The peer is `generate` on batches
sorted by length, with its weights in bf16 where we would use that. All sides take batches of the same size.
On 96 chats, chance moves a difference in ROUGE-1 by about a point, so take all 818 to judge an engine by it.

Each side has a process of its own. Loading is not timed, and neither is the conversion for CTranslate2.
"""

import argparse
import json
import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

from copysum import Summarizer
from copysum.compute.hardware import Hardware
from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.errors import exit_on_user_error, note
from copysum.evaluation.rouge import mean_rouge
from copysum.settings import Precision
from copysum.storage.files import Record, write_json
from copysum.systems.seq2seq.settings import Seq2Seq
from copysum.systems.system import DECODING, Task
from copysum.text.words import tokenize

MODEL, PAIRS, SUMMARIES, BATCH = "facebook/bart-base", 96, 96, 32
ENGINES: dict[str, Record] = {
    "transformers": {},
    "ctranslate2": {"engine": "ctranslate2"},
    "int8": {"engine": "ctranslate2", "int8": True},
}


def invented_chats(count: int) -> list[Record]:
    """As long as SAMSum's: 90 words on average and widely spread, with summaries of 20."""
    rng = random.Random(1)
    parts = (
        ["bring", "buy", "fetch", "repair", "paint", "borrow"],
        ["the chairs", "a cake", "the ladder", "some tickets", "the old bike"],
        ["on Monday", "after work", "next week", "before noon"],
    )

    def chat() -> Record:
        turns = [("AB"[turn % 2], " ".join(map(rng.choice, parts))) for turn in range(2 + int(rng.expovariate(1 / 8)))]
        return {
            "document": "\n".join(f"{who}: I think I can {plan}" for who, plan in turns),
            "summary": " ".join(f"{who} has agreed to {plan}." for who, plan in turns[:2]),
        }

    return [chat() for _ in range(count)]


def read_chats(path: Path | None, summaries: int) -> tuple[list[Record], list[Record]]:
    """The pairs to train on, and those to summarize."""
    if path is None:
        chats = invented_chats(PAIRS + summaries)
        return chats[:PAIRS], chats[PAIRS:]
    found = list(read_corpus(CorpusSettings(), path, Path(), Tally(), watched=False))
    training = [record for split, record in found if split in ("train", None)]
    validation = [record for split, record in found if split == "validation"] or training[PAIRS:]
    return training[:PAIRS], validation[:summaries]


def train_ours(pairs: list[Record], precision: Precision, folder: Path) -> float:
    from copysum.systems.seq2seq.system import Seq2SeqSystem

    records = [pair | {f"raw_{key}": pair[key] for key in ("document", "summary")} for pair in pairs]
    entry = {"kind": "seq2seq", "model": MODEL, "train": {"epochs": 1, "rouge_sample": 0}}
    task = Task("en", precision, records, records[:1])
    system = Seq2SeqSystem(Seq2Seq.model_validate(entry, context="models"), task)
    start = time.perf_counter()
    system._fine_tune(task)
    seconds = time.perf_counter() - start
    system.save(folder, {"corpus": "chats", "train_pairs": len(pairs), "seed": 1})
    write_json(folder / DECODING, {})
    return seconds


def train_theirs(pairs: list[Record], bf16: bool, folder: Path) -> float:
    import transformers

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    quiet: Record = {"save_strategy": "no", "logging_strategy": "no", "report_to": "none", "disable_tqdm": True}
    arguments = transformers.Seq2SeqTrainingArguments(
        str(folder), per_device_train_batch_size=4, num_train_epochs=1, use_cpu=True, bf16=bf16, **quiet
    )
    start = time.perf_counter()
    rows = [
        dict(tokenizer(pair["document"], max_length=1024, truncation=True))
        | {"labels": tokenizer(text_target=pair["summary"], max_length=128, truncation=True)["input_ids"]}
        for pair in pairs
    ]
    collator = transformers.DataCollatorForSeq2Seq(tokenizer, model)
    trainer = transformers.Seq2SeqTrainer(model, arguments, collator, rows)
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    return time.perf_counter() - start


def search_ours(documents: list[str], precision: Precision, folder: Path, engine: str) -> tuple[float, list[str]]:
    summarizer = Summarizer.load(folder, precision=precision, batch_size=BATCH, **ENGINES[engine])
    summarizer.summarize(documents[0][:40])
    start = time.perf_counter()
    written = summarizer.summarize(documents)
    return time.perf_counter() - start, written


def search_theirs(documents: list[str], bf16: bool, folder: Path) -> tuple[float, list[str]]:
    import transformers

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.bfloat16 if bf16 else torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def generate(texts: list[str]) -> list[str]:
        inputs = tokenizer(texts, max_length=512, truncation=True, padding=True, return_tensors="pt")
        return tokenizer.batch_decode(model.generate(**inputs), skip_special_tokens=True)

    generate([documents[0][:40]])
    start = time.perf_counter()
    ordered = sorted(documents, key=lambda text: len(tokenizer(text)["input_ids"]))
    written = [text for first in range(0, len(ordered), BATCH) for text in generate(ordered[first : first + BATCH])]
    found = dict(zip(ordered, written, strict=True))
    return time.perf_counter() - start, [found[document] for document in documents]


def measure(
    chats: Path | None,
    precision: Precision,
    threads: int,
    summaries: int = SUMMARIES,
    model: Path | None = None,
    engines: Sequence[str] = tuple(ENGINES),
) -> Record:
    """The figures for `make bench`. With a `model`, nothing is trained."""

    def alone(work: Callable[..., Any], *arguments: object) -> Any:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), torch.set_num_threads, (threads,)) as pool:
            return pool.submit(work, *arguments).result()

    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    training, validation = read_chats(chats, summaries)
    documents = [pair["document"] for pair in validation]
    references = [tokenize(pair["summary"], "en") for pair in validation]
    bf16, figures = Hardware.choose(precision).bf16, dict[str, Any](chats="given" if chats else "invented")
    with tempfile.TemporaryDirectory() as scratch:
        folder = model or Path(scratch, "ours")
        if not model:
            theirs, ours = alone(train_theirs, training, bf16, scratch), alone(train_ours, training, precision, folder)
            note(f"seq2seq, train: {len(training) / ours:.3g} pairs a second, Trainer {len(training) / theirs:.3g}")
            figures["seq2seq_train_vs_trainer"] = round(theirs / ours, 2)
        searches = {"generate": alone(search_theirs, documents, bf16, folder)}
        searches |= {engine: alone(search_ours, documents, precision, folder, engine) for engine in engines}
    scores = {}
    for name, (seconds, written) in searches.items():
        scores[name] = mean_rouge([tokenize(text, "en") for text in written], references, "en")["rouge1"]
        note(f"seq2seq, {name}: {len(documents) / seconds:.3g} summaries a second, ROUGE-1 {scores[name]:.2f}")
    return figures | fastest_as_good({name: seconds for name, (seconds, _) in searches.items()}, scores)


def fastest_as_good(seconds: dict[str, float], scores: dict[str, float]) -> Record:
    """The ratio for the fastest of our engines that loses at most 0.3 ROUGE-1 to `generate`."""
    ours = {
        engine: {
            "speed": round(seconds["generate"] / seconds[engine], 2),
            "rouge1": round(score - scores["generate"], 2),
        }
        for engine, score in scores.items()
        if engine != "generate"
    }
    ratio = max((found["speed"] for found in ours.values() if found["rouge1"] >= -0.3), default=None)
    return {"seq2seq_decode_vs_generate": ratio, "seq2seq_engines": ours}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--chats", type=Path, help="a corpus such as SAMSum, in place of invented chats")
    parser.add_argument("--summaries", type=int, default=SUMMARIES)
    parser.add_argument("--model", type=Path, help="a trained model folder, to time only the search")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--precision", choices=["auto", "fp32", "bf16"], default="auto")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    with exit_on_user_error():
        print(json.dumps(measure(**vars(parser.parse_args()))))
