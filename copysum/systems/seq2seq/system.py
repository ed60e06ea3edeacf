"""An encoder-decoder as a system: trained, saved, loaded, and asked for summaries."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch

from copysum.compute.hardware import Hardware
from copysum.errors import UserError, note
from copysum.hub.loading import load_tokenizer
from copysum.hub.lookup import warn_of_other_language
from copysum.storage.files import Record, atomic_files, fingerprint, write_json
from copysum.systems.seq2seq.model import Model
from copysum.systems.seq2seq.network import for_training, open_network
from copysum.systems.seq2seq.pieces import PiecePairs
from copysum.systems.seq2seq.settings import Seq2Seq
from copysum.systems.system import CONFIG, Kind, System, Task, read_settings, require_files
from copysum.training import distributed
from copysum.training.learner import Learner
from copysum.training.loop import CHECKPOINT, train
from copysum.training.trainable import save_tensors

WEIGHTS, TOKENIZER = "model.safetensors", ("tokenizer.json", "tokenizer_config.json")
BATCHES_PER_CHUNK = 8

logger = logging.getLogger("copysum")


class Seq2SeqSystem(System):
    def __init__(self, settings: Seq2Seq, task: Task, folder: Path | None = None) -> None:
        """The model that was saved in `folder`, or else the one that `settings` start from."""
        super().__init__(settings, task)
        self.hardware = Hardware.choose(task.precision)
        name, revision = (str(folder), "main") if folder else (settings.model, settings.revision or "main")
        network = open_network(name, revision, self.hardware, settings if settings.learns and not folder else None)
        self.model = Model(network, load_tokenizer(name, revision), settings, task.language)
        self.chunk = BATCHES_PER_CHUNK * settings.decode.batch_size
        self.loss_scale = fingerprint(self.model.tokenizer.get_vocab(), self.model.room[1])
        self.learned: Record = {}
        self._no_pairs = self.model.pairs([])
        self._last: PiecePairs | None = None
        self._unfinished = 0  # summaries of `_last` that reached their limit, and have not been reported

    @classmethod
    def train(cls, settings: Seq2Seq, task: Task) -> Self:
        torch.manual_seed(task.seed)  # a checkpoint lacks the random weights that do not learn
        self = cls(settings, task)
        if task.training and not self.model.tokenizer.is_fast:
            raise UserError(f"{settings.model} has a tokenizer that cannot be saved as a {TOKENIZER[0]}")
        self.model.spelling.refuse_foreign(task.training, settings.model)
        if settings.pretrained and distributed.rank() == 0:
            warn_of_other_language(settings.model, settings.revision, task.language)
        if settings.learns:
            self._fine_tune(task)
        return self

    def _fine_tune(self, task: Task) -> None:
        model, settings = self.model, self.settings
        training, validation = model.pairs(task.training), model.pairs(task.validation)
        for sentence in training.cuts() if distributed.rank() == 0 else []:
            note(sentence)
        model.reset_search()
        model.network = for_training(model.network, settings)
        learner = Learner(model, settings.train, self.hardware)
        progress = train(learner, training, validation, task.seed, task.work and task.work / CHECKPOINT, task.on_epoch)
        model.zero_grad()
        if settings.fine_tune == "lora":
            model.network = model.network.merge_and_unload()
        self.curve = progress.curve
        cut = {"documents_cut": len(training.cut_documents), "summaries_cut": training.cut_summaries}
        self.learned = {"epoch": progress.best_epoch, **cut}

    def save(self, folder: Path, origin: Record) -> None:
        network = self.model.network
        (folder / CONFIG).unlink(missing_ok=True)
        with atomic_files(folder) as temporary:
            self.model.tokenizer.backend_tokenizer.no_truncation()  # or our last call's limit is saved with it
            self.model.tokenizer.save_pretrained(temporary)
            for path in [path for path in temporary.iterdir() if path.name not in TOKENIZER]:
                path.unlink()
            # Tied weights are stored once, under their first name.
            repeats = dict(network.named_parameters(remove_duplicate=False)).keys() - dict(network.named_parameters())
            weights = {name: w.cpu().contiguous() for name, w in network.state_dict().items() if name not in repeats}
            save_tensors(weights, temporary / WEIGHTS, {"format": "pt"})
        # Where a folder has no generation_config.json, transformers takes those settings from config.json.
        search = self.model.generation(self.settings.decode).to_diff_dict()
        theirs = search | json.loads(network.config.to_json_string())
        theirs |= {"architectures": [type(network).__name__], "dtype": "float32"}
        if network.get_output_embeddings().weight is not network.get_input_embeddings().weight:
            theirs["tie_word_embeddings"] = False
        write_json(folder / CONFIG, theirs | self.config(origin | self.learned | {"pieces_read": self.model.room[0]}))

    @classmethod
    def load(cls, folder: Path, kind: type[Kind], decoding: Record) -> Self:
        require_files(folder, WEIGHTS, *TOKENIZER)
        return cls(*read_settings(folder, kind, decoding), folder)

    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        found = self.model.predict(self._pairs(articles), indices, self.settings.decode, self.hardware)
        self._unfinished += sum("prediction_cut" in record for record in found)
        if self._unfinished and len(articles) - 1 in indices:
            logger.warning(f"{self._unfinished:,} of {len(articles):,} summaries were cut off at decode.max_tokens.")
            self._unfinished = 0
        return found

    def fullness(self, article: Record) -> float:
        return self._no_pairs.fullness(article)

    def _pairs(self, articles: Sequence[Record]) -> PiecePairs:
        if self._last is None or self._last.records is not articles:
            self._last = self.model.pairs(articles)
            if foreign := self._last.foreign_documents:
                logger.warning(f"The model cannot write the language of {foreign:,} of {len(articles):,} documents.")
        return self._last
