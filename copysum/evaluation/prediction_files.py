"""Anyone's files of predictions, raw or tokenized: read, scored, and tested against each other."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from copysum.corpus.pairs import cell_text, plain
from copysum.corpus.records import json_values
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


def read_predictions(path: Path) -> Iterator[Example]:
    """The examples of a file, or of standard input for `-`. One without an id has an empty one."""
    source = Source.at(path)
    chosen: dict[str, str] = {}
    for where, record in json_values(source):
        if not isinstance(record, dict):
            raise UserError(f'{where}: expected {{"prediction": ..., "reference": ...}}, not {record!r:.40}')
        if not (fields := {plain(key): value for key, value in record.items()}):
            continue
        # The first record decides, so that a later one never falls back on another key.
        chosen = chosen or {part: next((k for k in keys if k in fields), part) for part, keys in _KEYS.items()}
        for part in ("prediction", "reference"):
            if chosen[part] not in fields:
                raise UserError(f"{where}: no key {chosen[part]!r} among {', '.join(map(repr, record)):.200}")
        texts = {part: _text(fields.get(key), part, where) for part, key in chosen.items()}
        yield Example(texts["id"].strip(), texts["prediction"], texts["reference"], texts["document"] or None)
    if not chosen:
        raise UserError(f"{source.name}: holds no predictions")


def _text(value: Any, part: str, where: str) -> str:
    if isinstance(value, list) and len(value) > 1 and part != "document":
        raise UserError(f"{where}: the {part} is a list, which could be sentences or alternatives. Give one text")
    return re.sub(r"\r\n?", "\n", cell_text(value, f"{where}: the {part}").encode(errors="replace").decode())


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
    if seen["run-on"] > total / 5:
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
