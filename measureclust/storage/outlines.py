"""A region of a forest of shapes in the plane, as the segments and arcs that bound it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numbers.coordinates import as_number
from ..numbers.exact import to_sympy
from ..numbers.reals import Reals
from ..sets.base import Set
from ..sets.overlays.arrangement import Arrangement
from ..sets.overlays.plane import PlaneOverlay, PlanePatch
from ..sets.overlays.strokes import Outline, Vectors
from .reading import Node
from .writing import Record


def outline_record(A: PlanePatch) -> Record:
    """The strokes, each with the region on its left. All corners are written exactly."""
    outline = A.outline
    starts, ends = outline.points[outline.start], outline.points[outline.end]
    arcs = outline.circle[outline.turn != 0]
    return {
        "type": "outline",
        "is_exact": bool(A.is_exact),
        "strokes": _rows(starts.x, starts.y, ends.x, ends.y),
        "turns": outline.turn.tolist(),
        "circles": _rows(outline.centers.x[arcs], outline.centers.y[arcs], outline.radii[arcs]),
    }


def _rows(*columns: Reals) -> list[tuple[Any, ...]]:
    return list(zip(*(map(to_sympy, column.exact()) for column in columns), strict=True))


def read_outline(node: Node) -> Set:
    """The region of an `outline_record`."""
    turns = [turn.integer(-1, 1) for turn in node["turns"].list()]
    node["turns"].require(turns, "hold a stroke")
    strokes = _read_rows(node["strokes"], len(turns), 4)
    circles = _read_rows(node["circles"], len(turns) - turns.count(0), 3)
    border = _Border(strokes, turns, circles, node["is_exact"].flag())
    outline = border.outline
    starts, ends = np.split(outline.points.ranks(), 2)
    is_closed = (starts != ends).all() and np.array_equal(np.sort(starts), np.sort(ends))
    node["strokes"].require(is_closed, "form closed loops")
    node["circles"].require(_has_true_arcs(outline), "hold each arc within one quadrant")
    node["strokes"].require(set(Arrangement(outline).windings()) == {0, 1}, "bound a region")
    cells = PlaneOverlay([(1, border)])  # type: ignore[list-item]
    return cells.region(np.flatnonzero(cells.rank))


def _read_rows(node: Node, count: int, width: int) -> list[list[Any]]:
    return [[as_number(x, "a corner") for x in row.numbers(width)] for row in node.list(count)]


def _has_true_arcs(outline: Outline) -> bool:
    arcs, radii = outline.turn != 0, outline.radii
    one, other = (outline.points[at[arcs]] - outline.centers for at in (outline.start, outline.end))
    faults = [
        radii.sign() != 1,
        one.cross(other).sign() != outline.turn[arcs],
        *((spoke.dot(spoke) - radii * radii).sign() for spoke in (one, other)),
        *(a.sign() * b.sign() < 0 for a, b in ((one.x, other.x), (one.y, other.y))),
    ]
    return not np.any(faults)


@dataclass(frozen=True, eq=False)
class _Border:
    """As much of a set as an overlay asks of its terms. Unlike an `Outline`, it pickles."""

    strokes: list[list[Any]]
    turns: list[int]
    circles: list[list[Any]]
    is_exact: bool

    dimension = hausdorff_dimension = 2

    @property
    def parts(self) -> tuple[Any, ...]:
        return (self,)

    pieces = parts

    @property
    def float_bounds(self) -> tuple[float, ...]:
        corners = self.outline.points.floats
        return *corners.min(axis=0), *corners.max(axis=0)

    @property
    def outline(self) -> Outline:
        x, y, next_x, next_y = (Reals.of([row[k] for row in self.strokes]) for k in range(4))
        *centers, radii = (Reals.of([row[k] for row in self.circles]) for k in range(3))
        points = Vectors.concatenate([Vectors(x, y), Vectors(next_x, next_y)])
        turn, start = np.array(self.turns), np.arange(len(self.turns))
        end, circle = start + len(start), np.cumsum(turn != 0) - 1
        return Outline(points, Vectors(*centers), radii, start, end, turn, circle, 0 * start)
