"""A corpus as clean records with unique ids, and the count of what was left out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

from copysum.corpus.cleaning import clean, repair, strip_byline
from copysum.corpus.encodings import MAX_RECORD, too_large
from copysum.corpus.pairs import Pair
from copysum.corpus.records import read_json
from copysum.corpus.settings import CorpusSettings
from copysum.corpus.sources import Source
from copysum.corpus.splits import SPLITS, document_key
from copysum.corpus.tables import read_csv, read_parquet, read_xlsx
from copysum.errors import UserError
from copysum.settings import Split
from copysum.storage.files import Record

_BRACKETS = {"lrb": "(", "rrb": ")", "lsb": "[", "rsb": "]", "lcb": "{", "rcb": "}"}
_BRACKET = re.compile(r"-([lrLR][rscRSC][bB])-")
_SENTENCE_TAG = re.compile(r"</?[ts]>|<n>")


@dataclass
class Tally:
    """What reading found. `keys` holds a hash of each document, by the split that came with it."""

    keys: dict[Split | None, list[int]] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    first: dict[str, str] = field(default_factory=dict)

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
        for split, count in self.overlaps().items():
            if count:
                yield f"Warning: {split} documents that also stand in train: {count:,}"


def read_corpus(
    sources: Iterable[Source], settings: CorpusSettings, tally: Tally
) -> Iterator[tuple[Split | None, Record]]:
    """Each usable record, with the split that it came in."""
    ids: Counter[str] = Counter()
    name = ""
    for source in sources:
        name = name or source.name
        for pair in _read(source, settings):
            split = pair.split or source.split
            if len(tally.keys.get(split, ())) == settings.limit:
                if pair.split:
                    continue
                break
            document, summary = _texts(pair, settings)
            lack = pair.unfit or ("no document" if not document else "no summary" if not summary else "")
            if lack and (split != "test" or pair.unfit):
                tally.count(tally.left_out, lack, pair.where)
                continue
            if lack:  # scores are over the whole of a given test split
                tally.count(tally.remarks, f"test pair with {lack}", pair.where)
            keys = tally.keys.setdefault(split, [])
            keys.append(document_key(document))
            wanted = clean(pair.id) or (f"{split}-{len(keys)}" if split else str(len(keys)))
            if wanted in ids:
                tally.count(tally.remarks, "with a number added to its repeated id", pair.where)
            yield split, {"id": _unique(wanted, ids), "document": document, "summary": summary}
    if not tally.keys:
        causes = "".join(f"; {what}: {count:,}" for what, count in tally.left_out.items())
        raise UserError(f"{name}: holds no pair of a document and a summary{causes}")


def _read(source: Source, settings: CorpusSettings) -> Iterator[Pair]:
    source = replace(source, encoding=settings.encoding)
    if source.target:
        return read_aligned(source, replace(source.target, encoding=settings.encoding))
    if source.format == "story":
        return read_story(source)
    if source.format == "xml":
        from copysum.corpus.mediawiki import read_dump

        return read_dump(source)
    readers = {"json": read_json, "csv": read_csv, "xlsx": read_xlsx, "parquet": read_parquet}
    return readers[str(source.format)](source, settings.columns)


def _texts(pair: Pair, settings: CorpusSettings) -> tuple[str, str]:
    document, summary = pair.document, pair.summary
    if len(document) + len(summary) > MAX_RECORD:
        raise too_large(pair.where)
    try:
        (pair.id + document + summary).encode()
    except UnicodeEncodeError:
        raise UserError(f"{pair.where}: holds half of a character (a lone surrogate such as \\ud83d)") from None
    if settings.repair:
        document, summary = repair(document), repair(summary)
    document, summary = clean(document), clean(summary)
    return document, strip_byline(summary, document) if settings.strip_bylines else summary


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
        yield Pair(f"{source.name}, line {number}", _untag(document), _untag(summary))


def _untag(line: str) -> str:
    return _brackets(_SENTENCE_TAG.sub("\n", line))


def _brackets(text: str) -> str:
    """Undo the Penn Treebank's spelling of brackets."""
    return _BRACKET.sub(lambda match: _BRACKETS[match[1].lower()], text)
