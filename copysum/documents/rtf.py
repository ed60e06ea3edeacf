"""RTF, by striprtf."""

import re

from copysum.documents.blocks import Block, check_depth, check_length, parsing, prose, row
from copysum.errors import UserError

RTF_START = re.compile(r"[\s\ufeff]*+\{\\rtf\d?")
_PICTURE = re.compile(r"(?:[\da-fA-F]{64,}+\s*+)++")
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_FONT = re.compile(r"(\\f\d{1,9})\\[^;{}]{0,60}?(fcharset\d{1,3})")


def read_rtf(text: str) -> str:
    from striprtf.striprtf import rtf_to_text

    body = _PICTURE.sub("", RTF_START.sub("", text[:1000], count=1) + text[1000:])
    check_length(len(body) / 4)  # most of a file is control words
    _check_groups(body)
    # striprtf's patterns for links and for the first font table can take cubic time. So it meets no link, whose address
    # is no prose anyway, and a plain font table comes first.
    fonts = "".join(f"{number}\\{charset} x;\n" for number, charset in _FONT.findall(body))
    body = re.sub(r"(?i)\\fldinst\{", r"\\fldinst {", body)
    with parsing("RTF"):
        plain = rtf_to_text(f"{{\\rtf1{{\\fonttbl{fonts}}}{body}", errors="replace")
    plain = plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF writes an emoji in two halves
    lines = plain.splitlines()
    return prose(block for line in lines for block in (row(line.split("|")) if line.endswith("|") else [Block(line)]))


def _check_groups(body: str) -> None:
    depth = 1
    for brace in _BRACE.finditer(body):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        check_depth(depth, "RTF")
        if not depth:
            return
    raise UserError("an RTF file that is cut off")
