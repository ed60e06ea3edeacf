"""Real AllenNLP as a system. It runs in its own environment, and gets its work through files."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Literal, Self

from copysum.errors import UserError, note
from copysum.settings import Precision, parse
from copysum.storage.files import Record, atomic, read_json, write_json
from copysum.systems.copynet.settings import DecodeSettings, ModelSettings, SavedDecoding, in_words
from copysum.systems.system import Kind, System, Task, read_settings
from copysum.text.vocabulary import SPECIALS, Clipped, ClipSettings, Vocabulary
from copysum.text.words import split_tokenized
from copysum.training.settings import TrainSettings

ROOT = Path(__file__).resolve().parents[3]  # holds reference/, the code for AllenNLP's side
ARCHIVE = "model.tar.gz"
# In a text these are unknown words to us, and would be special tokens to AllenNLP.
RESERVED = {"@@PADDING@@", "@@UNKNOWN@@", "@start@", "@end@", "@COPY@"}
OURS_ALONE = {
    "model": ["dropout", "phrase_bonus", "tagger", "coverage_loss", "source_marks"],
    "train": ["average", "warmup", "decay"],
    "decode": ["ban_unknown", "coverage_penalty", "select_words", "guard"],
}


class AllenNLP(Kind):
    """A recipe, as `references` asks for it."""

    kind: Literal["allennlp"]
    clip: ClipSettings
    model: ModelSettings
    train: TrainSettings
    decode: Record  # once trained, with its lengths in words
    vocabulary: Path | None = None
    under = ()

    def describe(self, corpus: str) -> Record:
        return {"kind": self.kind}


class AllenNLPSystem(System):
    chunk = 10**9  # each call starts AllenNLP anew

    def __init__(self, settings: AllenNLP, task: Task) -> None:
        super().__init__(settings, task)
        assert task.work is not None and settings.vocabulary is not None
        self.work, self.vocabulary = task.work, Vocabulary.load(settings.vocabulary)

    @classmethod
    def train(cls, settings: AllenNLP, task: Task) -> Self:
        allennlp_python()
        length = median(map(len, Clipped(task.training, "summary", settings.clip.target)))
        search = parse(DecodeSettings, in_words(settings.decode, length), "decode")
        self = cls(settings.model_copy(update={"decode": search.model_dump()}), task)
        recipe = self.settings.model_dump(include=set(OURS_ALONE))
        if ignored := [f"{part}.{key}" for part, keys in OURS_ALONE.items() for key in keys if recipe[part][key]]:
            note(f"AllenNLP's CopyNet runs without {', '.join(ignored)}.")
        words, limit = (
            [w for w in self.vocabulary.words[len(SPECIALS) :] if w not in RESERVED],
            settings.model.target_words,
        )
        write_json(self.work / "recipe.json", recipe)
        write_json(
            self.work / "words.json",
            {"source_words": words, "target_words": words if limit == "all" else words[:limit]},
        )
        for split, records in (("train", task.training), ("validation", task.validation)):
            sides = (
                Clipped(records, "document", settings.clip.source),
                Clipped(records, "summary", settings.clip.target),
            )
            with (self.work / f"{split}.tsv").open("w", encoding="utf-8") as file:
                file.writelines(
                    "\t".join(_text(side, self.vocabulary) for side in pair) + "\n" for pair in zip(*sides, strict=True)
                )
        if not (self.work / ARCHIVE).exists():
            _call("train", self.work)
        return self

    def save(self, folder: Path, origin: Record) -> None:
        with atomic(folder / ARCHIVE) as temporary:
            shutil.copyfile(self.work / ARCHIVE, temporary)
        super().save(folder, origin)
        write_json(folder / "decoding.json", {"precision": "fp32"})

    @classmethod
    def load(cls, folder: Path, kind: type[Kind], decoding: Record) -> System:
        """As our own CopyNet, which writes the same summaries and needs no AllenNLP."""
        from copysum.systems.allennlp.archive import read_archive
        from copysum.systems.allennlp.importing import build_model
        from copysum.systems.copynet.system import CopyNetSystem

        settings, task = read_settings(folder, kind, decoding)
        model, search = build_model(read_archive(folder / ARCHIVE), task.language, settings.clip.source)
        return CopyNetSystem(
            model,
            parse(SavedDecoding, search.model_dump() | {"precision": task.precision} | decoding, "decode settings"),
        )

    @classmethod
    def load_for_scoring(cls, folder: Path, settings: AllenNLP, precision: Precision) -> Self:
        """As AllenNLP itself."""
        trained, task = read_settings(folder, AllenNLP, {})
        return cls(trained, replace(task, work=folder))

    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        documents = Clipped([articles[index] for index in indices], "document", self.settings.clip.source)
        with TemporaryDirectory() as scratch:
            shutil.copyfile(self.work / ARCHIVE, Path(scratch, ARCHIVE))
            write_json(Path(scratch, "recipe.json"), self.settings.model_dump(include=set(OURS_ALONE)))
            summaries = summarize(Path(scratch), documents, self.vocabulary)
        return [{"prediction": "\n".join(map(" ".join, split_tokenized(words, self.language)))} for words in summaries]


def allennlp_python() -> Path:
    environment = Path(os.environ.get("COPYSUM_ALLENNLP") or Path(os.environ.get("DVC_ROOT", "."), ".venv-allennlp"))
    if not (environment / "bin" / "python").exists():
        raise UserError(
            f"AllenNLP's environment is not at {environment.absolute()}: build it with `make reference` in copysum's"
            " repository, and set COPYSUM_ALLENNLP to it if you work elsewhere"
        )
    return environment.absolute() / "bin" / "python"


def summarize(work: Path, documents: Clipped, vocabulary: Vocabulary) -> list[list[str]]:
    """AllenNLP's summaries, by the model.tar.gz and recipe.json in `work`. An empty document gets an empty one."""
    sources = [_text(words, vocabulary) for words in documents]
    write_json(work / "sources.json", list(filter(None, sources)))
    _call("predict", work)
    summaries = iter(read_json(work / "summaries.json"))
    return [next(summaries) if source else [] for source in sources]


def _text(words: list[str], vocabulary: Vocabulary) -> str:
    return " ".join(word.strip("@") if word in RESERVED else word for word in vocabulary.fold(words))


def _call(task: str, work: Path) -> None:
    command, environment = (
        [allennlp_python(), "-m", "reference.allennlp_run", task],
        {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"},
    )
    if code := subprocess.run(command, cwd=work, env=os.environ | environment).returncode:  # type: ignore[arg-type]
        cause = "was killed, most likely for lack of memory" if code == -9 else f"failed with exit code {code}"
        raise UserError(f"AllenNLP {cause}")
