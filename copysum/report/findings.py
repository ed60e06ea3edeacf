"""What the tests show, in a few plain sentences."""

from collections.abc import Iterator

from copysum.evaluation.measures import MEASURES
from copysum.evaluation.uncertainty import Difference
from copysum.report.analysis import Comparison, Section, verdict

_SPELLED_OUT = 3  # more comparisons than this are counted, not told one by one
_MANY_BLANKS = 5  # percent


def p_text(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def findings(section: Section) -> list[str]:
    if not section.variants:
        return ["There are no runs: the matrix and the list of baselines are empty."]
    parts = (_pretraining, _length, _size, _lead, _experiments, _blanks, _seeds)
    return [sentence for part in parts for sentence in part(section)]


def _pretraining(section: Section) -> Iterator[str]:
    gains = section.against("plain")
    if not gains:
        yield "No pretrained system was run beside its control, so nothing here tells whether pretraining helps."
        return
    if any(verdict(gain.result) for gain in gains):
        yield f"Against {section.controls}, pretraining gives {_tally(gains)}."
    else:
        yield "The tests show no difference between pretrained systems and their controls."
    if len(gains) <= _SPELLED_OUT:
        yield from (f"{gain.variant.title} {_told(gain, gain.other.about.series, section)}." for gain in gains)
        return
    for name in dict.fromkeys(gain.variant.about.series for gain in gains):
        own = [gain for gain in gains if gain.variant.about.series == name]
        low, high = (pick(gain.result.difference for gain in own) for pick in (min, max))
        span = f"{low:+.2f} to {high:+.2f}" if len(own) > 1 else f"{low:+.2f}"
        yield f"With {name}, {MEASURES[section.measure].title} changes by {span}: {_tally(own)}."


def _length(section: Section) -> Iterator[str]:
    wins = [gain for gain in section.against("plain") if verdict(gain.result) > 0]
    if confounded := [gain for gain in wins if gain.by_length >= gain.result.difference / 2]:
        yield (
            f"Length may explain the gain of {_listed([gain.variant.title for gain in confounded])}: "
            "the article's opening at the same lengths gains at least half as much."
        )
    elif wins:
        yield "Length explains little of the gain: the article's opening at the same lengths gains under half as much."


def _size(section: Section) -> Iterator[str]:
    for trend in section.trends:
        amount = {1: "more", 0: "neither clearly more nor less", -1: "less"}[verdict(trend.result)]
        told = f"Pretraining gains {amount} with {trend.smallest:,} training pairs than with {trend.largest:,}"
        yield f"{trend.prefix}{told} ({_figures(trend.result, section)})."


def _lead(section: Section) -> Iterator[str]:
    if against := section.against("lead"):
        best = max(against, key=lambda comparison: comparison.result.difference)
        told = _told(best, best.other.title, section)
        if len(against) == 1:
            yield f"{best.variant.title} {told}."
        else:
            yield f"Against {best.other.title}, the models give {_tally(against)}."
            yield f"The best, {best.variant.title}, {told}."


def _experiments(section: Section) -> Iterator[str]:
    against = section.against("experiment")
    for labels in dict.fromkeys((pair.variant.experiment.label, pair.other.experiment.label) for pair in against):
        own = [pair for pair in against if (pair.variant.experiment.label, pair.other.experiment.label) == labels]
        if len(own) == 1:
            yield f"{own[0].variant.title} {_told(own[0], own[0].other.title, section)}."
        else:
            yield f"Against {labels[1]}, {labels[0]} gives {_tally(own)}."


def _blanks(section: Section) -> Iterator[str]:
    if blank := [variant.title for variant in section.variants if variant.score("blank_rate") >= _MANY_BLANKS]:
        yield f"At least {_MANY_BLANKS}% of the summaries of {_listed(blank)} are blank, and score 0."


def _seeds(section: Section) -> Iterator[str]:
    if doubtful := [pair for pair in section.comparisons if pair.seeds_overlap and verdict(pair.result)]:
        names = _listed([f"{pair.variant.title} against {pair.other.title}" for pair in doubtful])
        yield f"Some seeds point the other way for {names}, so that may be luck in training."
    if section.comparisons and any(len(variant.runs) == 1 for variant in section.of_kind("trained")):
        yield "With one seed, a test covers the choice of articles, not luck in training."


def _tally(comparisons: list[Comparison]) -> str:
    verdicts = [verdict(comparison.result) for comparison in comparisons]
    outcomes = {1: "a higher score", -1: "a lower score", 0: "no clear difference"}
    first, *others = (f"{words} in {verdicts.count(sign)}" for sign, words in outcomes.items() if sign in verdicts)
    if not others:
        count = {1: "the one comparison", 2: "both comparisons"}.get(len(verdicts), f"all {len(verdicts)} comparisons")
        return f"{outcomes[verdicts[0]]} in {count}"
    return _listed([f"{first} of {len(verdicts)} comparisons", *others])


def _told(comparison: Comparison, other: str, section: Section) -> str:
    verb = {1: "beats", 0: "shows no clear difference from", -1: "falls below"}[verdict(comparison.result)]
    return f"{verb} {other} ({_figures(comparison.result, section)})"


def _figures(result: Difference, section: Section) -> str:
    low, high = result.interval
    p, measure = p_text(result.p_value), MEASURES[section.measure].title
    return f"{result.difference:+.2f} {measure}, interval {low:+.2f} to {high:+.2f}, p {p if '<' in p else '= ' + p}"


def _listed(names: list[str]) -> str:
    if len(names) > _SPELLED_OUT + 1:
        names = [*names[:_SPELLED_OUT], f"{len(names) - _SPELLED_OUT} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
