"""Anyone's files of predictions, raw or tokenized: scored, and tested against each other."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from copysum.errors import UserError, note
from copysum.evaluation.evaluate import Example, check_size, measure_all
from copysum.evaluation.interface import Scorer
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.reading import read_predictions
from copysum.evaluation.rouge import ROUGE
from copysum.evaluation.scores import Scores
from copysum.evaluation.uncertainty import PERMUTATIONS, holm, paired
from copysum.progress import Progress
from copysum.settings import Language
from copysum.storage.files import fingerprint
from copysum.text.markup import clean
from copysum.text.words import looks_tokenized, tokenize


@dataclass(frozen=True)
class ScoredFile:
    path: Path
    scores: Scores
    references: list[str]  # a hash of each record's, whatever their case, spacing and punctuation; "" for none
    documents: Sequence[str] = ()  # likewise


def score_file(
    path: Path,
    language: Language,
    retokenize: bool = False,
    documents: bool = True,
    references_file: Path | None = None,
    documents_file: Path | None = None,
    encoding: str | None = None,
    scorers: dict[str, Scorer] | None = None,
) -> ScoredFile:
    """With `retokenize`, ROUGE too sees the pipeline's words and sentences, not the lines as given."""
    words = lru_cache(maxsize=96)(partial(as_words, language=language))
    references: list[str] = []
    sources: list[str] = []
    seen: Counter[str] = Counter()

    def examples() -> Iterator[Example]:
        read = read_predictions(path, references_file, documents_file, encoding)
        for example in Progress(read, "Scoring", unit=" summaries"):
            check_size(example, language, f"{path}, record {len(references) + 1}")
            prediction, *wanted = map(clean, (example.prediction, *example.alternatives))
            document = example.document if documents else None
            references.append(_hash(wanted))
            sources.append(_hash([] if document is None else [clean(document)]))
            seen["blank references"] += bool(wanted) and not wanted[0].strip()
            seen["documents"] += document is not None
            if retokenize:
                example = replace(example, prediction=words(prediction), references=list(map(words, wanted)))
            elif wanted:
                seen["run-on"] += any(
                    "\n" not in text.strip() and "\n" in words(text) for text in (prediction, *wanted)
                )
            yield replace(example, document=document)

    def test_set() -> str:
        return _test_set(references if any(references) else sources)

    scores = measure_all(examples(), language, scorers, words, test_set, "tokenizer" if retokenize else "newline")
    judge = "entailment" in (scorers or ())
    if not seen["documents"] and (judge or not any(references)):
        why = "entailment needs" if judge else "without references, scoring needs"
        raise UserError(f"{path}: {why} each summary's `document`. Add that key, or name a file with --documents")
    for remark in _remarks(seen, scores.ids):
        note(f"{path}: {remark}")
    return ScoredFile(path, scores, references, sources)


def as_words(text: str, language: Language) -> str:
    """Text that may be raw or tokenized, as the pipeline's words and sentences."""
    tokenized = text.endswith(" .") or looks_tokenized(text, default=True)
    return tokenize(text, language, tokenized).replace("< unk >", "<unk>")


def _hash(texts: Sequence[str]) -> str:
    letters = sorted(re.sub(r"[\W_]+", "", text.casefold()) for text in texts)
    return hashlib.sha256("\n".join(letters).encode()).hexdigest()[:16] if texts else ""


def _test_set(hashes: Sequence[str]) -> str:
    return fingerprint(sorted(hashes))[:8]


def _remarks(seen: Counter[str], ids: list[str]) -> Iterator[str]:
    total = len(ids)
    if seen["blank references"]:
        yield f"{seen['blank references']:,} of {total:,} references are blank, and score 0"
    if 0 < seen["documents"] < total:
        yield f"only {seen['documents']:,} of {total:,} records have a document; the measures that need one cover those"
    if seen["run-on"] > total / 5:
        yield "rougeLsum takes a line for a sentence, but many texts hold several in one line; --tokenize splits them"
    if repeated := [name for name, count in Counter(filter(None, ids)).items() if count > 1]:
        yield f"ids that stand more than once, and count each time: {len(repeated):,} (first: {repeated[0]!r})"


def compare_files(a: ScoredFile, b: ScoredFile, shared: bool = False) -> dict[str, Any]:
    """For each tested measure: both means, A less B with its interval, and the p-value, also corrected.

    With `shared`, only the ids that stand in both files count.
    """
    places, others, hashes = _pairing(a, b, shared)
    ours = {name: values[places] for name, values in a.scores.articles.items()}
    theirs = {name: values[others] for name, values in b.scores.articles.items()}
    tested = [name for name in a.scores.tested() if name in theirs]
    if any(a.documents) or any(b.documents):
        both = [(a.documents[place], b.documents[other]) for place, other in zip(places, others, strict=True)]
        if not all(document and document == other for document, other in both):
            note("The files do not give each record the same document, so the measures that need one are left out")
            tested = [name for name in tested if not MEASURES[name].needs_document]
    compared: dict[str, Any] = {
        name: {"a": round(float(ours[name].mean()), 4), "b": round(float(theirs[name].mean()), 4)}
        for name in (*tested, "length")
    }
    # Being like the reference and being true to the document are two questions, and each is corrected on its own.
    for names in filter(None, ([n for n in tested if n in ROUGE], [n for n in tested if n not in ROUGE])):
        results = paired(np.column_stack([ours[name] - theirs[name] for name in names]))
        for name, result, corrected in zip(names, results, holm([result.p_value for result in results]), strict=True):
            compared[name] |= {
                "difference": round(result.difference, 4),
                "interval": [round(bound, 4) for bound in result.interval],
                "p_value": round(result.p_value, 6),
                "p_corrected": round(corrected, 6),
            }
    signed = f"{a.scores.signature.rpartition('|n:')[0]}|n:{len(places)}|set:{_test_set(hashes)}"
    return compared | {"articles": len(places), "signature": f"{signed}|permutations:{PERMUTATIONS}"}


def _pairing(a: ScoredFile, b: ScoredFile, shared: bool) -> tuple[list[int], list[int], list[str]]:
    """The places in A and in B of the records on the same articles, and the hash that shows them to be the same."""
    different = f"{a.path} and {b.path} are not on the same articles"
    what = "reference" if any(a.references) and any(b.references) else "document"
    ours, theirs = (file.references if what == "reference" else file.documents for file in (a, b))
    if not (any(ours) and any(theirs)):
        raise UserError(f"{a.path} and {b.path} cannot be compared: one has only references, the other only documents")
    by_id = _matches(a.scores.ids, b.scores.ids)
    if shared and not by_id:
        raise UserError(f"{different}: --shared needs an id for each record, none twice, and some in both files")
    complete = (pairs for pairs in (by_id, _matches(ours, theirs)) if len(pairs) == len(ours) == len(theirs))
    pairs = by_id if shared else next(complete, {})
    if not pairs and by_id and (len(ours) != len(theirs) or list(ours) != list(theirs)):
        raise UserError(
            f"{different}: they hold {len(ours):,} and {len(theirs):,} records, of whose ids {len(by_id):,} stand in "
            "both. Pass --shared to compare those"
        )
    if not pairs and len(ours) != len(theirs):
        raise UserError(f"{different}: they hold {len(ours):,} and {len(theirs):,} records")
    pairs = pairs or {place: place for place in range(len(ours))}
    for place, other in pairs.items():
        if ours[place] != theirs[other]:
            which = f"id {a.scores.ids[place]!r}" if a.scores.ids[place] else f"record {place + 1}"
            raise UserError(f"{different}: the {what} of {which} in the first is not that in the second")
    return list(pairs), list(pairs.values()), [ours[place] for place in pairs]


def _matches(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """For each of our keys that they have too, its place and theirs. Nothing if a key is missing or stands twice."""
    if any(not all(keys) or len(set(keys)) < len(keys) for keys in (ours, theirs)):
        return {}
    places = {key: place for place, key in enumerate(theirs)}
    return {place: places[key] for place, key in enumerate(ours) if key in places}
