"""From a corpus's files to train.jsonl, validation.jsonl and test.jsonl: as read, and then tokenized."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from copysum.corpus.parallel import map_in_order
from copysum.corpus.reading import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings, SplitSettings
from copysum.corpus.sources import Source, find_sources, refuse_unwatched
from copysum.corpus.splits import SPLITS, draw_splits
from copysum.errors import UserError, note
from copysum.progress import Progress
from copysum.settings import Language, Split
from copysum.storage.downloads import fetch
from copysum.storage.files import atomic_files, json_line, read_json, write_json
from copysum.text.languages import lacks
from copysum.text.words import looks_tokenized, tokenize

_WORTH_WORKERS = 2000  # pairs
_SAMPLE = 500  # training pairs, spread evenly, that decide whether a column is tokenized


def build_corpus(
    name: str, settings: CorpusSettings, local: Path | None, downloads: Path, out: Path, watched: bool = False
) -> None:
    """Read the corpus's downloads or, if it names none, `local`. That is refused if DVC `watched` it in vain."""
    tally = Tally()
    if message := lacks(settings.language):
        note(message)
    # The scratch folder lies beside the output, as /tmp may be memory.
    with atomic_files(out) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch, ExitStack() as stack:
        sources: Iterable[Source]
        if settings.files:
            sources = _fetched(settings, downloads, Path(scratch), tally)
        elif local is None:
            raise UserError(f"the corpus {name} reads your own files: set local.corpus to a file or folder")
        else:
            sources = find_sources(local, Path(scratch), None, settings.split_files)
            if watched:
                refuse_unwatched(local, sources)
        records = read_corpus(sources, settings, tally)
        files = {split: stack.enter_context((folder / f"{split}.jsonl").open("wb")) for split in SPLITS}
        waiting, given = stack.enter_context(tempfile.TemporaryFile(dir=scratch)), []
        for split, record in Progress(records, "read", unit=" pairs"):
            waiting.write(json_line(record).encode())
            given.append(split)
        if lack := tally.lack_of_training():
            raise UserError(lack)
        for line in tally.lines():
            note(line)
        splits = _complete_splits(given, tally, settings.split)
        waiting.seek(0)
        for split, saved in zip(splits, waiting, strict=True):
            files[split].write(saved)
        sizes: dict[str, int] = {split: splits.count(split) for split in SPLITS}
        info = {"corpus": name, "language": settings.language, **sizes, "tokenized": settings.tokenized}
        counts = {"left_out": dict(tally.left_out), "repeats": tally.repeats(), "also_in_train": tally.overlaps()}
        write_json(folder / "info.json", info | counts)


def _fetched(settings: CorpusSettings, downloads: Path, scratch: Path, tally: Tally) -> Iterator[Source]:
    """A file is fetched when its turn comes, and so not at all once `limit` is reached."""
    for part, files in settings.files.items():
        split = None if part == "all" else part
        for download in files:
            if len(tally.keys.get(split, ())) != settings.limit:
                yield from find_sources(fetch(download, downloads), scratch, split, settings.split_files)


def _complete_splits(given: list[Split | None], tally: Tally, settings: SplitSettings) -> list[Split]:
    """The split of each pair. Missing splits are drawn from train, or from the one part that there is."""
    parts = tally.keys
    if None in parts and len(parts) > 1:
        raise UserError(f"{len(parts[None]):,} pairs name no split, while the others do. Give all a split, or none")
    pool = given[0] if len(parts) == 1 else "train"
    missing = [split for split in SPLITS[1:] if split not in parts or split == pool]
    drawn = iter(draw_splits(parts[pool], missing, settings))
    splits = [split if split and split != pool else next(drawn) for split in given]
    if missing:
        shown = ", ".join(f"{splits.count(split):,} {split}" for split in SPLITS)
        note(f"Drew {' and '.join(missing)} from the {pool or 'unsplit'} pairs with seed {settings.seed}: {shown}")
    return splits


def tokenize_corpus(corpus: Path, out: Path) -> None:
    info = read_json(corpus / "info.json")
    documents, summaries = _already_tokenized(corpus, info["train"], info.get("tokenized"), info["language"])
    if documents:
        note("The documents are tokenized already: their words stay as they are")
    work = partial(_tokenize_line, language=info["language"], documents=documents, summaries=summaries)
    sizes: Counter[str] = Counter()
    with atomic_files(out) as folder:
        with ExitStack() as stack:
            inputs = {split: stack.enter_context((corpus / f"{split}.jsonl").open("rb")) for split in SPLITS}
            outputs = {split: stack.enter_context((folder / f"{split}.jsonl").open("wb")) for split in SPLITS}
            lines = ((split, line) for split in SPLITS for line in inputs[split])
            total = sum(info[split] for split in SPLITS)
            results = map_in_order(work, lines, batch=100, alone=total if total < _WORTH_WORKERS else 0)
            for split, line in Progress(results, "tokenize", total, unit=" pairs"):
                outputs[split].write(line)
                sizes[split] += bool(line)
        if left_out := total - sizes.total():
            note(f"Left out, no words in the document or the summary: {left_out:,}")
            info["left_out"]["no words"] = left_out
        if empty := [split for split in SPLITS if not sizes[split]]:
            raise UserError(f"the corpus has no usable pair in its {empty[0]} split")
        write_json(folder / "info.json", info | sizes | {"tokenized": bool(documents)})


def _already_tokenized(corpus: Path, size: int, stated: bool | None, language: Language) -> tuple[bool | None, bool]:
    """Whether documents and summaries keep their words. None lets each decide, as a document to summarize does."""
    if stated is not None:
        return stated, stated
    with (corpus / "train.jsonl").open("rb") as file:
        sample = [json.loads(line) for line in islice(file, 0, None, size // _SAMPLE + 1)]
    documents = looks_tokenized("\n".join(record["document"][:2000] for record in sample), language=language)
    summaries = "\n".join(record["summary"][:2000] for record in sample)
    # Headlines may have no punctuation to tell by, and CNN/DailyMail's raw highlights end in " ."
    return documents or None, documents and looks_tokenized(summaries, default=True, language=language)


def _tokenize_line(
    item: tuple[str, bytes], language: Language, documents: bool | None, summaries: bool
) -> tuple[str, bytes]:
    split, line = item
    record = json.loads(line)
    raw = {"raw_document": record["document"], "raw_summary": record["summary"]}
    record["document"] = tokenize(record["document"], language, documents)
    references = [
        _tokenize_summary(text, language, summaries) for text in record.pop("references", [raw["raw_summary"]])
    ]
    record["summary"] = references[0]
    if references[1:]:
        record["references"] = references
    usable = split == "test" or (record["document"] and record["summary"])
    return split, json_line(record | raw).encode() if usable else b""


def _tokenize_summary(text: str, language: Language, tokenized: bool) -> str:
    if tokenized and "\n" in text:  # its sentences are marked already
        return "\n".join(" ".join(sentence.split()) for sentence in text.split("\n"))
    return tokenize(text, language, tokenized)
