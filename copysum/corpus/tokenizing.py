"""Tokenizing a whole corpus."""

import json
from collections import Counter
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from copysum.corpus.parallel import map_in_order
from copysum.corpus.splits import SPLITS
from copysum.errors import UserError, note
from copysum.settings import Language
from copysum.storage.files import atomic_files, json_line, read_json, write_json
from copysum.text.words import looks_tokenized, tokenize

_WORTH_WORKERS = 2000  # pairs
_SAMPLE = 500  # training pairs, spread evenly, that decide whether a column is tokenized


def tokenize_corpus(corpus: Path, out: Path) -> None:
    info = read_json(corpus / "info.json")
    documents, summaries = _already_tokenized(corpus, info["train"], info.get("tokenized"))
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
            for split, line in tqdm(results, "tokenize", total, unit=" pairs", delay=2, mininterval=1):
                outputs[split].write(line)
                sizes[split] += bool(line)
        if left_out := total - sizes.total():
            note(f"Left out, no words in the document or the summary: {left_out:,}")
            info["left_out"]["no words"] = left_out
        if empty := [split for split in SPLITS if not sizes[split]]:
            raise UserError(f"the corpus has no usable pair in its {empty[0]} split")
        write_json(folder / "info.json", info | sizes | {"tokenized": bool(documents)})


def _already_tokenized(corpus: Path, size: int, stated: bool | None) -> tuple[bool | None, bool]:
    """Whether documents and summaries keep their words. None lets each decide, as a document to summarize does."""
    if stated is not None:
        return stated, stated
    with (corpus / "train.jsonl").open("rb") as file:
        sample = [json.loads(line) for line in islice(file, 0, None, size // _SAMPLE + 1)]
    documents = looks_tokenized("\n".join(record["document"][:2000] for record in sample))
    summaries = "\n".join(record["summary"][:2000] for record in sample)
    # Headlines may have no punctuation to tell by, and CNN/DailyMail's raw highlights end in " ."
    return documents or None, documents and looks_tokenized(summaries, default=True)


def _tokenize_line(
    item: tuple[str, bytes], language: Language, documents: bool | None, summaries: bool
) -> tuple[str, bytes]:
    split, line = item
    record = json.loads(line)
    record["document"] = tokenize(record["document"], language, documents)
    if summaries and "\n" in record["summary"]:  # its sentences are marked already
        record["summary"] = "\n".join(" ".join(sentence.split()) for sentence in record["summary"].split("\n"))
    else:
        record["summary"] = tokenize(record["summary"], language, summaries)
    usable = split == "test" or (record["document"] and record["summary"])
    return split, json_line(record).encode() if usable else b""
