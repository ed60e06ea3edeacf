"""Pairs from a MediaWiki dump: an article's lead section is the summary of the rest."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from copysum.corpus.decoding import MAX_RECORD, too_large
from copysum.corpus.pairs import Pair
from copysum.corpus.parallel import map_in_order
from copysum.corpus.sources import Source
from copysum.corpus.wikitext import lead_and_body
from copysum.errors import UserError

_REDIRECT = re.compile(r"\s*#(redirect|weiterleitung)", re.I)
_LIST = re.compile(r"(Liste|Lists? of|Nekrolog)\b|\d{1,4}(er|s)?( v\. Chr\.| BC)?$")
_DISAMBIGUATION = re.compile(
    r"\{\{\s*(Begriffsklärung|(\w+ )*disambiguation|disambig|dab|hndis|geodis)\s*[|}]|__DISAMBIG__", re.I
)
_BLOCK = 1 << 16


class _Page(NamedTuple):
    where: str
    title: str
    text: str
    unfit: str


def read_dump(source: Source) -> Iterator[Pair]:
    return map_in_order(_pair, _pages(source), batch=20, alone=100)


def _pair(page: _Page) -> Pair:
    if page.unfit:
        return Pair(page.where, "", "", unfit=page.unfit)
    lead, body = lead_and_body(page.text)
    unfit = "a stub, with less text after its lead than in it" if body and len(body) < len(lead) else ""
    return Pair(page.where, body, lead, page.title, unfit=unfit)


def _pages(source: Source) -> Iterator[_Page]:
    for page in _elements(source):
        title, text = page.findtext("{*}title", ""), page.findtext("{*}revision/{*}text", "")
        if page.findtext("{*}ns", "0").strip() != "0":
            unfit = "not an article"
        elif page.find("{*}redirect") is not None or _REDIRECT.match(text):
            unfit = "a redirect"
        elif _LIST.match(title):
            unfit = "a list"
        elif title.endswith(("(Begriffsklärung)", "(disambiguation)")) or _DISAMBIGUATION.search(text):
            unfit = "a disambiguation page"
        else:
            unfit = ""
        yield _Page(f"{source.name}, page {title!r}", title, "" if unfit else text, unfit)


def _elements(source: Source) -> Iterator[Element]:
    """Each page with its last revision. Nothing is kept of a page once the next one starts."""
    parser: XMLPullParser = XMLPullParser(["start", "end"])
    root, size = None, 0
    with source.open() as file:
        try:
            while block := file.read(_BLOCK):
                if root is None and b"<!ENTITY" in block:
                    raise UserError(f"{source.name}: defines XML entities, which no MediaWiki dump does")
                if (size := size + len(block)) > MAX_RECORD + _BLOCK:
                    raise too_large(source.name)
                parser.feed(block)
                for event, element in parser.read_events():  # type: ignore[misc]
                    assert isinstance(element, Element)
                    tag = element.tag.rpartition("}")[2]
                    if root is None:
                        if tag != "mediawiki":
                            raise UserError(f"{source.name}: XML, but not a MediaWiki dump: it starts with <{tag}>")
                        root = element
                    elif event == "end" and tag == "page":
                        for older in element.findall("{*}revision")[:-1]:
                            element.remove(older)
                        yield element
                        root.clear()
                        size = 0
            parser.close()
        except ParseError as error:
            raise UserError(f"{source.name}, line {error.position[0]}: broken or cut-off XML: {error}") from None
