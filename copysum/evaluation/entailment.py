"""Whether a summary follows from its document, as a model judges each of its sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from copysum.evaluation.interface import Text, as_words
from copysum.evaluation.judges import ChatJudge, NliJudge, open_judge
from copysum.evaluation.measures import DEFAULT_NLI, conversation_judge, split_revision
from copysum.evaluation.premises import Conversation, Prose, Question, read
from copysum.hub.lookup import resolve_revision
from copysum.settings import Language, parse
from copysum.systems.llm.settings import Llm
from copysum.text.offsets import raw_sentences

METHOD = "v2"  # in the signature: it changes whenever the same model would give other scores
DOUBTFUL_BELOW = {Prose: 50, Conversation: 50}


@dataclass(frozen=True)
class Verdict:
    """One sentence of a summary, and the passage that best supports it. Both are as they were written."""

    sentence: str
    score: float  # from 0 to 100
    passage: str
    doubtful: bool


class Entailment:
    def __init__(self, model: str | Mapping[str, Any] = DEFAULT_NLI) -> None:
        """`model` is a folder, a name on the hub that may end in `@REVISION`, or an entry of the kind `llm`."""
        judge: NliJudge | ChatJudge
        if isinstance(model, str):
            name, wanted = split_revision(model)
            revision = resolve_revision(name, wanted)
            judge = open_judge(name, revision)
        else:
            settings = parse(Llm, model, "evaluate.entailment").pinned()
            name, revision, judge = settings.model, settings.revision or "endpoint", ChatJudge(settings)
        self.name = f"{name}@{revision[:8]},{METHOD}"
        other = conversation_judge(name)
        self.judges = {Prose: judge, Conversation: NliJudge(*other) if other else judge}

    def __call__(self, texts: Sequence[tuple[Text, Text]]) -> list[dict[str, float]]:
        """For each summary and its document the score, and 100 if a sentence is doubtful. A blank one scores 0."""
        sources = [read(document) for _, document in texts]
        values = []
        for source, judged in zip(sources, self.judge([summary for summary, _ in texts], sources), strict=True):
            scores = [score for _, score in judged] or [0]
            doubtful = min(scores) < DOUBTFUL_BELOW[type(source)]
            values.append({"score": summary_score(scores, source), "doubtful": 100.0 * doubtful})
        return values

    def check(self, summary: str, document: str, language: Language) -> list[Verdict]:
        """A verdict on each sentence of the summary that has words. Either text may be raw or tokenized."""
        source = read(Text(document, language, as_words(document, language, is_summary=False), document))
        (judged,) = self.judge([Text(summary, language, as_words(summary, language))], [source])
        if not judged:
            return []
        passages, cut = source.written(), DOUBTFUL_BELOW[type(source)]
        sentences = raw_sentences("\n".join(question.sentence for question, _ in judged), summary)
        return [
            Verdict(sentence, score, " ".join(passages[number] for number in question.evidence), score < cut)
            for sentence, (question, score) in zip(sentences, judged, strict=True)
        ]

    def judge(
        self, summaries: Sequence[Text], sources: Sequence[Prose | Conversation]
    ) -> list[list[tuple[Question, float]]]:
        """The sentences of each summary, with their scores from 0 to 100. Nothing follows from a blank document."""
        asked = [list(source.questions(summary)) for summary, source in zip(summaries, sources, strict=True)]
        scores: dict[tuple[str, str], float] = {}
        for kind, judge in self.judges.items():
            own = (one for source, some in zip(sources, asked, strict=True) if type(source) is kind for one in some)
            pairs = list(dict.fromkeys((one.premise, one.claim) for one in own if one.premise))
            scores.update(zip(pairs, judge(pairs), strict=True))
        return [[(one, 100.0 * scores.get((one.premise, one.claim), one.quoted)) for one in some] for some in asked]


def summary_score(scores: Sequence[float], source: Prose | Conversation) -> float:
    """The mean over the sentences. For a conversation it is geometric, so one false sentence counts for more."""
    if isinstance(source, Prose):
        return fmean(scores)
    return math.prod(score ** (1 / len(scores)) for score in scores)
