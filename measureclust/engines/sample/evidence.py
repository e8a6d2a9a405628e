"""How likely sampling noise is to explain a cluster.

Both tests count points in balls of equal radius. That needs no dimension, so it holds for data
on a curve or a subspace, and balls about rounded values cover equally many of them.
"""

import math

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...neighbours.cloud import Cloud, Room, square_between
from ...neighbours.nearest import gather
from ...trees.sweep import MergeTree
from .balls import GAP_DECAY, Balls
from .relief import Relief

# A count stops at this many times k, where the evidence is beyond doubt.
_MOST_BALLS = 16
_FEWEST_COUNTED = 128.0
_RADII = 4
# Covers the rounding of values to single precision.
_SLACK = 1.002


def log_p_values(
    balls: Balls, squares: Floats, relief: Relief, skeleton: MergeTree, significance: float
) -> Floats:
    """For each cluster, the log of a p-value that allows for the search over the whole sample.

    A cluster has at least the evidence of its descendants. That of a root is 0. A value above
    ``significance`` may be reported as any larger one.
    """
    sample, born = balls.sample, np.flatnonzero(skeleton.parent >= 0)
    born = born[np.argsort(skeleton.summit[born])]  # Neighbours then follow each other.
    size, k = sample.size, max(balls.k / sample.unit, 1)
    allowance = math.log(_trials(size / k))
    # Even against an empty saddle, a point at the summit adds at most this to the squared score.
    share = 2 * math.log(2) * sample.votes.max() * (sample.votes / sample.variances).max()
    needed = -ndtri_exp(math.log(significance) - allowance)
    fewest = needed**2 / share / _SLACK if significance < 1 else 0.0
    passes = skeleton.birth_pass[born]
    summits = relief.peaks[skeleton.summit[born]]
    scores, gaps = np.empty((2, len(born)))
    most = max(_MOST_BALLS * k, _FEWEST_COUNTED)
    places = np.column_stack([summits, relief.saddles[passes], relief.far_ends[passes]])
    arguments = (
        sample.votes,
        sample.variances,
        fewest,
        most,
        squares,
        places.astype(np.int32),
        scores,
        gaps,
    )

    def weigh(start: int, stop: int, cloud: Cloud, room: Room) -> None:
        _weigh(start, stop, cloud, room, cloud.room(), *arguments)

    sample.cloud.search(weigh, len(born), grain=16)
    valley = log_ndtr(-scores) + allowance
    # The gap test gets half of the accepted chance.
    gap = math.log(2 * size) - gaps * GAP_DECAY
    logs = np.full(len(skeleton.parent), -np.inf)
    logs[born] = np.minimum(np.minimum(valley, gap), 0)
    _take_least_below(skeleton.parent, logs)
    return logs


def _trials(disjoint_balls: float) -> float:
    """How many pairs of a peak and a saddle the search is worth.

    The last factor is fitted to simulations of the hardest case, the uniform density on a line.
    """
    return max(disjoint_balls, 2) ** 2 * min(max(disjoint_balls / 4.5, 1), 8)


@kernel(_nrt=False)
def _take_least_below(parents: Indices, values: Floats) -> None:
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            values[parents[node]] = min(values[parents[node]], values[node])


@kernel(_nrt=False)
def _tally(
    room: Room, count: int, square: float, votes: Floats, variances: Floats
) -> tuple[float, float]:
    """The votes within a squared radius, and their variance."""
    total = variance = 0.0
    for i in range(count):
        inside, slot = room.squares[i] <= square, np.uint64(room.slots[i])
        total += votes[slot] * inside
        variance += variances[slot] * inside
    return total, variance


@kernel(_nrt=False)
def _weigh(
    start: int,
    stop: int,
    cloud: Cloud,
    high: Room,
    low: Room,
    votes: Floats,
    variances: Floats,
    fewest: float,
    most: float,
    squares: Floats,
    places: Indices,
    scores: Floats,
    gaps: Floats,
) -> None:
    """Each cluster's normal score for a valley, and the observations beside its gap.

    A row of ``places`` is a cluster's summit, its saddle, and the far end of its bridge or -1. The
    score is the root of the likelihood ratio for equal counts at the summit and the saddle, at the
    best of a few radii between those of their two balls.
    """
    points, homes, ones = cloud.points, cloud.tree.homes, votes[:0]
    for i in range(start, stop):
        top, saddle, far = places[i, 0], places[i, 1], places[i, 2]
        widest = max(squares[saddle], squares[top]) * _SLACK
        above, reached = gather(cloud, high, points, places[i, :1], homes, widest, ones, most)
        scores[i] = gaps[i] = 0.0
        if above < fewest and far < 0:
            continue
        widest = min(widest, reached)
        below, _ = gather(cloud, low, points, places[i, 1:2], homes, widest, ones, np.inf)
        narrowest = min(squares[top] * _SLACK, widest)
        for step in range(_RADII):
            square = widest * (narrowest / widest) ** (step / (_RADII - 1))
            a, a_variance = _tally(high, above, square, votes, variances)
            b, b_variance = _tally(low, below, square, votes, variances)
            if a > b:
                ratio = a * np.log(2 * a / (a + b)) + b * np.log(2 * b / (a + b))
                ratio *= (a + b) / (a_variance + b_variance)
                scores[i] = max(scores[i], np.sqrt(max(2 * ratio, 0.0)))
        if far < 0:
            continue
        width, gaps[i] = square_between(points[saddle], points[far]) / _SLACK, np.inf
        for end in range(1, 3):
            count, _ = gather(cloud, low, points, places[i, end:], homes, width, ones, most)
            a, variance = _tally(low, count, width, votes, variances)
            gaps[i] = min(gaps[i], a * a / variance - 1)
