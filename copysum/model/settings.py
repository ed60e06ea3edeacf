"""The shape of a CopyNet."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from copysum.settings import Settings

EncoderKind = Literal["bilstm", "attention", "projection"]
AttentionKind = Literal["linear", "additive", "bilinear"]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Width = Annotated[int, Field(gt=0, multiple_of=2)]


class SelfAttentionSettings(Settings):
    width: Width = 256
    layers: PositiveInt = 4
    heads: PositiveInt = 8
    attention_width: PositiveInt = 1024
    feedforward_width: PositiveInt = 1024
    dropout: Dropout = 0.1

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.attention_width % self.heads:
            raise ValueError(f"attention_width {self.attention_width} does not divide into {self.heads} heads")
        return self


class ModelSettings(Settings):
    word_width: PositiveInt = 100
    target_width: PositiveInt = 30
    target_words: PositiveInt | Literal["all"] = "all"
    width: Width = 512
    attention: AttentionKind = "linear"
    dropout: Dropout = 0
    phrase_bonus: bool = False
    tagger: bool = False
    coverage_loss: NonNegativeFloat = 0
    self_attention: SelfAttentionSettings = SelfAttentionSettings()
