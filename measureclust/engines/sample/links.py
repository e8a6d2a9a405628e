"""The neighbour graph of a sample, and what each point's neighbours say about it."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ...neighbours.graphs import Neighbours, Pairs
from .graph import WeightedGraph

#: To how many of its nearest a point is linked.
NEIGHBOURS = 16
#: The rows of `Links.strengths`.
SHARP, WIDE = 0, 1
#: Lengths within this factor are tied, so that rounding does not break a symmetry.
TIED_LENGTHS = np.float32(1 + 1e-5)

# A link is weaker by a factor e for each so many points that lie nearer to either of its ends.
_RANKS_PER_E = np.array([[7.0], [30.0]])
_BRIDGE_RANK, _BRIDGE_STRENGTH = 2 * NEIGHBOURS + 1, 1e-6
# So few points make no cluster. They are outliers if the next ones lie so many radii away.
_FEW, _FAR = 3, 8.0


class Links(NamedTuple):
    """Links in both directions, laid out as in `WeightedGraph`.

    Only ranks decide a link's strength. So it means the same at any density and in any dimension,
    and a hub, which is near to many points, is not tied strongly to them.
    """

    starts: Indices
    stops: Indices
    targets: Indices
    lengths: Array
    #: How many points lie nearer to one end of a link than its other end does, for both ends.
    ranks: Array
    #: For `SHARP` and `WIDE`, the strength of each rank. A point's links add up to 1 on average.
    strengths: Array
    #: For each point, its weight as evidence, and the distance of its farthest neighbour.
    votes: Floats
    radii: Array
    #: The mean distance of its nearest few.
    spacings: Array
    #: An estimate of one over the dimension in which its neighbours spread.
    thinness: Array
    is_outlier: Mask

    @classmethod
    def of(cls, near: Neighbours, bridges: Pairs, votes: Floats) -> "Links":
        """Link each point to its neighbours and they to it, and the ends of each bridge."""
        count, width = near.points.shape
        ranks, is_mutual = np.empty((count, width), np.uint8), np.empty((count, width), np.bool_)
        spacings, thinness = np.empty((2, count), np.float32)
        radii, is_outlier = near.distances[:, -1].copy(), np.empty(count, np.bool_)
        parallel_ranges(_rank, count, near, ranks, is_mutual, spacings, thinness, is_outlier)
        arriving = np.append(near.points[~is_mutual], bridges.ends)
        degrees = width + np.bincount(arriving, minlength=count)
        starts, total = np.cumsum(degrees) - degrees, degrees.sum()
        room = (np.empty(total, kind) for kind in (np.int32, np.float32, np.uint8))
        strengths = np.exp(-np.arange(_BRIDGE_RANK + 1) / _RANKS_PER_E)
        strengths[:, _BRIDGE_RANK] = _BRIDGE_STRENGTH
        links = cls(
            starts, starts + width, *room, strengths, votes, radii, spacings, thinness, is_outlier
        )  # type: ignore[call-arg]
        tally = sum(parallel_ranges(_fill_own, count, near, ranks, is_mutual, links))
        _fill_arriving(near, ranks, is_mutual, bridges.ends, near.scaled(bridges.lengths), links)
        strengths /= (strengths @ tally / count)[:, None]
        return links

    def graph(self) -> WeightedGraph:
        """The graph of the wide strengths."""
        weights = self.strengths[WIDE].astype(np.float32)[self.ranks]
        return WeightedGraph(self.starts, self.stops, self.targets, weights)

    def flow(self) -> tuple[WeightedGraph, Floats]:
        """The graph whose cuts estimate the density along them, and each point's strength."""
        graph = WeightedGraph(self.starts, self.stops, self.targets, np.empty_like(self.lengths))
        totals = np.empty(len(self.starts))
        parallel_ranges(_weigh_flow, len(totals), self, graph.weights, totals)
        return graph, totals


@kernel(_nrt=False)
def _rank(
    start: int,
    stop: int,
    near: Neighbours,
    ranks: Array,
    is_mutual: Mask,
    spacings: Array,
    thinness: Array,
    is_outlier: Mask,
) -> None:
    points, distances, width = near.points, near.distances, near.points.shape[1]
    for point in range(start, stop):
        own, few = distances[point], min(_FEW, width)
        product, spacing, dwarfed, tied = 1.0, 0.0, 0, 0
        for i in range(width):
            other, length = np.uint64(points[point, i]), own[i] / TIED_LENGTHS
            while own[tied] < length:
                tied += 1
            nearer = returned = np.int32(0)
            for j in range(width):
                nearer += np.int32(distances[other, j] < length)
                returned |= np.int32(points[other, j] == np.int32(point))
            ranks[point, i], is_mutual[point, i] = tied + nearer, returned
            product *= min(own[-1] / own[i], 1e3)
            spacing += own[i] * (i < few)
            dwarfed += own[few - 1] > _FAR * distances[other, -1]
        # This is Levina and Bickel's estimate.
        thinness[point] = np.log(product) / max(width - 1, 1)
        spacings[point], is_outlier[point] = spacing / few, 2 * dwarfed > width


@kernel
def _fill_own(
    start: int, stop: int, near: Neighbours, ranks: Array, is_mutual: Mask, links: Links
) -> Indices:
    """Write each point's own links, and count the links of each rank."""
    tally = np.zeros(_BRIDGE_RANK + 1, np.int64)
    for point in range(start, stop):
        for i in range(ranks.shape[1]):
            link, rank = np.uint64(links.starts[point] + i), ranks[point, i]
            links.targets[link], links.lengths[link] = (
                near.points[point, i],
                near.distances[point, i],
            )
            links.ranks[link] = rank
            tally[rank] += 2 - is_mutual[point, i]
    return tally


@kernel(_nrt=False)
def _fill_arriving(
    near: Neighbours, ranks: Array, is_mutual: Mask, ends: Indices, gaps: Array, links: Links
) -> None:
    """Append the links that a point does not return, and the bridges."""
    stops, targets, lengths = links.stops, links.targets, links.lengths
    for point in range(len(stops)):
        for i in range(ranks.shape[1]):
            if not is_mutual[point, i]:
                other = np.uint64(near.points[point, i])
                link = np.uint64(stops[other])
                targets[link], lengths[link] = point, near.distances[point, i]
                links.ranks[link] = ranks[point, i]
                stops[other] += 1
    for i in range(len(gaps)):
        for side in range(2):
            link = np.uint64(stops[ends[side, i]])
            targets[link], lengths[link] = ends[1 - side, i], gaps[i]
            links.ranks[link] = _BRIDGE_RANK
            stops[ends[side, i]] += 1


@kernel(_nrt=False)
def _weigh_flow(start: int, stop: int, links: Links, weights: Array, totals: Floats) -> None:
    radii, votes, strengths = links.radii, links.votes, links.strengths[SHARP]
    for point in range(start, stop):
        total, radius, vote = 0.0, radii[point], votes[point]
        for link in range(np.uint64(links.starts[point]), np.uint64(links.stops[point])):
            other, strength = np.uint64(links.targets[link]), strengths[links.ranks[link]]
            # Without the share of a radius, two points that nearly coincide would outweigh all.
            length = links.lengths[link] + max(radius, radii[other]) * np.float32(1 / 15)
            weights[link] = np.float32(strength * (vote + votes[other])) / length
            total += strength
        totals[point] = total
