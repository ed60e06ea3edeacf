"""Telling the languages that have rules of their own by their commonest words."""

import re
from collections.abc import Iterable

from copysum.settings import Language
from copysum.text.languages import word_set

UNDETERMINED = "und"  # ISO 639's code, which gets the neutral rules
# Words that are as common in a neighbouring language, such as `la`, `que`, `in` and `die`, are left out.
_COMMON = {
    "en": word_set("the and of to that with it you this have has are she be not from they will what at by on for is"),
    "de": word_set("und der das ist nicht mit von ein eine sich auf für dem auch wird im zu ich sie wir aus bei nach"),
    "fr": word_set("les des est une dans pour qui pas sur avec sont cette aux été et du ce au à vous nous je elle"),
}
_LEAST_SHARE, _LEAD = 0.08, 3  # of all words, and times the next language's


def recognise(texts: Iterable[str]) -> Language:
    """UNDETERMINED for any other language, and for a mixture."""
    words = [word for text in texts for word in re.findall(r"[^\W\d_]+", text[:2000].lower())]
    counts = sorted((sum(word in common for word in words), code) for code, common in _COMMON.items())
    (second, _), (first, code) = counts[-2:]
    return code if first > max(_LEAST_SHARE * len(words), _LEAD * second) else UNDETERMINED
