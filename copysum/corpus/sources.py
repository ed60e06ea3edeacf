"""Which files make up a corpus: aligned pairs, the split of each file, and what is no part of it."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from copysum.corpus.files import Source as Source
from copysum.corpus.files import is_archive, list_files, sniffed
from copysum.corpus.naming import assign_splits, listed, split_in
from copysum.corpus.naming import split_called as split_called
from copysum.corpus.settings import SplitFiles
from copysum.errors import UserError, note
from copysum.settings import Split

_SIDE = re.compile(r"(?<![a-z])(?:(src|source|articles?|documents?)|tgt|target|trg|summary|summaries|titles?)(?![a-z])")
_EXTENSION = re.compile(r"\.[a-z]+(\.tok|\.tokenized)?$")
_ABOUT = re.compile(r"readme|licen[cs]e|.*\.md$")
_KNOWN = "JSON Lines, JSON, CSV, TSV, Parquet, Arrow, xlsx, .story, line-aligned .src and .tgt, or a MediaWiki dump"


def find_sources(
    path: Path, scratch: Path, split: Split | None = None, split_files: SplitFiles | None = None
) -> list[Source]:
    """The files of the corpus at `path`, each with `split` or else with the one that its name gives."""
    found = list_files(path, scratch)
    if not path.is_dir() and not is_archive(path) and not found[0].format:
        found = _alone(found[0])
    sources, unknown = _recognise(found)
    if not sources:
        raise UserError(f"{path}: its format is unknown: it holds no corpus in a known format ({_KNOWN})")
    if unknown:
        note(f"Not read, as their format is unknown: {listed(unknown)}")
    if len([name for name in unknown if not _ABOUT.match(Path(name).name.lower())]) >= len(sources):
        doubt = f"{path}: its format is unknown. {listed(unknown)} are in none of the known ones ({_KNOWN})"
        sources = [replace(source, doubt=doubt) for source in sources]
    within = f"{path if path.is_dir() else path.parent}/".replace("\\", "/")
    names = [source.name.replace("\\", "/").removeprefix(within) for source in sources]
    splits = dict.fromkeys(names, split) if split else assign_splits(names, split_files or SplitFiles())
    if others := [name for name in names if name not in splits]:
        note(f"Not read, as they belong to no split: {listed(others)}")
    sources = [replace(s, split=splits[name]) for s, name in zip(sources, names, strict=True) if name in splits]
    _refuse_copies(sources)
    return sources


def refuse_unwatched(path: Path, sources: list[Source]) -> None:
    """DVC hashes `path` alone and does not look behind a linked folder, so it would miss a change to these files."""
    if sources[0].target and not path.is_dir() and not is_archive(path):
        raise UserError(
            f"local.corpus names one half of {sources[0].name} and {sources[0].target.name}, so DVC would miss "
            "a change to the other. Name a folder that holds both"
        )
    folders = {folder for name in {Path(source.name).parent for source in sources} for folder in (name, *name.parents)}
    for folder in sorted(folders - {path, *path.parents}):
        if folder.is_symlink() and folder.is_dir():
            raise UserError(
                f"{folder} is a link to a folder, and DVC would miss a change behind it. "
                f"Copy the folder there, link its files one by one, or set local.corpus to {folder.resolve()}"
            )


def _alone(source: Source) -> list[Source]:
    """A file that was named by itself, with no known extension: half of an aligned pair, or told by its content."""
    beside = [Source.at(file) for file in Path(source.path).parent.iterdir()] if _side(source) else []
    halves = [other for other in beside if not other.format and _side(other)]
    pair = next((group for group in _halves(halves) if any(half.name == source.name for half in group)), [])
    if len(pair) > 1 or (pair and not source.plain_name.endswith(".txt")):
        return pair
    if source.plain_name.endswith((".xls", ".ods", ".numbers")):
        raise UserError(f"{source.name}: this kind of spreadsheet is not read. Save it as xlsx or CSV")
    return [sniffed(source, "csv")]


def _side(source: Source) -> tuple[str, str, bool] | None:
    """For half of an aligned pair: its name before and after the word for its side, and if it has the documents."""
    name = source.plain_name.replace(".tagged", "")
    if not (matches := list(_SIDE.finditer(name))):
        return None
    last = matches[-1]
    return f"{Path(source.name).parent}/{name[: last.start()]}", name[last.end() :], bool(last[1])


def _halves(sources: list[Source]) -> list[list[Source]]:
    """The files that belong together. Those without a twin may differ in their endings, as a.src.cleaned and a.tgt."""
    sides = [(source, side) for source in sources if (side := _side(source))]
    twins = Counter(side[:2] for _, side in sides)
    groups: dict[tuple[str, str], list[Source]] = {}
    for source, (before, after, _) in sides:
        groups.setdefault((before, after if twins[before, after] > 1 else after.split(".")[0] + "*"), []).append(source)
    return list(groups.values())


def _is_half(source: Source) -> bool:
    """Whether a name is that of line-aligned text even without a twin. XSum has a file `1234.summary` for each pair."""
    return bool(split_in(source.plain_name)[0] or re.search(r"\.(src|tgt|source|target)\b", source.plain_name))


def _recognise(found: list[Source]) -> tuple[list[Source], list[str]]:
    """The files to read, with each aligned pair as one, and the names of the rest."""
    sources = [source for source in found if source.format]
    others = [source for source in found if not source.format and not _side(source)]
    for group in _halves([source for source in found if not source.format]):
        documents = [source for source in group if (side := _side(source)) and side[2]]
        summaries = [source for source in group if source not in documents]
        # OpenNMT's download has both .tgt and .tgt.tagged, and only the second marks the sentences.
        summaries = [source for source in summaries if ".tagged" in source.plain_name] or summaries
        if len(documents) == len(summaries) == 1:
            sources.append(replace(documents[0], target=summaries[0]))
        elif len(group) == 1 and (sniffed(group[0]).format or (found[1:] and not _is_half(group[0]))):
            others += group
        else:
            names = ", ".join(source.name for source in documents + summaries)
            raise UserError(f"{names}: line-aligned text needs one source and one target file, such as a.src and a.tgt")
    unknown, has_corpus = [], bool(sources)
    for source in others:  # arXiv and PubMed keep JSON Lines in train.txt
        has_split = split_in(source.plain_name)[0]
        if has_split or not has_corpus:
            source = sniffed(source, "csv" if has_split and not has_corpus else None)
        if source.format:
            sources.append(source)
        else:
            unknown.append(source.name)
    return sources, unknown


def _refuse_copies(sources: list[Source]) -> None:
    seen: dict[str, Source] = {}
    for source in sources:
        stem = f"{Path(source.name).parent}/{_EXTENSION.sub('', source.plain_name)}"
        if (first := seen.setdefault(stem, source)) is not source:
            raise UserError(f"{first.name} and {source.name} look like one file saved twice. Keep one, or name one")
