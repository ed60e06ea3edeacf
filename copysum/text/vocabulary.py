"""Which words a model reads, and which of them it knows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from copysum.errors import UserError
from copysum.settings import Language, Settings
from copysum.storage.files import Record, read_json, write_json
from copysum.text.languages import rules_of

SPECIALS = ("<pad>", "<unk>", "<s>", "</s>", "<copy>")
PAD, UNK, START, END, COPY = range(len(SPECIALS))


class Vocabulary:
    def __init__(self, words: Sequence[str], lowercase: bool) -> None:
        """`words` come after the special tokens. A text that spells out `</s>` holds an unknown word, not an end."""
        self.words = [*SPECIALS, *words]
        self.lowercase = lowercase
        self.ids = {word: index for index, word in enumerate(words, len(SPECIALS))}

    def __len__(self) -> int:
        return len(self.words)

    def fold(self, words: Iterable[str]) -> list[str]:
        """The words in the case in which the model reads and writes them."""
        return [word.lower() for word in words] if self.lowercase else list(words)

    @classmethod
    def count(cls, texts: Iterable[str], size: int, lowercase: bool) -> "Vocabulary":
        """The `size` most frequent words of tokenized texts. Ties go by alphabet, so the texts' order is no matter."""
        counts: Counter[str] = Counter()
        for text in texts:
            counts.update((text.lower() if lowercase else text).split())
        ranked = sorted(counts.keys() - SPECIALS, key=lambda word: (-counts[word], word))
        return cls(ranked[:size], lowercase)

    def save(self, path: Path) -> None:
        write_json(path, {"lowercase": self.lowercase, "words": self.words[len(SPECIALS) :]})

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        match read_json(path):
            case {"words": list(words), "lowercase": bool(lowercase)}:
                return cls(words, lowercase)
        raise UserError(f"{path} is not a vocabulary: it needs `words` and `lowercase`")


class ClipSettings(Settings):
    source: PositiveInt = 400
    target: PositiveInt = 100


class RecipeClip(ClipSettings):
    """`select` is no setting of the network, so its folder's config does not have it."""

    select: bool = False


class VocabularySettings(Settings):
    size: PositiveInt
    lowercase: bool | Literal["auto"] = "auto"

    def lowercases(self, language: Language) -> bool:
        """German capitals mark nouns, so `auto` keeps them."""
        return not rules_of(language).capital_nouns if self.lowercase == "auto" else self.lowercase


class Clipped(Sequence[list[str]]):
    """The first `limit` words of each record's `column`, split on demand so that a large corpus stays on disk."""

    def __init__(self, records: Sequence[Record], column: str, limit: int) -> None:
        self.records, self.column, self.limit = records, column, limit

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> list[str]:  # type: ignore[override]
        return self._words(self.records[index])

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._words, self.records)

    def _words(self, record: Record) -> list[str]:
        return record[self.column].split(maxsplit=self.limit)[: self.limit]
