"""The four figures: ROUGE by system, gain against training size, learning curves, and length against ROUGE."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from copysum.evaluation.measures import MEASURES
from copysum.report.analysis import Comparison, Section, lead_baseline
from copysum.report.experiments import ROUGES, Variant
from copysum.report.style import GREY, OTHER, WIDTH, Look, Looks, house_style, legend, looks, notice, panels, png

_OPENING = "the article's opening at the same length"


def figures(sections: Sequence[Section]) -> dict[str, bytes]:
    """PNG images by file name."""
    look = looks(variant.about.series for section in sections for variant in section.of_kind("trained"))
    scored = [section for section in sections if section.variants]
    drawings = {"rouge.png": _rouge, "gain.png": _gain, "curves.png": _curves, "length.png": _length}
    with house_style():
        return {name: png(draw(scored, look) if scored else notice("No runs.")) for name, draw in drawings.items()}


def _rouge(sections: list[Section], look: Looks) -> Figure:
    places = [_row_places(section.variants) for section in sections]
    heights = [max(rows) + 2 for rows in places]
    figure = Figure(figsize=(WIDTH, 0.5 + sum(0.8 + 0.23 * height for height in heights)))
    grid = figure.subplots(len(sections), len(ROUGES), squeeze=False, sharey="row", height_ratios=heights)
    for section, rows, axes in zip(sections, places, grid, strict=True):
        for ax, measure in zip(axes, ROUGES, strict=True):
            for variant, y in zip(section.variants, rows, strict=True):
                _rouge_row(ax, y, variant, measure, section, look.get(variant.about.series, OTHER))
            if lead := lead_baseline(section.variants, section.measure):
                ax.axvline(
                    lead.score(measure), color=GREY, linestyle="--", linewidth=0.8, zorder=1, label="best lead baseline"
                )
            ax.set_xlabel(MEASURES[measure].title)
            ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            ax.tick_params(axis="y", length=0)
        axes[0].set_yticks(rows, [variant.title for variant in section.variants])
        axes[0].set_ylim(max(rows) + 0.8, -0.8)
        axes[1].set_title(section.evalset.describe(), fontsize=11)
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


def _gain(sections: list[Section], look: Looks) -> Figure:
    groups: dict[str, list[Comparison]] = defaultdict(list)
    for section in sections:
        for gain in section.against("plain"):
            groups[_where(gain.variant.prefix + gain.variant.about.family, section, sections)].append(gain)
    if not groups:
        return notice("No gain to show: it takes a pretrained system and its control.")
    figure, axes = panels(list(groups), columns=2, height=3, share=len(sections) == 1)
    everything = [gain for gains in groups.values() for gain in gains]
    names = list(dict.fromkeys(gain.variant.about.series for gain in everything))
    sizes = sorted({gain.variant.train_pairs or 1 for gain in everything})
    reach = max(np.log(sizes[-1] / sizes[0]), 1)
    for ax, gains in zip(axes, groups.values(), strict=True):
        ax.axhline(0, color="black", linewidth=0.8)
        for place, name in enumerate(names):
            # Side by side, so that no interval hides another.
            shift = np.exp(reach * min(0.025, 0.2 / len(names)) * (place - (len(names) - 1) / 2))
            own = sorted((g for g in gains if g.variant.about.series == name), key=lambda g: g.variant.train_pairs or 1)
            x, style = [shift * (gain.variant.train_pairs or 1) for gain in own], look[name]
            ax.plot(x, [gain.result.difference for gain in own], color=style.color, marker=style.marker, label=name)
            ax.vlines(x, *np.reshape([gain.result.interval for gain in own], (-1, 2)).T, color=style.color, lw=1)
        ax.set(xscale="log", xlim=(sizes[0] / np.exp(reach / 6), sizes[-1] * np.exp(reach / 6)))
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.xaxis.set_minor_locator(NullLocator())
        ax.set(xlabel="training pairs", ylabel=f"{MEASURES[sections[0].measure].title} over {sections[0].controls}")
    _title(figure, "Gain from pretraining, with 95% intervals", sections)
    legend(figure, [])
    return figure


def _curves(sections: list[Section], look: Looks) -> Figure:
    groups = {variants[0].group: variants for _, variants in _trained_groups(sections)}
    if not groups:
        return notice("No curves to show: no model was trained.")
    measure = sections[0].measure
    columns = {"train_loss": "training loss", "validation_loss": "validation loss"}
    columns[measure] = f"validation {MEASURES[measure].title}"
    figure, axes = panels([""] * (len(groups) * len(columns)), len(columns), height=1.9)
    for ax, (group, column) in zip(axes, product(groups, columns), strict=True):
        for variant in groups[group]:
            style = look.get(variant.about.series, OTHER)
            for run in variant.runs:
                if points := [(float(row["epoch"]), float(row[column])) for row in run.curve if row.get(column)]:
                    ax.plot(*zip(*points, strict=True), color=style.color, marker=style.marker, markersize=3.5, lw=1)
        if not ax.lines:
            ax.text(0.5, 0.5, "not measured", transform=ax.transAxes, ha="center", color=GREY)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        ax.set(xlabel="epoch", ylabel=columns[column], title=group if column == "validation_loss" else "")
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
        ax.plot(*zip(*openings, strict=True), color="#b0b0b0", marker="|", label=_OPENING)
        ax.axvline(section.variants[0].score("reference_length"), color=GREY, ls=":", label="the references' length")
        for variant in shown:
            point, style = (variant.score("length"), variant.score(measure)), look.get(variant.about.series, OTHER)
            ax.plot(*point, color=style.color, marker=style.marker, markersize=7)
            if variant.kind != "trained":
                ax.annotate(variant.title, point, (4, -9), textcoords="offset points", color=GREY, size=8)
        ax.margins(0.14)
        ax.set(xlabel="words per summary", ylabel=MEASURES[measure].title)
    _title(figure, "Length against ROUGE", sections)
    legend(figure, [style.handle(name) for name, style in look.items()])
    return figure


def _trained_groups(sections: list[Section]) -> list[tuple[Section, list[Variant]]]:
    homes = {row.group: section for section in sections for row in section.of_kind("trained")}
    return [(section, [row for row in section.variants if row.group == group]) for group, section in homes.items()]


def _where(title: str, section: Section, sections: list[Section]) -> str:
    """A panel's title, which names its articles if the figure's title cannot."""
    return title if len(sections) == 1 else f"{title}\n{section.evalset.describe().replace(' split,', ',')}"


def _title(figure: Figure, title: str, sections: list[Section]) -> None:
    figure.suptitle(f"{title}: {sections[0].evalset.describe()}" if len(sections) == 1 else title)
