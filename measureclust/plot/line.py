"""A density on the line, with each cluster shaded from its birth up."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from .._core.arrays import Floats
from .style import finish, ink, unit_of, with_unit, write
from .view import View, pedestal

_POINTS = 1500
_REFINEMENTS = 12
# An unbounded cluster is drawn as far as its density is this share of the highest one, roughly.
_VISIBLE = 4e-3


def draw(view: View, ax: Axes) -> None:
    """An atom is a pin, as long as its weight. A pole runs out of the picture."""
    locator = view.forest.locator
    spans = [[part.float_bounds for part in region.parts] for region in view.regions]
    unit, density, (births, tops) = _scaled(view)
    ends = np.array([span for own in spans for span in own])
    atoms = np.unique(ends[ends[:, 0] == ends[:, 1], 0])
    modes = locator.columns(view.forest._pruning).get("mode")
    marks = np.union1d(ends, [] if modes is None else modes[view.indices])
    marks = marks[~np.isnan(marks)]
    x, y = _graph(lambda x: density(x[:, None]), marks, atoms)
    pins = dict(zip(atoms.tolist(), density(atoms[:, None]).tolist(), strict=True))
    bottom = max(pedestal(view, births, tops), 0)
    ceiling = _ceiling(x, y, np.array([*births, *tops, *pins.values()]), bottom)
    y = np.minimum(y, 2 * ceiling)
    outlines, fills, bands, heads = [], [], {}, {}
    for node, own in enumerate(spans):
        top = np.inf if view.is_leaf[node] else tops[node]
        for lo, hi in own:
            inside = slice(np.searchsorted(x, lo), np.searchsorted(x, hi, "right"))
            if lo == hi:
                heads[lo] = node
            elif inside.start < inside.stop:
                # Up to the graph, for the hills that were pruned away. Children cover the rest.
                outlines.append(band(x[inside], y[inside], births[node], np.inf))
                bands[node] = band(x[inside], y[inside], births[node], top)
                fills.append(node)
    if fills:
        ax.add_collection(PolyCollection(outlines, facecolors=[view.colours[i] for i in fills]))
        # A thick graph of many hills would hide their colours.
        ax.plot(x, y, color=ink(), lw=np.clip(20 / view.is_leaf.sum(), 0.05, 1))
    if heads:
        _draw_pins(view, heads, pins, np.interp(list(heads), x, y), ax)
    number_bands(view, bands, bottom, ceiling, ax)
    ax.set(xlim=(x[0], x[-1]), ylim=(bottom, ceiling))
    finish(ax, view.axis_names[0], with_unit("density" if fills else "weight", unit), view.note)


def _scaled(view: View) -> tuple[int, Callable[[Floats], Floats], Any]:
    """A power of ten, and in it the density and `View.levels`. A likelihood may need one."""
    locator, exponents = view.forest.locator, np.array(view.exponents)
    unit = unit_of(exponents.max(where=np.isfinite(exponents), initial=-np.inf))
    if not unit or (unit < 0 and np.inf in exponents):
        return 0, locator.level, view.levels
    levels = 10 ** (exponents - unit)
    P: Any = getattr(locator, "measure", None)
    if getattr(P, "expr", None) is None:
        half = 10.0 ** np.clip(unit / 2, -300, 300)
        return unit, lambda points: locator.level(points) / half / half, levels
    import sympy

    from ..calculus.line.values import Values

    values = Values(P.graph, P.graph.scale * sympy.exp(-unit * sympy.Rational(np.log(10))))
    return unit, lambda points: values(points[:, 0]), levels


def band(x: Floats, y: Floats, birth: float, top: float) -> Floats:
    """The corners of the area under a graph that lies between two levels."""
    heights = np.clip(y, birth, top)
    is_corner = np.ones(len(x), bool)
    is_corner[1:-1] = (heights[1:-1] != heights[:-2]) | (heights[1:-1] != heights[2:])
    return np.vstack([(x[0], birth), np.transpose([x, heights])[is_corner], (x[-1], birth)])


def number_bands(
    view: View, bands: dict[int, Floats], bottom: float, ceiling: float, ax: Axes
) -> None:
    """Write each cluster's number where its `band` is thickest, or above one that is too small."""
    for node in sorted(bands.keys() & view.numbers.keys()):
        corners = bands[node]
        x, y = corners[1:-1, 0], np.minimum(corners[1:-1, 1], ceiling)
        birth, highest = max(corners[0, 1], bottom), np.flatnonzero(y == y.max())
        middle = (x[highest[0]] + x[highest[-1]]) / 2
        if np.interp(middle, x, y) < (birth + y.max()) / 2:
            middle = x[highest[0]]
        if not view.is_leaf[node] and y.max() - birth < 0.025 * (ceiling - bottom):
            continue
        is_thin = view.is_leaf[node] and y.max() - birth < 0.08 * (ceiling - bottom)
        place = (middle, y.max() if is_thin else birth + 0.45 * (y.max() - birth))
        write(ax, view.numbers[node], place, (0, 7 * is_thin))


def _draw_pins(
    view: View, heads: dict[float, int], pins: dict[float, float], feet: Floats, ax: Axes
) -> None:
    tips = [(place, pins[place]) for place in heads]
    colours = [view.colours[node] for node in heads.values()]
    stems = [[(tip[0], foot), tip] for tip, foot in zip(tips, feet, strict=True)]
    ax.add_collection(LineCollection(stems, colors=colours, linewidths=2))
    ax.scatter(list(heads), [tip[1] for tip in tips], c=colours, zorder=3, clip_on=False)
    for tip, node in zip(tips, heads.values(), strict=True):
        if node in view.numbers:
            write(ax, view.numbers[node], tip, (6, 0), ha="left")


def _ceiling(x: Floats, y: Floats, levels: Floats, bottom: float) -> float:
    """The top of the picture: above all finite levels, and above most of the flanks of poles."""
    highest = levels[np.isfinite(levels)].max()
    if np.isinf(levels).any():
        even = np.interp(np.linspace(x[0], x[-1], 1000), x, np.nan_to_num(y, posinf=highest))
        highest = max(1.4 * highest, np.percentile(even[even > 0], 96) if even.any() else 0)
    return float(bottom + 1.08 * (highest - bottom)) or 1.0


def _graph(
    density: Callable[[Floats], Floats], marks: Floats, atoms: Floats
) -> tuple[Floats, Floats]:
    """Points on the graph, which resolve the stretches between the marks and the visible tails."""
    anchors = marks[np.isfinite(marks)]
    if len(anchors) < len(marks):
        anchors = np.union1d(anchors, _visible_ends(density, anchors if len(anchors) else [0.0]))
    margin = 0.03 * (np.ptp(anchors) or abs(anchors[0]) or 1)
    stops = np.concatenate([[anchors[0] - margin], anchors, [anchors[-1] + margin]])
    between = np.linspace(stops[:-1], stops[1:], max(_POINTS // len(stops), 8))
    # Both sides of each mark show a jump as upright.
    sides = np.nextafter(anchors[:, None], [-np.inf, np.inf])
    even = np.linspace(stops[0], stops[-1], _POINTS)
    x = np.setdiff1d(np.concatenate([between.ravel(), sides.ravel(), even]), atoms)
    y = density(x)
    for _ in range(_REFINEMENTS):
        steps = np.abs(np.diff(np.nan_to_num(y, posinf=0)))
        steep = np.flatnonzero((steps > 0.02 * steps.max()) & (np.diff(x) > 1e-9 * np.ptp(x)))
        steep = steep[np.argsort(-steps[steep])[:100]]
        middles = np.setdiff1d(x[steep] / 2 + x[steep + 1] / 2, atoms)
        places = np.searchsorted(x, middles)
        x, y = np.insert(x, places, middles), np.insert(y, places, density(middles))
    return x, y


def _visible_ends(density: Callable[[Floats], Floats], anchors: Any) -> Floats:
    """How far the tails show. They may be of any scale, and start at a pole."""
    middle = 0.0
    for decades in np.arange(-250.0, 251), np.linspace(-20, 20, 2500):
        reaches = np.tile(10 ** (middle + decades), 2)
        x = (
            np.repeat([anchors[0], anchors[-1]], len(decades))
            + np.repeat([-1, 1], len(decades)) * reaches
        )
        y = np.nan_to_num(density(x), posinf=0)
        with np.errstate(over="ignore"):
            where_the_mass_is = np.argmax(y * reaches)
        middle = np.log10(reaches[where_the_mass_is])
    highest = np.nan_to_num(density(np.array(anchors)), posinf=0).max()
    scale = max(min(y.max(), 5 * y[where_the_mass_is]), highest)
    seen = np.append(x[y > _VISIBLE * scale], anchors)
    return np.array([seen.min(), seen.max()])
