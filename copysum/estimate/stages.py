"""The work in the pipeline's stages: what a step and a summary cost, times the pairs, epochs and articles."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from copysum.estimate.formulas import FLOAT, NEWS, Corpus, Cost, bertscore, cost_of, judge, training
from copysum.estimate.rates import Work
from copysum.evaluation.measures import asked_models
from copysum.project.params import Params
from copysum.storage.files import fingerprint

STAGE, REPORT = Work(python=1.5), Work(python=10)  # starting any stage, and writing the report
READ, TOKENIZE, SCORE = 2e-6, 3.3e-6, 1e-5  # seconds of Python for each word of a pair
BYTES_A_WORD, PROCESS_BYTES = 6, 450e6
JUDGED_OF_QUOTES = 0.1  # a guess at the share of an extract's sentences that are trimmed, and so have to be judged


class Requests(NamedTuple):
    endpoint: str
    number: int
    sent: float  # tokens
    written: float


class Piece(NamedTuple):
    """A stage, or a part of one."""

    stage: str
    key: str  # what decides its outputs: pieces with the same key are done once
    work: Work
    run: str = ""  # empty for what runs share
    disk: float = 0
    memory: float = 0  # of its tensors
    requests: Requests | None = None


def peak_memory(params: Params, corpus: Corpus = NEWS) -> float:
    """The bytes that the largest of the runs needs."""
    return PROCESS_BYTES + max(cost_of(run, corpus).memory for run in params.runs())


def measure_costs(params: Params, corpus: Corpus, quotes: bool = False) -> list[Cost]:
    """Of the measures that run a model on this machine. A system that `quotes` leaves the judge little to do."""
    asked = asked_models(params.evaluate.model_dump(), params.corpora[params.corpus].language)
    judged = JUDGED_OF_QUOTES if quotes else 1
    return [
        bertscore(model, corpus) if name == "bertscore" else judge(model, corpus, judged)
        for name, model in asked.items()
    ]


def pieces(params: Params, corpus: Corpus) -> Iterator[Piece]:
    """Each stage costs `STAGE` besides."""
    source = fingerprint(params.corpora[params.corpus].model_dump(mode="json"), params.local.corpus)
    words = fmean(corpus.documents) + fmean(corpus.summaries)
    total = words * sum(corpus.sizes.values())
    # A file stands in DVC's cache and in the clone that made it, and a tokenized pair keeps its raw form.
    yield Piece("download", f"read {source}", Work(python=READ * total), disk=2 * BYTES_A_WORD * total)
    yield Piece("tokenize", f"tokenized {source}", Work(python=TOKENIZE * total), disk=4 * BYTES_A_WORD * total)

    articles, evaluate = corpus.size(params.evaluate.split, params.evaluate.size), params.evaluate.model_dump()
    for run in params.runs():
        *steps, score = run.stages
        cost, sizes = cost_of(run, corpus), params.datasets.get(run.dataset)
        data = source, sizes and sizes.model_dump(), params.pick, params.precision
        trained = fingerprint(*data, run.name, run.settings.model_dump(mode="json", exclude={"decode"}))
        scored = fingerprint(*data, run.name, run.settings.model_dump(mode="json"), evaluate)
        if sizes:
            pairs, validation = corpus.size("train", sizes.train), corpus.size("validation", sizes.validation)
            if cost.vectors:
                name, work, disk = cost.vectors
                shared = {f"embed@{run.dataset}-{name}": (pairs + validation, data), steps[-1]: (articles, evaluate)}
                for stage, (count, which) in shared.items():
                    key = fingerprint(name, disk, source, which)
                    yield Piece(stage, key, cost.start + count * work, disk=count * disk)
            work, disk = training(cost, pairs, validation), 2 * FLOAT * cost.weights
            yield Piece(steps[0], trained, work, run.name, disk, cost.memory)
        work = cost.start + articles * (cost.summary + cost.loss)
        requests = None
        if cost.request:
            endpoint, sent, written = cost.request
            requests = Requests(endpoint, articles, articles * sent, articles * written)
        yield Piece(steps[-1], scored, work, run.name, memory=FLOAT * cost.weights + cost.borrowed, requests=requests)
        judges = measure_costs(params, corpus, run.settings.quotes)
        scoring = sum((one.start + articles * one.summary for one in judges), Work(python=SCORE * articles * words))
        yield Piece(score, f"scores of {scored}", scoring, run.name, memory=sum(one.memory for one in judges))
    yield Piece("plot", fingerprint(params.model_dump_json()), REPORT)
