"""The report's tables as plain text cells, which each format escapes in its own way."""

from collections import defaultdict
from dataclasses import dataclass
from typing import get_args

import pandas

from copysum.evaluation.measures import MEASURES
from copysum.evaluation.rouge import ROUGE
from copysum.evaluation.uncertainty import Difference
from copysum.report.analysis import Against, Comparison, Section, differences, verdict
from copysum.report.caveats import caveats, faults
from copysum.report.experiments import FAITHFULNESS, ROUGES, Variant
from copysum.report.findings import RIVAL, p_text
from copysum.report.published import REFERENCES, Published
from copysum.report.records import records as records  # release 0.1.0 had it here
from copysum.report.settings import changed_settings

_SOUNDNESS = (*FAITHFULNESS, "splice_rate", "stutter_rate")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    @classmethod
    def of(cls, title: str, rows: list[dict[str, str]], notes: list[str]) -> "Table":
        """From cells by heading, without the columns that no row fills."""
        frame = pandas.DataFrame(rows).fillna("")
        frame = frame.loc[:, frame.ne("").any()]
        return cls(title, list(frame), frame.to_numpy().tolist(), notes)

    def trimmed(self) -> "Table":
        return self.of(self.title, [dict(zip(self.header, row, strict=True)) for row in self.rows], self.notes)


def tables(section: Section) -> list[Table]:
    if not section.variants:
        return []
    tests = [_tests(section, kind) for kind in get_args(Against) if kind != "factor" and section.against(kind)]
    if tests:
        tests[0].notes.append(
            "by length: the difference between the two systems' openings, or what length alone would give."
        )
    found = [_scores(section), _faithfulness(section), _makeup(section), *tests, *_factor_tests(section)]
    others = dict.fromkeys(name for pair in section.comparisons for name in pair.others)
    return [table for table in found if len(table.header) > 1] + [_other_tests(section, name) for name in others]


def _scores(section: Section) -> Table:
    # Papers' ROUGE-L is our ROUGE-Lsum, so the other one stands in results.csv alone.
    others = [name for name in MEASURES if MEASURES[name].tested and name not in (*ROUGE, *FAITHFULNESS)]
    rows = []
    for variant in section.variants:
        row, found = {"system": variant.title}, variant.published
        for name in (*ROUGES, *others):
            row[MEASURES[name].title] = _cell(variant, name)
            if name == section.measure:
                row["95% interval"] = _interval(section, variant, name)
                row["warning"] = ", ".join(faults(variant, section))
            elif name in others:
                row[f"{MEASURES[name].title} interval"] = _interval(section, variant, name)
        row["published"] = " / ".join(f"{found.values[name]:.2f}" for name in ROUGES) + _dagger(found) if found else ""
        rows.append(row)
    notes = []
    if seeds := sorted({len(variant.runs) for variant in section.variants} - {1}):
        notes.append(f"±: standard deviation over {' or '.join(map(str, seeds))} seeds.")
    notes += _dagger_note([variant.published for variant in section.variants])
    for variant in section.variants:
        if variant.published and variant.published.caveat:
            notes.append(f"The published score of {variant.title} {variant.published.caveat}.")
    return Table.of("Scores", rows, [*notes, *caveats(section)])


def _faithfulness(section: Section) -> Table:
    names = [name for name in _SOUNDNESS if any(variant.has(name) for variant in section.variants)]
    rows = [{"system": variant.title} for variant in section.variants] + [{"system": REFERENCES}]
    for name in names:
        title = MEASURES[name].title
        for row, variant in zip(rows, section.variants, strict=False):
            row |= {title: _cell(variant, name), f"{title} interval": _interval(section, variant, name)}
        rows[-1][title] = _beside(section.references.get(name), name, None)
    return Table.of("Faithfulness", rows, _definitions(names))


def _makeup(section: Section) -> Table:
    names = [name for name, measure in MEASURES.items() if not measure.tested and name not in _SOUNDNESS]
    described = [(row.title, row.means(), row.published) for row in section.variants]
    described.append((REFERENCES, section.references, section.published_references))
    extras = {"opening": f"opening_{section.measure}", "loss": "loss"}
    rows = [
        {"system": title}
        | {MEASURES[name].title: _beside(means.get(name), name, found) for name in names}
        | {heading: f"{means[name]:.2f}" if name in means else "" for heading, name in extras.items()}
        for title, means, found in described
    ]
    notes = _definitions([name for name in names if any(name in means for _, means, _ in described)])
    notes.append(
        f"opening: {MEASURES[section.measure].title} of the article's first words, as many as the system wrote."
    )
    if shown := [found for *_, found in described if found and "length" in found.values]:
        notes += ["In brackets: as published.", *_dagger_note(shown)]
    return Table.of("What the summaries are made of", rows, notes)


def _tests(section: Section, against: Against) -> Table:
    pairs = section.against(against)
    rows = [
        {"system": pair.variant.title}
        | (_contrast(pair) if against == "experiment" else {})
        | ({"against": pair.other.title} if against == "rival" else {})
        | _test_cells(section.measure, pair.result)
        | {"by length": f"{pair.by_length:+.2f}", "result": _verdict(pair.result)}
        for pair in pairs
    ]
    notes = [_correction(section.family(against))]
    if any(row.get("differs in", "").endswith(" settings") for row in rows):
        notes.append("Where several settings differ, the test covers them together and says nothing of any one.")
    other = {"plain": section.controls, "rival": RIVAL, "lead": pairs[0].other.title}
    other["experiment"] = "an earlier experiment"
    return Table.of(f"Against {other[against]}", rows, notes)


def _contrast(pair: Comparison) -> dict[str, str]:
    keys = changed_settings(pair.variant.params, pair.other.params)
    return {
        "against": pair.other.experiment.label,
        "differs in": f"{len(keys)} settings" if keys[1:] else "".join(keys),
    }


def _factor_tests(section: Section) -> list[Table]:
    rows = defaultdict(list)
    for pair in section.against("factor"):
        row = {"system": pair.variant.title, "against": pair.other.title} | _test_cells(section.measure, pair.result)
        rows[differences(pair.variant, pair.other)[0]].append(row | {"result": _verdict(pair.result)})
    note = _correction(section.family("factor"))
    return [Table.of(f"Systems that differ only in {key}", rows[key], [note]) for key in rows]


def _other_tests(section: Section, measure: str) -> Table:
    controls = {(pair.variant, pair.other) for pair in section.against("plain")}
    pairs = [pair for kind in get_args(Against) for pair in section.against(kind) if measure in pair.others]
    pairs = [pair for pair in pairs if pair.against != "rival" or (pair.variant, pair.other) not in controls]
    rows = [
        {"system": pair.variant.title, "against": pair.other.title}
        | _test_cells(measure, pair.others[measure])
        | {"result": {"better": "higher", "worse": "lower"}.get(said := _verdict(pair.others[measure]), said)}
        for pair in pairs
    ]
    note = "p: corrected as in the tables above, but apart from them."
    return Table.of(f"The same pairs in {MEASURES[measure].title}", rows, [note])


def _test_cells(measure: str, result: Difference) -> dict[str, str]:
    return {
        MEASURES[measure].title: f"{result.difference:+.2f}",
        "95% interval": "{:+.2f} to {:+.2f}".format(*result.interval),
        "p": p_text(result.p_value),
    }


def _verdict(result: Difference) -> str:
    return {1: "better", 0: "unclear", -1: "worse"}[verdict(result)]


def _correction(count: int) -> str:
    return f"p: paired permutation test over articles, Holm-corrected for {count} test{'s' if count > 1 else ''}."


def _definitions(names: list[str]) -> list[str]:
    return [f"{MEASURES[name].title}: {MEASURES[name].about}" for name in names]


def _interval(section: Section, variant: Variant, measure: str) -> str:
    bounds = section.intervals.get((variant, measure), ())
    return " to ".join(f"{bound:.{MEASURES[measure].decimals}f}" for bound in bounds)


def _cell(variant: Variant, measure: str) -> str:
    values = (variant.mean(measure), variant.spread(measure))
    return " ± ".join(f"{value:.{MEASURES[measure].decimals}f}" for value in values if value is not None)


def _beside(value: float | None, measure: str, found: Published | None) -> str:
    decimals = MEASURES[measure].decimals
    if value is None:
        return ""
    theirs = f" ({found.values[measure]:.{decimals}f}{_dagger(found)})" if found and measure in found.values else ""
    return f"{value:.{decimals}f}{theirs}"


def _dagger(found: Published) -> str:
    return "" if found.same_data else "†"


def _dagger_note(figures: list[Published | None] | list[Published]) -> list[str]:
    corpora = {found.corpus for found in figures if found and not found.same_data}
    return [
        f"†: published for other articles (the whole test split of {corpus}), so not comparable." for corpus in corpora
    ]
