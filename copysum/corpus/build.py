"""From a corpus's files to train.jsonl, validation.jsonl and test.jsonl."""

import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from tqdm import tqdm

from copysum.corpus.reading import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings, SplitSettings
from copysum.corpus.sources import Source, find_sources
from copysum.corpus.splits import SPLITS, draw_splits
from copysum.errors import UserError, note
from copysum.settings import Split
from copysum.storage.downloads import fetch
from copysum.storage.files import atomic_files, json_line, write_json


def build_corpus(name: str, settings: CorpusSettings, local: Path | None, downloads: Path, out: Path) -> None:
    """Read the corpus's downloads or, if it names none, `local`."""
    tally = Tally()
    with atomic_files(out) as folder:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:  # beside the output, as /tmp may be memory
            sources = _sources(name, settings, local, downloads, Path(scratch))
            with ExitStack() as stack:
                files = {split: stack.enter_context(_create(folder, split)) for split in (*SPLITS, None)}
                for split, record in tqdm(
                    read_corpus(sources, settings, tally), "read", unit=" pairs", delay=2, mininterval=1
                ):
                    files[split].write(json_line(record))
        for line in tally.lines():
            note(line)
        sizes = _complete_splits(folder, tally, settings.split)
        info = {"corpus": name, "language": settings.language, **sizes, "tokenized": settings.tokenized}
        counts = {"left_out": dict(tally.left_out), "repeats": tally.repeats(), "also_in_train": tally.overlaps()}
        write_json(folder / "info.json", info | counts)


def _sources(name: str, settings: CorpusSettings, local: Path | None, downloads: Path, scratch: Path) -> list[Source]:
    if settings.files:
        return [
            source
            for split, files in settings.files.items()
            for download in files
            for source in find_sources(fetch(download, downloads), scratch, None if split == "all" else split)
        ]
    if local is None:
        raise UserError(f"the corpus {name} reads your own files: set local.corpus to a file or folder")
    return find_sources(local, scratch)


def _path(folder: Path, split: Split | None) -> Path:
    return folder / f"{split or 'unsplit'}.jsonl"


def _create(folder: Path, split: Split | None) -> IO[str]:
    return _path(folder, split).open("w", encoding="utf-8", newline="\n")


def _complete_splits(folder: Path, tally: Tally, settings: SplitSettings) -> dict[str, int]:
    """Draw the missing splits from train, or from the one part that there is. Returns the size of each split."""
    given = {split: len(keys) for split, keys in tally.keys.items()}
    if None in given and len(given) > 1:
        raise UserError(f"{given[None]:,} pairs name no split, while the others do. Give all of them a split, or none")
    if len(given) > 1 and "train" not in given:
        raise UserError("the corpus has validation and test pairs, but none to train on")
    pool = next(iter(given)) if len(given) == 1 else "train"
    missing = [split for split in SPLITS[1:] if split not in given or split == pool]
    sizes = Counter(given)
    if missing:
        drawn = draw_splits(tally.keys[pool], missing, settings)
        del sizes[pool]
        sizes.update(drawn)
        _deal(folder, pool, drawn)
        shown = ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS)
        note(f"Drew {' and '.join(missing)} from the {pool or 'unsplit'} pairs with seed {settings.seed}: {shown}")
    _path(folder, None).unlink()
    return {split: sizes[split] for split in SPLITS}


def _deal(folder: Path, pool: Split | None, drawn: list[Split]) -> None:
    waiting = _path(folder, pool).rename(folder / "pool")
    _path(folder, pool).touch()
    with waiting.open("rb") as lines, ExitStack() as stack:
        files = {split: stack.enter_context(_path(folder, split).open("wb")) for split in set(drawn)}
        for line, split in zip(lines, drawn, strict=True):
            files[split].write(line)
    waiting.unlink()
