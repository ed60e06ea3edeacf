"""WebVTT and SRT captions, by webvtt-py, as one line for each speaker's turn."""

import html
import re
from collections.abc import Iterator

from copysum.documents.blocks import check_length, parsing
from copysum.errors import UserError

_TIME = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}[.,]\d{1,3}"
_TIMING = re.compile(rf"{_TIME} *--> *{_TIME}")
CAPTIONS_START = re.compile(rf"[\s\ufeff]*+(WEBVTT(?![^\s])|(\d++\s++)?{_TIMING.pattern})")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]++)>")
_STYLE = re.compile(r"</?[\w.:][^<>]*>|\{\\[^{}]*\}|[♪♫]")
_SOUND = re.compile(r"\[[^\[\]]*\](?!:)|^\([^()]*\)$|\([A-Z ]+\)")
# `>>` and a dash say that someone else speaks.
_TURN = re.compile(r"(>>+|-(?![\d-]))? *(?:\[?([^\W\d_a-z][\w.'-]*(?: [^\W_a-z][\w.'-]*){0,3})\]?:(?: +|$))?")
_OVERLAP = 60  # words: the most that a rolling caption shows again


def read_captions(text: str) -> str:
    import webvtt

    check_length(len(text))
    with parsing("captions"):
        cues = webvtt.from_string("\n".join(_as_webvtt(text))).captions
    if not cues:
        raise UserError("holds no captions: no line gives times such as 00:00:01.000 --> 00:00:04.000")
    turns: list[tuple[str, list[str]]] = [("", [])]
    shown: list[str] = []
    for cue in cues:
        lines = list(filter(None, map(_spoken, cue.lines)))
        for line in _new_lines(lines, shown):
            turn = _TURN.match(line)
            assert turn
            if (turn[2] and turn[2] != turns[-1][0]) or (turn[1] and not turn[2]):
                turns.append((turn[2] or "", []))
            said, words = turns[-1][1], line[turn.end() :].split()
            said += words[_repeated(said, words) :]
        shown = lines
    return "\n".join(" ".join([f"{speaker}:", *words] if speaker else words) for speaker, words in turns if words)


def _as_webvtt(text: str) -> Iterator[str]:
    """SRT differs only in its header and its commas. The blank lines are set right too, as files are lax with them."""
    lines = ["", *map(str.strip, text.lstrip("\ufeff").splitlines()), ""]
    yield "WEBVTT\n"
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        if _TIMING.match(line):
            yield "\n" + line.replace(",", ".")
        elif line and _TIMING.match(after) and (line.isdigit() or not before):
            continue  # the cue's number or name
        elif line or not _TIMING.match(before):
            yield line


def _spoken(line: str) -> str:
    line = _STYLE.sub("", _VOICE.sub(lambda voice: f"{_name(voice[1])}: ", line))
    return " ".join(_SOUND.sub("", html.unescape(line)).split())


def _name(voice: str) -> str:
    """In the form that marks a speaker in any line."""
    return " ".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_][\w.'-]*", voice)[:4])


def _new_lines(lines: list[str], shown: list[str]) -> list[str]:
    """A rolling caption starts with the last lines of the one before it."""
    kept = next((n for n in (3, 2, 1) if len(lines) >= n and lines[:n] == shown[-n:]), 0)
    return lines[kept:]


def _repeated(said: list[str], words: list[str]) -> int:
    """How many of `words` only show the last ones again, as where a caption grows word by word."""
    longest = min(len(said), len(words), _OVERLAP)
    return next((n for n in range(longest, 0, -1) if said[-n:] == words[:n] and (n > 2 or n == len(said))), 0)
