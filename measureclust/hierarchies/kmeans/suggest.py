"""Which numbers of clusters the levels of a hierarchy make plausible.

`estimate` finds the groups that the sample has evidence for. Each level is scored by how well it
agrees with them, so a sample with one mode gets 1 whatever the heights of its merges.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.results import Printed, Summary
from ..._core.unions import find_root
from ..._core.validation import as_count
from ...engines.sample.method import estimate
from ...neighbours.scaled import ScaledPoints
from ...trees.hierarchy import Hierarchy

# By default, levels are tried up to this many beyond twice the number of groups.
_SPARE_LEVELS = 20


class Suggestion(NamedTuple):
    """One number of clusters and the evidence for it.

    Attributes
    ----------
    k
        The number of clusters.
    score
        The adjusted Rand index of this level with the groups that `estimate` finds.
    explained
        The share of the total scatter that lies between the clusters.
    jump
        The height of the merge that ends this level over that of the merge that made it.
    smallest
        The lightest cluster's share of the weight.
    """

    k: int
    score: float
    explained: float
    jump: float
    smallest: float


class Suggestions(Printed, tuple[Suggestion, ...]):
    """Suggestions by falling score. It prints as a table."""

    @property
    def best(self) -> int:
        """The most plausible number of clusters."""
        return self[0].k

    def plot(self, ax: Any = None) -> Any:
        """Draw each suggestion's score, and return the Matplotlib axes."""
        from ...plot.ratios import draw_suggestions

        return draw_suggestions(ax, [one.k for one in self], [one.score for one in self])

    def _summary(self) -> Summary:
        rows = [
            (str(k), f"{score:.3f}", f"{explained:.1%}", f"{jump:.3g}", f"{smallest:.1%}")
            for k, score, explained, jump, smallest in self
        ]
        return Summary([], Suggestion._fields, rows)


def suggest_k(
    sample: ScaledPoints, hierarchy: Hierarchy, most: int | None, count: object
) -> Suggestions:
    """The level with the best score, and those at which the heights jump most."""
    count = as_count(count, "count", least=1)
    limit = None if most is None else as_count(most, "most", least=1)
    if not (places := 1 + int(np.count_nonzero(hierarchy.heights))) > 1:
        return Suggestions([Suggestion(1, 1.0, 0.0, np.nan, 1.0)])
    weights = np.ldexp(sample.weights, sample.cost_exponent - 2 * sample.length_exponent)
    groups = estimate(sample.points, weights, metric="euclidean").flat_labels(assign_all=True)
    most = min(limit or 2 * int(groups.max() + 1) + _SPARE_LEVELS, places)
    labels, shares = hierarchy.cut(most), sample.weights / sample.weights.sum()
    merged = labels[_merged_rows(hierarchy, most - 1)]
    scores, smallest = _agreements(labels[sample.rows], groups, shares, merged)

    heights = np.append(hierarchy.heights[::-1], 0.0)[: most + 1]
    with np.errstate(all="ignore"):
        jumps = np.append(np.nan, heights[: most - 1] / heights[1:most])
        # Heights stay within the range of floats where their squares, the costs, may not.
        savings = np.square(hierarchy.heights[::-1] / heights[0])
    explained = np.append(0, np.cumsum(savings[: most - 1]) / savings.sum())
    # The best level's neighbours score nearly as well but say nothing new, unlike other elbows.
    shortlist = dict.fromkeys([int(scores.argmax()), 0, *np.argsort(-jumps, kind="stable")])
    ranked = sorted(list(shortlist)[:count], key=lambda index: -scores[index])
    columns = np.column_stack([scores, explained, jumps, smallest])
    return Suggestions(Suggestion(int(index) + 1, *columns[index].tolist()) for index in ranked)


def _agreements(
    labels: Indices, groups: Indices, shares: Floats, merged: Indices
) -> tuple[Floats, Floats]:
    """From one cluster on, each level's adjusted Rand index and its lightest cluster's share.

    The levels are that of ``labels``, and the one after each merge of two labels' clusters. Pairs
    of rows count by the product of their shares, so weights act as repeated rows.
    """
    cells, cell_of_row = np.unique(labels * (groups.max() + 1) + groups, return_inverse=True)
    cell_shares = np.bincount(cell_of_row, shares)
    tables: list[dict[int, float]] = [defaultdict(float) for _ in range(len(merged) + 1)]
    for label, group, share in zip(*np.divmod(cells, groups.max() + 1), cell_shares, strict=True):
        tables[label][group] = share
    masses, link = np.bincount(labels, shares, len(tables)), np.arange(len(tables))
    in_both, in_level, smallest = [cell_shares @ cell_shares], [masses @ masses], []
    for pair in merged:
        smallest.append(masses[masses > 0].min())
        gone, kept = sorted(
            (find_root(link, one) for one in pair), key=lambda one: len(tables[one])
        )
        common = sum(share * tables[kept][group] for group, share in tables[gone].items())
        in_both.append(in_both[-1] + 2 * common)
        in_level.append(in_level[-1] + 2 * masses[gone] * masses[kept])
        for group, share in tables[gone].items():
            tables[kept][group] += share
        link[gone], masses[kept], masses[gone] = kept, masses[kept] + masses[gone], 0
    both, level = np.array(in_both[::-1]), np.array(in_level[::-1])
    grouped = np.square(np.bincount(groups, shares)).sum()
    scores = np.zeros(len(level))
    if groups.any():
        scores[1:] = ((both - level * grouped) / ((level + grouped) / 2 - level * grouped))[1:]
    scores[0] = not groups.any()
    return scores, np.array([1.0, *smallest[::-1]])


def _merged_rows(hierarchy: Hierarchy, merges: int) -> Indices:
    """One row from each side of each of the last merges."""
    n = hierarchy.size
    first_child = np.append(np.arange(n), hierarchy.linkage[:, 0].astype(np.int64))
    nodes = hierarchy.linkage[n - 1 - merges :, :2].astype(np.int64)
    while (nodes := first_child[nodes]).max(initial=0) >= n:
        first_child = first_child[first_child]
    return nodes
