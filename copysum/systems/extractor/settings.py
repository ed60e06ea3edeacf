"""An entry of `models` of the kind `extractor`. docs/extractor.md says how the defaults were chosen."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from copysum.hub.lookup import resolve_revision
from copysum.settings import Dropout, Settings
from copysum.storage.files import Record
from copysum.systems.contamination import trained_on
from copysum.systems.system import Kind
from copysum.training.settings import TrainSettings

_TRAIN = {
    "optimizer": "adamw",
    "learning_rate": 0.003,
    "warmup": 0.1,
    "decay": True,
    "batch_size": 8,
    "clip_value": None,
}
_EPOCHS, _FINE_TUNING_EPOCHS = 4, 2
MOST_WORDS = 100_000  # of a document
WORDS_AT_ONCE = 40_000  # a batch of longer documents is computed in parts


class Choosing(Settings):
    length: PositiveFloat = 1  # the references are taken to be this many times as long as in training
    oracle_weight: NonNegativeFloat = 0.05  # of a sentence's chance to be the oracle's, beside the expected ROUGE
    standalone: bool = True  # only sentences that can stand in a summary
    caption_cost: NonNegativeFloat = 0.005  # the expected ROUGE that is given up to avoid a caption without a mark
    max_sentences: PositiveInt | None = None
    batch_size: PositiveInt = 16


class Extractor(Kind):
    kind: Literal["extractor"]
    quotes = True
    model: Annotated[str, Field(min_length=1)] | None = None  # an encoder on the hub, or a folder
    revision: str | None = None
    pretrained: bool = True  # false draws the encoder's weights at random
    frozen: bool = False
    encoder_rate: PositiveFloat = 0.0001
    source: Annotated[int, Field(gt=0, le=MOST_WORDS)] = MOST_WORDS  # words of a document that are read
    window: Annotated[int, Field(ge=8)] = 512  # pieces that the encoder reads at once, if it can
    width: Annotated[int, Field(gt=0, le=4096, multiple_of=2)] = 96
    dropout: Dropout = 0.1
    train: TrainSettings
    decode: Choosing = Choosing()
    under = ("models",)

    @model_validator(mode="before")
    @classmethod
    def _training_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(given := values.get("train", {}), dict):
            return values
        epochs = _FINE_TUNING_EPOCHS if values.get("model") and not values.get("frozen") else _EPOCHS
        return values | {"train": _TRAIN | {"epochs": epochs} | given}

    @model_validator(mode="after")
    def _encoder_keys_have_an_encoder(self) -> Self:
        if self.model is None and (self.frozen or self.revision or not self.pretrained):
            raise ValueError("`frozen`, `pretrained` and `revision` are about an encoder: name one as `model`")
        return self

    def pinned(self) -> Self:
        return self.model_copy(update={"revision": self.model and resolve_revision(self.model, self.revision)})

    def describe(self, corpus: str) -> Record:
        if not (self.model and self.pretrained):
            return super().describe(corpus) | {"rung": "no pretraining"}
        about = {"rung": "frozen" if self.frozen else "fine-tuned encoder", "control": {"pretrained": "False"}}
        return super().describe(corpus) | about | {"unranked": trained_on(self.model, corpus)}
