"""The entries of `methods`: summarizers that need no training here."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt

from copysum.errors import UserError
from copysum.settings import Language
from copysum.storage.files import Record, sha256
from copysum.systems.baselines.extracts import first_sentences, first_words, textrank
from copysum.systems.contamination import trained_on
from copysum.systems.pretrained import Generator
from copysum.systems.system import Kind, System


class Rule(Kind):
    """A kind whose settings are all there is to it."""

    def write(self, document: str, language: Language) -> str:
        raise NotImplementedError


class ByRule(System):
    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        return [{"prediction": self.settings.write(articles[index]["document"], self.language)} for index in indices]


class Opening(Rule):
    def describe(self, corpus: str) -> Record:
        return super().describe(corpus) | {"opening": True}


class Lead(Opening):
    kind: Literal["lead"]
    sentences: PositiveInt = 3
    quotes = True

    def write(self, document: str, language: Language) -> str:
        return first_sentences(document, self.sentences)


class First(Opening):
    kind: Literal["first"]
    words: PositiveInt = 20

    def write(self, document: str, language: Language) -> str:
        return first_words(document, self.words)


class TextRank(Rule):
    kind: Literal["textrank"]
    words: PositiveInt = 40
    standalone: bool = True  # only sentences that can stand in a summary

    def write(self, document: str, language: Language) -> str:
        return textrank(document, self.words, language, self.standalone)


class Oracle(Kind):
    kind: Literal["oracle"]
    quotes = True
    under = ("methods",)

    def describe(self, corpus: str) -> Record:
        return super().describe(corpus) | {"unranked": "it reads the reference"}


class OtherReference(Kind):
    kind: Literal["other_reference"]
    under = ("methods",)

    def describe(self, corpus: str) -> Record:
        return super().describe(corpus) | {"unranked": "the reference of another article"}


class File(Kind):
    kind: Literal["file"]
    path: Annotated[str, Field(min_length=1)]
    prediction: str | None = None  # its key or column, dotted if it is nested
    id: str | None = None
    encoding: str | None = None
    unranked: str | None = None  # why it is no fair rival; by default the file's name tells
    revision: str | None = None  # the file's hash
    under = ("methods",)

    def pinned(self) -> Self:
        if not (path := Path(self.path).expanduser()).is_file():
            raise UserError(f"there is no file of predictions at {self.path}")
        return self.model_copy(update={"revision": sha256(path)})

    def describe(self, corpus: str) -> Record:
        name = Path(self.path).name.partition(".")[0]
        unranked = trained_on(name, corpus) if self.unranked is None else self.unranked
        return {"kind": self.kind, "factors": {"file": name}, "unranked": unranked}


class Continuation(Generator):
    """A language model goes on from the article and a hint (Radford et al. 2019)."""

    kind: Literal["continuation"]
    hint: str = ""
    tokens: PositiveInt = 100
    top_k: PositiveInt = 2
    sentences: PositiveInt = 3
    quotes = True
    seed: int = 1
