"""How a model is trained, and on how many processes."""

from typing import Annotated, Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, StringConstraints, model_validator

from copysum.settings import Settings


class TrainSettings(Settings):
    optimizer: Literal["adagrad", "adam"] = "adagrad"
    learning_rate: PositiveFloat = 0.15
    accumulator: NonNegativeFloat = 0.1
    batch_size: PositiveInt = 32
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
