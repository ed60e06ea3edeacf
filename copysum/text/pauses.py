"""Cuts text without punctuation, such as a transcript, into units of about a sentence's length."""

from collections.abc import Iterator

from copysum.text.languages import OTHER_ENDS, Rules

_ENDS = frozenset(".!?" + OTHER_ENDS)
_PAUSES = frozenset([",", ";", ":", "...", "--", "–", "—", "，", "、"])
_SHORTEST, _USUAL, _LONGEST = 10, 20, 30  # words in a unit
_NO_SENTENCE = 100  # words: so many without an end are seldom one sentence


def cut_run_ons(sentences: list[list[str]], rules: Rules) -> list[list[str]]:
    """A long sentence stays whole if its writer uses punctuation."""
    if all(len(sentence) <= _LONGEST for sentence in sentences):
        return sentences
    ends = sum(not _ENDS.isdisjoint(sentence) for sentence in sentences)
    unpunctuated = sum(map(len, sentences)) > ends * _NO_SENTENCE
    units: list[list[str]] = []
    for sentence in sentences:
        runs_on = len(sentence) > _NO_SENTENCE and sum(word in _PAUSES for word in sentence) * 50 < len(sentence)
        units += _cut(sentence, rules) if unpunctuated or runs_on else [sentence]
    return units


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
