"""Whether a system's summaries differ from one article to the next. A broken model writes one text for all."""

from collections import Counter
from itertools import chain

from copysum.evaluation.interface import Text
from copysum.text.markup import UNKNOWN

ENOUGH = 5  # texts, to speak of "every document"


class Variety:
    """The percent of a text's distinct words that another text lacks, over all pairs of the texts that were added."""

    def __init__(self) -> None:
        self.texts, self.holders = 0, Counter[str]()

    def add(self, text: Text) -> None:
        self.texts += 1
        # Blank texts are alike, and so are unknown words.
        self.holders.update({word if isinstance(word, str) else UNKNOWN for word in chain(*text.lines)} or {""})

    def percent(self) -> float | None:
        if self.texts < ENOUGH:
            return None
        shared = sum(count * (count - 1) for count in self.holders.values())
        return round(100 - 100 * shared / (self.holders.total() * (self.texts - 1)), 4)
