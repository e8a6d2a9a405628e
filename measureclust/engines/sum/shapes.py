"""Shapes with atoms and curves as marks. Atoms are placed exactly."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ...axioms.bases import Balls, ClusteringBase, ConvexSets, DyadicBoxes, Family
from ...measures.base import Measure
from ...numbers.exact import exact, is_dyadic, rounded, sqrt, to_sympy
from ...sets.base import Set
from ...sets.overlays.base import Overlay
from ...sets.polygon import Polygon
from ...sets.predicates import is_subset, meets
from ...sets.solids import Ball, Box, Point
from ..shapes.engine import cells_and_passes, marked_forest
from .graft import Marked
from .marks import common_level, points_of

#: A cell, and the rank up to which a mark is joined to it. The rank 0 leaves the mark uncovered.
Host = tuple[int, int]

# Relative to the size of the coordinates: a step off a curve, and the size of a trial block.
_BESIDE, _BLOCK = 2.0**-40, Fraction(1, 2**36)
_MOST_AXES = 5


def marked_shapes(P: Measure, base: ClusteringBase, roots: Sequence[Set]) -> Marked:
    """The forest of shapes, with a mark for each root of atoms or curves that they cover."""
    cells, passes = cells_and_passes(P, base)
    atoms = [one for root in roots for one in root.parts if isinstance(one, Point)]
    host_of: dict[Set, Host] = dict(zip(atoms, _atom_hosts(cells, atoms, base.sets), strict=True))
    marks = []
    for root in roots:
        points = points_of(root)
        if root.hausdorff_dimension:
            hosts = _curve_hosts(cells, points)
        else:
            hosts = np.array([host_of[atom] for atom in root.parts])
        common_level(root, cells.levels.floats(hosts[:, 1]).tolist(), points)
        marks.append(hosts[len(hosts) // 2])
    cell, rank = np.transpose(marks)
    forest, leaves = marked_forest(P, cells, passes, cell[rank > 0], rank[rank > 0])
    return Marked.of(forest, leaves, cells.levels.column(rank).tolist())


def _curve_hosts(cells: Overlay, points: Floats) -> Indices:
    """The highest cell beside each point, as rounding may have moved it off a border."""
    steps = _BESIDE * abs(points).max() * np.array([(3, 1), (-1, 3), (-3, -1), (1, -3)])
    found = cells.highest_at((points[:, None] + steps).reshape(-1, 2)).reshape(len(points), -1)
    ranks = np.append(cells.rank, 0)[found]
    return np.column_stack([found[np.arange(len(found)), ranks.argmax(axis=1)], ranks.max(axis=1)])


def _atom_hosts(cells: Overlay, atoms: list[Point], family: Family) -> list[Host]:
    around: list[list[int]] = [[] for _ in atoms]
    for atom, cell in zip(*cells.cells_around(atoms), strict=True) if atoms else ():
        if cells.rank[cell]:
            around[atom].append(cell)
    return [
        _host(cells, atom, np.unique(own), family) if own else (-1, 0)
        for atom, own in zip(atoms, around, strict=True)
    ]


def _host(cells: Overlay, atom: Point, around: Indices, family: Family) -> Host:
    """The highest level at which a block of the family within these cells contains the atom."""
    ranks = cells.rank[around]
    any_fits = atom.dimension == 1 and not isinstance(family, DyadicBoxes)
    if any_fits or isinstance(family, ConvexSets):
        return around[ranks.argmax()], ranks.max()
    for rank in np.unique(ranks)[::-1]:
        region = cells.region(around[ranks >= rank])
        for block in _blocks_at(atom, region, cells, family):
            if is_subset(block, region):
                middle = np.reshape(block.float_bounds, (2, 1, -1)).mean(axis=0)
                return cells.highest_at(middle)[0], rank
    return -1, 0


def _blocks_at(atom: Point, region: Set, cells: Overlay, family: Family) -> Iterator[Set]:
    """Small blocks that contain an atom. If any block fits into the region there, one does."""
    place, p = [exact(x) for x in atom.coords], family.p if isinstance(family, Balls) else math.inf
    size = exact(_BLOCK * Fraction(max(map(abs, region.float_bounds))))

    def moved(way: Sequence[Any]) -> list[Any]:
        return [to_sympy(x + size * step) for x, step in zip(place, way, strict=True)]

    yield Box(moved([-1] * len(place)), moved([1] * len(place)))
    if p not in (1, 2, math.inf) or len(place) > _MOST_AXES:
        raise Undecided(f"cannot decide whether a block of {family} reaches {atom} on a border")
    if p == math.inf:
        # A dyadic box straddles every coordinate that is not dyadic.
        free = [not isinstance(family, DyadicBoxes) or is_dyadic(x) for x in place]
        for sides in product(*([(-1, 0), (0, 1)] if own else [(-1, 1)] for own in free)):
            yield Box(*map(moved, zip(*sides, strict=True)))
        return
    axes = np.eye(len(place), dtype=int)
    for way in np.vstack([axes, -axes]).tolist():
        yield Ball(moved(way), to_sympy(size), p)
    for normal in _normals(atom, cells) if p == 2 else ():
        if (length := sqrt(sum(x * x for x in normal))) > 0:
            unit = exact(1 / rounded(length))
            yield Ball(moved([unit * x for x in normal]), to_sympy(size * unit * length))


def _normals(atom: Point, cells: Overlay) -> Iterator[list[Any]]:
    """The directions across the slanted borders that may pass through an atom."""
    place = [exact(x) for x in atom.coords]
    for part in (part for _, member in cells.terms for part in member.parts):
        if not meets(atom, part):
            continue
        if isinstance(part, Ball) and part.p == 1:
            yield from (list(map(exact, signs)) for signs in product((-1, 1), repeat=len(place)))
        elif isinstance(part, Ball):
            yield [exact(center) - x for center, x in zip(part.center, place, strict=True)]
        elif isinstance(part, Polygon):
            for ring in part.rings:
                corners = [(exact(x) - place[0], exact(y) - place[1]) for x, y in ring]
                for (a, b), (c, d) in zip(corners, corners[1:] + corners[:1], strict=True):
                    if a * d == b * c:
                        yield from ([b - d, c - a], [d - b, a - c])
        elif not isinstance(part, Box):
            raise Undecided(f"cannot decide whether a ball within {part!r} reaches {atom}")
