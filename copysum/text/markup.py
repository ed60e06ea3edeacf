"""What is in a text but is no word of it: invisible characters, unknown words, bracket codes and models' tokens."""

import re
import unicodedata

UNKNOWN = "<unk>"
INVISIBLE = "\u00ad\u200b\u2060\ufeff"  # soft hyphen, zero-width space, word joiner, byte-order mark
PLAIN_MARKS = {**dict.fromkeys(["``", "''", *"“”„‟«»"], '"'), **dict.fromkeys("‘’‚‹›", "'"), "…": "..."}

_UNKNOWN = re.compile(r"(?i:<unk>|< unk >|\[unk\]|\[ unk \]|@@unknown@@)|(?<!\S)_?UNK(?!\S)")
_SENTENCE_TAG = re.compile(r"</?[tsqn]>", re.IGNORECASE)
_FILLER = re.compile(r"<pad>|\[(?:pad|cls|sep|start|stop)\]|@start@|@end@", re.IGNORECASE)
BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
_BRACKET = re.compile("|".join(BRACKETS), re.IGNORECASE | re.ASCII)
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # of a terminal
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")
_INVISIBLE = re.compile(f"[{INVISIBLE}]")

_THOUGHT = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis|seed:think"
_REASONING = re.compile(
    rf"<(?:{_THOUGHT})>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|>analysis<\|message\|>"
    rf"|(?P<end></(?:{_THOUGHT})>|\[/THINK\]|◁/think▷|<\|end_(?:of_thought|thinking)\|>"
    r"|<\|channel\|>final<\|message\|>)",
    re.IGNORECASE,
)
# What opens a turn of a chat template.
_TURN = re.compile(
    r"(?:<\|im_start\|>|<\|start_header_id\|>|<\|start\|>|<start_of_turn>|<[|｜])(system|user|assistant|model)\b(?:[|｜]>)?"
    r"|\[(/?INST)\]",
    re.IGNORECASE,
)
_SPECIAL_TOKEN = re.compile(
    r"<[|｜][^<>|｜\s]{1,40}[|｜]>|<(?:pad|eos|bos|eot|sep|cls|mask|end_of_turn|extra_id_\d+)>|</?(?:answer|summary)>"
    r"|\[(?:PAD|CLS|SEP|EOS|BOS)\]"
)


def normalize(text: str) -> str:
    """Composed accents, plain spaces for no-break ones, and no control characters or terminal colours."""
    if _CONTROL.search(text):
        text = _CONTROL.sub("", COLOUR_CODE.sub("", text))
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def plain_tokens(text: str) -> str:
    """The text with brackets for their codes, line breaks for sentence tags, and `<unk>` for every kind of UNK."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    text = COLOUR_CODE.sub("", text).replace("\0", " ")
    # Most articles hold none of these, and a plain search is far quicker than the patterns.
    if "unk" in text.lower():
        text = _UNKNOWN.sub(UNKNOWN, text)
    if "<" in text or "[" in text or "@" in text:
        text = _SENTENCE_TAG.sub("\n", _FILLER.sub(" ", text))
    return _BRACKET.sub(lambda code: BRACKETS[code[0].lower()], text)


def strip_generation(text: str) -> str:
    """A model's answer without its reasoning and its special tokens. A text that has neither comes back as it is."""
    answer = _SPECIAL_TOKEN.sub(" ", _own_turn(_without_reasoning(text)))
    # Between sentences these two are sentence tags, which cleaning turns into line breaks.
    pieces = re.split(r"(</?s>)", answer)
    filled = [number for number, piece in enumerate(pieces) if number % 2 == 0 and piece.strip()]
    answer = "".join(pieces[filled[0] : filled[-1] + 1]) if filled else ""
    return text if answer == text or not text.strip() else answer.strip()


def _without_reasoning(text: str) -> str:
    """A block is never opened if the prompt opened it, and never closed if the model ran out of tokens."""
    kept: list[str] = []
    start, inside = 0, False
    for mark in _REASONING.finditer(text):
        if not inside:
            kept = [] if mark["end"] else kept
            kept.append("" if mark["end"] else text[start : mark.start()])
        start, inside = mark.end(), not mark["end"]
    return "".join([*kept, "" if inside else text[start:]])


def _own_turn(text: str) -> str:
    """The model's turn, where the prompt's turns stand before it, or invented ones after it."""
    opening, *rest = _TURN.split(text)
    turns = [((role or tag).lower(), said) for role, tag, said in zip(rest[::3], rest[1::3], rest[2::3], strict=True)]
    own = [said for role, said in turns if role in ("assistant", "model", "/inst") and said.strip()]
    starts_itself = re.sub(r"</?s>", "", _SPECIAL_TOKEN.sub("", opening)).strip()
    return own[-1] if own and not (starts_itself and turns[0][0] in ("user", "inst")) else opening
