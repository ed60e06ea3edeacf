"""The entries of `methods`: summarizers that need no training here."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from copysum.settings import Settings


class Lead(Settings):
    kind: Literal["lead"]
    sentences: PositiveInt = 3


class First(Settings):
    kind: Literal["first"]
    words: PositiveInt = 20


class TextRank(Settings):
    kind: Literal["textrank"]
    words: PositiveInt = 40


class Continuation(Settings):
    """A language model goes on from the article and a hint (Radford et al. 2019)."""

    kind: Literal["continuation"]
    model: Annotated[str, Field(min_length=1)]
    revision: str | None = None
    hint: str = ""
    tokens: PositiveInt = 100
    top_k: PositiveInt = 2
    sentences: PositiveInt = 3
    seed: int = 1


class Seq2Seq(Settings):
    """A model trained to summarize. What is None is left to the model's own generation settings."""

    kind: Literal["seq2seq"]
    model: Annotated[str, Field(min_length=1)]
    revision: str | None = None
    prefix: str = ""  # T5 wants "summarize: "
    beam: PositiveInt | None = None
    min_tokens: NonNegativeInt | None = None
    max_tokens: PositiveInt | None = None


Method = Annotated[Lead | First | TextRank | Continuation | Seq2Seq, Field(discriminator="kind")]
