"""From the user's rows to distinct weighted points, in an order that does not depend on theirs."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.ordering import lexicographic_order
from ..._core.threads import parallel_ranges
from ..._core.vectors import prefetch
from ...neighbours.centroids.clusters import dimension_of
from .merges import Merges, record

_LOOKAHEAD = 32


def distinct_points(
    points: Floats, residues: Floats | None, weights: Floats, merges: Merges, is_average: bool
) -> tuple[Floats, Indices]:
    """Merge equal rows at height 0, and return the table and nodes of `clusters.Clusters`."""
    columns = [points] if residues is None else [points, residues]
    compared = points.shape[1] * len(columns)
    if weights.min() < weights.max():
        columns.append(weights[:, None])
    rows = np.ascontiguousarray(np.hstack(columns) if len(columns) > 1 else points)
    order = lexicographic_order(rows)
    nodes, totals = order.astype(np.int32), weights.take(order)
    count = _unite_equal(rows, compared, order, nodes, totals, merges)
    table = np.zeros((count, 2 * points.shape[1] + 2 + is_average))
    parallel_ranges(_fill, count, table, rows, compared, order, totals, grain=1 + 2**16 // compared)
    return table, nodes[:count]


@kernel(_nrt=False)
def _unite_equal(
    rows: Floats, compared: int, order: Indices, nodes: Indices, weights: Floats, merges: Merges
) -> int:
    """Reduce each run of sorted rows that agree in ``compared`` columns to one, and count them.

    ``order``, ``nodes`` and ``weights`` are compacted in place.
    """
    start = count = np.int64(0)  # A plain 0 would compile `_agree` a second time.
    while start < len(rows):
        stop, weight = start + 1, weights[start]
        while stop < len(rows) and _agree(rows, order, start, stop, compared):
            weight += weights[stop]
            stop += 1
        # Pairing in rounds keeps the tree shallow, which programs that recurse on it need.
        width = 1
        while width < stop - start:
            for left in range(start, stop - width, 2 * width):
                nodes[left] = record(merges, nodes[left], nodes[left + width], 0.0)
            width *= 2
        order[count], nodes[count], weights[count] = order[start], nodes[start], weight
        start, count = stop, count + 1
    return int(count)


@kernel(_nrt=False)
def _fill(
    start: int, stop: int, table: Floats, rows: Floats, given: int, order: Indices, weights: Floats
) -> None:
    """Copy the ``given`` columns of positions and residues, and the weights, into the table."""
    d = dimension_of(table)
    for slot in range(start, stop):
        for column in range(d):
            table[slot, column] = rows[order[slot], column]
        for column in range(d, given):
            table[slot, column + 1] = rows[order[slot], column]
        table[slot, d], table[slot, -1] = 1 / weights[slot], weights[slot]


@kernel(_nrt=False)
def _agree(rows: Floats, order: Indices, first: int, second: int, columns: int) -> bool:
    prefetch(rows, order[min(second + _LOOKAHEAD, len(order) - 1)] * rows.shape[1])
    a, b, column = order[first], order[second], 0
    while column < columns and rows[a, column] == rows[b, column]:
        column += 1
    return column == columns


@kernel(_nrt=False)
def attach(guests: Indices, hosts: Indices, nodes: Indices, merges: Merges) -> None:
    """Merge each guest node at height 0 into the cluster in a slot."""
    for i in range(len(guests)):
        nodes[hosts[i]] = record(merges, nodes[hosts[i]], guests[i], 0.0)
