"""The report's tables as cells of plain text, which each format escapes and marks in its own way."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from copysum.evaluation.measures import MEASURES
from copysum.report.analysis import Section
from copysum.report.caveats import faults
from copysum.report.comparisons import Against, Comparison, verdict
from copysum.report.phrases import form_of, listed, p_text, span, title_of
from copysum.report.published import REFERENCES, Published
from copysum.report.variants import Variant
from copysum.settings import differing

_AGAINST: dict[tuple[Against, ...], str] = {
    ("best", "scratch"): "Against the best system",
    ("plain",): "Against the same model without pretraining",
    ("rival",): "Against the best system without pretraining",
    ("lead",): "Against the article's opening",
    ("experiment",): "Against an earlier experiment",
    ("factor",): "Systems that differ in one factor",
}


class Cell(NamedTuple):
    text: str
    best: bool = False  # the best system, or the highest score of a ranked one
    significant: bool = False  # a difference that the test shows, or a score that it tells from the best system's


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str]

    @classmethod
    def of(cls, title: str, rows: Iterable[Mapping[str, str | Cell]], notes: list[str]) -> "Table":
        """From cells by heading, without the columns that no row fills."""
        cells = [{key: Cell(cell) if isinstance(cell, str) else cell for key, cell in row.items()} for row in rows]
        headings = dict.fromkeys(key for row in cells for key in row)
        header = [key for key in headings if any(key in row and row[key].text for row in cells)]
        return cls(title, header, [[row.get(key, Cell("")) for key in header] for row in cells], notes)

    @property
    def words(self) -> list[bool]:
        """For each column, whether it holds words and not numbers."""
        return [heading in ("system", "against", "differs in", "result", "warning") for heading in self.header]


def tables(section: Section) -> list[Table]:
    """The scores first, then the tests."""
    if not section.variants:
        return []
    found = [_scores(section), _faithfulness(section), _makeup(section), *_tests(section), *_other_tests(section)]
    return [table for table in found if len(table.header) > 1]


def _scores(section: Section) -> Table:
    names = [name for name in section.tested if MEASURES[name].needs_reference]
    rows = []
    for variant in section.variants:
        row: dict[str, str | Cell] = {"system": Cell(variant.title, best=variant is section.best)}
        for name in names:
            row[title_of(name)] = _score(section, variant, name)
            row.setdefault("95% interval", span(section.intervals[variant, section.measure]))
        found = variant.published
        theirs = (
            [f"{found.values[name]:.2f}" for name in MEASURES if name in names and name in found.values]
            if found
            else []
        )
        row["published"] = " / ".join(theirs) + _dagger(found)
        rows.append(row | {"warning": ", ".join(faults(variant, section))})
    notes = []
    if seeds := sorted({len(variant.runs) for variant in section.variants} - {1}):
        notes.append(f"±: standard deviation over {' or '.join(map(str, seeds))} seeds.")
    if figures := {variant: found for variant in section.variants if (found := variant.published)}:
        titles = (title_of(name) for name in MEASURES if name in names and name in next(iter(figures.values())).values)
        notes += [f"published: {listed(titles)}.", *_dagger_note(figures.values())]
        notes += [
            f"The published score of {row.title} {found.caveat}." for row, found in figures.items() if found.caveat
        ]
    return Table.of("Scores", rows, notes)


def _faithfulness(section: Section) -> Table:
    names = [name for name in section.tested if not MEASURES[name].needs_reference]
    rows: list[dict[str, str | Cell]] = [{"system": variant.title} for variant in section.variants]
    references: dict[str, str | Cell] = {"system": REFERENCES}
    for name in names:
        for row, variant in zip(rows, section.variants, strict=True):
            if variant.has(name):
                row[title_of(name)] = _score(section, variant, name)
                row[f"{title_of(name)} interval"] = span(section.intervals[variant, name], form_of(name))
        references[title_of(name)] = _beside(section.references, name, None)
    notes = _definitions(names)
    if own := [variant.title for variant in section.variants if variant.rewrites and variant.has("support")]:
        notes.append(f"Support counts copied words, so it cannot judge a system that writes its own: {listed(own)}.")
    return Table.of("Faithfulness", [*rows, references], notes)


def _makeup(section: Section) -> Table:
    names, opening = [name for name in MEASURES if not MEASURES[name].tested], f"opening_{section.measure}"
    # A splice is made of copied pieces, so the word does not fit what a rewriter or a person writes.
    described = [(row.title, _without_splices(row.means(), row.rewrites), row.published) for row in section.variants]
    described.append((REFERENCES, _without_splices(section.references, True), section.published_references))
    rows = [
        {"system": title}
        | {title_of(name): _beside(means, name, found) for name in names}
        | {"opening": f"{means[opening]:.2f}" if opening in means else "", "loss": _beside(means, "loss", None)}
        for title, means, found in described
    ]
    notes = _definitions(name for name in names if any(name in means for _, means, _ in described))
    notes.append(f"opening: {title_of(section.measure)} of the article's first words, as many as the system wrote.")
    if any(row["loss"] for row in rows):
        notes.append("loss: On the references of the scored articles. Only models with one vocabulary compare.")
    if shown := [found for *_, found in described if found and "length" in found.values]:
        notes += ["In brackets: as published.", *_dagger_note(shown)]
    return Table.of("What the summaries are made of", rows, notes)


def _without_splices(means: dict[str, float], rewrites: bool) -> dict[str, float]:
    return {name: mean for name, mean in means.items() if not (rewrites and name == "splice_rate")}


def _tests(section: Section) -> Iterator[Table]:
    for kinds, title in _AGAINST.items():
        if pairs := section.against(*kinds):
            count = section.family[pairs[0].against]
            notes = [
                f"p: paired permutation test over articles, Holm-corrected for {count} test{'s' * (count > 1)}.",
                "at equal length: the difference, less that between the article's openings of the two lengths.",
            ]
            yield Table.of(title, map(_test_row, pairs), notes)


def _test_row(pair: Comparison) -> dict[str, str | Cell]:
    row: dict[str, str | Cell] = {"system": pair.variant.title, "against": pair.other.title}
    if pair.against in ("factor", "experiment"):
        both = (pair.variant, pair.other)
        keys = differing(one.factors for one in both) or differing(one.runs[0].settings for one in both)
        row["differs in"] = f"{len(keys)} settings" if keys[1:] else "".join(keys)
    row |= _test_cells(pair, pair.measure)
    equal = f"{pair.result.difference - pair.by_length(pair.measure):+z.2f}"
    return row | {"at equal length": equal, "result": "broken" if pair.variant.fault else pair.outcome}


def _other_tests(section: Section) -> Iterator[Table]:
    """A table for the loss and for each measure that is not of likeness to the reference. It has each pair once."""
    for name in ["loss", *(name for name in section.tested if not MEASURES[name].needs_reference)]:
        pairs: dict[frozenset[Variant], Comparison] = {}
        for pair in section.against("plain") + section.against("experiment", "factor") + section.against("best"):
            if name in pair.results:
                pairs.setdefault(frozenset([pair.variant, pair.other]), pair)
        rows = (
            {"system": pair.variant.title, "against": pair.other.title}
            | _test_cells(pair, name)
            | {"result": {1: "higher", 0: "unclear", -1: "lower"}[verdict(pair.results[name])]}
            for pair in pairs.values()
        )
        yield Table.of(
            f"Tests in {title_of(name)}", rows, ["p: corrected as in the tables above, but apart from them."]
        )


def _test_cells(pair: Comparison, measure: str) -> dict[str, str | Cell]:
    result, form = pair.results[measure], form_of(measure, "+")
    return {
        title_of(measure): Cell(form.format(result.difference), significant=pair.holds(measure)),
        "95% interval": span(result.interval, form),
        "p": p_text(result.p_value),
    }


def _score(section: Section, row: Variant, measure: str) -> Cell:
    values = (row.mean(measure), row.spread(measure))
    text = " ± ".join(form_of(measure).format(value) for value in values if value is not None)
    highest = max((other.score(measure) for other in section.ranking if other.seeds(measure)), default=None)
    pair = next((pair for pair in section.against("best") if pair.variant is row and measure in pair.results), None)
    differs = pair is not None and pair.holds(measure)
    return Cell(text, best=not row.excluded and row.mean(measure) == highest, significant=differs)


def _definitions(names: Iterable[str]) -> list[str]:
    return [f"{MEASURES[name].title}: {MEASURES[name].about}" for name in names]


def _beside(means: Mapping[str, float], measure: str, found: Published | None) -> str:
    """Our mean, and the published one in brackets."""
    if measure not in means:
        return ""
    form = form_of(measure)
    theirs = f" ({form.format(found.values[measure])}{_dagger(found)})" if found and measure in found.values else ""
    return form.format(means[measure]) + theirs


def _dagger(found: Published | None) -> str:
    return "†" if found and not found.same_data else ""


def _dagger_note(figures: Iterable[Published]) -> list[str]:
    corpora = {found.corpus for found in figures if not found.same_data}
    return [f"†: published for other articles (the whole test split of {name}), so not comparable." for name in corpora]
