"""A corpus as clean pairs of a document and its summary, and the count of what was left out."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from copysum.corpus.entry import Entry
from copysum.corpus.fields import DOCUMENT, ID, SPLIT, SUMMARY, plain
from copysum.corpus.folders import holds_files
from copysum.corpus.layouts import find_corpus
from copysum.corpus.reader import Reader
from copysum.corpus.settings import CorpusSettings, Lists
from copysum.corpus.source import Source
from copysum.corpus.split_names import split_called
from copysum.corpus.splits import SPLITS, Pair
from copysum.errors import UserError, first_few
from copysum.settings import Split
from copysum.storage.downloads import fetch
from copysum.storage.files import Record
from copysum.text.cleaning import has_break_marks
from copysum.text.repairs import repair, strip_byline

_LONGER = "summary longer than its document"
_SEVERAL = ("summaries", "references", "refs", "targets", "headlines")


@dataclass
class Tally:
    """What reading found."""

    pairs: list[Pair] = field(default_factory=list)
    sizes: Counter[Split | None] = field(default_factory=Counter)  # of the splits that came with the corpus
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    lists: Counter[str] = field(default_factory=Counter)  # how lists of summaries were read where no key said how
    first: dict[str, str] = field(default_factory=dict)  # where each of these was first seen
    files: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # role: name, in the first table

    def count(self, counter: Counter[str], what: str, where: str) -> None:
        counter[what] += 1
        self.first.setdefault(what, where)

    def repeats(self) -> int:
        return len(self.pairs) - len({(pair.split, pair.copy_key) for pair in self.pairs})

    def lines(self) -> Iterator[str]:
        sizes = [f"{self.sizes[split]:,} {split or 'unsplit'}" for split in (*SPLITS, None) if self.sizes[split]]
        yield f"Pairs read: {', '.join(sizes)}"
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
        if 2 * self.remarks[_LONGER] > len(self.pairs):
            yield "Warning: most summaries are longer than their documents. Are the columns swapped?"


def read_corpus(
    settings: CorpusSettings,
    local: Path | None,
    downloads: Path,
    tally: Tally,
    watched: bool = True,
    scratch: Path | None = None,
) -> Iterator[tuple[Split | None, Record]]:
    """Each usable record of the corpus's downloads, or else of `local`, with the split that it came in.

    `watched` says that DVC hashes `local`, which must then hold every file that is read.
    """
    fields = [replace(usual, key=getattr(settings.columns, usual.role)) for usual in (DOCUMENT, SUMMARY, ID)]
    fields = [*(replace(field, needed=field.needed or bool(field.key)) for field in fields), SPLIT]
    reader = Reader(fields, settings.encoding)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for source in _sources(settings, local, downloads, Path(folder), tally, watched):
            tally.files.append(source.name)
            for entry in reader.entries(source):
                tally.columns = tally.columns or entry.keys
                if tally.sizes[entry.split] == settings.limit:
                    if entry.split == source.split and "split" not in entry.keys:
                        break
                elif not entry.blank and (record := _usable(entry, settings, tally)):
                    tally.pairs.append(Pair.of(entry.split, record["document"]))
                    tally.sizes[entry.split] += 1
                    yield entry.split, record
    causes = "".join(f"; {what}: {count:,}" for what, count in tally.left_out.items())
    if not tally.pairs:
        raise UserError(f"{first_few(tally.files)}: holds no pair of a document and a summary{causes}")
    if tally.sizes.keys() == {"validation", "test"}:
        raise UserError(
            f"no training file was found among {first_few(tally.files)}: the corpus has validation and test pairs, "
            f"but none to train on{causes}. Name a file with `split_files.train` (--train)"
        )


def _sources(
    settings: CorpusSettings, local: Path | None, downloads: Path, scratch: Path, tally: Tally, watched: bool
) -> Iterator[Source]:
    """A file is fetched when its turn comes, and so not at all once `limit` is reached."""
    for part, files in settings.files.items():
        split = None if part == "all" else part
        for download in files:
            if tally.sizes[split] != settings.limit:
                sources = find_corpus(fetch(download, downloads), scratch, settings.split_files, split)
                yield from (replace(s, label=f"{s.plain_name}:") if files[1:] and not s.target else s for s in sources)
    if settings.files:
        return
    if local is None:
        raise UserError("this corpus reads your own files: set local.corpus to a file or folder")
    sources = find_corpus(local, scratch, settings.split_files)
    if watched and sources[0].target and not holds_files(local):
        raise UserError(
            f"local.corpus names one half of {sources[0].name} and {sources[0].target.name}, so DVC would miss "
            "a change to the other. Name a folder that holds both"
        )
    yield from sources


def _usable(entry: Entry, settings: CorpusSettings, tally: Tally) -> Record | None:
    if entry.fault:
        raise UserError(entry.fault)
    if (label := entry.text("split").strip()) and not split_called(label):
        raise UserError(
            f"{entry.where}: the split is {label!r:.30}, not train, validation or test. Mend it, or rename the column"
        )
    texts = entry.text("document"), *_summaries(entry, settings, tally)
    document, *summaries = map(entry.cleaned, map(repair, texts) if settings.repair else texts)
    summaries = [strip_byline(text, document) if settings.strip_bylines else text for text in summaries if text]
    lack = entry.unfit or ("no document" if not document else "no summary" if not summaries else "")
    if lack and (entry.split != "test" or entry.unfit):
        tally.count(tally.left_out, lack, entry.where)
        return None
    if lack:  # scores are over the whole of a given test split
        tally.count(tally.remarks, f"test pair with {lack}", entry.where)
    record = {"id": entry.id, "document": document, "summary": summaries[0] if summaries else ""}
    if len(record["summary"]) > len(document) > 0:
        tally.count(tally.remarks, _LONGER, entry.where)
    if entry.given_id not in ("", entry.id):
        tally.count(tally.remarks, "with a number added to its repeated id", entry.where)
    return record | ({"references": summaries} if summaries[1:] else {})


def _summaries(entry: Entry, settings: CorpusSettings, tally: Tally) -> list[str]:
    """The summary, and any alternatives to it."""
    summary, parts, meaning = entry.text("summary"), entry.parts("summary"), _meaning_of_list(entry)
    own = entry.row.get("references") if entry.row else None  # as `copysum convert` writes them
    if isinstance(own, list) and own[:1] == [summary] and all(isinstance(text, str) for text in own):
        parts, meaning = own, "alternatives"
    if parts[1:] and not settings.lists and not has_break_marks(summary):
        tally.count(tally.lists, meaning, entry.where)
    return parts if (settings.lists or meaning) == "alternatives" else [summary]


def _meaning_of_list(entry: Entry) -> Lists:
    """What several summaries of a record are, as far as its keys tell."""
    name = plain(entry.keys.get("summary", "").rpartition(".")[2])
    is_scitldr = name == "target" and ("paper_id" in entry.row or "source_labels" in entry.row)
    is_several = is_scitldr or entry.numbered or name in _SEVERAL
    return "alternatives" if is_several and not name.startswith("highlight") else "sentences"
