"""Whether the density falls between two groups of points, and rises again.

The points are placed on a line. If they have one mode there, no stretch is thinner than both a
stretch to its left and one to its right. Counts in stretches are compared as Poisson counts.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import xlogy

from ..._core.arrays import Floats, Indices, Mask

# The ends of stretches lie at these shares of either group's weight, counted from the border.
_SHARES = np.array([0, 1 / 64, 1 / 32, 1 / 16, *np.linspace(1 / 8, 1, 8)])
_FEWEST_CURVED, _MOST_CURVED_DIMENSIONS = 40, 3
_MOST_LANDMARKS = 1000
# Half of an even ring seems √2 times as dense far from the other half as next to it.
_CURVED_DEPTH = 1.5


def valley(points: Floats, counts: Floats, is_left: Mask, blur: Floats, chance: float) -> float:
    """The log-likelihood that a valley between two groups gains beyond ``chance``, or 0.

    ``counts`` says how many observations each point stands for, and ``blur`` is the covariance of
    their rounding.
    """
    left, right = (np.average(points[side], 0, counts[side]) for side in (is_left, ~is_left))
    axis = right - left
    grain = float(np.sqrt(12 * axis @ blur @ axis))
    evidence = _evidence(points @ axis, counts, is_left, grain, 1)
    # Seen along an axis, an arc is dense at its ends. Distances to the other group follow the arc.
    may_curve = len(points) >= _FEWEST_CURVED and 1 < points.shape[1] <= _MOST_CURVED_DIMENSIONS
    if evidence > chance and may_curve:
        positions, spacing = _distances_across(points, is_left)
        evidence = min(evidence, _evidence(positions, counts, is_left, spacing, _CURVED_DEPTH))
    return max(evidence - chance, 0)


def _distances_across(points: Floats, is_left: Mask) -> tuple[Floats, float]:
    """Each point's signed distance from the border, and the usual spacing of its neighbours."""
    positions, spacing = np.empty(len(points)), np.inf
    for side, sign in ((is_left, -1), (~is_left, 1)):
        others = points[~side]
        landmarks = KDTree(others[:: -(-len(others) // _MOST_LANDMARKS)])
        distances = landmarks.query(points[side])[0]
        positions[side] = sign * (distances - distances.min() / 2)
        spacing = min(spacing, np.median(landmarks.query(landmarks.data, [2])[0]))
    return positions, spacing


def _evidence(
    positions: Floats, counts: Floats, is_left: Mask, grain: float, depth: float
) -> float:
    """The log-likelihood gained by a stretch more than ``depth`` times thinner than two around it.

    Positions are known only to within ``grain``, and that doubt always counts against a valley.
    """
    order = np.argsort(positions)
    positions, counts = positions[order], counts[order]
    through = np.cumsum(counts)
    knots = _knots(through, int(is_left.sum()))
    first, last = (knots[ends] for ends in np.triu_indices(len(knots)))
    widths, held = (
        positions[last] - positions[first],
        through[last] - through[first] + counts[first],
    )
    # A stretch that ends at observations holds one gap more than it has observations inside.
    hills = np.maximum(held - 1, 0), widths + grain
    inside = np.maximum(held - counts[first] - counts[last], 0)
    valleys = inside[:, None] + 1, np.maximum(widths - grain, 0)[:, None] / depth
    gains = _gain(*hills, *valleys)
    before = gains.max(axis=1, where=last <= first[:, None], initial=0)
    after = gains.max(axis=1, where=first >= last[:, None], initial=0)
    return float(np.minimum(before, after).max())


def _knots(through: Floats, border: int) -> Indices:
    """The points at which stretches may end. ``border`` points belong to the left group."""
    middle = through[border - 1]
    left = np.searchsorted(through, middle * (1 - _SHARES))
    right = np.searchsorted(through, middle + (through[-1] - middle) * _SHARES)
    return np.unique(np.append(left, right.clip(border, len(through) - 1)))


def _gain(count: Floats, width: Floats, thin_count: Floats, thin_width: Floats) -> Floats:
    """What two rates gain over one, where the second stretch is indeed the thinner."""
    with np.errstate(all="ignore"):
        rate = (count + thin_count) / (width + thin_width)
        gains = xlogy(count, count / width / rate) + xlogy(
            thin_count, thin_count / thin_width / rate
        )
    return np.where(count * thin_width > thin_count * width, gains, 0)
