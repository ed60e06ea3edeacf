"""Which files make up a corpus, or are to be summarized, and which of them belong together."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from copysum.corpus.folders import holds_files, list_files
from copysum.corpus.settings import SplitFiles
from copysum.corpus.source import Source
from copysum.corpus.split_names import assign_splits, split_called, split_in
from copysum.documents import is_document
from copysum.errors import UserError, first_few, note
from copysum.settings import Split

_SIDE = re.compile(r"(?<![a-z])(?:(src|source|articles?|documents?)|tgt|target|trg|summary|summaries|titles?)(?![a-z])")
_SUMMARIES = re.compile(
    r"(?<![a-z])(summar(y|ies)|(abstract|target|ref|reference|highlight|headline|title|tldr|label|r[eé]sum[eé])s?"
    r"|tgt|gold|zusammenfassung(en)?)(?![a-z])"
)
_DOCUMENTS = re.compile(r"(?<![a-z])((article|doc|document|text|source|input|transcript|paper)s?|src)(?![a-z])")
_ONE_TEXT = re.compile(r"(article|document)(?!s)")
_ONE_A_LINE = re.compile(r"\.(src|source)(\.|$)")
_EXTENSION = re.compile(r"\.[a-z][a-z\d]*(\.tok|\.tokenized)?$")
# A text may open with a bracket or a brace too, as in `[Video] The bridge closed.`
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*(\}|"[^"]*"\s*:)')
_KNOWN = (
    "JSON Lines, JSON, CSV, TSV, Parquet, Arrow, xlsx, .story, line-aligned .src and .tgt, "
    "a folder of documents beside one of summaries, or a MediaWiki dump"
)

Folders = dict[str, dict[str, list[Source]]]


def find_corpus(path: Path, scratch: Path, split_files: SplitFiles, split: Split | None = None) -> list[Source]:
    """The files of the corpus at `path`, each with `split` or else with the one that its name gives."""
    found = list_files(path, scratch)
    if not holds_files(path) and not found[0].format:
        found = _alone(found[0])
    paired, rest = _pair_folders(found, path)
    sources, unknown = _recognise(rest, bool(paired))
    if not (sources := paired + sources):
        raise UserError(f"{path}: its format is unknown: it holds no corpus in a known format ({_KNOWN})")
    if unknown:
        note(f"Not read, as their format is unknown: {first_few(unknown)}")
    names = [_within(source, path) for source in sources]
    sources = _labelled(sources, names)
    # A document's own name is its title, which says nothing of its split. An archive's name may.
    archive = f"{path.name}/" if holds_files(path) and not path.is_dir() else ""
    names = [
        archive + (n[: n.rfind("/") + 1] if s.format == "document" else n) for s, n in zip(sources, names, strict=True)
    ]
    splits = dict.fromkeys(names, split) if split else assign_splits(list(dict.fromkeys(names)), split_files)
    if others := dict.fromkeys(name for name in names if name not in splits):
        note(f"Not read, as they belong to no split: {first_few(others)}")
    sources = [replace(s, split=splits[name]) for s, name in zip(sources, names, strict=True) if name in splits]
    _refuse_copies(sources)
    return sources


def find_texts(paths: Sequence[Path], scratch: Path, named_as: str) -> list[Source]:
    """The files to summarize. One that was named by itself, and whose name gives no format, is read as `named_as`."""
    sources, names = list[Source](), list[str]()
    for path in paths:
        paired, rest = _pair_folders(list_files(path, scratch), path)
        if paired:
            note(f"{path} is a corpus in two folders: its documents are summarized, and its summaries are not")
        found = [replace(s, format=_text_format(s, "" if holds_files(path) else named_as)) for s in rest]
        if unknown := [source.name for source in found if not source.format]:
            note(f"Not read, as their format is unknown: {first_few(unknown)}")
        found = [*(replace(source, target=None) for source in paired), *(source for source in found if source.format)]
        sources += found
        names += [source.name if paths[1:] else _within(source, path) for source in found]
    if len(sources) == 1 and sources[0].format == "document" and not holds_files(paths[0]):
        names = [sources[0].name]
    return [replace(s, split=split_in(name)[0]) for s, name in zip(_labelled(sources, names), names, strict=True)]


def _text_format(source: Source, otherwise: str) -> str:
    name = source.plain_name
    if otherwise == "json" or (otherwise, source.format) == ("document", "xml"):
        return otherwise
    if source.format or _ONE_A_LINE.search(name):
        return source.format or "lines"
    if otherwise == "lines" or _is_vague(source):
        return _sniffed(source, otherwise or "document").format
    return otherwise or ("document" if is_document(name) or re.search(r"\.(text|rst|\d+)$", name) else "")


def _is_vague(source: Source) -> bool:
    """Whether its name says nothing of its format, and so leaves that to the content."""
    return source.plain_name.endswith(".txt") or "." not in source.plain_name


def _sniffed(source: Source, otherwise: str) -> Source:
    """A file whose name gives no format, as JSON if it starts like that."""
    if source.format:
        return source
    with suppress(UserError, OSError), source.open() as file:  # whoever reads the file will say so
        if _JSON.match(file.read(4096).lstrip(b"\0\xef\xbb\xbf\xfe\xff").replace(b"\0", b"")):  # in any encoding
            otherwise = "json"
    return replace(source, format=otherwise)


def _labelled(sources: Sequence[Source], names: Sequence[str]) -> list[Source]:
    """Say how each file's rows are called if they have no id: `17`, `test-17` or `sport.csv:17`.

    The one file of a split is called by it, so that its rows have the same ids alone as beside the other splits.
    """
    splits = [split_in(name)[0] for name in names]
    files = Counter(splits)

    def label(source: Source, name: str, split: Split | None) -> str:
        if source.format == "document":
            return source.label or name
        return f"{split}-" if split and files[split] == 1 else f"{name}:" if names[1:] else ""

    return [replace(s, label=label(s, name, split)) for s, name, split in zip(sources, names, splits, strict=True)]


def _within(source: Source, path: Path) -> str:
    return source.name.removeprefix(f"{path.as_posix()}/") if holds_files(path) else source.name.rpartition("/")[2]


def _pair_folders(found: list[Source], path: Path) -> tuple[list[Source], list[Source]]:
    """The documents in a folder that stands beside one of summaries, each with its own, and the other files.

    Category or split folders may stand above or below the two.
    """
    # By the folders above it and its own name, the files in each folder, by their path in it without an ending.
    tree: dict[tuple[str, ...], Folders] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for source in (source for source in found if not source.format):
        *parts, _ = _within(source, path).split("/")
        stem = _DOCUMENTS.sub("", _SUMMARIES.sub("", _EXTENSION.sub("", source.plain_name))).strip(" ._-")
        for depth, folder in enumerate(parts):
            tree[tuple(parts[:depth])][folder]["/".join([*parts[depth + 1 :], stem]).lower()].append(source)
    corpora = {above: sides for above, folders in tree.items() if (sides := _two_sides(folders, Path(path, *above)))}
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*corpora, strict=False)))
    paired, used = list[Source](), set[str]()
    for above, sides in corpora.items():
        documents, summaries = (tree[above][side] for side in sides)
        if lone := [source.name for key in summaries if key not in documents for source in summaries[key]]:
            note(f"Not read, as they have no document of their name: {first_few(lone)}")
        categories = [name for name in above[shared:] if not split_called(name)]
        are_splits = all(map(split_called, documents))  # source/train.txt has a text in each line
        for key, files in documents.items():
            # Its id is the one that it has when the folder of documents is summarized.
            label = "/".join([*categories, *_within(files[0], path).split("/")[len(above) + 1 :]])
            paired.append(_pair(files, summaries.get(key, []), label, are_splits))
        used.update(source.name for files in (*documents.values(), *summaries.values()) for source in files)
    return paired, [source for source in found if source.name not in used]


def _two_sides(folders: Folders, parent: Path) -> tuple[str, str] | None:
    """Of folders that stand side by side, those of the documents and of their summaries."""
    summaries = [name for name in folders if _SUMMARIES.search(name.lower())]
    summaries = [name for name in summaries if "summar" in name.lower()] or summaries  # abstracts may be documents
    fitting = [
        (d, s) for s in summaries for d in folders if d not in summaries and folders[d].keys() & folders[s].keys()
    ]
    fitting = [sides for sides in fitting if _DOCUMENTS.search(sides[0].lower())] or fitting
    if fitting[1:]:
        ways = " or ".join(f"{documents} with {summaries}" for documents, summaries in fitting[:5])
        raise UserError(f"{parent}: the pairs could be {ways}. Keep one folder of documents and one of summaries")
    return fitting[0] if fitting else None


def _pair(documents: list[Source], summaries: list[Source], label: str, is_aligned: bool) -> Source:
    for first, second, *_ in (files for files in (documents, summaries) if files[1:]):
        raise UserError(f"{first.name} and {second.name} look like one file saved twice. Keep one")
    source, target = documents[0], summaries[0] if summaries else None
    return replace(source, format="lines" if is_aligned and target else "document", target=target, label=label)


def _alone(source: Source) -> list[Source]:
    """A file that was named by itself, with no known extension: half of an aligned pair, or told by its content."""
    beside = [Source.at(file) for file in Path(source.path).parent.iterdir()] if _side(source) else []
    halves = [other for other in beside if not other.format and _side(other)]
    pair = next((group for group in _halves(halves) if any(half.name == source.name for half in group)), [])
    if len(pair) > 1 or (pair and not source.plain_name.endswith(".txt")):
        return pair
    if source.plain_name.endswith((".xls", ".ods", ".numbers")):
        raise UserError(f"{source.name}: this kind of spreadsheet is not read. Save it as xlsx or CSV")
    return [_by_content(source, "csv")]


def _by_content(source: Source, otherwise: str) -> Source:
    return _sniffed(source, otherwise) if _is_vague(source) else source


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


def _recognise(found: list[Source], has_corpus: bool) -> tuple[list[Source], list[str]]:
    """The files to read, with each aligned pair as one, and the names of the rest."""
    sources = [source for source in found if source.format]
    others = [source for source in found if not source.format and not _side(source)]
    groups = _halves([source for source in found if not source.format])
    for group in groups:
        documents = [source for source in group if (side := _side(source)) and side[2]]
        summaries = [source for source in group if source not in documents]
        # OpenNMT's download has both .tgt and .tgt.tagged, and only the second marks the sentences.
        summaries = [source for source in summaries if ".tagged" in source.plain_name] or summaries
        if len(documents) == len(summaries) == 1:
            # A file for each article, as in 001/article.txt beside 001/summary.txt
            is_one = len(groups) > 2 and not _is_half(documents[0]) and _ONE_TEXT.search(documents[0].plain_name)
            sources.append(replace(documents[0], format="document" if is_one else "lines", target=summaries[0]))
        elif len(group) == 1 and (_by_content(group[0], "").format or (found[1:] and not _is_half(group[0]))):
            others += group
        else:
            names = ", ".join(source.name for source in documents + summaries)
            raise UserError(f"{names}: line-aligned text needs one source and one target file, such as a.src and a.tgt")
    unknown, has_corpus = [], has_corpus or bool(sources)
    for source in others:  # arXiv and PubMed keep JSON Lines in train.txt
        has_split = split_in(source.plain_name)[0]
        if has_split or not has_corpus:
            source = _by_content(source, "csv" if has_split and not has_corpus else "")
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
