"""How a model is trained, and on how many processes."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from copysum.settings import Settings

MAX_BATCH = 65_536


class TrainSettings(Settings):
    optimizer: Literal["adagrad", "adam", "adamw"] = "adagrad"
    learning_rate: PositiveFloat = 0.15
    accumulator: NonNegativeFloat = 0.1
    weight_decay: NonNegativeFloat = 0.01  # AdamW's
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0  # the share of all steps in which the rate rises
    decay: bool = False  # after which it falls to zero
    batch_size: Annotated[int, Field(gt=0, le=MAX_BATCH)] = 32
    accumulate: PositiveInt = 1  # a batch is computed in this many parts
    sort_by_summary: bool = True
    epochs: PositiveInt = 10
    patience: PositiveInt | None = None
    clip_value: PositiveFloat | None = 5
    clip_norm: PositiveFloat | None = 2
    average: bool = False
    rouge_sample: NonNegativeInt = 100


class DistributedSettings(Settings):
    processes: PositiveInt = 1
    machines: PositiveInt = 1
    address: Annotated[str, StringConstraints(pattern=r"^[\w.][\w.-]*:\d+$")] | None = None

    @model_validator(mode="after")
    def _machines_can_meet(self) -> Self:
        if self.machines > 1 and self.address is None:
            raise ValueError("several machines need `address`, the first machine's HOST:PORT")
        return self
