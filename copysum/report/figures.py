"""The four figures: ROUGE by embedding, gain against training size, learning curves, and length against ROUGE."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from copysum.report.analysis import Comparison, Section, lead_baseline
from copysum.report.experiments import TITLES, Variant
from copysum.report.style import GREY, OTHER, WIDTH, Look, Looks, house_style, legend, looks, notice, panels, png

_OPENING = "the article's opening at the same length"


def figures(sections: Sequence[Section]) -> dict[str, bytes]:
    """PNG images by file name."""
    look = looks(variant.setting("embedding") for section in sections for variant in section.of_kind("trained"))
    scored = [section for section in sections if section.variants]
    drawings = {"rouge.png": _rouge, "gain.png": _gain, "curves.png": _curves, "length.png": _length}
    with house_style():
        return {name: png(draw(scored, look) if scored else notice("No runs.")) for name, draw in drawings.items()}


def _rouge(sections: list[Section], look: Looks) -> Figure:
    places = [_row_places(section.variants) for section in sections]
    heights = [max(rows) + 2 for rows in places]
    figure = Figure(figsize=(WIDTH, 0.5 + sum(0.8 + 0.23 * height for height in heights)), layout="constrained")
    grid = figure.subplots(len(sections), len(TITLES), squeeze=False, sharey="row", height_ratios=heights)
    for section, rows, axes in zip(sections, places, grid, strict=True):
        for ax, measure in zip(axes, TITLES, strict=True):
            for variant, y in zip(section.variants, rows, strict=True):
                _rouge_row(ax, y, variant, measure, section, _look(variant, look))
            if lead := lead_baseline(section.variants, section.measure):
                ax.axvline(lead.score(measure), color=GREY, linestyle="--", linewidth=0.8, zorder=1)
            ax.set_xlabel(TITLES[measure])
            ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            ax.tick_params(axis="y", length=0)
        axes[0].set_yticks(rows, [variant.title for variant in section.variants])
        axes[0].set_ylim(max(rows) + 0.8, -0.8)
        axes[1].set_title(section.evalset.describe(), fontsize=11)
    rows_shown = [variant for section in sections for variant in section.variants]
    handles = [
        Line2D([], [], color="black", label="95% interval"),
        Line2D([], [], color=GREY, marker="|", markersize=10, markeredgewidth=1.2, linestyle="", label=_OPENING),
    ]
    if any(lead_baseline(section.variants, section.measure) for section in sections):
        handles.append(Line2D([], [], color=GREY, linestyle="--", linewidth=0.8, label="best lead baseline"))
    if any(len(variant.runs) > 1 for variant in rows_shown):
        handles.append(Line2D([], [], color="black", marker=".", markersize=3, linestyle="", label="one seed"))
    if any(variant.published and variant.published.same_data for variant in rows_shown):
        handles.append(Line2D([], [], color="black", marker="o", fillstyle="none", linestyle="", label="published"))
    legend(figure, handles)
    return figure


def _row_places(variants: list[Variant]) -> list[float]:
    """One below the other, with a gap before each new pair of dataset and encoder."""
    steps = [1 if before.group == after.group else 1.6 for before, after in pairwise(variants)]
    return np.cumsum([0, *steps]).tolist()


def _rouge_row(ax: Axes, y: float, variant: Variant, measure: str, section: Section, look: Look) -> None:
    ax.plot(variant.score(f"opening_{measure}"), y, "|", color=GREY, markersize=10, markeredgewidth=1.2)
    ax.plot(section.intervals[variant, measure], [y, y], color=look.color, linewidth=1.8)
    ax.plot(variant.score(measure), y, color=look.color, marker=look.marker, markersize=7)
    if len(seeds := variant.seeds(measure)) > 1:
        ax.plot(seeds, [y + 0.36] * len(seeds), ".", color=look.color, markersize=3)
    if (found := variant.published) and found.same_data:
        ax.plot(found.values[measure], y, "o", color=look.color, fillstyle="none", markersize=8)


def _gain(sections: list[Section], look: Looks) -> Figure:
    groups: dict[str, list[Comparison]] = defaultdict(list)
    for section in sections:
        for gain in section.against("plain"):
            groups[_where(gain.variant.prefix + gain.variant.setting("encoder"), section, sections)].append(gain)
    if not groups:
        return notice("No gain to show: it takes `plain` and another embedding in the matrix.")
    figure, axes = panels(list(groups), columns=2, height=3, share=len(sections) == 1)
    everything = [gain for gains in groups.values() for gain in gains]
    names = list(dict.fromkeys(gain.variant.setting("embedding") for gain in everything))
    sizes = sorted({gain.variant.train_pairs or 1 for gain in everything})
    reach = max(np.log(sizes[-1] / sizes[0]), 1)
    for ax, gains in zip(axes, groups.values(), strict=True):
        ax.axhline(0, color="black", linewidth=0.8)
        for place, name in enumerate(names):
            # Side by side, so that no interval hides another.
            shift = np.exp(reach * min(0.025, 0.2 / len(names)) * (place - (len(names) - 1) / 2))
            own = [gain for gain in gains if gain.variant.setting("embedding") == name]
            own.sort(key=lambda gain: gain.variant.train_pairs or 1)
            x = [shift * (gain.variant.train_pairs or 1) for gain in own]
            ax.plot(x, [gain.result.difference for gain in own], color=look[name].color, marker=look[name].marker)
            for at, gain in zip(x, own, strict=True):
                ax.plot([at, at], gain.result.interval, color=look[name].color, linewidth=1)
        ax.set(xscale="log", xlim=(sizes[0] / np.exp(reach / 6), sizes[-1] * np.exp(reach / 6)))
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.xaxis.set_minor_locator(NullLocator())
        ax.set(xlabel="training pairs", ylabel=f"{TITLES[sections[0].measure]} over plain")
    _title(figure, "Gain from pretraining, with 95% intervals", sections)
    legend(figure, [look[name].handle(name) for name in names])
    return figure


def _curves(sections: list[Section], look: Looks) -> Figure:
    groups = {variants[0].group: variants for _, variants in _trained_groups(sections)}
    if not groups:
        return notice("No curves to show: no model was trained.")
    measure = sections[0].measure
    columns = {"train_loss": "training loss", "validation_loss": "validation loss"}
    columns[measure] = f"validation {TITLES[measure]}"
    figure, axes = panels([""] * (len(groups) * len(columns)), len(columns), height=1.9)
    cells = ((group, column) for group in groups for column in columns)
    for ax, (group, column) in zip(axes, cells, strict=True):
        for variant in groups[group]:
            style = _look(variant, look)
            for run in variant.runs:
                if points := [(float(row["epoch"]), float(row[column])) for row in run.curve if row.get(column)]:
                    ax.plot(*zip(*points, strict=True), color=style.color, marker=style.marker, markersize=3.5, lw=1)
        if not ax.lines:
            ax.text(0.5, 0.5, "not measured", transform=ax.transAxes, ha="center", color=GREY)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        ax.set_ylabel(columns[column])
        if column == "validation_loss":
            ax.set_title(group)
    for ax in axes[-len(columns) :]:
        ax.set_xlabel("epoch")
    figure.suptitle("Learning curves, one line a run")
    legend(figure, [style.handle(name) for name, style in look.items()])
    return figure


def _length(sections: list[Section], look: Looks) -> Figure:
    groups = _trained_groups(sections) + [(section, []) for section in sections if not section.of_kind("trained")]
    titles = [_where(variants[0].group if variants else "", section, sections) for section, variants in groups]
    figure, axes = panels(titles, columns=2, height=3 if len(groups) < 3 else 2.5, share=len(sections) == 1)
    for ax, (section, variants) in zip(axes, groups, strict=True):
        measure = section.measure
        shown = [*variants, *section.of_kind("reference"), *section.of_kind("baseline")]
        openings = sorted((row.score("length"), row.score(f"opening_{measure}")) for row in shown)
        ax.plot(*zip(*openings, strict=True), color="#b0b0b0", marker="|")
        ax.axvline(section.variants[0].score("reference_length"), color=GREY, linestyle=":")
        for variant in shown:
            point, style = (variant.score("length"), variant.score(measure)), _look(variant, look)
            ax.plot(*point, color=style.color, marker=style.marker, markersize=7)
            if variant.kind != "trained":
                ax.annotate(variant.title, point, (4, -9), textcoords="offset points", color=GREY, size=8)
        ax.margins(0.14)
        ax.set(xlabel="words per summary", ylabel=TITLES[measure])
    _title(figure, "Length against ROUGE", sections)
    lines = [
        Line2D([], [], color="#b0b0b0", marker="|", label=_OPENING),
        Line2D([], [], color=GREY, linestyle=":", label="the references' length"),
    ]
    legend(figure, [*(style.handle(name) for name, style in look.items()), *lines])
    return figure


def _trained_groups(sections: list[Section]) -> list[tuple[Section, list[Variant]]]:
    groups: dict[str, tuple[Section, list[Variant]]] = {}
    for section in sections:
        for variant in section.of_kind("trained"):
            groups.setdefault(variant.group, (section, []))[1].append(variant)
    return list(groups.values())


def _look(variant: Variant, look: Looks) -> Look:
    return look.get(variant.setting("embedding"), OTHER)


def _where(title: str, section: Section, sections: list[Section]) -> str:
    """A panel's title, which names its articles if the figure's title cannot."""
    return title if len(sections) == 1 else f"{title}\n{section.evalset.describe().replace(' split,', ',')}"


def _title(figure: Figure, title: str, sections: list[Section]) -> None:
    figure.suptitle(f"{title}: {sections[0].evalset.describe()}" if len(sections) == 1 else title)
