"""From the user's rows to distinct weighted points, in an order that does not depend on theirs."""

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from .clusters import Merges
from .ordering import lexicographic_order

_LOW_BITS = 2**11 - 1


def residues_of(given: Array, points: Floats) -> Floats | None:
    """What rounding to float64 took from 64-bit integers or long doubles, if anything."""
    given = given.reshape(points.shape)
    if given.dtype.kind == "f" and given.dtype.itemsize > 8:
        return (given - points).astype(np.float64)
    if given.dtype.kind in "iu" and np.abs(points).max() >= 2.0**53:
        low = given & _LOW_BITS
        return ((given - low).astype(np.float64) - points) + low
    return None


def distinct_points(
    points: Floats, residues: Floats | None, weights: Floats, merges: Merges
) -> tuple[Floats, Indices]:
    """Merge equal rows at height 0, and return the table and nodes of `clusters.Clusters`."""
    columns = [points] if residues is None else [points, residues]
    compared = points.shape[1] * len(columns)
    if weights.min() < weights.max():
        columns.append(weights[:, None])
    rows = np.ascontiguousarray(np.hstack(columns) if len(columns) > 1 else points)
    table = np.zeros((len(rows), 2 * points.shape[1] + 2))
    order = lexicographic_order(rows)
    nodes = order.astype(np.int32)
    count = _unite_equal(rows.take(order, axis=0), compared, weights[order], table, nodes, merges)
    return table[:count], nodes[:count]


@kernel(_nrt=False)
def _unite_equal(
    rows: Floats, compared: int, weights: Floats, table: Floats, nodes: Indices, merges: Merges
) -> int:
    """Give each run of sorted rows that agree in ``compared`` columns one slot, and count them."""
    d = table.shape[1] // 2 - 1
    start = count = 0
    while start < len(rows):
        stop, weight = start + 1, weights[start]
        while stop < len(rows) and _agree(rows, start, stop, compared):
            weight += weights[stop]
            stop += 1
        # Pairing in rounds keeps the tree shallow, which programs that recurse on it need.
        width = 1
        while width < stop - start:
            for left in range(start, stop - width, 2 * width):
                row = merges.done[0]
                merges.pairs[row, 0], merges.pairs[row, 1] = nodes[left], nodes[left + width]
                nodes[left] = len(rows) + row
                merges.done[0] += 1
            width *= 2
        for column in range(compared):
            table[count, column + (column >= d)] = rows[start, column]
        table[count, d], table[count, -1] = 1 / weight, weight
        nodes[count] = nodes[start]
        start, count = stop, count + 1
    return count


@kernel(_nrt=False)
def _agree(rows: Floats, a: int, b: int, columns: int) -> bool:
    column = 0
    while column < columns and rows[a, column] == rows[b, column]:
        column += 1
    return column == columns


@kernel(_nrt=False)
def attach(guests: Indices, hosts: Indices, nodes: Indices, merges: Merges) -> None:
    """Merge each guest node at height 0 into the cluster in a slot."""
    for i in range(len(guests)):
        row = merges.done[0]
        merges.pairs[row, 0], merges.pairs[row, 1] = nodes[hosts[i]], guests[i]
        nodes[hosts[i]] = len(merges.pairs) + 1 + row
        merges.done[0] += 1
