"""The report's tables as plain text cells, which each format escapes in its own way, and as numbers."""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas

from copysum.errors import UserError
from copysum.evaluation.measures import MEASURES
from copysum.report.analysis import Against, Section, verdict
from copysum.report.experiments import ROUGES, Variant
from copysum.report.findings import p_text
from copysum.report.published import REFERENCES, Published, published
from copysum.storage.files import Record
from copysum.systems.system import Run

_TEST_CELLS = ("low", "high", "p", "by_length", "system")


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
    tests = [_tests(section, against) for against in ("plain", "lead", "experiment") if section.against(against)]
    if tests:
        count = len(section.comparisons) + len(section.trends)
        tests[0].notes[:0] = [
            f"p: paired permutation test over articles, Holm-corrected for {count} test{'s' if count > 1 else ''}.",
            "by length: the difference between the two systems' openings, or what length alone would give.",
        ]
    return [_scores(section), _makeup(section), *tests]


def _scores(section: Section) -> Table:
    measure, rows = section.measure, []
    for variant in section.variants:
        row, found = {"system": variant.title}, variant.published
        for name in _tested():
            row[MEASURES[name].title] = _cell(variant, name)
            if name == measure:
                row["95% interval"] = "{:.2f} to {:.2f}".format(*section.intervals[variant, name])
        row |= {"length": f"{variant.score('length'):.1f}", "opening": f"{variant.score(f'opening_{measure}'):.2f}"}
        row["published"] = " / ".join(f"{found.values[name]:.2f}" for name in ROUGES) + _dagger(found) if found else ""
        rows.append(row)
    notes = [f"opening: {MEASURES[measure].title} of the article's first words, as many as the system wrote."]
    if seeds := sorted({len(variant.runs) for variant in section.variants} - {1}):
        notes.append(f"±: standard deviation over {' or '.join(map(str, seeds))} seeds.")
    notes += _dagger_note([variant.published for variant in section.variants])
    for variant in section.variants:
        if variant.published and variant.published.caveat:
            notes.append(f"The published score of {variant.title} {variant.published.caveat}.")
    return Table.of("Scores", rows, notes)


def _makeup(section: Section) -> Table:
    names = [name for name, measure in MEASURES.items() if not measure.tested]
    described = [(row.title, row.means(), row.published) for row in section.variants]
    described.append((REFERENCES, _references(section), published(REFERENCES, None, section.evalset)))
    rows = [
        {"system": title}
        | {MEASURES[name].title: _beside(means.get(name), name, found) for name in names}
        | {"loss": f"{means['loss']:.2f}" if "loss" in means else ""}
        for title, means, found in described
    ]
    notes = [f"{MEASURES[name].title}: {MEASURES[name].about}" for name in names if name in described[0][1]]
    if shown := [found for *_, found in described if found and "length" in found.values]:
        notes += ["In brackets: as published.", *_dagger_note(shown)]
    return Table.of("What the summaries are made of", rows, notes)


def _tests(section: Section, against: Against) -> Table:
    comparisons = section.against(against)
    rows = [
        {
            "system": pair.variant.title,
            "against": pair.other.experiment.label if against == "experiment" else "",
            MEASURES[section.measure].title: f"{pair.result.difference:+.2f}",
            "95% interval": "{:+.2f} to {:+.2f}".format(*pair.result.interval),
            "p": p_text(pair.result.p_value),
            "by length": f"{pair.by_length:+.2f}",
            "result": {1: "better", 0: "no clear difference", -1: "worse"}[verdict(pair.result)],
        }
        for pair in comparisons
    ]
    experiment = f"the {section.earlier} experiment"
    other = {"plain": section.controls, "lead": comparisons[0].other.title, "experiment": experiment}[against]
    return Table.of(f"Against {other}", rows, [])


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
            **{name: variant.mean(name) for name in [*variant.means(), "loss"] if not name.startswith("reference_")},
        }
        for name in (name for name in MEASURES if (variant, name) in section.intervals):
            record[f"{name}_low"], record[f"{name}_high"] = section.intervals[variant, name]
            record[f"{name}_sd"] = variant.spread(name)
        for pair in (pair for pair in section.comparisons if pair.variant is variant):
            key, result = f"{section.measure}_vs_{pair.against}", pair.result
            cells = (*result.interval, result.p_value, pair.by_length, pair.other.title)
            record[key] = result.difference
            record |= {f"{key}_{part}": cell for part, cell in zip(_TEST_CELLS, cells, strict=True)}
        yield record | _published_cells(variant.published) | {"signature": variant.runs[0].scores.signature}
    if section.variants:
        found = published(REFERENCES, None, section.evalset)
        yield {"system": REFERENCES, "scored_on": section.evalset.key} | _references(section) | _published_cells(found)


def article_scores(folder: str | Path) -> pandas.DataFrame:
    """One row for each run and article, from a study's results/NAME or a workspace's data/runs."""
    folder, frames = Path(folder), []
    kept = {path.parent.name: zipfile.Path(path, "runs/") for path in sorted(folder.glob("**/scores.zip"))}
    for experiment, runs in (kept or {"": folder}).items():
        for run in sorted((run for run in runs.iterdir() if (run / "scores.json").exists()), key=str):
            system, scores = (json.loads((run / name).read_bytes()) for name in ("system.json", "scores.json"))
            about = Run.of(system, run.name)
            cells = {"experiment": experiment, "run": run.name, "system": about.variant}
            cells |= about.model_dump(include={"role", "dataset", "seed", "train_pairs", "family", "series", "rung"})
            frames.append(pandas.DataFrame(cells | scores["per_article"] | {"signature": scores["signature"]}))
    if not frames:
        raise UserError(f"{folder} holds no scores: name a study's folder with a scores.zip, or data/runs")
    return pandas.concat(frames, ignore_index=True).infer_objects()


def _published_cells(found: Published | None) -> Record:
    cells = {**found.values, "same_data": found.same_data} if found else {}
    return {f"published_{name}": value for name, value in cells.items()}


def _references(section: Section) -> dict[str, float]:
    means = section.variants[0].means()
    return {name: means[f"reference_{name}"] for name in MEASURES if f"reference_{name}" in means}


def _tested() -> list[str]:
    """Papers' ROUGE-L is our ROUGE-Lsum, so the other one stands in results.csv alone."""
    return [name for name, measure in MEASURES.items() if measure.tested and name != "rougeL"]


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
