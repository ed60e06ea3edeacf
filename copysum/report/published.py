"""The figures that the thesis (Fecht 2019), the paper (Fecht, Blank and Zorn 2019) and a corpus's authors print."""

import re
from dataclasses import dataclass
from functools import cache
from math import isclose
from pathlib import Path

import yaml

from copysum.evaluation.evalset import Evalset
from copysum.settings import differing, flatten
from copysum.storage.files import Record

REFERENCES = "references"
_ALLENNLP = "_allennlp"  # ends the name of a recipe or an embedding that follows AllenNLP 0.8's defaults

_THESIS_MEASURES = ("rouge1", "rouge2", "rougeLsum", "length", "copy_rate", "repetition_rate")
_THESIS: dict[str, tuple[float | None, ...]] = {
    "thesis_large/large-bilstm-plain": (35.89, 15.90, 33.10, 54.02, 92.12, 0.10),
    "thesis/base-bilstm-plain": (26.91, 9.93, 23.72, 22.43, 92.80, 0.00),
    "thesis/small-bilstm-plain": (26.20, 9.90, 23.90, 41.53, 87.66, 0.36),
    "thesis/mini-bilstm-plain": (14.93, 2.12, 13.77, 20.80, 31.89, 0.25),
    "thesis/base-attention-plain": (27.76, 10.34, 24.50, 29.21, 99.56, 0.00),
    "thesis/small-attention-plain": (32.85, 12.83, 29.76, 58.30, 91.92, 0.11),
    "thesis/mini-attention-plain": (2.14, 0.04, 2.04, 10.91, 19.49, 0.21),
    "thesis/base-bilstm-glove": (31.93, 12.49, 28.69, 50.17, 94.96, 0.13),
    "thesis/small-bilstm-glove": (27.49, 10.56, 25.26, 43.81, 84.31, 0.33),
    "thesis/mini-bilstm-glove": (17.28, 6.58, 16.13, 15.45, 81.00, 0.03),  # Table 6.8; 6.10 has 15.37 and 80.85
    "thesis/base-bilstm-elmo": (32.16, 13.30, 29.26, 44.75, 90.95, 0.13),
    "thesis/small-bilstm-elmo": (27.53, 10.51, 25.49, 38.83, 78.29, 0.29),
    "thesis/mini-bilstm-elmo": (23.29, 9.12, 21.94, 52.25, 83.48, 0.36),
    "thesis/base-bilstm-elmo_tuned": (28.43, 12.51, 26.24, 26.94, 88.20, 0.06),
    "thesis/small-bilstm-elmo_tuned": (28.14, 10.85, 26.10, 39.96, 76.52, 0.30),
    "thesis/base-bilstm-gpt": (31.33, 12.56, 27.94, 40.71, 96.69, 0.06),
    "thesis/small-bilstm-gpt": (30.01, 11.93, 27.82, 43.09, 81.73, 0.24),
    "thesis/mini-bilstm-gpt": (19.34, 7.90, 18.24, 15.84, 73.44, 0.03),
    "thesis/base-bilstm-bert": (32.17, 14.02, 29.75, 35.23, 88.07, 0.08),
    "lead3": (40.34, 17.70, 36.57),
    "gpt2": (21.58, 4.03, 19.47),
    "gpt2_tldr": (29.34, 8.27, 26.58),
}
_PAPER_MEASURES = ("rouge1", "rouge2", "rougeLsum", "length", "copy_rate_1", "oov_rate", "repetition_rate")
_PAPER: dict[str, tuple[float | None, ...]] = {
    "paper/large-attention-glove_mbert": (38.48, 23.39, 35.67, 25.86, 78.91, 3.58, 0.12),
    "paper/large-attention-glove_de": (29.16, 14.33, 36.44, 18.79, 74.11, 12.73, 0.04),
    "paper/large-attention-plain": (27.39, 12.96, 24.66, 22.33, 73.53, 11.02, 0.06),
    "textrank": (20.79, 5.30, 14.60, 40.19, 100, 0, 0),
    "lead3": (20.66, 5.40, 15.22, 52.47, 100, 0, 0),
    REFERENCES: (None, None, None, 35.79, 72.52, 0, 0),
}
# By corpus, with the size of its test split.
_SOURCES = {"cnndm": (11_490, _THESIS_MEASURES, _THESIS), "swisstext": (10_000, _PAPER_MEASURES, _PAPER)}
# Systems that are none of ours, by corpus, with the size of its test split.
_OTHERS = {
    "ectsum": (
        495,
        "Mukherjee et al. (2022) print these ROUGE-1 / ROUGE-2 for the whole test split: BertSumExt 30.7 / 11.8, "
        "MatchSum 31.4 / 12.6, BART 32.7 / 15.3, their ECT-BPS 39.4 / 25.6 (46.7 ROUGE-1 when it is given the "
        "reference's length) and LED 45.0 / 27.1.",
    )
}
# Where a file comes from, what changes no summary, and a key that stored params of 0.2 and before lack.
_HARMLESS = re.compile(r"\b(download|elmo|revision|seed|rouge_sample|decode\.batch_size|keep_overlap)\b")
_DEFAULTS = {"train.clip_value": 5, "train.clip_norm": 2}  # on where a recipe leaves them out
_CAVEATS = {
    "thesis/base-bilstm-bert": "leaves out the 86% of summaries that came out blank",
    "paper/large-attention-glove_de": "has a ROUGE-L above its ROUGE-1, which cannot be",
}


@dataclass(frozen=True)
class Published:
    values: dict[str, float]
    corpus: str
    same_data: bool
    caveat: str | None


def published(name: str, recipe: str | None, evalset: Evalset, params: Record | None = None) -> Published | None:
    """What was printed for a trained variant such as `mini-bilstm-gpt`, or, with no recipe, for a baseline.

    Only the test split of the published corpus has such figures. Without `params`, the names are taken on trust.
    """
    size, measures, figures = _SOURCES.get(evalset.corpus, (0, (), {}))
    key = f"{recipe.removesuffix(_ALLENNLP)}/{name.removesuffix(_ALLENNLP)}" if recipe else name
    if key not in figures or evalset.split != "test":
        return None
    # `local.corpus` can put any file under a corpus's name. Copies of the real one differ by a few articles.
    if params and not (isclose(evalset.of, size, rel_tol=0.02) and _as_published(name, recipe, params)):
        return None
    values = {measure: value for measure, value in zip(measures, figures[key], strict=False) if value is not None}
    return Published(values, evalset.corpus, evalset.articles == evalset.of, _CAVEATS.get(key))


def published_for_others(evalset: Evalset) -> list[str]:
    """A note on what other systems score on this split, if that is known."""
    size, figures = _OTHERS.get(evalset.corpus, (0, ""))
    return [figures] if evalset.split == "test" and evalset.of == size else []


def _as_published(name: str, recipe: str | None, params: Record) -> bool:
    entries = {} if name == REFERENCES else {"methods": name}
    if recipe:
        dataset, _, embedding = name.split("-")
        entries = {"recipes": recipe, "datasets": dataset, "embeddings": embedding}
        if dataset != "large" and params["pick"] != "head":
            return False
    if any(entry not in _settings()[part] for part, entry in entries.items()):
        return False  # an entry of the user's that ends as ours do
    pairs = ((_settings()[part][entry], params[part].get(entry, {})) for part, entry in entries.items())
    return all(_HARMLESS.search(key) for pair in pairs for key in differing(map(_switched_on, pair)))


def _switched_on(entry: Record) -> Record:
    return {key: value for key, value in (_DEFAULTS | flatten(entry)).items() if value}


@cache
def _settings() -> Record:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
