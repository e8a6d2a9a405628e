"""For a query, the point of another colour with which it would merge most cheaply.

A merge costs the squared distance over the sum of the two *lightnesses*, or inverse weights. With
equal weights the cheapest rival is the nearest one.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .._core.vectors import lowest_bit
from .cloud import Cloud, Room, next_near, square_to_box, tile_row
from .kdtree import is_leaf, slots_of


class Rivals(NamedTuple):
    """A colour and a lightness for each slot of a cloud."""

    colours: Indices
    lightness: Floats
    #: For each node, the only colour under it or else -1, and the greatest lightness.
    node_colours: Indices
    node_lightness: Floats
    #: Of the rivals whose costs are within this factor, the first slot wins.
    tied: float

    @classmethod
    def of(cls, cloud: Cloud, colours: Indices, lightness: Floats, tied: float = 1.0) -> "Rivals":
        """Colours are not negative."""
        least, greatest = (cloud.over_nodes(colours, pick) for pick in (np.minimum, np.maximum))
        only = np.where(least == greatest, least, -1)
        return cls(colours, lightness, only, cloud.over_nodes(lightness, np.maximum), tied)


@kernel(_nrt=False, forceinline=True)
def cheapest_rival(
    cloud: Cloud,
    room: Room,
    rivals: Rivals,
    queries: Floats,
    rows: Indices,
    colour: int,
    lightness: float,
    limit: float,
) -> tuple[int, float]:
    """The slot and cost of the cheapest rival of ``queries[rows[0]]``, or -1 and the limit."""
    tree, nodes, floors, screen = cloud.tree, room.nodes, room.floors, room.screen
    query, row = queries[rows[0]], tile_row(screen, queries, rows)
    partner, least, tied = -1, limit, rivals.tied
    nodes[0], floors[0], waiting = 1, 0.0, np.uint64(1)
    while waiting:
        waiting -= np.uint64(1)
        node = nodes[waiting]
        if floors[waiting] >= least * tied or rivals.node_colours[node] == colour:
            continue
        if not is_leaf(tree, node):
            left = square_to_box(tree, 2 * node, query, screen)
            right = square_to_box(tree, 2 * node + 1, query, screen)
            left /= lightness + rivals.node_lightness[2 * node]
            right /= lightness + rivals.node_lightness[2 * node + 1]
            nodes[waiting], floors[waiting] = 2 * node + (left <= right), max(left, right)
            waiting += np.uint64(max(left, right) < least * tied)
            nodes[waiting], floors[waiting] = 2 * node + (left > right), min(left, right)
            waiting += np.uint64(1)
            continue
        first, last = slots_of(tree, node)
        factor = tied * (lightness + rivals.node_lightness[node])
        group, stop = first >> 3, (last + 7) >> 3
        while group < stop:
            reach = min(least * factor, 1e308)
            group, near = next_near(cloud, screen, query, row, group, stop, reach, room.squares)
            for lane in range(min(8, last - 8 * group)):
                near &= ~(np.int64(rivals.colours[8 * group + lane] == colour) << lane)
            while near:
                lane = lowest_bit(near)
                slot, near = 8 * group + lane, near & near - 1
                cost = room.squares[lane] / (lightness + rivals.lightness[slot])
                wins = (cost * tied < least) | ((cost < least * tied) & (slot < partner))
                partner, least = slot if wins else partner, min(cost, least) if wins else least
            group += 1
    return partner, least
