"""All that the library knows of each language. A new one is a record, and a line in `LANGUAGES`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module

from copysum.settings import Language, parse


@dataclass(frozen=True)
class Rules:
    """The defaults are the neutral rules. Abbreviations are in lower case, less their last period."""

    stemmer: str = "none"  # its name in the scores' signature
    make_stemmer: Callable[[], Callable[[str], str]] = lambda: str
    titles: frozenset[str] = frozenset()  # abbreviations that never end a sentence
    abbreviations: frozenset[str] = frozenset()  # the others, but for single letters and forms such as `U.S.`
    starters: frozenset[str] = frozenset()  # words that have a capital only at the start of a sentence
    always_capital: frozenset[str] = frozenset()
    capital_nouns: bool = False  # capitals then mark no names, and a vocabulary keeps them
    inner_periods: bool = False  # ordinals have a period, and abbreviations are too many to list
    spaced_marks: str = ""  # those that are written with a space before them

    def abbreviates(self, word: str) -> bool:
        return word.lower() in self.abbreviations or word.lower() in self.titles


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ENGLISH = Rules(
    stemmer="porter",  # as in rouge-score
    make_stemmer=lambda: import_module("nltk.stem").PorterStemmer().stem,
    titles=word_set(
        "mr mrs ms messrs dr prof rev gen sen rep gov lt col maj sgt cpl pvt capt cmdr adm det supt hon vs v cf"
    ),
    abbreviations=word_set(
        "st mt ft jr sr inc corp co ltd bros dept univ ave blvd rd etc approx est fig figs eq vol pp al ph.d "
        "jan feb apr aug sep sept oct nov dec calif fla ariz colo conn mich minn okla tenn"
    ),
    starters=word_set(
        "The A An He She It They We You This That These Those There But And In On At If When While However "
        "His Her Its Their Our As After For What Some So Yet"
    ),
    always_capital=word_set("i"),
)
GERMAN = Rules(
    stemmer="cistem",
    make_stemmer=lambda: import_module("nltk.stem").Cistem(case_insensitive=True).stem,
    titles=word_set(
        "dr prof hr bzw ca vgl sog ggf inkl exkl zzgl evtl bspw insb gem lt vs geb gest engl lat frz griech"
    ),
    abbreviations=word_set(
        "st nr abs abb bd aufl hrsg hl jh jhd jt chr mio mrd tsd usw etc str tel dipl ing med phil jur rer nat "
        "co jr sen inc ltd kap ff min max std ital span dt österr schweiz röm kath ev ehem eigtl allg op "
        "feb febr apr aug sep sept okt nov dez"
    ),
    starters=word_set(
        "Der Die Das Den Dem Des Ein Eine Einen Einem Einer Er Sie Es Wir Ich Man Im In Am An Auf Aus Bei Mit Nach "
        "Seit Von Vor Zu Zum Zur Für Um Als Auch Aber Doch Und Dies Diese Dieser Dieses Dabei Danach Dann Damit Dort "
        "Daher Sein Seine Ihr Ihre Wenn Während Durch Bis Ab So Da Zudem Außerdem Heute"
    ),
    capital_nouns=True,
    inner_periods=True,
    spaced_marks="%",
)
NEUTRAL = Rules()
LANGUAGES = {"en": ENGLISH, "de": GERMAN}
STEMMERS = {code: rules.stemmer for code, rules in LANGUAGES.items()}


def language(code: Language) -> Rules:
    """The record of `code`, or else that of its first part (`de` for `de-CH`), or else the neutral one."""
    return LANGUAGES.get(code) or LANGUAGES.get(_first_part(code), NEUTRAL)


@cache
def _first_part(code: str) -> str:
    return parse(Language, code, "language").replace("_", "-").partition("-")[0]


def stemmer(language: Language) -> Callable[[str], str]:
    """Stems a lower-case word. Words of up to three letters stay, as in ROUGE-1.5.5."""
    return _cached_stemmer(rules_of(language))


@cache
def _cached_stemmer(rules: Rules) -> Callable[[str], str]:
    stem = rules.make_stemmer()
    return lru_cache(maxsize=200_000)(lambda word: (stem(word) or word) if len(word) > 3 else word)


rules_of = language  # for functions that have a parameter of that name
