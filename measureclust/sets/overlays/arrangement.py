"""The exact subdivision of the plane by segments and arcs."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.kernels import kernel
from ...numbers.reals import Reals, batched, concatenate, distinct, representatives
from ..curve_boxes import of_circles, of_segments
from ..search import CurveTree
from .crossings import crossings, spanning
from .passes import labelled, spread
from .strokes import Outline, Vectors

#: Computed vertices are rounded afresh unless they are this accurate, relative to their size.
_ACCURACY = 2.0**-42
_PAIRS_AT_ONCE = 2**17


class Arrangement:
    """Vertices, edges and faces. Edges meet only at their ends, and face 0 is the outside.

    Vertices are sorted by x and then by y, and each edge runs from a lower to a higher one. Edge e
    has the half-edges 2e (forward) and 2e + 1 (backward), each with a face on its left.

    Attributes
    ----------
    tail, face, successor
        For each half-edge: its first vertex, its face, and the next half-edge anticlockwise around
        that vertex. So its face fills the sector up to the successor.
    bend, curve
        For each edge: 0 if it is straight, 1 if it bends left and -1 if right; and its index in
        ``anchors`` and ``ways``, which span the segments, or else in ``centers`` and ``radii``.
    """

    def __init__(self, outline: Outline) -> None:
        self._cut(outline)
        self._order_around_vertices()
        self._find_faces()

    def _cut(self, outline: Outline) -> None:
        """Cut the curves at their crossings. A circle is two curves: its lower and upper half."""
        ids = outline.points.ranks()
        points = outline.points[representatives(ids)]
        start, end, straight = ids[outline.start], ids[outline.end], outline.turn == 0
        way, start, end = np.sign(end - start), np.minimum(start, end), np.maximum(start, end)
        keys, segment = np.unique((start * len(points) + end)[straight], return_inverse=True)
        ends, n = np.divmod(keys, len(points)), len(keys)
        self.anchors = points[ends[0]]
        self.ways = points[ends[1]] - self.anchors
        circle = outline.radii.ranks(outline.centers.ranks())
        chosen = representatives(circle)
        self.centers, self.radii = outline.centers[chosen], outline.radii[chosen]
        stroke = np.empty(len(start), np.int64)
        stroke[straight] = segment
        stroke[~straight] = n + 2 * circle[outline.circle[~straight]]
        stroke += outline.turn * way < 0

        found = crossings(points, *ends, self.centers, self.radii)
        places = Vectors.concatenate([points, *(crossing.points for crossing in found)])
        tolerance = _ACCURACY * np.fmin(np.abs(places.floats).max(1), np.abs(points.floats).max())
        places = Vectors(places.x.refined(tolerance), places.y.refined(tolerance))
        ids = places.ranks() if len(places) > len(points) else np.arange(len(points))
        count, place = len(places), np.tile(np.arange(len(points), len(places)), 2)
        curve = np.concatenate([*(c.first for c in found), *(c.second for c in found)])
        arc = np.flatnonzero(curve >= n)
        above = (places.y[place[arc]] - self.centers.y[curve[arc] - n]).sign() > 0
        curve[arc] = n + 2 * (curve[arc] - n) + above

        first, last = stroke * count + ids[start], stroke * count + ids[end]
        stops = distinct(np.concatenate([first, last, curve * count + ids[place]]))
        mark, piece = spread(np.searchsorted(stops, first), np.searchsorted(stops, last))
        curve, tail, head = stops[piece] // count, stops[piece] % count, stops[piece + 1] % count
        # Overlapping segments give the same edge, but different arcs can share their ends.
        edge = np.unique(tail * count + head, return_inverse=True)[1]
        if len(self.radii):
            keys = edge * (curve.max() + 2) + np.where(curve < n, 0, curve + 1)
            edge = np.unique(keys, return_inverse=True)[1]
        self._marks = edge, outline.owner[mark], way[mark]
        chosen = representatives(edge)
        curve, tails = curve[chosen], np.column_stack([tail[chosen], head[chosen]]).ravel()
        self.bend = np.where(curve < n, 0, 1 - 2 * ((curve - n) % 2))
        self.curve = np.where(curve < n, curve, (curve - n) // 2)
        used = np.bincount(tails, minlength=ids.max() + 1) > 0
        self.tail = (np.cumsum(used) - 1)[tails]
        self.points = places[representatives(ids)[used]]

    def tangents(self, halves: Indices) -> Vectors:
        """The direction of each half-edge's edge at the half-edge's tail, taken forward."""
        bend, curve = self.bend[halves >> 1], self.curve[halves >> 1]
        arc = np.flatnonzero(bend)
        spokes = self.points[self.tail[halves[arc]]] - self.centers[curve[arc]]
        curve[arc] = len(self.ways) + np.arange(len(arc))
        return Vectors.concatenate([self.ways, spokes.turned() * bend[arc]])[curve]

    def curvatures(self, halves: Indices) -> Indices:
        """1 for a half-edge that bends left, -1 for one that bends right, and 0 if straight."""
        return self.bend[halves >> 1] * (1 - 2 * (halves & 1))

    def slopes(self, halves: Indices) -> Reals:
        """A number that grows with the angle of `tangents`, from -1 (down) to 1 (up)."""
        tangents = self.tangents(halves)

        def slope(rows: Indices) -> list[Reals]:
            tangent = tangents[rows]
            return [tangent.y / (tangent.x + abs(tangent.y))]

        return batched(slope, np.arange(len(halves)))[0]

    def _order_around_vertices(self) -> None:
        """Sort by direction, forward half-edges first. Tangent ones are sorted by curvature."""
        halves = np.arange(len(self.tail))
        side = 2 * self.tail + (halves & 1)
        key = side * len(halves)
        shared = np.flatnonzero(np.bincount(side)[side] > 1)
        key[shared] += self.slopes(shared).ranks(side[shared])
        curvature = self.curvatures(halves)
        arc = np.flatnonzero(curvature)
        curvature[arc] *= len(self.radii) - self.radii.ranks()[self.curve[arc >> 1]]
        #: The half-edges of vertex v, anticlockwise, are ``around[fans[v]:fans[v + 1]]``.
        self.around = np.lexsort((curvature, key)) if len(arc) else np.argsort(key)
        self.fans = np.append(0, np.cumsum(np.bincount(self.tail)))
        following = halves + 1
        following[self.fans[1:] - 1] = self.fans[:-1]
        self.successor = np.empty_like(halves)
        self.successor[self.around] = self.around[following]

    def _find_faces(self) -> None:
        """Trace the cycles, and hang the outer cycle of each connected piece into its face."""
        halves = np.arange(len(self.tail))
        cycle = labelled(len(halves), halves, self.successor ^ 1) + 1
        piece = labelled(len(self.points), self.tail[::2], self.tail[1::2])
        leftmost = representatives(piece)
        outer = self.around[self.fans[leftmost + 1] - 1]
        surrounding = np.zeros(len(outer), np.int64)
        if len(outer) > 1:
            ceiling = self._ceilings(self.points[self._topmost(piece)], piece[self.tail[::2]])
            surrounding = np.where(ceiling < 0, 0, cycle[ceiling])
        self.face = labelled(cycle.max() + 1, cycle[outer], surrounding)[cycle]
        self.face_count = int(self.face.max()) + 1

    def _topmost(self, piece: Indices) -> Indices:
        """A highest vertex of each piece."""
        lower, upper = self.points.y.enclosure()
        least = np.full(piece.max() + 1, -np.inf)
        np.maximum.at(least, piece, lower)
        high = np.flatnonzero(upper >= least[piece])
        high = high[np.argsort((-self.points.y[high]).ranks(piece[high]))]
        return high[representatives(piece[high])]

    @cached_property
    def boxes(self) -> Floats:
        """A box of floats around each edge."""
        corners = self.points.boxes()
        return spanning(corners[self.tail[::2]], corners[self.tail[1::2]])

    @cached_property
    def tree(self) -> CurveTree:
        """A search among the edges."""
        return CurveTree(self.boxes, curve_boxes=self.curve_boxes)

    def curve_boxes(self) -> Floats:
        """A curve box around each edge."""
        corners, arcs = self.points.boxes(), np.flatnonzero(self.bend)
        curve_boxes = of_segments(self.boxes, corners[self.tail[::2]], corners[self.tail[1::2]])
        centers, radii = self.centers[self.curve[arcs]], self.radii[self.curve[arcs]]
        curve_boxes[arcs] = of_circles(
            self.boxes[arcs], centers.boxes(), np.transpose(radii.enclosure())
        )
        return curve_boxes

    @cached_property
    def _position(self) -> Indices:
        return representatives(self.around)

    def _heights(self, x: Reals, edges: Indices) -> Reals:
        """The y of each edge at an x that it spans. No edge may be vertical."""
        order = np.argsort(self.bend[edges] != 0, kind="stable")
        straight, arc = np.split(order, [np.count_nonzero(self.bend[edges] == 0)])
        start, way = (
            self.points[self.tail[2 * edges[straight]]],
            self.ways[self.curve[edges[straight]]],
        )
        heights = [start.y + way.y * (x[straight] - start.x) / way.x]
        if len(arc):
            center, radius = (
                self.centers[self.curve[edges[arc]]],
                self.radii[self.curve[edges[arc]]],
            )
            offset = x[arc] - center.x
            rise = ((radius - offset) * (radius + offset)).sqrt()
            heights.append(center.y - rise * self.bend[edges[arc]])
        return concatenate(heights)[representatives(order)]

    def _ceilings(self, points: Vectors, below: Indices | None = None) -> Indices:
        """The first backward half-edge straight above each point moved slightly left, or -1.

        ``below`` names, for each edge, a point that is known to be no lower than it.
        """
        found, corners, top = np.full(len(points), -1), points.boxes(), self.boxes[:, 3].max()
        waiting = np.arange(len(points))
        reach = self._first_reach
        # From far below, a ray would need many steps, and its length could overflow.
        corners[:, 1::2] = corners[:, 1::2].clip(min=self.boxes[:, 1].min())
        while len(waiting):
            rays = corners[waiting] + [0, 0, 0, reach]
            ray, edge = self.tree.above(corners[waiting], reach)
            if below is not None:
                foreign = below[edge] != waiting[ray]
                ray, edge = ray[foreign], edge[foreign]
            ends = rays[:, 3].clip(max=top)
            cuts = np.searchsorted(ray, ray[_PAIRS_AT_ONCE::_PAIRS_AT_ONCE])
            for own, edges in zip(np.split(ray, cuts), np.split(edge, cuts), strict=True):
                hit, half = self._lowest_hits(points, waiting[own], edges, ends[own])
                found[hit] = half
            waiting, reach = waiting[(found[waiting] < 0) & (rays[:, 3] < top)], 4 * reach
        return found

    def _lowest_hits(
        self, points: Vectors, ray: Indices, edge: Indices, ends: Floats
    ) -> tuple[Indices, Indices]:
        """The rays that hit one of their edges below their end, and each one's first half-edge."""
        x = points.x[ray]
        spans = (x - self.points.x[self.tail[2 * edge]]).sign() > 0
        spans &= (x - self.points.x[self.tail[2 * edge + 1]]).sign() <= 0
        ray, edge, height = ray[spans], edge[spans], self._heights(x[spans], edge[spans])
        hits = ((height - points.y[ray]).sign() > 0) & ((height - ends[spans]).sign() <= 0)
        ray, half = ray[hits], 2 * edge[hits] + 1
        # Edges that tie end in one vertex, around which the lowest comes last.
        order = np.lexsort((-self._position[half], height[hits].ranks(ray)))
        lowest = order[np.diff(ray[order], prepend=-1) != 0]
        return ray[lowest], half[lowest]

    @cached_property
    def _first_reach(self) -> float:
        """A small part of the typical distance between the edges that a vertical line crosses."""
        left, bottom, right, top = self.boxes.T
        crossed = ((right - left) / (right.max() - left.min())).sum()
        return max(float(top.max() - bottom.min()) / max(crossed, 1) / 16, 1e-300)

    def edges_at(self, points: Vectors) -> tuple[Indices, Indices]:
        """The index of a point and of an edge, for each edge that contains a point."""
        point, edge = self.tree.above(points.boxes(), 0.0)
        here = points[point]
        a, b = here - self.points[self.tail[2 * edge]], here - self.points[self.tail[2 * edge + 1]]
        # An edge is monotone, so it is all of its line or circle that lies in its box.
        on = (a.x.sign() * b.x.sign() <= 0) & (a.y.sign() * b.y.sign() <= 0)
        straight, arc = on & (self.bend[edge] == 0), on & (self.bend[edge] != 0)
        on[straight] = self.ways[self.curve[edge[straight]]].cross(a[straight]).sign() == 0
        spoke, radius = (
            here[arc] - self.centers[self.curve[edge[arc]]],
            self.radii[self.curve[edge[arc]]],
        )
        on[arc] = (spoke.dot(spoke) - radius * radius).sign() == 0
        return point[on], edge[on]

    def faces_at(self, points: Vectors) -> tuple[Indices, Indices]:
        """The index of a point and of a face, for each closed face that contains a point."""
        point, edge = self.edges_at(points)
        free = np.flatnonzero(np.bincount(point, minlength=len(points)) == 0)
        ceiling = self._ceilings(points[free])
        faces = (
            self.face[2 * edge],
            self.face[2 * edge + 1],
            np.where(ceiling < 0, 0, self.face[ceiling]),
        )
        return np.concatenate([point, point, free]), np.concatenate(faces)

    def tour(self) -> tuple[Indices, Indices, Indices, Indices]:
        """A walk from the outside through all faces and back.

        Returns the time of each face, and for each crossing of a stroke its time, the stroke's
        owner, and 1 for entering or -1 for leaving the owner.
        """
        count, left, right = self.face_count, self.face[::2], self.face[1::2]
        graph = coo_array((np.ones(len(left)), (left, right)), shape=(count, count))
        order, parent = breadth_first_order(graph.tocsr(), 0, directed=False)
        enter, leave = _preorder_spans(order, parent)
        door, doors = (
            np.full(count, -1),
            np.flatnonzero(parent[self.face] == self.face[np.arange(len(self.face)) ^ 1]),
        )
        door[self.face[doors]] = doors
        edge, owner, way = self._marks
        inward = (door[left[edge]] == 2 * edge).astype(np.int64) - (
            door[right[edge]] == 2 * edge + 1
        )
        edge, owner, change = edge[inward != 0], owner[inward != 0], (way * inward)[inward != 0]
        face = self.face[2 * edge + (inward[inward != 0] < 0)]
        return (
            enter,
            np.append(enter[face], leave[face]),
            np.tile(owner, 2),
            np.append(change, -change),
        )

    def windings(self) -> Indices:
        """How often the strokes wind around each face."""
        enter, time, _, change = self.tour()
        return np.cumsum(np.bincount(time, change, self.face_count)).astype(np.int64)[enter]


@kernel
def _preorder_spans(order: Indices, parent: Indices) -> Indices:
    """Where each subtree starts and stops in a preorder. ``order`` lists parents first."""
    size = np.ones(len(order), np.int64)
    for i in range(len(order) - 1, 0, -1):
        size[parent[order[i]]] += size[order[i]]
    spans = np.ones((2, len(order)), np.int64)
    enter, leave = spans[0], spans[1]
    enter[order[0]] = 0
    for i in range(1, len(order)):
        node = order[i]
        enter[node] = leave[parent[node]]
        leave[parent[node]] += size[node]
        leave[node] = enter[node] + 1
    return spans
