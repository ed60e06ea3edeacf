"""Cuts text without punctuation, such as a transcript, into units of about a sentence's length."""

from collections.abc import Iterator

from copysum.text.languages import SENTENCE_ENDS, Rules

_PAUSES = frozenset([",", ";", ":", "...", "--", "–", "—", "，", "、"])
_SHORTEST, _USUAL, _LONGEST = 10, 20, 30  # words in a unit


def cut_run_ons(sentences: list[list[str]], rules: Rules) -> list[list[str]]:
    total = sum(map(len, sentences))
    return [unit for words in sentences for unit in (_cut(words, rules) if _runs_on(words, total) else [words])]


def _runs_on(words: list[str], total: int) -> bool:
    """The more punctuation it has, the longer a sentence may be. `total` counts the words of the whole text."""
    if len(words) <= _LONGEST:
        return False
    has_pauses, is_most = sum(word in _PAUSES for word in words) * 40 >= len(words), len(words) > 0.8 * total
    if SENTENCE_ENDS.isdisjoint(words):
        return len(words) > (80 if has_pauses else _LONGEST if is_most else 60)
    return len(words) > (150 if has_pauses else 100) and (is_most or not has_pauses)


def _cut(words: list[str], rules: Rules) -> Iterator[list[str]]:
    scale = 2 if sum(map(len, words)) < 2 * len(words) else 1  # where each character is a word
    start = 0
    while len(words) - start > _LONGEST * scale:
        places = range(start + _SHORTEST * scale, min(start + _LONGEST * scale, len(words) - _SHORTEST) + 1)
        _, end = max((_pause(words, n, rules) - abs(n - start - _USUAL * scale) / 10, n) for n in places)
        yield words[start:end]
        start = end
    yield words[start:]


def _pause(words: list[str], place: int, rules: Rules) -> float:
    """How likely a speaker is to have paused before this word."""
    before, word, after = words[place - 1].lower(), words[place], words[place + 1]
    if before in rules.leading or before in rules.joining or not word[0].isalnum() or word == "n't":
        return -3
    opens = word.title() in rules.starters and word.lower() not in rules.leading
    joins = word.lower() in rules.joining and (word.lower() not in rules.leading or after.title() in rules.starters)
    return 2 * (before in _PAUSES) + 2 * (word in rules.starters) + max(2 * joins, opens)
