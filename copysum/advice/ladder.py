"""The summarizers to choose among, from the cheapest up, and a rule of thumb for what each costs.

The rule gives the same choice on every run, which a measurement would not. `copysum study --estimate` measures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from copysum.settings import Language


@dataclass(frozen=True)
class Rung:
    milliseconds: float  # of one core, for all epochs on one word of a pair
    reads: int  # words of a document
    memory_gb: int
    languages: Literal["any", "English", "others"] = "any"

    def suits(self, language: Language) -> bool:
        return self.languages in ("any", "English" if is_english(language) else "others")

    def seconds_a_pair(self, documents: Sequence[int], summaries: Sequence[int]) -> float:
        """Of one core, for texts of these lengths."""
        return self.milliseconds / 1000 * (fmean(min(words, self.reads) for words in documents) + fmean(summaries))


# By the experiments of studies/best.yaml. Timed on one core of a Zen 3: BART on chats and the others on news.
# The multilingual encoder has twice MiniLM's layers, and is taken to cost twice as much.
LADDER = {
    "extractor": Rung(0.15, 800, 2),
    "copynet": Rung(0.9, 400, 2),
    "frozen": Rung(0.7, 800, 4, "English"),
    "encoder": Rung(3.5, 800, 4, "English"),
    "frozen_multilingual": Rung(1.3, 800, 6, "others"),
    "encoder_multilingual": Rung(7, 800, 6, "others"),
    "bart": Rung(22, 400, 7, "English"),
}


def is_english(language: Language) -> bool:
    return language.replace("_", "-").partition("-")[0] in ("en", "eng")
