"""What every kind of summarizer offers, and what the model folders of all kinds share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from copysum.errors import UserError, note
from copysum.settings import Language, Precision, Settings, flatten, parse
from copysum.storage.files import Record, read_json, write_json

FORMAT, SELECTOR_FORMAT = 2, 3  # a release that knows no selector must refuse a folder with one
CONFIG, DECODING = "config.json", "decoding.json"

Fullness = Callable[[Record], float]


@dataclass(frozen=True)
class Task:
    """What a system is given to learn from. A baseline gets no pairs."""

    language: Language
    precision: Precision = "auto"
    training: Sequence[Record] = ()
    validation: Sequence[Record] = ()
    seed: int = 1
    work: Path | None = None  # a folder that outlives an interruption
    on_epoch: Callable[[Record], None] = lambda row: None
    summary_words: int | None = None  # what a baseline is told of the training summaries: their usual length


class Kind(Settings):
    """A kind's settings. They are checked at every start, so their module imports nothing heavy."""

    kind: str
    under: ClassVar[tuple[str, ...]] = ("models", "methods")  # the catalogues of params.yaml that may hold it
    quotes: ClassVar[bool] = False  # whether its summaries are, by and large, whole sentences of the document

    @property
    def selects(self) -> bool:
        """Whether a selector shortens the documents that are too long for it: see selection.py."""
        return False

    def pinned(self) -> Self:
        """These settings with whatever they name, such as a hub model, fixed to one version."""
        return self

    def describe(self, corpus: str) -> Record:
        """The fields of a `Run` on `corpus` that follow from the settings."""
        factors = flatten(self.model_dump(mode="json", exclude={"kind", "revision"}))
        return {"kind": self.kind, "factors": {key: str(value) for key, value in factors.items()}}


class System:
    """What writes summaries. A kind that learns nothing needs only `summarize`.

    An article is a record with an `id`, a tokenized `document` and `summary`, and their `raw_` forms.
    """

    chunk = 256  # articles that are summarized between two saves of the work
    words_read: int | None = None  # of a document, where it reads only the start
    loss_scale = ""  # names what its loss counts, such as the words of one vocabulary

    def __init__(self, settings: Any, task: Task) -> None:
        self.settings, self.language = settings, task.language
        self.curve: list[Record] = []  # a row for each epoch of training

    @classmethod
    def train(cls, settings: Any, task: Task) -> Self:
        return cls(settings, task)

    @classmethod
    def ruler(cls, settings: Any, task: Task) -> Fullness:
        """`fullness`, before there is a trained system."""
        return cls(settings, task).fullness

    def fullness(self, article: Record) -> float:
        """The share of its window that the article's document takes. Above 1, the end is not read."""
        return len(article["document"].split()) / self.words_read if self.words_read else 0

    def save(self, folder: Path, origin: Record) -> None:
        """`origin` tells where the model came from. The config is written last, so that a folder with one is whole."""
        write_json(folder / CONFIG, self.config(origin))

    @classmethod
    def load(cls, folder: Path, kind: type[Kind], decoding: Record) -> "System":
        """`decoding` holds `precision` and keys of `decode`, in place of those that the folder was saved with."""
        return cls(*read_settings(folder, kind, decoding))

    @classmethod
    def load_for_scoring(cls, folder: Path, settings: Any, precision: Precision) -> "System":
        """The trained model with the `decode` keys of `settings`, which are stored with it from now on."""
        decoding = settings.model_dump(mode="json").get("decode", {})
        write_json(folder / DECODING, decoding | {"precision": precision})
        return cls.load(folder, type(settings), {})

    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        """For each index, a tokenized `prediction`, one sentence a line, and its `raw_prediction` if there is one.

        A system that has a loss adds, for each article with a summary, its `loss_sum` over `loss_count` words.
        """
        raise NotImplementedError

    def config(self, origin: Record) -> Record:
        about = {"format": FORMAT, "kind": self.settings.kind, "language": self.language}
        return about | {"settings": self.settings.model_dump(mode="json"), "origin": origin}


def read_config(folder: Path) -> Record:
    require_files(folder, CONFIG)
    config = read_json(folder / CONFIG)
    if not isinstance(config, dict) or not isinstance(config.get("format"), int):
        raise UserError(f"{folder} is not a copysum model: its {CONFIG} has no format version")
    if (found := config["format"]) > SELECTOR_FORMAT:
        raise UserError(f"{folder} has format {found}, and this copysum reads up to {SELECTOR_FORMAT}: upgrade it")
    return config


def require_files(folder: Path, *names: str) -> None:
    for name in names:
        if not (folder / name).is_file():
            raise UserError(f"{folder} is not a model folder: it has no {name}")


def read_origin(folder: Path) -> Record:
    return read_config(folder).get("origin", {})


def read_decoding(folder: Path, changes: Record) -> Record:
    """The folder's decoding.json with `changes`."""
    if (folder / DECODING).exists():
        return parse(Record, read_json(folder / DECODING), str(folder / DECODING)) | changes
    note(f"warning: {folder} has no {DECODING}, so it summarizes with default settings, which may suit it badly")
    return changes


def read_settings(folder: Path, kind: type[Kind], changes: Record) -> tuple[Any, Task]:
    config = read_config(folder)
    stored = parse(kind, config.get("settings"), str(folder / CONFIG))
    settings = stored.model_dump()
    section: Record = settings.get("decode") or settings
    given = config["settings"].get("decode", config["settings"])
    if "standalone" in section and "standalone" not in given:
        section["standalone"] = False  # the folder is older than those rules, and writes what it always wrote
    decoding = read_decoding(folder, changes) if "decode" in settings else changes
    if keys := {key: value for key, value in decoding.items() if key != "precision"}:
        settings["decode"] = settings.get("decode", {}) | keys
    task = {"language": config.get("language"), "precision": decoding.get("precision", "auto")}
    return parse(kind, settings, "decode settings"), parse(Task, task, str(folder))
