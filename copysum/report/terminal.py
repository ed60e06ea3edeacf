"""The report on one screen: the answer, one table, two samples, and where to look next."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from tabulate import tabulate

from copysum.report.analysis import Section
from copysum.report.caveats import caveats
from copysum.report.findings import headline, on_pretraining
from copysum.report.phrases import APART, one_line, p_text, shortened, span, title_of
from copysum.report.samples import articles_of, featured, summary_of
from copysum.report.variants import Variant

WIDTH = 100
_ROWS, _NOTES, _SAMPLES, _SAMPLE_LINES = 14, 4, 2, 2
_NAME_WIDTH = 32


def terminal_report(sections: Sequence[Section], folder: Path) -> str:
    """`folder` is where the user finds the rest of the report."""
    blocks = [_wrapped(APART)] if len(sections) > 1 else []
    for section in sections:
        blocks += [_wrapped(headline(section)), _table(section), "\n".join(_notes(section))]
    blocks += _samples(sections[0])
    page, tables = folder / "report.html", folder / "results.md"
    blocks.append(_wrapped(f"Next, open {page} for figures and samples, or {tables} for all tables."))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(section: Section) -> str:
    if not section.variants:
        return ""
    rows = [*section.ranking, *(row for row in section.variants if row.excluded)]
    named = {section.best, section.best_baseline, *(row for pair in section.contests for row in pair)}
    kept = sorted(rows, key=lambda row: row not in named)[:_ROWS]
    header = ["system", title_of(section.measure), "words", "vs best", "95% interval", "p", ""]
    cells = [_row(section, row) for row in rows if row in kept]
    sides = ["left", *["right"] * 5, "left"]
    table = tabulate(cells, header, "plain", colalign=sides, disable_numparse=True)
    rest = [f"and {len(rows) - _ROWS} more"] if len(rows) > _ROWS else []
    if any(row[-1].endswith("by length") for row in cells):
        rest.append('"By length": most of the difference goes away at equal length.')
    title = _wrapped(f"Scored on {section.title}, with p corrected for many tests:")
    return "\n".join([title, *map(str.rstrip, table.splitlines()), *rest])


def _row(section: Section, row: Variant) -> list[str]:
    name = shortened(row.title.removesuffix(f" ({row.excluded})"), _NAME_WIDTH)
    cells = [name, f"{row.means[section.measure]:.2f}", f"{row.means['length']:.0f}"]
    if row is section.best or section.best is None:
        return [*cells, "", "", "", row.excluded or "best"]
    pair = section.between(row, section.best)
    cells += [f"{pair.result.difference:+z.2f}", span(pair.result.interval, "{:+z.2f}"), p_text(pair.result.p_value)]
    return [*cells, row.excluded or pair.outcome]


def _notes(section: Section) -> Iterator[str]:
    notes = list(filter(None, [on_pretraining(section, "loss"), *caveats(section)]))
    if len(notes) > _NOTES + 1:
        notes[_NOTES:] = [f"The page has {len(notes) - _NOTES} more notes."]
    return (_wrapped(note, "- ") for note in notes)


def _samples(section: Section) -> Iterator[str]:
    rows = featured(section)
    for article in articles_of(section)[:_SAMPLES] if rows else []:
        texts = {"reference": article.get("raw_summary", article["summary"])}
        texts |= {shortened(row.title, _NAME_WIDTH): summary_of(row, article).raw for row in rows}
        width = max(map(len, texts)) + 2
        yield "\n".join(_wrapped(text or "(blank)", name.ljust(width), _SAMPLE_LINES) for name, text in texts.items())


def _wrapped(text: str, first: str = "", lines: int | None = None) -> str:
    return textwrap.fill(
        one_line(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
        max_lines=lines,
        placeholder=" ...",
    )
