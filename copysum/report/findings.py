"""What the tests show, in a few plain sentences."""

from collections.abc import Iterable, Iterator
from typing import get_args

from copysum.evaluation.measures import MEASURES
from copysum.evaluation.uncertainty import Difference
from copysum.report.analysis import Comparison, Section, Trend, differences, verdict
from copysum.report.caveats import caveats, faults
from copysum.report.experiments import FAITHFULNESS
from copysum.report.phrases import listed, span
from copysum.systems.system import Rung

RIVAL = "the best system without pretraining"
_SPELLED_OUT = 3  # more comparisons than this are counted, not told one by one
_MOST = 6  # sentences on one question


def p_text(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def findings(section: Section) -> list[str]:
    if not section.variants:
        return ["There are no runs: the matrix and the list of baselines are empty."]
    return [*filter(None, [headline(section)]), *answers(section), *caveats(section)]


def answers(section: Section) -> list[str]:
    questions = [_close, _pretraining, _uncontrolled, _length, _size, _others, _rivals, _rival_sizes]
    questions += [_lead, _factors, _experiments, _seeds]
    return [sentence for question in questions for sentence in _few(question(section))]


def about_corpus(section: Section) -> str:
    """What the references are like."""
    found = section.references
    if "copy_rate_1" not in found:
        return ""
    length, copied = found["length"], found["copy_rate_1"]
    told = f"A reference has {length:.0f} words on average, and {copied:.0f}% of them stand in its article."
    if found.get("count", 1) > 1:
        told += f" An article has {found['count']:.1f} references on average, and a summary scores by the closest."
    return told


def headline(section: Section, cost: str = "") -> str:
    """One sentence on `section.ranking[0]`: its score, interval, faithfulness and faults. Empty if none is ranked.

    `cost` completes "at a cost of", as in "12 minutes of training".
    """
    if not section.ranking:
        return ""
    best, measure = section.ranking[0], section.measure
    if not best.score(measure):
        which = "system" if len(section.ranking) == len(section.variants) else "ranked system"
        return f"On {section.corpus}, no {which} scores above 0 in {MEASURES[measure].title}."
    low, high = section.intervals[best, measure]
    interval = f" (95% interval {low:.2f} to {high:.2f})" if section.evalset.articles > 1 else ""
    scores = [f"a {MEASURES[measure].title} of {best.score(measure):.2f}{interval}"]
    scores += [
        f"{MEASURES[name].title} of {best.score(name):.1f} out of 100" for name in FAITHFULNESS if best.has(name)
    ]
    rank = "best" if len(section.ranking) > 1 else "only ranked" if len(section.variants) > 1 else "only"
    told = f"On {section.corpus}, the {rank} system is {best.title}, with {listed(scores)}"
    if cost:
        told += f", at a cost of {cost}"
    if found := faults(best, section):
        told += f", but it {listed(['is often blank' if fault == 'blank' else fault for fault in found])}"
    return f"{told}."


def _close(section: Section) -> Iterator[str]:
    if (rows := section.ranking) and section.evalset.articles > 1:
        low = section.intervals[rows[0], section.measure][0]
        if close := [row.title for row in rows[1:] if section.intervals[row, section.measure][1] >= low]:
            theirs = "that" if len(close) == 1 else "those"
            yield f"The interval of {rows[0].title} overlaps {theirs} of {listed(close)}."


def _pretraining(section: Section) -> Iterator[str]:
    gains = section.against("plain")
    if not gains:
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
        change = span([gain.result.difference for gain in own], "{:+.2f}")
        yield f"With {name}, {MEASURES[section.measure].title} changes by {change}: {_tally(own)}."


def _uncontrolled(section: Section) -> Iterator[str]:
    tested = {gain.variant for gain in section.against("plain")}
    rows = [row for row in section.ranking if row.kind == "trained" and row.about.control and row not in tested]
    for control in dict.fromkeys(tuple(row.about.control.items()) for row in rows):
        names = listed([row.title for row in rows if tuple(row.about.control.items()) == control])
        change = listed([f"{key} set to {value}" for key, value in control])
        yield f"What pretraining gives {names} is not tested: that takes a run with {change}, and all else the same."


def _length(section: Section) -> Iterator[str]:
    wins = [gain for gain in section.against("plain") if verdict(gain.result) > 0]
    if confounded := [gain for gain in wins if gain.by_length >= gain.result.difference / 2]:
        yield (
            f"Length may explain the gain of {listed([gain.variant.title for gain in confounded])}: "
            "the article's opening at the same lengths gains at least half as much."
        )
    elif wins:
        yield "Length explains little of the gain: the article's opening at the same lengths gains under half as much."


def _size(section: Section) -> Iterator[str]:
    for trend in section.trends:
        yield f"{trend.prefix}Pretraining gains {_by_size(trend, section)}."


def _rivals(section: Section) -> Iterator[str]:
    for rung in get_args(Rung):
        if own := [pair for pair in section.against("rival") if pair.variant.about.rung == rung]:
            change = span([pair.result.difference for pair in own], "{:+.2f}")
            title = MEASURES[section.measure].title
            yield f'Against {RIVAL}, the rung "{rung}" changes {title} by {change}: {_tally(own)}.'


def _rival_sizes(section: Section) -> Iterator[str]:
    for trend in section.rival_trends:
        yield f"Over {RIVAL}, {trend.prefix} gains {_by_size(trend, section)}."


def _by_size(trend: Trend, section: Section) -> str:
    amount = {1: "more", 0: "neither clearly more nor less", -1: "less"}[verdict(trend.result)]
    sizes = f"with {trend.smallest:,} training pairs than with {trend.largest:,}"
    return f"{amount} {sizes} ({_figures(trend.result, section)})"


def _lead(section: Section) -> Iterator[str]:
    if against := section.against("lead"):
        best = max(against, key=lambda comparison: comparison.result.difference)
        told = _told(best, best.other.title, section)
        if len(against) == 1:
            yield f"{best.variant.title} {told}."
        else:
            yield f"Against {best.other.title}, the models give {_tally(against)}."
            yield f"The best model, {best.variant.title}, {told}."


def _others(section: Section) -> Iterator[str]:
    gains = section.against("plain")
    for name in dict.fromkeys(name for gain in gains for name in gain.others):
        tally = _tally([gain for gain in gains if name in gain.others], name)
        yield f"In {MEASURES[name].title}, pretraining gives {tally}."


def _factors(section: Section) -> Iterator[str]:
    steps: dict[tuple[str, str, str], list[Comparison]] = {}
    for pair in section.against("factor"):
        (key,) = differences(pair.variant, pair.other)
        steps.setdefault((key, pair.other.setting(key), pair.variant.setting(key)), []).append(pair)
    for (key, old, new), own in steps.items():
        if len(own) == 1:
            yield f"With another {key}, {own[0].variant.title} {_told(own[0], own[0].other.title, section)}."
        else:
            change = span([pair.result.difference for pair in own], "{:+.2f}")
            yield f"From {key} {old} to {new}, {MEASURES[section.measure].title} changes by {change}: {_tally(own)}."


def _experiments(section: Section) -> Iterator[str]:
    against = section.against("experiment")
    for labels in dict.fromkeys((pair.variant.experiment.label, pair.other.experiment.label) for pair in against):
        own = [pair for pair in against if (pair.variant.experiment.label, pair.other.experiment.label) == labels]
        if len(own) == 1:
            yield f"{own[0].variant.title} {_told(own[0], own[0].other.title, section)}."
        else:
            yield f"Against {labels[1]}, {labels[0]} gives {_tally(own)}."


def _seeds(section: Section) -> Iterator[str]:
    if doubtful := [pair for pair in section.comparisons if pair.seeds_overlap and verdict(pair.result)]:
        names = listed([f"{pair.variant.title} against {pair.other.title}" for pair in doubtful])
        yield f"Some seeds point the other way for {names}, so that may be luck in training."
    if section.comparisons and any(len(variant.runs) == 1 for variant in section.of_kind("trained")):
        yield "With one seed, a test covers the choice of articles, not luck in training."


def _few(sentences: Iterable[str]) -> list[str]:
    told = list(sentences)
    return told if len(told) <= _MOST + 1 else [*told[:_MOST], f"The tables hold {len(told) - _MOST} more of these."]


def _tally(comparisons: list[Comparison], measure: str = "") -> str:
    verdicts = [verdict(pair.others[measure] if measure else pair.result) for pair in comparisons]
    outcomes = {1: "a higher score", -1: "a lower score", 0: "no clear difference"}
    first, *others = (f"{words} in {verdicts.count(sign)}" for sign, words in outcomes.items() if sign in verdicts)
    if not others:
        count = {1: "the one comparison", 2: "both comparisons"}.get(len(verdicts), f"all {len(verdicts)} comparisons")
        return f"{outcomes[verdicts[0]]} in {count}"
    return listed([f"{first} of {len(verdicts)} comparisons", *others])


def _told(comparison: Comparison, other: str, section: Section) -> str:
    verb = {1: "beats", 0: "shows no clear difference from", -1: "falls below"}[verdict(comparison.result)]
    return f"{verb} {other} ({_figures(comparison.result, section)})"


def _figures(result: Difference, section: Section) -> str:
    low, high = result.interval
    p, measure = p_text(result.p_value), MEASURES[section.measure].title
    return f"{result.difference:+.2f} {measure}, interval {low:+.2f} to {high:+.2f}, p {p if '<' in p else '= ' + p}"
