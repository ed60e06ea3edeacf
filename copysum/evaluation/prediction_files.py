"""Anyone's files of predictions, raw or tokenized: read, scored, and tested against each other."""

import hashlib
import json
import math
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from copysum.corpus.sources import Source
from copysum.errors import UserError, note
from copysum.evaluation.scores import Example, Scores, measure_all, signature
from copysum.evaluation.uncertainty import PERMUTATIONS, holm, paired
from copysum.settings import Language
from copysum.storage.files import fingerprint
from copysum.text.markup import clean
from copysum.text.words import looks_tokenized, tokenize

# The keys that are read for each part, surest first, without case and punctuation.
_KEYS = {
    "prediction": ("prediction", "predictions", "hypothesis", "candidate", "generatedsummary"),
    "reference": ("reference", "references", "summary", "highlights", "target"),
    "document": ("document", "article"),
    "id": ("id",),
}
_DECODER = json.JSONDecoder(strict=False)  # a tab typed into a text does no harm
_MANY = 0.2  # of the records


def read_predictions(path: Path) -> Iterator[Example]:
    """The examples of a file, or of standard input for `-`. One without an id has an empty one."""
    chosen: dict[str, str] = {}
    with _source(path) as source:
        for where, record in _records(source):
            if not isinstance(record, dict):
                raise UserError(f'{where}: expected {{"prediction": ..., "reference": ...}}, not {record!r:.40}')
            if not record:
                continue
            fields = {re.sub(r"[\W_]+", "", key.casefold()): value for key, value in record.items()}
            # The first record decides, so that a later one never falls back on another key.
            chosen = chosen or {part: next((k for k in keys if k in fields), part) for part, keys in _KEYS.items()}
            for part in ("prediction", "reference"):
                if chosen[part] not in fields:
                    raise UserError(f"{where}: no key {chosen[part]!r} among {', '.join(map(repr, record)):.200}")
            texts = {part: _text(fields.get(key), part, where) for part, key in chosen.items()}
            yield Example(texts["id"].strip(), texts["prediction"], texts["reference"], texts["document"] or None)
        if not chosen:
            raise UserError(f"{source.name}: holds no predictions")


@contextmanager
def _source(path: Path) -> Iterator[Source]:
    if path.is_file() and str(path) != "-":
        yield Source(str(path), str(path))
        return
    piped = str(path) == "-"
    # A pipe can be read only once, and telling the compression takes a look at its start.
    with tempfile.TemporaryDirectory() as folder, nullcontext(sys.stdin.buffer) if piped else path.open("rb") as pipe:
        with (Path(folder) / "input").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield Source("standard input" if piped else str(path), copy.name)


def _records(source: Source) -> Iterator[tuple[str, Any]]:
    lines = enumerate((line.lstrip("\ufeff") for line in source.lines()), 1)
    first = True
    for number, line in lines:
        if not line.strip():
            continue
        if first and (line.strip() == "{" or line.lstrip().startswith("[")):  # a JSON list, or indented records
            rest = "".join(chain("\n" * (number - 1), [line], (text for _, text in lines)))
            for index, record in enumerate(_values(rest, source.name, 1), 1):
                yield f"{source.name}, record {index}", record
            return
        first = False
        for record in _values(line.rstrip(), source.name, number):
            yield f"{source.name}, line {number}", record


def _values(text: str, name: str, line: int) -> Iterator[Any]:
    """The JSON values in a text that starts at `line`, with a list standing for its items."""
    end = 0
    while start := re.compile(r"[^\s,\ufeff]").search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise UserError(f"{name}, line {line + error.lineno - 1}: not valid JSON Lines: {cause}") from None
        except (ValueError, RecursionError) as error:
            raise UserError(f"{name}, line {line}: not valid JSON Lines: {error}") from None
        yield from value if isinstance(value, list) else [value]


def _text(value: Any, part: str, where: str) -> str:
    match value:
        case None:
            return ""
        case str():
            return value.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
        case float():  # pandas' missing value, or a spreadsheet's whole number
            return "" if math.isnan(value) else str(value).removesuffix(".0")
        case int() if not isinstance(value, bool):
            return str(value)
        case [only]:
            return _text(only, part, where)
        case list() if part == "document" and all(isinstance(sentence, str) for sentence in value):
            return _text(("\n" if any(" " in item for item in value) else " ").join(value), part, where)
        case []:
            return ""
        case list():
            raise UserError(
                f"{where}: the {part} is a list, which could be sentences or alternatives. "
                "Give one text, with a line break between sentences"
            )
    raise UserError(f"{where}: the {part} is not text: {value!r:.60}")


@dataclass(frozen=True)
class ScoredFile:
    path: Path
    scores: Scores
    references: list[str]  # a hash of each, whatever its case, spacing and punctuation


def score_file(path: Path, language: Language, retokenize: bool = False, documents: bool = True) -> ScoredFile:
    """With `retokenize`, ROUGE too sees the pipeline's words and sentences, not the lines as given."""
    words = partial(_words, language=language)
    references: list[str] = []
    seen: Counter[str] = Counter()

    def examples() -> Iterator[Example]:
        for example in tqdm(read_predictions(path), "Scoring", unit=" summaries", delay=2, disable=None, leave=False):
            prediction, reference = clean(example.prediction), clean(example.reference)
            references.append(hashlib.sha256(re.sub(r"[\W_]+", "", reference.casefold()).encode()).hexdigest()[:16])
            seen["blank references"] += not reference.strip()
            seen["documents"] += example.document is not None
            if retokenize:
                example = replace(example, prediction=words(prediction), reference=words(reference))
            else:
                seen["run-on"] += any(
                    "\n" not in text.strip() and "\n" in words(text) for text in (prediction, reference)
                )
            yield example if documents else replace(example, document=None)

    ids, articles = measure_all(examples(), language, words)
    for remark in _remarks(seen, ids):
        note(f"{path}: {remark}")
    split = "tokenizer" if retokenize else "newline"
    signed = signature(language, len(ids), fingerprint(sorted(references))[:8], split)
    return ScoredFile(path, Scores(signed, ids, articles), references)


def _words(text: str, language: Language) -> str:
    tokenized = text.endswith(" .") or looks_tokenized(text, default=True)
    return tokenize(text, language, tokenized).replace("< unk >", "<unk>")


def _remarks(seen: Counter[str], ids: list[str]) -> Iterator[str]:
    total = len(ids)
    if seen["blank references"]:
        yield f"{seen['blank references']:,} of {total:,} references are blank, and score 0"
    if 0 < seen["documents"] < total:
        yield f"only {seen['documents']:,} of {total:,} records have a document; the copy and lead measures cover those"
    if seen["run-on"] > _MANY * total:
        yield "rougeLsum takes a line for a sentence, but many texts hold several in one line; --tokenize splits them"
    if repeated := [name for name, count in Counter(filter(None, ids)).items() if count > 1]:
        yield f"ids that stand more than once, and count each time: {len(repeated):,} (first: {repeated[0]!r})"


def compare_files(a: ScoredFile, b: ScoredFile) -> dict[str, Any]:
    """For each kind of ROUGE: both means, A less B with its interval, and the p-value, also corrected for the four."""
    order = _pairing(a, b)
    ours, theirs, tested = a.scores.articles, b.scores.articles, a.scores.tested()
    results = paired(np.column_stack([ours[name] - theirs[name][order] for name in tested]))
    compared: dict[str, Any] = {
        name: {"a": round(float(ours[name].mean()), 4), "b": round(float(theirs[name].mean()), 4)}
        for name in (*tested, "length")
    }
    for name, result, corrected in zip(tested, results, holm([result.p_value for result in results]), strict=True):
        compared[name] |= {
            "difference": round(result.difference, 4),
            "interval": [round(bound, 4) for bound in result.interval],
            "p_value": round(result.p_value, 6),
            "p_corrected": round(corrected, 6),
        }
    return compared | {"articles": len(order), "signature": f"{a.scores.signature}|permutations:{PERMUTATIONS}"}


def _pairing(a: ScoredFile, b: ScoredFile) -> list[int]:
    """For each record of A, the record of B on the same article: by id, else by reference, else by place."""
    count = len(a.references)
    different = f"{a.path} and {b.path} are not on the same articles"
    if count != len(b.references):
        raise UserError(f"{different}: they hold {count:,} and {len(b.references):,} records")
    for ours, theirs in ((a.scores.ids, b.scores.ids), (a.references, b.references)):
        if len(set(ours)) == count and set(ours) == set(theirs):
            places = {key: place for place, key in enumerate(theirs)}
            order = [places[key] for key in ours]
            break
    else:
        order = list(range(count))
    for place, other in enumerate(order):
        if a.references[place] != b.references[other]:
            which = f"id {a.scores.ids[place]!r}" if a.scores.ids[place] else f"record {place + 1}"
            raise UserError(f"{different}: the reference of {which} in the first is not that in the second")
    return order
