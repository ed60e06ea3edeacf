"""The terms in which a kind says what it costs. `estimate/` turns them into seconds.

A kind's formula is a function from its settings and the corpus's `Lengths` to a `Cost`, named in its line of `KINDS`.
Products are counted from the shapes. The other factors were fitted to real steps: benchmarks/estimate.py checks them.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from copysum.hub.lookup import cannot_load
from copysum.storage.files import read_json
from copysum.training.settings import TrainSettings

PIECES_A_WORD = 1.2
LONGEST_IN_A_BATCH = 1.6  # times the mean summary: a search goes on until all of its batch have ended
FLOAT = 4  # bytes


@dataclass(frozen=True)
class Work:
    """Four sorts of work, as machines differ in each of them on its own."""

    products: float = 0  # floating-point operations in matrix products
    traffic: float = 0  # numbers that other operations pass through memory
    calls: float = 0  # of torch, each of which takes a while however small its tensors are
    python: float = 0  # seconds of plain Python on the core of `estimate.rates.REFERENCE`

    def __add__(self, other: "Work") -> "Work":
        return Work(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __rmul__(self, times: float) -> "Work":
        return Work(*(times * part for part in astuple(self)))


class Lengths(NamedTuple):
    """The words in a sample of a corpus's training pairs, punctuation marks included."""

    documents: Sequence[int]
    summaries: Sequence[int]
    pairs: int  # in the whole training split

    def mean(self, source: float, target: float, units: float = 1) -> tuple[float, float]:
        """Of a document and a summary that are cut to these limits, with so many `units` to a word."""
        return (
            fmean(min(units * words, source) for words in self.documents),
            fmean(min(units * words, target) for words in self.summaries),
        )

    def longest(self, source: float, target: float, units: float = 1) -> tuple[float, float]:
        return min(units * max(self.documents), source), min(units * max(self.summaries), target)


class Cost(NamedTuple):
    summary: Work  # writing one
    loss: Work = Work()  # of one reference
    start: Work = Work()  # imports and loading, in each stage
    memory: float = 0  # bytes of tensors at the peak
    train: TrainSettings | None = None  # None if it does not learn
    prepare: Work = Work()  # of one pair, before its first epoch
    step: Work = Work()  # one pair's share of a training step
    weights: float = 0  # that are saved
    embedding: str = ""  # the key of `embeddings` whose frozen vectors runs share,
    embed: Work = Work()  # and one document's vectors
    vector_bytes: float = 0


TORCH = Work(python=3.5)  # importing it


def update(weights: float, train: TrainSettings) -> Work:
    """One pair's share of clipping the gradients and of the optimizer's step."""
    return Work(traffic=30 * weights / train.batch_size)


def training_bytes(weights: float) -> float:
    """Beside each weight that learns: its gradient, the optimizer's two numbers, and its copy from the best epoch."""
    return 4 * FLOAT * weights


class Transformer(NamedTuple):
    width: int
    layers: int  # of the encoder, or of the only stack
    inner: int  # of a feed-forward layer
    words: int
    decoder_layers: int = 0

    @property
    def layer_weights(self) -> int:
        return 4 * self.width**2 + 2 * self.width * self.inner

    @property
    def body(self) -> int:
        """The weights but for the word table. A decoder's layers also attend to the source."""
        return (self.layers + self.decoder_layers) * self.layer_weights + self.decoder_layers * 4 * self.width**2

    @property
    def weights(self) -> int:
        return self.body + self.words * self.width

    @property
    def start(self) -> Work:
        return TORCH + Work(python=4, traffic=10 * self.weights)

    def states(self, pieces: float, window: float = 512) -> float:
        """The numbers that one layer computes for a text."""
        return pieces * (16 * self.width + 2 * self.inner + self.width / 32 * min(pieces, window))

    def kept(self, pieces: float, window: float = 512) -> float:
        """The bytes of the first stack's states that the backward pass needs again."""
        return 0.7 * FLOAT * self.layers * self.states(pieces, window)

    def read(self, pieces: float, batch: int = 1, window: float = 512) -> Work:
        """The forward pass of the first stack over one text of a batch."""
        products = pieces * (2 * self.layer_weights + 4 * self.width * min(pieces, window))
        return self.layers * Work(products, self.states(pieces, window) + self.layer_weights / batch, 100 / batch)

    def write(self, pieces: float, context: float, beam: int = 1, batch: int = 1) -> Work:
        """One text, piece by piece. Each step reads all weights and the context's keys and values again."""
        layers = self.decoder_layers or self.layers
        weights = layers * (self.layer_weights + 2 * self.width**2) + self.words * self.width
        traffic = weights / batch + beam * (2 * layers * context * self.width + 10 * self.words)
        return pieces * Work(3 * beam * weights, traffic, 200 * layers / batch)


# `init` and the first run need these before anything is downloaded.
SHAPES = {
    "sentence-transformers/all-MiniLM-L6-v2": Transformer(384, 6, 1536, 30_522),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": Transformer(384, 12, 1536, 250_037),
    "facebook/bart-base": Transformer(768, 6, 3072, 50_265, 6),
    "google/flan-t5-small": Transformer(512, 8, 1024, 32_128, 8),
}


@cache
def transformer(model: str, revision: str | None = None) -> Transformer:
    """The shape of a hub model or a folder, from its config alone."""
    from huggingface_hub import hf_hub_download

    if model in SHAPES:
        return SHAPES[model]
    try:
        file = Path(model, "config.json")
        config = read_json(file if file.exists() else Path(hf_hub_download(model, file.name, revision=revision)))
    except Exception as error:  # the hub's client lets the errors of its HTTP library through
        raise cannot_load(model, error) from None

    def size(*keys: str, usual: int) -> int:
        """Each family has its own names. Where none of these is found, BERT's size stands in."""
        return next((config[key] for key in keys if config.get(key)), usual)

    width = size("hidden_size", "d_model", "n_embd", "dim", usual=768)
    layers = size("encoder_layers", "num_hidden_layers", "num_layers", "n_layer", "n_layers", usual=12)
    inner = size("intermediate_size", "encoder_ffn_dim", "d_ff", usual=4 * width)
    decoder = size("decoder_layers", "num_decoder_layers", usual=layers) if config.get("is_encoder_decoder") else 0
    return Transformer(width, layers, inner, size("vocab_size", usual=30_000), decoder)


def usual_cost(settings: Any, lengths: Lengths) -> Cost:
    """For a kind without a formula. With a `model`, that reads each document and writes. Without, it is a rule."""
    source, target = lengths.mean(1024, 1024, PIECES_A_WORD)
    if not getattr(settings, "model", None):
        cost = Cost(Work(python=1e-5 * source), loss=Work(python=1e-5 * source))
    else:
        model = transformer(settings.model, getattr(settings, "revision", None))
        loss, summary = model.read(source + target), model.read(source) + model.write(target, source)
        cost = Cost(summary, loss, model.start, FLOAT * model.weights, weights=model.weights)
    if isinstance(train := getattr(settings, "train", None), TrainSettings):
        return cost._replace(train=train, step=3 * cost.loss, memory=cost.memory + training_bytes(cost.weights))
    return cost._replace(loss=Work())
