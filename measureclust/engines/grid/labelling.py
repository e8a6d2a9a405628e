"""From a cell's basin and level to its deepest cluster.

In preorder, only descendants of an ancestor lie between it and a leaf, and none of them is born
below the ancestor's split. So a cell's cluster is the last one, up to its peak's leaf, that is born
below the cell's level. A tree of minima finds it in a few steps, however deep the forest is.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.vectors import eight_below

_FAN = 8
_BATCH = 1024
_HIGHEST_BIT = np.array([max(n.bit_length() - 1, 0) for n in range(2**_FAN)], np.uint8)


class BirthIndex(NamedTuple):
    """The clusters' births, then the minimum of each eight, and so on, in one array."""

    minima: Floats
    #: Where each layer of the tree starts.
    layers: Indices

    @classmethod
    def of(cls, births: Floats) -> "BirthIndex":
        """The index of births in preorder. Roots must be born below every cell."""
        lengths = [len(births) // _FAN * _FAN + _FAN]
        while lengths[-1] > _FAN:
            lengths.append(lengths[-1] // _FAN**2 * _FAN + _FAN)
        starts = np.cumsum([0, *lengths])
        minima = np.full(starts[-1], np.inf)
        minima[: len(births)] = births
        for start, stop in pairwise(starts[:-1]):
            above = minima[stop : stop + (stop - start) // _FAN]
            for k in range(_FAN):
                np.minimum(above, minima[start + k : stop : _FAN], out=above)
        return cls(minima, starts[:-1])

    def labels(self, basins: Indices, levels: Floats, leaves: Indices) -> Indices:
        """Each cell's cluster, or -1. ``leaves`` has the leaf of each basin."""
        labels = basins.astype(leaves.dtype, order="C")
        _last_born_below(*self, leaves, levels.ravel(), labels.ravel())
        return labels


@kernel
def _last_born_below(
    minima: Floats, layers: Indices, leaves: Indices, levels: Floats, labels: Indices
) -> None:
    """Turn basins into clusters. A batch climbs and descends together, free of branches.

    ``rising`` holds the cells that still climb and ``turned`` those that have found a lower birth,
    each with its node on the current layer.
    """
    rising, turned = np.empty((_BATCH, 2), np.int64), np.empty((_BATCH + 1, 2), np.int64)
    bits, turned_before = np.empty(_BATCH, np.uint8), np.empty(len(layers), np.int64)
    for batch in range(0, len(labels), _BATCH):
        count = done = 0
        for cell in range(batch, min(batch + _BATCH, len(labels))):
            if labels[cell] >= 0:
                rising[count, 0], rising[count, 1] = cell, leaves[labels[cell]]
                count += 1
        for layer in range(len(layers)):
            turned_before[layer], first_group, still = done, layers[layer] >> 3, 0
            for i in range(count):
                level, node = levels[np.uint64(rising[i, 0])], rising[i, 1]
                bits[i] = eight_below(minima, first_group + (node >> 3), level) & (
                    (2 << (node & 7)) - 1
                )
            for i in range(count):
                cell, group, found = rising[i, 0], rising[i, 1] >> 3, bits[i] != 0
                up, down = np.uint64(still), np.uint64(done)
                rising[up, 0], rising[up, 1] = cell, group - 1
                turned[down, 0], turned[down, 1] = cell, 8 * group + _HIGHEST_BIT[bits[i]]
                still += 1 - found
                done += found
            count = still
        for layer in range(len(layers) - 1, 0, -1):
            first_group, descending = layers[layer - 1] >> 3, turned[turned_before[layer] : done]
            for i in range(len(descending)):
                level, node = levels[np.uint64(descending[i, 0])], descending[i, 1]
                descending[i, 1] = (
                    8 * node + _HIGHEST_BIT[eight_below(minima, first_group + node, level)]
                )
        for i in range(done):
            labels[np.uint64(turned[i, 0])] = turned[i, 1]
