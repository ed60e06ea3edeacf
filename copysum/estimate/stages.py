"""The work in the pipeline's stages: what a step and a summary cost, times the pairs, epochs and articles."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from statistics import fmean
from typing import NamedTuple

from copysum.corpus.settings import Size
from copysum.evaluation.measures import MEASURES
from copysum.project.params import Params
from copysum.project.runs import RunSpec
from copysum.settings import Split
from copysum.storage.files import Record, fingerprint
from copysum.systems.cost import FLOAT, Cost, Lengths, Work, transformer
from copysum.systems.kinds import KINDS
from copysum.training.settings import TrainSettings

STAGE = Work(python=1.5)  # starting any stage, and DVC's work around it
REPORT = Work(python=10)
READ, TOKENIZE, COUNT, SCORE = 2e-6, 3e-6, 3e-7, 1e-5  # seconds of Python for each word of a pair
BYTES_A_WORD, PROCESS_BYTES = 6, 450e6
# The share of its epochs that training with `patience` is taken to run: within a factor of 1.5 of half, and of all.
EARLY_STOP = 0.75
GREEDY = 0.5  # of a search's work, for the curves' quick summaries


class Corpus(NamedTuple):
    sizes: Mapping[Split, int]
    documents: list[int]  # the words in a sample of its training pairs
    summaries: list[int]

    @classmethod
    def of(cls, sizes: Mapping[Split, int], tokenized: list[Record]) -> "Corpus":
        documents, summaries = ([len(pair[key].split()) for pair in tokenized] for key in ("document", "summary"))
        return cls(sizes, documents, summaries)

    @property
    def lengths(self) -> Lengths:
        return Lengths(self.documents, self.summaries, self.sizes["train"])

    def size(self, split: Split, wanted: Size) -> int:
        return self.sizes[split] if wanted == "all" else min(wanted, self.sizes[split])


NEWS = Corpus({"train": 287_000, "validation": 13_400, "test": 11_500}, [350, 700, 1300], [35, 55, 80])


class Piece(NamedTuple):
    """A stage, or a part of one."""

    stage: str
    key: str  # what decides its outputs: pieces with the same key are done once
    work: Work
    run: str = ""  # empty for what runs share
    disk: float = 0
    memory: float = 0  # of its tensors


def cost_of(run: RunSpec, corpus: Corpus) -> Cost:
    return resolve_name(KINDS[run.settings.kind].cost)(run.settings, corpus.lengths)


def peak_memory(params: Params, corpus: Corpus = NEWS) -> float:
    """The bytes that the largest of the runs needs."""
    return PROCESS_BYTES + max(cost_of(run, corpus).memory for run in params.runs())


def epochs(train: TrainSettings) -> float:
    return min(max(EARLY_STOP * train.epochs, train.patience + 1), train.epochs) if train.patience else train.epochs


def training(cost: Cost, pairs: int, validation: int) -> Work:
    """After each epoch, the validation pairs get a loss and a few of them a quick summary."""
    if not cost.train:
        return cost.start
    checking = validation * cost.loss + GREEDY * min(validation, cost.train.rouge_sample) * cost.summary
    return cost.start + (pairs + validation) * cost.prepare + epochs(cost.train) * (pairs * cost.step + checking)


def pieces(params: Params, corpus: Corpus) -> Iterator[Piece]:
    """Each stage costs `STAGE` besides."""
    source = fingerprint(params.corpora[params.corpus].model_dump(mode="json"), params.local.corpus)
    words = fmean(corpus.documents) + fmean(corpus.summaries)
    total = words * sum(corpus.sizes.values())
    # A file stands in DVC's cache and in the clone that made it, and a tokenized pair keeps its raw form.
    yield Piece("download", f"read {source}", Work(python=READ * total), disk=2 * BYTES_A_WORD * total)
    yield Piece("tokenize", f"tokenized {source}", Work(python=TOKENIZE * total), disk=4 * BYTES_A_WORD * total)
    yield Piece("vocab", f"counted {source}", Work(python=COUNT * total))

    articles, judging = corpus.size(params.evaluate.split, params.evaluate.size), list(_judging(params, corpus))
    scoring = sum((judge.start + articles * judge.summary for judge in judging), Work(python=SCORE * articles * words))
    for run in params.runs():
        *steps, score = run.stages
        cost, sizes = cost_of(run, corpus), params.datasets.get(run.dataset)
        data = source, sizes and sizes.model_dump(), params.pick, params.precision
        trained = fingerprint(*data, run.name, run.settings.model_dump(mode="json", exclude={"decode"}))
        scored = fingerprint(*data, run.name, run.settings.model_dump(mode="json"), params.evaluate.model_dump())
        if sizes:
            pairs, validation = corpus.size("train", sizes.train), corpus.size("validation", sizes.validation)
            if cost.embedding:
                yield _vectors(f"embed@{run.dataset}-{cost.embedding}", cost, pairs + validation, data)
                yield _vectors(steps[-1], cost, articles, (source, params.evaluate.model_dump()))
            work, disk = training(cost, pairs, validation), 2 * FLOAT * cost.weights
            yield Piece(steps[0], trained, work, run.name, disk, cost.memory)
        work = cost.start + articles * (cost.summary + cost.loss)
        yield Piece(steps[-1], scored, work, run.name, memory=FLOAT * cost.weights if sizes else cost.memory)
        yield Piece(score, f"scores of {scored}", scoring, run.name, memory=sum(judge.memory for judge in judging))
    yield Piece("plot", fingerprint(params.model_dump_json()), REPORT)


def _vectors(stage: str, cost: Cost, documents: int, which: object) -> Piece:
    key = fingerprint(cost.embedding, cost.vector_bytes, which)
    return Piece(stage, key, cost.start + documents * cost.embed, disk=documents * cost.vector_bytes)


def _judging(params: Params, corpus: Corpus) -> Iterator[Cost]:
    """A measure's model reads each sentence of a summary beside a few passages of the document."""
    for name, measure in MEASURES.items():
        if measure.model and (given := getattr(params.evaluate, name, None)):
            model_name, _, revision = (measure.model if given is True else given).partition("@")
            model, sentences = transformer(model_name, revision or None), max(fmean(corpus.summaries) / 18, 1)
            yield Cost(3 * sentences * model.read(64, 8), start=model.start, memory=FLOAT * model.weights)
