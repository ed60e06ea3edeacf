"""The words that a model knows, most frequent first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from copysum.errors import UserError
from copysum.files import read_json, write_json

SPECIALS = ("<pad>", "<unk>", "<s>", "</s>", "<copy>")
PAD, UNK, START, END, COPY = range(len(SPECIALS))
UNK_WORD = SPECIALS[UNK]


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
