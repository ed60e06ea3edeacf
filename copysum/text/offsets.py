"""Where the words of a tokenized text stand in the text as it was written."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise

from copysum.text.markup import COLOUR_CODE, INVISIBLE, PLAIN_MARKS, normalize

_REACH = 2000  # characters: the longest stretch that cleaning may have cut out, for the words after it to be found


def offsets(words: Sequence[str], raw: str) -> list[tuple[int, int]]:
    """For each word its start and end in `raw`. A word that is not there gets an empty span, in its place in order."""
    keys = list(map(_key, COLOUR_CODE.sub(lambda code: " " * len(code[0]), raw)))
    text, owners = "".join(keys), [index for index, key in enumerate(keys) for _ in key]
    wanted = ["".join(map(_key, word)) for word in words]
    spans, at, end = [], 0, 0
    for index, word in enumerate(wanted):
        if text.startswith(word, at):
            found = at
        elif word == ".":  # a sentence that ends in `U.S.` has gained it
            found = -1
        else:  # with its neighbours, as a short word stands everywhere
            found = text.find("".join(wanted[index : index + 3]), at, at + _REACH)
        start = end
        if word and found >= 0:
            at = found + len(word)
            start, end = max(end, owners[found]), owners[at - 1] + 1
        spans.append((start, end))
    return spans


def raw_sentences(document: str, raw: str) -> list[str]:
    """Each line of the tokenized `document` as it stands in `raw`, on one line. One not found stays as it is."""
    lines = document.split("\n")
    spans = offsets(document.split(), raw)
    sentences = []
    bounds = accumulate((len(line.split()) for line in lines), initial=0)
    for line, (first, stop) in zip(lines, pairwise(bounds), strict=True):
        found = [(start, end) for start, end in spans[first:stop] if start < end]
        written = raw[found[0][0] : found[-1][1]] if 2 * len(found) >= max(stop - first, 1) else line
        sentences.append(" ".join(filter(None, map(str.strip, written.splitlines()))))
    return sentences


@cache
def _key(character: str) -> str:
    """What is left of a character when all is ignored that tokenizing may change."""
    if character.isspace() or character in INVISIBLE:
        return ""
    plain = PLAIN_MARKS.get(character, character).replace('"', "''").replace("`", "'")
    return unicodedata.normalize("NFD", normalize(plain).casefold())
