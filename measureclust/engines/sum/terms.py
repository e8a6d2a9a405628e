"""The terms of a sum, sorted by their dimension."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import shapely
import sympy as sp

from ..._core.errors import Undecided
from ...calculus.formulas import as_number
from ...measures.base import Measure
from ...measures.density import CurveDensity, Density
from ...measures.grid import Grid
from ...measures.mixture import GaussianMixture
from ...measures.shapes import Indicator, Uniform
from ...measures.weights import Weight, meant
from ...numbers.decimals import Rounded, as_printed
from ...sets.base import Set
from ...sets.curve import ALONG, Curve, overlapping
from ...sets.interval import Interval
from ...sets.polygon import Polygon
from ...sets.solids import Ball, Box, Point

#: A grid of up to this many cells is added to shapes, curves and atoms as boxes.
_MOST_CELLS = 2**16


class Layers(NamedTuple):
    """A measure as atoms with their weights, densities on curves, and full-dimensional terms."""

    atoms: dict[Point, sp.Expr]
    curves: list[CurveDensity]
    solids: list[Measure]


def layers(P: Measure) -> Layers:
    atoms: dict[Any, sp.Expr] = {}
    curves: list[Any] = []
    solids = []
    for weight, part in P.terms:
        if isinstance(part, CurveDensity):
            curves.append(weight * part)
        elif isinstance(part, Indicator | Uniform) and part.kind == "sum":
            height = _height(weight, part)
            for piece in _pieces(part.set):
                if isinstance(piece, Curve):
                    curves.append(CurveDensity(height, piece))
                else:
                    atom = Point(piece.lo) if isinstance(piece, Interval) else piece
                    atoms[atom] = atoms.get(atom, 0) + height
        else:
            solids.append(part if weight == 1 else weight * part)
    return Layers(atoms, _merged(curves), solids)


def joined(solids: Sequence[Measure]) -> Measure:
    """Full-dimensional terms as one measure that has an engine. Small grids become shapes."""
    if all(P.kind in ("grid", "shapes") for P in solids):
        solids = [
            one
            for P in solids
            for one in (_as_steps(P) if isinstance(P, Grid) and fits_in_boxes(P) else [P])
        ]
    total = reduce(add, solids)
    return as_density(total) if total.kind == "sum" else total


def fits_in_boxes(P: Measure) -> bool:
    """Whether a measure is a grid that is small and plain enough to be added to shapes."""
    if not isinstance(P, Grid) or P.lattice.periodic or P.floor != 0:
        return False
    is_small = isinstance(P.array, np.ndarray) and P.array.size <= _MOST_CELLS
    return is_small and P.lattice.given_volumes is None


def cell_boxes(grid: Grid) -> list[tuple[float, Box]]:
    """The value and the box of each cell in a grid's support."""
    values = grid.reader.weights(grid.array)
    cells = np.argwhere(values)
    lo, hi = (side.tolist() for side in grid.lattice.corners(cells, cells + 1))
    return list(zip(values[values != 0].tolist(), map(Box, lo, hi), strict=True))


def _as_steps(grid: Grid) -> list[Measure]:
    # Cells that differ in the last digit are different levels, unlike typed weights.
    weight = meant(grid.weight)
    return [Rounded(weight * as_printed(cell)) * Indicator(A) for cell, A in cell_boxes(grid)]


def _height(weight: Weight, part: Indicator | Uniform) -> sp.Expr:
    return as_number(weight, "a weight") * as_number(part.height, "a height")


def _pieces(whole: Set) -> list[Set]:
    """The parts of a set that have its dimension. The others have no mass."""
    return [part for part in whole.parts if part.hausdorff_dimension == whole.hausdorff_dimension]


def _merged(parts: list[CurveDensity]) -> list[CurveDensity]:
    """Densities on overlapping stretches of one path, added up."""
    merged = []
    for whole, members in overlapping([part.curve for part in parts]):
        if len(members) == 1:
            merged.append(parts[members[0]])
            continue
        t, densities = whole.limits[0], []
        for part in (parts[index] for index in members):
            _, lo, hi, parameter = part.curve.stretch
            own = {part.curve.limits[0]: parameter.xreplace({ALONG: t})}
            densities.append(Density(part.expr.xreplace(own), (t, lo, hi)))
        merged.append(CurveDensity(reduce(add, densities).expr, whole))
    return merged


def as_density(P: Measure) -> Density:
    """A sum of formulas, mixtures and convex shapes as one `Density`."""
    total = reduce(add, (_one_density(weight, part) for weight, part in P.terms))
    if not isinstance(total, Density):
        raise Undecided("a function on a box cannot be clustered with a measure on the whole space")
    return total


def _one_density(weight: Weight, part: Measure) -> Measure:
    if isinstance(part, GaussianMixture):
        part = part.as_density()
    if isinstance(part, Density):
        return weight * part
    if not isinstance(part, Indicator | Uniform):
        raise Undecided(f"a {type(part).__name__} cannot be clustered together with these measures")
    x = sp.symbols(f"x:{part.dimension}")
    inside = sp.Or(*(_condition(piece, x) for piece in _pieces(part.set)))
    corners = [_exact(corner if len(x) > 1 else [corner]) for corner in part.set.bounds]
    formula = sp.Piecewise((_height(weight, part), inside), (0, True))
    return Density(formula, *zip(x, *corners, strict=True))


def _condition(piece: Set, x: tuple[sp.Symbol, ...]) -> sp.Basic:
    """That ``x`` lies in a convex piece."""
    if isinstance(piece, Interval | Box) or (isinstance(piece, Ball) and piece.p == float("inf")):
        lo, hi = (_exact(corner if len(x) > 1 else [corner]) for corner in piece.bounds)
        return sp.And(*((a <= own) & (own <= b) for a, own, b in zip(lo, x, hi, strict=True)))
    if isinstance(piece, Ball):
        radius, p, *center = _exact([piece.radius, piece.p, *piece.center])
        offsets = [own - middle for own, middle in zip(x, center, strict=True)]
        return sum((one if p % 2 == 0 else abs(one)) ** p for one in offsets) <= radius**p
    if isinstance(piece, Polygon) and shapely.equals(
        piece.to_shapely(), piece.to_shapely().convex_hull
    ):
        corners = list(map(_exact, piece.shell))
        edges = zip(corners, corners[1:] + corners[:1], strict=True)
        return sp.And(*((c - a) * (x[1] - b) >= (d - b) * (x[0] - a) for (a, b), (c, d) in edges))
    raise Undecided(f"{piece!r} is not convex, so it cannot be clustered together with a formula")


def _exact(numbers: Any) -> list[sp.Expr]:
    return [as_number(number, "a coordinate") for number in numbers]
