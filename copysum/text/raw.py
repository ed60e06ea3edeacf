"""Sentences and words of raw text, by NLTK's Punkt and Treebank tokenizers. Neither needs a download here."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import regex
from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktSentenceTokenizer

from copysum.settings import Language
from copysum.text.languages import NEUTRAL, OTHER_ENDS, UNSPACED, Rules, rules_of
from copysum.text.markup import INVISIBLE, PLAIN_MARKS
from copysum.text.numbering import without_bullets

_PLAIN = PLAIN_MARKS | dict.fromkeys(INVISIBLE, "")
_FANCY = re.compile("|".join(_PLAIN))
_WRAPPED = re.compile(r"\n(?<=[\w,]\n)(?=[a-zäöü]+\b(?! ?: ))")  # but not before a speaker
_FIRST_NUMBER = re.compile(r"^\d\d?[.)] (?=[A-Z])", re.M)
_OPENING_TIME = re.compile(
    r"(?i)\W{0,3}(at|by|around|about|after|before|until|from|since) [\w ]{0,12}[\d:.]{1,5} ?[ap]\.m\."
)
_ZONE = re.compile(r" ([A-Z]{1,3}T|UTC|[A-Z]\w+( [A-Z]\w+)? [Tt]ime)\b")
_FINAL_PERIOD = re.compile(r"""(?<!\.)\.(?=["')\]}\s]*$)""")
_CANDIDATE = re.compile(r"""[("'\[]*(\S*)([.?!])["')\]]*\s*[("'\[]*([^\W_]*)(\.?)""")
_INITIALS = re.compile(r"(?:.*-)?(?:[^\W\d_]\.)*[^\W\d_]")
_ORDINAL = re.compile(r"(?:.*[^\d.,:])?\d{1,3}|(?:\d\d?\.)\d\d?|[IVX]+")
# A word or number between brackets and commas: nearly every piece, and NLTK takes 50 times as long to agree.
_SIMPLE = re.compile(r"""([("]*)(\w+(?:[-/.]\w+|,\d+)*[-.]?)((?<=\w)'s)?([)"]*[,;:!?]?"?)""")
_ALWAYS_APART = re.compile(r'(["£€¥])')
_GUILLEMET_SPACE = re.compile(r"(?<=«)(?<![\w.,!?]«) +|(?<! ) ++(?=»(?!\w))")
_GLUED = re.compile(r"""[.!?](?<=\S.)(["')]?)(?=([^\W\d_a-z][^\W\d_]*)(.?))""")
_SPACED_END = re.compile(r"""[.!?]["')]?\s""")
_ADDRESS = re.compile(r"[@/\\=_]|www\.|[a-z]{2}\.[a-z]")  # of the web, of a file, or of a name in a program
_ELIDED = re.compile(r"""([("'\[-]*)([^\W\d_]+)'(?=.)""")
_OTHER_SCRIPT = re.compile(f"[{UNSPACED}{OTHER_ENDS}،؛]")
_CHARACTER = regex.compile(rf"{_OTHER_SCRIPT.pattern}\p{{M}}*")
_OTHER_END = re.compile(f"[{OTHER_ENDS}]+[」』）”’)]*+(?![，、,とっ])")  # と and っ: a Japanese quotation goes on
_LONGEST_WORD = 500  # characters: what is longer is no language, and is left in one piece


class _Treebank(NLTKWordTokenizer):
    CONTRACTIONS2 = CONTRACTIONS3 = ()  # `cannot` and `gonna` stay whole, so that a summary can copy them


_TREEBANK = _Treebank()


class _Punkt(PunktSentenceTokenizer):
    """Untrained Punkt ends a sentence after `Mr.` and inside `3. Mai`. This one knows better."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules

    def text_contains_sentbreak(self, text: str) -> bool:
        """`text` is a word that ends in a mark, and what follows it."""
        if not (match := _CANDIDATE.match(text[-_LONGEST_WORD:])):
            return super().text_contains_sentbreak(text)
        word, mark, following, period = match.groups()
        if mark != "." or word.endswith("."):
            return not following.islower()
        if word in self.rules.titles or (self.rules.is_title(word) and not (word.isupper() and len(word) > 1)):
            return False
        if word.lstrip("0123456789:.-") in self.rules.closing and following:
            return following[0].isupper() and following not in self.rules.times
        if _keeps_period(word, self.rules):
            starts = following in self.rules.starters or following in self.rules.openers
            return (starts and not period) or text.endswith('"')
        return not ((word.lower() == "no" and following.isdigit()) or self.rules.goes_on(word, following))


_punkt = cache(_Punkt)


def _keeps_period(word: str, rules: Rules) -> bool:
    if rules.abbreviates(word.rpartition("-")[2]) or _INITIALS.fullmatch(word):
        return True
    return rules.ordinal_periods and bool(_ORDINAL.fullmatch(word))


def split_raw(text: str, language: Language) -> list[list[str]]:
    """A line break ends a sentence, unless it seems to come from wrapping: the next line starts in lower case."""
    rules = rules_of(language)
    if "«" in text:
        text = _GUILLEMET_SPACE.sub("", text)
    # Where no space parts the words, each character is one. A name quoted in another language's text stays whole.
    if len(_OTHER_SCRIPT.findall(text)) > (0 if rules is NEUTRAL else text.count(" ")):
        text = _CHARACTER.sub(r" \g<0> ", _OTHER_END.sub("\\g<0>\n", text))
    text = _FANCY.sub(lambda match: _PLAIN[match[0]], text)
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
    text, cased = _unglued(text, rules), not text.islower()
    text = without_bullets(_WRAPPED.sub(" ", text) if cased else text)
    lines = (text if rules.ordinal_periods else _FIRST_NUMBER.sub("", text)).splitlines()
    return [_words(sentence, rules) for line in lines for sentence in _sentences(line, rules, cased)]


def _unglued(text: str, rules: Rules) -> str:
    """With the spaces that are lost where paragraphs were joined, as in `in 2017.The town`.

    A name such as `Pop.Up` looks the same. So words are parted only if the text shows that it has lost spaces: twice,
    or at one sentence end in seven.
    """
    gaps, signs, quotes, counted = [], 0, 0, 0
    for match in _GLUED.finditer(text):
        closer, word, after = match.groups()
        piece = text[max(0, match.start() - 80) : match.start()].split()[-1]
        heading = len(word) > 1 and word.isupper() and piece[-1].islower()
        is_word = word.istitle() and (len(word) > 1 or after in (" ", "'") or word in rules.titles)
        if not (is_word or heading) or word in ("Com", "Org", "Net") or after in ("(", "_", "@", "/"):
            continue
        if _ADDRESS.search(piece) or piece.endswith(".."):
            continue
        abbreviated = match[0][0] == "." and _keeps_period(piece.lstrip("(\"'"), rules)
        if abbreviated and word not in rules.starters and not rules.is_title(piece):  # `B.Sc.`, but `Mr.Smith`
            continue
        quotes, counted = quotes + text.count('"', counted, match.start()), match.start()
        gaps.append(match.start() + 1 if closer == '"' and quotes % 2 == 0 else match.end())
        signs += is_word and closer != '"' and (word in rules.starters or abbreviated or not piece[0].isupper())
    if gaps and signs < 2 and 7 * signs < len(_SPACED_END.findall(text)) + 1:
        gaps = [gap for gap in gaps if '"' in text[gap - 1 : gap + 1]]  # a quote mark parts the words anyway
    return " ".join(text[start:end] for start, end in pairwise([0, *gaps, len(text)]))


def _sentences(line: str, rules: Rules, cased: bool) -> Iterator[str]:
    """Punkt does not look past a closing quote mark or bracket, as in `"Why?" he asked`."""
    start = 0
    for _, end in _punkt(rules).span_tokenize(line):
        following = "".join(line[end : end + 30].split()[:1])
        # Lower case after a period shows an abbreviation that is not on our list.
        lower = (
            following[:1].islower() and following.islower() and (line[end - 1] != "." or rules.unlisted_abbreviations)
        )
        # `At 5 p.m. Smith left` and `at 5 p.m. London time` go on.
        timed = line.endswith(".m.", start, end) and (
            _OPENING_TIME.fullmatch(line, start, end) or _ZONE.match(line, end)
        )
        if not (cased and lower) and not timed and not following.startswith((",", ";", ":", ")")):
            yield line[start:end].strip()
            start = end
    if rest := line[start:].strip():
        yield rest


def _words(sentence: str, rules: Rules) -> list[str]:
    """NLTK's rules look no further than the next space, so each distinct piece goes through them just once."""
    if period := _FINAL_PERIOD.search(sentence, max(0, len(sentence) - 10)):
        before = sentence[: period.start()]
        last = before.rpartition(" ")[2]
        dotted = "." in last and _INITIALS.fullmatch(last)  # `U.S.` is one word wherever it stands
        sentence = f"{before}{'.' if dotted else ''} {sentence[period.start() :].replace('.', '. ', 1)}"
    words = []
    for piece in sentence.split():
        if piece.isalpha() or len(piece) > _LONGEST_WORD:
            words.append(piece)
        elif piece[-1] == "." and piece[:-1] in rules.doubtful:  # the same word, whether it ends a sentence or not
            words += [piece[:-1], "."]
        elif rules.elisions and (elided := _ELIDED.match(piece)) and elided[2].lower() in rules.elisions:
            words += [*elided[1], f"{elided[2]}'", *_split_piece(piece[elided.end() :])]
        else:
            words += _split_piece(piece)
    return words


@lru_cache(maxsize=200_000)
def _split_piece(piece: str) -> tuple[str, ...]:
    if simple := _SIMPLE.fullmatch(piece):
        return (*simple[1], simple[2], *filter(None, [simple[3]]), *simple[4])
    return treebank_words(piece)


def treebank_words(piece: str) -> tuple[str, ...]:
    words: list[str] = []
    for part in filter(None, _ALWAYS_APART.split(piece)):
        if part == '"' or part.isalnum():  # NLTK would write `` and ''
            words.append(part)
        else:
            # The last word keeps NLTK from taking this piece for the end of a sentence.
            words += _TREEBANK.tokenize(f"{part} x")[:-1]
    return tuple(words)
