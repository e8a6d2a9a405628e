"""The minimum spanning tree of points, by Borůvka's rounds.

An edge weighs what merging its ends costs: with weights of 2, their squared distance. Which of
equal edges are taken depends on the points' order, but not on the threads.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .._core.progress import progress
from .._core.unions import find_root
from .partners import PartnerSearch, just_above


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
    asking = np.empty(count, np.int64)
    with progress(count - 1, "Spanning tree", " edges") as bar:
        while found < count - 1:
            slots = asking[: _list_open(parts, cap, asking)]
            parts.partners[slots], parts.floors[slots] = search.cheapest(
                colours, points, slots, colours, search.lightness, colours, parts.limits
            )
            before, found = found, _join(parts, found)
            if found == before:
                break
            bar.update(found - before)
    return search.order[ends[:found]], parts.costs[:found]


@kernel(_nrt=False)
def _list_open(parts: _Components, cap: float, asking: Indices) -> int:
    """Forget the partners that have joined, and list the points that may have a better one."""
    colours, partners, floors, limits = parts.colours, parts.partners, parts.floors, parts.limits
    for slot in range(len(colours)):
        limits[slot] = cap
    for slot, colour in enumerate(colours):
        if partners[slot] < 0 or colours[partners[slot]] == colour:
            partners[slot] = -1
        elif floors[slot] < limits[colour]:
            limits[colour] = just_above(floors[slot])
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
    for slot in best:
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
