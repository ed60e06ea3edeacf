"""Word's docx, by python-docx. Headers, footers, footnotes and comments stand in other parts of the file."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from copysum.documents.blocks import Block, check_tags, heading, parsing, prose, row
from copysum.errors import UserError

MAX_XML = 30_000_000  # bytes, unpacked
MAX_RATIO = 200

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_NO_PROSE = re.compile(r"toc |caption|code|source code|html preformatted|macro")  # the names of styles
# A run of text, unless it is hidden, was moved away, or stands in a text box.
_RUNS = ".//w:r[not(w:rPr/w:vanish or ancestor::w:moveFrom or ancestor::w:del or ancestor::w:txbxContent)]"


def read_docx(data: bytes) -> str:
    import docx

    with parsing("Word"):
        document = docx.Document(_without_media(data))
        styles = {style.style_id: (style.name or "").lower() for style in document.styles}
        return prose(_blocks(document.element.body, styles))


def _without_media(data: bytes) -> io.BytesIO:
    """python-docx unpacks every part whole. It gets a copy whose XML is within the limits, and whose rest is empty."""
    copy, tags = io.BytesIO(), 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(copy, "w") as unpacked:
        entries = archive.infolist()
        xml = {entry for entry in entries if entry.filename.endswith((".xml", ".rels"))}
        if sum(entry.file_size for entry in xml) > MAX_XML:
            raise UserError(f"a Word file that unpacks to over {MAX_XML // 1_000_000} MB of text. It is not read")
        if sum(entry.file_size for entry in entries) > MAX_XML + MAX_RATIO * len(data):
            raise UserError(f"a Word file that unpacks to over {MAX_RATIO} times its size. It is not read")
        for entry in entries:
            part = b""
            if entry in xml:
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others ignore the size
                    raise ValueError("it is not packed as Word does it")
                with archive.open(entry) as member:
                    part = member.read(entry.file_size)
                tags += part.count(b"<")
                check_tags(tags, "a Word file")
            unpacked.writestr(entry.filename, part)
    return copy


def _blocks(parent: Any, styles: dict[str, str]) -> Iterator[Block]:
    for element in parent:
        if element.tag == f"{_W}tr":
            yield from row([prose(_blocks(cell, styles)) for cell in element])
        elif element.tag != f"{_W}p":
            yield from _blocks(element, styles)
        elif not _NO_PROSE.match(style := styles.get(element.style, "")):
            text = "".join(run.text for run in element.xpath(_RUNS))
            if style.startswith(("heading", "title", "subtitle")):
                yield heading(text)
            else:
                is_item = style.startswith("list") or element.xpath("w:pPr/w:numPr")
                yield Block(text, "item" if is_item else "paragraph")
