"""Tiny encoder-decoders with random weights, one for each family's way of storing its tables."""

import json
from functools import partial

import torch
import transformers
from safetensors.torch import load_file, save_file

from tests.tiny_models import CHARACTERS, WIDTH, _byte_pieces, _numbered, _save

PIECES = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *((piece, -1.0) for piece in "▁" + CHARACTERS)]
BART_SIZES = {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 2 * WIDTH}.items()
} | {"d_model": WIDTH, "max_position_embeddings": 64, "init_std": 0.3}


def bart(folder, **changes):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *_byte_pieces()]
    tokenizer = transformers.RobertaTokenizer(vocab=_numbered(pieces), merges=[])
    config = transformers.BartConfig(vocab_size=len(pieces), **BART_SIZES | changes)
    return _save(folder, tokenizer, transformers.BartForConditionalGeneration, config)


def pegasus(folder):
    tokenizer = transformers.PegasusTokenizer(vocab=PIECES, offset=2)
    config = transformers.PegasusConfig(vocab_size=len(tokenizer), **BART_SIZES)
    return _save(folder, tokenizer, transformers.PegasusForConditionalGeneration, config)


def t5(folder, family="T5", **changes):
    sizes = {"d_model": WIDTH, "d_kv": 8, "d_ff": 2 * WIDTH, "num_layers": 1, "num_heads": 2}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(PIECES), decoder_start_token_id=0, **sizes | changes
    )
    tokenizer = transformers.T5Tokenizer(vocab=PIECES, extra_ids=0)
    return _save(folder, tokenizer, getattr(transformers, f"{family}ForConditionalGeneration"), config)


def untied(folder, family):
    """T5 1.1 and mT5 as they are published: with an output layer of their own."""
    t5(folder, family, feed_forward_proj="gated-gelu", num_decoder_layers=1)
    config = json.loads((folder / "config.json").read_text()) | {"tie_word_embeddings": False}
    config.pop("scale_decoder_outputs", None)
    (folder / "config.json").write_text(json.dumps(config))
    weights = {name: weight.clone() for name, weight in load_file(folder / "model.safetensors").items()}
    weights["lm_head.weight"] = torch.randn(len(PIECES), WIDTH, generator=torch.Generator().manual_seed(0))
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


FAMILIES = {
    "bart": bart,
    "t5": t5,
    "t5_1_1": partial(untied, family="T5"),
    "mt5": partial(untied, family="MT5"),
    "pegasus": pegasus,
}
