"""What a measure is, and the texts that it reads. ROUGE, a model's judgement and a word count are all one kind."""

import pkgutil
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np

from copysum.evaluation.rouge import stems
from copysum.evaluation.support import Sources, sentence_stems
from copysum.settings import Language
from copysum.text.markup import UNKNOWN

# A number, or several: the one under "score", and parts such as "recall", which are stored as NAME_recall.
Value = float | Mapping[str, float]
Columns = Mapping[str, np.ndarray]  # a value for each article, NaN where it has none


class Text:
    """A summary, a reference or a document. Each of its forms is worked out once, when a measure asks for it."""

    def __init__(self, given: str, language: Language, tokenize: Callable[[str], str] = str) -> None:
        self.given, self.language, self._tokenize = given, language, tokenize

    @cached_property
    def sentences(self) -> list[list[str]]:
        """Lower-cased tokens, punctuation included."""
        lines = self._tokenize(self.given).lower().replace(UNKNOWN, f" {UNKNOWN} ").split("\n")
        return [words for line in lines if (words := line.split())]

    @cached_property
    def words(self) -> list[str]:
        return list(chain(*self.sentences))

    @cached_property
    def lines(self) -> list[list[Hashable]]:
        """ROUGE's stems of each line as it was given."""
        return stems(self.given, self.language)

    @cached_property
    def stems(self) -> list[list[Hashable]]:
        """ROUGE's stems of each sentence."""
        return [sentence_stems(" ".join(words), self.language) for words in self.sentences]

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.stems)

    def opening(self, length: int) -> "Text":
        """Its first `length` words."""
        lines = []
        for sentence in self.sentences:
            if length <= 0:
                break
            lines.append(" ".join(sentence[:length]))
            length -= len(sentence)
        return Text("\n".join(lines), self.language)


class Scorer(Protocol):
    """A measure at work. It gets many articles at once, so that a model can take them as a batch."""

    name: str  # of its model, with the revision

    def __call__(self, texts: Sequence[tuple[Text, ...]]) -> Iterable[Value]: ...


@dataclass(frozen=True)
class Measure:
    """`of` takes a summary and its document, or with `needs_reference` a reference, or with both needs all three.

    Of several references, the one that gives the best score counts. A measure with a `model` names as `of` the import
    path of a `Scorer` class, which is built from the model's name and imported only then.
    """

    title: str
    about: str
    of: Callable[..., Value] | str
    _: KW_ONLY
    needs_reference: bool = False
    needs_document: bool = False
    model: str = ""  # its default model. It is taken only on request: --NAME, or evaluate.NAME in params.yaml
    signature: str = ""  # what it adds to the signature, where {model} stands for the model in use
    corpus: Callable[[Columns], float] | None = None  # its corpus score, if that is not the mean
    control: bool = True  # it is also taken of the opening (opening_NAME), or else of the references (reference_NAME)
    tested: bool = False  # its mean gets intervals and paired tests
    in_metrics: bool = True
    decimals: int = 1  # in the report
    stored_decimals: int = 2  # in metrics/ and `copysum score`

    def scorer(self, model: str = "") -> Scorer:
        of = pkgutil.resolve_name(self.of) if isinstance(self.of, str) else self.of
        return of(model or self.model) if self.model else _OneByOne(of)

    def reads(self, summary: Text, references: Sequence[Text], document: Text | None) -> list[tuple[Text, ...]]:
        """The arguments of `of` for one summary: once for each reference, and none if it lacks what it needs."""
        if self.needs_document and document is None:
            return []
        source = document or Text("", summary.language)
        if not self.needs_reference:
            return [(summary, source)]
        return [(summary, one, source) if self.needs_document else (summary, one) for one in references]


@dataclass
class _OneByOne:
    of: Callable[..., Value]
    name: str = ""

    def __call__(self, texts: Sequence[tuple[Text, ...]]) -> list[Value]:
        return [self.of(*arguments) for arguments in texts]
