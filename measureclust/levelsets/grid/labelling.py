"""From a cell's basin and level to its deepest cluster.

In preorder, only descendants of an ancestor lie between it and a leaf, and none of them is born
below the ancestor's split. So a cell's cluster is the last one, up to its peak's leaf, that is born
below the cell's level. A tree of minima finds it in a few steps, however deep the forest is.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel

_FAN = 8
_BATCH = 1024
_HIGHEST_BIT = np.array([max(n.bit_length() - 1, 0) for n in range(2**_FAN)], np.uint8)


class BirthIndex(NamedTuple):
    """The clusters' births, then the minimum of each eight, and so on, in one array."""

    minima: Floats
    #: Where each storey of the tree starts.
    storeys: Indices

    @classmethod
    def of(cls, births: Floats) -> "BirthIndex":
        """The index of births in preorder. Roots must be born below every cell."""
        lengths = [len(births) // _FAN * _FAN + _FAN]
        while lengths[-1] > _FAN:
            lengths.append(lengths[-1] // _FAN**2 * _FAN + _FAN)
        starts = np.cumsum([0, *lengths])
        minima = np.full(starts[-1], np.inf)
        minima[: len(births)] = births
        for start, stop in zip(starts[:-2], starts[1:-1], strict=True):
            above = minima[stop : stop + (stop - start) // _FAN]
            for k in range(_FAN):
                np.minimum(above, minima[start + k : stop : _FAN], out=above)
        return cls(minima, starts[:-1])

    def labels(self, basins: Indices, levels: Floats, leaves: Indices) -> Indices:
        """Each cell's cluster, or -1. ``leaves`` has the leaf of each basin."""
        labels = basins.astype(leaves.dtype, order="C")
        _last_born_below(*self, leaves, levels.ravel(), labels.ravel())
        return labels


@kernel(inline="always")
def _below(minima: Floats, start: int, level: float) -> int:
    """One bit for each of the eight entries from ``start``: whether it is below ``level``."""
    bits = 0
    for k in range(_FAN):
        bits |= (minima[np.uint64(start + k)] < level) << k
    return bits


@kernel
def _last_born_below(
    minima: Floats, storeys: Indices, leaves: Indices, levels: Floats, labels: Indices
) -> None:
    """Turn basins into clusters. A batch climbs and descends together, free of branches."""
    rising, turned = np.empty(_BATCH, np.uint64), np.empty(_BATCH + 1, np.uint64)
    turned_before = np.empty(len(storeys), np.int64)
    for batch in range(0, len(labels), _BATCH):
        count = done = 0
        for cell in range(batch, min(batch + _BATCH, len(labels))):
            if labels[cell] >= 0:
                labels[cell] = leaves[labels[cell]]
                rising[count] = cell
                count += 1
        for storey in range(len(storeys)):
            turned_before[storey], start, still = done, storeys[storey], 0
            for i in range(count):
                item = rising[i]
                group, slot = labels[item] >> 3, labels[item] & 7
                bits = _below(minima, start + 8 * group, levels[item]) & ((2 << slot) - 1)
                found = bits != 0
                labels[item] = group - 1 + found * (7 * group + 1 + _HIGHEST_BIT[np.uint8(bits)])
                rising[np.uint64(still)] = turned[np.uint64(done)] = item
                still += 1 - found
                done += found
            count = still
        for storey in range(len(storeys) - 1, 0, -1):
            start = storeys[storey - 1]
            for item in turned[turned_before[storey] : done]:
                bits = _below(minima, start + 8 * labels[item], levels[item])
                labels[item] = 8 * labels[item] + _HIGHEST_BIT[np.uint8(bits)]
