"""Three ways to hold the live clusters, and the costs of their merges.

A cluster sits in the slot of one of its rows. A slot of weight 0 is empty. Each kernel here is
compiled for one kind of store, which numba tells by its fields.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ...neighbours.scaled import ScaledPoints, require_in_range
from ...neighbours.sparse import (
    SparseMeans,
    sparse_square,
    squares_from,
    unite_sparse,
    used_columns,
)
from .observations import Observations

# A row without weight gets this share of the least one, which is too little to move any mean.
_TOKEN = 2.0**-100
_LEAST_WEIGHT = 2.0**-300
# Lengths are scaled to this power of two, which leaves room for squares and for short ones.
_LENGTH_EXPONENT, _DIGITS = 480, 53
#: The key of an infinite cost, in `fill_keys`.
ENDLESS = int(np.float64(np.inf).view(np.int64))


class Means(NamedTuple):
    """Dense clusters."""

    weights: Floats
    #: With these, means round and so tie as scikit-learn's. Without, equal rows keep their mean.
    sums: Floats
    #: Each mean, and after it the weight again.
    means: Floats


class CostMatrix(NamedTuple):
    """The cost of every merge, which is infinite on the diagonal and stale for empty slots."""

    weights: Floats
    costs: Floats
    #: Whether the cost is the mean distance of the pairs, or else Ward's.
    is_average: bool


#: `Means`, `SparseMeans` or `CostMatrix`. A type checker cannot follow numba's choice among them.
Store = Any


class Units(NamedTuple):
    """The caller's lengths are 2 to one power times a store's, and the weights 4 to another."""

    length: int
    weight: int


def new_store(data: Observations, weights: Floats, is_average: bool = False) -> tuple[Store, Units]:
    """A slot for each row. A matrix is taken over."""
    weights, power = scaled_weights(weights)
    if data.distances is not None:
        costs = data.distances
        length = _length_exponent(costs)
        for slot, row in enumerate(np.ldexp(costs, -length, out=costs)):
            if not is_average:
                row *= row / (1 / weights[slot] + 1 / weights)
            row[slot] = np.inf
        return CostMatrix(weights, costs, is_average), Units(length, power)
    if data.vectors is None:
        rows = used_columns(data.sparse_vectors())
        length = _length_exponent(rows.data)
        rows.data = np.ldexp(rows.data, -length)
        return SparseMeans.of(rows, weights, is_average), Units(length, power)
    scaled = ScaledPoints.of(data.vectors)
    _length_exponent(scaled.points)
    means = np.column_stack([scaled.points, weights])
    store = Means(weights, scaled.points * weights[:, None], means)
    return store, Units(scaled.length_exponent, power)


def _length_exponent(values: Floats) -> int:
    """The power of two to divide by. A huge outlier must leave the usual value its square."""
    exponent = math.frexp(max(values.max(initial=0), -values.min(initial=0)))[1] - _LENGTH_EXPONENT
    some = np.abs(values.ravel()[:: 1 + 2 * (values.size // 2**13)])
    if some.any():
        usual = np.quantile(some[some > 0], 0.5, method="lower")
        require_in_range(math.ldexp(usual, -exponent - _DIGITS) ** 2)
    return exponent


def scaled_weights(weights: Floats) -> tuple[Floats, int]:
    """Positive weights below 1, and the power of 4 that makes them the given ones again."""
    power = (math.frexp(weights.max())[1] + 1) // 2
    scaled, least = np.ldexp(weights, -2 * power), weights.min(where=weights > 0, initial=np.inf)
    if math.ldexp(least, -2 * power) < _LEAST_WEIGHT:
        raise InvalidInput(
            f"weights span too wide a range: from {least:.3g} to {weights.max():.3g}"
        )
    return np.maximum(scaled, _TOKEN * math.ldexp(least, -2 * power)), power


@kernel(_nrt=False, forceinline=True)
def merge_cost(store: Store, a: int, b: int) -> float:
    """The cost of merging two clusters."""
    if hasattr(store, "costs"):
        return store.costs[a, b]
    if hasattr(store, "squares"):
        return _sparse_cost(store, a, b, sparse_square(store.means, a, b))
    first, second = store.means[np.uint64(a)], store.means[np.uint64(b)]
    d, square = np.uint64(len(first) - 1), 0.0
    for axis in range(d):
        square += (first[axis] - second[axis]) ** 2
    return square * (first[d] * second[d] / (first[d] + second[d]))


@kernel(_nrt=False, forceinline=True)
def _sparse_cost(store: SparseMeans, a: int, b: int, square: float) -> float:
    if store.is_average:
        return (square + (store.variances[a] + store.variances[b])) / 2
    return square / (1 / store.weights[a] + 1 / store.weights[b])


@kernel(_nrt=False, forceinline=True)
def fill_keys(store: Store, slot: int, keys: Indices) -> int:
    """Write the cost of merging a cluster with each slot, and return the least.

    A key is a cost's bits. They are in the same order, and a search among integers is vectorised.
    Dense means have better searches.
    """
    if not hasattr(store, "costs"):
        squares_from(store, slot)
    least = ENDLESS
    for other in range(len(keys)):
        if hasattr(store, "costs"):
            cost = store.costs[slot, other]
        else:
            cost = _sparse_cost(store, slot, other, store.squares[other])
        cost = cost if (store.weights[other] > 0) & (cost < np.inf) else np.inf
        keys[other] = key = np.float64(cost).view(np.int64)
        least = min(least, int(key))
    return least


@kernel(_nrt=False, forceinline=True)
def unite(store: Store, a: int, b: int) -> int:
    """Put the union of two clusters into the slot of the heavier, and return that slot."""
    weights = store.weights
    kept, gone = (a, b) if weights[a] >= weights[b] else (b, a)
    weight = weights[kept] + weights[gone]
    if hasattr(store, "costs"):
        _update_costs(store, kept, gone)
    elif hasattr(store, "squares"):
        unite_sparse(store, kept, gone)
    else:
        for axis in range(store.sums.shape[1]):
            if len(store.sums):
                store.sums[kept, axis] += store.sums[gone, axis]
                store.means[kept, axis] = store.sums[kept, axis] / weight
            else:
                step = store.means[gone, axis] - store.means[kept, axis]
                store.means[kept, axis] += step * (weights[gone] / weight)
        store.means[kept, -1] = weight
    weights[kept], weights[gone] = weight, 0.0
    return kept


@kernel(_nrt=False)
def _update_costs(store: CostMatrix, kept: int, gone: int) -> None:
    """The update of Lance and Williams. Infinite costs stay so."""
    ours, theirs, cost = store.costs[kept], store.costs[gone], store.costs[kept, gone]
    first, second = store.weights[kept], store.weights[gone]
    for other in range(len(ours)):
        third = 0.0 if store.is_average else store.weights[other]
        part = 1 / (first + second + third)
        offer = (first + third) * part * ours[other] - third * part * cost
        ours[other] = offer + (second + third) * part * theirs[other]
    for other in range(len(ours)):
        # A branch would be unpredictable, so the empty slots all write to one place.
        store.costs[np.uint64(other if store.weights[other] > 0 else gone), kept] = ours[other]


def kmeans_increases(data: Observations, weights: Floats, pairs: Indices) -> Floats:
    """What each merge of any tree adds to the k-means cost. A matrix is taken over."""
    store, units = new_store(data, weights)
    store = store._replace(sums=store.sums[:0]) if isinstance(store, Means) else store
    increases = np.empty(len(pairs))
    _replay(
        store, pairs, np.arange(2 * data.size - 1), np.resize(weights > 0, 2 * data.size), increases
    )
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(increases, 2 * (units.length + units.weight))


@kernel(_nrt=False)
def _replay(store: Store, pairs: Indices, slots: Indices, has_weight: Mask, costs: Floats) -> None:
    for row in range(len(pairs)):
        a, b, node = pairs[row, 0], pairs[row, 1], len(pairs) + 1 + row
        costs[row] = merge_cost(store, slots[a], slots[b]) if has_weight[a] & has_weight[b] else 0.0
        slots[node], has_weight[node] = (
            unite(store, slots[a], slots[b]),
            has_weight[a] | has_weight[b],
        )
