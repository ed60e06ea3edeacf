"""Editing a YAML file with ruamel.yaml, so that its comments and layout stay."""

import io
import re
from collections.abc import Collection
from copy import deepcopy
from itertools import pairwise
from typing import Any

import yaml
from ruamel.yaml import YAML, CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

# ruamel.yaml keeps the comments of a key, or of a list's item, at these places of a list.
ABOVE, AFTER_KEY, AFTER_ITEM = 1, 2, 0


class _Representer(RoundTripRepresenter):
    """A class of our own, as DVC edits its files with ruamel.yaml's."""


_Representer.add_representer(type(None), SafeRepresenter.represent_none)  # `null`, and not an empty value


def text_of(saved: bytes) -> str:
    return saved.decode("utf-8-sig").replace("\r\n", "\n")


def load(text: str) -> CommentedMap:
    """A mapping in which a comment on lines of its own belongs to the key below it, and moves with that key."""
    document = _editor(text).load(text)
    _hand_comments_down(document)
    return document


def dump(document: CommentedMap, like: str) -> str:
    """The document's text, indented as the text `like` is."""
    text = io.StringIO()
    _editor(like).dump(document, text)
    return text.getvalue()


def set_value(document: CommentedMap, dotted: str, value: Any) -> None:
    """Set or add a key, on one line."""
    *path, key = dotted.split(".")
    for part in path:
        document = document[part]
    document[key] = _on_one_line(value)


def set_all(section: CommentedMap, values: dict[str, Any]) -> None:
    """Make `section` equal to `values`. What is equal already stays as it is written."""
    keep_only(section, values)
    for key, value in values.items():
        held = section.get(key)
        # An entry cannot drop a key that it inherits, so it is then written out in full.
        if isinstance(value, dict) and isinstance(held, CommentedMap) and not (held.merge and set(held) - set(value)):
            set_all(held, value)
        elif key not in section or held != value:
            section[key] = _on_one_line(value)


def keep_only(section: CommentedMap, keys: Collection[str]) -> None:
    for key in section.keys() - set(keys):
        del section[key]


def copy_key(source: CommentedMap, target: CommentedMap, key: str) -> None:
    """Add a key with its comments, after the key that it follows in `source`."""
    keys, own = list(source), [name for name, _ in target.non_merged_items()]
    earlier = [name for name in keys[: keys.index(key)] if name in own]
    target.insert(own.index(earlier[-1]) + 1 if earlier else len(own), key, source[key])
    if key in source.ca.items and not target.fa.flow_style():
        target.ca.items[key] = source.ca.items[key]


def set_heading(node: CommentedMap, key: str, heading: str) -> None:
    """Put an empty line and a comment above a key, in place of what stood there."""
    node.ca.items.setdefault(key, [None] * 4)[ABOVE] = [CommentToken(f"\n# {heading}\n", CommentMark(0))]


def comments_of(node: CommentedMap, key: str) -> list[str]:
    """The comments that would go with a key."""
    alone = CommentedMap()
    copy_key(node, alone, key)
    return re.findall(r"#.*", dump(alone, ""))


def written_out(node: Any) -> Any:
    """A copy without anchors, in which each mapping holds the keys that it inherits through `<<:`."""
    if not isinstance(node, CommentedMap):
        return deepcopy(node)  # or a list that two keys inherit is written as an alias
    layers = [*map(written_out, reversed(node.merge or [])), node]
    copy = CommentedMap({key: written_out(node[key]) for layer in layers for key in layer})
    own = {key for key, _ in node.non_merged_items()}
    for layer in layers:
        comments = deepcopy(layer.ca.items)
        copy.ca.items.update({key: comments[key] for key in comments if (key in own) == (layer is node)})
    copy.ca.comment = deepcopy(node.ca.comment)
    if all(layer.fa.flow_style() for layer in layers):
        copy.fa.set_flow_style()
    return copy


def _editor(text: str) -> YAML:
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 10**6
    editor.Representer = _Representer
    editor.explicit_start = bool(re.search(r"(?m)^---", text))
    keys, items = _indent(text, r"\w"), _indent(text, "- ")
    editor.indent(mapping=keys or 2, sequence=items + 2, offset=items)
    return editor


def _indent(text: str, opening: str) -> int:
    """By how much the first line with this opening stands further in than the key above it."""
    found = re.search(rf"(?m)^( *)\w+:\s*(?:#.*\s*)*\n\1( *){opening}", text)
    return len(found[2]) if found else 0


def _hand_comments_down(node: Any) -> None:
    """ruamel.yaml files such lines under the value above them, where a new key would part them from their subject."""
    if not isinstance(node, CommentedMap) or node.fa.flow_style():
        return
    own = dict(node.non_merged_items())
    for above, below in pairwise(own):
        if (comment := _last_comment(node, above)) and (lines := comment.value.partition("\n")[2]):
            comment.value = comment.value.removesuffix(lines)
            places = node.ca.items.setdefault(below, [None] * 4)
            places[ABOVE] = [CommentToken(lines, CommentMark(0)), *(places[ABOVE] or [])]
    for value in own.values():
        _hand_comments_down(value)


def _last_comment(node: CommentedMap | CommentedSeq, key: Any) -> CommentToken | None:
    value = node[key]
    if isinstance(value, CommentedMap | CommentedSeq) and not value.fa.flow_style():
        keys = [name for name, _ in value.non_merged_items()] if isinstance(value, dict) else range(len(value))
        return _last_comment(value, keys[-1]) if keys else None
    return node.ca.items.get(key, [None] * 4)[AFTER_KEY if isinstance(node, dict) else AFTER_ITEM]


def _on_one_line(value: Any) -> Any:
    if isinstance(value, dict):
        value = CommentedMap({key: _on_one_line(item) for key, item in value.items()})
    elif isinstance(value, list):
        value = CommentedSeq(map(_on_one_line, value))
    elif isinstance(value, str) and not yaml.safe_dump(value).startswith(value):
        return DoubleQuotedScalarString(value)  # the stages read YAML 1.1, where a bare `no` is false
    else:
        return value
    value.fa.set_flow_style()
    return value
