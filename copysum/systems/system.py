"""What every kind of summarizer offers, and what is kept of each of its runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from copysum.errors import UserError, note
from copysum.settings import Language, Precision, Settings, parse
from copysum.storage.files import Record, read_json, write_json, write_jsonl
from copysum.storage.journal import resume_in_chunks

FORMAT = 2
CONFIG, DECODING = "config.json", "decoding.json"
# The keys by which a system marks a prediction, and what the user is told of them.
CUTS = {"document_cut": "documents were read only in part", "prediction_cut": "summaries were cut off at their limit"}

Rung = Literal["no pretraining", "frozen", "fine-tuned encoder", "fine-tuned encoder and decoder"]


class Run(Settings):
    """A run's system.json: all that the report knows of it besides its scores."""

    kind: str
    role: Literal["trained", "reference", "baseline"]
    variant: str  # the name that its seeds share
    dataset: str = ""
    seed: int | None = None
    train_pairs: int | None = None
    factors: dict[str, str] = {}  # the settings that tell it from other runs of its kind
    control: dict[str, str] = {}  # with these factors in place of its own, it is its twin without pretraining
    family: str = ""  # the figures give each family a panel,
    series: str = ""  # and each series a colour
    rung: Rung | None = None
    loss: float | None = None
    opening: bool = False  # it copies the document's start
    unranked: str = ""  # why it is never called the best

    @classmethod
    def of(cls, saved: Record, name: str) -> "Run":
        return parse(cls, saved if "role" in saved else _first_form(dict(saved), name), f"system.json of {name}")


def _first_form(saved: Record, name: str) -> Record:
    """Release 0.1.0 wrote the role as `kind`, and had one kind for each."""
    role = saved.pop("kind", None)
    if role != "trained":
        return saved | {"kind": role, "role": role, "variant": name, "opening": name.startswith(("lead", "first"))}
    encoder, embedding = saved.pop("encoder"), saved.pop("embedding")
    about = {"kind": "copynet", "role": role, "variant": f"{saved['dataset']}-{encoder}-{embedding}"}
    return saved | about | matrix_cell(encoder, embedding)


def matrix_cell(encoder: str, embedding: str) -> Record:
    """The fields of a `Run` that come from its place in `matrix`."""
    control = {} if embedding == "plain" else {"embedding": "plain"}
    factors = {"encoder": encoder, "embedding": embedding}
    return {"factors": factors, "control": control, "family": encoder, "series": embedding}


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


class Kind(Settings):
    """A kind's settings. They are checked at every start, so their module imports nothing heavy."""

    kind: str
    under: ClassVar[tuple[str, ...]] = ("models", "methods")  # the catalogues of params.yaml that may hold it

    def pinned(self) -> Self:
        """These settings with whatever they name, such as a hub model, fixed to one version."""
        return self

    def describe(self, corpus: str) -> Record:
        """The fields of a `Run` on `corpus` that follow from the settings."""
        factors: Record = {}
        for key, value in self.model_dump(mode="json", exclude={"kind", "revision"}).items():
            factors |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        return {"kind": self.kind, "factors": {key: str(value) for key, value in factors.items()}}


class System:
    """What writes summaries. A kind that learns nothing needs only `summarize`.

    An article is a record with an `id`, a tokenized `document` and `summary`, and their `raw_` forms.
    """

    chunk = 256  # articles that are summarized between two saves of the work
    words_read: int | None = None  # of a document, where it reads only the start

    def __init__(self, settings: Any, task: Task) -> None:
        self.settings, self.language = settings, task.language
        self.curve: list[Record] = []  # a row for each epoch of training

    @classmethod
    def train(cls, settings: Any, task: Task) -> Self:
        return cls(settings, task)

    def save(self, folder: Path, origin: Record) -> None:
        """`origin` tells where the model came from. The config is written last, so that a folder with one is whole."""
        write_json(folder / CONFIG, self.config(origin))

    @classmethod
    def load(cls, folder: Path, kind: type[Kind], decoding: Record) -> "System":
        """`decoding` holds `precision` and keys of `decode`, in place of those that the folder was saved with."""
        return cls(*read_settings(folder, kind, decoding))

    def summarize(self, articles: Sequence[Record], indices: Sequence[int]) -> list[Record]:
        """For each index, a tokenized `prediction`, one sentence a line, and its `raw_prediction` if there is one."""
        raise NotImplementedError

    def loss(self, articles: Sequence[Record], indices: Sequence[int]) -> Sequence[float] | None:
        """The summed loss of the references and what to divide it by, for a system that has one."""
        return None

    def config(self, origin: Record) -> Record:
        about = {"format": FORMAT, "kind": self.settings.kind, "language": self.language}
        return about | {"settings": self.settings.model_dump(mode="json"), "origin": origin}


def read_config(folder: Path) -> Record:
    if not (folder / CONFIG).is_file():
        raise UserError(f"{folder} is not a model folder: it has no {CONFIG}")
    config = read_json(folder / CONFIG)
    if not isinstance(config, dict) or not isinstance(config.get("format"), int):
        raise UserError(f"{folder} is not a copysum model: its {CONFIG} has no format version")
    if config["format"] > FORMAT:
        raise UserError(f"{folder} has format {config['format']}, and this copysum reads up to {FORMAT}: upgrade it")
    return config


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
    settings = parse(kind, config.get("settings"), str(folder / CONFIG)).model_dump()
    decoding = read_decoding(folder, changes) if "decode" in settings else changes
    if keys := {key: value for key, value in decoding.items() if key != "precision"}:
        settings["decode"] = settings.get("decode", {}) | keys
    task = {"language": config.get("language"), "precision": decoding.get("precision", "auto")}
    return parse(kind, settings, "decode settings"), parse(Task, task, str(folder))


def write_run(system: System, run: Run, articles: Sequence[Record], journal: Path, out: Path) -> None:
    """Write predictions.jsonl and system.json. Chunks that an interrupted call left in `journal` are reused."""

    def compute(indices: range) -> list[Record]:
        return [{"found": system.summarize(articles, indices), "loss": system.loss(articles, indices)}]

    def record(article: Record, found: Record) -> Record:
        wanted = {"reference": article["summary"]} | {key: article[key] for key in ["references"] if key in article}
        return {"id": article["id"]} | (wanted | found if run.role == "trained" else found | wanted)

    chunks = resume_in_chunks(journal, len(articles), system.chunk, compute, run.variant)
    found = [summary for chunk in chunks for summary in chunk["found"]]
    for mark, what in CUTS.items():
        if count := sum(mark in summary for summary in found):
            note(f"{run.variant}: {count:,} of {len(found):,} {what}.")
    write_jsonl(out / "predictions.jsonl", (record(*pair) for pair in zip(articles, found, strict=True)))
    if losses := [chunk["loss"] for chunk in chunks if chunk["loss"]]:
        total, count = map(sum, zip(*losses, strict=True))
        run = run.model_copy(update={"loss": round(total / max(count, 1), 4)})
    write_json(out / "system.json", run.model_dump(exclude_defaults=True))
