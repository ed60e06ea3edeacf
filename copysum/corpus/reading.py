"""A corpus as clean records with unique ids, and the count of what was left out."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

from copysum.corpus.cleaning import clean, has_break_marks, marks_to_breaks, repair, strip_byline, unwrap
from copysum.corpus.encodings import MAX_RECORD, too_large
from copysum.corpus.files import Source, check_unpacked
from copysum.corpus.naming import listed
from copysum.corpus.pairs import Pair, UnclearColumns, tell_columns
from copysum.corpus.records import read_json
from copysum.corpus.settings import CorpusSettings
from copysum.corpus.sources import find_sources
from copysum.corpus.splits import SPLITS, document_key
from copysum.corpus.tables import read_arrow, read_csv, read_parquet, read_xlsx
from copysum.errors import UserError
from copysum.settings import Split
from copysum.storage.files import Record

_BRACKETS = {"lrb": "(", "rrb": ")", "lsb": "[", "rsb": "]", "lcb": "{", "rcb": "}"}
_BRACKET = re.compile(r"-([lrLR][rscRSC][bB])-")
_LONGER = "summary longer than its document"


@dataclass
class Tally:
    """What reading found. `keys` holds a hash of each document, by the split that came with it."""

    keys: dict[Split | None, list[int]] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    first: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # role: name, in the first table
    lists: Counter[str] = field(default_factory=Counter)  # how lists of summaries were read where no key said how

    def count(self, counter: Counter[str], what: str, where: str) -> None:
        counter[what] += 1
        self.first.setdefault(what, where)

    def overlaps(self) -> dict[str, int]:
        """How many documents of the given validation and test splits also stand in train."""
        train = set(self.keys.get("train", [])) - {document_key("")}
        splits: tuple[Split, ...] = ("validation", "test")
        return {split: sum(key in train for key in self.keys.get(split, [])) for split in splits}

    def repeats(self) -> int:
        return sum(len(keys) - len(set(keys)) for keys in self.keys.values())

    def causes(self) -> str:
        return "".join(f"; {what}: {count:,}" for what, count in self.left_out.items())

    def lack_of_training(self) -> str:
        if self.keys.keys() != {"validation", "test"}:
            return ""
        return (
            f"no training file was found among {listed(self.files)}: the corpus has validation and test pairs, "
            f"but none to train on{self.causes()}. Name a file with `split_files.train` (--train)"
        )

    def lines(self) -> Iterator[str]:
        sizes = ", ".join(
            f"{len(keys):,} {split or 'unsplit'}" for split in (*SPLITS, None) if (keys := self.keys.get(split))
        )
        yield f"Pairs read: {sizes}"
        for what, count in self.left_out.items():
            yield f"Left out, {what}: {count:,} (first: {self.first[what]})"
        for what, count in self.remarks.items():
            yield f"Kept, {what}: {count:,} (first: {self.first[what]})"
        if repeats := self.repeats():
            yield f"Kept, repeats an earlier document: {repeats:,}"
        for meaning, count in self.lists.items():
            other = "sentences" if meaning == "alternatives" else "alternatives"
            yield (
                f"Lists of summaries, read as {meaning}: {count:,} (first: {self.first[meaning]}). "
                f"If they are {other}, say so with `--lists {other}`, or with `lists: {other}` in the corpus's params"
            )
        if 2 * self.remarks[_LONGER] > sum(map(len, self.keys.values())):
            yield "Warning: most summaries are longer than their documents. Are the columns swapped?"
        if lack := self.lack_of_training():
            yield f"Warning: {lack}"
        for split, count in self.overlaps().items():
            if count:
                yield f"Warning: {split} documents that also stand in train: {count:,}"


def read_path(path: Path, settings: CorpusSettings, tally: Tally) -> Iterator[tuple[Split | None, Record]]:
    """`read_corpus` for a file, a folder or an archive."""
    with tempfile.TemporaryDirectory() as scratch:
        yield from read_corpus(find_sources(path, Path(scratch), None, settings.split_files), settings, tally)


def read_corpus(
    sources: Iterable[Source], settings: CorpusSettings, tally: Tally
) -> Iterator[tuple[Split | None, Record]]:
    """Each usable record, with the split that it came in."""
    ids: Counter[str] = Counter()
    told: list[dict[str, str]] = []
    for source in sources:
        tally.files.append(source.name)
        for pair in read_source(source, settings):
            tally.columns = tally.columns or pair.columns or {}
            if pair.columns and not (settings.columns.document and settings.columns.summary):
                tell_columns(source.name, pair.columns, told)
            split = pair.split or source.split
            if len(tally.keys.get(split, ())) == settings.limit:
                if pair.split:
                    continue
                break
            document, summary, *others = texts_of(pair, settings)
            lack = pair.unfit or ("no document" if not document else "no summary" if not summary else "")
            if lack and (split != "test" or pair.unfit):
                tally.count(tally.left_out, lack, pair.where)
                continue
            if lack:  # scores are over the whole of a given test split
                tally.count(tally.remarks, f"test pair with {lack}", pair.where)
            if len(summary) > len(document) > 0:
                tally.count(tally.remarks, _LONGER, pair.where)
            if pair.parts and not settings.lists and not has_break_marks(pair.summary):
                tally.count(tally.lists, pair.lists or "sentences", pair.where)
            keys = tally.keys.setdefault(split, [])
            keys.append(document_key(document))
            wanted = clean(pair.id) or (f"{split}-{len(keys)}" if split else str(len(keys)))
            if wanted in ids:
                tally.count(tally.remarks, "with a number added to its repeated id", pair.where)
            record = {"id": _unique(wanted, ids), "document": document, "summary": summary}
            yield split, record | ({"references": [summary, *others]} if others else {})
    if not tally.keys:
        raise UserError(f"{listed(tally.files)}: holds no pair of a document and a summary{tally.causes()}")


def read_source(source: Source, settings: CorpusSettings) -> Iterator[Pair]:
    """The texts are counted, as a table may store one text and refer to it a million times."""
    packed, size = sum(Path(file.path).stat().st_size for file in (source, source.target) if file), 0
    for pair in _pairs(replace(source, encoding=settings.encoding), settings):
        check_unpacked(source.name, packed, size := size + len(pair.document) + len(pair.summary))
        yield pair


def _pairs(source: Source, settings: CorpusSettings) -> Iterator[Pair]:
    if source.target:
        yield from read_aligned(source, replace(source.target, encoding=settings.encoding))
    elif source.format == "story":
        yield from read_story(source)
    elif source.format == "xml":
        from copysum.corpus.mediawiki import read_dump

        yield from read_dump(source)
    else:
        readers = {"json": read_json, "csv": read_csv, "xlsx": read_xlsx, "parquet": read_parquet, "arrow": read_arrow}
        try:
            yield from readers[str(source.format)](source, settings.columns)
        except UnclearColumns as error:
            raise (UserError(f"{source.doubt}. {error}") if source.doubt else error) from None


def texts_of(pair: Pair, settings: CorpusSettings) -> list[str]:
    """The clean document, its summary, and any alternatives to that."""
    texts = [pair.document, pair.summary]
    if pair.parts and (settings.lists or pair.lists) == "alternatives":
        texts[1:] = pair.parts
    if sum(map(len, texts)) > MAX_RECORD:
        raise too_large(pair.where)
    try:
        "".join([pair.id, *texts]).encode()
    except UnicodeEncodeError:
        raise UserError(f"{pair.where}: holds half of a character (a lone surrogate such as \\ud83d)") from None
    document, *summaries = (clean(marks_to_breaks(unwrap(repair(text) if settings.repair else text))) for text in texts)
    summaries = [strip_byline(summary, document) if settings.strip_bylines else summary for summary in summaries]
    return [document, *(list(filter(None, summaries)) or [""])]


def _unique(wanted: str, ids: Counter[str]) -> str:
    name = wanted
    while name in ids:
        ids[wanted] += 1
        name = f"{wanted}#{ids[wanted]}"
    ids[name] = 1
    return name


def read_story(source: Source) -> Iterator[Pair]:
    """The article, and then each highlight under a line `@highlight`."""
    parts: list[list[str]] = [[]]
    size = 0
    for number, line in enumerate(source.lines(), 1):
        if (size := size + len(line)) > MAX_RECORD:
            raise too_large(f"{source.name}, line {number}")
        if line.strip().lower() == "@highlight":
            parts.append([])
        else:
            parts[-1].append(line)
    summary = "\n".join(" ".join("".join(part).split()) for part in parts[1:])
    name = re.sub(r"(?i)\.story(\.\w+)?$", "", Path(source.name).name)
    yield Pair(source.name, _brackets("".join(parts[0])), _brackets(summary), name)


def read_aligned(source: Source, target: Source) -> Iterator[Pair]:
    for number, (document, summary) in enumerate(zip_longest(source.lines(), target.lines()), 1):
        if not (document or "").strip() and not (summary or "").strip():
            continue
        if document is None or summary is None:
            short, long = (source, target) if document is None else (target, source)
            raise UserError(f"{long.name}, line {number}: {short.name} ends before this line, so they are not aligned")
        yield Pair(f"{source.name}, line {number}", _brackets(document), _brackets(summary))


def _brackets(text: str) -> str:
    """Undo the Penn Treebank's spelling of brackets."""
    return _BRACKET.sub(lambda match: _BRACKETS[match[1].lower()], text)
