"""The minimum spanning tree of points, by Borůvka's rounds.

Each point first lists a few nearest ones, which settle most rounds without a search. An edge weighs
what merging its ends costs. Which of equal edges are taken does not depend on the threads.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .._core.progress import progress
from .._core.threads import parallel_ranges
from .._core.unions import find_root
from .cloud import Cloud, Room
from .nearest import gather_near, guess_margin
from .partners import PartnerSearch, just_above

_LISTED = 6


class _NearestLists(NamedTuple):
    """For each point, others padded with itself, and their costs. The rest reach its rim."""

    others: Indices
    costs: Floats
    rims: Floats


class _Components(NamedTuple):
    """The parts of the tree so far. Points are named by their slots, and parts by one of theirs."""

    colours: Indices
    #: Each point's cheapest partner of another colour or -1, and that cost or a floor under it.
    partners: Indices
    floors: Floats
    #: For each colour, just above the least known cost of an edge that leaves it.
    limits: Floats
    ends: Indices
    costs: Floats


def spanning_edges(search: PartnerSearch, cap: float = np.inf) -> tuple[Indices, Floats]:
    """The tree's edges that cost less than a cap: the rows at their ends, and their costs."""
    points, count, found = search.cloud.points, len(search.order), 0
    colours, ends = np.arange(count), np.empty((count - 1, 2), np.int32)
    parts = _Components(
        colours, np.full(count, -1), np.zeros(count), np.empty(count), ends, np.empty(count - 1)
    )
    asking, shape = np.empty(count, np.int64), (count, _LISTED)
    lists = _NearestLists(np.empty(shape, np.int32), np.empty(shape), np.empty(count))
    margin, lightest = guess_margin(_LISTED + 2, points.shape[1]), search.lightness.max()
    slots = np.arange(count, dtype=np.int32)
    search.cloud.search(_list, count, slots, margin, search.lightness, lightest, lists, grain=256)
    with progress(count - 1, "Spanning tree", " edges") as bar:
        while found < count - 1:
            parallel_ranges(_consult_lists, count, parts, lists, cap, grain=2**15)
            if len(rows := asking[: _list_open(parts, asking)]):
                parts.partners[rows], parts.floors[rows] = search.cheapest(
                    colours, points, rows, colours, search.lightness, colours, parts.limits
                )
            before, found = found, _join(parts, found)
            if found == before:
                break
            bar.update(found - before)
    return search.order[ends[:found]], parts.costs[:found]


@kernel(_nrt=False)
def _list(
    start: int,
    stop: int,
    cloud: Cloud,
    room: Room,
    slots: Indices,
    margin: float,
    lightness: Floats,
    lightest: float,
    lists: _NearestLists,
) -> None:
    """List the points strictly inside the ball that holds two more than fit, itself included."""
    ones, guess, need = room.squares[:0], np.inf, min(_LISTED + 2.0, len(slots))
    for slot in range(start, stop):
        count, square, guess = gather_near(
            cloud, room, cloud.points, slots[slot:], cloud.tree.homes, guess, margin, ones, need
        )
        others, costs, listed = lists.others[slot], lists.costs[slot], 0
        for i in range(count):
            if room.squares[i] < square and room.slots[i] != slot:
                others[listed] = other = room.slots[i]
                costs[listed] = room.squares[i] / (lightness[slot] + lightness[other])
                listed += 1
        for i in range(listed, _LISTED):
            others[i], costs[i] = slot, np.inf
        lists.rims[slot] = square / (lightness[slot] + lightest)


@kernel(_nrt=False)
def _consult_lists(
    start: int, stop: int, parts: _Components, lists: _NearestLists, cap: float
) -> None:
    """Replace the partners that have joined by the cheapest listed ones."""
    colours, partners, floors = parts.colours, parts.partners, parts.floors
    for slot in range(np.uint64(start), np.uint64(stop)):
        colour, parts.limits[slot] = colours[slot], cap
        if partners[slot] < 0 or colours[partners[slot]] == colour:
            partner, least = -1, min(lists.rims[slot], cap)
            for i in range(_LISTED if floors[slot] < least else 0):
                other, cost = lists.others[slot, i], lists.costs[slot, i]
                wins = (cost < least) | ((cost == least) & (other < partner))
                wins &= colours[np.uint32(other)] != colour
                partner, least = other if wins else partner, cost if wins else least
            partners[slot], floors[slot] = partner, max(floors[slot], least)


@kernel(_nrt=False)
def _list_open(parts: _Components, asking: Indices) -> int:
    """Set the limits, and list the points that may have a partner below theirs."""
    colours, partners, floors, limits = parts.colours, parts.partners, parts.floors, parts.limits
    for slot, colour in enumerate(colours):
        limits[colour] = min(
            limits[colour], just_above(floors[slot]) if partners[slot] >= 0 else np.inf
        )
    count = 0
    for slot, colour in enumerate(colours):
        asking[count] = slot
        count += (partners[slot] < 0) & (floors[slot] < limits[colour])
    return count


@kernel
def _join(parts: _Components, found: int) -> int:
    """Add each part's first cheapest edge, unless ties make it close a cycle. Returns the total."""
    colours, partners, floors = parts.colours, parts.partners, parts.floors
    best, link = np.full(len(colours), -1, np.int32), colours.copy()
    for slot, colour in enumerate(colours):
        if partners[slot] >= 0 and (best[colour] < 0 or floors[slot] < floors[best[colour]]):
            best[colour] = slot
    for colour in range(len(best)):
        slot = best[colour]
        if slot >= 0:
            a, b = find_root(link, colours[slot]), find_root(link, colours[partners[slot]])
            if a != b:
                link[max(a, b)] = min(a, b)
                parts.ends[found, 0], parts.ends[found, 1] = slot, partners[slot]
                parts.costs[found] = floors[slot]
                found += 1
    for slot in range(len(colours)):  # Each link leads to an earlier slot.
        colours[slot] = link[slot] = link[link[slot]]
    return found
