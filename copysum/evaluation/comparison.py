"""Two scored files, tested against each other on the articles that they share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from copysum.errors import UserError, note
from copysum.evaluation.evaluate import Example, measure_all
from copysum.evaluation.interface import Columns, Text
from copysum.evaluation.length import Fair, at_equal_length, fair
from copysum.evaluation.measures import MEASURES
from copysum.evaluation.prediction_files import ScoredFile, as_words, name_of_set
from copysum.evaluation.uncertainty import PERMUTATIONS, holm, paired

Pairs = dict[int, int]  # a record's place in A, and in B


def compare_files(a: ScoredFile, b: ScoredFile, shared: bool = False) -> dict[str, Any]:
    """For each tested measure: both means, A less B with its interval, and the p-value, also corrected.

    With `shared`, only the ids that stand in both files count.
    """
    pairs, hashes = _pairing(a, b, shared)
    ours = {name: values[list(pairs)] for name, values in a.scores.articles.items()}
    theirs = {name: values[list(pairs.values())] for name, values in b.scores.articles.items()}
    tested = [name for name in a.scores.tested() if name in theirs and not np.isnan(ours[name] - theirs[name]).all()]
    documented = all(a.documents[place] == b.documents[other] != "" for place, other in pairs.items())
    if not documented and (any(a.documents) or any(b.documents)):
        note("The files do not give each record the same document, so the measures that need one are left out")
        tested = [name for name in tested if not MEASURES[name].needs_document]
    compared = {name: _tested(ours[name], theirs[name]) for name in tested}
    # Being like the reference and being true to the document are two questions, and each is corrected on its own.
    like_reference = [name for name in tested if MEASURES[name].needs_reference]
    for family in (like_reference, [name for name in tested if name not in like_reference]):
        for name, corrected in zip(family, holm([compared[name]["p_value"] for name in family]), strict=True):
            compared[name] |= {"p_value": round(compared[name]["p_value"], 6), "p_corrected": round(corrected, 6)}
    cut = None if documented else _cut_to_equal_length(a, b, pairs, like_reference)
    for name in (name for name in like_reference if MEASURES[name].control):
        found = _at_equal_length(name, ours, theirs, cut)
        compared[name] |= {"at_equal_length": round(found.result.difference, 4), "mostly_length": found.mostly_length}
    signed = f"{a.scores.signature.rpartition('|n:')[0]}|n:{len(pairs)}|set:{name_of_set(hashes)}"
    return compared | {
        "length": _means(ours["length"], theirs["length"]),
        "broken": {"a": a.scores.broken, "b": b.scores.broken},
        "articles": len(pairs),
        "signature": f"{signed}|permutations:{PERMUTATIONS}",
    }


def _means(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    return {"a": round(float(ours.mean()), 4), "b": round(float(theirs.mean()), 4)}


def _tested(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    known = ~np.isnan(ours - theirs)
    (result,) = paired((ours - theirs)[known, None])
    return _means(ours[known], theirs[known]) | {
        "difference": round(result.difference, 4),
        "interval": [round(bound, 4) for bound in result.interval],
        "p_value": result.p_value,
    }


def _at_equal_length(name: str, ours: Columns, theirs: Columns, cut: Sequence[Columns] | None) -> Fair:
    known = ~np.isnan(ours[name] - theirs[name])
    if cut:
        return fair((ours[name] - theirs[name])[known], (cut[0][name] - cut[1][name])[known])
    return at_equal_length(*(scores[key][known] for key in (name, f"opening_{name}") for scores in (ours, theirs)))


def _cut_to_equal_length(a: ScoredFile, b: ScoredFile, pairs: Pairs, names: list[str]) -> list[Columns]:
    """Without documents there are no openings. So each article's longer summary is cut to the length of the other."""
    lengths = np.minimum(a.scores.articles["length"][list(pairs)], b.scores.articles["length"][list(pairs.values())])

    def cut(example: Example, length: float) -> Example:
        summary, *references = (as_words(text, a.language) for text in (example.prediction, *example.alternatives))
        return Example("", Text(summary, a.language).opening(int(length)).given, None, None, references)

    scorers = {name: a.scorers[name] for name in names}
    sides = ([a.kept[place] for place in pairs], [b.kept[place] for place in pairs.values()])
    return [measure_all(map(cut, examples, lengths), a.language, scorers).articles for examples in sides]


def _pairing(a: ScoredFile, b: ScoredFile, shared: bool) -> tuple[Pairs, list[str]]:
    """The records on the same articles, and the hash that shows them to be the same."""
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
    return pairs, [ours[place] for place in pairs]


def _matches(ours: Sequence[str], theirs: Sequence[str]) -> Pairs:
    """For each of our keys that they have too, its place and theirs. Nothing if a key is missing or stands twice."""
    if any(not all(keys) or len(set(keys)) < len(keys) for keys in (ours, theirs)):
        return {}
    places = {key: place for place, key in enumerate(theirs)}
    return {place: places[key] for place, key in enumerate(ours) if key in places}
