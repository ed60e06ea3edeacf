"""The work in a transformer, counted from its shape."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from copysum.estimate.rates import CALL, Work
from copysum.hub.lookup import cannot_load
from copysum.storage.files import read_json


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

    def states(self, pieces: float) -> float:
        """The numbers that the first stack computes for a text, which it reads in windows of 512 pieces."""
        return self.layers * pieces * (16 * self.width + 2 * self.inner + self.width / 32 * min(pieces, 512))

    def read(self, pieces: float, batch: int = 1) -> Work:
        """The forward pass of the first stack over one text of a batch."""
        products = self.layers * pieces * (2 * self.layer_weights + 4 * self.width * min(pieces, 512))
        return Work(products, self.states(pieces)) + self.layers / batch * Work(0, self.layer_weights, 100 * CALL)

    def write(self, pieces: float, context: float, beam: int = 1, batch: int = 1) -> Work:
        """One text, piece by piece. Each step reads all weights and the context's keys and values again."""
        layers = self.decoder_layers or self.layers
        weights = layers * (self.layer_weights + 2 * self.width**2) + self.words * self.width
        traffic = weights / batch + beam * (2 * layers * context * self.width + 10 * self.words)
        return pieces * Work(3 * beam * weights, traffic, 200 * CALL * layers / batch)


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
