"""params.yaml as a whole: each package's settings, and the names by which they refer to each other."""

import json
import os
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from copysum.corpus.settings import CorpusSettings, DatasetSettings, EvaluateSettings, Pick
from copysum.embeddings.settings import EmbeddingSettings
from copysum.errors import UserError
from copysum.report.settings import ReportSettings
from copysum.settings import UNSET, Name, Precision, Settings, parse
from copysum.systems.copynet.settings import DecodeSettings, EncoderKind, ModelSettings, in_words
from copysum.systems.kinds import Method, ModelEntry
from copysum.text.vocabulary import ClipSettings, VocabularySettings
from copysum.training.settings import DistributedSettings, TrainSettings

# Each catalogue, and the key that chooses from it.
CATALOGUES = {"corpora": "corpus", "recipes": "recipe", "models": "systems", "methods": "baselines"}
CATALOGUES |= {"datasets": "matrix.dataset", "embeddings": "matrix.embedding"}
# These only say which runs there are, and change none of them.
FREE_IN_A_MERGE = ("matrix", "systems", "baselines", "references")
PAST = "the params of a past run"


def _no_repeats(values: list[Any]) -> list[Any]:
    if repeated := [value for value in values if values.count(value) > 1]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return values


def _overrides(given: Any) -> Any:
    """A mapping as DVC's `-S` takes it. `++` merges a value into params.yaml, whether or not that has the key."""
    return [f"++{key}={as_typed(value)}" for key, value in given.items()] if isinstance(given, dict) else given


def as_typed(value: Any) -> str:
    """A value in the grammar of DVC's overrides."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    return json.dumps(value) if isinstance(value, int | float | None) else '"' + str(value).replace('"', '\\"') + '"'


Distinct = AfterValidator(_no_repeats)
Overrides = Annotated[list[str], BeforeValidator(_overrides)]
StudyName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class Matrix(Settings):
    dataset: Annotated[list[Name], Distinct]
    encoder: Annotated[list[EncoderKind], Distinct]
    embedding: Annotated[list[Name], Distinct]
    seed: Annotated[list[Annotated[int, Field(strict=True, ge=0, lt=2**32)]], Distinct]


class Local(Settings):
    corpus: str
    vectors: str
    elmo: str

    def given(self) -> dict[str, Path]:
        return {key: Path(os.path.expanduser(value)) for key, value in self if value != UNSET}  # noqa: PTH111


class Recipe(Settings):
    clip: ClipSettings
    vocabulary: VocabularySettings
    model: ModelSettings
    train: TrainSettings
    # The median is not known yet, and with 100 a message about `120%` says 120.
    decode: Annotated[DecodeSettings, BeforeValidator(lambda section: in_words(section, 100))]

    @model_validator(mode="after")
    def _selection_has_its_tagger(self) -> Self:
        if self.decode.select_words and not self.model.tagger:
            raise ValueError("decode.select_words needs model.tagger: set that to true, or select_words to 0")
        return self


class Study(Settings):
    about: str = ""
    extends: str | None = None  # a study whose `set` comes before this one's
    set: Overrides = []
    experiments: dict[Name, Overrides] = {}
    merge: bool = False  # report the experiments as one, which suits parts of a matrix


class Params(Settings):
    corpus: Name
    recipe: Name
    matrix: Matrix
    systems: Annotated[list[Name], Distinct] = []
    baselines: Annotated[list[Name], Distinct]
    references: Annotated[list[Literal["allennlp"]], Distinct]
    pick: Pick
    evaluate: EvaluateSettings
    local: Local
    precision: Precision
    distributed: DistributedSettings
    features_gb: NonNegativeFloat
    report: ReportSettings
    corpora: dict[Name, CorpusSettings]
    datasets: dict[Name, DatasetSettings]
    embeddings: dict[Name, EmbeddingSettings]
    models: dict[Name, ModelEntry] = {}
    methods: dict[Name, Method]
    recipes: dict[Name, Recipe]
    studies: dict[StudyName, Study] = {}

    def chosen_names(self, catalogue: str) -> list[str]:
        return [value] if isinstance(value := attrgetter(CATALOGUES[catalogue])(self), str) else value

    def chosen(self, catalogue: str) -> list[Any]:
        """The entries of a catalogue that are in use."""
        key, known, names = CATALOGUES[catalogue], getattr(self, catalogue), self.chosen_names(catalogue)
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"{key}: {unknown[0]!r} is not among the {catalogue} ({', '.join(known)})")
        return [known[name] for name in names]

    @model_validator(mode="after")
    def _choices_exist(self) -> Self:
        for catalogue in CATALOGUES:
            self.chosen(catalogue)
        others = self.matrix.dataset and (self.references or (self.systems and self.matrix.seed))
        if not (all(axis for _, axis in self.matrix) or self.baselines or others):
            raise ValueError("there is nothing to run: an axis of `matrix` is empty, and so is `baselines`")
        return self

    @model_validator(mode="after")
    def _local_files_exist(self, info: ValidationInfo) -> Self:
        given = self.local.given()
        for key, path in given.items():
            if not path.exists() and info.context != PAST:
                hint = "" if path.is_absolute() else " (queued and temporary experiments need an absolute path)"
                raise ValueError(f"local.{key}: {path} does not exist{hint}")
        if not self.corpora[self.corpus].downloads() and "corpus" not in given:
            raise ValueError(f"corpus {self.corpus} has no files to download: set local.corpus to your file or folder")
        for name in self.matrix.embedding:
            vectors = self.embeddings[name].vectors
            if vectors and not vectors.download and "vectors" not in given:
                raise ValueError(f"embedding {name} has no vectors to download: set local.vectors to your file")
        return self


def read_yaml(text: bytes, name: str = "params.yaml") -> Any:
    try:
        return yaml.safe_load(text) or {}
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{name}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise UserError(f"{name} is not text in UTF-8") from None


def parse_params(values: Any) -> Params:
    return parse(Params, values, "params.yaml")


def parse_past_params(values: Any) -> Params:
    """The files that they name need not be there any more."""
    try:
        return Params.model_validate(values, context=PAST)
    except ValidationError:
        return parse_params(values)  # for its message


def idle_changes(before: bytes, values: dict[str, Any]) -> Iterator[str]:
    """Warnings about edits, since the params file `before`, that have no effect on the run that `values` describe."""
    corpus, recipe = values["corpus"], values["recipe"]
    if values["local"]["corpus"] != UNSET and values["corpora"][corpus].get("files"):
        yield f"local.corpus is not read, because corpus is {corpus}: set corpus to local or local_de"
    try:
        old_recipes = dict(read_yaml(before)["recipes"])
    except (UserError, TypeError, KeyError):
        return
    for name, old in old_recipes.items():
        if name != recipe and values["recipes"].get(name, old) != old:
            yield f"recipes.{name} was changed, but the recipe in use is {recipe}"
