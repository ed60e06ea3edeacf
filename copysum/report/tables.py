"""The report's tables as plain text cells, which each format then escapes in its own way."""

from collections.abc import Iterator
from dataclasses import dataclass

from copysum.evaluation.rouge import ROUGE
from copysum.report.analysis import Against, Section, verdict
from copysum.report.experiments import TITLES, Variant
from copysum.report.findings import p_text
from copysum.report.published import REFERENCES, Published, published
from copysum.storage.files import Record

# measure: (heading, decimals)
_MAKEUP = {
    "length": ("length", 1),
    "copy_rate": ("copy", 1),
    "copy_rate_1": ("copy-1", 1),
    "lead_overlap": ("lead", 1),
    "repetition_rate": ("RR-4", 2),
    "oov_rate": ("OOV", 1),
    "blank_rate": ("blank", 1),
    "loss": ("loss", 2),
}
_MEASURES = (
    *(f"{name}{part}" for part in ("", "_precision", "_recall") for name in ROUGE),
    *(f"opening_{name}" for name in ROUGE),
    *_MAKEUP,
)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    def trimmed(self) -> "Table":
        """Without the columns that no row fills."""
        kept = [index for index in range(len(self.header)) if any(row[index] for row in self.rows)]
        header, *rows = ([row[index] for index in kept] for row in [self.header, *self.rows])
        return Table(self.title, header, rows, self.notes)


def tables(section: Section) -> list[Table]:
    if not section.variants:
        return []
    tests = [_tests(section, against) for against in ("plain", "lead", "experiment") if section.against(against)]
    if tests:
        count = len(section.comparisons) + len(section.trends)
        tests[0].notes[:0] = [
            f"p: paired permutation test over articles, Holm-corrected for {count} test{'s' if count > 1 else ''}.",
            "by length: the difference between the two systems' openings, or what length alone would give.",
        ]
    return [table.trimmed() for table in (_scores(section), _makeup(section), *tests)]


def _scores(section: Section) -> Table:
    measure, rows = section.measure, []
    header = ["system", *TITLES.values(), "length", "opening", "published"]
    place = header.index(TITLES[measure]) + 1
    for variant in section.variants:
        row = [variant.title, *(_with_spread(variant, name) for name in TITLES)]
        row += [f"{variant.score('length'):.1f}", f"{variant.score(f'opening_{measure}'):.2f}"]
        found = variant.published
        row.append(" / ".join(f"{found.values[name]:.2f}" for name in TITLES) + _dagger(found) if found else "")
        row.insert(place, "{:.2f} to {:.2f}".format(*section.intervals[variant, measure]))
        rows.append(row)
    header.insert(place, "95% interval")
    notes = [f"opening: {TITLES[measure]} of the article's first words, as many as the system wrote."]
    if seeds := sorted({len(variant.runs) for variant in section.variants} - {1}):
        notes.append(f"±: standard deviation over {' or '.join(map(str, seeds))} seeds.")
    notes += _dagger_note([variant.published for variant in section.variants])
    for variant in section.variants:
        if variant.published and variant.published.caveat:
            notes.append(f"The published score of {variant.title} {variant.published.caveat}.")
    return Table("Scores", header, rows, notes)


def _makeup(section: Section) -> Table:
    described = [(row.title, {name: row.mean(name) for name in _MAKEUP}, row.published) for row in section.variants]
    described.append((REFERENCES, _references(section), published(REFERENCES, None, section.evalset)))
    rows = [[title, *(_beside(means[name], name, found) for name in _MAKEUP)] for title, means, found in described]
    notes = [
        "copy, copy-1: % of 1- to 4-grams, and of words, that stand in the article.",
        "lead: % of word pairs that stand in its first three sentences. RR-4: repetition, 0 to 1.",
    ]
    if shown := [found for *_, found in described if found and "length" in found.values]:
        notes += ["In brackets: as published.", *_dagger_note(shown)]
    return Table("What the summaries are made of", ["system", *(title for title, _ in _MAKEUP.values())], rows, notes)


def _tests(section: Section, against: Against) -> Table:
    comparisons, measure = section.against(against), TITLES[section.measure]
    rows = [
        [
            pair.variant.title,
            pair.other.experiment.label if against == "experiment" else "",
            f"{pair.result.difference:+.2f}",
            "{:+.2f} to {:+.2f}".format(*pair.result.interval),
            p_text(pair.result.p_value),
            f"{pair.by_length:+.2f}",
            {1: "better", 0: "no clear difference", -1: "worse"}[verdict(pair.result)],
        ]
        for pair in comparisons
    ]
    experiment = f"the {section.earlier} experiment"
    other = {"plain": "plain", "lead": comparisons[0].other.title, "experiment": experiment}[against]
    return Table(
        f"Against {other}", ["system", "against", measure, "95% interval", "p", "by length", "result"], rows, []
    )


def records(section: Section) -> Iterator[Record]:
    """Every figure of a section, one record a row, for other programs to read."""
    for variant in section.variants:
        record: Record = {
            "experiment": variant.experiment.label,
            "system": variant.name,
            "kind": variant.kind,
            "recipe": "" if variant.kind == "baseline" else variant.experiment.recipe,
            **{key: variant.setting(key) for key in ("dataset", "encoder", "embedding")},
            "train_pairs": variant.train_pairs,
            "runs": len(variant.runs),
            "scored_on": section.evalset.key,
            **{name: variant.mean(name) for name in _MEASURES},
        }
        for name in TITLES:
            record[f"{name}_low"], record[f"{name}_high"] = section.intervals[variant, name]
            record[f"{name}_sd"] = variant.spread(name)
        for pair in (pair for pair in section.comparisons if pair.variant is variant):
            key, result = f"{section.measure}_vs_{pair.against}", pair.result
            record |= {key: result.difference, f"{key}_low": result.interval[0], f"{key}_high": result.interval[1]}
            record |= {
                f"{key}_p": result.p_value,
                f"{key}_by_length": pair.by_length,
                f"{key}_system": pair.other.title,
            }
        yield record | _published_cells(variant.published) | {"signature": variant.runs[0].scores.signature}
    if section.variants:
        found = published(REFERENCES, None, section.evalset)
        yield {"system": REFERENCES, "scored_on": section.evalset.key} | _references(section) | _published_cells(found)


def _published_cells(found: Published | None) -> Record:
    if found is None:
        return {}
    return {f"published_{name}": value for name, value in {**found.values, "same_data": found.same_data}.items()}


def _references(section: Section) -> dict[str, float | None]:
    return {name: section.variants[0].mean(f"reference_{name}") for name in _MAKEUP}


def _with_spread(variant: Variant, measure: str) -> str:
    spread = variant.spread(measure)
    return f"{variant.score(measure):.2f}" + ("" if spread is None else f" ± {spread:.2f}")


def _beside(value: float | None, measure: str, found: Published | None) -> str:
    decimals = _MAKEUP[measure][1]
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
