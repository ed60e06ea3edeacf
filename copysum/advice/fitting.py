"""Whether a summarizer suits a language and a machine."""

import math

from copysum.estimate.formulas import Corpus
from copysum.estimate.stages import peak_memory
from copysum.project.params import Params
from copysum.settings import Language

OTHER_GB = 2  # for the system and the user's other programs


def machine_gb(params: Params, corpus: Corpus) -> int:
    """The memory of the smallest machine that these runs fit."""
    return math.ceil(peak_memory(params, corpus) / 1e9) + OTHER_GB


def is_english(language: Language) -> bool:
    return language.replace("_", "-").partition("-")[0] in ("en", "eng")
