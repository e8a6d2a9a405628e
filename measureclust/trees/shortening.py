"""The part of a large forest that is printed or drawn: what pruning by mass would leave."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .walks import structure_within, subtree_sums


class Shortened(NamedTuple):
    """The heaviest splits of a forest, as a forest of their own."""

    #: For each shown cluster, its index in the forest, and its parent among the shown ones.
    indices: Indices
    parents: Indices
    #: For each cluster of the forest, the deepest shown one around it or -1; then another -1.
    owner: Indices


def shortened(parents: Indices, masses: Floats, most: int) -> Shortened:
    """The ``most`` clusters that last longest, with their ancestors and without chains."""
    every = np.arange(len(parents))
    if len(parents) <= most:
        return Shortened(every, parents, np.append(every, -1))
    chosen = np.zeros(len(parents), np.int64)
    chosen[most_lasting(parents, masses, most)] = 1
    stays, owner = structure_within(parents, subtree_sums(parents, chosen) > 0)
    return Shortened(every[stays], owner[parents[stays]], owner)


def most_lasting(parents: Indices, masses: Floats, most: int) -> Indices:
    """The clusters that outlast pruning by mass longest, the most lasting first.

    A cluster goes when it is too light or has no sibling left, so of two siblings both go at once.
    """
    first = np.full(len(parents) + 1, -np.inf)
    second = first.copy()
    masses = np.abs(np.nan_to_num(masses))  # A grid's cells may be negative.
    np.maximum.at(first, parents, masses)
    is_first = masses == first[parents]
    np.maximum.at(second, parents[~is_first], masses[~is_first])
    is_tied = np.bincount(parents[is_first] % len(first), minlength=len(first)) > 1
    is_tied[-1] = True  # A root needs no sibling.
    lasts = np.minimum(masses, np.where(is_tied, first, second)[parents])
    least = np.partition(lasts, -most)[-most] if len(lasts) > most else -np.inf
    chosen = np.flatnonzero(lasts >= least)
    return chosen[np.lexsort((-masses[chosen], parents[chosen], -lasts[chosen]))[:most]]
