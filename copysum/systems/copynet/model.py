"""A CopyNet with its vocabulary and contextual model: words go in here, and tensors on to the network."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from copysum.compute.hardware import Hardware, in_parts
from copysum.embeddings.contextual import load_contextual
from copysum.embeddings.store import frozen_vectors
from copysum.evaluation.rouge import mean_rouge
from copysum.storage.files import Record
from copysum.systems.copynet.guard import Plan, plan
from copysum.systems.copynet.network import CopyNet, Sources
from copysum.systems.copynet.search import beam_search
from copysum.systems.copynet.settings import DecodeSettings, ModelConfig
from copysum.systems.copynet.tagger import cues
from copysum.text.vocabulary import END, PAD, UNK, Clipped, ClipSettings, Vocabulary
from copysum.text.words import split_tokenized
from copysum.training.trainable import Loss, Pairs, Trainable, loss_fields

KEPT_DOCUMENTS = 20_000  # whose numbers training keeps for the next epoch, at about 15 kB each


class Batch(NamedTuple):
    documents: Sequence[list[str]]  # words as written, none empty
    summaries: Sequence[list[str]]
    frozen: Tensor | None = None  # (B, S, layers, width)

    @property
    def target_words(self) -> int:
        """The words that the loss counts, each summary's end included."""
        return sum(len(summary) + 1 for summary in self.summaries)


class Examples(Pairs):
    def __init__(
        self, records: Sequence[Record], clip: ClipSettings, frozen: Callable[[Sequence[int]], Tensor] | None = None
    ) -> None:
        self.records = records
        self.documents = Clipped(records, "document", clip.source)
        self.summaries = Clipped(records, "summary", clip.target)
        self.frozen = frozen

    @cached_property
    def lengths(self) -> list[tuple[int, int]]:  # type: ignore[override]
        return [(len(source), len(target)) for source, target in zip(self.documents, self.summaries, strict=True)]

    def batch(self, indices: Sequence[int]) -> Batch:
        documents = [self.documents[index] for index in indices]
        summaries = [self.summaries[index] for index in indices]
        return Batch(documents, summaries, self.frozen(indices) if self.frozen else None)


class Model(Trainable):
    def __init__(self, config: ModelConfig, vocabulary: Vocabulary, elmo_weights: Path | None = None) -> None:
        super().__init__()
        self.config, self.vocabulary = config, vocabulary
        spec = config.contextual
        shape = (spec.depth, spec.width) if spec else (1, 0)
        self.network = CopyNet(config.network, config.encoder, len(vocabulary), shape, spec.dropout if spec else 0)
        # A frozen hub model is only named. Weights that cannot be had by name are part of this model.
        self.contextual = None
        if spec and (config.fine_tuned or spec.kind == "elmo"):
            self.contextual = load_contextual(spec, elmo_weights).requires_grad_(config.fine_tuned)
        self._frozen_model = cache(lambda: self.contextual or load_contextual(spec))  # type: ignore[arg-type]
        self._kept_numbers = lru_cache(KEPT_DOCUMENTS)(self._numbers)
        self._kept_targets = lru_cache(KEPT_DOCUMENTS)(self._target)

    def examples(
        self, records: Sequence[Record], hardware: Hardware, store: Path | None = None, budget_gb: float = 0
    ) -> Examples:
        """Tokenized records as this model reads them. Frozen vectors come from `store` where they fit the budget."""
        spec, clip = self.config.contextual, self.config.clip
        if spec is None or self.config.fine_tuned:
            return Examples(records, clip)
        texts = Clipped(records, "document", clip.source)
        return Examples(records, clip, frozen_vectors(spec, self._frozen_model, texts, store, budget_gb, hardware))

    def forward(self, batch: Batch) -> Loss:
        """The batch's losses, summed over its words."""
        log_probabilities, other = self.network(self.sources(batch), self.targets(batch))
        return Loss(-log_probabilities.sum(), other)

    def rouge(self, pairs: Examples, indices: Sequence[int], batch_size: int, hardware: Hardware) -> Record:
        greedy = DecodeSettings(beam=1, max_length=self.config.clip.target, batch_size=4 * batch_size)
        predictions = [found["prediction"] for found in predict(self, pairs, indices, greedy, hardware)]
        return mean_rouge(predictions, [pairs.records[index]["summary"] for index in indices], self.config.language)

    def sources(self, batch: Batch) -> Sources:
        numbers = self._kept_numbers if self.training else self._numbers
        table = _pad([numbers(" ".join(words)) for words in batch.documents])
        ids, output_ids = table[..., 0].contiguous(), table[..., 1].contiguous()
        tags = table[..., 2:] if self.network.tagger else None
        vectors = self.contextual(batch.documents) if self.contextual and self.config.fine_tuned else batch.frozen
        return Sources(ids, output_ids, vectors, tags)

    def targets(self, batch: Batch) -> Tensor:
        target = self._kept_targets if self.training else self._target
        pairs = zip(batch.documents, batch.summaries, strict=True)
        return _pad([target(" ".join(document), " ".join(summary)) for document, summary in pairs])

    def plan(self, document: str, settings: DecodeSettings) -> Plan:
        """What the guarded search may write of a tokenized `document` that is not empty."""
        read = document.split(maxsplit=self.config.clip.source)[: self.config.clip.source]
        return plan(document, len(read), self._output_ids(read), self.config.language, settings)

    def text(self, output_ids: list[int], document: Sequence[str], guarded: Plan | None) -> str:
        """A summary, one sentence a line."""
        if guarded:
            return "\n".join(" ".join(self.words(ids, document)) for ids in guarded.lines(output_ids))
        return "\n".join(map(" ".join, split_tokenized(self.words(output_ids, document), self.config.language)))

    def words(self, output_ids: Sequence[int], document: Sequence[str]) -> list[str]:
        size, source = self.network.target_size, self.vocabulary.fold(document)
        return [self.vocabulary.words[index] if index < size else source[index - size] for index in output_ids]

    def _output_ids(self, document: Sequence[str]) -> Callable[[Sequence[str]], list[int]]:
        """The function that gives words their output ids in a summary of `document`."""
        size, known, fold = self.network.target_size, self.vocabulary.ids, self.vocabulary.fold
        copyable = {word: size + position for position, word in reversed(list(enumerate(fold(document))))}
        return lambda words: [known[w] if known.get(w, size) < size else copyable.get(w, UNK) for w in fold(words)]

    def _target(self, document: str, summary: str) -> Tensor:
        return torch.tensor([*self._output_ids(document.split(" "))(summary.split()), END])

    def _numbers(self, document: str) -> Tensor:
        """A row for each word: its id, its output id, and the tagger's cues."""
        words = document.split(" ")
        folded = self.vocabulary.fold(words)
        columns = [[self.vocabulary.ids.get(word, UNK) for word in folded], self._output_ids(words)(words)]
        if self.network.tagger:
            columns += map(list, zip(*cues(folded, self.config.language), strict=True))
        return torch.tensor(columns, dtype=torch.int32).T


def _pad(rows: list[Tensor]) -> Tensor:
    return pad_sequence(rows, batch_first=True, padding_value=PAD).long()


@torch.no_grad()
def predict(
    model: Model, examples: Examples, indices: Sequence[int], settings: DecodeSettings, hardware: Hardware
) -> list[Record]:
    """For each index, the `prediction`, one sentence a line, and all its `beams`. An empty article gets none."""
    model.eval()

    def search(group: Sequence[int]) -> list[list[Record]]:
        batch = examples.batch(group)
        plans = [model.plan(examples.records[i]["document"], settings) for i in group if settings.guard]
        with hardware.autocast():
            found = beam_search(model.network, model.sources(batch), settings, plans)
        return [
            [{"text": model.text(ids, words, guarded), "log_probability": round(total, 4)} for ids, total in hypotheses]
            for words, hypotheses, guarded in zip_longest(batch.documents, found, plans)
        ]

    beams: dict[int, list[Record]] = {index: [] for index in indices}
    for group in examples.by_length(list(beams), settings.batch_size):
        beams.update(zip(group, in_parts(search, group, "lower decode.beam"), strict=True))
    return [{"prediction": beams[i][0]["text"] if beams[i] else "", "beams": beams[i]} for i in indices]


@torch.no_grad()
def reference_losses(
    model: Model, examples: Examples, indices: Sequence[int], size: int, hardware: Hardware
) -> dict[int, Record]:
    """The loss of each article that has a document and a summary."""
    model.eval()

    def measure(group: Sequence[int]) -> list[Record]:
        with hardware.autocast():
            batch = examples.batch(group)
            log_probabilities, _ = model.network(model.sources(batch), model.targets(batch))
        totals = log_probabilities.sum(1).tolist()
        return [loss_fields(-total, len(summary) + 1) for total, summary in zip(totals, batch.summaries, strict=True)]

    losses: dict[int, Record] = {}
    for group in examples.by_length([index for index in indices if examples.lengths[index][1]], size):
        losses.update(zip(group, in_parts(measure, group, "lower clip.source or clip.target"), strict=True))
    return losses
