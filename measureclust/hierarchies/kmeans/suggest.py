"""Which numbers of clusters the levels of a hierarchy make plausible.

Each level is read as a mixture with one Gaussian for each cluster, and scored by the likelihood of
the points together with their labels, less a price for its parameters. Halving a uniform stretch
gains exactly what the labels then cost, and halving a Gaussian gains less. Skewed, long-tailed and
curved groups do fit better in pieces, so unless the clusters look round and alike, a split keeps
only as much of its gain as a valley between its parts accounts for.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.distinct import distinct
from ..._core.results import Printed, Summary
from ..._core.validation import as_count
from ...neighbours.scaled import ScaledPoints, centered, principal_axes
from ...trees.hierarchy import Hierarchy
from .valleys import valley

_DEFAULT_MOST, _MOST_LEVELS = 200, 5000
# The points are judged along their leading principal axes, with several points for each axis.
_MOST_AXES = 32
_POINTS_PER_AXIS = 10
# Variances below this share of the total are beyond the digits of a scatter matrix.
_LEAST_VARIANCE = 1e-13
# Few places can still be many observations. Up to this many, the weights are believed.
_TRUSTED_WEIGHT = 30
# A column with so few values holds categories, not rounded measurements.
_MOST_CATEGORIES = 3
# As multiples of the log of the size: the evidence for a valley that chance gives, and what a split
# loses if nothing speaks for it.
_CHANCE, _PRICE = 0.9, 1.5
# Two Gaussians gain up to about this many times the evidence for their valley.
_LEVERAGE = 8
# Round, like Gaussians that gain less than this for each point may overlap too much to show one.
_UNSEEN_GAIN = 0.25
# Clusters are not alike if one has less than this part of the mean weight.
_LEAST_PORTION = 0.5


class Suggestion(NamedTuple):
    """One number of clusters and the evidence for it.

    Attributes
    ----------
    k
        The number of clusters.
    score
        The penalised log-likelihood gained over one cluster. Below 0, one is more plausible.
    explained
        The share of the total scatter that lies between the clusters.
    jump
        The height of the merge that ends this level over that of the merge that made it.
    smallest
        The lightest cluster's share of the weight.
    """

    k: int
    score: float
    explained: float
    jump: float
    smallest: float


class Suggestions(Printed, tuple[Suggestion, ...]):
    """Suggestions by falling score. It prints as a table."""

    @property
    def best(self) -> int:
        """The most plausible number of clusters."""
        return self[0].k

    def plot(self, ax: Any = None) -> Any:
        """Draw each suggestion's score, and return the Matplotlib axes."""
        from ...plot.ratios import draw_suggestions

        return draw_suggestions(ax, [one.k for one in self], [one.score for one in self])

    def _summary(self) -> Summary:
        rows = [
            (str(k), f"{score:.1f}", f"{explained:.1%}", f"{jump:.3g}", f"{smallest:.1%}")
            for k, score, explained, jump, smallest in self
        ]
        return Summary([], Suggestion._fields, rows)


class _Level(NamedTuple):
    """The clusters' shares of the weight, and their scatter matrices for a total weight of 1."""

    shares: Floats
    scatters: Floats
    #: The points of the two clusters whose merge made this level.
    parts: tuple[Indices, ...]


def suggest_k(sample: ScaledPoints, hierarchy: Hierarchy, most: Any, count: Any) -> Suggestions:
    """The level with the best score, and those at which the heights jump most."""
    most = as_count(_DEFAULT_MOST if most is None else most, "most", least=1)
    count = as_count(count, "count", least=1)
    places, weights, place_of = distinct(sample.points, sample.weights)
    if len(places) == 1:
        return Suggestions([Suggestion(1, 0.0, 0.0, np.nan, 1.0)])
    size = _effective_size(weights, sample)
    most = min(most, len(places), max(1, round(size) // 2))
    as_count(most, "most", least=1, most=_MOST_LEVELS)
    shares = weights / weights.sum()
    coordinates, blur = _leading_coordinates(places, shares, size)
    row_labels, labels = hierarchy.cut(most), np.empty(len(places), np.int64)
    labels[place_of] = row_labels[sample.rows]
    merged = row_labels[_merged_rows(hierarchy, most - 1)]
    levels = _levels(coordinates, shares, labels, merged)
    scores, smallest = _judge(levels, coordinates, shares * size, blur)

    heights = np.append(hierarchy.heights[::-1], 0.0)[:most]
    with np.errstate(all="ignore"):
        jumps = np.append(np.nan, heights[:-1] / heights[1:])
        # Heights stay within the range of floats where their squares, the costs, may not.
        savings = np.square(hierarchy.heights[::-1] / heights[0])
    explained = np.append(0, np.cumsum(savings[: most - 1]) / savings.sum())
    # The best level's neighbours score nearly as well but say nothing new, unlike other elbows.
    shortlist = dict.fromkeys([int(scores.argmax()), 0, *np.argsort(-jumps, kind="stable")])
    ranked = sorted(list(shortlist)[:count], key=lambda index: -scores[index])
    columns = np.column_stack([scores, explained, jumps, smallest])
    return Suggestions(Suggestion(int(index) + 1, *columns[index].tolist()) for index in ranked)


def _judge(
    levels: Iterator[_Level], points: Floats, counts: Floats, blur: Floats
) -> tuple[Floats, Floats]:
    """Each level's score and its lightest cluster's share, from one cluster on."""
    size, finest = float(counts.sum()), next(levels)
    chance, price = _CHANCE * np.log(size), _PRICE * np.log(size)
    gains, smallest = [], [finest.shares.min()]
    finer, is_plain = _fit(finest, size, blur)
    for level in levels:
        fit, stays_plain = _fit(level, size, blur)
        gain = finer - fit if all(map(len, level.parts)) else 0.0
        both = np.concatenate(level.parts)
        if gain > (_UNSEEN_GAIN * counts[both].sum() if is_plain else 0):
            is_left = np.arange(len(both)) < len(level.parts[0])
            evidence = valley(points[both], counts[both], is_left, blur, chance)
            gain = min(gain, _LEVERAGE * evidence) if evidence else -price
        gains.append(max(gain, -price))
        smallest.append(level.shares.min())
        finer, is_plain = fit, stays_plain
    return np.cumsum([0.0, *gains[::-1]]), np.array(smallest[::-1])


def _effective_size(weights: Floats, sample: ScaledPoints) -> float:
    """Kish's number of observations, which is alike for weights and for repeated rows."""
    kish = 1 / np.square(weights / weights.sum()).sum()
    with np.errstate(over="ignore"):
        total = np.ldexp(weights.sum(), sample.cost_exponent - 2 * sample.length_exponent)
    return float(max(kish, min(total, _TRUSTED_WEIGHT)))


def _leading_coordinates(points: Floats, shares: Floats, size: float) -> tuple[Floats, Floats]:
    """The points along their leading axes, and the covariance of their rounding to a lattice."""
    deviations = centered(points, shares)
    spreads, axes = principal_axes(deviations, shares)
    rank = np.count_nonzero(spreads > spreads[0] * np.sqrt(_LEAST_VARIANCE))
    axes = axes[: min(rank, _MOST_AXES, max(2, int(size / _POINTS_PER_AXIS)))] / spreads[0]
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    steps = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    steps[np.count_nonzero(gaps, axis=0) < _MOST_CATEGORIES] /= 10
    cell = axes * steps
    return deviations @ axes.T, cell @ cell.T / 12 + _LEAST_VARIANCE * np.eye(len(axes))


def _levels(
    coordinates: Floats, shares: Floats, labels: Indices, merged: Indices
) -> Iterator[_Level]:
    """The level of ``labels``, and the one after each merge of the clusters of two labels."""
    most = len(merged) + 1
    masses = np.bincount(labels, shares, most).astype(float)
    axes = coordinates.shape[1]
    means, scatters = np.zeros((most, axes)), np.zeros((most, axes, axes))
    members = np.split(
        np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=most))[:-1]
    )
    for cluster in np.flatnonzero(masses):
        own, weights = coordinates[members[cluster]], shares[members[cluster]]
        means[cluster] = np.average(own, axis=0, weights=weights)
        scatters[cluster] = (own - means[cluster]).T * weights @ (own - means[cluster])
    owners = np.arange(most)
    yield _Level(masses[masses > 0], scatters[masses > 0], ())
    for pair in merged:
        kept, gone = owners[pair]
        if masses[gone]:
            shift, share = means[gone] - means[kept], masses[gone] / (masses[kept] + masses[gone])
            scatters[kept] += scatters[gone] + masses[kept] * share * np.outer(shift, shift)
            means[kept] += share * shift
            masses[kept], masses[gone] = masses[kept] + masses[gone], 0
        owners[owners == gone] = kept
        parts = members[kept], members[gone]
        members[kept], members[gone] = np.sort(np.append(*parts), kind="stable"), parts[1][:0]
        yield _Level(masses[masses > 0], scatters[masses > 0], parts)


def _merged_rows(hierarchy: Hierarchy, merges: int) -> Indices:
    """One row from each side of each of the last merges."""
    n = hierarchy.size
    first_child = np.append(np.arange(n), hierarchy.linkage[:, 0].astype(np.int64))
    nodes = hierarchy.linkage[n - 1 - merges :, :2].astype(np.int64)
    while (nodes := first_child[nodes]).max(initial=0) >= n:
        first_child = first_child[first_child]
    return nodes


def _fit(level: _Level, size: float, blur: Floats) -> tuple[float, bool]:
    """The best penalised log-likelihood of round or free Gaussians, all alike or each its own.

    The flag says whether the clusters look round, and alike in spread and weight.
    """
    shares, scatters, _ = level
    k, axes, _ = scatters.shape
    # Each mean uses up an observation, and the method chose the clusters to be tight, which uses
    # up about another. That matters for small samples.
    scatters = scatters * size / max(size - 2 * (k - 1), 1)
    pooled = scatters.sum(axis=0)
    # A small cluster borrows a few observations from the others, or it would look infinitely thin.
    borrowed = (axes + 1) / size
    own = (scatters + borrowed * pooled) / (shares + borrowed)[:, None, None] + blur
    entropy = -shares @ np.log(shares)
    scores = []
    for covariances, portions in ((pooled[None] + blur, np.ones(1)), (own, shares)):
        free = np.linalg.slogdet(covariances)[1], axes * (axes + 1) / 2
        spherical = axes * np.log(np.trace(covariances, axis1=1, axis2=2) / axes), 1
        for log_volumes, parameters in (spherical, free):
            likelihood = -entropy - portions @ log_volumes / 2
            price = (k * (axes + 1) + len(portions) * parameters) * np.log(max(size, 8)) / 2
            scores.append(size * likelihood - price)
    is_plain = scores[0] > max(scores) - 1 and k * shares.min() > _LEAST_PORTION
    # On uniform data the gain is 0 only on average, and chance moves it by the root of the size.
    return float(max(scores) - np.sqrt(size * max(float(entropy), 0))), is_plain
