"""How the figures look. All but the learning curves are charts with a row for each system, and panels side by side."""

import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from copysum.report.phrases import shortened
from copysum.report.variants import FROM_SCRATCH, RUNGS, Variant

WIDE, NARROW = 9.0, 4.4  # inches, for a laptop and for a phone
INK, GREY = "#1c2430", "#6b7280"
# Okabe and Ito's palette for colour-blind readers, without its pale yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)

_BAND = "#eef4fa"  # behind the best system
_RUNG_COLOURS = dict(zip(reversed(RUNGS), COLOURS, strict=False)) | {FROM_SCRATCH: INK}
# In inches.
_MARGIN, _TITLE, _PANEL_TITLE, _ROW, _HEADING, _AXIS, _LETTER = 0.2, 0.7, 0.3, 0.42, 0.36, 0.45, 0.082
_NAME_WIDTH = 44  # letters


class Point(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None
    hollow: bool = False
    tick: float | None = None  # a grey mark to compare it with
    note: str = ""  # stands in place of its value


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str  # a sentence on what it shows
    points: dict[Variant, Point]
    form: str = "{:.1f}"
    line: float | None = None  # is drawn through all rows


@dataclass(frozen=True)
class Chart:
    title: str
    subtitle: str
    groups: dict[str, list[Variant]]  # the rows, by heading
    panels: list[Panel]
    best: Variant | None = None
    remarks: dict[Variant, str] = field(default_factory=dict)  # under a row's name, in place of its rung

    @property
    def rows(self) -> list[Variant]:
        return [row for rows in self.groups.values() for row in rows]

    @property
    def body(self) -> float:
        return _HEADING * len(self.groups) + _ROW * len(self.rows)

    @property
    def height(self) -> float:
        return _TITLE * bool(self.title) + _PANEL_TITLE + self.body + _AXIS


def draw(charts: Sequence[Chart], width: float = WIDE) -> Figure:
    """One chart below the other. In a narrow figure, each panel stands by itself."""
    if width < WIDE:
        charts = [
            replace(chart, title="" if place else chart.title, panels=[panel])
            for chart in charts
            for place, panel in enumerate(chart.panels)
        ]
    top = sum(chart.height for chart in charts) + _MARGIN / 2
    figure = Figure(figsize=(width, top + _MARGIN))
    for chart in charts:
        _draw_chart(figure, chart, top)
        top -= chart.height
    return figure


def _draw_chart(figure: Figure, chart: Chart, top: float) -> None:
    width, height, inches = figure.get_figwidth(), figure.get_figheight(), figure.dpi_scale_trans
    if chart.title:
        size = min(14, 115 * (width - 2 * _MARGIN) / len(chart.title))
        figure.text(_MARGIN, top - 0.15, chart.title, size=size, weight="bold", va="center", transform=inches)
        figure.text(_MARGIN, top - 0.43, chart.subtitle, color=GREY, va="center", transform=inches)
        top -= _TITLE
    top -= _PANEL_TITLE
    places, names = _draw_names(figure, chart, top)
    step = (width - names - _MARGIN) / len(chart.panels)
    for place, panel in enumerate(chart.panels):
        left, bottom = names + place * step + _MARGIN, top - chart.body
        ax = figure.add_axes((left / width, bottom / height, (step - _MARGIN) / width, chart.body / height))
        ax.set(ylim=(bottom, top), yticks=[], facecolor="none")
        ax.set_title(panel.title, loc="left")
        ax.spines["left"].set_visible(False)
        ax.xaxis.set_major_locator(MaxNLocator(max(2, int(step * 1.6)), steps=[1, 2, 5, 10]))
        if panel.line is not None:
            ax.axvline(panel.line, color=GREY, linewidth=0.9, linestyle=(0, (4, 3)), zorder=1)
        for row, point in panel.points.items():
            y, colour = places[row] - 0.07, _RUNG_COLOURS.get(row.rung, GREY)
            if point.tick is not None:
                ax.plot(point.tick, y, "|", color=GREY, markersize=11, markeredgewidth=1.4)
            if point.interval:
                ax.plot(point.interval, [y, y], color=colour, linewidth=2.2, alpha=0.45, solid_capstyle="round")
            face = "white" if point.hollow else colour
            ax.plot(point.value, y, "o", color=colour, markerfacecolor=face, markersize=7, markeredgewidth=1.4)
            label = point.note or panel.form.format(point.value)
            text = ax.annotate(label, (point.value, y), (0, 6), textcoords="offset points", ha="center", size=8.5)
            # Above the dashed line and below the point, so that no line runs through it.
            text.set(zorder=1.5, bbox={"color": _BAND if row is chart.best else "white", "pad": 0})
        ax.margins(x=0.1)


def _draw_names(figure: Figure, chart: Chart, top: float) -> tuple[dict[Variant, float], float]:
    """Write the headings and the rows' names. Gives the height of each row's middle, and the width that they take."""
    width, inches, places, longest = figure.get_figwidth(), figure.dpi_scale_trans, {}, 0.0
    most = min(_NAME_WIDTH, int(width / 2 / _LETTER))
    for heading, rows in chart.groups.items():
        figure.text(
            _MARGIN, top - _HEADING + 0.08, heading.upper(), size=8, weight="bold", color=GREY, transform=inches
        )
        top -= _HEADING
        for row in rows:
            places[row], top = top - _ROW / 2, top - _ROW
            name, remark = shortened(row.title, most), shortened(chart.remarks.get(row, row.rung), most * 5 // 4)
            y, colour = places[row], _RUNG_COLOURS.get(row.rung, GREY)
            figure.text(_MARGIN, y + (0.02 if remark else -0.05), name, size=10, transform=inches)
            figure.text(_MARGIN, y - 0.14, remark, size=8, color=GREY if colour == INK else colour, transform=inches)
            longest = max(longest, len(name), 0.8 * len(remark), len(heading))
            if row is chart.best:
                band = Rectangle((_MARGIN / 2, top), width - _MARGIN, _ROW, color=_BAND, transform=inches, zorder=-1)
                figure.add_artist(band)
    return places, _MARGIN + longest * _LETTER


def house_style() -> AbstractContextManager[None]:
    """Ours, whatever the user's matplotlibrc says, so that the same scores give the same bytes."""
    return matplotlib.style.context(["default", Path(__file__).with_name("house.mplstyle")])


def notice(text: str) -> Figure:
    """Stands in for a figure that has nothing to show, as DVC needs every output of a stage."""
    figure = Figure(figsize=(WIDE, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center", color=GREY)
    return figure


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # such a letter shows as a box
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
