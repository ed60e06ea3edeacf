"""All that the library knows of each language. A new one is a record, and a line in `LANGUAGES`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module

from copysum.settings import Language, parse
from copysum.text.grammar import ENGLISH_GRAMMAR, FRENCH_GRAMMAR, GERMAN_GRAMMAR, NO_GRAMMAR, Grammar, word_set

# The scripts without spaces between words, as the inside of a character class: Thai, Lao, Tibetan, Burmese, Khmer,
# Japanese and Chinese, with their punctuation.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af"
OTHER_ENDS = "。！？｡।॥؟۔።։။។"  # the marks that end a sentence in other scripts
SENTENCE_ENDS = frozenset(".!?" + OTHER_ENDS)


@dataclass(frozen=True)
class Rules:
    """The defaults are the neutral rules. Abbreviations are in lower case, less their last period."""

    stemmer: str = "none"  # its name in the scores' signature
    make_stemmer: Callable[[], Callable[[str], str]] = lambda: str
    titles: frozenset[str] = frozenset({"dr", "prof"})  # never end a sentence; one with a capital counts only so
    abbreviations: frozenset[str] = frozenset()  # the others, but for single letters and forms such as `U.S.`
    doubtful: frozenset[str] = frozenset()  # abbreviations that are also words, and so are listed as written
    elisions: frozenset[str] = frozenset()  # words that join the next one with an apostrophe
    starters: frozenset[str] = frozenset()  # words that have a capital only at the start of a sentence
    openers: frozenset[str] = frozenset()  # other words that start a sentence after an abbreviation
    closing: frozenset[str] = frozenset()  # abbreviations that end a sentence before any capital,
    times: frozenset[str] = frozenset()  # but for that of these words, as in `5 p.m. Monday`
    leading: frozenset[str] = frozenset()  # words that lead up to the next one, and so end no sentence
    joining: frozenset[str] = frozenset()  # words that often start a spoken sentence
    always_capital: frozenset[str] = frozenset()
    capital_nouns: bool = False  # capitals then mark no names, and a vocabulary keeps them
    ordinal_periods: bool = False  # as in `3. Mai`
    unlisted_abbreviations: bool = True  # lower case after a period shows one
    spaced_marks: str = ""  # those that are written with a space before them
    grammar: Grammar = NO_GRAMMAR

    def is_title(self, word: str) -> bool:
        return word in self.titles or word.lower() in self.titles

    def abbreviates(self, word: str) -> bool:
        return word.lower() in self.abbreviations or self.is_title(word)

    def goes_on(self, word: str, following: str) -> bool:
        """Whether what follows a doubtful word's period shows it to be an abbreviation, as in `Mar. 3`."""
        return word in self.doubtful and (following[:1].isdigit() or (word.istitle() and following.islower()))


ENGLISH = Rules(
    stemmer="porter",  # as in rouge-score
    make_stemmer=lambda: import_module("nltk.stem").PorterStemmer().stem,
    titles=word_set(
        "mr mrs ms messrs dr prof rev gen sen rep gov lt col maj sgt cpl pvt capt cmdr adm det supt hon vs v cf "
        "eg ie viz incl excl"
    ),
    abbreviations=word_set(
        "st mt ft jr sr inc corp co ltd bros dept univ ave blvd rd etc approx est fig figs eq vol pp al ph.d "
        "jan feb apr aug sep sept oct nov dec calif fla ariz colo conn mich minn okla tenn"
    ),
    doubtful=word_set(
        "nos Nos Mar mar Jun jun Jul jul Mon Tue Wed Thu Thur Sat Sun Art Sec Sect Ch Chap Tab Ref Refs "
        "Para para Ext ext Tel tel Rm Apt Rte Hwy ca Ala Ark Ga Ill Ind Kan Ky La Mass Md Miss Mo Neb Nev Ore Pa Va "
        "Vt Wash Wis Tues Thurs Fri Assn Eqs eqs"
    ),
    starters=word_set(
        "The A An He She It They We You This That These Those There But And In On At If When While However "
        "His Her Its Their Our As After For What Some So Yet"
    ),
    openers=word_set(
        "Then Later Now Meanwhile Afterwards Also Although Because Before Since Despite During Both Many Most Each "
        "Another Other Others Such Here Why How Who Where My Your Please Nobody Everyone"
    ),
    closing=word_set("a.m p.m etc min mins hr hrs lb lbs oz sq esp resp govt misc"),
    times=word_set(
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April May June July August "
        "September October November December Jan Feb Aug Sept Oct Nov Dec Eastern Central Mountain Pacific Christmas"
    ),
    leading=word_set("the a an and or but of to in on at by for from with into than as its their his our your my"),
    joining=word_set("so but okay ok well now then anyway yeah alright also and because i we"),
    always_capital=word_set("i"),
    unlisted_abbreviations=False,
    grammar=ENGLISH_GRAMMAR,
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
    doubtful=word_set("Jan Mär Mrz Jun Jul Mo Di Mi Do Fr Sa So Art Tab Anm Ziff Rn"),
    leading=word_set("der die das den dem des eine einer einen einem eines und oder von vom im zum zur für mit bei"),
    joining=word_set("also aber dann und ja okay jetzt ich wir"),
    capital_nouns=True,
    ordinal_periods=True,
    spaced_marks="%",
    grammar=GERMAN_GRAMMAR,
)
FRENCH = Rules(
    grammar=FRENCH_GRAMMAR,
    stemmer="snowball-fr",
    make_stemmer=lambda: import_module("nltk.stem").SnowballStemmer("french").stem,
    titles=word_set("M MM mme mmes mlle mlles mgr dr pr prof cf vs"),
    abbreviations=word_set(
        "st ste av apr bd boul etc env ex fig chap éd coll pp tél réf hab jr inc cie janv févr fév avr juil juill "
        "oct nov déc"
    ),
    doubtful=word_set("art Art vol Vol sept Sept al"),
    elisions=word_set("c d j l m n s t qu jusqu lorsqu puisqu quoiqu"),
    starters=word_set(
        "Le La Les L Un Une Des Du De D Il Ils Elle Elles On Nous Vous Je J Ce C Cet Cette Ces Cela Mais Et Or En Dans "
        "Pour Par Sur Avec Après Avant Depuis Selon Si Quand Lorsque Alors Ainsi Puis Au Aux À Son Sa Ses Leur Leurs"
    ),
    leading=word_set("le la les un une des du de et ou à au aux dans par pour sur avec"),
    joining=word_set("alors donc mais puis ensuite bon voilà et je nous"),
    spaced_marks="%:;!?",
)
NEUTRAL = Rules()
LANGUAGES = {"en": ENGLISH, "de": GERMAN, "fr": FRENCH}


def rules_of(code: Language) -> Rules:
    """The record of `code`, or else that of its first part (`de` for `de-CH`), or else the neutral one."""
    return LANGUAGES.get(code) or LANGUAGES.get(_first_part(code), NEUTRAL)


def lacks(code: Language) -> str | None:
    """What to tell the user of a language that has no record."""
    if rules_of(code) is not NEUTRAL:
        return None
    return (
        f"the language {code} gets neutral rules (only {', '.join(LANGUAGES)} have their own): ROUGE does not stem "
        "its words, and an abbreviation may be taken for the end of a sentence"
    )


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
