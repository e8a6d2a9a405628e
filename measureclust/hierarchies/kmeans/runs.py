"""The k-means cost of any run of sorted points, in constant time and to full precision.

Differences of prefix sums cancel: they lose tight groups that lie far from the rest. Here a run
is instead joined from at most four stored runs, by a formula in which no term is negative.

A run is ``(weight, lead, trail, cost)``. Its mean lies ``lead`` after its first point, and
``trail`` before the point that follows it.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel

Run = tuple[float, float, float, float]

_BLOCK = 16


class RunTable(NamedTuple):
    """Stored runs of points that are grouped in blocks.

    ``heads[i]`` runs from the start of its block through point ``i``, and ``tails[i]`` from there
    to the block's end. ``spans[level, b]`` runs from block ``b`` to the middle of its aligned
    group of ``2**(level + 1)`` blocks. Blocks ``a < b`` meet at the middle of ``levels[a ^ b]``.
    """

    weights: Floats
    gaps: Floats
    heads: Floats
    tails: Floats
    spans: Floats
    levels: Indices


def tabulate(values: Floats, weights: Floats) -> RunTable:
    """The runs of increasing values with positive weights."""
    count = len(values)
    blocks = -(-count // _BLOCK)
    depth = max(1, (blocks - 1).bit_length())
    runs = RunTable(
        weights,
        np.diff(values, append=values[-1]),
        np.empty((count, 4)),
        np.empty((count, 4)),
        np.empty((depth, blocks, 4)),
        np.frexp(np.arange(2**depth))[1] - 1,
    )
    _fill(runs)
    return runs


@kernel(forceinline=True)
def join(left: Run, right: Run) -> Run:
    """The union of a run and the one that follows it."""
    weight = left[0] + right[0]
    distance = left[2] + right[1]
    step = distance / weight
    lead, trail = right[0] * step, left[0] * step
    cost = left[3] + right[3] + min(left[0], right[0]) * distance * max(lead, trail)
    return weight, left[1] + lead, right[2] + trail, cost


@kernel(forceinline=True, _nrt=False)
def run_of(runs: RunTable, start: int, stop: int) -> Run:
    """The run of the points from ``start`` up to, but without, ``stop``."""
    first, last = start // _BLOCK, (stop - 1) // _BLOCK
    if first == last:
        run = _single(runs, start)
        for point in range(start + 1, stop):
            run = join(run, _single(runs, point))
        return run
    left, right = _load(runs.tails, start), _load(runs.heads, stop - 1)
    if last - first == 2:
        left = join(left, _load(runs.spans[0], first + 1))
    elif last - first > 2:
        spans = runs.spans[runs.levels[(first + 1) ^ (last - 1)]]
        left, right = join(left, _load(spans, first + 1)), join(_load(spans, last - 1), right)
    return join(left, right)


@kernel(forceinline=True, _nrt=False)
def _single(runs: RunTable, point: int) -> Run:
    return runs.weights[point], 0.0, runs.gaps[point], 0.0


@kernel(forceinline=True, _nrt=False)
def _load(table: Floats, row: int) -> Run:
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3]


@kernel(_nrt=False)
def _store(table: Floats, row: int, run: Run) -> None:
    table[row, 0], table[row, 1], table[row, 2], table[row, 3] = run


@kernel(_nrt=False)
def _fill(runs: RunTable) -> None:
    """Write each stored run as the union of a shorter one and one point or block."""
    count = len(runs.weights)
    for point in range(count):
        run = _single(runs, point)
        _store(
            runs.heads, point, join(_load(runs.heads, point - 1), run) if point % _BLOCK else run
        )
    for point in range(count - 1, -1, -1):
        run = _single(runs, point)
        if (point + 1) % _BLOCK and point + 1 < count:
            run = join(run, _load(runs.tails, point + 1))
        _store(runs.tails, point, run)
    depth, blocks, _ = runs.spans.shape
    for level in range(depth):
        spans, half = runs.spans[level], 1 << level
        for middle in range(half, blocks + half, 2 * half):
            for block in range(min(middle, blocks) - 1, middle - half - 1, -1):
                run = _load(runs.tails, block * _BLOCK)
                if block + 1 < min(middle, blocks):
                    run = join(run, _load(spans, block + 1))
                _store(spans, block, run)
            for block in range(middle, min(middle + half, blocks)):
                run = _load(runs.tails, block * _BLOCK)
                _store(spans, block, join(_load(spans, block - 1), run) if block > middle else run)
