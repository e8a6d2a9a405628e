"""The overlay of polygons and discs: its cells are the faces of their arrangement."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.types import Coordinates, Number
from ...numbers.exact import to_sympy
from ...numbers.reals import Reals, batched, objects, representatives
from ..base import Set
from ..search import CurveTree, boxes_of
from ..solids import CORNERS, Point
from .arrangement import Arrangement
from .base import Blocks, Overlay, Patch, Terms, parts_of, symbolic_sums
from .contacts import edges_are_near, pinches
from .hidden import without_hidden
from .levels import Weights
from .outline import outline_of
from .passes import CellPasses, combined, spread, with_near
from .strokes import Outline, Vectors

if TYPE_CHECKING:
    from shapely import Geometry

#: With more irrational corners than this, closed forms are too long to be of use.
MOST_SYMBOLIC_CORNERS = 1000
_POINTS_AT_ONCE = 2**15
_POINTS_IN_A_TILE = 16


class PlaneOverlay(Overlay):
    """Polygons, discs and regions bounded by their edges and arcs."""

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        parts, term = parts_of(terms)
        outline = outline_of(parts)
        if len(terms) == 1:
            outline = without_hidden(outline, boxes_of(parts))
        self.plane = plane = Arrangement(outline)
        weights = Weights([weight for weight, _ in terms])
        visit, time, owner, change = plane.tour()
        sums = weights.running_sums(plane.face_count, time, term[owner], change)
        self.rank, self.levels = weights.ranked(sums[visit])

    def passes(self, blocks: Blocks) -> CellPasses:
        plane = self.plane
        left, right = plane.face[::2], plane.face[1::2]
        passes = combined(
            CellPasses.joining(self.rank, left, right), pinches(plane, self.rank, blocks)
        )
        if (tau := blocks.tau) is None:
            return passes
        edges = np.flatnonzero(self.rank[left] != self.rank[right])
        higher = np.where(self.rank[left] > self.rank[right], left, right)[edges]
        return with_near(
            passes,
            self.rank,
            tau,
            higher,
            plane.boxes[edges],
            lambda a, b: edges_are_near(plane, edges[a], edges[b], tau),
            partial(CurveTree, curve_boxes=lambda: plane.curve_boxes()[edges]),
        )

    @cached_property
    def _by_face(self) -> tuple[Indices, Indices]:
        face = self.plane.face
        return np.argsort(face), np.append(0, np.cumsum(np.bincount(face)))

    def borders(self, cells: Indices, group: Indices) -> tuple[Indices, Indices]:
        """The half-edges that bound groups of cells, and the group of each."""
        order, starts = self._by_face
        which, place = spread(starts[cells], starts[cells + 1])
        halves = order[place]
        group_of = np.full(len(self.rank), -1, np.int32)
        group_of[cells] = group
        border = group_of[self.plane.face[halves ^ 1]] != group[which]
        return halves[border], group[which[border]]

    def volumes(self, cells: Indices, group: Indices, count: int) -> Array:
        halves, group = self.borders(cells, group)
        areas = _exact_areas(self.plane, halves, group, count) if self.is_exact else None
        return _rounded_areas(self.plane, halves, group, count) if areas is None else areas

    def middles(self) -> Floats:
        face, corners = self.plane.face, self.plane.points.floats[self.plane.tail]
        return np.column_stack([np.bincount(face, x / np.bincount(face)[face]) for x in corners.T])

    def cells_at(self, points: Floats) -> tuple[Indices, Indices]:
        """Among very many points, one stands for all in a tile that no edge passes through."""
        if len(points) < max(_POINTS_AT_ONCE, _POINTS_IN_A_TILE * len(self.plane.bend)):
            return self._faces_at(points)
        tile, boxes = _tiles(points, self.plane.boxes)
        crossed = np.zeros(len(boxes), bool)
        crossed[self.plane.tree.through(boxes)[0]] = True
        doubtful, clear = np.flatnonzero(crossed[tile]), np.flatnonzero(~crossed[tile])
        witnesses, faces = representatives(tile)[~crossed], np.zeros(len(boxes), np.int64)
        point, face = self._faces_at(points[witnesses])
        faces[tile[witnesses[point]]] = face
        point, face = self._faces_at(points[doubtful])
        return np.append(clear, doubtful[point]), np.append(faces[tile[clear]], face)

    def _faces_at(self, points: Floats) -> tuple[Indices, Indices]:
        found: list[tuple[Indices, ...]] = [(np.empty(0, np.int64),) * 2]
        for start in range(0, len(points), _POINTS_AT_ONCE):
            batch = Vectors.of_floats(points[start : start + _POINTS_AT_ONCE])
            point, face = self.plane.faces_at(batch)
            found.append((start + point, face))
        point, face = map(np.concatenate, zip(*found, strict=True))
        return point, face

    def cells_around(self, points: Sequence[Point]) -> tuple[Indices, Indices]:
        axes = zip(*(point.coords for point in points), strict=True)
        return self.plane.faces_at(Vectors(*map(Reals.of, axes)))

    def region(self, cells: Indices, origin: object = None) -> Set:
        return PlanePatch(self, cells, origin)


def _tiles(points: Floats, edges: Floats) -> tuple[Indices, Floats]:
    """Each point's tile in a lattice over the boxes of some edges, and a box around each tile."""
    side, tile = math.isqrt(len(points) // _POINTS_IN_A_TILE), np.zeros(len(points), np.int64)
    for x, lo, hi in zip(points.T, edges[:, :2].min(axis=0), edges[:, 2:].max(axis=0), strict=True):
        shares = (x.clip(lo, hi) - lo) / ((hi - lo) or 1)
        tile = tile * (side + 2) + (shares * side).astype(np.int64) + (x >= lo)
    tile = (np.cumsum(np.bincount(tile) > 0) - 1)[tile]
    sides = np.repeat([[np.inf], [-np.inf]], 2, axis=0) * np.ones(tile.max() + 1)
    for axis in (0, 1):
        np.minimum.at(sides[axis], tile, points[:, axis])
        np.maximum.at(sides[2 + axis], tile, points[:, axis])
    return tile, sides.T


def _rounded_areas(plane: Arrangement, halves: Indices, group: Indices, count: int) -> Floats:
    """Green's formula: a triangle to one corner for each edge, and a cap for each arc."""
    origin = plane.tail[halves[representatives(group)[group]]]

    def offsets(origin: Indices, halves: Indices) -> list[Reals]:
        ends = [plane.points[plane.tail[h]] - plane.points[origin] for h in (halves, halves ^ 1)]
        return [column for end in ends for column in (end.x, end.y)]

    columns = batched(offsets, origin, halves)
    # Far from the origin of the coordinates, their floats may have too few digits for the shape.
    size = np.zeros(count)
    np.maximum.at(size, group, np.abs(columns[0].value) + np.abs(columns[1].value))
    unit = np.ldexp(1.0, np.frexp(size)[1])
    x, y, u, v = (column.refined(1e-11 * size[group]).value / unit[group] for column in columns)
    doubled, curvature = x * v - y * u, plane.curvatures(halves)
    arc = np.flatnonzero(curvature)
    radius = plane.radii.value[plane.curve[halves[arc] >> 1]] / unit[group[arc]]
    angle = 2 * np.arcsin(np.minimum(np.hypot(u - x, v - y)[arc] / (2 * radius), 1))
    cap = np.where(angle < 1e-2, angle**3 / 6 * (1 - angle**2 / 20), angle - np.sin(angle))
    doubled[arc] += curvature[arc] * radius**2 * cap
    with np.errstate(over="ignore"):
        return np.maximum(np.bincount(group, doubled, count) / 2, 0) * unit * unit


def _exact_areas(plane: Arrangement, halves: Indices, group: Indices, count: int) -> Array | None:
    """Green's formula in closed form, unless there are too many irrational corners.

    Along one line or half circle the integral is a difference of a function of the point, so only
    the corners at which the border enters or leaves a curve contribute.
    """
    import sympy

    edge = halves >> 1
    keys = np.unique(group * 3 + plane.bend[edge] + 1, return_inverse=True)[1]
    keys = np.unique(keys * (plane.curve.max() + 1) + plane.curve[edge], return_inverse=True)[1]
    ends = np.append(plane.tail[halves ^ 1], plane.tail[halves])
    corner = np.unique(np.tile(keys, 2) * len(plane.points) + ends, return_inverse=True)[1]
    times = np.bincount(corner, np.repeat([1, -1], len(halves))).astype(np.int64)
    chosen = representatives(corner)[times != 0]
    times, vertex = times[times != 0], ends[chosen]
    edge, group = edge[chosen % len(halves)], group[chosen % len(halves)]
    straight, arc = np.flatnonzero(plane.bend[edge] == 0), np.flatnonzero(plane.bend[edge])
    center, radius = plane.centers[plane.curve[edge[arc]]], plane.radii[plane.curve[edge[arc]]]
    spoke = plane.points[vertex[arc]] - center
    slanted = (spoke.x.sign() != 0) & (spoke.y.sign() != 0)
    if slanted.sum() > MOST_SYMBOLIC_CORNERS:
        return None
    anchors = Vectors.concatenate([plane.anchors[plane.curve[edge[straight]]], center])
    order = np.append(straight, arc)
    swept = anchors.cross(plane.points[vertex[order]]) * (times[order] / 2)
    # The angle from the bottom or top of the circle is asin(x / r), often a multiple of π / 2.
    weight = radius * radius * (times[arc] * plane.bend[edge[arc]] / 2)
    sines = (spoke.x[slanted] / radius[slanted]).exact()
    angles = [
        (to_sympy(factor) * sympy.asin(to_sympy(sine))).expand()
        for factor, sine in zip(weight[slanted].exact(), sines, strict=True)
    ]
    amounts = np.append(swept.exact(), objects(angles))
    areas = symbolic_sums(np.append(group[order], group[arc[slanted]]), count, amounts)
    if len(arc):
        quarters = weight[~slanted] * (spoke.x[~slanted].sign() / 2)
        multiples = symbolic_sums(group[arc[~slanted]], count, quarters.exact())
        for index in np.flatnonzero(multiples != 0):
            areas[index] += sympy.Add(
                *(m * sympy.pi for m in sympy.Add.make_args(multiples[index]))
            )
    return areas


class PlanePatch(Patch):
    """A region bounded by segments and arcs of circles."""

    overlay: PlaneOverlay

    @cached_property
    def _halves(self) -> Indices:
        return self.overlay.borders(self.cells, 0 * self.cells)[0]

    @property
    def outline(self) -> Outline:
        """The boundary, with the region on its left."""
        plane, halves = self.overlay.plane, self._halves
        turn, stroke = plane.curvatures(halves), np.arange(len(halves))
        circles = plane.curve[halves[turn != 0] >> 1]
        points = plane.points[plane.tail[np.append(halves, halves ^ 1)]]
        centers, radii, circle = (
            plane.centers[circles],
            plane.radii[circles],
            np.cumsum(turn != 0) - 1,
        )
        return Outline(
            points, centers, radii, stroke, stroke + len(halves), turn, circle, 0 * stroke
        )

    @cached_property
    def float_bounds(self) -> tuple[float, ...]:
        boxes = self.overlay.plane.boxes[self._halves >> 1]
        return *boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()

    @cached_property
    def bounds(self) -> tuple[Coordinates, Coordinates]:
        corners = self.overlay.plane.points[self.overlay.plane.tail[self._halves]]
        lo, hi = zip(self._range(corners.x), self._range(corners.y), strict=True)
        return lo, hi

    def _range(self, values: Reals) -> list[Number]:
        extremes = representatives(values.ranks())[[0, -1]]
        if self.is_exact:
            return [to_sympy(value) for value in values.exact(extremes)]
        return values.value[extremes].tolist()

    @cached_property
    def _shape(self) -> Geometry:
        import shapely

        # Rounding can make edges cross, so they are noded again before they enclose faces.
        lines = shapely.multilinestrings(_traced(self.overlay.plane, self._halves))
        faces = shapely.get_parts(shapely.polygonize([shapely.node(lines)]))
        if len(faces) > 1:
            faces = faces[self._contains(shapely.get_coordinates(shapely.point_on_surface(faces)))]
        area = faces[0] if len(faces) == 1 else shapely.MultiPolygon(list(faces))
        return area if area.is_valid else shapely.union_all(faces)

    def to_shapely(self) -> Geometry:
        return self._shape


def _traced(plane: Arrangement, halves: Indices) -> Array:
    """Each half-edge as a shapely line. Arcs get as many corners as an exported disc."""
    import shapely

    start, end = (plane.points[plane.tail[half]].floats for half in (halves, halves ^ 1))
    turn, steps = plane.curvatures(halves), np.ones(len(halves), np.int64)
    arc = np.flatnonzero(turn)
    circles = plane.curve[halves[arc] >> 1]
    center, spoke, angle = (
        np.zeros(len(halves), complex),
        np.zeros(len(halves), complex),
        0.0 * turn,
    )
    center[arc] = plane.centers[circles].floats @ [1, 1j]
    spoke[arc] = start[arc] @ [1, 1j] - center[arc]
    angle[arc] = np.angle((end[arc] @ [1, 1j] - center[arc]) / spoke[arc])
    steps[arc] += (np.abs(angle[arc]) * CORNERS / (2 * np.pi)).astype(np.int64)
    line, step = spread(0 * steps, steps + 1)
    places = center[line] + spoke[line] * np.exp(1j * angle[line] * step / steps[line])
    points = np.column_stack([places.real, places.imag])
    points[step == 0], points[step == steps[line]] = start, end
    return shapely.linestrings(points, indices=line)
