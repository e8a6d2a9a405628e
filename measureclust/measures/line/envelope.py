"""Step functions above and below a density, for sampling."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from flint import arb

from ..._core.arrays import Floats, Mask
from ..._core.balls import precision
from ..._core.errors import InvalidInput, Undecided
from . import quadrature
from .constants import BITS
from .program import compiled
from .quadrature import LARGEST
from .reals import Rational, Real, as_float
from .sampling import Cells, Envelope, refined

if TYPE_CHECKING:
    from .graph import Arc, Graph, Stretch

_MOST_CELLS = 100_000
_MOST_BOUNDED_CELLS = 2_000
# The cell at a pole is some thousand floats wide, so that floats resolve the cells after it.
_POLE_WIDTH = 2.0**-40


def envelope(graph: Graph) -> Envelope:
    """The bounds. They leave out less of the mass than a float resolves."""
    if graph.parts is graph.stretches:
        cells = np.hstack([_bounded(graph, stretch) for stretch in graph.stretches])
    else:
        cells = np.hstack([_monotone(graph, arc) for arc in graph.arcs])
        starts = np.array([float(arc.lo) for arc in graph.arcs])
        rises = np.array([graph.order(arc.right, arc.left) > 0 for arc in graph.arcs])
        cells = refined(cells, partial(_monotone_halves, graph, starts, rises), _MOST_CELLS)
    cells = cells[:, (cells[3] > 0) & (cells[1] > cells[0])]
    if not cells.size:
        raise InvalidInput("the density is too narrow or too small to be sampled in floats")
    if not np.isfinite(cells).all():
        raise Undecided("no finite bound on the density was found, so it cannot be sampled")
    return Envelope(cells, graph.floats)


def _monotone(graph: Graph, arc: Arc) -> Cells:
    """The first cells of an arc, whose bounds are the values at their ends."""
    places, heights = [arc.lo, arc.hi], [graph.height(arc.left), graph.height(arc.right)]
    if max(heights) == 0:
        return np.empty((4, 0))
    edges, cells = [float(arc.lo), float(arc.hi)], []
    if arc.lo.infinite or arc.hi.infinite:
        reach = quadrature.reach(arc.formula.expr, arc.lo, arc.hi)
    for side, inward in enumerate((1, -1)):
        if places[side].infinite:
            edges[side] = min(max(float(reach[side]), -LARGEST), LARGEST)
        elif math.isinf(heights[side]):
            pole = edges[side]
            width = min(max(abs(pole) * _POLE_WIDTH, 1 / LARGEST), (edges[1] - edges[0]) / 2)
            edges[side] = pole + inward * width
            cells.append(_at_pole(graph, arc, places[side], edges[side], inward))
        else:
            continue
        heights[side] = graph.floats(np.array([edges[side]]))[0]
    return np.array([*cells, [*edges, *sorted(heights)]]).T


def _at_pole(graph: Graph, arc: Arc, pole: Real, edge: float, inward: int) -> list[float]:
    """A flat cell with the mass between a pole and an edge. It leaves out the pole itself."""
    lo, hi = (pole, Rational(arb(edge).fmpq()))[::inward]
    mass = as_float(graph.scaled(quadrature.integral(arc.formula.expr, lo, hi, goal=24)))
    start, stop = sorted([math.nextafter(float(pole), edge), edge])
    return [start, stop, mass / (stop - start), mass / (stop - start)]


def _monotone_halves(
    graph: Graph, starts: Floats, rises: Mask, cells: Cells, middle: Floats
) -> Cells:
    lo, hi, lower, upper = cells
    value = np.clip(graph.floats(middle), lower, upper)
    rising = rises[np.searchsorted(starts, middle) - 1]
    below, above = np.array([lower, value]), np.array([value, upper])
    left, right = np.where(rising, below, above), np.where(rising, above, below)
    return np.hstack([[lo, middle, *left], [middle, hi, *right]])


def _bounded(graph: Graph, stretch: Stretch) -> Cells:
    """The cells of a stretch with endless turns, from interval arithmetic."""
    program = compiled(graph.scale * stretch.formula.expr)

    def bounded(starts: Floats, stops: Floats) -> Cells:
        with precision(BITS):
            ranges = list(map(program.range, map(arb, starts.tolist()), map(arb, stops.tolist())))
            lower = [float(bounds.lo) for bounds in ranges]
            upper = [float(bounds.hi) for bounds in ranges]
        return np.array([starts, stops, np.fmax(lower, 0), np.fmin(upper, np.inf)])

    def halves(cells: Cells, middle: Floats) -> Cells:
        return bounded(np.append(cells[0], middle), np.append(middle, cells[1]))

    lo, hi = quadrature.reach(stretch.formula.expr, stretch.lo, stretch.hi)
    whole = bounded(np.array([float(lo)]), np.array([float(hi)]))
    return refined(whole, halves, _MOST_BOUNDED_CELLS)
