"""From words to a hub model's pieces, and from a long text to overlapping windows."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple


class Window(NamedTuple):
    read: range  # the pieces that the model sees together
    kept: range  # those of them whose vectors are taken from this window


def split_words(tokenizer: Any, texts: Sequence[Sequence[str]]) -> list[list[list[int]]]:
    """For each word of each text, its pieces: at least one, and the same as in running text."""
    encoded = tokenizer(
        [" ".join(words) for words in texts],
        add_special_tokens=False,
        split_special_tokens=True,  # a text that spells out [SEP] holds no separator
        return_offsets_mapping=True,
        return_attention_mask=False,
        verbose=False,
    )
    # A tokenizer drops some characters, such as a soft hyphen, and so may leave nothing of a word.
    stand_in = tokenizer.unk_token_id if tokenizer.unk_token_id is not None else tokenizer.eos_token_id or 0
    split = []
    for words, ids, offsets in zip(texts, encoded["input_ids"], encoded["offset_mapping"], strict=True):
        # The space before a word belongs to it, as in GPT-2's pieces.
        spaces = [end - 1 for end in accumulate(len(word) + 1 for word in words[:-1])]
        pieces: list[list[int]] = [[] for _ in words]
        for piece, (start, end) in zip(ids, offsets, strict=True):
            pieces[bisect_right(spaces, max(start, end - 1))].append(piece)
        split.append([word or [stand_in] for word in pieces])
    return split


def frame(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The special pieces that stand before and after a text, such as [CLS] and [SEP]."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, special = encoded["input_ids"], encoded["special_tokens_mask"]
    return ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]


def windows(length: int, size: int) -> Iterator[Window]:
    """Windows that overlap by a quarter. Each piece is kept once, with an eighth of a window on either side."""
    margin = size // 8
    start = done = 0
    while done < length:
        stop = min(start + size, length)
        kept = range(done, length if stop == length else stop - margin)
        yield Window(range(start, stop), kept)
        start, done = kept.stop - margin, kept.stop
