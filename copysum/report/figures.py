"""The report's figures. Each function draws one, or gives None where there is nothing to show."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from textwrap import fill
from typing import get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from copysum.evaluation.measures import MEASURES
from copysum.report.analysis import Comparison, Section, lead_baseline
from copysum.report.caveats import faults
from copysum.report.experiments import FAITHFULNESS, ROUGES, Variant
from copysum.report.style import (
    GREY,
    OTHER,
    WIDTH,
    Look,
    Looks,
    house_style,
    legend,
    looks,
    name_points,
    notice,
    panels,
    png,
)
from copysum.systems.system import Rung

_OPENING = "the article's opening at the same length"
_MOST_PANELS, _MOST_NAMES = 12, 16
_TITLE_WIDTH = 100  # characters
# By file name, what stands in a figure that has nothing to show.
_NOTICES = {
    "rouge.png": "No runs.",
    "faithfulness.png": "No faithfulness to show: these scores hold no support.",
    "ladder.png": "No ladder to show: no ranked model was trained.",
    "gain.png": "No gain to show: it takes a pretrained system and its control.",
    "curves.png": "No curves to show: no model was trained.",
    "length.png": "No runs.",
}


def figures(sections: Sequence[Section]) -> dict[str, bytes]:
    """PNG images by file name. The names are always the same."""
    return with_notices(drawings(sections))


def drawings(sections: Sequence[Section]) -> dict[str, bytes]:
    """The figures that have something to show."""
    look = looks(variant.series for section in sections for variant in section.of_kind("trained"))
    scored = [section for section in sections if section.variants]
    drawers = zip(_NOTICES, (_rouge, _faithfulness, _ladder, _gain, _curves, _length), strict=True)
    with house_style():
        return {name: png(figure) for name, draw in drawers if scored and (figure := draw(scored, look))}


def with_notices(images: Mapping[str, bytes]) -> dict[str, bytes]:
    with house_style():
        return {name: images.get(name) or png(notice(text)) for name, text in _NOTICES.items()}


def _rouge(sections: list[Section], look: Looks) -> Figure:
    places = [_row_places(section.variants) for section in sections]
    heights = [max(rows) + 2 for rows in places]
    figure = Figure(figsize=(WIDTH, 0.5 + sum(0.8 + 0.23 * height for height in heights)))
    grid = figure.subplots(len(sections), len(ROUGES), squeeze=False, sharey="row", height_ratios=heights)
    for section, rows, axes in zip(sections, places, grid, strict=True):
        for ax, measure in zip(axes, ROUGES, strict=True):
            for variant, y in zip(section.variants, rows, strict=True):
                _rouge_row(ax, y, variant, measure, section, look.get(variant.series, OTHER))
            if lead := lead_baseline(section.variants, section.measure):
                ax.axvline(
                    lead.score(measure), color=GREY, linestyle="--", linewidth=0.8, zorder=1, label="best lead baseline"
                )
            ax.set_xlabel(MEASURES[measure].title)
            ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            ax.tick_params(axis="y", length=0)
        axes[0].set_yticks(rows, [_warned(variant, section) for variant in section.variants])
        axes[0].set_ylim(max(rows) + 0.8, -0.8)
        axes[1].set_title(fill(section.title, _TITLE_WIDTH * 2 // 3), fontsize=11)
    legend(figure, [])
    return figure


def _row_places(variants: list[Variant]) -> list[float]:
    """One below the other, with a gap before each new group."""
    steps = [1 if before.group == after.group else 1.6 for before, after in pairwise(variants)]
    return np.cumsum([0, *steps]).tolist()


def _rouge_row(ax: Axes, y: float, variant: Variant, measure: str, section: Section, look: Look) -> None:
    ax.plot(section.intervals[variant, measure], [y, y], color=look.color, linewidth=1.8, label="95% interval")
    ax.plot(variant.score(f"opening_{measure}"), y, "|", color=GREY, markersize=10, mew=1.2, label=_OPENING)
    ax.plot(variant.score(measure), y, color=look.color, marker=look.marker, markersize=7)
    if len(seeds := variant.seeds(measure)) > 1:
        ax.plot(seeds, [y + 0.36] * len(seeds), ".", color=look.color, markersize=3, label="one seed")
    if (found := variant.published) and found.same_data:
        ax.plot(found.values[measure], y, "o", color=look.color, fillstyle="none", markersize=8, label="published")


def _faithfulness(sections: list[Section], look: Looks) -> Figure | None:
    cells = [cell for cell in product(sections, FAITHFULNESS) if any(row.has(cell[1]) for row in cell[0].variants)]
    if not cells:
        return None
    figure, axes = panels([_where("", section, sections) for section, _ in cells], columns=1, height=3.8)
    for ax, (section, name) in zip(axes, cells, strict=True):
        points = {row: (row.score(name), row.score(section.measure)) for row in section.variants if row.has(name)}
        for row, (x, y) in points.items():
            style = look.get(row.series, OTHER)
            ax.plot(
                section.intervals[row, name],
                [y, y],
                [x, x],
                section.intervals[row, section.measure],
                color=style.color,
                lw=0.8,
                alpha=0.6,
            )
            ax.plot(x, y, color=style.color, marker=style.marker, markersize=7)
        if name in section.references:
            ax.axvline(section.references[name], color=GREY, ls=":", label="the references")
        # Where not all fit: the baselines, then the best.
        named = sorted(points, key=lambda row: (row.kind == "trained", -points[row][1]))[:_MOST_NAMES]
        name_points(ax, {row.title: points[row] for row in named})
        ax.set(xlabel=MEASURES[name].title, ylabel=MEASURES[section.measure].title)
    _title(figure, "ROUGE against faithfulness", sections)
    legend(figure, [style.handle(name) for name, style in look.items()])
    return figure


def _ladder(sections: list[Section], look: Looks) -> Figure | None:
    ladders = [(section, rungs) for section in sections if (rungs := _rungs(section))]
    if not ladders:
        return None
    look = looks([*get_args(Rung), *(name for _, rungs in ladders for name in rungs)])
    figure, axes = panels([_where("", section, sections) for section, _ in ladders], columns=1, height=3.8)
    for ax, (section, rungs) in zip(axes, ladders, strict=True):
        measure, sizes = section.measure, sorted({size for rows in rungs.values() for size in rows})
        lines = {
            name: [(size, row.score(measure), *section.intervals[row, measure]) for size, row in rows.items()]
            for name, rows in rungs.items()
        }
        ends = _by_size(ax, lines, sizes, look)
        name_points(ax, {rungs[name][max(rungs[name])].title: end for name, end in list(ends.items())[:_MOST_NAMES]})
        if lead := lead_baseline(section.variants, measure):
            ax.axhline(lead.score(measure), color=GREY, ls="--", lw=0.8, label=lead.title)
        ax.set_ylabel(MEASURES[measure].title)
    _title(figure, "The best system of each rung", sections)
    legend(figure, [])
    return figure


def _rungs(section: Section) -> dict[str, dict[int, Variant]]:
    """The best system of each rung at each size, from the lowest rung up. A run that names none goes by its series."""
    rungs: dict[str, dict[int, Variant]] = {rung: {} for rung in get_args(Rung)}
    for row in section.ranking:
        if row.kind == "trained" and row.train_pairs:
            rungs.setdefault(row.about.rung or row.series, {}).setdefault(row.train_pairs, row)
    return {name: rows for name, rows in rungs.items() if rows}


def _by_size(
    ax: Axes, lines: Mapping[str, Sequence[tuple[float, ...]]], sizes: list[int], look: Looks
) -> dict[str, tuple[float, float]]:
    """Draw lines of (training pairs, value, low, high), and tell where each ends."""
    reach, ends = max(np.log(sizes[-1] / sizes[0]), 1), {}
    for place, (name, points) in enumerate(lines.items()):
        x, y, low, high = np.array(sorted(points)).T
        # Side by side, so that no interval hides another.
        x = x * np.exp(reach * min(0.025, 0.1 / len(lines)) * (place - (len(lines) - 1) / 2))
        ax.plot(x, y, color=look[name].color, marker=look[name].marker, label=name)
        ax.vlines(x, low, high, color=look[name].color, lw=1)
        ends[name] = x[-1], y[-1]
    ax.set(xscale="log", xlim=(sizes[0] / np.exp(reach / 6), sizes[-1] * np.exp(reach / 6)), xlabel="training pairs")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.xaxis.set_minor_locator(NullLocator())
    return ends


def _gain(sections: list[Section], look: Looks) -> Figure | None:
    groups: dict[str, list[Comparison]] = defaultdict(list)
    for section in sections:
        for gain in section.against("plain"):
            groups[_where(gain.variant.prefix + gain.variant.about.family, section, sections)].append(gain)
    if not groups:
        return None
    shown = dict(list(groups.items())[:_MOST_PANELS])
    figure, axes = panels(list(shown), columns=2, height=3, share=len(sections) == 1)
    sizes = sorted({gain.variant.train_pairs or 1 for gains in shown.values() for gain in gains})
    for ax, gains in zip(axes, shown.values(), strict=True):
        lines = defaultdict(list)
        for gain in gains:
            point = (gain.variant.train_pairs or 1, gain.result.difference, *gain.result.interval)
            lines[gain.variant.series].append(point)
        ax.axhline(0, color="black", linewidth=0.8)
        _by_size(ax, lines, sizes, look)
        control = {gain.other.series for gain in gains}
        ax.set_ylabel(f"{MEASURES[sections[0].measure].title} over {'control' if len(control) > 1 else control.pop()}")
    _title(figure, f"Gain from pretraining{_part(len(groups))}, with 95% intervals", sections)
    legend(figure, [])
    return figure


def _curves(sections: list[Section], look: Looks) -> Figure | None:
    if not (every := _trained_groups(sections)):
        return None
    groups = {_where(rows[0].group, section, sections): rows for section, rows in every[:_MOST_PANELS]}
    measure = sections[0].measure
    columns = {"train_loss": "training loss", "validation_loss": "validation loss"}
    columns[measure] = f"validation {MEASURES[measure].title}"
    figure, axes = panels([""] * (len(groups) * len(columns)), len(columns), height=1.9)
    for ax, (group, column) in zip(axes, product(groups, columns), strict=True):
        for variant in groups[group]:
            style = look.get(variant.series, OTHER)
            for run in variant.runs:
                if points := [(float(row["epoch"]), float(row[column])) for row in run.curve if row.get(column)]:
                    ax.plot(*zip(*points, strict=True), color=style.color, marker=style.marker, markersize=3.5, lw=1)
        if not ax.lines:
            ax.text(0.5, 0.5, "not measured", transform=ax.transAxes, ha="center", color=GREY)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        ax.set(xlabel="epoch", ylabel=columns[column], title=group if column == "validation_loss" else "")
    figure.suptitle(f"Learning curves{_part(len(every))}, one line a run")
    legend(figure, [style.handle(name) for name, style in look.items()])
    return figure


def _length(sections: list[Section], look: Looks) -> Figure:
    every = _trained_groups(sections) + [(section, []) for section in sections if not section.of_kind("trained")]
    groups = every[:_MOST_PANELS]
    titles = [_where(variants[0].group if variants else "", section, sections) for section, variants in groups]
    figure, axes = panels(titles, columns=2, height=3 if len(groups) < 3 else 2.5, share=len(sections) == 1)
    for ax, (section, variants) in zip(axes, groups, strict=True):
        measure = section.measure
        shown = [*variants, *section.of_kind("reference"), *section.of_kind("baseline")]
        openings = sorted((row.score("length"), row.score(f"opening_{measure}")) for row in shown)
        ax.plot(*zip(*openings, strict=True), color="#b0b0b0", marker="|", label=_OPENING)
        ax.axvline(section.variants[0].score("reference_length"), color=GREY, ls=":", label="the references' length")
        for variant in shown:
            point, style = (variant.score("length"), variant.score(measure)), look.get(variant.series, OTHER)
            ax.plot(*point, color=style.color, marker=style.marker, markersize=7)
            if variant.kind != "trained":
                ax.annotate(variant.title, point, (3, 5), textcoords="offset points", color=GREY, size=8)
        ax.margins(0.14)
        ax.set(xlabel="words per summary", ylabel=MEASURES[measure].title)
    _title(figure, f"Length against ROUGE{_part(len(every))}", sections)
    legend(figure, [style.handle(name) for name, style in look.items()])
    return figure


def _trained_groups(sections: list[Section]) -> list[tuple[Section, list[Variant]]]:
    groups = defaultdict(list)
    for place, section in enumerate(sections):
        for row in section.of_kind("trained"):
            groups[place, row.group].append(row)
    return [(sections[place], rows) for (place, _), rows in groups.items()]


def _part(groups: int) -> str:
    return f" (the first {_MOST_PANELS} of {groups} groups)" if groups > _MOST_PANELS else ""


def _warned(row: Variant, section: Section) -> str:
    return f"{row.title} ({', '.join(found)})" if (found := faults(row, section)) else row.title


def _where(title: str, section: Section, sections: list[Section]) -> str:
    """A panel's title, which names its articles if the figure's title cannot."""
    return title if len(sections) == 1 else f"{title}\n{section.title.replace(' split,', ',')}"


def _title(figure: Figure, title: str, sections: list[Section]) -> None:
    figure.suptitle(fill(f"{title}: {sections[0].title}", _TITLE_WIDTH) if len(sections) == 1 else title)
