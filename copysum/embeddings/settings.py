"""An entry of `embeddings`, and the record from which a contextual model is rebuilt."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from copysum.settings import Dropout, Settings
from copysum.storage.downloads import Download

Pooling = Literal["first", "last", "mean"]


class VectorsSettings(Settings):
    width: PositiveInt
    download: Download | None = None  # without one, `local.vectors` has to name a file
    member: str | None = None  # the file to read where `local.vectors` is a zip


class ElmoSettings(Settings):
    weights: Download
    options: Download


class TuneSettings(Settings):
    learning_rate: PositiveFloat | None = None  # None takes the recipe's
    unfreeze_per_epoch: PositiveInt | Literal["all"] = "all"


class ContextualSettings(Settings):
    model: Annotated[str, Field(min_length=1)] | None = None  # a name on the hub, or a folder
    revision: str | None = None
    elmo: ElmoSettings | None = None
    layers: Annotated[list[int], Field(min_length=1)] | None = None  # None: a hub model's last, all of ELMo's
    pooling: Pooling = "first"
    dropout: Dropout = 0  # on the mix of the layers
    tune: TuneSettings | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.model is None) == (self.elmo is None):
            raise ValueError("give either `model` or `elmo`")
        if self.elmo and (self.revision or self.pooling != "first"):
            raise ValueError("`revision` and `pooling` are for hub models, not for ELMo")
        return self


class EmbeddingSettings(Settings):
    vectors: VectorsSettings | None = None
    contextual: ContextualSettings | None = None


class _Published(Settings):
    """Published options files also hold keys that only mattered for pretraining."""

    model_config = ConfigDict(extra="ignore")


class CharacterEmbeddingOptions(_Published):
    dim: PositiveInt


class CharacterCnnOptions(_Published):
    activation: Literal["relu", "tanh"]
    embedding: CharacterEmbeddingOptions
    filters: Annotated[list[tuple[PositiveInt, PositiveInt]], Field(min_length=1)]  # (characters, channels)
    n_highway: NonNegativeInt
    max_characters_per_token: Annotated[int, Field(ge=3)]


class LstmOptions(_Published):
    dim: PositiveInt
    projection_dim: PositiveInt
    n_layers: PositiveInt
    cell_clip: PositiveFloat
    proj_clip: PositiveFloat
    use_skip_connections: bool


class ElmoOptions(_Published):
    """ELMo's options.json."""

    char_cnn: CharacterCnnOptions
    lstm: LstmOptions


class ContextualSpec(Settings):
    """All that decides a contextual model's vectors. Kept in manifests and model folders."""

    kind: Literal["hub", "elmo"]
    model: str | None = None
    revision: str  # the hub's commit, or a hash of local files
    layers: Annotated[list[NonNegativeInt], Field(min_length=1)]  # 0 is the input to the first layer
    pooling: Pooling = "first"
    options: ElmoOptions | None = None
    width: PositiveInt
    dropout: Dropout = 0  # in training, after the store

    @property
    def depth(self) -> int:
        return len(self.layers)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.model if self.kind == "hub" else self.options) is None:
            raise ValueError("a hub model needs `model`, and ELMo needs `options`")
        return self
