"""Growing groups of points until a significant neck lies between any two of them."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from .links import Links
from .merging import Groups, greatest
from .necks import evidence_of, measure_necks

_FEWEST_TESTED = 4
# Small pairs are many, and most are halves of one smooth patch. They are tested only if their link
# is this weak beside those that the two were built from.
_WEAK = 0.25
_LARGEST_BLOCK = 32


class Parts(NamedTuple):
    """The groups that are left when every pair without enough evidence for a neck has merged."""

    #: For each point, a small group from the first rounds. Their size grows like √n.
    blocks: Indices
    #: For each block, its part.
    owners: Indices
    #: For each part, minus the log of the p-value of its weakest neck.
    evidence: Floats


def parts_of(links: Links, needed: float) -> Parts:
    """Merge from single points upward, but not across a neck with the ``needed`` evidence."""
    count = len(links.starts)
    groups = Groups(*links.flow(), np.ones(count, np.int64), np.arange(count))
    blocks: Indices = np.arange(count, dtype=np.int32)
    owners = blocks
    most_blocks = count / np.clip(count**0.5 / 8, 1, _LARGEST_BLOCK)
    # In few dimensions the valleys find what this leaves out, and the tests would take longest.
    always_tested = count * max(1 / 256, links.thinness.mean() ** 2 * count**0.5 / 4000)
    strongest = np.zeros(count)
    refused: dict[frozenset[int], float] = {}
    while True:
        pairs, weights = groups.offers()
        if len(groups.sizes) <= most_blocks or (most_blocks and not len(pairs)):
            blocks, owners, most_blocks = owners, np.arange(len(groups.sizes), dtype=np.int32), 0
        if not len(pairs):
            break
        small, large = groups.sizes[pairs].T
        is_weak = weights < _WEAK * np.minimum(strongest[pairs[:, 0]], strongest[pairs[:, 1]])
        tested = (small >= _FEWEST_TESTED) & (is_weak | (small + large >= always_tested))
        evidence = np.full(len(pairs), -np.inf)
        if tested.any():
            asked = pairs[tested], groups.seeds[pairs[tested, 0]], (small + large)[tested]
            evidence[tested] = evidence_of(
                measure_necks(links, blocks, owners, *asked), asked[2], count
            )
        if (apart := evidence >= needed).any():
            groups.refuse(pairs[apart])
            names = map(frozenset, groups.seeds[pairs[apart]].tolist())
            refused.update(zip(names, evidence[apart], strict=True))
        numbers = groups.merge(pairs[~apart])
        strongest = greatest(strongest, numbers, pairs[~apart], weights[~apart])
        owners = numbers[owners]
    weakest = np.full(len(groups.sizes), np.inf)
    for pair in groups.refusals():
        weakest[pair] = np.minimum(weakest[pair], refused[frozenset(groups.seeds[pair].tolist())])
    return Parts(blocks, owners, weakest)
