"""Instances on which every hierarchy is far from the optimum at some level."""

from collections.abc import Hashable
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform

from .._core.arrays import Floats, frozen
from .._core.errors import InvalidInput
from .._core.validation import as_count


class PriceInstance(NamedTuple):
    """Arguments for ``metric="precomputed"``, and what hierarchies must pay on them.

    Attributes
    ----------
    distances
        The square matrix of the points' distances.
    centers
        The distances from each further centre to the points, or None.
    prices
        For some objectives, a worst-level ratio that no hierarchy can beat.
    """

    distances: Floats
    centers: Floats | None
    prices: dict[str, float]

    def __repr__(self) -> str:
        return f"PriceInstance({len(self.distances):,} points, prices={self.prices})"


def _instance(distances: ArrayLike, n: int, **prices: float) -> PriceInstance:
    """From the distances between the points and after them the centres."""
    table = frozen(np.array(distances, float)[:, :n].copy())
    return PriceInstance(table[:n], table[n:] if len(table) > n else None, prices)


def _paths(edges: list[tuple[int, int, float]], n: int) -> Floats:
    """The shortest paths from every vertex to the first ``n``."""
    first, second, lengths = zip(*edges, strict=True)
    size = max(first + second) + 1
    graph = coo_array((lengths, (first, second)), (size, size)).tocsr()
    return shortest_path(graph, directed=False, indices=np.arange(n)).T


def _line(outer: int, inner: int) -> PriceInstance:
    """Three clusters unite the middle points, and two clusters part them."""
    points = np.cumsum([0, outer, inner, outer])
    price = min(outer / inner, (outer + inner) / outer)
    distances = np.abs(points[:, None] - points)
    centres = np.abs(np.array([(a + b) / 2 for a, b in combinations(points, 2)])[:, None] - points)
    return _instance([*distances, *centres], 4, diameter=price, radius=price)


def line4_three_halves() -> PriceInstance:
    """The points 0, 2, 3 and 5, with their midpoints as centres. The price is 3/2."""
    return _line(2, 1)


def line4_golden() -> PriceInstance:
    """The points 0, 34, 55 and 89, with their midpoints. The price is 55/34, nearly golden."""
    return _line(34, 21)


def metric6_drad_golden() -> PriceInstance:
    """Six points whose price is 55/34 for the discrete radius and the point radius."""
    distances = squareform([57, 55, 89, 34, 34, 60, 34, 91, 39, 34, 89, 21, 123, 55, 68])
    return _instance(distances, 6, discrete_radius=55 / 34, point_radius=55 / 34)


def k4_minus_edge() -> PriceInstance:
    """Ten points whose price is 2 for the diameter and the radius.

    Each of five edges of K4 has a point for either end. A point is 1 from its edge's centre and 2
    from its end's. Five clusters must be the edges, and uniting two costs twice what four need.
    """
    ends = np.ravel(list(combinations(range(4), 2))[:5])
    edges = [(point, 10 + point // 2, 1.0) for point in range(10)]
    edges += [(point, 15 + end, 2.0) for point, end in enumerate(ends.tolist())]
    return _instance(_paths(edges, 10), 10, diameter=2.0, radius=2.0)


def drad28() -> PriceInstance:
    """Twenty-eight points whose price is 2 for the discrete radius.

    Points 2i and 2i + 1 are 1 apart, and each is 2 from one of the hubs 0 to 3. Nesting the 14
    pairs into 4 clusters costs 4, which is more than the pairs' 1 and the hubs' 2 together.
    """
    hubs = np.repeat(list(product((0, 1), (2, 3))), 3, axis=0).ravel()
    edges = [(point, point + 1, 1.0) for point in range(0, 28, 2)]
    edges += [(point, hub, 2.0) for point, hub in enumerate(hubs, 4)]
    return _instance(_paths(edges, 28), 28, discrete_radius=2.0)


def price_lower_bound(depth: int = 2) -> PriceInstance:
    """The recursive family whose prices tend to 3 + 2√2 and 4, at the depths that can be built.

    At depth 2 a point is a symbol from 3 and a word of 3 symbols from 9, which makes 2,187 points.
    Points that differ only in the first symbol are 1 apart. Points that differ only at the word's
    position that this symbol names are 2 apart. Each such group has a centre at half that distance.
    The prices are lower bounds. Depth 3 would have 2^5242898 points.
    """
    depth = as_count(depth, "depth", least=1)
    if depth > 2:
        raise InvalidInput(f"depth must be 1 or 2, not {depth}: depth 3 has 2^5242898 points")
    if depth == 1:
        distances = _paths([(0, 2, 0.5), (1, 2, 0.5)], 2)
        return _instance(distances, 2, diameter=1.0, radius=1.0, discrete_radius=1.0)
    points = list(product(range(3), product(range(9), repeat=3)))
    n, edges = len(points), []
    centres: dict[Hashable, int] = {}
    for point, (_, word) in enumerate(points):
        edges.append((point, centres.setdefault(word, n + len(centres)), 0.5))
    for point, (symbol, word) in enumerate(points):
        group = symbol, word[:symbol] + word[symbol + 1 :]
        edges.append((point, centres.setdefault(group, n + len(centres)), 1.0))
    return _instance(_paths(edges, n), n, diameter=2.0, radius=2.0, discrete_radius=1.5)
