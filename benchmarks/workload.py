"""Made-up pairs with the statistics that decide a CopyNet's cost, and the arithmetic that they need at least."""

from dataclasses import dataclass
from typing import Any

import numpy

from benchmarks.worker import Pairs

COPIED = 0.8  # of a summary's words stand in the first 400 of its article, as in CNN/DailyMail


@dataclass(frozen=True)
class Size:
    vocabulary: int = 50_000
    word_width: int = 128
    width: int = 512
    batch: int = 32
    source: int = 400
    target: int = 56
    beam: int = 4
    steps: int = 100
    spread: float = 0.55  # of the summaries' lengths in a batch, to either side of the mean
    product: int = 2048  # the side of the matrices that find the machine's limit

    def words(self) -> list[str]:
        return [f"w{rank}" for rank in range(self.vocabulary)]

    def target_lengths(self) -> list[int]:
        """Spread evenly, by default with CNN/DailyMail's standard deviation of about a third of the mean."""
        shares = (1 + self.spread * (2 * (row + 0.5) / self.batch - 1) for row in range(self.batch))
        return [round(self.target * share) or 1 for share in shares]

    def batches(self, count: int) -> list[Pairs]:
        """Zipf's law over 1.5 times the vocabulary, which at 50,000 leaves 3% of the words unknown."""
        chance = numpy.random.default_rng(1)
        odds = 1 / numpy.arange(1, self.vocabulary * 3 // 2)
        odds /= odds.sum()

        def pair(length: int) -> list[str]:
            source, fresh = numpy.split(chance.choice(len(odds), self.source + length, p=odds), [self.source])
            target = numpy.where(chance.random(length) < COPIED, chance.choice(source, length), fresh)
            return [" ".join(f"w{rank}" for rank in text) for text in (source, target)]

        return [[pair(length) for length in chance.permutation(self.target_lengths())] for _ in range(count)]

    def recipe(self, attention: str, steps: int | None = None) -> dict[str, Any]:
        """The thesis's recipe, but that no search may end before its last step."""
        steps = steps or self.steps
        return {
            "model": {"word_width": self.word_width, "target_width": 30, "width": self.width, "attention": attention},
            "train": {
                "optimizer": "adagrad",
                "learning_rate": 0.15,
                "accumulator": 0.1,
                "batch_size": self.batch,
                "epochs": 1,
                "patience": None,
                "clip_value": 5,
                "clip_norm": 2,
            },
            "decode": {"beam": self.beam, "min_length": steps, "max_length": steps, "batch_size": self.batch},
        }

    def train_gflop(self, bilinear: bool = False) -> float:
        """Of one step with the biLSTM. The backward pass has two products for each forward."""
        positions = sum(self.target_lengths()) + self.batch
        attention_scores = 2 * self.width * (self.width + self.source) if bilinear else 0
        return 3 * (self.batch * self._per_article() + positions * (self._per_position() + attention_scores)) / 1e9

    def decode_gflop(self) -> float:
        """Of one article."""
        return (self._per_article() + self.beam * self.steps * self._per_position()) / 1e9

    def _per_article(self) -> int:
        encoder = 4 * self.width * (self.word_width + self.width // 2)
        copy_keys = self.width**2
        return 2 * self.source * (encoder + copy_keys)

    def _per_position(self) -> int:
        cell_input, cell = 2 * self.width + 30, 8 * self.width
        attentive_read = copy_scores = self.source
        return 2 * self.width * (cell_input + cell + attentive_read + copy_scores + self.vocabulary)


SIZES = {
    "thesis": Size(),
    "medium": Size(vocabulary=10_000, width=256, batch=16, source=200, target=28, steps=40),
    "tiny": Size(vocabulary=300, word_width=16, width=32, batch=4, source=20, target=6, steps=8, product=256),
}
# The recipe `tuned` on CNN/DailyMail, whose batches hold summaries of like length.
TUNED = Size(vocabulary=1000, word_width=64, width=128, batch=16, target=60, spread=0.2)
