"""A tree of boxes that tells a point's cluster without the density, except right at a border."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from .reading import Node
from .writing import Record, narrowed

if TYPE_CHECKING:
    from ..calculus.cells.field import CellBounds, Field
    from ..engines.cells.locator import CellLocator

#: In place of a cluster: the box is cut into 2^d halves, cannot tell, or has one smooth border.
_CUT, UNKNOWN, _BORDER = -2, -3, -4
_MOST_BOXES, _MOST_DEPTH = 2**17, 52
# By dimension, how often all boxes are cut. The engine starts from boxes of that size.
_LEAST_DEPTH = {1: 12, 2: 7, 3: 5}
# A gap is at most the first in size. Up to the second, rounding and bending may hide its sign.
_WIDEST_GAP, _DOUBT = 2**14, 2
_MOST_BEND = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Boxes:
    """The label of each box, breadth first. Bit a of a half or a corner is its side on axis a."""

    #: The lower and the upper corner of the first box.
    box: Floats
    labels: Indices
    #: For each box with a border, the clusters below and above its level, and by how much the
    #: density exceeds that level at the corners.
    sides: Indices
    gaps: Indices

    @classmethod
    def of(cls, locator: CellLocator) -> Boxes:
        """Cut each box in which the density may pass a level at which the cluster changes."""
        field, d = locator.field, locator.dimension
        # For each cluster, and last for no cluster, the levels at which it starts and splits.
        floors, parents = np.append(locator.floors, -np.inf), locator.graph.tree.parent
        is_leaf = np.append(parents[1:], -1) != np.arange(len(parents))
        splits = np.append(np.where(is_leaf, np.inf, floors[1:]), 0.0)
        lo, hi = field.box.T[:, None]
        storeys, room = [], _MOST_BOXES
        for depth in range(_MOST_DEPTH + 1):
            middle, labels = lo / 2 + hi / 2, np.full(len(lo), _CUT)
            storeys.append(labels)
            if depth >= _LEAST_DEPTH[d]:
                bounds, found = _bounds(field, lo, hi), locator.locate(middle)
                crossed = (bounds.low <= splits[found]) & (splits[found] < bounds.high)
                crossed |= (bounds.low <= floors[found]) | bounds.jumps
                labels[~crossed] = found[~crossed]
                room -= 2**d * np.count_nonzero(crossed)
                if room < 0 or depth == _MOST_DEPTH or not crossed.any():
                    break
            cut = labels == _CUT
            lo, hi = (
                _corners(a[cut], b[cut]).reshape(-1, d) for a, b in [(lo, middle), (middle, hi)]
            )
        labels[crossed] = UNKNOWN
        smooth = np.flatnonzero(crossed & ~bounds.jumps)
        ranges = bounds.low[smooth], bounds.high[smooth]
        simple, *borders = _borders(
            locator, floors, splits, _corners(lo[smooth], hi[smooth]), *ranges
        )
        labels[smooth[simple]] = _BORDER
        return cls(field.box.T, np.concatenate(storeys), *borders)

    def record(self, count: int) -> Record:
        """The boxes of ``count`` clusters."""
        return {
            "box": self.box,
            "labels": narrowed(self.labels, count - _BORDER),
            "sides": narrowed(self.sides, count),
            "gaps": narrowed(self.gaps, _WIDEST_GAP),
        }

    @classmethod
    def read(cls, node: Node, count: int, d: int) -> Boxes:
        """The boxes of a `record`."""
        box = node["box"].floats((2, d))
        node["box"].require(d in _LEAST_DEPTH and (box[0] < box[1]).all(), "be a box")
        labels = node["labels"].indices((None,), _BORDER, count)
        cut, borders = np.flatnonzero(labels == _CUT), int((labels == _BORDER).sum())
        is_tree = len(labels) == 1 + 2**d * len(cut) and (cut <= 2**d * np.arange(len(cut))).all()
        node["labels"].require(is_tree, "be a tree of boxes")
        sides = node["sides"].indices((borders, 2), -1, count)
        gaps = node["gaps"].indices((borders, 2**d), -_WIDEST_GAP, _WIDEST_GAP + 1)
        return cls(box, labels, sides, gaps)

    def locate(self, points: Floats) -> Indices:
        """The deepest cluster that holds each point, -1, or `UNKNOWN`."""
        found, d = np.full(len(points), -1), points.shape[1]
        first_halves = 1 + 2**d * (np.cumsum(self.labels == _CUT) - 1)
        borders = np.cumsum(self.labels == _BORDER) - 1
        rows = np.flatnonzero(((self.box[0] <= points) & (points <= self.box[1])).all(axis=1))
        boxes, (lo, hi) = 0 * rows, self.box[:, None].repeat(len(rows), axis=1)
        while len(rows):
            found[rows] = labels = self.labels[boxes]
            at, on = labels == _BORDER, labels == _CUT
            shares = (points[rows[at]] - lo[at]) / (hi[at] - lo[at])
            found[rows[at]] = self._side(borders[boxes[at]], shares)
            rows, boxes, lo, hi = rows[on], boxes[on], lo[on], hi[on]
            middle = lo / 2 + hi / 2
            upper = points[rows] >= middle
            boxes = first_halves[boxes] + upper @ 2 ** np.arange(d)
            lo, hi = np.where(upper, middle, lo), np.where(upper, hi, middle)
        return found

    def _side(self, borders: Indices, shares: Floats) -> Indices:
        gaps = (_corners(1 - shares, shares).prod(axis=2) * self.gaps[borders]).sum(axis=1)
        return np.where(abs(gaps) > _DOUBT, self.sides[borders, (gaps > 0).astype(int)], UNKNOWN)


def _bounds(field: Field, lo: Floats, hi: Floats) -> CellBounds:
    """The field's bounds. In a steep tail they reach 0, which a straight logarithm rules out."""
    bounds, d = field.bounds(lo, hi), lo.shape[1]
    steep = np.flatnonzero((bounds.low <= 0) & (bounds.high > 0))
    shares = np.indices((3,) * d).reshape(d, -1).T / 2
    values = field.values(lo[steep, None] * (1 - shares) + hi[steep, None] * shares)
    with np.errstate(all="ignore"):
        logs = np.log(values).reshape(-1, *(3,) * d)
        bends = [abs(np.diff(logs, 2, axis + 1)).reshape(-1, 3 ** (d - 1)) for axis in range(d)]
    is_tail = (np.hstack(bends) < _MOST_BEND).all(axis=1)
    bounds.low[steep[is_tail]] = values[is_tail].min(axis=1) / 2
    return bounds


def _corners(lo: Floats, hi: Floats) -> Floats:
    """The ``(n, 2^d, d)`` corners of boxes."""
    d = lo.shape[1]
    return np.where(np.arange(2**d)[:, None] >> np.arange(d) & 1, hi[:, None], lo[:, None])


def _borders(
    locator: CellLocator, floors: Floats, splits: Floats, corners: Floats, low: Floats, high: Floats
) -> tuple[Mask, Indices, Indices]:
    """Which boxes lie in just one cluster and its parent, and the sides and gaps of those."""
    values = locator.field.values(corners)
    labels = locator.locate(corners.reshape(-1, corners.shape[2])).reshape(values.shape)
    outer, inner = labels.min(axis=1), labels.max(axis=1)
    gaps = values - splits[outer, None]
    simple = (labels == np.where(gaps > 0, inner[:, None], outer[:, None])).all(axis=1)
    simple &= (outer < inner) & (np.append(locator.graph.tree.parent, -1)[inner] == outer)
    simple &= (floors[outer] < low) & (high <= splits[inner]) & (low < high)
    # The bounds exceed the corners' range by twice what bending adds to the interpolation.
    bending = (high - low - np.ptp(values, axis=1))[simple]
    units = np.maximum(bending, abs(gaps[simple]).max(axis=1) / _WIDEST_GAP).clip(1e-300)
    sides = np.column_stack([outer, inner])[simple]
    return simple, sides, np.rint(gaps[simple] / units[:, None]).astype(np.int64)
