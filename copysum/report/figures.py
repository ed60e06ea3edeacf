"""What each figure shows. A caption is put together from the panels that were drawn, so the two always agree."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from copysum.evaluation.measures import MEASURES
from copysum.report.analysis import Section
from copysum.report.charts import COLOURS, NARROW, WIDE, Chart, Panel, Point, draw, house_style, notice, png
from copysum.report.comparisons import Comparison, verdict
from copysum.report.phrases import form_of, listed, shortened, title_of
from copysum.report.variants import RUNGS, Variant

LEAD = "ladder.png"
_MOST_GROUPS = 8  # of learning curves
_BARS = "Bars are 95% intervals."
_HOLLOW = "A hollow point is a difference that the corrected test does not show."


class Image(NamedTuple):
    data: bytes
    caption: str  # empty if the image only says that there is nothing to show
    narrow: bytes = b""  # the same for a phone


def images(sections: Sequence[Section]) -> dict[str, Image]:
    """By file name. The names are always the same."""
    found = {}
    with house_style():
        for name, (chart_of, needs) in CHARTS.items():
            charts = [chart for section in sections if (chart := chart_of(section)).panels and chart.rows[1:]]
            if not charts:
                found[name] = Image(png(notice(f"This figure takes {needs}.")), "")
                continue
            panels = [panel for chart in charts for panel in chart.panels]
            points = [point for panel in panels for point in panel.points.values()]
            told = [*(f"{chart.title}." for chart in charts), *(panel.caption for panel in panels)]
            told += [_BARS] * any(point.interval for point in points) + [_HOLLOW] * any(p.hollow for p in points)
            narrow = png(draw(charts, NARROW)) if name == LEAD else b""
            found[name] = Image(png(draw(charts)), " ".join(filter(None, dict.fromkeys(told))), narrow)
        figure, caption = curves(sections)
        found["curves.png"] = Image(png(figure), caption)
    return found


def ladder(section: Section) -> Chart:
    """The best system of each rung at each size, and the best baseline."""
    tops: dict[tuple[int, str], Variant] = {}
    for row in section.ranking:
        tops.setdefault((row.train_pairs, row.rung), row)
    rows = sorted(tops.values(), key=lambda row: -RUNGS.index(row.rung) if row.rung else 1)
    title = "The best system for each degree of pretraining"
    if not any(row.pretrained for row in rows):
        title, rows = "The systems, from best to worst", section.ranking
    if not (best := section.best):
        return _chart(section, title, [], [])
    pairs = [section.between(row, best) for row in rows if row is not best]
    caption = "The second panel is the paired difference from the best system, on the same articles."
    behind = _differences("Difference from the best", caption, pairs, section.measure)
    behind.points[best] = Point(0, note="best")
    scores = _scores(section, section.measure, rows)
    return _chart(section, title, rows, [replace(scores, title=f"{scores.title}, 95% interval"), behind])


def rouge(section: Section) -> Chart:
    names = [name for name in section.tested if MEASURES[name].needs_reference]
    panels = [_scores(section, name, section.variants) for name in names]
    return _chart(section, "Likeness to the references", section.variants, panels)


def faithfulness(section: Section) -> Chart:
    names = [name for name in section.tested if not MEASURES[name].needs_reference]
    panels = [_scores(section, name, section.variants) for name in [section.measure, *names] if names]
    return _chart(section, f"{title_of(section.measure)} beside faithfulness", section.variants, panels)


def gain(section: Section) -> Chart:
    pairs = section.against("plain")
    panels = [_differences(f"Gain in {title_of(section.measure)}", "", pairs, section.measure)]
    if losses := [pair for pair in pairs if "loss" in pair.results]:
        panels.append(_differences("Change in held-out loss", "A lower loss is better.", losses, "loss"))
    chart = _chart(section, "Each pretrained system against its control", [pair.variant for pair in pairs], panels)
    chart.remarks.update({pair.variant: f"against {pair.other.title}" for pair in pairs})
    return chart


def length(section: Section) -> Chart:
    rows, measure = section.variants, section.measure
    words = {row: Point(row.score("length")) for row in rows}
    scores = {row: Point(row.score(measure), tick=row.score(f"opening_{measure}")) for row in rows}
    opening = "A grey tick is the score of the article's first words, as many as the system wrote."
    panels = [
        Panel("Words", "The dashed line is the references' length.", words, line=section.references.get("length")),
        Panel(title_of(measure), opening, scores),
    ]
    return _chart(section, "What length does to the score", rows, panels)


# By file name: what a figure shows, and what it cannot do without.
CHARTS = {
    LEAD: (ladder, "two ranked systems"),
    "gain.png": (gain, "two pretrained systems with their controls"),
    "rouge.png": (rouge, "two systems"),
    "faithfulness.png": (faithfulness, "two systems with a measure of faithfulness"),
    "length.png": (length, "two systems"),
}


def _chart(section: Section, title: str, rows: Iterable[Variant], panels: list[Panel]) -> Chart:
    """The rows go by the size of their training set. A panel with a single point is left out."""
    groups = defaultdict(list)
    for row in sorted(rows, key=lambda row: (not row.train_pairs, row.train_pairs)):
        groups[f"{row.train_pairs:,} training pairs" if row.train_pairs else "baselines"].append(row)
    return Chart(title, section.title, groups, [panel for panel in panels if len(panel.points) > 1], section.best)


def _scores(section: Section, measure: str, rows: Iterable[Variant]) -> Panel:
    points = {row: Point(row.score(measure), section.intervals[row, measure]) for row in rows if row.has(measure)}
    line = section.references.get(measure)
    caption = "" if line is None else f"The dashed line is the {title_of(measure)} of the references."
    return Panel(title_of(measure), caption, points, line=line)


def _differences(title: str, caption: str, pairs: Iterable[Comparison], measure: str) -> Panel:
    results = {pair.variant: pair.results[measure] for pair in pairs}
    points = {row: Point(found.difference, found.interval, not verdict(found)) for row, found in results.items()}
    return Panel(title, caption, points, form_of(measure, "+"), line=0)


def curves(sections: Sequence[Section]) -> tuple[Figure, str]:
    """A row of panels for each family of models and training size, and the caption."""
    measure = sections[0].measure
    titles = {"train_loss": "training loss", "validation_loss": "validation loss"}
    titles[measure] = f"validation {title_of(measure)}"
    groups = defaultdict(list)
    for place, section in enumerate(sections):
        for row in (row for row in section.variants if any(_curves(row, column) for column in titles)):
            groups[place, row.about.family, row.train_pairs].append(row)
    if not (shown := list(groups.values())[:_MOST_GROUPS]):
        return notice("This figure takes a model that was trained for two epochs or more."), ""
    columns = [column for column in titles if any(_curves(row, column) for rows in shown for row in rows)]
    figure = Figure(figsize=(WIDE, 0.2 + 1.9 * len(shown)), layout="constrained")
    for rows, axes in zip(shown, figure.subplots(len(shown), len(columns), squeeze=False), strict=True):
        handles = {}
        for ax, column in zip(axes, columns, strict=True):
            for row, colour, marker in zip(rows, cycle(COLOURS), cycle("oDs^vPX<>")):
                for points in _curves(row, column):
                    (handles[shortened(row.title, 32)],) = ax.plot(*zip(*points, strict=True), c=colour, marker=marker)
            ax.set(xlabel="epoch", title=titles[column] if ax.lines else "")
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            ax.axis(bool(ax.lines))
        axes[-1].legend(handles.values(), handles, loc="center left", bbox_to_anchor=(1, 0.5))
    caption = f"The {listed(map(titles.__getitem__, columns))} after each epoch, for each run of two epochs or more."
    if len(shown) < len(groups):
        caption += f" These are the first {len(shown)} of {len(groups)} groups."
    return figure, caption


def _curves(row: Variant, column: str) -> list[list[tuple[float, float]]]:
    """Each seed's values by epoch. A single value makes no curve."""
    seeds = ([(float(at["epoch"]), float(at[column])) for at in run.curve if at.get(column)] for run in row.runs)
    return [points for points in seeds if len(points) > 1]
