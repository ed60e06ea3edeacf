"""A few steps of one summarizer, timed in a process of its own: `python -m copysum.estimate.probe FOLDER`.

The folder holds the job, and receives what was measured.
"""

import logging
import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any

import psutil
import torch

from copysum.compute.hardware import Hardware
from copysum.errors import exit_on_user_error, quiet_libraries
from copysum.estimate.inputs import has_weights
from copysum.estimate.measured import JOB, RESULT, Job, Measured
from copysum.project.workspace import size_of
from copysum.settings import parse
from copysum.storage.files import Record, read_json, write_json
from copysum.systems.kinds import Method, ModelEntry, system_class
from copysum.systems.system import Kind, System, Task
from copysum.text.vocabulary import Vocabulary

BATCHES, MOST_DECODED = 3, 32
LONGEST_IN_A_BATCH = 1.6  # times the mean summary's words: a search goes on until all of its batch have ended

Clock = Callable[[], float]


class Noticed(Sequence[Record]):
    """Records that note when they are first read, which is when a system has been loaded and starts on its pairs."""

    def __init__(self, records: list[Record], clock: Clock) -> None:
        self.records, self.first_read = records, cache(clock)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        self.first_read()
        return self.records[index]


def typical(records: list[Record], groups: int, size: int) -> list[Record]:
    """Groups of like length, as training and search batch them, from evenly spaced places among the lengths."""
    ordered = sorted(records, key=lambda record: len(record["document"]))
    middles = (len(ordered) * (2 * group + 1) // (2 * groups) for group in range(groups))
    return [ordered[(middle - size // 2 + place) % len(ordered)] for middle in middles for place in range(size)]


def measure(job: Job, scratch: Path, clock: Clock) -> Measured:
    if job.catalogue == "entailment":
        return _entailment(job, scratch, clock)
    found: Record = {}
    settings, decode = _copynet(job, scratch) if job.catalogue == "recipes" else (_entry(job, scratch), None)
    shortest = [min(job.records, key=lambda record: len(record["document"]))]
    kind, train = system_class(settings.kind), getattr(settings, "train", None)
    learns = train is not None and getattr(settings, "learns", True)

    def trained(epochs: int, records: Sequence[Record], on_epoch: Callable[[Record], None] = lambda _: None) -> System:
        changes = {"epochs": epochs, "patience": None, "rouge_sample": 0}
        short = settings.model_copy(update={"train": train.model_copy(update=changes)} if train else {})
        return kind.train(short, Task(job.language, job.precision, records, shortest, on_epoch=on_epoch))

    system = trained(1, shortest)  # pays for the imports, and for all that is done only once
    found["start"] = clock()
    if train and learns:
        del system
        pairs, ends = typical(job.records, BATCHES, min(train.batch_size, job.train)), list[float]()
        if decode and settings.contextual and not settings.tune:
            found |= _frozen(settings, pairs, job, clock)
        system = trained(2, noticed := Noticed(pairs, clock), lambda _: ends.append(clock()))
        first, later = ends[0] - noticed.first_read(), ends[-1] - ends[0]
        found |= {"first_epoch": max(first, later) / len(pairs), "later_epoch": later / len(pairs)}
        system.save(scratch / "model", {"corpus": "", "dataset": "", "train_pairs": len(pairs), "seed": 1})
        found["model_bytes"] = size_of([scratch / "model"])
    if decode:
        system = type(system)(system.model, decode, settings.store)  # type: ignore[attr-defined, call-arg]

    batch = getattr(decode or getattr(settings, "decode", None), "batch_size", 1)
    articles = typical(job.records, 1 if batch > 1 else BATCHES, min(batch, MOST_DECODED, job.articles))
    for name, work in (("summary", system.summarize), ("loss", system.loss)):
        began = clock()
        work(articles, range(len(articles)))
        found[name] = (clock() - began) / len(articles)
    return Measured(**found)


def _entry(job: Job, scratch: Path) -> Any:
    settings: Kind = parse(Method if job.catalogue == "methods" else ModelEntry, job.settings, "params.yaml")
    changes: Record = {}
    if model := getattr(settings, "model", None):
        head = {"seq2seq": "AutoModelForSeq2SeqLM", "continuation": "AutoModelForCausalLM"}.get(settings.kind)
        changes = _at_hand(model, job.settings.get("revision"), head or "AutoModel", scratch)
    if settings.kind == "seq2seq":  # a barely trained model does not yet end where a trained one would
        search = settings.decode  # type: ignore[attr-defined]
        tokens = max(round(LONGEST_IN_A_BATCH * fmean(_summary_lengths(job))), search.min_tokens or 0)
        tokens = min(tokens, search.max_tokens or settings.clip.target)  # type: ignore[attr-defined]
        changes["decode"] = search.model_copy(update={"min_tokens": tokens, "max_tokens": tokens})
    return settings.model_copy(update=changes)


def _copynet(job: Job, scratch: Path) -> tuple[Any, Any]:
    """The settings for training and for the search. The vocabulary is filled up to the size that the corpus gives."""
    from copysum.embeddings.contextual import elmo_files, elmo_spec, hub_spec
    from copysum.embeddings.settings import EmbeddingSettings
    from copysum.systems.copynet.settings import CopyNetKind, SavedDecoding, in_words

    recipe, embedding = job.settings["recipe"], parse(EmbeddingSettings, job.settings["embedding"], "params.yaml")
    words = list(dict.fromkeys(word for record in job.records for word in record["document"].lower().split()))
    size = min(recipe["vocabulary"]["size"], round(len(words) * (job.corpus / len(job.records)) ** 0.5))  # Heaps' law
    filler = " ".join(f"w{number}x" for number in range(size - len(words)))
    Vocabulary.count([*(record["document"] for record in job.records), filler], size, True).save(scratch / "words.json")
    fields = {key: recipe[key] for key in ("clip", "train")} | {"encoder": job.settings["encoder"], "vectors": None}
    fields["network"] = recipe["model"] | ({"word_width": embedding.vectors.width} if embedding.vectors else {})
    fields |= {"vocabulary": scratch / "words.json", "store": {"root": scratch / "features", "budget_gb": 1000}}
    spec = None
    if (contextual := embedding.contextual) and contextual.elmo:
        local = job.settings["elmo"]
        weights, options = elmo_files(contextual.elmo, local and Path(local), Path("data", "downloads"))
        spec, fields["elmo_weights"] = elmo_spec(contextual, weights, options), weights
    elif contextual:
        changes = _at_hand(str(contextual.model), contextual.revision, "AutoModel", scratch)
        spec = hub_spec(contextual.model_copy(update=changes))
    fields |= {"kind": "copynet", "contextual": spec, "tune": contextual and contextual.tune}

    lengths = _summary_lengths(job)
    decode = parse(SavedDecoding, in_words(recipe["decode"], median(lengths)) | {"precision": job.precision}, "decode")
    length = min(max(round(LONGEST_IN_A_BATCH * fmean(lengths)), decode.min_length), decode.max_length)
    return parse(CopyNetKind, fields, "params.yaml"), decode.model_copy(
        update={"min_length": length, "max_length": length}
    )


def _frozen(settings: Any, pairs: list[Record], job: Job, clock: Clock) -> Record:
    """The work of the stage `embed`. Training then finds these vectors stored, as it does in the pipeline."""
    from copysum.embeddings.contextual import load_contextual
    from copysum.embeddings.store import frozen_vectors
    from copysum.text.vocabulary import Clipped

    model, store = load_contextual(settings.contextual, settings.elmo_weights), settings.store
    texts, before, began = Clipped(pairs, "document", settings.clip.source), size_of([store.root]), clock()
    frozen_vectors(
        settings.contextual, lambda: model, texts, store.root, store.budget_gb, Hardware.choose(job.precision)
    )
    return {"embed": (clock() - began) / len(pairs), "vector_bytes": (size_of([store.root]) - before) / len(pairs)}


def _entailment(job: Job, scratch: Path, clock: Clock) -> Measured:
    from copysum.evaluation.entailment import Entailment
    from copysum.evaluation.measures import Text

    name, _, revision = job.settings["model"].partition("@")
    stand_in = _at_hand(name, revision or None, "AutoModelForSequenceClassification", scratch)
    judge = Entailment(stand_in.get("model") or job.settings["model"])
    records = typical(job.records, BATCHES, 1)
    texts = [(Text(record["summary"], job.language), Text(record["document"], job.language)) for record in records]
    judge(texts[:1])
    start = clock()
    judge(texts[1:])
    return Measured(start=start, summary=(clock() - start) / len(texts[1:]))


def _at_hand(name: str, revision: str | None, head: str, scratch: Path) -> Record:
    """For a model that is not downloaded yet, the keys that name one of its shape with random weights."""
    if has_weights(name, revision):
        return {}
    import transformers

    from copysum.hub.loading import load_config, load_tokenizer

    config = load_config(name, revision or "main")
    model = getattr(transformers, head).from_config(config, dtype=torch.float32, trust_remote_code=False)
    model.save_pretrained(scratch / "stand-in")
    load_tokenizer(name, revision or "main").save_pretrained(scratch / "stand-in")
    return {"model": str(scratch / "stand-in"), "revision": None}


def _summary_lengths(job: Job) -> list[int]:
    return [len(record["summary"].split()) for record in job.records]


def main(folder: Path) -> None:
    job, born = parse(Job, read_json(folder / JOB), JOB), psutil.Process().create_time()
    found = measure(job, folder, time.process_time if job.cpu_time else lambda: time.time() - born)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    write_json(folder / RESULT, found.model_dump() | {"memory": peak, "gpu_memory": torch.cuda.max_memory_reserved()})


if __name__ == "__main__":
    with exit_on_user_error():
        quiet_libraries(logging.NullHandler())
        main(Path(sys.argv[1]))
