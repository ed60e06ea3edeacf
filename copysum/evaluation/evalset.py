"""Which articles were scored."""

from dataclasses import dataclass, field
from pathlib import Path

from copysum.settings import Language, parse
from copysum.storage.files import read_json


@dataclass(frozen=True)
class Evalset:
    corpus: str
    language: Language
    split: str
    articles: int
    of: int
    fingerprint: str
    also_in_train: int = field(default=0, compare=False)  # articles whose document is also one for training

    @classmethod
    def load(cls, folder: Path) -> "Evalset":
        return parse(cls, read_json(folder / "info.json"), str(folder / "info.json"))

    @property
    def key(self) -> str:
        """Short enough for a cell of `dvc metrics diff`, and different whenever the texts are."""
        return f"{self.corpus}/{self.split}/{self.articles}/{self.fingerprint[:8]}"

    def describe(self) -> str:
        count = f"all {self.of:,}" if self.articles == self.of else f"{self.articles:,} of {self.of:,}"
        return f"{self.corpus}, {self.split} split, {count} articles"
