"""The points of two linked groups that lie near their border, and how deep each one lies."""

import heapq

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from .links import Links

# A side of a band has this many times the points that touch the border, and at least some.
_LAYERS, _FEWEST = 8, 200


@kernel(_nrt=False, forceinline=True)
def place_in(places: Indices, band: Indices, count: int, point: int) -> int:
    """Where a point stands among the first of the band, or -1. ``places`` need not be cleared."""
    place = np.int64(places[np.uint64(point)])
    return place if place < count and band[place] == point else -1  # type: ignore[return-value]


@kernel
def find_band(
    links: Links,
    blocks: Indices,
    owners: Indices,
    pair: Indices,
    seed: int,
    places: Indices,
    band: Indices,
    depths: Floats,
) -> int:
    """Fill the last three arrays, and count the points. ``seed`` lies in the smaller group.

    A depth is the distance from the border along links. It is negative in the smaller group.
    """
    starts, stops, targets, lengths = links.starts, links.stops, links.targets, links.lengths
    # Walk through the smaller group to find the links that cross the border.
    band[0], places[seed], size, walked = seed, 0, np.int64(1), 0
    near, far = [(0.0, np.int32(0)) for _ in range(0)], [(0.0, np.int32(0)) for _ in range(0)]
    while walked < size:
        point, depth = band[walked], np.inf
        for link in range(np.uint64(starts[point]), np.uint64(stops[point])):
            owner = owners[np.uint64(blocks[np.uint64(targets[link])])]
            if owner == pair[1]:
                depth = min(depth, lengths[link] / 2)
                far.append((lengths[link] / 2, targets[link]))
            elif owner == pair[0] and place_in(places, band, size, targets[link]) < 0:
                band[size], places[targets[link]] = targets[link], size
                size += 1
        if depth < np.inf:
            near.append((depth, point))
        walked += 1
    most, count = min(max(_LAYERS * len(near), _FEWEST), _LAYERS * int(size)), np.int64(0)
    for side, heap in enumerate((near, far)):
        # This is Dijkstra's search. Points that wait in the heap stand in the band as well.
        first, listed, reached, limit = count, count, 0, np.inf
        heapq.heapify(heap)
        while heap and reached < most:
            limit, point = heapq.heappop(heap)
            place = place_in(places, band, listed, point)
            if place < 0:
                place, band[listed], places[point] = listed, point, listed
                listed += 1
            elif depths[place] < limit:
                continue
            # A finished point's depth is negative, so nothing lowers it.
            depths[place], reached = -limit, reached + 1
            for link in range(np.uint64(starts[point]), np.uint64(stops[point])):
                other, depth = targets[link], limit + lengths[link]
                place = place_in(places, band, listed, other)
                if place >= 0 and depths[place] <= depth:
                    continue
                if place < 0:
                    if owners[np.uint64(blocks[np.uint64(other)])] != pair[side]:
                        continue
                    place, band[listed], places[other] = listed, other, listed
                    listed += 1
                depths[place] = depth
                heapq.heappush(heap, (depth, other))
        for place in range(first, listed):
            if depths[place] < 0:
                band[count], depths[count] = band[place], depths[place] * (1 - 2 * side)
                places[band[count]] = count
                count += 1
    return int(count)
