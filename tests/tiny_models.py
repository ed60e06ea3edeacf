"""Tiny models with random weights, written to a folder with no network. The same call gives the same files."""

import json
import string
from pathlib import Path

import numpy as np

WIDTH = 16
LAYERS = 2
CHARACTERS = string.ascii_letters + string.digits + string.punctuation + "äöüÄÖÜß"
# Most words fall apart into characters, so short texts already span several windows.
MERGES = [("t", "h"), ("i", "n"), ("a", "n"), ("e", "r")]

ELMO_OPTIONS = {
    "lstm": {
        "dim": 12,
        "projection_dim": WIDTH // 2,
        "n_layers": LAYERS,
        "cell_clip": 3,
        "proj_clip": 3,
        "use_skip_connections": True,
    },
    "char_cnn": {
        "activation": "relu",
        "embedding": {"dim": 4},
        "filters": [[1, 4], [2, 4], [3, 8]],
        "n_highway": 2,
        "n_characters": 262,
        "max_characters_per_token": 50,
    },
}


def tiny_bert(folder, positions=512):
    """Cased, like multilingual BERT."""
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", *CHARACTERS, *(f"##{c}" for c in CHARACTERS)]
    tokenizer = BertTokenizer(vocab=_numbered(pieces), do_lower_case=False)
    return _save(folder, tokenizer, BertModel, BertConfig(**_encoder_sizes(pieces, positions)))


def tiny_roberta(folder, positions=512):
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *_byte_pieces()]
    tokenizer = RobertaTokenizer(vocab=_numbered(pieces), merges=MERGES)
    return _save(folder, tokenizer, RobertaModel, RobertaConfig(**_encoder_sizes(pieces, positions + 2)))


def tiny_gpt(folder, positions=512):
    from transformers import OpenAIGPTConfig, OpenAIGPTLMHeadModel, OpenAIGPTTokenizer

    pieces = ["<unk>", *CHARACTERS, *(f"{c}</w>" for c in CHARACTERS), *map("".join, MERGES)]
    tokenizer = OpenAIGPTTokenizer(vocab=_numbered(pieces), merges=MERGES)
    return _save(folder, tokenizer, OpenAIGPTLMHeadModel, OpenAIGPTConfig(**_decoder_sizes(pieces, positions)))


def tiny_gpt2(folder, positions=512):
    from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

    pieces = ["<|endoftext|>", *_byte_pieces()]
    tokenizer = GPT2Tokenizer(vocab=_numbered(pieces), merges=MERGES)
    config = GPT2Config(**_decoder_sizes(pieces, positions), bos_token_id=0, eos_token_id=0)
    return _save(folder, tokenizer, GPT2LMHeadModel, config)


def tiny_bart(folder, positions=512):
    from transformers import BartConfig, BartForConditionalGeneration, RobertaTokenizer

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *_byte_pieces()]
    tokenizer = RobertaTokenizer(vocab=_numbered(pieces), merges=MERGES)
    sizes = {"layers": LAYERS, "attention_heads": 2, "ffn_dim": 2 * WIDTH}
    config = BartConfig(
        vocab_size=len(pieces),
        d_model=WIDTH,
        max_position_embeddings=positions,
        init_std=0.5,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    return _save(folder, tokenizer, BartForConditionalGeneration, config)


def tiny_xlnet(folder):
    from transformers import XLNetConfig, XLNetModel, XLNetTokenizer

    pieces = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>", "▁", *CHARACTERS]
    tokenizer = XLNetTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    sizes = {"d_model": WIDTH, "n_layer": LAYERS, "n_head": 2, "d_inner": 2 * WIDTH}
    return _save(folder, tokenizer, XLNetModel, XLNetConfig(vocab_size=len(pieces), initializer_range=0.2, **sizes))


def tiny_elmo(folder):
    """weights.hdf5 and options.json in the published layout."""
    import h5py

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "options.json").write_text(json.dumps(ELMO_OPTIONS))
    random = np.random.default_rng(0)
    with h5py.File(folder / "weights.hdf5", "w") as file:
        for name, shape in elmo_layout(ELMO_OPTIONS).items():
            file[name] = random.normal(0, 0.3, shape).astype(np.float32)
    return folder


def elmo_layout(options):
    """The name and shape of each array in the weights file that goes with `options`."""
    cnn, cell, width = options["char_cnn"], options["lstm"]["dim"], options["lstm"]["projection_dim"]
    channels = sum(count for _, count in cnn["filters"])
    shapes = {"char_embed": (261, cnn["embedding"]["dim"])}
    for n, (size, count) in enumerate(cnn["filters"]):
        shapes |= {f"CNN/W_cnn_{n}": (1, size, cnn["embedding"]["dim"], count), f"CNN/b_cnn_{n}": (count,)}
    for n in range(cnn["n_highway"]):
        for part in ("carry", "transform"):
            shapes |= {f"CNN_high_{n}/W_{part}": (channels, channels), f"CNN_high_{n}/b_{part}": (channels,)}
    shapes |= {"CNN_proj/W_proj": (channels, width), "CNN_proj/b_proj": (width,)}
    for direction in range(2):
        for n in range(options["lstm"]["n_layers"]):
            lstm = f"RNN_{direction}/RNN/MultiRNNCell/Cell{n}/LSTMCell"
            shapes |= {f"{lstm}/W_0": (2 * width, 4 * cell), f"{lstm}/B": (4 * cell,), f"{lstm}/W_P_0": (cell, width)}
    return shapes


def tiny_vectors(path, words, width):
    """GloVe's text format."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    lines = [" ".join([word, *(f"{x:.5f}" for x in random.normal(0, 0.5, width))]) + "\n" for word in words]
    path.write_text("".join(lines), encoding="utf-8")
    return path


def _numbered(pieces):
    return {piece: index for index, piece in enumerate(pieces)}


def _byte_pieces():
    from tokenizers.pre_tokenizers import ByteLevel

    return [*sorted(ByteLevel.alphabet()), *map("".join, MERGES)]


def _encoder_sizes(pieces, positions):
    return {
        "vocab_size": len(pieces),
        "hidden_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "intermediate_size": 2 * WIDTH,
        "max_position_embeddings": positions,
        "initializer_range": 0.2,  # large enough for context to show
    }


def _decoder_sizes(pieces, positions):
    sizes = {"n_embd": WIDTH, "n_layer": LAYERS, "n_head": 2, "n_positions": positions}
    return {"vocab_size": len(pieces), "initializer_range": 0.2, **sizes}


def _save(folder, tokenizer, kind, config):
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        kind(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)
