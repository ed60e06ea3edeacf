"""The time that a running pipeline has left."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from copysum.corpus.splits import SPLITS
from copysum.errors import UserError
from copysum.estimate.formulas import Corpus
from copysum.estimate.rates import REFERENCE
from copysum.estimate.stages import STAGE, pieces
from copysum.project.params import parse_params, read_yaml
from copysum.storage.files import read_json, read_jsonl

SAMPLE = 200  # pairs
SETTLED = 30  # seconds of work, after which the pace of the stages that have run counts as much as the reference's


class Pace:
    """The stages that have run in `folder` tell how its machine compares with the reference."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.taken: dict[str, float] = {}
        self.expected: dict[str, float] | None = None

    def ran(self, stage: str, seconds: float) -> None:
        self.taken[stage] = seconds
        if stage == "tokenize":  # what was read before may have been an earlier run's corpus
            self.expected = None

    def left(self, stages: Iterable[str]) -> float | None:
        """The seconds that these stages take if none is cached. None while the corpus is not known."""
        if self.expected is None and (self.folder / "data" / "tokenized" / "info.json").exists():
            self.expected = {}
            with suppress(UserError, OSError):  # what is wrong with the files is for the stages to say
                self.expected = self._expected()
        if not (expected := self.expected):
            return None

        def total(names: Iterable[str]) -> float:
            return sum(expected.get(name, 0) + REFERENCE.seconds(STAGE) for name in names)

        taken = {stage: seconds for stage, seconds in self.taken.items() if stage != "download"}  # the network's time
        return total(stages) * (SETTLED + sum(taken.values())) / (SETTLED + total(taken))

    def _expected(self) -> dict[str, float]:
        tokenized, params = self.folder / "data" / "tokenized", read_yaml((self.folder / "params.yaml").read_bytes())
        info, records = read_json(tokenized / "info.json"), islice(read_jsonl(tokenized / "train.jsonl"), SAMPLE)
        corpus = Corpus.of({split: info[split] for split in SPLITS}, list(records))
        seconds = defaultdict[str, float](float)
        for piece in {piece.key: piece for piece in reversed([*pieces(parse_params(params), corpus)])}.values():
            seconds[piece.stage] += REFERENCE.seconds(piece.work)
        return seconds
