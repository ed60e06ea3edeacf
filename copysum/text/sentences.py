"""Where sentences end in text that is tokenized already, and what both tokenizers know of each language."""

from collections.abc import Sequence

from copysum.settings import Language


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# In lower case, less the last period. Single letters and forms such as `U.S.` and `z.B.` need no entry.
TITLES: dict[Language, frozenset[str]] = {  # these never end a sentence
    "en": _set(
        "mr mrs ms messrs dr prof rev gen sen rep gov lt col maj sgt cpl pvt capt cmdr adm det supt hon vs v cf"
    ),
    "de": _set("dr prof hr bzw ca vgl sog ggf inkl exkl zzgl evtl bspw insb gem lt vs geb gest engl lat frz griech"),
}
ABBREVIATIONS: dict[Language, frozenset[str]] = {
    "en": TITLES["en"]
    | _set(
        "st mt ft jr sr inc corp co ltd bros dept univ ave blvd rd etc approx est fig figs eq vol pp al ph.d "
        "jan feb apr aug sep sept oct nov dec calif fla ariz colo conn mich minn okla tenn"
    ),
    "de": TITLES["de"]
    | _set(
        "st nr abs abb bd aufl hrsg hl jh jhd jt chr mio mrd tsd usw etc str tel dipl ing med phil jur rer nat "
        "co jr sen inc ltd kap ff min max std ital span dt österr schweiz röm kath ev ehem eigtl allg op "
        "feb febr apr aug sep sept okt nov dez"
    ),
}
# Words that have a capital only at the start of a sentence.
STARTERS: dict[Language, frozenset[str]] = {
    "en": _set(
        "The A An He She It They We You This That These Those There But And In On At If When While However "
        "His Her Its Their Our As After For What Some So Yet"
    ),
    "de": _set(
        "Der Die Das Den Dem Des Ein Eine Einen Einem Einer Er Sie Es Wir Ich Man Im In Am An Auf Aus Bei Mit Nach "
        "Seit Von Vor Zu Zum Zur Für Um Als Auch Aber Doch Und Dies Diese Dieser Dieses Dabei Danach Dann Damit Dort "
        "Daher Sein Seine Ihr Ihre Wenn Während Durch Bis Ab So Da Zudem Außerdem Heute"
    ),
}

_ENDS = _set(". ! ?")
_CLOSERS = _set(") ] } '' ” ’ -rrb- -RRB- -rsb- -RSB-")
_CONTINUES = _set(", ; :")


def split_tokenized(words: Sequence[str], language: Language) -> list[list[str]]:
    """Sentences end after a `.`, `!` or `?` that stands alone, and the quote marks and brackets that close there."""
    sentences: list[list[str]] = []
    start, quoted = 0, False
    for index in [index for index, word in enumerate(words) if word in _ENDS]:
        if index < start or (index > start and _period_belongs_to_word(words, index, language)):
            continue
        end = index + 1
        inside = quoted ^ (words[start:end].count('"') % 2 == 1)
        while end < len(words) and _closes(words, start, end, inside):
            inside ^= words[end] == '"'
            end += 1
        if end < len(words) and _goes_on(words, start, index, end):
            continue
        sentences.append(list(words[start:end]))
        start, quoted = end, inside and '"' not in words[end : end + 1]
    if start < len(words):
        sentences.append(list(words[start:]))
    return sentences


def _period_belongs_to_word(words: Sequence[str], index: int, language: Language) -> bool:
    """Some tokenizers split the period from `Mr.`, and from the German `3. Mai` and `z. B.`."""
    before = words[index - 1]
    if words[index] != "." or index + 1 == len(words):
        return False
    if before.lower() in TITLES[language]:
        return True
    short = (len(before) == 1 and before.isalpha()) or (len(before) < 3 and before.isdigit())
    return language == "de" and short and words[index + 1] not in STARTERS["de"]


def _closes(words: Sequence[str], start: int, index: int, in_quotes: bool) -> bool:
    word = words[index]
    if word == "'":
        return words[start:index].count("'") % 2 == 1 or "`" in words[start:index]
    return word in _ENDS or word in _CLOSERS or (word == '"' and in_quotes)


def _goes_on(words: Sequence[str], start: int, mark: int, end: int) -> bool:
    """As in `" Why ? " he asked`, which only cased text can show."""
    if words[end] in _CONTINUES:
        return True
    return words[mark] != "." and words[end].islower() and any(word[:1].isupper() for word in words[start:mark])
