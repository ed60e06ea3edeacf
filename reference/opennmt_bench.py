"""OpenNMT-py's side of `make bench`: its own trainer and translator, on a copy RNN with additive attention."""

import io
from argparse import Namespace
from typing import Any

import torch
from onmt import opts
from onmt.constants import DefaultTokens, ModelTask
from onmt.inputters.inputter import dict_to_vocabs
from onmt.inputters.text_utils import _addcopykeys, numericalize, tensorify
from onmt.model_builder import build_model
from onmt.trainer import build_trainer
from onmt.translate import GNMTGlobalScorer, Translator
from onmt.utils.optimizers import Optimizer
from onmt.utils.parse import ArgumentParser

from benchmarks.worker import Job, Pairs, Work, expect_all_steps, serve


def parse(declare: Any, command_line: str) -> Namespace:
    parser = ArgumentParser()
    declare(parser)
    return parser.parse_args(command_line.split())


def build(job: Job) -> tuple[torch.nn.Module, dict[str, Any], Namespace]:
    model, train = job["recipe"]["model"], job["recipe"]["train"]
    options = parse(
        opts.train_opts,
        f"""-data unused -src_vocab unused -share_vocab
        -encoder_type brnn -layers 1 -hidden_size {model["width"]} -word_vec_size {model["word_width"]} -bridge
        -global_attention mlp -copy_attn -reuse_copy_attn -dropout 0
        -optim adagrad -learning_rate {train["learning_rate"]} -adagrad_accumulator_init {train["accumulator"]}
        -max_grad_norm {train["clip_norm"]}""",
    )
    options.data = {}
    ArgumentParser.update_model_opts(options)
    ArgumentParser.validate_model_opts(options)
    words = [DefaultTokens.UNK, DefaultTokens.PAD, DefaultTokens.BOS, DefaultTokens.EOS, *job["words"]]
    vocabs = dict_to_vocabs({"src": words, "tgt": words, "data_task": ModelTask.SEQ2SEQ})
    vocabs["src"].default_id = 0
    torch.manual_seed(1)
    return build_model(options, options, vocabs, checkpoint=None, device_id=-1), vocabs, options


def make_batch(vocabs: dict[str, Any], pairs: Pairs, with_targets: bool) -> dict[str, Any]:
    examples = []
    for index, (source, target) in enumerate(pairs):
        example = {"src": {"src": source}, "tgt": {"tgt": target} if with_targets else None}
        example |= {"cid": "bench", "cid_line_number": index}
        examples.append((numericalize(vocabs, _addcopykeys(vocabs, example)), index))
    return tensorify(vocabs, examples, torch.device("cpu"))


def train(job: Job) -> Work:
    model, vocabs, options = build(job)
    trainer = build_trainer(options, -1, model, vocabs, Optimizer.from_opt(model, options))
    return lambda pairs: trainer.train([(make_batch(vocabs, pairs, with_targets=True), 0)], train_steps=0)


def decode(job: Job) -> Work:
    model, vocabs, model_options = build(job)
    settings = job["recipe"]["decode"]
    options = parse(
        opts.translate_opts,
        f"""-model unused -src unused -beam_size {settings["beam"]} -length_penalty none -alpha 0
        -min_length {settings["min_length"]} -max_length {settings["max_length"]} -max_length_ratio 0""",
    )
    scorer = GNMTGlobalScorer.from_opt(options)
    translator = Translator.from_opt(model.eval(), vocabs, options, model_options, scorer, out_file=io.StringIO())

    def search(pairs: Pairs) -> None:
        found = translator.translate_batch(make_batch(vocabs, pairs, with_targets=False), attn_debug=False)
        expect_all_steps(job, [len(beams[0]) for beams in found["predictions"]])

    return search


if __name__ == "__main__":
    serve(train=train, decode=decode)
