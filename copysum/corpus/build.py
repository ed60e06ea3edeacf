"""From a corpus's files to train.jsonl, validation.jsonl and test.jsonl: as read, and then tokenized."""

import json
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from copysum.corpus.pairs import Tally, read_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.corpus.splits import SPLITS, also_in_train, final_splits
from copysum.corpus.workers import map_in_order
from copysum.errors import UserError, detail, note
from copysum.progress import Progress
from copysum.settings import Language
from copysum.storage.files import atomic_files, json_line, read_json, write_json
from copysum.text.languages import lacks
from copysum.text.words import looks_tokenized, tokenize

_WORTH_WORKERS = 2000  # pairs
_SAMPLE = 500  # training pairs, spread evenly, that decide whether a column is tokenized


def build_corpus(
    name: str,
    settings: CorpusSettings,
    local: Path | None,
    downloads: Path,
    out: Path,
    watched: bool = False,
    keep_overlap: bool = False,
) -> None:
    """Read the corpus's downloads or, if it names none, `local`. That is refused if DVC `watched` it in vain."""
    tally = Tally()
    if message := lacks(settings.language):
        note(message)
    # The scratch folder lies beside the output, as /tmp may be memory.
    with atomic_files(out) as folder, ExitStack() as stack:
        waiting = stack.enter_context(tempfile.TemporaryFile(dir=folder))
        records = read_corpus(settings, local, downloads, tally, watched, folder)
        waiting.writelines(json_line(record).encode() for _, record in Progress(records, "read", unit=" pairs"))
        # A user can mend their own files. What a published corpus lacks is only for the log.
        tell = detail if settings.files else note
        root = local and (local if local.is_dir() else local.parent).as_posix()
        for line in tally.lines():
            tell(line.replace(f"(first: {root}/", "(first: "))
        splits = final_splits(tally.pairs, settings.split, keep_overlap, tell)
        files = {split: stack.enter_context((folder / f"{split}.jsonl").open("wb")) for split in SPLITS}
        waiting.seek(0)
        for split, saved in zip(splits, waiting, strict=True):
            if split:
                files[split].write(saved)
        sizes: dict[str, int] = {split: splits.count(split) for split in SPLITS}
        if settings.files:
            shown = ", ".join(f"{size:,} {split}" for split, size in sizes.items())
            note(f"Pairs of {name}: {shown}" + (f"; {tally.left_out.total():,} left out" if tally.left_out else ""))
        info = {"corpus": name, "language": settings.language, **sizes, "tokenized": settings.tokenized}
        counts = {"left_out": dict(tally.left_out), "repeats": tally.repeats()}
        overlap = {"removed_from_train": splits.count(None), "also_in_train": also_in_train(tally.pairs, splits)}
        write_json(folder / "info.json", info | counts | overlap)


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
