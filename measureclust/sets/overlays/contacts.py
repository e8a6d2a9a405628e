"""Which blocks fit through a vertex of an arrangement, and which edges are closer than τ."""

import numpy as np

from ..._core.arrays import Indices, Mask
from ..._core.types import Number
from ...numbers.exact import is_dyadic
from ...numbers.reals import Reals
from .arrangement import Arrangement
from .base import Blocks
from .passes import CellPasses, spread
from .strokes import Vectors

#: The direction with given signs of x and y, in eighths of a turn.
_EIGHTHS = np.array([[-1, 2, 6], [0, 1, 7], [4, 3, 5]])


def pinches(plane: Arrangement, rank: Indices, blocks: Blocks) -> CellPasses:
    """Passes through the vertices at which a level set falls into several sectors.

    Two sectors are joined if each holds a block that contains the vertex. A block reaches up to the
    lowest face that it covers there. With positive weights no level set ends in a cusp, so a convex
    block always fits.
    """
    level = rank[plane.face]
    rises = np.bincount(plane.tail, level < level[plane.successor])
    halves = plane.around[(rises > 1)[plane.tail[plane.around]]]
    if blocks.name == "convex" or blocks.tau is not None or not len(halves):
        return _through(plane.tail[halves], plane.face[halves], level[halves])
    if blocks.are_boxes or blocks.p == 1:
        block, half = _quadrants(plane, halves, blocks)
    else:
        block, half = _half_planes(plane, halves, blocks.p)
    order = np.lexsort((level[half], block))
    lowest = half[order[np.diff(block[order], prepend=-1) != 0]]
    return _through(plane.tail[lowest], plane.face[lowest], level[lowest])


def _through(vertex: Indices, face: Indices, level: Indices) -> CellPasses:
    """Join the blocks at each vertex, each to the next higher one."""
    order = np.lexsort((level, vertex))
    same = vertex[order[1:]] == vertex[order[:-1]]
    lower, higher = order[:-1][same], order[1:][same]
    return CellPasses(face[lower], face[higher], level[lower])


def _next_in(plane: Arrangement, halves: Indices) -> Indices:
    """For the half-edges of whole vertices, the index of each one's successor among them."""
    index = np.empty(len(plane.tail), np.int64)
    index[halves] = np.arange(len(halves))
    return index[plane.successor[halves]]


def _quadrants(plane: Arrangement, halves: Indices, blocks: Blocks) -> tuple[Indices, Indices]:
    """Each quadrant at a vertex, as a number, with each sector that it covers in part."""
    if blocks.name == "dyadic":
        x, y = (axis.exact(plane.tail[halves]) for axis in (plane.points.x, plane.points.y))
        halves = halves[
            np.array([is_dyadic(a) and is_dyadic(b) for a, b in zip(x, y, strict=True)])
        ]
    way, outward = plane.tangents(halves), 1 - 2 * (halves & 1)
    across = (way.x, way.y) if blocks.are_boxes else (way.x + way.y, way.y - way.x)
    eighth = _EIGHTHS[across[0].sign() * outward, across[1].sign() * outward]
    # An arc that starts along an axis bends into one of the quadrants next to it.
    eighth = (eighth + plane.curvatures(halves) * (eighth % 2 == 0)) % 8
    width = (eighth[_next_in(plane, halves)] - eighth) % 8
    sector, quadrant = np.nonzero((np.arange(1, 8, 2) - eighth[:, None]) % 8 <= width[:, None])
    return 4 * plane.tail[halves[sector]] + quadrant, halves[sector]


def _half_planes(plane: Arrangement, halves: Indices, p: Number) -> tuple[Indices, Indices]:
    """Each smooth block at a vertex, as a number, with each sector that it covers in part.

    Two such blocks lie in different sectors only if they are tangent, with a cusp on both sides.
    """
    vertex, way = plane.tail[halves], plane.tangents(halves)
    # Up and down are at the end of one side of a vertex and at the start of the other.
    upright = way.x.sign() == 0
    down = upright & (way.y.sign() < 0)
    slope = (plane.slopes(halves) * (1 - 2 * down)).ranks(vertex)
    turn = 2 * len(halves)
    angle = slope + turn // 2 * ((halves & 1) ^ down)
    following = angle[_next_in(plane, halves)]
    cusp = angle == following
    if p > 2:  # Such a ball is flat on its axes, so it fits into no disc there.
        cusp = cusp & ~upright & (way.y.sign() != 0)
    cusps = np.flatnonzero(cusp)
    stops = (np.searchsorted(vertex, vertex[cusps], side) for side in ("left", "right"))
    block, sector = spread(*stops)
    start, stop = ((end[sector] - angle[cusps[block]]) % turn for end in (angle, following))
    covered = (stop > 0) & ((start < turn // 2) | (stop < start)) | (start > 0) & (
        start < turn // 2
    )
    return block[covered], halves[sector[covered]]


def edges_are_near(plane: Arrangement, first: Indices, second: Indices, tau: Number) -> Mask:
    """Whether the edges of each pair come closer than τ, an arc counting from outside only.

    Edges do not cross, so the least distance is from an end, or along a line through a centre.
    """
    near = np.zeros(len(first), bool)
    for these, those in ((first, second), (second, first)):
        for end in (0, 1):
            unsure = np.flatnonzero(~near)
            ends = plane.points[plane.tail[2 * these[unsure] + end]]
            near[unsure] = points_are_near(plane, ends, those[unsure], tau)
        unsure = np.flatnonzero(~near & (plane.bend[these] != 0))
        if len(unsure):
            near[unsure] = _arcs_are_near(plane, these[unsure], those[unsure], tau)
    return near


def points_are_near(plane: Arrangement, points: Vectors, edges: Indices, tau: Number) -> Mask:
    """Whether each point is closer than τ to its edge, or to an arc from outside."""
    reach, near = Reals.of([tau])[0 * edges], np.zeros(len(edges), bool)
    straight, arc = np.flatnonzero(plane.bend[edges] == 0), np.flatnonzero(plane.bend[edges])
    gap = points[straight] - _foot(plane, edges[straight], points[straight])
    near[straight] = _is_shorter(gap, reach[straight])
    if len(arc):
        center, radius = (
            plane.centers[plane.curve[edges[arc]]],
            plane.radii[plane.curve[edges[arc]]],
        )
        near[arc] = _faces(plane, edges[arc], points[arc] - center, radius, reach[arc])
        for end in (0, 1):
            gap = points[arc] - plane.points[plane.tail[2 * edges[arc] + end]]
            near[arc] |= _is_shorter(gap, reach[arc])
    return near


def _arcs_are_near(plane: Arrangement, arcs: Indices, edges: Indices, tau: Number) -> Mask:
    """Whether each arc comes closer than τ to its edge along a line through its centre."""
    center, radius = plane.centers[plane.curve[arcs]], plane.radii[plane.curve[arcs]]
    reach, near = Reals.of([tau])[0 * edges], np.zeros(len(edges), bool)
    flat, bent = np.flatnonzero(plane.bend[edges] == 0), np.flatnonzero(plane.bend[edges])
    spoke = _foot(plane, edges[flat], center[flat]) - center[flat]
    near[flat] = _faces(plane, arcs[flat], spoke, radius[flat], reach[flat])
    spoke = plane.centers[plane.curve[edges[bent]]] - center[bent]
    radii = radius[bent] + plane.radii[plane.curve[edges[bent]]]
    near[bent] = _faces(plane, arcs[bent], spoke, radii, reach[bent])
    near[bent] &= _passes_through(plane, edges[bent], spoke * -1)
    return near


def _foot(plane: Arrangement, edges: Indices, points: Vectors) -> Vectors:
    """The nearest point of each straight edge."""
    start = plane.points[plane.tail[2 * edges]]
    way = plane.points[plane.tail[2 * edges + 1]] - start
    share = (points - start).dot(way) / way.dot(way)
    # This clips to [0, 1] without a comparison, which would often be a tie.
    return start + way * ((abs(share) - abs(share - 1) + 1) * 0.5)


def _is_shorter(vectors: Vectors, length: Reals) -> Mask:
    return (vectors.dot(vectors) - length * length).sign() < 0


def _faces(plane: Arrangement, arcs: Indices, spoke: Vectors, radius: Reals, reach: Reals) -> Mask:
    """Whether each spoke passes through its arc and ends less than ``reach`` beyond ``radius``."""
    near = _is_shorter(spoke, radius + reach) & ~_is_shorter(spoke, radius)
    near[near] = _passes_through(plane, arcs[near], spoke[near])
    return near


def _passes_through(plane: Arrangement, arcs: Indices, spoke: Vectors) -> Mask:
    """Whether each direction from the centre passes through its arc."""
    center, bend = plane.centers[plane.curve[arcs]], plane.bend[arcs]
    start, end = (plane.points[plane.tail[2 * arcs + i]] - center for i in (0, 1))
    return (start.cross(spoke).sign() * bend >= 0) & (spoke.cross(end).sign() * bend >= 0)
