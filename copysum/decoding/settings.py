"""How summaries are searched for. The defaults are plain beam search."""

import re
from typing import Any, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from copysum.settings import Precision, Settings


class DecodeSettings(Settings):
    beam: PositiveInt = 4
    min_length: NonNegativeInt = 0
    max_length: PositiveInt = 100
    length_penalty: NonNegativeFloat = 0
    coverage_penalty: NonNegativeFloat = 0
    select_words: NonNegativeInt = 0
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


def in_words(section: Any, median: float) -> Any:
    """A recipe's `decode` section with each length such as `120%` taken of the training summaries' `median`."""
    if not isinstance(section, dict):
        return section
    shares = {
        key: round(float(found[1]) * median / 100)
        for key in ("min_length", "max_length", "select_words")
        if (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(section.get(key))))
    }
    if "max_length" in shares:
        shares["max_length"] = max(1, shares["max_length"])
    words = section | shares
    # Where one limit is a share and the other a number of words, the number holds.
    low, high = (words.get(key, DecodeSettings.model_fields[key].default) for key in ("min_length", "max_length"))
    relative = shares.keys() & {"min_length", "max_length"}
    if len(relative) == 1 and isinstance(low, int) and isinstance(high, int) and low > high:
        words[relative.pop()] = high if "min_length" in shares else low
    return words
