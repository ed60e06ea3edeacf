"""Pairs from a MediaWiki dump: an article's lead section is the summary of the rest."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

import mwparserfromhell
from mwparserfromhell.nodes import ExternalLink, HTMLEntity, Node, Tag, Template, Text, Wikilink
from mwparserfromhell.wikicode import Wikicode

from copysum.corpus.entry import Entry
from copysum.corpus.source import MAX_RECORD, Source, too_large
from copysum.corpus.workers import map_in_order
from copysum.errors import UserError

# These go before parsing: they hold most of the broken markup, and much of the parser's work.
_UNPARSED = re.compile(
    r"<!--.*?(?:-->|\Z)|<ref\b[^<>]*/>|<ref\b[^<>]*>(?:(?!<ref\b).)*?</ref\s*>|__[A-Z_]+__|'{2,}", re.S | re.I
)
_HEADING = re.compile(r"^(={1,6})(.+?)\1[ \t]*$", re.M)
_APPENDIX = re.compile(
    r"(siehe auch|literatur|weblinks?|einzelnachweise|anmerkungen|quellen|belege|fußnoten|"
    r"see also|references|notes|further reading|external links|bibliography|sources)( (und|and) \w+)?",
    re.I,
)
_NOT_SHOWN = re.compile(r"\s*((?i:datei|bild|file|image|media|kategorie|category)\s*|[a-z]{2,3}(-[a-z]+)*):")
_NOT_PROSE = {"table", "gallery", "math", "chem", "score", "timeline", "imagemap", "references", "ref", "graph"}
_NOT_PROSE |= {"syntaxhighlight", "source", "pre", "mapframe", "hiero", "templatestyles", "includeonly", "ul", "ol"}
# Templates that stand for words of a sentence, and which of their parameters holds those words.
_INLINE = {"lang": "2", "nowrap": "1", "polytonisch": "1", "kapitälchen": "1", "höhe": "1", "zahl": "1"}
_LANGUAGE_TEMPLATE = re.compile(r"[a-z]{2,3}S|[Ll]ang-[a-z]+")
# Figures that only the wiki can work out. A sentence would be wrong without them, so it goes as a whole.
_COMPUTED = re.compile(r"#|(formatnum|Formnum|FormatZahl|FormatDate|FLdez|EWZ|EWD|Metadaten|CURRENT)", re.I)
_HOLE = "\0"
_SENTENCE_GAP = re.compile(r"(?<=[^\W\d]{3}[.!?]) (?=[A-ZÄÖÜ])")
_LIST_LINE = ("*", "#", ":", ";", "|", "!", "{|", "----")
_LEFT_MARKUP = re.compile(r"\{\{|\}\}|\[\[|\]\]|</?[a-z]+[ />]|\{\||\|\}")
_TIDY = [  # the gaps that templates leave
    (re.compile(r"\s+"), " "),
    (re.compile(r"([(\[])[ ,;:]+"), r"\1"),
    (re.compile(r"[ ,;]+([)\]])"), r"\1"),
    (re.compile(r" ?(\(\)|\[\]|„“)"), ""),
    (re.compile(r"\([ ,;:]+"), "("),
    (re.compile(r"[ ,]+([,.;])(?= |$)"), r"\1"),
]
_REDIRECT = re.compile(r"\s*#(redirect|weiterleitung)", re.I)
_LIST = re.compile(r"(Liste|Lists? of|Nekrolog)\b|\d{1,4}(er|s)?( v\. Chr\.| BC)?$")
_DISAMBIGUATION = re.compile(
    r"\{\{\s*(Begriffsklärung|(\w+ )*disambiguation|disambig|dab|hndis|geodis)\s*[|}]|__DISAMBIG__", re.I
)
_BLOCK = 1 << 16


def lead_and_body(wikitext: str) -> tuple[str, str]:
    """The paragraphs before the first heading, and those after it but for appendices such as the references."""
    lead, *sections = _HEADING.split(_UNPARSED.sub("", wikitext))
    body, skipped_level = [], 0
    for marks, title, text in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        if not skipped_level or len(marks) <= skipped_level:
            skipped_level = len(marks) if _APPENDIX.fullmatch(title.strip()) else 0
        if not skipped_level:
            body += _paragraphs(text)
    return "\n".join(_paragraphs(lead)), "\n".join(body)


def _paragraphs(wikitext: str) -> list[str]:
    paragraphs = []
    lines = _plain(mwparserfromhell.parse(wikitext, skip_style_tags=True)).split("\n")
    prose = "\n".join("" if line.lstrip().startswith(_LIST_LINE) else line.strip() for line in lines)
    for paragraph in prose.split("\n\n"):
        for pattern, replacement in _TIDY:
            paragraph = pattern.sub(replacement, paragraph)
        paragraph = " ".join(sentence for sentence in _SENTENCE_GAP.split(paragraph) if _HOLE not in sentence)
        # What has no sentence end is a caption, or leads to a list. Markup that is left was broken.
        if re.search(r"[.!?]", paragraph) and re.search(r"\w", paragraph) and not _LEFT_MARKUP.search(paragraph):
            paragraphs.append(paragraph.strip())
    return paragraphs


def _plain(code: Wikicode | None) -> str:
    return "".join(map(_shown, code.nodes)) if code else ""


def _shown(node: Node) -> str:
    match node:
        case Text():
            return node.value
        case HTMLEntity():
            return node.normalize().replace("\u00ad", "")
        case Wikilink():
            return "" if _NOT_SHOWN.match(str(node.title)) else _plain(node.text or node.title).removeprefix(":")
        case ExternalLink():
            return _plain(node.title)
        case Template():
            return _template(node)
        case Tag():
            name = str(node.tag).lower()
            if name in _NOT_PROSE:
                return ""
            return " " if name == "br" else (node.wiki_markup or "") + _plain(node.contents)  # a list keeps its mark
    return ""


def _template(template: Template) -> str:
    def parameter(key: str) -> str:
        return _plain(template.get(key).value) if template.has(key) else ""

    name = str(template.name).strip()
    if number := re.fullmatch(r"formatnum:\s*([\d.,]+)", name, re.I):
        return number[1]
    if name.lower() in ("convert", "cvt"):
        return " ".join(parameter(key) for key in ("1234" if parameter("3")[:1].isdigit() else "12"))
    if _COMPUTED.match(name):
        return _HOLE
    if _LANGUAGE_TEMPLATE.fullmatch(name):
        return parameter("1")
    return parameter(_INLINE[name.lower()]) if name.lower() in _INLINE else ""


def read_dump(source: Source) -> Iterator[Entry]:
    return map_in_order(_pair, _pages(source), batch=20, alone=100)


def _pair(page: Entry) -> Entry:
    lead, body = lead_and_body(page.values["document"])
    page.values |= {"document": body, "summary": lead}
    if body and len(body) < len(lead):
        page.unfit = "a stub, with less text after its lead than in it"
    return page


def _pages(source: Source) -> Iterator[Entry]:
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
        yield Entry(
            f"{source.name}, page {title!r}", values={"id": title, "document": "" if unfit else text}, unfit=unfit
        )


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
