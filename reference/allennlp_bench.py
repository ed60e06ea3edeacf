"""AllenNLP's side of `make bench`: the calls of its trainer's inner loop, and its beam search."""

import torch
from allennlp.common import Params
from allennlp.data import DatasetReader
from allennlp.models import Model
from allennlp.training.optimizers import Optimizer

from benchmarks.worker import Job, Pairs, Work, expect_all_steps, serve
from reference import allennlp_copynet as copynet


def build(job: Job) -> tuple[Model, DatasetReader]:
    torch.manual_seed(1)
    config = copynet.model_config(job["recipe"]["model"], job["recipe"]["decode"])
    model = Model.from_params(Params(config), vocab=copynet.make_vocabulary(job["words"], job["words"]))
    return model, DatasetReader.from_params(Params(copynet.reader_config()))


def train(job: Job) -> Work:
    model, reader = build(job)
    trainer = copynet.trainer_config(job["recipe"]["train"])
    optimizer = Optimizer.from_params(Params(trainer["optimizer"]), model_parameters=list(model.named_parameters()))

    def step(pairs: Pairs) -> None:
        optimizer.zero_grad()
        model(**copynet.make_batch(reader, model.vocab, pairs))["loss"].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), trainer["grad_norm"])
        torch.nn.utils.clip_grad_value_(model.parameters(), trainer["grad_clipping"])
        optimizer.step()

    return step


def decode(job: Job) -> Work:
    model, reader = build(job)

    def search(pairs: Pairs) -> None:
        found = copynet.search(model, reader, [source for source, _ in pairs])
        expect_all_steps(job, [len(beams[0]["words"]) for beams in found])

    return search


if __name__ == "__main__":
    serve(train=train, decode=decode)
