"""NLTK's stemmers: Porter's for English, as in rouge-score, and CISTEM for German."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from types import ModuleType

from copysum.settings import Language

STEMMERS = {"en": "porter", "de": "cistem"}


@cache
def stemmer(language: Language) -> Callable[[str], str]:
    """Stems a lower-case word. Words of up to three letters stay, as in ROUGE-1.5.5."""
    module = _import_alone(f"nltk.stem.{STEMMERS[language]}")
    stem = (module.PorterStemmer() if language == "en" else module.Cistem(case_insensitive=True)).stem
    return lru_cache(maxsize=200_000)(lambda word: (stem(word) or word) if len(word) > 3 else word)


def _import_alone(name: str) -> ModuleType:
    """Import a stemmer without running NLTK's `__init__`, which loads SciPy and takes longer than most scoring.

    Nothing stays in `sys.modules`, so a later `import nltk` is a whole one.
    """
    if "nltk" not in sys.modules:
        try:
            for package in ("nltk", "nltk.stem"):
                if spec := importlib.util.find_spec(package):
                    sys.modules[package] = importlib.util.module_from_spec(spec)
            return importlib.import_module(name)
        except (ImportError, AttributeError):
            pass  # this release's stemmer needs the rest of NLTK
        finally:
            for loaded in [key for key in sys.modules if key.partition(".")[0] == "nltk"]:
                del sys.modules[loaded]
    return importlib.import_module(name)
