"""How the figures look. Each embedding has one colour and one marker, so that none is told by colour alone."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

WIDTH = 9.0  # inches
GREY = "#6e6e6e"

# Okabe and Ito's palette for colour-blind readers without its pale yellow, then three of Paul Tol's.
_COLOURS = (
    "#000000",
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#56b4e9",
    "#d55e00",
    "#cc79a7",
    "#332288",
    "#999933",
    "#882255",
)
_MARKERS = ("o", "D", "s", "^", "v", "P", "X", "<", ">", "p", "h")
_USUAL_PLACE = {
    **{"plain": 0, "bert": 1, "glove": 2, "elmo": 3, "elmo_tuned": 4, "gpt": 5, "minilm": 6, "minilm_tuned": 7},
    **{"glove_de": 2, "mbert": 8, "glove_mbert": 9},
}
_RC: Any = {
    "text.parse_math": False,  # a `$` in a label is a dollar
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.08,
    "font.size": 9,
    "savefig.dpi": 110,
    "axes.titlesize": 9.5,
    "figure.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ebebeb",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 5.5,
}


@dataclass(frozen=True)
class Look:
    color: str
    marker: str

    def handle(self, label: str) -> Line2D:
        return Line2D([], [], color=self.color, marker=self.marker, linestyle="", label=label)


OTHER = Look(GREY, "*")
Looks = dict[str, Look]


def looks(embeddings: Iterable[str]) -> Looks:
    """The catalogue's embeddings keep their usual place from report to report; any other takes the first free one."""
    names = list(dict.fromkeys(embeddings))
    places: dict[str, int] = {}
    for name in sorted(names, key=lambda name: name not in _USUAL_PLACE):
        place = _USUAL_PLACE.get(name)
        if place is None or place in places.values():
            place = next(free for free in count(1) if free not in places.values())
        places[name] = place
    return {
        name: Look(_COLOURS[places[name] % len(_COLOURS)], _MARKERS[places[name] % len(_MARKERS)]) for name in names
    }


@contextmanager
def house_style() -> Iterator[None]:
    """Ours, whatever the user's matplotlibrc says, so that the same scores give the same bytes."""
    with matplotlib.style.context(["default", _RC]):
        yield


def panels(titles: Sequence[str], columns: int, height: float, share: bool = False) -> tuple[Figure, list[Axes]]:
    """A grid with one panel for each title."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(WIDTH, 0.9 + rows * height), layout="constrained")
    axes: list[Axes] = []
    for place, title in enumerate(titles, 1):
        first = axes[0] if share and axes else None
        axes.append(figure.add_subplot(rows, columns, place, title=title, sharex=first, sharey=first))
    return figure, axes


def legend(figure: Figure, handles: Sequence[Line2D]) -> None:
    columns = len(handles) if sum(len(str(handle.get_label())) + 8 for handle in handles) < 125 else 4
    figure.legend(handles, [str(handle.get_label()) for handle in handles], loc="outside lower center", ncols=columns)


def notice(text: str) -> Figure:
    """Stands in for a figure that has nothing to show."""
    figure = Figure(figsize=(WIDTH, 0.8))
    figure.text(0.5, 0.5, text, ha="center", va="center", color=GREY)
    return figure


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
