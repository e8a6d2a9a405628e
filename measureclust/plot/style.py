"""What all pictures share."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from ..trees.colours import OUTSIDE, PALETTE, shades
from ..trees.text import clipped

_LONGEST_TEXT = 40
_MOST_ELONGATED = 8
_MARKERS = "osD^v"
# Matplotlib takes smaller ranges for empty, and overflows on larger ones.
_MOST_DECADES = 270


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        return new_axes(1, (5.6, 4.0))[0]
    if not isinstance(ax, Axes):
        raise InvalidInput(f"ax must be Matplotlib axes or None, not {type(ax).__name__}")
    return ax


def new_axes(count: int, inches: tuple[float, float], **options: Any) -> list[Axes]:
    """A row of axes in a new figure. Nothing else here touches pyplot."""
    import matplotlib.pyplot as plt

    _, rows = plt.subplots(1, count, figsize=inches, layout="constrained", squeeze=False, **options)
    return list(rows[0])


def ink() -> Any:
    """The colour of text in the current style."""
    return matplotlib.rcParams["text.color"]


def rgb_table(colours: Sequence[str]) -> Floats:
    """One row for each colour, and a last one for the label -1."""
    return to_rgba_array([*colours, OUTSIDE])[:, :3]


def series_style(number: int) -> dict[str, Any]:
    """The colour and marker of one of several lines."""
    return {"color": PALETTE[number % len(PALETTE)], "marker": _MARKERS[number % len(_MARKERS)]}


def plain(text: object) -> str:
    """Users' text, short enough for a label, and shown as it is rather than as mathematics."""
    return clipped(text, _LONGEST_TEXT).replace("$", r"\$")


def objective_name(objective: str) -> str:
    """An objective in words."""
    return objective.replace("_", " ").replace("kmeans", "k-means")


def write(ax: Axes, text: object, place: Any, offset: Any = (0, 0), **options: Any) -> None:
    """Small text with a halo, which can be read on any colour. ``offset`` is in points."""
    halo = withStroke(linewidth=2.2, foreground=ax.get_facecolor()[:3])
    options = {"ha": "center", "va": "center", "fontsize": "small", "zorder": 6, **options}
    ax.annotate(
        str(text), place, offset, textcoords="offset points", path_effects=[halo], **options
    )


def letters_across(ax: Axes) -> int:
    """About how many letters of a label fit below the axes."""
    points = 72 * ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
    return max(int(1.9 * points / float(ax.xaxis.label.get_fontsize())), 20)


def finish(ax: Axes, xlabel: str, ylabel: str, *notes: str, boxed: bool = False) -> None:
    """Name the axes, with the notes on what was left out below."""
    lines = [line for text in (xlabel, *notes) for line in textwrap.wrap(text, letters_across(ax))]
    ax.set(xlabel="\n".join(lines), ylabel=ylabel)
    if not boxed:
        ax.spines[["top", "right"]].set_visible(False)


def count_axis(ax: Axes, least: float, most: float) -> None:
    """Whole numbers along the bottom, on a logarithmic scale if they span a wide range."""
    if most > 30 * least:
        ax.set_xscale("log")
    count_ticks(ax.xaxis, least, most)


def count_ticks(axis: Any, least: float, most: float) -> None:
    """Ticks at whole numbers, written in full."""
    if axis.get_scale() == "log" and most > 8 * least:
        axis.set_major_locator(LogLocator(subs=(1,) if most > 500 * least else (1, 2, 5)))
    else:
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:,.0f}")


def is_drawable(size: float) -> bool:
    """Whether an axis can have this length."""
    return bool(10.0**-_MOST_DECADES < size < 10.0**_MOST_DECADES)


def unit_of(exponent: float) -> int:
    """The power of ten in which to draw values up to ``10**exponent``. It is nearly always 0."""
    return math.floor(exponent) if _MOST_DECADES <= abs(exponent) < math.inf else 0


def in_units(values: Floats, *names: str) -> tuple[Floats, list[str]]:
    """Values of any size in a range that Matplotlib can draw, and the names of their axes."""
    unit = unit_of(math.log10(abs(values).max(initial=0) or 1))
    scaled = values / 10.0 ** (unit // 2) / 10.0 ** (unit - unit // 2)
    return scaled, [with_unit(name, unit) for name in names]


def with_unit(name: str, unit: int) -> str:
    """The name of an axis that counts in a power of ten."""
    return f"{name} / $10^{{{unit}}}$" if unit else name


def keep_proportions(ax: Axes, sides: Any) -> None:
    """Give both axes one scale, unless the picture would become a sliver."""
    width, height = sides
    if 0 < max(sides) <= _MOST_ELONGATED * min(sides) and min(sides) < 1e-29:
        ax.set_box_aspect(height / width)  # Matplotlib's own aspect counts no side as shorter.
    elif max(sides) <= _MOST_ELONGATED * min(sides):
        ax.set_aspect("equal")


def label_colours(count: int) -> list[str]:
    """The colours of the labels of a flat clustering: the palette, then in other shades."""
    cycle = [shades(colour)[shade] for shade in range(3) for colour in PALETTE]
    return [cycle[label % len(cycle)] for label in range(count)]


def legend(ax: Axes, lines: Sequence[Artist], names: list[str]) -> None:
    """A legend that also shows names with a leading underscore, which Matplotlib may drop."""
    texts = ax.legend(lines, ["-"] * len(lines), frameon=False).get_texts()
    for text, name in zip(texts, names, strict=True):
        text.set_text(name)
