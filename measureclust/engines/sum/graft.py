"""Hang the forest of a lower dimension into that of a higher one."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Indices
from ..._core.types import Number
from ...trees.forest import ClusterForest, build_forest
from ...trees.walks import structure_within, subtree_sums
from ..joined import JoinedLocator, first_clusters, side_by_side, stacked


class Marked(NamedTuple):
    """A forest that was swept with one more peak, of infinite height, for each lower root."""

    forest: ClusterForest
    #: For each lower root, the leaf of its peak, or -1 if the measure does not cover it. The leaf
    #: has no mass, unless it was an only child and its parent has taken its place.
    leaves: Indices
    #: For each lower root, the greatest height of a base measure that covers it.
    levels: list[Number]

    @classmethod
    def of(
        cls, forest: ClusterForest, leaves: Indices | list[int], levels: list[Number]
    ) -> "Marked":
        """From the leaves of only those roots whose level is positive."""
        every_leaf = np.full(len(levels), -1)
        every_leaf[np.array(levels, bool)] = leaves
        return cls(forest, every_leaf, levels)

    @classmethod
    def side_by_side(cls, parts: list["Marked"]) -> "Marked":
        """The sum of measures with disjoint supports, of which at most one covers each root."""
        starts = first_clusters([part.forest for part in parts])
        leaves = [np.where(p.leaves < 0, -1, p.leaves + starts[k]) for k, p in enumerate(parts)]
        levels = [max(own) for own in zip(*(part.levels for part in parts), strict=True)]
        return cls(side_by_side([part.forest for part in parts]), np.max(leaves, axis=0), levels)


def graft(upper: Marked, lower: ClusterForest) -> ClusterForest:
    """Put each lower root, with its descendants, in the place of its mark."""
    # The lower clusters are counted first, so that they get the points which both parts hold.
    parts, offset = (lower, upper.forest), len(lower)
    parents, columns, accuracy = stacked(parts)
    roots, tree = np.flatnonzero(lower.parents < 0), np.cumsum(lower.parents < 0) - 1
    leaves = np.where(upper.leaves < 0, -1, upper.leaves + offset)
    is_mark = (leaves >= 0) & (columns["mass"][leaves] == 0)
    parents[roots] = np.where(is_mark, parents[leaves], leaves)

    # A lower subtree follows its mark, or else comes last.
    after = np.append(np.where(leaves < 0, len(parents), leaves)[tree], range(offset, len(parents)))
    order = np.lexsort([np.arange(len(parents)) < offset, after])
    order = order[~np.isin(order, leaves[is_mark])]
    position = np.full(len(parents) + 1, -1)
    position[order] = np.arange(len(order))
    position[leaves[is_mark]] = position[roots[is_mark]]
    parents = position[parents[order]]

    zero, levels = 0 * columns["birth"][offset], np.array(upper.levels, object)[tree]
    # An atom that hangs on a curve keeps the level at which it leaves the curve.
    earlier = lower.columns.get("attach_level", np.zeros(offset))
    attached = np.where(earlier != 0, earlier, levels).astype(columns["birth"].dtype)
    columns["attach_level"] = np.append(attached, np.full(len(upper.forest), zero))
    hung = np.full_like(columns["mass"], zero)
    hung[roots] = columns["mass"][roots]
    is_upper = order >= offset
    columns["mass"][order[is_upper]] += subtree_sums(parents, hung[order])[is_upper]

    stays, owner = structure_within(parents, np.ones(len(order), bool))
    parents, source = owner[parents[stays]], order[stays]
    lifts = np.append(levels.astype(float), np.zeros(len(upper.forest)))
    ranges = (lifts + np.hstack([part.level_ranges() for part in parts]))[:, source]
    # Siblings share one birth, even if an attach level was rounded differently.
    first_child = np.flatnonzero(parents[1:] == np.arange(len(parents) - 1)) + 1
    splits = np.zeros(len(parents) + 1)
    splits[first_child - 1] = ranges[0, first_child]
    ranges[0] = splits[parents]
    locator = JoinedLocator.of(parents, parts, source, owner[position], ranges, lifts)
    columns = {name: column[source] for name, column in columns.items()}
    errors = np.max([(one.tolerance, one.relative_tolerance) for one in parts], axis=0)
    return build_forest(locator, columns, accuracy, *errors.tolist())
