"""A workspace that is ready for `dvc repro` on the user's corpus."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from copysum.advice.choice import MOST, Choice, choose
from copysum.advice.ladder import is_english
from copysum.advice.recognising import UNDETERMINED, recognise
from copysum.advice.survey import LONGEST, Sample, Shape, percentile, read_sample
from copysum.corpus.settings import CorpusSettings
from copysum.errors import UserError, note
from copysum.project import workspace
from copysum.project.catalogue import CATALOGUE, catalogue_of, with_only, with_value
from copysum.project.params import parse_params, read_yaml
from copysum.settings import Language, parse
from copysum.storage.files import Record
from copysum.text.languages import lacks

READ = MOST + MOST // 4  # pairs of each split, which leaves MOST for training where splits are drawn
_REST = "# The rest is the catalogue to choose from."


def start(folder: Path, corpus: Path, given: Record) -> tuple[list[str], Choice]:
    """Make the workspace, and return what was found and chosen. `given` holds the keys of the corpus's entry."""
    workspace.refuse_used(folder)
    if corpus.is_dir() and folder.resolve().is_relative_to(corpus.resolve()):
        raise UserError(f"{folder} lies inside the corpus {corpus}, and would be read as part of it: choose another")
    sample = read_sample(parse(CorpusSettings, given | {"limit": READ}, "init"), corpus, folder)
    language, about_language = _language(sample, given.get("language"))
    shape = Shape.of(records := sample.tokenized(language), language)
    choice = choose(shape, sample.sizes, language, psutil.virtual_memory().total / 1e9)

    shipped = workspace.shipped_files()["params.yaml"].read_text(encoding="utf-8")
    settings = {"corpus": "local", "local.corpus": os.path.abspath(corpus)}  # noqa: PTH100, as a link keeps its name
    settings |= {f"corpora.local.{key}": value for key, value in (given | {"language": language}).items()}
    params = short_params(shipped, settings | choice.settings, language)
    parse_params(read_yaml(params.encode()))
    workspace.create(folder, {"params.yaml": params, CATALOGUE: catalogue_of(shipped)})
    found = [*_about_pairs(sample), about_language, *_about_texts(shape, len(records))]
    if any(len(pair["document"]) > LONGEST for pair in sample.pairs):
        found.append(f"Some documents are longer than the {LONGEST:,} characters of each that were measured.")
    return found, choice


def short_params(shipped: str, settings: dict[str, Any], language: Language) -> str:
    """params.yaml with `settings`, and of its catalogue what is in use or is the next thing to try."""
    english = is_english(language)
    encoder = "extractor_minilm" if english else "extractor_multilingual"
    kept = {
        "corpora": ["local"],
        "datasets": ["mine", "micro", "mini", "large"],
        "embeddings": ["plain", "minilm" if english else "mbert"],
        "models": ["extractor", encoder, *(["bart_base"] if english else [])],
        "methods": settings["baselines"],
        "recipes": [settings["recipe"]],
    }
    text = shipped.replace(_REST, f"# The rest are the entries to choose from. {CATALOGUE} has more.")
    for key, value in settings.items():
        text = with_value(text, key, value)
    for section, names in kept.items():
        text = with_only(text, section, names)
    return text


def _language(sample: Sample, given: Language | None) -> tuple[Language, str]:
    found = recognise(pair[key] for pair in sample.pairs for key in ("document", "summary"))
    if given is None and found == UNDETERMINED:
        note(
            "warning: the text is not clearly English, German or French, so it gets neutral rules and no English "
            "model. Name its language with --language, or as corpora.local.language in params.yaml"
        )
        return found, f"Language: {found} (undetermined)"
    if given is None:
        return found, f"Language: {found}, judging by its commonest words (--language names another)"
    if found not in (UNDETERMINED, given[:2]):
        note(f"warning: --language is {given}, but by its commonest words the text is in {found}")
    if lack := lacks(given):
        note(lack)
    return given, f"Language: {given}"


def _about_pairs(sample: Sample) -> Iterator[str]:
    tally = sample.tally
    if tally.columns:
        yield "Columns: " + ", ".join(f"{role} from {name!r}" for role, name in tally.columns.items())
    yield from tally.lines()
    if any(len(keys) == READ for keys in tally.keys.values()):
        yield f"These counts are of the first {READ:,} pairs of each split. The pipeline reads them all."
    if not tally.repeats():
        yield "Repeated documents: none"
    if not any(tally.overlaps().values()):
        yield "Validation or test documents that also stand in train: none"


def _about_texts(shape: Shape, pairs: int) -> Iterator[str]:
    for name, lengths in (("Documents", shape.documents), ("Summaries", shape.summaries)):
        yield f"{name}: a median of {median(lengths):,.0f} words, and 95% have at most {percentile(lengths, 95):,}"
    yield (
        f"Copied from the document: {shape.copied_words:.0f}% of a summary's words, and {shape.copied_pairs:.0f}% of "
        f"its word pairs (measured, like the lengths, on {pairs} pairs)"
    )
