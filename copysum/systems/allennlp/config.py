"""The AllenNLP configurations whose model we compute exactly, with AllenNLP's defaults.

Keys that matter only to training are ignored, and sizes are read off the weights.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from copysum.settings import parse
from copysum.systems.copynet.settings import AttentionKind, DecodeSettings


class Section(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _a_name_stands_for_its_type(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if item is not None}
        return {"type": value} if isinstance(value, str) else value


class WordVectors(Section):
    type: Literal["embedding"] = "embedding"
    projection_dim: None = None
    max_norm: None = None


class SourceEmbedder(Section):
    type: Literal["basic"] = "basic"
    token_embedders: dict[str, WordVectors]

    @field_validator("token_embedders")
    @classmethod
    def _only_one(cls, embedders: dict[str, WordVectors]) -> dict[str, WordVectors]:
        if len(embedders) != 1:
            raise ValueError(f"got {len(embedders)}, expected one table of word vectors")
        return embedders


class Encoder(Section):
    type: Literal["lstm"]
    bidirectional: Literal[True]
    num_layers: Literal[1] = 1
    bias: Literal[True] = True
    stateful: Literal[False] = False


class Activation(Section):
    type: str


class Attention(Section):
    type: AttentionKind
    activation: Activation = Activation(type="linear")
    combination: Literal["x,y"] = "x,y"
    normalize: Literal[True] = True

    @model_validator(mode="after")
    def _has_our_activation(self) -> Self:
        ours = "tanh" if self.type == "linear" else "linear"
        if self.activation.type != ours:
            raise ValueError(f"{self.type} attention has the activation {self.activation.type!r}, expected {ours!r}")
        return self


class Sampler(Section):
    type: Literal["deterministic"] = "deterministic"


class Scorer(Section):
    type: Literal["sequence-log-prob", "length-normalized-sequence-log-prob"] = "sequence-log-prob"
    length_penalty: NonNegativeFloat = 1


class Blocking(Section):
    type: Literal["repeated-ngram-blocking"]
    ngram_size: PositiveInt


class Search(Section):
    type: Literal["beam_search"] = "beam_search"
    beam_size: PositiveInt = 10
    per_node_beam_size: PositiveInt | None = None
    max_steps: PositiveInt = 50
    min_steps: NonNegativeInt = 0
    sampler: Sampler = Sampler()
    final_sequence_scorer: Scorer = Scorer()
    constraints: list[Blocking] = []


class Network(Section):
    type: Literal["copynet_seq2seq"]
    source_embedder: SourceEmbedder
    encoder: Encoder
    attention: Attention
    target_namespace: str = "target_tokens"
    copy_token: str = "@COPY@"
    beam_search: Search = Search()
    beam_size: PositiveInt | None = None  # the older places of these two
    max_decoding_steps: PositiveInt | None = None

    @model_validator(mode="after")
    def _every_beam_may_fill_the_next(self) -> Self:
        per_node, beam = self.beam_search.per_node_beam_size, self.beam_size or self.beam_search.beam_size
        if per_node and per_node < beam:
            raise ValueError(f"beam_search.per_node_beam_size {per_node} is below the beam's size, {beam}")
        return self

    def decoding(self) -> DecodeSettings:
        search, scorer = self.beam_search, self.beam_search.final_sequence_scorer
        fields = {
            "beam": self.beam_size or search.beam_size,
            "min_length": search.min_steps,
            "max_length": self.max_decoding_steps or search.max_steps,
            "length_penalty": 0 if scorer.type == "sequence-log-prob" else scorer.length_penalty,
            "block_ngrams": min((blocking.ngram_size for blocking in search.constraints), default=0),
            "unknown_reads_source": True,
        }
        return parse(DecodeSettings, fields, "model.beam_search")


class Tokenizer(Section):
    type: Literal["whitespace", "just_spaces", "spacy", "letters_digits"] = "spacy"
    start_tokens: list[str] = []
    end_tokens: list[str] = []

    @field_validator("start_tokens", "end_tokens")
    @classmethod
    def _adds_none(cls, tokens: list[str]) -> list[str]:
        if tokens:
            raise ValueError("tokens added to each text are not supported")
        return tokens


class Indexer(Tokenizer):
    type: Literal["single_id"] = "single_id"  # type: ignore[assignment]
    namespace: str = "tokens"
    lowercase_tokens: bool = False
    feature_name: Literal["text"] = "text"


class Reader(Section):
    source_tokenizer: Tokenizer = Tokenizer()
    target_tokenizer: Tokenizer = Tokenizer()
    source_token_indexers: dict[str, Indexer] = {}


class AllenNLPConfig(Section):
    model: Network
    dataset_reader: Reader = Reader()

    @model_validator(mode="before")
    @classmethod
    def _is_not_from_before_1_0(cls, value: Any) -> Any:
        if isinstance(value, dict) and "iterator" in value:
            raise ValueError("it is from AllenNLP 0.x, whose CopyNet frames the source and matches copies otherwise")
        return value

    @property
    def source_key(self) -> str:
        return next(iter(self.model.source_embedder.token_embedders))

    @property
    def source_indexer(self) -> Indexer:
        return self.dataset_reader.source_token_indexers.get(self.source_key, Indexer())
