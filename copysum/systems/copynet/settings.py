"""The shape of a CopyNet, and how its summaries are searched for."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from copysum.embeddings.settings import ContextualSpec, EmbeddingSettings
from copysum.settings import Dropout, Language, Precision, Settings
from copysum.storage.files import Record
from copysum.systems.runs import Rung, matrix_cell
from copysum.systems.system import Kind
from copysum.text.vocabulary import ClipSettings, RecipeClip, VocabularySettings
from copysum.training.settings import TrainSettings

EncoderKind = Literal["bilstm", "attention", "projection"]
AttentionKind = Literal["linear", "additive", "bilinear"]
# Limits far above any published setting: past them, a typing error would fill the memory before it showed.
Size = Annotated[int, Field(gt=0, le=8192)]
Width = Annotated[Size, Field(multiple_of=2)]


class SelfAttentionSettings(Settings):
    width: Width = 256
    layers: int = Field(default=4, gt=0, le=64)
    heads: PositiveInt = 8
    attention_width: Size = 1024
    feedforward_width: Size = 1024
    dropout: Dropout = 0.1
    form: Literal["vaswani", "allennlp"] = "vaswani"
    attention_dropout: Dropout = 0
    feedforward_dropout: Dropout = 0

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.attention_width % self.heads:
            raise ValueError(f"attention_width {self.attention_width} does not divide into {self.heads} heads")
        return self

    @model_validator(mode="after")
    def _suits_its_form(self) -> Self:
        if self.form == "vaswani" and (self.attention_dropout or self.feedforward_dropout):
            raise ValueError("attention_dropout and feedforward_dropout need `form: allennlp`")
        if self.form == "allennlp" and self.width < self.heads:
            raise ValueError(f"`form: allennlp` needs a width of at least its {self.heads} heads, not {self.width}")
        return self


class ModelSettings(Settings):
    word_width: Size = 100
    target_width: Size = 30
    target_words: PositiveInt | Literal["all"] = "all"
    width: Width = 512
    attention: AttentionKind = "linear"
    dropout: Dropout = 0
    phrase_bonus: bool = False
    tagger: bool = False
    coverage_loss: NonNegativeFloat = 0
    source_marks: bool = False
    self_attention: SelfAttentionSettings = SelfAttentionSettings()


class ModelConfig(Settings):
    language: Language = "en"
    clip: ClipSettings = ClipSettings()
    encoder: EncoderKind = "bilstm"
    network: ModelSettings = ModelSettings()
    contextual: ContextualSpec | None = None
    fine_tuned: bool = False


class Store(Settings):
    """Where frozen vectors are kept, and how large one split's may be."""

    root: Path | None = None
    budget_gb: NonNegativeFloat = 0


class DecodeSettings(Settings):
    beam: int = Field(default=4, gt=0, le=1000)
    min_length: NonNegativeInt = 0
    max_length: int = Field(default=100, gt=0, le=100_000)
    length_penalty: NonNegativeFloat = 0
    coverage_penalty: NonNegativeFloat = 0
    select_words: NonNegativeInt = 0
    block_ngrams: NonNegativeInt = 0
    ban_unknown: bool = False
    unknown_reads_source: bool = False
    guard: bool = False
    standalone: bool = True  # the guard takes only sentences that can stand in a summary
    headline_words: NonNegativeInt = 0  # the length at which the guard aims a headline
    batch_size: PositiveInt = 32

    @model_validator(mode="after")
    def _lengths_are_in_order(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} is above max_length {self.max_length}")
        return self


class SavedDecoding(DecodeSettings):
    """A model folder's decoding.json: all it takes to write the predict stage's words again."""

    precision: Precision = "auto"


def in_words(section: Record, median: float) -> Record:
    """A recipe's `decode` section with each length such as `120%` taken of the training summaries' `median`."""
    shares = {
        key: max(1 if key == "max_length" else 0, round(float(found[1]) * median / 100))
        for key in ("min_length", "max_length", "select_words", "headline_words")
        if (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(section.get(key))))
    }
    words = section | shares
    # Where one limit is a share and the other a number of words, the number holds.
    low, high = (words.get(key, DecodeSettings.model_fields[key].default) for key in ("min_length", "max_length"))
    relative = shares.keys() & {"min_length", "max_length"}
    if len(relative) == 1 and isinstance(low, int) and isinstance(high, int) and low > high:
        words[relative.pop()] = high if "min_length" in shares else low
    return words


def _checked(section: Record) -> Record:
    # The median is not known yet, and with 100 a message about `120%` says 120.
    DecodeSettings.model_validate(in_words(section, 100))
    return section


class Recipe(Settings):
    """An entry of `recipes`."""

    keep_overlap: bool = False  # keeps the training pairs whose document is also in validation or test
    clip: RecipeClip
    vocabulary: VocabularySettings
    model: ModelSettings
    train: TrainSettings
    decode: Annotated[Record, AfterValidator(_checked)]  # as written: `in_words` makes `DecodeSettings` of it

    @model_validator(mode="after")
    def _selection_has_its_tagger(self) -> Self:
        if in_words(self.decode, 100).get("select_words") and not self.model.tagger:
            raise ValueError("decode.select_words needs model.tagger: set that to true, or select_words to 0")
        return self


class Prepared(Settings):
    """What the stages before training have made for a CopyNet."""

    vocabulary: Path | None = None
    vectors: Path | None = None
    contextual: ContextualSpec | None = None
    elmo_weights: Path | None = Field(default=None, exclude=True)  # `contextual` holds their hash
    store: Store = Field(default=Store(), exclude=True)


class CopyNetKind(Kind, Recipe):
    """A recipe at one place of `matrix`."""

    kind: Literal["copynet"]
    encoder: EncoderKind
    embedding_name: str
    embedding: EmbeddingSettings
    prepared: Prepared = Prepared()
    under = ()

    @property
    def selects(self) -> bool:
        return self.clip.select

    def describe(self, corpus: str) -> Record:
        rung: Rung = "word vectors" if self.embedding.vectors else "no pretraining"
        if contextual := self.embedding.contextual:
            rung = "fine-tuned encoder" if contextual.tune else "frozen"
        about = {"kind": self.kind, "rung": rung, "guarded": bool(self.decode.get("guard"))}
        return about | matrix_cell(self.encoder, self.embedding_name)
