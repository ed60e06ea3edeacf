"""Markdown, which markdown-it-py turns into HTML."""

import html
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from copysum.documents.blocks import MAX_DEPTH, check_depth, check_length
from copysum.documents.html import TAG, read_html

# Each starts with a plain character, which makes the search many times faster.
_SIGNS = [
    re.compile(pattern, re.M)
    for pattern in (
        r"#(?<![^\n]#)(?:#{1,5} +\S| +[^\W\d_a-z][^\n]*\n)",  # a heading, but not `# 1 in the charts`
        r"```(?<![^\n]```)[\w+-]* *\r?\n",
        r"\| ?:?---+:? ?\||---(?<![^\n]---)-* ?\| ?:?---",  # the line under a table's header
        r"\]\((?:https?://|mailto:|[#/.]|[\w/-]{1,200}\.\w{2,4}\))",  # a link
        r"\*\*(?<![\w*]\*\*)[^\W_][^*\n]{0,200}(?<! )\*\*(?![\w*])",
    )
]
_BRACKET = re.compile(r"[\[\]]|\n\n")
_YEAR = re.compile(r"^(\d{3,})\.", re.M)
_RUNS_ON = re.compile(r"[^.!?:\-]")
_SPEAKER = re.compile(r"[\w.'-]++(?: [A-Z\d][\w.'-]*+){0,2}:(?!\S)")


def looks_like_markdown(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS)


def read_markdown(text: str, indented_code: bool = True) -> str:
    check_length(len(text))
    _check_brackets(text)
    parser = _parser(indented_code)
    tokens = parser.parse(_YEAR.sub(r"\1\\.", text.lstrip("\ufeff")))  # `1931. It was` opens no list
    # Within two levels of its limit, the parser would drop the rest without a word.
    check_depth(max((token.level for token in tokens), default=0) + 2, "Markdown")
    return read_html(f"<div>{parser.renderer.render(tokens, parser.options, {})}</div>")


def _check_brackets(text: str) -> None:
    """The parser tries each open bracket of a paragraph again at every level."""
    depth = 0
    for mark in _BRACKET.finditer(text):
        depth = {"[": depth + 1, "]": max(0, depth - 1)}.get(mark[0], 0)
        check_depth(depth, "Markdown")


@cache
def _parser(indented_code: bool) -> Any:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.footnote import footnote_plugin
    from mdit_py_plugins.front_matter import front_matter_plugin
    from mdit_py_plugins.tasklists import tasklists_plugin

    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH}).enable(["table", "strikethrough"])
    parser.use(front_matter_plugin).use(footnote_plugin).use(tasklists_plugin)
    parser.add_render_rule("softbreak", _line_break)
    parser.add_render_rule("html_inline", _tag)
    for name, tag in (("s_open", "<del>"), ("s_close", "</del>")):
        parser.add_render_rule(name, lambda *_, tag=tag: tag)
    return parser if indented_code else parser.disable("code")


def _line_break(_: Any, tokens: Sequence[Any], index: int, *__: Any) -> str:
    """A space within a sentence. The break stays after a sentence or a hyphen, and before a speaker."""
    before = "".join(token.content for token in tokens[max(0, index - 3) : index])
    after = "".join(token.content for token in tokens[index + 1 : index + 6])
    is_title = index > 1 and tokens[index - 2].type == "strong_close" and not tokens[index - 1].content
    return " " if _RUNS_ON.match(before[-1:]) and not _SPEAKER.match(after) and not is_title else "<br>"


def _tag(_: Any, tokens: Sequence[Any], index: int, *__: Any) -> str:
    tag = tokens[index].content
    return tag if TAG.match(tag) or tag.startswith("<input") else html.escape(tag)
