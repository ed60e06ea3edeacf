"""Score a user's file of predictions, raw or tokenized, and test one file against another."""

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

from copysum.errors import UserError, note
from copysum.evaluation.markup import clean
from copysum.evaluation.predictions import read_predictions
from copysum.evaluation.rouge import ROUGE
from copysum.evaluation.scores import Example, Scores, measure_all, signature
from copysum.evaluation.uncertainty import PERMUTATIONS, holm, paired
from copysum.files import fingerprint
from copysum.settings import Language
from copysum.text.words import looks_tokenized, tokenize

_MANY = 0.2  # of the records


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
    ours, theirs = a.scores.articles, b.scores.articles
    results = paired(np.column_stack([ours[name] - theirs[name][order] for name in ROUGE]))
    compared: dict[str, Any] = {
        name: {"a": round(float(ours[name].mean()), 4), "b": round(float(theirs[name].mean()), 4)}
        for name in (*ROUGE, "length")
    }
    for name, result, corrected in zip(ROUGE, results, holm([result.p_value for result in results]), strict=True):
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
