"""copysum's side of `make bench`: the functions that the train, predict and embed stages call, from words on."""

import math
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import copysum  # noqa: F401 - as in a stage, it comes before torch to set how threads wait

# isort: split
import torch

from benchmarks.worker import Job, Pairs, Work, expect_all_steps, serve
from copysum.compute.hardware import Hardware
from copysum.embeddings.contextual import hub_spec, load_contextual
from copysum.embeddings.settings import ContextualSettings
from copysum.embeddings.store import frozen_vectors
from copysum.systems.copynet.model import Examples, Model, ModelConfig
from copysum.systems.copynet.settings import DecodeSettings
from copysum.systems.copynet.system import predict
from copysum.text.vocabulary import ClipSettings, Vocabulary
from copysum.training.learner import Learner
from copysum.training.settings import TrainSettings

UNCLIPPED = ClipSettings(source=10**6, target=10**6)


def build(job: Job) -> tuple[Model, Hardware]:
    torch.manual_seed(1)
    config = ModelConfig(clip=UNCLIPPED, encoder=job["encoder"], network=job["recipe"]["model"])
    model = Model(config, Vocabulary(job["words"], lowercase=True))
    hardware = Hardware.choose(job["precision"], model)
    return model.to(hardware.device), hardware


def examples(model: Model, pairs: Pairs, hardware: Hardware) -> Examples:
    return model.examples([{"document": source, "summary": target} for source, target in pairs], hardware)


def train(job: Job) -> Work:
    model, hardware = build(job)
    learner = Learner(model, TrainSettings(**job["recipe"]["train"]), hardware)

    def step(pairs: Pairs) -> None:
        if not math.isfinite(learner.step(examples(model, pairs, hardware).batch(range(len(pairs))))):
            raise RuntimeError("the loss is not finite, so the step was cut short")

    return step


def decode(job: Job) -> Work:
    model, hardware = build(job)
    settings = DecodeSettings(**job["recipe"]["decode"], unknown_reads_source=True)

    def search(pairs: Pairs) -> None:
        found = predict(model, examples(model, pairs, hardware), range(len(pairs)), settings, hardware)
        expect_all_steps(job, [len(record["prediction"].split()) for record in found])

    return search


def embed(job: Job) -> Work:
    from transformers import AutoTokenizer

    hardware = Hardware.choose(job["precision"])
    spec = hub_spec(ContextualSettings(model=job["contextual"]))
    load = cache(lambda: load_contextual(spec))
    # Real words, as the number of pieces decides the cost: made-up ones would fall into three or four each.
    pieces = AutoTokenizer.from_pretrained(job["contextual"], revision=spec.revision).get_vocab()
    whole = [piece for piece in sorted(pieces, key=pieces.__getitem__) if piece.isascii() and piece.isalpha()]

    def spell(word: str, position: int) -> str:
        """Every ninth word takes a second piece."""
        return whole[int(word[1:]) % len(whole)] + ("." if position % 9 == 8 else "")

    def fill_store(pairs: Pairs) -> None:
        texts = [[spell(word, position) for position, word in enumerate(source.split())] for source, _ in pairs]
        with tempfile.TemporaryDirectory() as root:
            frozen_vectors(spec, load, texts, Path(root), math.inf, hardware)

    return fill_store


def multiply(job: Job) -> Work:
    """One large matrix product, by the faster of torch's default library and oneDNN."""
    hardware = Hardware.choose(job["precision"])
    dtype = torch.bfloat16 if hardware.bf16 else torch.float32
    side = job["side"]
    matrices = [torch.randn(side, side, dtype=dtype, device=hardware.device)]
    if hardware.device.type == "cpu" and torch.backends.mkldnn.is_available():
        with suppress(RuntimeError):  # it refuses bf16 on some CPUs
            matrices.append(matrices[0].to_mkldnn())

    def seconds(matrix: torch.Tensor) -> float:
        start = time.perf_counter()
        torch.nn.functional.linear(matrix, matrix)
        if matrix.is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    faster = min(matrices, key=lambda matrix: min(seconds(matrix) for _ in range(3)))
    return lambda pairs: seconds(faster)


if __name__ == "__main__":
    serve(train=train, decode=decode, embed=embed, multiply=multiply)
