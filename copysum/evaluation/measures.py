"""The table of measures, and the small ones that count words. See `Measure` for what a line of the table says."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from copysum.evaluation.interface import Measure, Text
from copysum.evaluation.rouge import Overlap, Sentences, rouge_1, rouge_2, rouge_l, rouge_lsum
from copysum.evaluation.support import SPLICED_BELOW, stutters
from copysum.settings import Language
from copysum.text.markup import UNKNOWN

ORDERS = (1, 2, 3, 4)
LEAD_SENTENCES = 3
DEFAULT_NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
# On conversations this model follows people better than the default one, and takes its place.
CONVERSATION_NLI = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0", "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2"


def conversation_judge(model: str) -> tuple[str, str] | None:
    """The name and revision of the judge that takes the place of `model` on conversations, if one does."""
    return CONVERSATION_NLI if model == DEFAULT_NLI else None


def ngrams(words: Sequence[str], n: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(n)), strict=False)


def copied_share(summary: Sequence[str], document: Sequence[str], n: int) -> float:
    """Percent of the summary's distinct n-grams that stand in the document. NaN if it has none."""
    distinct = set(ngrams(summary, n))
    copied = sum(UNKNOWN not in gram for gram in distinct.intersection(ngrams(document, n)))
    return 100 * copied / len(distinct) if distinct else math.nan


def copy_rate(summary: Sequence[str], document: Sequence[str]) -> float:
    """The thesis's rate, over n = 1..4 as far as the summary reaches. NaN for a blank."""
    return fmean([copied_share(summary, document, n) for n in ORDERS if n <= len(summary)] or [math.nan])


def repetition_rate(summary: Sequence[str]) -> float:
    """RR-4: the geometric mean over n = 1..4 of the share of distinct n-grams that occur more than once."""
    product = 1.0
    for n in reversed(ORDERS):
        counts = Counter(ngrams(summary, n))
        if len(counts) == counts.total():
            return 0.0
        product *= sum(count > 1 for count in counts.values()) / len(counts)
    return product ** (1 / len(ORDERS))


def lead_overlap(summary: Sequence[str], sentences: Sequence[Sequence[str]]) -> float:
    """Percent of the summary's distinct word pairs that stand in the article's first three sentences."""
    lead = [word for sentence in sentences[:LEAD_SENTENCES] for word in sentence]
    return copied_share(summary, lead, min(2, len(summary)))


def supports(summary: Text, document: Text) -> list[float]:
    """The support of each sentence that has words."""
    return [document.sources.support(words)[0] for words in summary.stems if words]


def _rouge(title: str, about: str, overlap: Callable[[Sentences, Sentences], Overlap]) -> Measure:
    def of(summary: Text, reference: Text) -> dict[str, float]:
        precision, recall, fmeasure = overlap(summary.lines, reference.lines)
        return {"score": 100 * fmeasure, "precision": 100 * precision, "recall": 100 * recall}

    return Measure(title, about, of, needs_reference=True, tested=True, decimals=2)


MEASURES = {
    "rouge1": _rouge("ROUGE-1", "F1 of the words shared with the reference.", rouge_1),
    "rouge2": _rouge("ROUGE-2", "F1 of the word pairs shared with the reference.", rouge_2),
    "rougeL": _rouge("ROUGE-L", "F1 of the longest subsequence shared with the reference.", rouge_l),
    "rougeLsum": _rouge("ROUGE-Lsum", "ROUGE-L, taken sentence by sentence.", rouge_lsum),
    "bertscore": Measure(
        "BERTScore",
        "F1 of how alike the word pieces of the summary and the reference are to a pretrained model.",
        "copysum.evaluation.bertscore:BertScore",
        needs_reference=True,
        model="google-bert/bert-base-multilingual-cased",
        by_language={
            "en": "FacebookAI/roberta-large",
            "zh": "google-bert/bert-base-chinese",
            "tr": "dbmdz/bert-base-turkish-cased",
        },
        signature="bertscore:{model},no-idf,not-rescaled",
        control=False,
        best_parts=True,
        tested=True,
        decimals=2,
    ),
    "support": Measure(
        "support",
        "Percent of a sentence's word pairs that stand in one sentence of the article.",
        lambda summary, document: fmean(supports(summary, document) or [0]),
        of_copies=True,
        needs_document=True,
        tested=True,
    ),
    "entailment": Measure(
        "entailment",
        "An NLI model's probability, in percent, that a sentence follows from the article.",
        "copysum.evaluation.entailment:Entailment",
        needs_document=True,
        model=DEFAULT_NLI,
        signature="nli:{model}",
        control=False,
        tested=True,
    ),
    "length": Measure("length", "Words in a summary.", lambda summary, _: len(summary.words)),
    "copy_rate": Measure(
        "copy",
        "Percent of the 1- to 4-grams that stand in the article.",
        lambda summary, document: copy_rate(summary.words, document.words),
        needs_document=True,
    ),
    "copy_rate_1": Measure(
        "copy-1",
        "Percent of the words that stand in the article.",
        lambda summary, document: copied_share(summary.words, document.words, 1),
        needs_document=True,
    ),
    "lead_overlap": Measure(
        "lead",
        "Percent of the word pairs that stand in the article's first three sentences.",
        lambda summary, document: lead_overlap(summary.words, document.sentences),
        needs_document=True,
        in_metrics=False,
    ),
    "splice_rate": Measure(
        "spliced",
        f"Percent of summaries with a sentence whose support is below {SPLICED_BELOW}.",
        lambda summary, document: 100 * any(support < SPLICED_BELOW for support in supports(summary, document)),
        of_copies=True,
        needs_document=True,
    ),
    "stutter_rate": Measure(
        "stutter",
        "Percent of summaries that repeat a word within three words.",
        lambda summary, _: 100 * any(map(stutters, summary.stems)),
    ),
    "repetition_rate": Measure(
        "RR-4",
        "Share of the 1- to 4-grams that occur more than once.",
        lambda summary, _: repetition_rate(summary.words),
        decimals=2,
        stored_decimals=3,
    ),
    "oov_rate": Measure(
        "OOV",
        "Percent of all words that are UNK.",
        lambda summary, _: 100 * summary.words.count(UNKNOWN) / max(len(summary.words), 1),
        corpus=lambda articles: float(articles["oov_rate"] @ articles["length"] / max(articles["length"].sum(), 1)),
        control=False,
    ),
    "blank_rate": Measure(
        "blank",
        "Percent of summaries without a word.",
        lambda summary, _: 100 * (not summary.words),
        control=False,
    ),
}


def asked_models(asked: Mapping[str, Any], language: Language) -> dict[str, str]:
    """By measure, the models that a section such as `evaluate` runs on this machine."""
    models = {}
    for name, measure in MEASURES.items():
        given = asked.get(name) if measure.model else None
        if isinstance(given, Mapping):  # an entry of the kind llm
            given = not given.get("endpoint") and "@".join(filter(None, [given["model"], given.get("revision")]))
        if given:
            models[name] = measure.default_model(language) if given is True else given
    return models


def split_revision(model: str) -> tuple[str, str | None]:
    """A measure's model is a folder, or a name on the hub that may end in `@REVISION`."""
    name, _, revision = (model, "", "") if Path(model).is_dir() else model.partition("@")
    return name, revision or None
