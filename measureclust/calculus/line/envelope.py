"""Step functions above and below a density, for sampling."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
import sympy as sp
from flint import arb

from ..._core.arrays import Floats, Mask
from ..._core.errors import InvalidInput, Undecided
from ...numbers.balls import precision
from . import quadrature
from .bounds import quick_bounds
from .compiler import compiled
from .constants import BITS
from .effort import question
from .graph import Arc, FunctionGraph, Stretch
from .quadrature import LARGEST
from .reals import Rational, Real, rounded
from .sampling import Cells, Envelope, refined
from .values import Values

_MOST_QUICK_STRETCHES = 16
_MOST_CELLS = 100_000
_MOST_BOUNDED_CELLS = 2_000
# The cell at a pole is some thousand floats wide, so that floats resolve the cells after it.
_POLE_WIDTH = 2.0**-40
_MODERATE_LOG = 200


def envelope(graph: FunctionGraph) -> Envelope:
    """The bounds. They leave out less of the mass than a float resolves."""
    values = Values(graph, sp.S.One)
    cells = _quickly_bounded(graph, values.cuts)
    if cells is None:
        parts = graph.parts
        with question(graph.variable):
            if parts is graph.stretches:
                cells = np.hstack([_bounded(stretch) for stretch in graph.stretches])
            else:
                values = Values(graph, _unit(graph.arcs))
                cells = _under_arcs(graph, values)
    cells = cells[:, (cells[3] > 0) & (cells[1] > cells[0])]
    with np.errstate(over="ignore", invalid="ignore"):
        area = cells[3] @ (cells[1] - cells[0])
    if area == 0:
        raise InvalidInput("the density is too narrow or too small to be sampled in floats")
    if not np.isfinite(area):
        raise Undecided("no bound on the density was found within floats, so it cannot be sampled")
    return Envelope(cells, values)


def _quickly_bounded(graph: FunctionGraph, cuts: Floats) -> Cells | None:
    if len(graph.stretches) > _MOST_QUICK_STRETCHES:
        return None
    found = []
    for stretch, lo, hi in zip(graph.stretches, cuts, cuts[1:], strict=False):
        if stretch.formula.expr != 0:
            cells = quick_bounds(compiled(stretch.formula.expr), lo, hi)
            if cells is None or not _has_plain_ends(graph, stretch):
                return None
            found.append(cells)
    return np.hstack(found) if found else None


def _has_plain_ends(graph: FunctionGraph, stretch: Stretch) -> bool:
    """Whether floats miss no pole at an end such as π/2. A tail of infinite mass is refused."""
    for place, inner, inward in stretch.ends():
        if place.infinite:
            try:
                with question(graph.variable):
                    stretch.formula.require_integrable(place, inner, inward, graph.order)
            except Undecided:
                return False
            continue
        with precision(BITS):
            gap = place.ball().union(arb(float(place)))
            if not (gap.is_exact() or compiled(stretch.formula.expr).value(gap).is_finite()):
                return False
    return True


def _unit(arcs: list[Arc]) -> sp.Expr:
    """A factor that brings the levels into the range of floats, as a likelihood needs."""
    levels = [level.ball() for arc in arcs for level in (arc.left, arc.right)]
    with precision(BITS):
        top = max((float(b.log()) for b in levels if b.is_finite() and b > 0), default=0)
    return sp.exp(-round(top)) if _MODERATE_LOG < abs(top) < math.inf else sp.S.One


def _under_arcs(graph: FunctionGraph, values: Values) -> Cells:
    cells = np.hstack([_monotone(values, arc) for arc in graph.arcs])
    starts = np.array([float(arc.lo) for arc in graph.arcs])
    rises = np.array([graph.order(arc.right, arc.left) > 0 for arc in graph.arcs])
    return refined(cells, partial(_monotone_halves, values, starts, rises), _MOST_CELLS)


def _monotone(values: Values, arc: Arc) -> Cells:
    """The first cells of an arc, whose bounds are the values at their ends."""
    places, heights = [arc.lo, arc.hi], [values.height(arc.left), values.height(arc.right)]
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
            cells.append(_at_pole(values, arc, places[side], edges[side], inward))
        else:
            continue
        heights[side] = values(np.array([edges[side]]))[0]
    return np.array([*cells, [*edges, *sorted(heights)]]).T


def _at_pole(values: Values, arc: Arc, pole: Real, edge: float, inward: int) -> list[float]:
    """A flat cell with the mass between a pole and an edge. It leaves out the pole itself."""
    lo, hi = (pole, Rational(arb(edge).fmpq()))[::inward]
    mass = rounded(quadrature.integral(arc.formula.expr, lo, hi, goal=24), values.scale)
    start, stop = sorted([math.nextafter(float(pole), edge), edge])
    return [start, stop, mass / (stop - start), mass / (stop - start)]


def _monotone_halves(
    values: Values, starts: Floats, rises: Mask, cells: Cells, middle: Floats
) -> Cells:
    lo, hi, lower, upper = cells
    value = np.clip(values(middle), lower, upper)
    rising = rises[np.searchsorted(starts, middle) - 1]
    below, above = np.array([lower, value]), np.array([value, upper])
    left, right = np.where(rising, below, above), np.where(rising, above, below)
    return np.hstack([[lo, middle, *left], [middle, hi, *right]])


def _bounded(stretch: Stretch) -> Cells:
    """The cells of a stretch with endless turns, from interval arithmetic."""
    program = compiled(stretch.formula.expr)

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
