"""The split of each pair: drawn where the corpus brings none, and with no scored document left in training."""

import hashlib
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from copysum.corpus.settings import SplitSettings
from copysum.errors import UserError, note
from copysum.settings import Split

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
_IGNORED = (string.whitespace + string.punctuation).encode()
# Spaces, and the dashes, quote marks and invisible characters outside ASCII.
_TYPOGRAPHY = re.compile(r"[\s\u2000-\u206f«»´\u00ad\u02b9-\u02bd\u2212\u2e3a\u2e3b\u300c-\u300f\ufeff]+")


class Pair(NamedTuple):
    """What stays in memory of a pair that was read."""

    split: Split | None  # the one that it came in
    draw_key: int
    copy_key: int

    @classmethod
    def of(cls, split: Split | None, document: str) -> "Pair":
        key = document_key(document)
        return cls(split, key, key if document.isascii() else copy_key(document))


def document_key(document: str) -> int:
    """Decides the draw, so a change to it would give stored models other splits than they were trained on."""
    return _hash(document.lower().encode().translate(None, _IGNORED))


def copy_key(document: str) -> int:
    """The same for documents that differ only in case, spacing, punctuation or Unicode form."""
    return document_key(unicodedata.normalize("NFKC", _TYPOGRAPHY.sub("", document)).casefold())


def rank(seed: int, key: object) -> int:
    """A place in a random order that is the same on every machine and in every version of Python."""
    return _hash(f"{seed} {key}".encode())


def _hash(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])


def draw_splits(keys: Sequence[int], missing: Sequence[Split], settings: SplitSettings) -> list[Split]:
    """A split for each document: one of `missing`, or train. Equal keys go together, and the order is no matter."""
    sizes = Counter(keys)
    if len(sizes) <= len(missing):
        raise UserError(
            f"the corpus is too small to split: it needs {len(missing) + 1} different documents, and has {len(sizes)}"
        )
    order = sorted(sizes, key=lambda key: rank(settings.seed, key))
    drawn: dict[int, Split] = {}
    for index, split in enumerate(missing):
        wanted = max(1, round(getattr(settings, split) * len(keys)))
        while wanted > 0 and len(order) > len(missing) - index:  # each later split, and train, needs a document
            key = order.pop()
            drawn[key] = split
            wanted -= sizes[key]
    return [drawn.get(key, "train") for key in keys]


def final_splits(
    pairs: Sequence[Pair], settings: SplitSettings, keep_overlap: bool = False, tell: Callable[[str], None] = note
) -> list[Split | None]:
    """The split of each pair, and None for a training pair whose document is also in validation or test."""
    splits = _complete_splits(pairs, settings, tell)
    held_out = {pair.copy_key for pair, split in zip(pairs, splits, strict=True) if split != "train"} - {copy_key("")}
    leaks = {n for n, split in enumerate(splits) if split == "train" and pairs[n].copy_key in held_out}
    if leaks and keep_overlap:
        note(f"Training pairs that are kept, though their document is also in validation or test: {len(leaks):,}")
        leaks.clear()
    elif len(leaks) == splits.count("train"):
        raise UserError("every training document is also in validation or test, so none is left to train on")
    elif leaks:
        note(f"Training pairs that are removed, as their document is also in validation or test: {len(leaks):,}")
    return [None if n in leaks else split for n, split in enumerate(splits)]


def _complete_splits(pairs: Sequence[Pair], settings: SplitSettings, tell: Callable[[str], None]) -> list[Split]:
    """Missing splits are drawn from train, or from the one part that there is."""
    parts = Counter(pair.split for pair in pairs)
    if None in parts and len(parts) > 1:
        raise UserError(f"{parts[None]:,} pairs name no split, while the others do. Give all a split, or none")
    pool = pairs[0].split if len(parts) == 1 else "train"
    missing = [split for split in SPLITS[1:] if split not in parts or split == pool]
    drawn = iter(draw_splits([pair.draw_key for pair in pairs if pair.split == pool], missing, settings))
    splits = [pair.split if pair.split and pair.split != pool else next(drawn) for pair in pairs]
    if missing:
        shown = ", ".join(f"{splits.count(split):,} {split}" for split in SPLITS)
        tell(f"Drew {' and '.join(missing)} from the {pool or 'unsplit'} pairs with seed {settings.seed}: {shown}")
    return splits


def also_in_train(pairs: Sequence[Pair], splits: Sequence[Split | None]) -> dict[str, int]:
    """How many documents of validation and of test stand in train."""
    train = {pair.copy_key for pair, split in zip(pairs, splits, strict=True) if split == "train"} - {copy_key("")}
    counts = Counter(split for pair, split in zip(pairs, splits, strict=True) if pair.copy_key in train)
    return {split: counts[split] for split in SPLITS[1:]}
