"""Score anyone's file of predictions, raw or tokenized."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from copysum.errors import UserError, note
from copysum.evaluation.evaluate import Example, check_size, measure_all, start_scorers
from copysum.evaluation.inputs import Inputs
from copysum.evaluation.interface import Scorer
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.pairing import read_examples
from copysum.evaluation.scores import Scores
from copysum.progress import Progress
from copysum.settings import Language
from copysum.storage.files import fingerprint
from copysum.text.markup import plain_tokens
from copysum.text.words import looks_tokenized, tokenize


@dataclass(frozen=True)
class ScoredFile:
    path: Path
    language: Language
    scorers: Mapping[str, Scorer]
    scores: Scores
    references: list[str]  # a hash of each record's, whatever their case, spacing and punctuation; "" for none
    documents: list[str]  # likewise
    kept: list[Example]  # without their documents


def score_file(
    path: Path,
    language: Language,
    retokenize: bool = False,
    inputs: Inputs | None = None,
    scorers: Mapping[str, Scorer] | None = None,
    keep: bool = False,
) -> ScoredFile:
    """With `retokenize`, ROUGE too sees the pipeline's words and sentences. `keep` keeps the texts for a comparison."""
    words = lru_cache(maxsize=64)(lambda text: as_words(text, language))
    references, documents, kept = list[str](), list[str](), list[Example]()
    run_on = 0

    def examples() -> Iterator[Example]:
        nonlocal run_on
        for example in Progress(read_examples(Path(path), inputs or Inputs()), "Scoring", unit=" summaries"):
            check_size(example, language, f"{path}, record {len(references) + 1}")
            prediction, *wanted = map(plain_tokens, (example.prediction, *example.alternatives))
            references.append(_hash(wanted))
            documents.append(_hash([plain_tokens(example.document)] if example.document else []))
            kept.extend([Example("", prediction, None, None, wanted)] if keep else [])
            if retokenize:
                example = replace(example, prediction=words(prediction), references=list(map(words, wanted)))
            elif wanted:
                run_on += any("\n" not in text.strip() and "\n" in words(text) for text in (prediction, *wanted))
            yield example

    def test_set() -> str:
        return name_of_set(references if any(references) else documents)

    scorers = scorers or start_scorers({})
    scores = measure_all(examples(), language, scorers, words, test_set, "tokenizer" if retokenize else "newline")
    if not (any(references) or any(documents)):
        raise UserError(f"{path}: every reference is blank, and there are no documents to score against")
    for name in (name for name in scorers if MEASURES[name].model and name not in scores.articles):
        role = "reference" if MEASURES[name].needs_reference and not any(references) else "document"
        raise UserError(f"{path}: {name} needs each summary's `{role}`. Add that key, or name a file of {role}s")
    for remark in _remarks(scores.ids, {"reference": references, "document": documents}, run_on):
        note(f"{path}: {remark}")
    return ScoredFile(path, language, scorers, scores, references, documents, kept)


def as_words(text: str, language: Language) -> str:
    """Text that may be raw or tokenized, as the pipeline's words and sentences."""
    tokenized = text.endswith(" .") or looks_tokenized(text, default=True)
    return tokenize(text, language, tokenized).replace("< unk >", "<unk>")


def name_of_set(hashes: Sequence[str]) -> str:
    return fingerprint(sorted(hashes))[:8]


def _hash(texts: Sequence[str]) -> str:
    letters = sorted(re.sub(r"[\W_]+", "", text.casefold()) for text in texts)
    return hashlib.sha256("\n".join(letters).encode()).hexdigest()[:16] if texts else ""


def _remarks(ids: list[str], hashes: dict[str, list[str]], run_on: int) -> Iterator[str]:
    for role, own in hashes.items():
        if any(own) and not all(own):
            first = f"id {ids[own.index('')]!r}" if ids[own.index("")] else f"record {own.index('') + 1}"
            yield (
                f"{own.count(''):,} of {len(ids):,} records have a blank {role} or none (first: {first}). The measures "
                "that need one cover the others"
            )
    if run_on > len(ids) / 5:
        yield "rougeLsum takes a line for a sentence, but many texts hold several in one line; --tokenize splits them"
    if repeated := [name for name, count in Counter(filter(None, ids)).items() if count > 1]:
        yield f"ids that stand more than once, and count each time: {len(repeated):,} (first: {repeated[0]!r})"
