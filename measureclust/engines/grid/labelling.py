"""From a cell's basin and level to its deepest cluster.

In preorder, only descendants of an ancestor lie between it and a leaf, and none of them is born
below the ancestor's split. So a cell's cluster is the last one, up to its peak's leaf, that is born
below the cell's level. A tree of minima finds it in a few steps, however deep the forest is.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel
from .instructions import choose, group_bits, steps_back
from .scanning import index_type

_BATCH = 1024
_FEW_LEVELS = 256
# The table takes up to 32 bytes for each.
_MOST_TABULATED = 2**20


class BirthIndex(NamedTuple):
    """The clusters' births, then the minimum of each group of them, and so on, in one array."""

    minima: Array
    #: Where each layer of the tree starts.
    layers: Indices
    #: If the births are small integers: for each group and each birth, the last cluster before the
    #: group that is born at most there. One look then replaces the upper layers.
    earlier: Indices | None
    clusters: int

    @classmethod
    def of(cls, births: Array) -> "BirthIndex":
        """The index of births in preorder. Roots must be born below every cell."""
        fan = 1 << group_bits.py_func(births.itemsize)
        lengths = [fan, len(births) // fan * fan + fan]
        has_few = births.dtype.kind == "u" and (top := int(births.max(initial=0))) < _FEW_LEVELS
        has_few &= len(births) <= _MOST_TABULATED
        while lengths[-1] > fan and not has_few:
            lengths.append(lengths[-1] // fan**2 * fan + fan)
        starts = np.array(list(accumulate(lengths)))
        minima, earlier = np.zeros(starts[-1], births.dtype), None
        minima[fan : fan + len(births)] = births
        if has_few:
            earlier = np.empty((lengths[1] // fan, top + 1), index_type(len(births)))
            _fill_table(births, minima, earlier)
        else:
            _fill_layers(minima, starts)
        return cls(minima, starts[:-1], earlier, len(births))

    @property
    def births(self) -> Array:
        """The lowest layer, which spares its maker a copy."""
        return self.minima[self.layers[0] :][: self.clusters]

    def labels(self, basins: Indices, levels: Array, leaves: Indices) -> Indices:
        """Each cell's cluster, or -1. ``leaves`` has the leaf of each basin."""
        labels = basins.astype(leaves.dtype, order="C")
        if self.earlier is None:
            _search(self.minima, self.layers, leaves, levels.ravel(), labels.ravel())
        else:
            _look_up(self.minima, self.earlier, leaves, levels.ravel(), labels.ravel())
        return labels


@kernel(_nrt=False)
def _fill_layers(minima: Array, starts: Indices) -> None:
    """No search enters the last group of a layer from above, so its spare entries do not count."""
    bits = group_bits(minima.itemsize)
    for layer in range(1, len(starts) - 1):
        below, start = starts[layer - 1], starts[layer]
        for group in range((start - below) >> bits):
            least = minima[np.uint64(below + (group << bits))]
            for k in range(1 << bits):
                least = min(least, minima[np.uint64(below + (group << bits) + k)])
            minima[start + group] = least


@kernel(_nrt=False)
def _fill_table(births: Array, minima: Array, earlier: Indices) -> None:
    bits, width = group_bits(births.itemsize), earlier.shape[1]
    for birth in range(width):
        earlier[0, birth] = 0
    for group in range(1, len(earlier)):
        for birth in range(width):
            earlier[group, birth] = earlier[group - 1, birth]
        stop, node = width, (group << bits) - 1
        while node >= (group - 1) << bits:
            for birth in range(births[node], stop):
                earlier[group, np.uint64(birth)] = node
            stop = births[node]
            node -= steps_back(minima, (1 << bits) + node, births[node])


@kernel(_nrt=False)
def _look_up(
    minima: Array, earlier: Indices, leaves: Indices, levels: Array, labels: Indices
) -> None:
    """Turn basins into clusters. What is not in the group's reach is in the table."""
    bits, width = group_bits(minima.itemsize), earlier.shape[1]
    for cell in range(len(labels)):
        if labels[cell] >= 0:
            leaf, level = np.int64(leaves[np.uint64(labels[cell])]), levels[cell]
            steps = steps_back(minima, (1 << bits) + leaf, level)
            far = earlier[np.uint64(leaf >> bits), np.uint64(min(level, width) - 1)]
            labels[cell] = choose(steps >> bits == 0, leaf - steps, far)


@kernel
def _search(
    minima: Array, layers: Indices, leaves: Indices, levels: Array, labels: Indices
) -> None:
    """Turn basins into clusters. A batch climbs and descends together, free of branches.

    ``rising`` holds the cells that still climb and ``turned`` those that have found a lower birth.
    Meanwhile ``labels`` has their nodes on the current layer.
    """
    bits = group_bits(minima.itemsize)
    rising, turned = np.empty(_BATCH, np.uint32), np.empty(_BATCH + 1, np.uint32)
    turned_before = np.empty(len(layers), np.int64)
    for batch in range(0, len(labels), _BATCH):
        count = done = 0
        start = layers[0]
        for i in range(batch, min(batch + _BATCH, len(labels))):
            cell = np.uint64(i)
            if labels[cell] >= 0:
                node = leaves[np.uint64(labels[cell])]
                steps = steps_back(minima, start + node, levels[cell])
                labels[cell], rising[np.uint64(count)] = node - steps, cell
                count += steps >> bits
        for layer in range(1, len(layers)):
            turned_before[layer], start, still = done, layers[layer], 0
            for i in range(count):
                cell = np.uint64(rising[i])
                node = labels[cell] >> bits
                steps = steps_back(minima, start + node, levels[cell])
                labels[cell] = node - steps
                rising[np.uint64(still)] = turned[np.uint64(done)] = cell
                still += steps >> bits
                done += 1 - (steps >> bits)
            count = still
        for layer in range(len(layers) - 1, 0, -1):
            start = layers[layer - 1]
            for i in range(turned_before[layer], done):
                cell = np.uint64(turned[np.uint64(i)])
                node = ((labels[cell] + 1) << bits) - 1
                labels[cell] = node - steps_back(minima, start + node, levels[cell])
