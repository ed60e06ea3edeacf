"""How the figures look. Each series has one colour and one marker, so that none is told by colour alone."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

WIDTH = 9.0  # inches
GREY = "#6e6e6e"

# Okabe and Ito's palette for colour-blind readers, without its pale yellow.
_COLOURS = ("#000000", "#0072b2", "#e69f00", "#009e73", "#56b4e9", "#d55e00", "#cc79a7")
_MARKERS = "oDs^vPX<>ph"


@dataclass(frozen=True)
class Look:
    color: str
    marker: str

    def handle(self, label: str) -> Line2D:
        return Line2D([], [], color=self.color, marker=self.marker, linestyle="", label=label)


OTHER = Look(GREY, "*")
Looks = dict[str, Look]


def looks(embeddings: Iterable[str]) -> Looks:
    """The first series is black. Any other keeps its colour from report to report, unless that one is taken."""
    found: Looks = {}
    free: list[str] = []
    for place, name in enumerate(dict.fromkeys(embeddings)):
        wish = crc32(name.encode()) % len(_COLOURS) if place else 0
        free = free or list(_COLOURS)
        free.remove(colour := _COLOURS[wish] if _COLOURS[wish] in free else free[0])
        found[name] = Look(colour, _MARKERS[place % len(_MARKERS)])
    return found


def house_style() -> AbstractContextManager[None]:
    """Ours, whatever the user's matplotlibrc says, so that the same scores give the same bytes."""
    return matplotlib.style.context(["default", Path(__file__).with_name("house.mplstyle")])


def panels(titles: Sequence[str], columns: int, height: float, share: bool = False) -> tuple[Figure, list[Axes]]:
    """A grid with one panel for each title."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(WIDTH, 0.9 + rows * height))
    axes: list[Axes] = []
    for place, title in enumerate(titles, 1):
        first = axes[0] if share and axes else None
        axes.append(figure.add_subplot(rows, columns, place, title=title, sharex=first, sharey=first))
    return figure, axes


def legend(figure: Figure, handles: Sequence[Line2D]) -> None:
    """`handles`, and once each whatever was drawn with a label."""
    drawn = [handle for ax in figure.axes for handle in ax.get_legend_handles_labels()[0]]
    named = {str(handle.get_label()): handle for handle in [*handles, *drawn]}
    columns = len(named) if sum(len(label) + 8 for label in named) < 125 else 4
    figure.legend(named.values(), named, loc="outside lower center", ncols=columns)


def name_points(ax: Axes, points: Mapping[str, tuple[float, float]]) -> None:
    """Names in a column beside the panel, each with a thin line to its point, so that none covers another."""
    bottom, top = ax.get_ylim()
    gap, below = min(0.055, 1 / len(points)), -1.0
    for place, (name, point) in enumerate(sorted(points.items(), key=lambda item: item[1][1])):
        below = min(max((point[1] - bottom) / (top - bottom), below + gap), 1 - gap * (len(points) - 1 - place))
        line = {"arrowstyle": "-", "color": "#c4c4c4", "linewidth": 0.5, "relpos": (0, 0.5), "shrinkB": 5}
        ax.annotate(name, point, (1.02, below), textcoords="axes fraction", va="center", size=8, arrowprops=line)


def notice(text: str) -> Figure:
    """Stands in for a figure that has nothing to show."""
    figure = Figure(figsize=(WIDTH, 0.8))
    figure.text(0.5, 0.5, text, ha="center", va="center", color=GREY)
    return figure


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # such a letter shows as a box
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
