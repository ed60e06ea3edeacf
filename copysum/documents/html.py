"""HTML, by lxml. Where a page does not mark its article, trafilatura tells it from what stands around it."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from copysum.documents.blocks import MAX_DEPTH, Block, Kind, check_depth, check_tags, heading, prose, row

_HEADINGS = "h1|h2|h3|h4|h5|h6|caption"
_BLOCKS = (
    f"{_HEADINGS}|p|div|li|ul|ol|dl|dt|dd|table|thead|tbody|tr|td|th|blockquote|article|section|main|header|body|html"
    "|hr|pre|center|address|details|summary|figure|form"
)
_INLINE = "a|b|i|u|em|strong|span|font|code|tt|sub|sup|small|mark|abbr|cite|time|ins|kbd|br|img"
_NO_PROSE = (
    "head|title|script|style|noscript|template|nav|aside|footer|menu|dialog|button|select|textarea|label|svg|iframe"
    "|object|video|audio|figcaption|del|rt|annotation"
)
# The tags that we take for HTML within other text, where `<unk>`, `<s>` and `List<T>` are none.
TAG = re.compile(rf"<(/?)({_BLOCKS}|{_INLINE}|{_NO_PROSE})(?:\s[^<>]*)?/?>|<!--", re.I)

HTML_START = re.compile(r"(?is)[\s\ufeff]*+(?><\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(!doctype html|html|head|body)\b")
_STRAY_BRACKET = re.compile(rf"(?!{TAG.pattern})<", re.I)
_NOTICE = re.compile(
    r"(?<![a-z])(breadcrumbs?|navbar|nav|menu|sidebar|footer|newsletter|advert|ads?"
    r"|share|related|comments|skip|editsection|references?|footnotes?|sr-only|visually-hidden)(?![a-z])"
)
_CONSENT = re.compile(r"cookie|consent|gdpr|onetrust")
_NOTICE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog", "menu"}
_HIDDEN = re.compile(r"display: ?none|visibility: ?hidden")
_COOKIES = re.compile(r"\b(we|this (web)?site) uses? cookies\b|\b(verwende[nt]|nutzt|utilis\w+ des) cookies\b", re.I)
_SPACE = re.compile(r"[ \t\r\n\f]+")
_SHORT = 600  # characters: a notice has fewer, and trafilatura cannot tell the article in a page that has
_BREAK = "\u2028"  # stands for a line break that is meant, while those of the source become spaces


def has_tags(text: str) -> bool:
    """Whether a tag is opened and closed, or breaks a line."""
    opened = set()
    for tag in TAG.finditer(text):
        name = (tag[2] or "").lower()
        if name == "br" or (tag[1] and name in opened) or (name in ("p", "div") and not tag.start()):
            return True
        if not tag[1]:
            opened.add(name)
    return False


def read_html(text: str) -> str:
    """A page, a part of one, or plain text with some tags in it, which keeps its lines."""
    is_page = HTML_START.match(text)
    if not is_page and not (text.lstrip().startswith("<") and re.search(rf"(?i)<({_BLOCKS})\b", text)):
        text = _STRAY_BRACKET.sub("&lt;", text).replace("\n", _BREAK)
    tree = _parse(text)
    _prune(tree)
    blocks = list(_blocks(tree))
    if not is_page:
        return prose(blocks)
    for marked in filter(None, (tree.findall(".//article"), tree.findall(".//main"))):
        inner = list(_blocks(max(marked, key=lambda found: len(found.text_content()))))
        if 2 * _length(inner) > _length(blocks):
            return prose(inner)
    return prose(_article(tree, blocks) if _length(blocks) > _SHORT else blocks)


def _parse(text: str) -> Any:
    import lxml.html

    check_tags(text.count("<"), "HTML")
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    tree = lxml.html.document_fromstring(f"{text}<p>".encode(errors="replace"), parser)  # it refuses an empty page
    if tree.xpath("/*" * (MAX_DEPTH + 1)):
        check_depth(MAX_DEPTH + 1, "HTML")
    return tree


def _prune(tree: Any) -> None:
    """Remove what its tag, its role or its name shows to be no prose."""
    from lxml.etree import strip_elements

    strip_elements(tree, *_NO_PROSE.split("|"), with_tail=False)
    sizes: dict[Any, int] = {}  # the characters within each element
    for element in reversed(list(tree.iter())):
        sizes[element] = len((element.text or "").strip()) + sum(
            sizes[child] + len((child.tail or "").strip()) for child in element
        )
    articles = list(tree.iter("article", "main"))
    holders = {parent for article in articles for parent in (article, *article.iterancestors())}
    for element, size in sizes.items():
        # What holds all of the text is the article, whatever it is called.
        if size < sizes[tree] and element not in holders and _is_no_prose(element, sizes, 2 * size < sizes[tree]):
            element.tag = "del"
    strip_elements(tree, "del", with_tail=False)


def _is_no_prose(element: Any, sizes: dict[Any, int], is_minor: bool) -> bool:
    """`is_minor` says that the element holds less than half of the page's text."""
    tag, size = element.tag, sizes[element]
    if "hidden" in element.attrib or _HIDDEN.search(element.get("style", "")) or element.get("role") in _NOTICE_ROLES:
        return True
    if tag == "pre":
        return is_minor or element.find("code") is not None
    if tag == "sup":  # the mark of a footnote
        return element.find("a") is not None
    if tag == "header":
        return next(element.iterancestors("article", "main"), None) is None
    if tag == "body" or (tag in ("a", "span") and element.getparent().tag == "p"):
        return False
    names, is_short = f"{element.get('id', '')} {element.get('class', '')}".lower(), size <= _SHORT
    if _CONSENT.search(names) or (tag in ("div", "p") and is_short and _COOKIES.search(element.text or "")):
        return is_short or is_minor
    links = [sizes[link] for link in element.iter("a")] if is_short and tag in ("ul", "ol", "div", "p", "td") else []
    is_menu = len(links) > 1 and sum(links) > 0.75 * size
    return is_menu or (is_short and is_minor and bool(_NOTICE.search(names)))


def _blocks(element: Any, kind: Kind = "paragraph") -> Iterator[Block]:
    """The text of an element that stands as a block, parted where others stand within it."""
    if element.tag == "tr":
        yield from row([prose(_blocks(cell)) for cell in element])
        return
    kind = "item" if element.tag == "li" else kind
    pieces: list[str] = []
    for part in (*_parts(element), None):
        if isinstance(part, str):
            pieces.append(part.replace("\n", _BREAK) if element.tag == "pre" else part)
            continue
        text = _SPACE.sub(" ", "".join(pieces)).replace(_BREAK, "\n")
        pieces.clear()
        if text.strip():
            yield heading(text) if element.tag in _HEADINGS.split("|") else Block(text, kind)
        if part is not None:
            yield from _blocks(part, kind)


def _parts(element: Any, blocks: frozenset[str] = frozenset(_BLOCKS.split("|"))) -> Iterator[Any]:
    """An element's text and the blocks within it, in their order."""
    yield element.text or ""
    for child in element:
        if child.tag in blocks:
            yield child
        elif child.tag == "br":
            yield _BREAK
        else:
            yield from _parts(child)
        yield child.tail or ""


def _article(tree: Any, blocks: list[Block]) -> list[Block]:
    """The blocks from the first to the last that trafilatura takes for the article. It would lose some in between."""
    with warnings.catch_warnings(action="ignore"):  # of a proxy library that only its downloads would need
        import trafilatura

    found = trafilatura.extract(tree, fast=True, include_comments=False) or ""
    lines = {_letters(line) for line in found.splitlines()} - {""}
    inside = [n for n, block in enumerate(blocks) if not lines.isdisjoint(map(_letters, block.text.splitlines()))]
    article = blocks[inside[0] : inside[-1] + 1] if inside else []
    return article if _length(article) > 0.8 * len(found) else blocks


def _length(blocks: list[Block]) -> int:
    return sum(len(block.text.strip()) for block in blocks)


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text)
