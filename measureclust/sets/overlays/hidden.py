"""Dropping the parts of a union that the others hide, before they are cut into each other."""

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.kernels import kernel
from ..search import BoxTree
from .strokes import Outline

_FEW_PARTS = 200
#: Hidden parts are sought if there are this many pairs of meeting boxes for each part.
_CROWDED = 5
_PIXELS_ACROSS_A_PART = 24
_MOST_PIXELS = 2**24
#: In pixels: far more than any rounding.
_PAD = 1e-3


def without_hidden(outline: Outline, boxes: Floats) -> Outline:
    """An outline of the same union. ``boxes`` hold its owners, whose strokes are consecutive.

    A part goes if each pixel that it touches lies wholly inside another part that stays. That
    leaves a cover of small depth, whose crossings grow only linearly.
    """
    n = len(boxes)
    if n < _FEW_PARTS or len(BoxTree(boxes).pairs(most=_CROWDED * n)[0]) < _CROWDED * n:
        return outline
    origin, sizes = boxes[:, :2].min(axis=0), boxes[:, 2:] - boxes[:, :2]
    extent = boxes[:, 2:].max(axis=0) - origin
    pixel = max(
        np.sqrt(((sizes / extent.max()) ** 2).mean()) * extent.max() / _PIXELS_ACROSS_A_PART,
        np.sqrt(extent).prod() / np.sqrt(_MOST_PIXELS),
        extent.max() * 16 / _MOST_PIXELS,
    )
    if not outline.radii.value.max(initial=np.abs(boxes).max()) < 1e7 * pixel < np.inf:
        return outline
    points, circles = (outline.points.floats - origin) / pixel + 1, np.zeros((len(outline.turn), 3))
    arcs = np.flatnonzero(outline.turn)
    circles[arcs, :2] = (outline.centers.floats[outline.circle[arcs]] - origin) / pixel + 1
    circles[arcs, 2] = outline.radii.value[outline.circle[arcs]] / pixel
    strokes = np.hstack([points[outline.start], points[outline.end], circles])
    starts = np.flatnonzero(np.diff(outline.owner, prepend=-1))
    owners = outline.owner[starts]
    windows = ((boxes[owners] - np.tile(origin, 2)) / pixel + (0.5, 0.5, 2.5, 2.5)).astype(np.int64)
    depth = np.zeros(tuple(windows[:, :1:-1].max(axis=0)), np.int32)
    order = np.argsort(sizes[owners].prod(axis=1), kind="stable")
    hidden = np.zeros(n, bool)
    hidden[owners] = _hidden(strokes, np.append(starts, len(strokes)), windows, order, depth)
    return outline.only(~hidden[outline.owner])


@kernel
def _hidden(
    strokes: Floats, starts: Indices, windows: Indices, order: Indices, depth: Array
) -> Mask:
    """Count the parts that fill each pixel, then take out each part that the rest cover."""
    hidden = np.zeros(len(order), np.bool_)
    for removing in range(2):
        for part in order:
            left, bottom, right, top = windows[part]
            # Winding numbers as steps along each row, and the pixels that the boundary touches.
            winding = np.zeros((top - bottom, right - left), np.int8)
            border = np.zeros((top - bottom, right - left), np.int8)
            for stroke in range(starts[part], starts[part + 1]):
                y0, y1 = strokes[stroke, 1], strokes[stroke, 3]
                for row in range(int(min(y0, y1) - _PAD), int(max(y0, y1) + _PAD) + 1):
                    a = _x_at(strokes, stroke, row - _PAD)
                    b = _x_at(strokes, stroke, row + 1 + _PAD)
                    for column in range(int(min(a, b) - _PAD), int(max(a, b) + _PAD) + 1):
                        border[row - bottom, column - left] = 1
                    winding[row - bottom, int(a) - left] += (y0 > row + 0.5) - (y1 > row + 0.5)
            covered = removing == 1
            for row in range(top - bottom):
                turns, fills, touches = 0, winding[row], border[row]
                others = depth[row + bottom, left:right]
                for column in range(len(fills)):
                    turns += fills[column]
                    fills[column] = (turns > 0) & (touches[column] == 0)
                for column in range(len(fills) if covered else 0):
                    covered &= others[column] >= 2 * fills[column] + touches[column]
            hidden[part] = covered
            for row in range(top - bottom if covered or not removing else 0):
                fills, others = winding[row], depth[row + bottom, left:right]
                for column in range(len(fills)):
                    others[column] += fills[column] * (1 - 2 * removing)
    return hidden


@kernel(inline="always")
def _x_at(strokes: Floats, stroke: int, y: float) -> float:
    """The x of a stroke at the height y, or of its nearer end."""
    x0, y0, x1, y1 = strokes[stroke, 0], strokes[stroke, 1], strokes[stroke, 2], strokes[stroke, 3]
    if y <= min(y0, y1) or y >= max(y0, y1):
        return x0 if (y <= min(y0, y1)) == (y0 <= y1) else x1
    center, height, radius = strokes[stroke, 4], y - strokes[stroke, 5], strokes[stroke, 6]
    if radius == 0:
        return x0 + (x1 - x0) * (y - y0) / (y1 - y0)
    half = np.sqrt(max((radius - height) * (radius + height), 0.0))
    return min(max(center + (half if x0 + x1 > 2 * center else -half), min(x0, x1)), max(x0, x1))
