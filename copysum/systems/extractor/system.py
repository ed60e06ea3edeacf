"""The extractor as a system: trained, saved, loaded, and asked for summaries."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any, Self

import torch

from copysum.compute.hardware import Hardware, explain_out_of_memory
from copysum.errors import note
from copysum.evaluation.rouge import mean_rouge
from copysum.hub.lookup import warn_of_other_language
from copysum.settings import Language, Settings, parse
from copysum.storage.files import Record, atomic_files
from copysum.systems.extractor.articles import CUES, Articles, Batch, first_sentences, stem_of
from copysum.systems.extractor.choosing import choose, fill
from copysum.systems.extractor.network import Guesses, Scorer
from copysum.systems.extractor.settings import WORDS_AT_ONCE, Extractor
from copysum.systems.system import CONFIG, Kind, System, Task, read_config, read_settings, require_files
from copysum.text.offsets import raw_sentences
from copysum.text.vocabulary import SPECIALS, Vocabulary
from copysum.training.learner import Learner
from copysum.training.loop import CHECKPOINT, train
from copysum.training.trainable import Loss, Trainable, load_weights, save_weights

WEIGHTS = "model.safetensors"
RANKED_WORDS = 10_000  # a word's rank among these is one of its cues


class Learned(Settings):
    """What a folder's config holds besides the settings."""

    summary_words: float  # the training summaries' median, without punctuation
    words: list[str]
    cues: int = 9  # how many it reads; a config without the key is from when there were nine
    encoder: Record | None = None  # transformers' config


class Model(Trainable):
    def __init__(self, settings: Extractor, language: Language, learned: Learned, encoder: Any) -> None:
        super().__init__()
        self.settings, self.language, self.learned = settings, language, learned
        self.contextual = encoder
        self.network = Scorer(learned.cues, settings.width, settings.dropout, encoder.width if encoder else 0)
        self.vocabulary = Vocabulary(learned.words, lowercase=True)

    def articles(self, records: Sequence[Record]) -> Articles:
        return Articles(records, self.vocabulary, self.language, self.settings.source)

    def forward(self, batch: Batch) -> Loss:
        loss = self.network.loss(self._guess(batch), batch.documents)
        return Loss(loss, loss.new_zeros(()))

    @torch.no_grad()
    def extract(
        self, articles: Articles, indices: Sequence[int], hardware: Hardware, budget: int | None = None
    ) -> list[list[int]]:
        """The numbers of each article's chosen sentences: its summary, or the best that fill a `budget` of words."""
        self.eval()
        chosen = {}
        for group in articles.by_length(indices, self.settings.decode.batch_size):
            with explain_out_of_memory("lower decode.batch_size"), hardware.autocast():
                guesses = self._guess(batch := articles.batch(group))
            sizes = zip(*((len(a.in_oracle), len(a.stem_counts), len(a.pairs)) for a in batch.documents), strict=True)
            parts = [odds.sigmoid().cpu().split(size) for odds, size in zip(guesses, sizes, strict=True)]
            for index, article, *chances in zip(group, batch.documents, *parts, strict=True):
                arrays = tuple(part.numpy() for part in chances)
                if budget is None:
                    chosen[index] = choose(article, arrays, self.learned.summary_words, self.settings.decode)
                else:
                    chosen[index] = fill(article, arrays[0], budget)
        return [chosen.get(index, []) for index in indices]

    def rouge(self, pairs: Articles, indices: Sequence[int], batch_size: int, hardware: Hardware) -> Record:
        records, chosen = [pairs.records[index] for index in indices], self.extract(pairs, indices, hardware)
        predictions = [
            _lines(record["document"].split("\n"), numbers) for record, numbers in zip(records, chosen, strict=True)
        ]
        return mean_rouge(predictions, [record["summary"] for record in records], self.language)

    def _guess(self, batch: Batch) -> Guesses:
        encoded = self.contextual(batch.documents) if self.contextual else ()
        with torch.autocast(self.network.words.weight.device.type, enabled=False):  # too small to gain from bf16
            return self.network(batch.documents, encoded)


class ExtractorSystem(System):
    def __init__(self, settings: Extractor, task: Task, learned: Learned, encoder: Any) -> None:
        super().__init__(settings, task)
        self.hardware, self.words_read = Hardware.choose(task.precision), settings.source
        with explain_out_of_memory("take a smaller model"):
            self.model = Model(settings, task.language, learned, encoder).to(self.hardware.device)

    @classmethod
    def train(cls, settings: Extractor, task: Task) -> Self:
        torch.manual_seed(task.seed)
        encoder = _encoder().start(settings) if settings.model else None
        if settings.model:
            warn_of_other_language(settings.model, settings.revision, task.language)
        vocabulary = Vocabulary.count((record["document"] for record in task.training), RANKED_WORDS, lowercase=True)
        summaries = (record["summary"].split() for record in task.training)
        learned = Learned(
            summary_words=median(sum(bool(stem_of(word, task.language)) for word in words) for words in summaries),
            words=vocabulary.words[len(SPECIALS) :],
            cues=CUES,
            encoder=encoder and encoder.model.config.to_dict() | {"_name_or_path": ""},
        )
        self = cls(settings, task, learned, encoder)
        training, validation = self.model.articles(task.training), self.model.articles(task.validation)
        if cut := sum(length == settings.source for length, _ in training.lengths):
            note(
                f"{cut:,} of {len(training):,} training documents are read only to word {settings.source:,} (`source`)."
            )
        tune = SimpleNamespace(learning_rate=settings.encoder_rate, unfreeze_per_epoch="all")
        parts = math.ceil(settings.train.batch_size * max(training.lengths)[0] / WORDS_AT_ONCE)
        steps = settings.train.model_copy(update={"accumulate": max(parts, settings.train.accumulate)})
        learner = Learner(self.model, steps, self.hardware, tune if encoder and not settings.frozen else None)
        self.curve = train(
            learner, training, validation, task.seed, task.work and task.work / CHECKPOINT, task.on_epoch
        ).curve
        self.model.network.fill_gaps(training.batch([index]).documents[0] for index in range(len(training)))
        return self

    def save(self, folder: Path, origin: Record) -> None:
        (folder / CONFIG).unlink(missing_ok=True)
        save_weights(self.model, folder / WEIGHTS)
        if self.model.contextual:
            with atomic_files(folder) as temporary:
                self.model.contextual.tokenizer.save_pretrained(temporary)
        super().save(folder, origin)

    def config(self, origin: Record) -> Record:
        return super().config(origin) | {"learned": self.model.learned.model_dump()}

    @classmethod
    def load(cls, folder: Path, kind: type[Kind], decoding: Record) -> Self:
        settings, task = read_settings(folder, kind, decoding)
        learned = parse(Learned, read_config(folder).get("learned"), str(folder / CONFIG))
        require_files(folder, WEIGHTS)
        self = cls(settings, task, learned, learned.encoder and _encoder().shaped(settings, learned.encoder, folder))
        load_weights(self.model, folder / WEIGHTS)
        return self

    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        records = [articles[index] | {"summary": ""} for index in indices]  # no labels are needed
        found: list[Record] = []
        chosen = self.model.extract(self.model.articles(records), range(len(records)), self.hardware)
        for record, numbers in zip(records, chosen, strict=True):
            found.append({"prediction": _lines(record["document"].split("\n"), numbers)})
            if len(first_sentences(record["document"], self.settings.source)) <= record["document"].count("\n"):
                found[-1]["document_cut"] = True
            if numbers and "raw_document" in record:
                found[-1]["raw_prediction"] = _lines(
                    raw_sentences(record["document"], record["raw_document"]), numbers, " "
                )
        return found

    def select(self, articles: Sequence[Record], words: int) -> list[list[int]]:
        """For each article, the numbers of the best lines of its `document` that fit into so many `words`, in order."""
        records = [article | {"summary": ""} for article in articles]
        return self.model.extract(self.model.articles(records), range(len(records)), self.hardware, words)


def _lines(sentences: Sequence[str], numbers: Sequence[int], between: str = "\n") -> str:
    return between.join(sentences[number] for number in numbers)


def _encoder() -> Any:
    from copysum.systems.extractor.word_encoder import Encoder  # transformers takes seconds to import

    return Encoder
