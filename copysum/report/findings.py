"""What the tests show, in plain sentences: the answer, and the lesser findings behind it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from copysum.evaluation.measures import MEASURES
from copysum.evaluation.uncertainty import Difference
from copysum.report.analysis import Section
from copysum.report.caveats import faults
from copysum.report.comparisons import Comparison, verdict
from copysum.report.phrases import form_of, listed, p_text, span, title_of
from copysum.report.variants import FROM_SCRATCH, Variant
from copysum.settings import differing

_LEADS = {
    "better": "Pretraining helps",
    "better by length": "Pretraining gains mostly by length",
    "unclear": "Pretraining gives no clear gain",
    "worse": "Training from scratch does better",
    "worse by length": "Pretraining gives no gain",
}
_WITH_PRETRAINING = "With pretraining in the same model"
_MOST = 6  # sentences on one question


def headline(section: Section) -> str:
    """The answer, in two or three sentences."""
    if not section.variants:
        return "There are no runs: the matrix and the list of baselines are empty."
    if not (best := section.best):
        return f"On {section.corpus}, no system can be called the best, as each is broken or unranked."
    if not best.score(section.measure):
        return f"On {section.corpus}, no ranked system scores above 0 in {title_of(section.measure)}."
    if section.contests:
        same = all(row is best for row, _ in section.contests)
        opening = "It is the best system" if same else f"The best system is {best.title}"
        return " ".join([*_contests(section), _about_best(section, best, opening)])
    only = "only ranked" if section.variants[1:] else "only"
    opening = f"On {section.corpus}, the {'best' if section.ranking[1:] else only} system is {best.title}"
    sentences = [_about_best(section, best, opening)]
    if (second := section.best_where(lambda row: row is not best)) and second is not _yardstick(section, best)[0]:
        sentences.append(f"It {_told(section.between(best, second), f'the next best, {second.title},')}.")
    return " ".join([*sentences, _why_no_contest(section)])


def _contests(section: Section) -> Iterator[str]:
    first, *others = (section.between(*pair) for pair in section.contests)
    row, rival = first.variant, first.other
    pairs = "as many" if row.train_pairs == rival.train_pairs else f"{rival.train_pairs:,}"
    told = _told(first, f"the best system trained from scratch on {pairs}, {rival.title},", spelled_out=True)
    yield f"{_LEADS[first.outcome]} on {section.corpus}: after {row.train_pairs:,} training pairs, {row.title} {told}."
    for pair in others:
        pairs = f"{pair.other.train_pairs:,} pairs"
        if pair.variant is row:
            also = " also" if pair.outcome == first.outcome == "better" else ""
            yield f"It{also} {_told(pair, f'the best trained from scratch on {pairs}, {pair.other.title},')}."
        else:
            yield f"After {pairs}, {pair.variant.title} {_told(pair, f'the best from scratch, {pair.other.title},')}."


def _about_best(section: Section, best: Variant, opening: str) -> str:
    measure = section.measure
    told = f"{opening}, with a {title_of(measure)} of {best.score(measure):.2f}"
    if found := faults(best, section):
        told += f", though it {listed('is often blank' if fault == 'blank' else fault for fault in found)}"
    other, what = _yardstick(section, best)
    if other:
        spelled_out = not section.contests
        told += f", and it {_told(section.between(best, other), f'{what}, {other.title},', spelled_out=spelled_out)}"
    return f"{told}."


def _yardstick(section: Section, best: Variant) -> tuple[Variant | None, str]:
    """The best baseline, or where that wins, the best model."""
    if best is not section.best_baseline:
        return section.best_baseline, "the best baseline"
    return section.best_where(lambda row: row.about.role != "baseline"), "the best model"


def _why_no_contest(section: Section) -> str:
    if not any(row.pretrained for row in section.ranking):
        lacking = [row for row in section.variants if row.pretrained]
        cause = "no ranked system is pretrained" if lacking else "no pretrained model was trained"
    elif any(row.rung == FROM_SCRATCH and row.fault for row in section.variants):
        cause = "no sound system was trained from scratch on as many pairs"
    else:
        cause = "no system was trained from scratch on as many pairs"
    return f"Whether pretraining helps is open, as {cause}."


def ties(section: Section) -> str:
    """A sentence on the systems that may be as good as the best. Empty if there are none."""
    outcomes = {pair.variant: pair.outcome for pair in section.against("best")}
    close = [row.title for row in section.ranking[1:] if outcomes[row] == "unclear"]
    return f"The test cannot tell {listed(close)} from {section.ranking[0].title}." if close else ""


def on_loss(section: Section) -> str:
    """A sentence on what pretraining does to the held-out loss. Empty if no loss compares with its control's."""
    pairs = [pair for pair in section.against("plain") if "loss" in pair.results]
    return _summed_up(_WITH_PRETRAINING, pairs, "loss") if pairs else ""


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


def findings(section: Section) -> list[str]:
    """All that the headline leaves out."""
    controlled = section.against("plain")
    questions = [
        [ties(section), on_loss(section)],
        _grouped(controlled, lambda pair: f"With {pair.variant.about.series} in place of its control"),
        _faithfulness(section),
        _uncontrolled(section),
        _grouped(section.against("rival"), _rung_step),
        _trends(section),
        _grouped(section.against("lead"), lambda pair: f"From {pair.other.title} to the models"),
        _grouped(section.against("factor"), _factor_step),
        _grouped(section.against("experiment"), _experiment_step),
    ]
    return [sentence for sentences in questions for sentence in _few(sentences)]


def _rung_step(pair: Comparison) -> str:
    return f'From the best system without pretraining to the rung "{pair.variant.rung}"'


def _factor_step(pair: Comparison) -> str:
    (key,) = differing([pair.variant.factors, pair.other.factors])
    return f"From {key} {pair.other.factors.get(key)} to {pair.variant.factors.get(key)}"


def _experiment_step(pair: Comparison) -> str:
    return f"From {pair.other.runs[0].label} to {pair.variant.runs[0].label}"


def _grouped(pairs: Iterable[Comparison], step: Callable[[Comparison], str]) -> Iterator[str]:
    """A sentence for each step that the pairs take. A step that only one takes is told in full."""
    groups = defaultdict(list)
    for pair in pairs:
        groups[step(pair)].append(pair)
    for opening, (first, *others) in groups.items():
        if others:
            yield _summed_up(opening, [first, *others], first.measure)
        else:
            yield f"{first.variant.title} {_told(first, first.other.title)}."


def _faithfulness(section: Section) -> Iterator[str]:
    for name in (name for name in section.tested if not MEASURES[name].needs_reference):
        if pairs := [pair for pair in section.against("plain") if name in pair.results]:
            yield _summed_up(_WITH_PRETRAINING, pairs, name)


def _uncontrolled(section: Section) -> Iterator[str]:
    tested = {pair.variant for pair in section.against("plain")}
    lacking = defaultdict(list)
    for row in (row for row in section.ranking if row.about.control and row not in tested):
        lacking[listed(f"{key} set to {value}" for key, value in row.about.control.items())].append(row.title)
    for change, names in lacking.items():
        yield f"There is no control for {listed(names)}: that takes a run with {change}, and all else the same."


def _trends(section: Section) -> Iterator[str]:
    for trend in section.trends:
        amount = {1: "more", 0: "neither clearly more nor less", -1: "less"}[verdict(trend.result)]
        sizes = f"with {trend.smallest:,} training pairs than with {trend.largest:,}"
        change = f"{trend.result.difference:+z.2f} {title_of(section.measure)}"
        yield f"{trend.subject} gains {amount} {sizes} ({change}, {_evidence(trend.result)})."


def _few(sentences: Iterable[str]) -> list[str]:
    told = list(filter(None, sentences))
    return told if len(told) <= _MOST + 1 else [*told[:_MOST], f"The tables hold {len(told) - _MOST} more of these."]


def _summed_up(opening: str, pairs: list[Comparison], measure: str) -> str:
    """The range of the pairs' differences in a measure, and a count of what the tests say."""
    outcomes = []
    for pair in pairs:
        word = {1: "higher", 0: "not clearly different", -1: "lower"}[verdict(pair.results[measure])]
        outcomes.append(f"{word} mostly by length" if pair.mostly_length(measure) else word)
    counts = [f"{word} in {outcomes.count(word)}" for word in sorted(set(outcomes))]
    counts[0] += f" of {len(pairs)} test{'s' * (len(pairs) > 1)}"
    change = span((pair.results[measure].difference for pair in pairs), form_of(measure, "+"))
    return f"{opening}, {title_of(measure)} changes by {change}: it is {listed(counts)}."


def _told(pair: Comparison, other: str, spelled_out: bool = False) -> str:
    """What a test shows, to follow its first system's name. `other` names the second, and may end in a comma."""
    result, name = pair.result, title_of(pair.measure)
    if not verdict(result):
        figures = f"{result.difference:+z.2f} {name}, {_evidence(result, spelled_out)}"
        return f"shows no clear difference from {other.removesuffix(',')} ({figures})"
    size = result if result.difference > 0 else pair.reversed().result
    amount = f"by {size.difference:.2f} {name} ({_evidence(size, spelled_out)})"
    if not pair.mostly_length(pair.measure):
        return f"{'beats' if result.difference > 0 else 'falls below'} {other} {amount}"
    fair = pair.fair()
    share = "all" if fair.share >= 0.995 else f"{fair.share:.0%}"
    equal = f"{fair.result.difference:+z.2f} ({span(fair.result.interval, '{:+z.2f}')})"
    return (
        f"scores {'above' if result.difference > 0 else 'below'} {other} {amount}, but {share} of that is length: "
        f"at equal length the {'gain' if result.difference > 0 else 'difference'} is {equal}"
    )


def _evidence(result: Difference, spelled_out: bool = False) -> str:
    p = p_text(result.p_value)
    interval, p = span(result.interval, "{:z.2f}"), f"p {p}" if "<" in p else f"p = {p}"
    return f"95% interval {interval}, corrected {p}" if spelled_out else f"{interval}, {p}"
