"""The one cleaning step: a text gets the same form however it was saved, and whichever command reads it."""

import html
import re
import unicodedata

from copysum.documents import without_markup
from copysum.text.markup import INVISIBLE, normalize
from copysum.text.numbering import numbers_to_bullets, without_citations, without_timestamps
from copysum.text.wrapping import unwrap

# Sentence tags, and what Multi-News has for a line break and between its articles. `List<T>` holds no tag.
_BREAK_MARK = re.compile(r"</[stqSTQ]>|<[stnq]>|<(?<!\w<)[STNQ]>|NEWLINE_CHAR|\|{5}|story_separator_special_tag")
_ENTITY = re.compile(r"&(?:amp;)*(amp|lt|gt|quot|apos|nbsp|[lr][sd]quo|[nm]dash|hellip|#\d{2,5}|#x[\da-fA-F]{2,4});")
_LIGATURE = re.compile("[ﬀ-ﬆ]")  # in text that was copied from a PDF
_QUOTED = re.compile(r"^(?:> ?)+", re.M)  # in an e-mail
_ROUNDS = 8


def clean(text: str) -> str:
    """Prose with one paragraph, turn or item a line, and no blank lines. Cleaning it again changes nothing."""
    for _ in range(_ROUNDS):  # one step may lay bare the work of another, as where HTML was escaped
        text, before = _clean_once(text), text
        if text == before:
            break
    return text


def has_break_marks(text: str) -> bool:
    # Most texts have none, and a plain search is far quicker than the pattern.
    return any(start in text for start in ("<", "NEWLINE_", "|||||", "story_sep")) and bool(_BREAK_MARK.search(text))


def _clean_once(text: str) -> str:
    text = normalize(without_markup(_lines(text)))
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
    if not text.isascii():
        text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    if text.count("\n>") > 1:
        text = _QUOTED.sub("", text)
    text = without_citations(unwrap(numbers_to_bullets(without_timestamps(text))))
    if has_break_marks(text):
        text = _BREAK_MARK.sub("\n", text)
    text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    return text if text.strip(INVISIBLE + " \n") else ""


def _lines(text: str) -> str:
    """With `\\n` for every kind of line break."""
    return "\n".join(normalize(text).lstrip("\ufeff").splitlines())
