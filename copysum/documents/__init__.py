"""The prose of a document: Markdown, HTML, PDF, Word, RTF or captions. Each library is imported when it is needed."""

import re
from collections.abc import Callable

from copysum.documents.blocks import check_length
from copysum.documents.captions import CAPTIONS_START, read_captions
from copysum.documents.docx import read_docx
from copysum.documents.html import HTML_START, has_tags, read_html
from copysum.documents.markdown import looks_like_markdown, read_markdown
from copysum.documents.pdf import read_pdf
from copysum.documents.rtf import RTF_START, read_rtf
from copysum.errors import UserError

MAX_BYTES = 100_000_000

_TEXT_READERS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(["md", "markdown", "mdown", "mkd"], read_markdown),
    **dict.fromkeys(["html", "htm", "xhtml"], read_html),
    **dict.fromkeys(["vtt", "srt"], read_captions),
}
_ANNOUNCED = {RTF_START: read_rtf, CAPTIONS_START: read_captions, HTML_START: read_html}  # by how a text starts
_UNREAD = {"odt", "pages", "epub", "pptx"}
_SUFFIXES = {*_TEXT_READERS, *_UNREAD, "txt", "text", "rst", "rtf", "pdf", "docx", "doc"}
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-\d")
_ZIP, _OFFICE_97 = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")


def is_document(name: str) -> bool:
    return _suffix(name) in _SUFFIXES


def read_document(name: str, data: bytes, decode: Callable[[bytes], str]) -> str:
    """A file's prose, still to be cleaned. Its content tells its format, or else its name does."""
    suffix = _suffix(name)
    text = None if _is_binary(suffix, data) else decode(data)
    try:
        prose = _read_binary(name, data) if text is None else _read_text(text, _TEXT_READERS.get(suffix, _read_guessed))
        check_length(len(prose))
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    if not prose.strip():
        raise UserError(f"{name} holds no text")
    return prose


def without_markup(text: str) -> str:
    """The prose of a string whose format is unmistakable. Any other string comes back as it is."""
    return _read_text(text, _read_guessed)


def _read_text(text: str, otherwise: Callable[[str], str]) -> str:
    return next((read for start, read in _ANNOUNCED.items() if start.match(text)), otherwise)(text)


def _read_guessed(text: str) -> str:
    if looks_like_markdown(text):
        return read_markdown(text, indented_code=False)  # it may be plain text with one link, and indented paragraphs
    return read_html(text) if has_tags(text) else text


def _suffix(name: str) -> str:
    return name.lower().rpartition(".")[2] if "." in name else ""


def _is_binary(suffix: str, data: bytes) -> bool:
    """Whether the bytes must not be decoded. What is over the limit is not worth it."""
    known = data.startswith((_ZIP, _OFFICE_97, *_IMAGES)) or bool(_PDF.match(data))
    return known or suffix in ("pdf", "docx") or len(data) > MAX_BYTES


def _read_binary(name: str, data: bytes) -> str:
    suffix = _suffix(name)
    if len(data) > MAX_BYTES:
        raise UserError(f"a file of over {MAX_BYTES // 1_000_000} MB. Split it")
    if data.startswith(_OFFICE_97):
        raise UserError("an old Word file (.doc), or one with a password. Save it as .docx, without a password")
    if data.startswith(_IMAGES):
        raise UserError("a picture, which has no text. Run it through text recognition (OCR) first")
    if suffix in _UNREAD:
        raise UserError(f"the format .{suffix} is not read. Save it as .docx, PDF or plain text")
    if not data:
        return ""
    is_word = data.startswith(_ZIP) or (suffix == "docx" and not _PDF.match(data))
    return read_docx(data) if is_word else read_pdf(name, data)
