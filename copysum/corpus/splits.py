"""Drawing the splits that a corpus does not bring."""

import hashlib
import string
from collections import Counter
from collections.abc import Sequence

from copysum.corpus.settings import SplitSettings
from copysum.errors import UserError
from copysum.settings import Split

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
_IGNORED = (string.whitespace + string.punctuation).encode()


def document_key(document: str) -> int:
    """The same for documents that differ only in case, spacing or ASCII punctuation."""
    return _hash(document.lower().encode().translate(None, _IGNORED))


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
