"""How summaries are searched for. The defaults are plain beam search."""

from typing import Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from copysum.settings import Precision, Settings


class DecodeSettings(Settings):
    beam: PositiveInt = 4
    min_length: NonNegativeInt = 0
    max_length: PositiveInt = 100
    length_penalty: NonNegativeFloat = 0
    block_ngrams: NonNegativeInt = 0
    ban_unknown: bool = False
    unknown_reads_source: bool = False
    batch_size: PositiveInt = 32

    @model_validator(mode="after")
    def _lengths_are_in_order(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} is above max_length {self.max_length}")
        return self


class SavedDecoding(DecodeSettings):
    """A model folder's decoding.json: all it takes to write the predict stage's words again."""

    precision: Precision = "auto"
